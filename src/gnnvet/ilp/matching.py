"""Where a rule holds: sub-graph matching with conditions, distinct nodes for distinct variables."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array, offsets
from gnnvet.errors import InputError
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.schema import Schema
from gnnvet.ilp import kernels
from gnnvet.logic.rules import COMPARISONS, Kind, Literal, Rule

MAX_MATCHES = 4096
"""Matches listed for one graph."""
MAX_STEPS = 400_000_000
"""Nodes tried in one call of a kernel, and so in one graph."""


class TooCostlyError(InputError):
    """Matching would not end in reasonable time."""


@dataclass(frozen=True, eq=False)
class Matches:
    rule: Rule
    rows: Array
    """One row for each match, sorted by graph, with a node for each of the rule's variables."""
    counts: Array

    @cached_property
    def graph(self) -> Array:
        return np.repeat(np.arange(len(self.counts)), self.counts)

    def nodes(self, literal: Literal) -> Array:
        """The nodes that a literal of the rule speaks of, in each match."""
        return self.rows[:, self.rule.places(literal.variables)]


def accepts(literal: Literal, values: Array, schema: Schema) -> Array:
    """Which values of its attribute a literal with a value or a threshold accepts."""
    if literal.kind is Kind.VALUE:
        return values == schema.attribute(literal.name).values.index(str(literal.value))
    return COMPARISONS[literal.op](values, literal.value)


def relation_test(literal: Literal, schema: Schema) -> tuple[int, float, float]:
    """The operation, tolerance and constant that decide a relation between two nodes."""
    attribute = schema.attribute(literal.attributes[0])
    tolerance = attribute.tolerance or 0.0
    if literal.kind is Kind.SAME:
        return kernels.SAME, tolerance, 0.0
    if literal.kind is Kind.MIRRORED:
        return kernels.MIRRORED, tolerance, 2 * (attribute.mirror or 0.0)
    if literal.kind is Kind.NEAR:
        return kernels.NEAR, 0.0, (schema.near or 0.0) ** 2
    lower = literal.name in ("left_of", "up_of" if attribute.down else "down_of")
    return kernels.LESS, tolerance, 1.0 if lower else -1.0


class Matcher:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.ptr, self.neighbours, self.links = kernels.adjacency(facts.ends, len(facts.node_values))
        self._rings: dict[int, Array] = {}
        self._found: dict[tuple[Rule, int], Matches] = {}

    def after(self, edited: Facts) -> "Matcher":
        """A matcher for an edit of these facts. If the links are the same, so are adjacency and rings."""
        if edited.ends is not self.facts.ends:
            return Matcher(edited)
        matcher = copy(self)
        matcher.facts, matcher._found = edited, {}
        return matcher

    def link(self, a: Array, b: Array) -> Array:
        """The link between each two nodes, or -1."""
        a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)
        return kernels.find_links(self.ptr, self.neighbours, self.links, a, b)

    def ring(self, size: int) -> Array:
        if size not in self._rings:
            found, finished = kernels.in_ring(self.ptr, self.neighbours, size, MAX_STEPS)
            if not finished:
                raise TooCostlyError(f"the graphs are too dense to search for rings of {size} nodes")
            self._rings[size] = found
        return self._rings[size]

    def mask(self, literal: Literal) -> Array:
        """The nodes that satisfy a literal on one node, or the links that satisfy one on an edge."""
        if literal.kind is Kind.RING:
            return self.ring(int(literal.value))
        if literal.kind is Kind.EDGE:
            return self.facts.visible
        return accepts(literal, self.facts.values(literal.name), self.facts.schema)

    def holds(self, literal: Literal, nodes: Array) -> Array:
        """Whether a literal is true of each row of nodes."""
        if literal.unary:
            return self.mask(literal)[nodes[:, 0]]
        if literal.on_edge:
            return np.append(self.mask(literal), False)[self.link(nodes[:, 0], nodes[:, 1])]
        test, numbers = self._relation(literal, 0, 1)
        a, b = nodes[:, 0].copy(), nodes[:, 1].copy()
        return kernels.related(self.facts.node_values, np.array(test), np.array(numbers), a, b)

    def present(self, rule: Rule) -> Array:
        """Which graphs hold the rule."""
        return self.matches(rule, limit=1).counts > 0

    def matches(self, rule: Rule, *, limit: int = MAX_MATCHES) -> Matches:
        if (rule, limit) not in self._found:
            self._found[rule, limit] = self._match(rule, limit)
        return self._found[rule, limit]

    def parts(self, matches: Matches) -> tuple[Array, Array]:
        """Which nodes belong to a match, and which links join two nodes that one of its literals relates."""
        nodes = np.zeros(len(self.facts.node_values), dtype=bool)
        links = np.zeros(len(self.facts.ends) + 1, dtype=bool)
        nodes[matches.rows] = True
        for literal in matches.rule.literals:
            if not literal.unary:
                links[self.link(*matches.nodes(literal).T)] = True
        return nodes, links[:-1]

    def _relation(self, literal: Literal, a: int, b: int) -> tuple[tuple[int, ...], tuple[float, float]]:
        schema, names = self.facts.schema, literal.attributes
        op, tolerance, number = relation_test(literal, schema)
        return (op, a, b, schema.column(names[0]), schema.column(names[-1])), (tolerance, number)

    def _match(self, rule: Rule, limit: int) -> Matches:
        facts = self.facts
        allowed = {v: np.ones(len(facts.node_values), dtype=bool) for v in rule.variables}
        for literal in rule.literals:
            if literal.unary:
                allowed[literal.variables[0]] &= self.mask(literal)
        pairs = [literal for literal in rule.literals if not literal.unary]
        order, anchors = _plan(pairs, {v: int(np.count_nonzero(mask)) for v, mask in allowed.items()})
        pairs.sort(key=lambda literal: max(map(order.index, literal.variables)))
        tests, numbers = np.zeros((len(pairs), 5), dtype=np.int64), np.zeros((len(pairs), 2))
        allowed_links = np.zeros((len(pairs), len(facts.ends)), dtype=bool)
        for i, literal in enumerate(pairs):
            a, b = map(order.index, literal.variables)
            if literal.on_edge:
                tests[i], allowed_links[i] = (kernels.LINK, a, b, i, 0), self.mask(literal)
            else:
                tests[i], numbers[i] = self._relation(literal, a, b)
        test_ptr = offsets(np.bincount(tests[:, 1:3].max(axis=1), minlength=len(order)))
        plan = (np.stack([allowed[v] for v in order]), allowed_links, np.array(anchors), test_ptr, tests, numbers)

        counts = np.zeros(len(facts), dtype=np.int64)
        buffer = np.empty((limit + len(facts.node_values), len(order)), dtype=np.int64)
        columns = [order.index(v) for v in rule.variables]
        graph, found = 0, [buffer[:0]]
        while graph < len(facts):
            graphs = (facts.node_ptr, self.ptr, self.neighbours, self.links, facts.node_values)
            reached, written = kernels.match(*graphs, *plan, limit, MAX_STEPS, buffer, counts, graph)
            if reached == graph:
                raise TooCostlyError(
                    f"matching '{rule}' in a graph of {facts.sizes[graph]} nodes takes more than {MAX_STEPS:,} "
                    "steps; join its variables with edges, or narrow them"
                )
            found.append(buffer[:written, columns])
            graph = reached
        return Matches(rule, np.concatenate(found), counts)


def _plan(pairs: list[Literal], candidates: dict[str, int]) -> tuple[list[str], list[int]]:
    """Start at the rarest variable, and go on along edges where there are any, then along relations."""
    order: list[str] = []
    anchors: list[int] = []

    def ties(variable: str) -> tuple[list[int], int]:
        bound = [(lit, v) for lit in pairs if variable in lit.variables for v in lit.variables if v in order]
        return [order.index(v) for lit, v in bound if lit.on_edge], len(bound)

    while len(order) < len(candidates):
        free = (v for v in candidates if v not in order)
        best = min(free, key=lambda v: (-len(ties(v)[0]), -ties(v)[1], candidates[v]))
        anchors.append(next(iter(ties(best)[0]), -1))
        order.append(best)
    return order, anchors
