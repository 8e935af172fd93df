"""Graphs as rules see them: attribute values on nodes and links. Edits work on facts, and a codec turns the
edited facts back into features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array, columns, gather, group, offsets, owners
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.links import Links
from gnnvet.graphs.schema import Attribute, Schema, blocks


@dataclass(frozen=True, eq=False)
class Facts:
    """The ``*_origin`` arrays lead back to the graphs, nodes and links of the data set that was decoded."""

    schema: Schema
    node_ptr: Array
    node_values: Array
    ends: Array
    """The two nodes of each link. Rules do not see a link whose ends are equal: a loop, or a deleted link."""
    link_values: Array
    graph_origin: Array
    node_origin: Array
    link_origin: Array
    """-1 for a deleted link."""

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.node_ptr)

    @cached_property
    def node_graph(self) -> Array:
        return owners(self.node_ptr)

    @cached_property
    def link_graph(self) -> Array:
        return self.node_graph[self.ends[:, 0]]

    @cached_property
    def visible(self) -> Array:
        return self.ends[:, 0] != self.ends[:, 1]

    @cached_property
    def degrees(self) -> Array:
        return np.bincount(self.ends[self.visible].ravel(), minlength=len(self.node_values))

    @cached_property
    def link_counts(self) -> Array:
        return np.bincount(self.link_graph[self.visible], minlength=len(self))

    @cached_property
    def _links_by_graph(self) -> tuple[Array, Array]:
        return group(self.link_graph, len(self))

    def values(self, name: str) -> Array:
        """One attribute of all nodes, or of all links. ``degree`` is the number of neighbours unless it is named."""
        if name in self.schema.nodes:
            return self.node_values[:, self.schema.column(name)]
        return self.link_values[:, self.schema.column(name)] if name in self.schema.edges else self.degrees

    def owner(self, name: str) -> Array:
        """The graph of each of ``values(name)``."""
        return self.link_graph if name in self.schema.edges else self.node_graph

    def with_values(self, name: str, values: Array) -> "Facts":
        on_nodes = name in self.schema.nodes
        table = (self.node_values if on_nodes else self.link_values).copy()
        table[:, self.schema.column(name)] = values
        return replace(self, node_values=table) if on_nodes else replace(self, link_values=table)

    def with_links(self, ends: Array, like: Array) -> "Facts":
        """With further links, which copy the attributes of the links ``like``."""
        return replace(
            self,
            ends=np.concatenate([self.ends, ends]),
            link_values=np.concatenate([self.link_values, self.link_values[like]]),
            link_origin=np.concatenate([self.link_origin, self.link_origin[like]]),
        )

    def without_links(self, links: Array) -> "Facts":
        """The other links keep their numbers."""
        ends, origin = self.ends.copy(), self.link_origin.copy()
        ends[links, 1], origin[links] = ends[links, 0], -1
        return replace(self, ends=ends, link_origin=origin)

    def without_nodes(self, nodes: Array) -> "Facts":
        keep = np.ones(len(self.node_values), dtype=bool)
        keep[nodes] = False
        links = keep[self.ends].all(axis=1)
        return replace(
            self,
            node_ptr=offsets(np.bincount(self.node_graph[keep], minlength=len(self))),
            node_values=self.node_values[keep],
            node_origin=self.node_origin[keep],
            ends=(np.cumsum(keep) - 1)[self.ends[links]],
            link_values=self.link_values[links],
            link_origin=self.link_origin[links],
        )

    def take(self, index: Array) -> "Facts":
        nodes, node_ptr = gather(self.node_ptr, index)
        order, ptr = self._links_by_graph
        places, link_ptr = gather(ptr, index)
        links = order[places]
        shift = np.repeat(node_ptr[:-1] - self.node_ptr[index], np.diff(link_ptr))
        return Facts(
            self.schema,
            node_ptr,
            self.node_values.take(nodes, axis=0),
            self.ends.take(links, axis=0) + shift[:, None],
            self.link_values.take(links, axis=0),
            self.graph_origin[index],
            self.node_origin[nodes],
            self.link_origin[links],
        )

    def replaced(self, index: Array, others: "Facts") -> "Facts":
        """With other graphs in the place of those at ``index``, which is sorted."""
        if len(index) == len(self):
            return others
        order = np.arange(len(self))
        order[index] = len(self) + np.arange(len(others))
        return Facts.concatenate([self, others]).take(order) if len(index) else self

    def where(self, keep: Array, others: "Facts") -> "Facts":
        """These graphs where ``keep`` holds, else their counterparts among the others."""
        index = np.flatnonzero(~keep)
        return self.replaced(index, others.take(index)) if len(index) else self

    @staticmethod
    def concatenate(parts: Sequence["Facts"]) -> "Facts":
        starts = offsets(np.array([part.node_ptr[-1] for part in parts]))
        return Facts(
            parts[0].schema,
            offsets(np.concatenate([part.sizes for part in parts])),
            np.concatenate([part.node_values for part in parts]),
            np.concatenate([part.ends + start for part, start in zip(parts, starts, strict=False)]),
            np.concatenate([part.link_values for part in parts]),
            np.concatenate([part.graph_origin for part in parts]),
            np.concatenate([part.node_origin for part in parts]),
            np.concatenate([part.link_origin for part in parts]),
        )


class Codec:
    """Between the features of a data set and its facts. Features that no edit touched keep their exact values."""

    def __init__(self, graphs: GraphSet, schema: Schema) -> None:
        self.graphs, self.schema, self.links = graphs, schema, Links.of(graphs)
        first = self.links.first
        self.facts = Facts(
            schema,
            graphs.node_ptr,
            _decode(schema.nodes, graphs.nodes, "x", int(graphs.node_ptr[-1])),
            self.links.ends,
            _decode(schema.edges, {key: value[first] for key, value in graphs.edges.items()}, "edge_attr", len(first)),
            np.arange(len(graphs)),
            np.arange(graphs.node_ptr[-1]),
            np.arange(len(first)),
        )
        self._forward = graphs.edge_index[0] <= graphs.edge_index[1]

    def encode(self, facts: Facts) -> GraphSet:
        """The graphs that these facts describe. They must stem from this codec's own."""
        alive = np.flatnonzero(facts.link_origin >= 0)
        places, ptr = gather(self.links.ptr, facts.link_origin[alive])
        edges, link = self.links.order[places], alive[owners(ptr)]
        # Edges keep the order that they had, which some aggregations depend on.
        order = np.argsort(facts.link_graph[link] * len(self._forward) + edges, kind="stable")
        edges, link = edges[order], link[order]
        ends = facts.ends.take(link, axis=0).T
        nodes = {key: value.take(facts.node_origin, axis=0) for key, value in self.graphs.nodes.items()}
        fields = {key: value.take(edges, axis=0) for key, value in self.graphs.edges.items()}
        _encode(self.schema.nodes, nodes, "x", facts.node_values, self.facts.node_values[facts.node_origin])
        before = self.facts.link_values[facts.link_origin[link]]
        _encode(self.schema.edges, fields, "edge_attr", facts.link_values[link], before)
        return GraphSet(
            facts.node_ptr,
            offsets(np.bincount(facts.link_graph[link], minlength=len(facts))),
            np.ascontiguousarray(np.where(self._forward[edges], ends, ends[::-1])),
            nodes,
            fields,
            {key: value[facts.graph_origin] for key, value in self.graphs.extras.items()},
        )


def _readable(attributes: Mapping[str, Attribute], default: str) -> list[tuple[Attribute, str, slice]]:
    return [(a, source, span) for _, a, source, span in blocks(attributes, default) if a.type != "opaque"]


def _decode(attributes: Mapping[str, Attribute], fields: Mapping[str, Array], default: str, rows: int) -> Array:
    readable = _readable(attributes, default)
    table = np.empty((rows, len(readable)))
    for column, (attribute, source, span) in enumerate(readable):
        table[:, column] = attribute.decode(columns(fields[source])[:, span])
    return table


def _encode(
    attributes: Mapping[str, Attribute], fields: Mapping[str, Array], default: str, values: Array, before: Array
) -> None:
    for column, (attribute, source, span) in enumerate(_readable(attributes, default)):
        changed = np.flatnonzero(values[:, column] != before[:, column])
        block = attribute.encode(values[changed, column])
        columns(fields[source])[changed, span] = block if fields[source].dtype.kind == "f" else np.rint(block)
