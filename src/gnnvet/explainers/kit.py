"""The kinds of node and edge from which XGNN builds graphs, and the rules of building that the data shows."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import vq

from gnnvet.arrays import Array, columns, offsets, scrambled
from gnnvet.graphs.graphset import GraphSet

_NODE_KINDS, _EDGE_KINDS, _SAMPLE, _COVERED = 24, 4, 2000, 0.8


class Drafts(NamedTuple):
    """Small graphs: the kind of each node, and of the edge between each two. -1 is none."""

    kinds: Array
    edges: Array

    @classmethod
    def concatenate(cls, parts: Sequence["Drafts"]) -> "Drafts":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, index: Array) -> "Drafts":
        return Drafts(self.kinds[index], self.edges[index])

    def where(self, keep: Array, others: "Drafts") -> "Drafts":
        return Drafts.concatenate([self, others]).take(np.arange(len(keep)) + len(keep) * ~keep)

    def signatures(self) -> Array:
        """Equal for drafts that differ only in the order of their nodes, by colour refinement."""
        colours = scrambled(self.kinds)
        for _ in range(3):
            around = scrambled(colours[:, None, :] + scrambled(self.edges)) * (self.edges >= 0)
            colours = scrambled(colours) + around.sum(axis=2, dtype=np.uint64)
        return colours.sum(axis=1, dtype=np.uint64)


def _table(fields: Mapping[str, Array], rows: int) -> Array:
    return np.hstack([np.zeros((rows, 1)), *map(columns, fields.values())], dtype=np.float32)


def _commonest(table: Array, most: int, rng: np.random.Generator) -> tuple[Array, float]:
    """One row of each of the commonest kinds, and the share of all rows that are of these kinds."""
    _, first, counts = np.unique(table.view(f"V{table.shape[1] * 4}"), return_index=True, return_counts=True)
    chosen = np.argsort(-counts - rng.random(len(counts)))[:most]
    return first[chosen], counts[chosen].sum() / max(len(table), 1)


class Kit:
    """A node has no more edges of each kind than one like it in the data, and only to kinds that it meets there.

    Where all graphs are complete, a new node is joined to all others.
    """

    def __init__(
        self, data: GraphSet, rebuild: Callable[[GraphSet], GraphSet] | None, rng: np.random.Generator
    ) -> None:
        self._data = data = data.take(np.sort(rng.permutation(len(data))[:_SAMPLE]))
        self._rebuild, self._complete = rebuild, bool((np.diff(data.edge_ptr) >= data.sizes * (data.sizes - 1)).all())
        self._tables = (_table(data.nodes, len(data.node_graph)), _table(data.edges, len(data.edge_graph)))
        self.nodes, covered = _commonest(self._tables[0], _NODE_KINDS, rng)
        self.edges = _commonest(self._tables[1], _EDGE_KINDS, rng)[0] if len(data.edge_graph) else np.zeros(1, int)
        kinds, edge_kinds = self.kinds_of(data)
        a, b = data.edge_index[:, proper := data.edge_index[0] != data.edge_index[1]]
        around = np.zeros((len(kinds), len(self.edges)), dtype=np.int64)
        np.add.at(around, (np.append(a, b), np.tile(edge_kinds[proper], 2)), 1)
        around //= 1 + np.isin(b * len(kinds) + a, a * len(kinds) + b).all()
        self._valences = np.unique(np.column_stack([kinds, around]), axis=0)
        self._seen = np.full((len(self.nodes), len(self.edges), len(self.nodes)), covered < _COVERED)
        self._seen[kinds[a], edge_kinds[proper], kinds[b]] = self._seen[kinds[b], edge_kinds[proper], kinds[a]] = True

    def kinds_of(self, graphs: GraphSet) -> tuple[Array, Array]:
        """The nearest kind of each node and each edge."""
        tables = (_table(graphs.nodes, len(graphs.node_graph)), _table(graphs.edges, len(graphs.edge_graph)))
        nodes, edges = (
            vq(table, own[rows])[0] if len(table) else np.zeros(0, dtype=np.int64)
            for table, own, rows in zip(tables, self._tables, (self.nodes, self.edges), strict=True)
        )
        return nodes, edges

    def seeds(self, count: int, size: int, rng: np.random.Generator) -> Drafts:
        """Drafts of one node, with room for ``size``."""
        kinds = np.full((count, size), -1)
        kinds[:, 0] = rng.integers(len(self.nodes), size=count)
        return Drafts(kinds, np.full((count, size, size), -1))

    def grown(self, drafts: Drafts, start: Array, end: Array, edge: Array) -> tuple[Drafts, Array]:
        """With one more edge where that is valid. An ``end`` past the draft's size is a new node of that kind."""
        kinds, edges, size = drafts.kinds.copy(), drafts.edges.copy(), drafts.kinds.shape[1]
        rows, new, count = np.arange(len(kinds)), end >= size, (kinds >= 0).sum(axis=1)
        place = np.where(new, count.clip(max=size - 1), end)
        kinds[rows[new], place[new]] = end[new] - size
        valid = np.where(new, count < size, edges[rows, start, place] < 0)
        edges[rows, start, place] = edges[rows, place, start] = edge
        if self._complete:
            missing = (kinds[:, :, None] >= 0) & (kinds[:, None, :] >= 0) & ~np.eye(size, dtype=bool) & (edges < 0)
            edges = np.where(missing, edge[:, None, None], edges)
        valid &= self._seen[kinds[rows, start], edge, kinds[rows, place]]
        for node in (start, place) if not self._complete else ():
            around = (edges[rows, node, :, None] == np.arange(len(self.edges))).sum(axis=1)
            alike = kinds[rows, node, None] == self._valences[:, 0]
            valid &= (alike & (around[:, None] <= self._valences[:, 1:]).all(axis=2)).any(axis=1)
        return Drafts(kinds, edges).where(valid, drafts), valid

    def graphs(self, drafts: Drafts) -> GraphSet:
        data, present = self._data, drafts.kinds >= 0
        node_ptr, (graph, a, b) = offsets(present.sum(axis=1)), np.nonzero(drafts.edges >= 0)
        graphs = GraphSet(
            node_ptr,
            offsets(np.bincount(graph, minlength=len(present))),
            np.stack([a, b]) + node_ptr[graph],
            {key: value[self.nodes[drafts.kinds[present]]] for key, value in data.nodes.items()},
            {key: value[self.edges[drafts.edges[graph, a, b]]] for key, value in data.edges.items()},
            {key: value[np.zeros(len(present), dtype=np.int64)] for key, value in data.extras.items()},
        )
        return graphs if self._rebuild is None else self._rebuild(graphs)
