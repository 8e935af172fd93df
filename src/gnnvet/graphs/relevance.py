"""Scores for the parts of graphs, whoever made them: an explainer, a file or the expectations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, overload

import numpy as np

from gnnvet.arrays import Array, gather, owners


class GraphRelevance(NamedTuple):
    """One graph's scores, in the order of its nodes and of its ``edge_index``."""

    nodes: Array
    edges: Array
    features: Array | None
    target: int | None


@dataclass(frozen=True, eq=False)
class Relevance(Sequence[GraphRelevance]):
    """Signed scores, one item for each graph. A part that the source does not score has 0."""

    source: str
    node_ptr: Array
    edge_ptr: Array
    nodes: Array
    edges: Array
    features: Array | None = None
    """Each node's score, split over the columns of its features."""
    targets: Array | None = None
    """The class that each graph's scores explain."""

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @overload
    def __getitem__(self, index: int) -> GraphRelevance: ...
    @overload
    def __getitem__(self, index: slice) -> "Relevance": ...
    def __getitem__(self, index: int | slice) -> "GraphRelevance | Relevance":
        chosen = range(len(self))[index]
        part = self.take(np.array(chosen, dtype=np.int64, ndmin=1))
        if isinstance(chosen, range):
            return part
        target = None if part.targets is None else int(part.targets[0])
        return GraphRelevance(part.nodes, part.edges, part.features, target)

    def take(self, index: Array) -> "Relevance":
        nodes, node_ptr = gather(self.node_ptr, index)
        edges, edge_ptr = gather(self.edge_ptr, index)
        features = None if self.features is None else self.features[nodes]
        targets = None if self.targets is None else self.targets[index]
        return Relevance(self.source, node_ptr, edge_ptr, self.nodes[nodes], self.edges[edges], features, targets)

    def normalised(self) -> "Relevance":
        """Scaled so that the largest absolute score of each graph is 1. Signs are kept."""
        node_graph, edge_graph = owners(self.node_ptr), owners(self.edge_ptr)
        scale = np.zeros(len(self))
        np.maximum.at(scale, node_graph, np.abs(self.nodes).astype(np.float64))
        np.maximum.at(scale, edge_graph, np.abs(self.edges).astype(np.float64))
        scale[scale == 0] = 1
        features = None if self.features is None else self.features / scale[node_graph, None]
        return replace(
            self, nodes=self.nodes / scale[node_graph], edges=self.edges / scale[edge_graph], features=features
        )
