"""Picks matches of a rule to show, and cuts them out of their graphs."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.molecules.layouts import is_chemical
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Rule
from gnnvet.validation.facets import facets
from gnnvet.validation.results import Drawing, DrawnEdge, DrawnNode

_NODES, _PLEASANT_SIZE, _EDGES_PER_NODE = 40, 18, 4
_ATTRIBUTES, _ATOMS = 6, 80
_MOTIF = 5
"""A match of so many nodes is drawn with little around it, so that its shape shows."""


@dataclass(frozen=True, eq=False)
class Illustrator:
    matcher: Matcher
    labels: Array | None
    predicted: Array | None
    names: Array | None = None

    def drawings(self, rule: Rule, target: int | None, count: int) -> list[Drawing]:
        """From graphs of the class that the rule supports, of a size that draws well. Its patterns take turns."""
        facts = self.matcher.facts
        shown = dict.fromkeys(facet.pattern for facet in facets(rule) if facet.sign > 0)
        cost = np.abs(facts.sizes - min(_PLEASANT_SIZE, facts.sizes.max())) + 1e6 * ~self.matcher.present(rule)
        for classes in (self.labels, self.predicted):
            cost += 0 if classes is None or target is None else 1000 * (classes != target)
        found = [self.matcher.matches(pattern, limit=1) for pattern in shown]
        orders = [np.argsort(cost[matches.graph], kind="stable").tolist() for matches in found]
        turns = ((m, order[i]) for i in range(count) for m, order in zip(found, orders, strict=True) if i < len(order))
        chosen = islice(turns, max(count, min(len(found), 3)))
        return [self.draw(int(m.graph[i]), m.rule, m.rows[i].tolist()) for m, i in chosen]

    def draw(self, graph: int, rule: Rule, row: list[int]) -> Drawing:
        """A graph with the nodes of one match marked."""
        matcher, facts, schema = self.matcher, self.matcher.facts, self.matcher.facts.schema
        nodes = list(range(*facts.node_ptr[graph : graph + 2]))
        most = _NODES if len(row) < _MOTIF or len(nodes) <= _PLEASANT_SIZE else len(row) + 1
        most = _ATOMS if is_chemical(schema) else most
        if len(nodes) > most:
            nodes = list(row)
            for node in nodes:
                around = matcher.neighbours[matcher.ptr[node] : matcher.ptr[node + 1]].tolist()
                nodes += [other for other in around if other not in nodes][: most - len(nodes)]
        variables = dict(zip(row, rule.variables, strict=True))
        pairs = (literal for literal in rule.literals if literal.on_edge or literal.relation)
        related = {frozenset(row[place] for place in rule.places(literal.variables)) for literal in pairs}
        a, b = (np.array(nodes)[side] for side in np.triu_indices(len(nodes), 1))
        links = matcher.link(a, b)
        crowded = (links >= 0).all() or (links >= 0).sum() > _EDGES_PER_NODE * len(nodes)
        read = {name for literal in rule.literals for name in literal.attributes}
        names = [n for i, n in enumerate(schema.node_names) if i < _ATTRIBUTES or n in read or n in ("x", "y")]
        edges = [
            DrawnEdge(
                ends=(nodes.index(u), nodes.index(v)),
                values={} if link < 0 else _values(schema, schema.edge_names, facts.link_values[link]),
                matched={u, v} in related,
            )
            for u, v, link in zip(a.tolist(), b.tolist(), links.tolist(), strict=True)
            if {u, v} in related or (link >= 0 and not crowded)
        ]
        label, predicted = (
            None if c is None or c[graph] < 0 else schema.classes[c[graph]] for c in (self.labels, self.predicted)
        )
        return Drawing(
            graph=graph,
            name="" if self.names is None else str(self.names[graph]),
            label=label,
            predicted=predicted,
            cropped=len(nodes) < facts.sizes[graph],
            nodes=[
                DrawnNode(values=_values(schema, names, facts.node_values[n]), variable=variables.get(n, ""))
                for n in nodes
            ],
            edges=edges,
        )


def _values(schema: Schema, names: list[str], row: Array) -> dict[str, str | float]:
    values: dict[str, str | float] = {}
    for name in names:
        attribute, value = schema.attribute(name), float(row[schema.column(name)])
        values[name] = (*attribute.values, "none")[int(value)] if attribute.categorical else value
    return values
