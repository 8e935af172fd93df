"""Prolog terms as values, and rules as clauses that mean in SWI-Prolog what they mean here."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

from gnnvet.logic.rules import Kind, Literal, Rule, quote, value_text

_INFIX = {"+", "-", "*", "/", "<", ">", ">=", "=<", "=:=", "==", "\\=="}
_COMPARISONS = {"<=": "=<", "==": "=:="}


@dataclass(frozen=True)
class Variable:
    name: str

    def __str__(self) -> str:
        return self.name


class Term:
    """A compound term. Text among its arguments is always an atom, so users' names cannot become code."""

    def __init__(self, functor: str, *arguments: "Term | Variable | str | float") -> None:
        self.functor, self.arguments = functor, arguments

    @property
    def infix(self) -> bool:
        return self.functor in _INFIX and len(self.arguments) == 2

    def __str__(self) -> str:
        parts = [str(a) if isinstance(a, Term | Variable) else value_text(a) for a in self.arguments]
        if not self.infix:
            return f"{quote(self.functor)}({', '.join(parts)})"
        left, right = (
            f"({text})" if isinstance(argument, Term) and argument.infix else text
            for argument, text in zip(self.arguments, parts, strict=True)
        )
        return f"{left} {self.functor} {right}"


def clause(head: Term, body: Iterable[Term]) -> str:
    return f"{head} :-\n" + ",\n".join(f"    {goal}" for goal in body) + "."


def comment(text: str) -> str:
    return "\n".join(f"% {line}" for line in text.splitlines())


def declaration(name: str, arity: int) -> str:
    """Lets a predicate have no clauses, get them from any file, and carry the name of a built-in such as length."""
    head = Term(name, *[Variable("_")] * arity)
    indicator = f"({quote(name)})/{arity}"
    return f":- redefine_system_predicate({head}), dynamic({indicator}), multifile({indicator})."


def rule_clause(name: str, rule: Rule) -> str:
    """``name(G)`` holds when the graph or sub-graph G contains distinct nodes that satisfy the rule."""
    taken = set(rule.variables)

    def fresh(stem: str) -> Variable:
        free = next(text for text in (f"{stem}{i or ''}" for i in count()) if text not in taken)
        taken.add(free)
        return Variable(free)

    graph = fresh("G")
    body: list[Term] = []
    bound: list[Variable] = []
    for literal in rule.literals:
        nodes = [Variable(v) for v in literal.variables]
        new = [node for node in nodes if node not in bound]
        goals = _goals(literal, nodes, fresh("V") if literal.kind is Kind.COMPARE else graph)
        # Following an edge finds a node much sooner than trying every node of the graph.
        by_edge = literal.on_edge and len(new) == 1
        body += goals if by_edge else []
        for node in new:
            body += [Term("contains", graph, node), *(Term("\\==", other, node) for other in bound)]
            bound.append(node)
        body += [] if by_edge else goals
    return clause(Term(name, graph), body)


def _goals(literal: Literal, nodes: list[Variable], number: Variable) -> list[Term]:
    if literal.kind is Kind.NODE:
        return []
    if literal.kind is Kind.COMPARE:
        comparison = _COMPARISONS.get(literal.op, literal.op)
        return [Term(literal.predicate, *nodes, number), Term(comparison, number, literal.value)]
    if literal.kind in (Kind.VALUE, Kind.RING):
        return [Term(literal.predicate, *nodes, literal.value)]
    return [Term(literal.predicate, *nodes)]
