"""Directed edges gathered into links, the undirected edges that rules and edits see."""

from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.graphset import GraphSet


@dataclass(frozen=True, eq=False)
class Links:
    """One link for each pair of nodes with an edge between them, in either direction. A loop is a link too."""

    ends: Array
    of_edge: Array
    order: Array
    ptr: Array
    """``order[ptr[i]:ptr[i + 1]]`` are the edges of link i."""

    @property
    def first(self) -> Array:
        return self.order[self.ptr[:-1]]

    @classmethod
    def of(cls, graphs: GraphSet) -> "Links":
        low, high = graphs.edge_index.min(axis=0), graphs.edge_index.max(axis=0)
        key = low * graphs.node_ptr[-1] + high
        order = np.argsort(key, kind="stable")
        starts = np.diff(key[order], prepend=-1) != 0
        of_edge = np.empty_like(order)
        of_edge[order] = np.cumsum(starts) - 1
        first = order[starts]
        ptr = np.append(np.flatnonzero(starts), len(key))
        return cls(np.stack([low[first], high[first]], axis=1), of_edge, order, ptr)
