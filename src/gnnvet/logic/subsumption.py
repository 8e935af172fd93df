"""θ-subsumption under object identity: distinct variables map to distinct variables.

Plotkin's test asks whether the literals of one rule map into those of another. Here a literal also follows from
a stronger one: an edge from a typed edge, a loose threshold from a tight one, ``same_color`` from two equal colours.
"""

from functools import cache, lru_cache

from gnnvet.logic.rules import COMPARISONS, Kind, Literal, Rule


@lru_cache(16384)
def subsumes(general: Rule, specific: Rule) -> bool:
    """Whether every graph that holds ``specific`` must hold ``general``. It may miss that for nested conditions."""
    if general == specific:
        return True
    order, targets = general.variables, specific.variables
    last = {literal: max(map(order.index, literal.variables), default=-1) for literal in general.literals}
    due = [[literal for literal in last if last[literal] == i] for i in range(len(order))]

    follows = cache(lambda literal: _follows(literal, specific))

    def extend(mapping: dict[str, str]) -> bool:
        depth = len(mapping)
        if depth == len(order):
            return True
        for target in targets:
            if target not in mapping.values():
                wider = {**mapping, order[depth]: target}
                mapped = (literal.renamed(wider) for literal in due[depth])
                if all(map(follows, mapped)) and extend(wider):
                    return True
        return False

    closed = all(_follows(literal, specific) for literal in last if not literal.variables)
    return closed and len(order) <= len(targets) and extend({})


def equivalent(one: Rule, other: Rule) -> bool:
    return subsumes(one, other) and subsumes(other, one)


def simplified(rule: Rule) -> Rule:
    """The same concept in plain terms: "the same colour as a red one" is red, and what follows from the rest goes."""
    literals = list(rule.literals)
    for same in [literal for literal in literals if literal.kind is Kind.SAME] * len(rule):
        for known, other in (same.variables, same.variables[::-1]):
            values = (
                lit for lit in literals if (lit.kind, lit.name, lit.variables) == (Kind.VALUE, same.name, (known,))
            )
            literals = list(dict.fromkeys([*literals, *(value.on(other) for value in values)]))
    for literal in list(literals):
        rest = [other for other in literals if other != literal]
        literals = rest if _follows(literal, Rule(tuple(rest))) else literals
    return Rule(tuple(literals))


def _follows(wanted: Literal, rule: Rule) -> bool:
    if wanted.kind is Kind.ANY and not wanted.variables and any(subsumes(option, rule) for option in wanted.body):
        return True
    about = (given for given in rule.literals if given.body or set(given.variables) == set(wanted.variables))
    if any(_implies(given, wanted) or _implies(given.reversed(), wanted) for given in about):
        return True
    if wanted.kind is not Kind.SAME:
        return wanted.kind is Kind.NODE and wanted.variables[0] in rule.variables
    first, second = (
        {lit.value for lit in rule.literals if (lit.kind, lit.name, lit.variables) == (Kind.VALUE, wanted.name, (v,))}
        for v in wanted.variables
    )
    return bool(first & second)


def _implies(given: Literal, wanted: Literal) -> bool:
    if given.body and wanted.body and not (given.variables or wanted.variables):
        given, wanted = given.counted(), wanted.counted()
        alike = len(given.body) == len(wanted.body) and all(map(equivalent, given.body, wanted.body))
        return alike and ((given.op, given.value) == (wanted.op, wanted.value) or _tighter(given, wanted))
    if (
        given.kind is wanted.kind is Kind.NOT
        and not (given.own or wanted.own)
        and len(given.body) == len(wanted.body) == 1
    ):
        return all(_follows(literal, wanted.body[0]) for literal in given.body[0].literals)
    if given.variables != wanted.variables:
        return False
    if (given == wanted and not given.own) or (wanted.kind is Kind.EDGE and given.on_edge):
        return True
    return given.kind is wanted.kind is Kind.COMPARE and given.name == wanted.name and _tighter(given, wanted)


def _tighter(given: Literal, wanted: Literal) -> bool:
    if given.op != "==" and given.op[0] != wanted.op[0]:
        return False
    return bool(COMPARISONS[wanted.op](given.value, wanted.value))


@lru_cache(4096)
def symmetric(rule: Rule, one: Literal, other: Literal) -> bool:
    """Whether renaming the variables turns one condition into the other and the rule into itself, as in a ring."""
    if one.on(*other.variables) != other:
        return False
    marked = [Rule((*rule.literals, Literal(Kind.VALUE, "", literal.variables))) for literal in (one, other)]
    return subsumes(*marked)
