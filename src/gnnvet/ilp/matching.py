"""Where a rule holds: sub-graph matching with conditions, distinct nodes for distinct variables."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, distinct_sets, join, offsets, ranks
from gnnvet.errors import InputError
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.schema import Schema
from gnnvet.ilp import kernels
from gnnvet.logic.rules import ALIGNMENTS, COMPARISONS, Kind, Literal, Rule

MAX_MATCHES = 4096
"""Matches listed for one graph."""
MAX_COUNTED = 1_000_000
"""Matches in one graph of a rule that is counted, or has a nested condition: there all are needed."""
_PER_NODE, _MAX_JOINED, _REMEMBERED = 30, 20_000_000, 50_000_000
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


class Test(NamedTuple):
    """How the kernels decide a literal on two nodes: from two columns and some numbers, or by a list of links."""

    op: int
    columns: tuple[int, int] = (0, 0)
    numbers: tuple[float, ...] = ()
    links: Array | None = None

    def rows(self, a: int, b: int) -> tuple[Array, Array]:
        padding = (0.0,) * (kernels.NUMBERS - len(self.numbers))
        return np.array([self.op, a, b, *self.columns]), np.array(self.numbers + padding, dtype=np.float64)


def relation_test(literal: Literal, schema: Schema) -> Test:
    """Its numbers start with the tolerance and a constant."""
    first, last = (schema.attribute(literal.attributes[i]) for i in (0, -1))
    columns = (schema.column(literal.attributes[0]), schema.column(literal.attributes[-1]))
    tolerance = first.tolerance or 0.0
    if literal.kind is Kind.SAME:
        return Test(kernels.SAME, columns, (tolerance,))
    if literal.kind is Kind.MIRRORED:
        return Test(kernels.MIRRORED, columns, (tolerance, 2 * (first.mirror or 0.0)))
    if literal.kind is Kind.NEAR:
        return Test(kernels.NEAR, columns, (0.0, (schema.near or 0.0) ** 2))
    if literal.kind is Kind.ALIGNMENT:
        across, up, steep = ALIGNMENTS[literal.name]
        up = -up if last.down else up
        corner = ((first.frame or (0, 1))[across > 0], (last.frame or (0, 1))[up > 0])
        return Test(kernels.ALIGNED, columns, (tolerance, across, last.tolerance or 0.0, up, steep, *corner))
    lower = literal.name in ("left_of", "up_of" if first.down else "down_of")
    return Test(kernels.LESS, columns, (tolerance, 1.0 if lower else -1.0))


class Matcher:
    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.ptr, self.neighbours, self.links = kernels.adjacency(facts.ends, len(facts.node_values))
        self._masks: dict[tuple[str, str, str | float], Array] = {}
        self._rings: dict[int, Array] = {}
        self._found: dict[tuple[Rule, int], Matches] = {}

    def after(self, edited: Facts) -> "Matcher":
        """A matcher for an edit of these facts. If the links are the same, so are adjacency and rings."""
        if edited.ends is not self.facts.ends:
            return Matcher(edited)
        matcher = copy(self)
        matcher.facts, matcher._found, matcher._masks = edited, {}, {}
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
        if literal.kind in (Kind.VALUE, Kind.COMPARE):
            if (test := (literal.name, literal.op, literal.value)) not in self._masks:
                if len(self._masks) * len(self.facts.node_values) > _REMEMBERED:
                    self._masks.clear()
                self._masks[test] = accepts(literal, self.facts.values(literal.name), self.facts.schema)
                self._masks[test].flags.writeable = False
            return self._masks[test]
        if literal.kind is Kind.RING:
            return self.ring(int(literal.value))
        if literal.kind is Kind.NODE:
            return np.ones(len(self.facts.node_values), dtype=bool)
        return self.facts.visible

    def holds(self, literal: Literal, nodes: Array) -> Array:
        """Whether a literal is true of each row of nodes."""
        if literal.unary:
            return self.mask(literal)[nodes[:, 0]]
        if literal.on_edge:
            return np.append(self.mask(literal), False)[self.link(nodes[:, 0], nodes[:, 1])]
        test, numbers = relation_test(literal, self.facts.schema).rows(0, 1)
        return kernels.related(self.facts.node_values, test[None], numbers[None], *nodes.T.copy())

    def meets(self, literal: Literal, rule: Rule, rows: Array, graph: Array) -> Array:
        """Whether any condition of a rule holds in each row of nodes for the rule's variables."""
        if not literal.body:
            return self.holds(literal, rows[:, rule.places(literal.variables)])
        counted = literal.counted()
        if not literal.variables:
            exact = (counted.op, counted.value) not in ((">=", 1), ("<", 1))
            found = self.count(*counted.body) if exact else np.any([self.present(r) for r in counted.body], axis=0)
            return COMPARISONS[counted.op](found[graph].astype(np.int64), counted.value)
        sets = [self._extensions(option, counted.variables, rule, rows, graph) for option in counted.body]
        return COMPARISONS[counted.op](distinct_sets(sets, len(rows)), counted.value)

    def _extensions(
        self, option: Rule, shared: tuple[str, ...], rule: Rule, rows: Array, graph: Array
    ) -> tuple[Array, Array]:
        """The ways in which a nested rule holds beside each row: that row, and the nodes of its own variables."""
        own, given = [v for v in option.variables if v not in shared], rows[:, rule.places(shared)]
        whole = Rule((*(Literal(Kind.NODE, "node", (v,)) for v in shared), *option.literals))
        if not own and not option.nested:
            row = np.flatnonzero(np.all([self.meets(lit, whole, given, graph) for lit in option.literals], axis=0))
            return row, rows[row, :0]
        found = self._all(whole).rows
        pairs = join(given, found[:, : len(shared)], _MAX_JOINED)
        if pairs is None:
            raise TooCostlyError(f"'{option}' has too many matches beside those of '{rule}'; narrow it")
        row, other = pairs
        nodes = found[other, len(shared) :]
        apart = ~(nodes[:, :, None] == rows[row, None, :]).any(axis=(1, 2))
        return row[apart], nodes[apart]

    def count(self, *rules: Rule) -> Array:
        """On how many different sets of nodes each graph holds any of the rules."""
        return distinct_sets([(found.graph, found.rows) for found in map(self._all, rules)], len(self.facts))

    def _all(self, rule: Rule) -> Matches:
        found = self._match(rule, MAX_COUNTED)
        if found.counts.max(initial=0) == MAX_COUNTED:
            raise TooCostlyError(f"'{rule}' has {MAX_COUNTED:,} matches or more in one graph; narrow it")
        return found

    def present(self, rule: Rule) -> Array:
        """Which graphs hold the rule."""
        return self.matches(rule, limit=1).counts > 0

    def matches(self, rule: Rule, *, limit: int = MAX_MATCHES) -> Matches:
        if (rule, limit) not in self._found:
            if sum(found.rows.nbytes for found in self._found.values()) > _REMEMBERED:
                self._found.clear()
            self._found[rule, limit] = self._match(rule, limit)
        return self._found[rule, limit]

    def parts(self, matches: Matches) -> tuple[Array, Array]:
        """Which nodes belong to a match, and which links join two nodes that one of its literals relates."""
        nodes = np.zeros(len(self.facts.node_values), dtype=bool)
        links = np.zeros(len(self.facts.ends) + 1, dtype=bool)
        nodes[matches.rows] = True
        for literal in matches.rule.literals:
            if not literal.unary and not literal.body:
                links[self.link(*matches.nodes(literal).T)] = True
        return nodes, links[:-1]

    def _test(self, literal: Literal) -> Test:
        if literal.on_edge:
            return Test(kernels.LINK, links=self.mask(literal))
        return relation_test(literal, self.facts.schema)

    def _match(self, rule: Rule, limit: int) -> Matches:
        if rule.nested:
            return self._filtered(rule, limit)
        graphs = (self.facts.node_ptr, self.ptr, self.neighbours, self.links, self.facts.node_values)
        return backtrack(rule, limit, graphs, self.mask, self._test)

    def _filtered(self, rule: Rule, limit: int) -> Matches:
        """The matches of the plain conditions that meet the nested ones. A rule without variables matches once."""
        graph = np.arange(len(self.facts))
        rows = np.zeros((len(graph), 0), dtype=np.int64)
        if rule.variables:
            nodes = (Literal(Kind.NODE, "node", (v,)) for v in rule.variables)
            plain = Rule((*nodes, *(literal for literal in rule.literals if not literal.body)))
            local = any(literal.body and literal.variables for literal in rule.literals)
            found = self._all(plain) if local else self._match(plain, limit)
            rows, graph = found.rows, found.graph
        for literal in rule.literals:
            if literal.body and len(graph):
                keep = self.meets(literal, rule, rows, graph)
                rows, graph = rows[keep], graph[keep]
        keep = ranks(graph) < limit
        return Matches(rule, rows[keep], np.bincount(graph[keep], minlength=len(self.facts)))


def backtrack(
    rule: Rule,
    limit: int,
    graphs: tuple[Array, Array, Array, Array, Array],
    mask: Callable[[Literal], Array],
    test: Callable[[Literal], Test],
) -> Matches:
    """Up to ``limit`` matches in each graph. ``graphs`` are the first arguments of the kernel."""
    node_ptr = graphs[0]
    allowed = {v: np.ones(node_ptr[-1], dtype=bool) for v in rule.variables}
    for literal in rule.literals:
        if literal.unary:
            allowed[literal.variables[0]] &= mask(literal)
    pairs = {literal: test(literal) for literal in rule.literals if not literal.unary}
    for variable in allowed:
        partners = {
            frozenset(lit.variables) for lit, t in pairs.items() if t.links is not None and variable in lit.variables
        }
        if len(partners) > 1:
            allowed[variable] &= np.diff(graphs[1]) >= len(partners)
    order, anchors = _plan(pairs, {v: int(np.count_nonzero(nodes)) for v, nodes in allowed.items()})
    tests, numbers = np.zeros((len(pairs), 5), dtype=np.int64), np.zeros((len(pairs), kernels.NUMBERS))
    links = np.zeros((len(pairs), max([0, *(len(t.links) for t in pairs.values() if t.links is not None)])), dtype=bool)
    for i, literal in enumerate(sorted(pairs, key=lambda literal: max(map(order.index, literal.variables)))):
        tests[i], numbers[i] = pairs[literal].rows(*map(order.index, literal.variables))
        links[i] = False if pairs[literal].links is None else pairs[literal].links
    test_ptr = offsets(np.bincount(tests[:, 1:3].max(axis=1), minlength=len(order)))
    plan = (np.stack([allowed[v] for v in order]), links, np.array(anchors), test_ptr, tests, numbers)

    counts = np.zeros(len(node_ptr) - 1, dtype=np.int64)
    buffer = np.empty((limit + max(node_ptr[-1], limit // 4), len(order)), dtype=np.int64)
    columns = [order.index(v) for v in rule.variables]
    graph, found, room = 0, [buffer[:0]], 2 * MAX_COUNTED + _PER_NODE * node_ptr[-1]
    while graph < len(counts):
        reached, written = kernels.match(*graphs, *plan, limit, MAX_STEPS, buffer, counts, graph)
        if reached == graph:
            raise TooCostlyError(
                f"matching '{rule}' in a graph of {np.diff(node_ptr)[graph]} nodes takes more than {MAX_STEPS:,} "
                "steps; join its variables with edges, or narrow them"
            )
        found.append(buffer[:written, columns])
        graph, room = reached, room - written
        if room < 0 and limit == MAX_COUNTED:
            raise TooCostlyError(f"'{rule}' has too many matches to list them all; join its variables with edges")
    return Matches(rule, np.concatenate(found), counts)


def _plan(pairs: Mapping[Literal, Test], candidates: dict[str, int]) -> tuple[list[str], list[int]]:
    """Start at the rarest variable, and go on along edges where there are any, then along relations."""
    order: list[str] = []
    anchors: list[int] = []
    joined: dict[str, list[int]] = {variable: [] for variable in candidates}
    related = dict.fromkeys(candidates, 0)
    while joined:
        best = min(joined, key=lambda v: (-len(joined[v]), -related[v], candidates[v]))
        anchors.append(next(iter(joined.pop(best)), -1))
        for literal, test in pairs.items():
            for other in (v for v in literal.variables if v in joined) if best in literal.variables else ():
                related[other] += 1
                joined[other] += [len(order)] * (test.links is not None)
        order.append(best)
    return order, anchors
