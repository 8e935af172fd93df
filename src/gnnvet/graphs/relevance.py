"""Scores for the parts of graphs, whoever made them: an explainer, a file or the expectations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, overload

import numpy as np

from gnnvet.arrays import Array, gather, offsets, owners
from gnnvet.errors import InputError
from gnnvet.graphs.graphset import GraphSet

PARTS = ("walks", "subgraphs", "motifs")


@dataclass(frozen=True, eq=False)
class Parts:
    """Lists of nodes with a score each, sorted by graph. Nodes count from 0 in their graph; rows end in -1s."""

    nodes: Array
    scores: Array
    ptr: Array

    @classmethod
    def of(cls, by_graph: Sequence[Sequence[Sequence[int]]]) -> "Parts":
        rows = [row for graph in by_graph for row in graph]
        nodes = np.full((len(rows), max(map(len, rows), default=1)), -1)
        for place, row in zip(nodes, rows, strict=True):
            place[: len(row)] = row
        return cls(nodes, np.zeros(len(rows)), offsets(np.array([len(graph) for graph in by_graph])))

    @classmethod
    def concatenate(cls, parts: Sequence["Parts"]) -> "Parts":
        width = max(part.nodes.shape[1] for part in parts)
        nodes = [np.pad(part.nodes, ((0, 0), (0, width - part.nodes.shape[1])), constant_values=-1) for part in parts]
        counts = np.concatenate([np.diff(part.ptr) for part in parts])
        return cls(np.concatenate(nodes), np.concatenate([part.scores for part in parts]), offsets(counts))

    @property
    def graph(self) -> Array:
        return owners(self.ptr)

    def among(self, node_ptr: Array) -> Array:
        """The nodes in the numbering of the whole set."""
        return np.where(self.nodes < 0, -1, self.nodes + node_ptr[self.graph, None])

    def take(self, index: Array) -> "Parts":
        rows, ptr = gather(self.ptr, index)
        return Parts(self.nodes[rows], self.scores[rows], ptr)

    def validate(self, sizes: Array, what: str) -> None:
        if len(self.ptr) != len(sizes) + 1:
            raise InputError(f"{what} are given for {len(self.ptr) - 1} graphs, but there are {len(sizes)}")
        stray = ((self.nodes < -1) | (self.nodes >= sizes[self.graph, None])).any(axis=1)
        if stray.any():
            raise InputError(f"the {what} of graph {self.graph[stray.argmax()]} name a node that it does not have")


class Prototypes(NamedTuple):
    """Graphs that were made up to be typical of a class, with the probability that the model gives it."""

    graphs: GraphSet
    targets: Array
    probabilities: Array


class GraphRelevance(NamedTuple):
    """One graph's scores, in the order of its nodes and of its ``edge_index``."""

    nodes: Array
    edges: Array
    features: Array | None
    target: int | None
    walks: Parts | None
    subgraphs: Parts | None
    motifs: Parts | None


@dataclass(frozen=True, eq=False)
class Relevance(Sequence[GraphRelevance]):
    """Signed scores, one item for each graph. A node or edge that the source does not score has 0."""

    source: str
    node_ptr: Array
    edge_ptr: Array
    nodes: Array
    edges: Array
    features: Array | None = None
    """A score for each column of each node's features."""
    targets: Array | None = None
    """The class that each graph's scores explain."""
    walks: Parts | None = None
    subgraphs: Parts | None = None
    """The sets of nodes that were asked for, each scored as a whole."""
    motifs: Parts | None = None
    prototypes: Prototypes | None = None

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
        return GraphRelevance(part.nodes, part.edges, part.features, target, part.walks, part.subgraphs, part.motifs)

    @property
    def parts(self) -> dict[str, Parts]:
        return {name: parts for name in PARTS if (parts := getattr(self, name)) is not None}

    def _with(self, parts: dict[str, Parts], **arrays: Array | None) -> "Relevance":
        return replace(self, **parts, **arrays)  # type: ignore[arg-type]

    def take(self, index: Array) -> "Relevance":
        nodes, node_ptr = gather(self.node_ptr, index)
        edges, edge_ptr = gather(self.edge_ptr, index)
        return self._with(
            {name: parts.take(index) for name, parts in self.parts.items()},
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            nodes=self.nodes[nodes],
            edges=self.edges[edges],
            features=None if self.features is None else self.features[nodes],
            targets=None if self.targets is None else self.targets[index],
        )

    def _scores(self) -> list[tuple[Array, Array]]:
        """Scores of each kind, with their graphs."""
        plain = [(self.nodes, owners(self.node_ptr)), (self.edges, owners(self.edge_ptr))]
        return plain + [(parts.scores, parts.graph) for parts in self.parts.values()]

    def normalised(self) -> "Relevance":
        """Scaled so that the largest absolute score of each graph is 1. Signs are kept."""
        scale = np.zeros(len(self))
        for scores, graph in self._scores():
            np.maximum.at(scale, graph, np.abs(scores).astype(np.float64))
        scale[scale == 0] = 1
        on_nodes = scale[owners(self.node_ptr)]
        return self._with(
            {name: replace(parts, scores=parts.scores / scale[parts.graph]) for name, parts in self.parts.items()},
            nodes=self.nodes / on_nodes,
            edges=self.edges / scale[owners(self.edge_ptr)],
            features=None if self.features is None else self.features / on_nodes[:, None],
        )

    def validate(self, graphs: GraphSet) -> None:
        if not (np.array_equal(self.node_ptr, graphs.node_ptr) and np.array_equal(self.edge_ptr, graphs.edge_ptr)):
            raise InputError("the relevance was made for other graphs")
        for name, parts in self.parts.items():
            parts.validate(graphs.sizes, name)
        if not all(np.isfinite(scores).all() for scores, _ in self._scores()):
            raise InputError("the relevance holds NaN or infinity")
