"""θ-subsumption under object identity: distinct variables map to distinct variables.

Plotkin's test asks whether the literals of one rule map into those of another. Here a literal also follows from
a stronger one: an edge from a typed edge, a loose threshold from a tight one, ``same_color`` from two equal colours.
"""

from gnnvet.logic.rules import COMPARISONS, Kind, Literal, Rule


def subsumes(general: Rule, specific: Rule) -> bool:
    """Whether every graph that holds ``specific`` must hold ``general``."""
    order, targets = general.variables, specific.variables
    due = [[lit for lit in general.literals if max(map(order.index, lit.variables)) == i] for i in range(len(order))]

    def extend(mapping: dict[str, str]) -> bool:
        depth = len(mapping)
        if depth == len(order):
            return True
        for target in targets:
            if target not in mapping.values():
                wider = {**mapping, order[depth]: target}
                mapped = (literal.renamed(wider) for literal in due[depth])
                if all(_follows(literal, specific) for literal in mapped) and extend(wider):
                    return True
        return False

    return len(order) <= len(targets) and extend({})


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
    if any(_implies(given, wanted) or _implies(given.reversed(), wanted) for given in rule.literals):
        return True
    if wanted.kind is not Kind.SAME:
        return wanted.kind is Kind.NODE and wanted.variables[0] in rule.variables
    first, second = (
        {lit.value for lit in rule.literals if (lit.kind, lit.name, lit.variables) == (Kind.VALUE, wanted.name, (v,))}
        for v in wanted.variables
    )
    return bool(first & second)


def _implies(given: Literal, wanted: Literal) -> bool:
    if given.variables != wanted.variables:
        return False
    if given == wanted or (wanted.kind is Kind.EDGE and given.on_edge):
        return True
    if not (given.kind is wanted.kind is Kind.COMPARE and given.name == wanted.name):
        return False
    if given.op != "==" and given.op[0] != wanted.op[0]:
        return False
    return bool(COMPARISONS[wanted.op](given.value, wanted.value))
