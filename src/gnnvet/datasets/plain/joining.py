"""Joins points to their neighbours: the nearest few, all within a radius, or those of the Delaunay triangulation."""

import re
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np
from scipy.spatial import Delaunay, KDTree

from gnnvet.arrays import Array, offsets
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import MAX_EDGES, Dataset
from gnnvet.graphs.facts import Codec, Facts


@dataclass(frozen=True)
class Join:
    kind: str
    amount: float

    @classmethod
    def parse(cls, text: str) -> "Join":
        found = re.fullmatch(r"(knn)[:= ](\d+)|(radius|delaunay)[:= ](\d*\.?\d+)|(delaunay)", text.strip().lower())
        kind, amount, *_ = (*filter(None, found.groups()), "inf") if found else ("", "0")
        if not float(amount):
            raise InputError(f"join is {text!r}, but must be like knn:5, radius:30, delaunay or delaunay:50")
        return cls(kind, float(amount))

    def links(self, points: Array, node_ptr: Array) -> Array:
        """Pairs of nodes, each once, in order."""
        parts, room = [np.zeros((0, 2), dtype=np.int64)], MAX_EDGES // 2
        for start, end in pairwise(node_ptr.tolist()):
            parts.append(self._pairs(points[start:end], room) + start)
            room -= len(parts[-1])
        pairs = np.sort(np.concatenate(parts), axis=1)
        keys = np.unique(pairs[pairs[:, 0] != pairs[:, 1]] @ [len(points), 1])
        return np.column_stack(np.divmod(keys, len(points)))

    def _pairs(self, points: Array, room: int) -> Array:
        count, width = points.shape
        if self.kind == "delaunay":
            few = count <= width + 1
            corners = (
                np.arange(count)[None] if few else Delaunay(points - points.mean(axis=0), qhull_options="QJ").simplices
            )
            pairs = corners[:, list(combinations(range(corners.shape[1]), 2))].reshape(-1, 2).astype(np.int64)
            return pairs[np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) <= self.amount]
        tree, nearest = KDTree(points), min(int(self.amount) + 1, count)
        if (count * nearest if self.kind == "knn" else tree.count_neighbors(tree, self.amount) / 2) > room:
            raise InputError(f"{self.kind}:{self.amount:g} makes more than {MAX_EDGES:,} edges, which is the limit")
        if self.kind == "radius":
            return tree.query_pairs(self.amount, output_type="ndarray")
        return np.column_stack([np.arange(count).repeat(nearest), tree.query(points, nearest)[1].ravel()])


def _points(facts: Facts) -> Array:
    return np.column_stack([facts.values(axis) for axis in "xyz" if axis in facts.schema.node_names])


def joined(dataset: Dataset) -> Dataset:
    """With the edges that the schema's ``join`` asks for. They are found anew where an edit moves or deletes a node."""
    join, graphs = Join.parse(dataset.schema.join), dataset.graphs
    if not dataset.fitted.has_positions:
        raise InputError(f"join needs the node attributes x and y, but {dataset.name} has none")
    original = Codec(graphs, dataset.fitted).facts
    points = _points(original)
    links = join.links(points, graphs.node_ptr)
    if len(original.ends) and (graphs.edges or not np.array_equal(original.ends, links)):
        raise InputError(f"{dataset.name} has edges of its own, other than those of {dataset.schema.join}; drop one")
    if not len(original.ends):
        both = np.vstack([links, links[:, ::-1]])
        both = both[np.lexsort(both.T[::-1])].T.copy()
        edge_ptr = offsets(np.bincount(graphs.node_graph[both[0]], minlength=len(graphs)))
        graphs = replace(graphs, edge_index=both, edge_ptr=edge_ptr)

    def mend(facts: Facts) -> tuple[Facts, Array]:
        moved = np.bincount(facts.node_graph, (_points(facts) != points[facts.node_origin]).any(axis=1)) > 0
        index = np.flatnonzero(moved | (facts.sizes != graphs.sizes[facts.graph_origin]))
        if len(index) and len(links):
            part = facts.take(index)
            ends = join.links(_points(part), part.node_ptr)
            origin, values = np.zeros(len(ends), dtype=np.int64), np.zeros((len(ends), 0))
            facts = facts.replaced(index, replace(part, ends=ends, link_values=values, link_origin=origin))
        return facts, np.ones(len(facts), dtype=bool)

    return replace(dataset, graphs=graphs, mend=mend)
