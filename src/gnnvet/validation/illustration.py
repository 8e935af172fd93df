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
from gnnvet.validation.results import Drawing, DrawnEdge, DrawnNode, Example
from gnnvet.validation.trials import Specimen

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

    def example(self, specimen: Specimen, target: int | None) -> Example:
        """Both drawings show the same nodes, around a match that the edit hit."""
        before, after = (Illustrator(Matcher(facts), None, None) for facts in specimen[:2])
        same, rule, row = specimen.before.sizes[0] == specimen.after.sizes[0], Rule(()), []
        schema, nodes = specimen.before.schema, np.zeros(0, dtype=bool)
        if same:
            own = [schema.column(name) for name in schema.editable if name in schema.nodes and name != "hydrogens"]
            nodes = (specimen.before.node_values != specimen.after.node_values)[:, own].any(axis=1)
        first_links, second_links = (set(map(tuple, np.c_[f.ends, f.link_values].tolist())) for f in specimen[:2])
        hit = np.flatnonzero(nodes).tolist() + [int(link[0]) for link in sorted(first_links - second_links)]
        if specimen.pattern is not None and len(rows := before.matcher.matches(specimen.pattern).rows):
            rule, row = specimen.pattern, rows[np.isin(rows, hit).sum(axis=1).argmax()].tolist()
        shown = before._around(0, row or hit[:1] or [0])
        first, second = before.draw(0, rule, row, shown), after.draw(0, Rule(()), [], shown if same else None)
        if same:
            old = {edge.ends: edge.values.get("bond", edge.values) for edge in first.edges}
            marks = nodes[shown] & (nodes.mean() <= 0.7)
            update = {
                "nodes": [n.model_copy(update={"changed": bool(m)}) for n, m in zip(second.nodes, marks, strict=True)],
                "edges": [
                    e.model_copy(update={"changed": old.get(e.ends) != e.values.get("bond", e.values)})
                    for e in second.edges
                ],
            }
            second = second.model_copy(update=update)
        graph = int(specimen.before.graph_origin[0])
        own_name = {"graph": graph, "name": "" if self.names is None else str(self.names[graph])}
        target = int(specimen.probabilities[0].argmax()) if target is None else target
        return Example(
            before=first.model_copy(update=own_name),
            after=second.model_copy(update=own_name),
            edit=specimen.edit,
            supports=specimen.before.schema.classes[target],
            probabilities=specimen.probabilities[:, target].round(4).tolist(),
        )

    def _around(self, graph: int, row: list[int]) -> list[int]:
        """The nodes of a graph or, if they are many, those nearest to some."""
        matcher, facts = self.matcher, self.matcher.facts
        size = int(facts.sizes[graph])
        most = _NODES if len(row) < _MOTIF or size <= _PLEASANT_SIZE else len(row) + 1
        if size <= (most := _ATOMS if is_chemical(facts.schema) else most):
            return list(range(*facts.node_ptr[graph : graph + 2]))
        nodes = list(row) or [int(facts.node_ptr[graph])]
        for node in nodes:
            around = matcher.neighbours[matcher.ptr[node] : matcher.ptr[node + 1]].tolist()
            nodes += [other for other in around if other not in nodes][: most - len(nodes)]
        return nodes

    def draw(self, graph: int, rule: Rule, row: list[int], nodes: list[int] | None = None) -> Drawing:
        """A graph with the nodes of one match marked."""
        matcher, facts, schema = self.matcher, self.matcher.facts, self.matcher.facts.schema
        nodes = nodes or self._around(graph, row)
        variables = dict(zip(row, rule.variables, strict=True))
        pairs = (literal for literal in rule.literals if literal.on_edge or literal.relation)
        related = {frozenset(row[place] for place in rule.places(literal.variables)) for literal in pairs}
        a, b = (np.array(nodes)[side] for side in np.triu_indices(len(nodes), 1))
        links = matcher.link(a, b)
        crowded = (links >= 0).all() or (links >= 0).sum() > _EDGES_PER_NODE * len(nodes)
        read = {name for literal in rule.literals for name in literal.attributes}
        names = [n for n in schema.node_names if n in (*schema.editable[:_ATTRIBUTES], *read, "x", "y")]
        edges = [
            DrawnEdge(
                ends=(nodes.index(u), nodes.index(v)),
                values={}
                if link < 0
                else _values(schema, [n for n in schema.edge_names if n in schema.editable], facts.link_values[link]),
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
