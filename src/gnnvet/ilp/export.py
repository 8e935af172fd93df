"""Facts and the definitions of relations as Prolog, so that SWI-Prolog can run exported rules."""

from collections.abc import Iterable, Iterator

import numpy as np

from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.ilp import kernels
from gnnvet.ilp.matching import Matcher, relation_test
from gnnvet.logic.prolog import Term, Variable, clause, declaration
from gnnvet.logic.rules import Kind, Literal, Rule, quote, value_text

ENCODING = ":- encoding(utf8)."


def declarations(schema: Schema) -> list[str]:
    """For the predicates that are given as facts."""
    lines = [declaration("example", 2), declaration("contains", 2)]
    for name, predicate in vocabulary(schema).predicates.items():
        if predicate.kind in (Kind.VALUE, Kind.COMPARE, Kind.RING, Kind.EDGE):
            lines.append(declaration(name, predicate.nodes + (predicate.kind is not Kind.EDGE)))
    return lines


def definitions(rules: Iterable[Rule], schema: Schema) -> list[str]:
    """A clause for each relation that the rules use, with the schema's tolerances."""
    relations = {literal.predicate: literal for rule in rules for literal in rule.plain() if literal.relation}
    return [_definition(relations[name], schema) for name in sorted(relations)]


def _definition(literal: Literal, schema: Schema) -> str:
    a, b, u, v, s, t = map(Variable, "ABUVST")
    head, names = Term(literal.predicate, a, b), literal.attributes
    if schema.attribute(names[0]).categorical:
        return clause(head, [Term(names[0], a, u), Term(names[0], b, u)])
    test = relation_test(literal, schema)
    op, (tolerance, number, *rest) = test.op, test.rows(0, 1)[1].tolist()
    body = [Term(names[0], a, u), Term(names[0], b, v)]
    body += [Term(names[1], a, s), Term(names[1], b, t)] if names[1:] else []
    across, up = Term("-", v, u), Term("-", t, s)
    if op == kernels.SAME:
        body.append(_has_sign(across, 0, tolerance))
    elif op == kernels.MIRRORED:
        body.append(_has_sign(Term("-", Term("+", u, v), number), 0, tolerance))
    elif op == kernels.LESS:
        body.append(_has_sign(across, number, tolerance))
    elif op == kernels.NEAR:
        body.append(Term("=<", Term("+", Term("*", across, across), Term("*", up, up)), number))
    else:
        vertical, upwards, steep, x, y = rest
        body += [_has_sign(across, number, tolerance), _has_sign(up, upwards, vertical)]
        if number and upwards:
            width, height = Term("abs", Term("-", x, u)), Term("abs", Term("-", y, s))
            lean = Term("-", Term("*", Term("abs", up), width), Term("*", Term("abs", across), height))
            body.append(_has_sign(lean, steep, Term("+", Term("*", vertical, width), Term("*", tolerance, height))))
    return clause(head, body)


def _has_sign(value: Term, sign: float, tolerance: Term | float) -> Term:
    if not sign:
        return Term("=<", Term("abs", value), tolerance)
    return Term(">", value if sign > 0 else Term("-", 0, value), tolerance)


def facts_lines(matcher: Matcher, rules: Iterable[Rule]) -> Iterator[str]:
    """The attributes and edges of all nodes, which are called n0, n1, ..., and the rings that the rules ask about."""
    facts, schema = matcher.facts, matcher.facts.schema
    predicates = vocabulary(schema).predicates
    links = np.flatnonzero(facts.visible)
    pairs = [f"n{a}, n{b}" for a, b in np.concatenate([facts.ends[links], facts.ends[links, ::-1]]).tolist()]
    nodes = [f"n{node}" for node in range(len(facts.node_values))]
    yield from (f"edge({pair})." for pair in pairs)
    for name, predicate in predicates.items():
        if predicate.kind not in (Kind.VALUE, Kind.COMPARE):
            continue
        values = facts.values(name) if predicate.nodes == 1 else np.tile(facts.values(name)[links], 2)
        # A one-hot block that is all zero has the code -1, and so the last of these names.
        names = [*map(value_text, predicate.values), "[]"]
        texts = (names[int(value)] if predicate.values else value_text(value) for value in values.tolist())
        functor = quote(name)
        yield from (
            f"{functor}({s}, {text})." for s, text in zip((nodes, pairs)[predicate.nodes - 1], texts, strict=True)
        )
    sizes = {int(literal.value) for rule in rules for literal in rule.plain() if literal.kind is Kind.RING}
    for size in sorted(sizes):
        yield from (f"in_ring(n{node}, {size})." for node in np.flatnonzero(matcher.ring(size)))
