"""Takes a concept apart into conjunctions whose conditions can be broken one by one.

Each alternative is tested for itself. The absence of a pattern is tested where the pattern is present, with the sign
of the effect turned. A count is broken by leaving one occurrence too few, and ``every`` by making one node fail.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product

from gnnvet.errors import InputError
from gnnvet.logic.rules import Kind, Literal, Rule, at_least, fresh, negation

MAX_ALTERNATIVES, _MOST_COPIES = 32, 8


@dataclass(frozen=True)
class Facet:
    pattern: Rule
    goal: Rule
    """What holds before an edit and not after it."""
    beside: tuple[Literal, ...] = ()
    """The concept's other conditions on the whole graph. They hold before and after."""
    rivals: tuple[Rule, ...] = ()
    """The concept's other alternatives."""
    sign: int = 1
    spare: int = 0
    """So many occurrences stay."""
    anchor: str = ""
    """If set, only the matches of one node for this variable are broken."""
    within: Literal | None = None
    """The nested condition that it stands for."""

    @classmethod
    def of(cls, pattern: Rule) -> "Facet":
        return cls(pattern, pattern)

    @property
    def holders(self) -> Rule:
        """The graphs in which it is tested."""
        return Rule((*self.goal.literals, *self.beside))

    @property
    def conditions(self) -> tuple[Literal, ...]:
        """A count of nothing but nodes is the size of the graph."""
        return self.pattern.conditions().literals or self.pattern.literals[:1]


@cache
def facets(rule: Rule) -> tuple[Facet, ...]:
    options, found = _alternatives(rule), []
    for option in options:
        closed = tuple(literal for literal in option.literals if not literal.variables)
        core, rivals = _pattern(option), tuple(other for other in options if other != option)
        own = [replace(Facet.of(core), beside=closed)] if core.conditions() or not closed else []
        for literal in closed:
            rest = (*(other for other in closed if other != literal), *([at_least(1, core)] if core else []))
            own += [replace(f, beside=(*f.beside, *rest), within=literal) for f in _of_closed(literal)]
        found += [replace(facet, rivals=(*facet.rivals, *rivals)) for facet in own if facet.pattern]
    return tuple(found)


def _of_closed(literal: Literal) -> Iterator[Facet]:
    either = Rule((Literal(Kind.ANY, "any", (), body=literal.body),))
    patterns = [_pattern(option) for option in _alternatives(either)]
    if literal.kind is Kind.EVERY:
        yield from (Facet(p, Rule((literal,)), anchor=literal.name) for p in patterns if literal.name in p.variables)
        return
    for least, sign in _steps(literal):
        if least == 1:
            yield from (replace(facet, sign=sign * facet.sign) for facet in facets(either))
        else:
            goal = Rule((replace(literal, op=">=", value=least),))
            yield from (Facet(pattern, goal, sign=sign, spare=least - 1) for pattern in patterns)


def _steps(literal: Literal) -> list[tuple[int, int]]:
    """A count as the numbers that it must reach (1) and must not reach (-1)."""
    counted = literal.counted()
    n = int(counted.value)
    steps = {">=": [(n, 1)], ">": [(n + 1, 1)], "<": [(n, -1)], "<=": [(n + 1, -1)], "==": [(n, 1), (n + 1, -1)]}
    return [(least, sign) for least, sign in steps[counted.op] if least > 0]


def _alternatives(rule: Rule) -> list[Rule]:
    """Conjunctions without alternatives, of which one holds where the rule does."""
    choices: list[list[tuple[Literal, ...]]] = []
    taken = set(rule.variables)
    for literal in rule.literals:
        if literal.kind is Kind.ANY:
            options = [option for inner in literal.body for option in _alternatives(inner)]
            choices.append([_copy(option, literal.variables, taken).literals for option in options])
            taken |= {v for literals in choices[-1] for v in Rule(literals).variables}
        else:
            choices.append([(literal,)])
    found = []
    for parts in product(*choices):
        found.append(Rule(tuple(dict.fromkeys(chain.from_iterable(parts)))))
        if len(found) > MAX_ALTERNATIVES:
            raise InputError(f"the rule comes to more than {MAX_ALTERNATIVES} alternatives, which is the limit")
    return list(dict.fromkeys(found))


def _copy(rule: Rule, shared: tuple[str, ...], taken: set[str]) -> Rule:
    """With new names for the variables that it does not share."""
    names = {variable: variable for variable in shared}
    for variable in rule.variables:
        names.setdefault(variable, fresh(variable, {*taken, *names.values()}))
    return rule.renamed(names)


def _pattern(rule: Rule) -> Rule:
    """The conditions on nodes. A count beside them becomes so many copies, or the absence of so many."""
    literals: list[Literal] = []
    for literal in (literal for literal in rule.literals if literal.variables):
        steps = _steps(literal) if literal.kind is Kind.COUNT else []
        if not steps or len(literal.body) > 1 or steps[-1][0] > _MOST_COPIES:
            literals.append(literal)
            continue
        for least, sign in steps:
            copies: list[Literal] = []
            for _ in range(least):
                taken = set(Rule((*rule.literals, *literals, *copies)).variables)
                copies += _copy(literal.body[0], literal.variables, taken).literals
            body = Rule(tuple(dict.fromkeys(copies)))
            literals += body.literals if sign > 0 else [negation([body], literal.variables)]
    return Rule(tuple(dict.fromkeys(literals)))
