"""Graphs as a model sees them, laid end to end."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np

from gnnvet.arrays import Array, columns, gather, group, offsets, owners
from gnnvet.errors import InputError


@dataclass(frozen=True, eq=False)
class GraphSet:
    """Nodes are numbered across the whole set. Fields keep their PyG names: ``x``, ``pos``, ``edge_attr``, ..."""

    node_ptr: Array
    edge_ptr: Array
    edge_index: Array
    nodes: Mapping[str, Array] = field(default_factory=dict)
    edges: Mapping[str, Array] = field(default_factory=dict)
    extras: Mapping[str, Array] = field(default_factory=dict)
    """Fields with one row for each graph."""

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @cached_property
    def node_graph(self) -> Array:
        return owners(self.node_ptr)

    @cached_property
    def edge_graph(self) -> Array:
        return owners(self.edge_ptr)

    @property
    def sizes(self) -> Array:
        return np.diff(self.node_ptr)

    @property
    def elements(self) -> Array:
        """The number of nodes and edges in each graph, by which work is portioned."""
        return np.diff(self.node_ptr + self.edge_ptr)

    def take(self, index: Array) -> "GraphSet":
        nodes, node_ptr = gather(self.node_ptr, index)
        edges, edge_ptr = gather(self.edge_ptr, index)
        shift = np.repeat(node_ptr[:-1] - self.node_ptr[index], np.diff(edge_ptr))
        return GraphSet(
            node_ptr,
            edge_ptr,
            self.edge_index.take(edges, axis=1) + shift,
            {key: value.take(nodes, axis=0) for key, value in self.nodes.items()},
            {key: value.take(edges, axis=0) for key, value in self.edges.items()},
            {key: value[index] for key, value in self.extras.items()},
        )

    @staticmethod
    def concatenate(parts: Sequence["GraphSet"]) -> "GraphSet":
        """With the fields that all have."""
        starts = offsets(np.array([part.node_ptr[-1] for part in parts]))
        nodes, edges, extras = (
            {key: np.concatenate([own[key] for own in level]) for key in level[0] if all(key in own for own in level)}
            for level in zip(*((part.nodes, part.edges, part.extras) for part in parts), strict=True)
        )
        return GraphSet(
            offsets(np.concatenate([part.sizes for part in parts])),
            offsets(np.concatenate([np.diff(part.edge_ptr) for part in parts])),
            np.hstack([part.edge_index + start for part, start in zip(parts, starts, strict=False)]),
            nodes,
            edges,
            extras,
        )

    def without(self, nodes: Array | None = None, edges: Array | None = None) -> "GraphSet":
        """Less the nodes and edges that the masks mark, and the edges of those nodes."""
        left = np.ones(len(self.node_graph), dtype=bool) if nodes is None else ~nodes
        joined = left[self.edge_index].all(axis=0) & (True if edges is None else ~edges)
        return GraphSet(
            offsets(np.bincount(self.node_graph[left], minlength=len(self))),
            offsets(np.bincount(self.edge_graph[joined], minlength=len(self))),
            (np.cumsum(left) - 1)[self.edge_index.compress(joined, axis=1)],
            {key: value.compress(left, axis=0) for key, value in self.nodes.items()},
            {key: value.compress(joined, axis=0) for key, value in self.edges.items()},
            self.extras,
        )

    def shuffled(self, rng: np.random.Generator) -> "GraphSet":
        """With the nodes' fields dealt out anew over all graphs."""
        order = rng.permutation(len(self.node_graph))
        return replace(self, nodes={key: value[order] for key, value in self.nodes.items()})

    def induced(self, rows: Array) -> tuple["GraphSet", Array, Array]:
        """A graph for each row of nodes, which may end in -1s, and the origins of their nodes and edges."""
        nodes, node_ptr = rows[rows >= 0], offsets((rows >= 0).sum(axis=1))
        order, ptr = group(self.edge_index[0], len(self.node_graph))
        places, by_source = gather(ptr, nodes)
        edges, source = order[places], owners(by_source)
        graph = owners(node_ptr)[source]
        among = rows[graph] == self.edge_index[1, edges, None]
        inside = among.any(axis=1)
        edge_index, edges = np.stack([source, node_ptr[graph] + among.argmax(axis=1)])[:, inside].copy(), edges[inside]
        cut = GraphSet(
            node_ptr,
            offsets(np.bincount(graph[inside], minlength=len(rows))),
            edge_index,
            {key: value[nodes] for key, value in self.nodes.items()},
            {key: value[edges] for key, value in self.edges.items()},
            {key: value[self.node_graph[rows[:, 0]]] for key, value in self.extras.items()},
        )
        return cut, nodes, edges

    def chunks(self, elements: int) -> list[Array]:
        """Runs of consecutive graphs with about this many nodes and edges in each."""
        run = (self.node_ptr + self.edge_ptr)[:-1] // elements
        return np.split(np.arange(len(self)), np.flatnonzero(np.diff(run)) + 1) if len(self) else []

    def fingerprints(self) -> list[str]:
        """A short digest of each graph's nodes and edges, by which it is known again in another data set."""
        local = np.ascontiguousarray((self.edge_index - self.node_ptr[self.edge_graph]).T, dtype="<i8")
        x = np.ascontiguousarray(self.nodes.get("x", np.zeros(self.node_ptr[-1])), dtype="<f4")
        bounds = zip(self.node_ptr, self.node_ptr[1:], self.edge_ptr, self.edge_ptr[1:], strict=False)
        return [blake2b(x[a:b].tobytes() + local[c:d].tobytes(), digest_size=8).hexdigest() for a, b, c, d in bounds]

    def validate(self) -> None:
        if (self.sizes == 0).any():
            raise InputError(f"graph {int(np.argmin(self.sizes))} (counting from 0) has no node")
        start, end = self.node_ptr[self.edge_graph], self.node_ptr[self.edge_graph + 1]
        stray = ((self.edge_index < start) | (self.edge_index >= end)).any(axis=0)
        if stray.any():
            graph = self.edge_graph[stray.argmax()]
            raise InputError(f"graph {graph} (counting from 0) has an edge to a node that it does not have")
        for fields, owner in ((self.nodes, self.node_graph), (self.edges, self.edge_graph)):
            for key, value in fields.items():
                bad = ~np.isfinite(columns(value))
                if bad.any():
                    row, column = np.argwhere(bad)[0]
                    raise InputError(
                        f"the features hold NaN or infinity: {key}, column {column}, "
                        f"in graph {owner[row]} (counting from 0)"
                    )
