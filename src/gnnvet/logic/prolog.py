"""Prolog terms as values, and rules as clauses that mean in SWI-Prolog what they mean here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gnnvet.logic.rules import Kind, Literal, Rule, fresh, quote, value_text

_INFIX = {"+", "-", "*", "/", "<", ">", ">=", "=<", "=:=", "==", "\\==", ":", "is"}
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
        return f"{left}:{right}" if self.functor == ":" else f"{left} {self.functor} {right}"


class Group(Term):
    """Goals joined by ``,`` or ``;``, in brackets."""

    def __str__(self) -> str:
        text = (", " if self.functor == "," else " ; ").join(map(str, self.arguments))
        return f"({text})" if len(self.arguments) > 1 else text or "true"


class Items(Term):
    """A list."""

    def __init__(self, *items: "Term | Variable | str | float") -> None:
        super().__init__("items", *items)

    def __str__(self) -> str:
        return f"[{super().__str__().removeprefix('items(')[:-1]}]"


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
    writer = _Writer(rule)
    return clause(Term(name, writer.graph), writer.goals(rule, {}))


def count_clause(name: str, rule: Rule) -> str:
    """``name(G, N)`` holds when G has the rule on N different sets of nodes."""
    writer = _Writer(rule)
    number = writer.variable("N")
    return clause(Term(name, writer.graph, number), [writer.count([rule], {}, number)])


class _Writer:
    """Gives each variable of each scope a name of its own."""

    def __init__(self, rule: Rule) -> None:
        self._taken = set(rule.variables)
        self.graph = self.variable("G")
        self._taken -= set(rule.variables)

    def variable(self, stem: str) -> Variable:
        self._taken.add(name := fresh(stem, self._taken))
        return Variable(name)

    def goals(self, rule: Rule, bound: dict[str, Variable], others: Sequence[Variable] = ()) -> list[Term]:
        """``bound`` has the shared variables, and gains the rule's. These also differ from the ``others``."""
        names = {v: self.variable(v) for v in rule.variables if v not in bound} | bound
        body: list[Term] = []
        nodes = (Literal(Kind.NODE, "node", (variable,)) for variable in rule.variables)
        for literal in (*(literal for literal in rule.literals if not literal.body), *nodes):
            new = [v for v in literal.variables if v not in bound]
            number = self.variable("V") if literal.kind is Kind.COMPARE else self.graph
            goals = _goals(literal, [names[v] for v in literal.variables], number)
            # Following an edge finds a node much sooner than trying every node of the graph.
            by_edge = literal.on_edge and len(new) == 1
            body += goals if by_edge else []
            for v in new:
                apart = dict.fromkeys((*others, *bound.values()))
                body += [Term("contains", self.graph, names[v]), *(Term("\\==", other, names[v]) for other in apart)]
                bound[v] = names[v]
            body += [] if by_edge else goals
        around = [bound[v] for v in rule.variables]
        return body + [
            goal for literal in rule.literals if literal.body for goal in self._nested(literal, bound, around)
        ]

    def _nested(self, literal: Literal, bound: Mapping[str, Variable], around: Sequence[Variable]) -> list[Term]:
        counted, shared = literal.counted(), {v: bound[v] for v in literal.variables}
        others = around if shared else ()
        if literal.kind is Kind.COUNT:
            number = self.variable("N")
            comparison = Term(_COMPARISONS.get(literal.op, literal.op), number, literal.value)
            return [self.count(literal.body, shared, number, others), comparison]
        either = Group(";", *(Group(",", *self.goals(rule, dict(shared), others)) for rule in counted.body))
        return [Term("once" if literal.kind is Kind.ANY else "not", either)]

    def count(
        self, body: Sequence[Rule], shared: Mapping[str, Variable], number: Variable, others: Sequence[Variable] = ()
    ) -> Term:
        nodes, branches = self.variable("Nodes"), []
        for rule in body:
            bound = dict(shared)
            goals = self.goals(rule, bound, others)
            own = Items(*(variable for name, variable in bound.items() if name not in shared))
            branches.append(Group(",", *goals, Term(":", "system", Term("msort", own, nodes))))
        return Term("aggregate_all", "count", nodes, Group(";", *branches), number)


def _goals(literal: Literal, nodes: list[Variable], number: Variable) -> list[Term]:
    if literal.kind is Kind.NODE:
        return []
    if literal.kind is Kind.COMPARE:
        comparison = _COMPARISONS.get(literal.op, literal.op)
        return [Term(literal.predicate, *nodes, number), Term(comparison, number, literal.value)]
    if literal.kind in (Kind.VALUE, Kind.RING):
        return [Term(literal.predicate, *nodes, literal.value)]
    return [Term(literal.predicate, *nodes)]
