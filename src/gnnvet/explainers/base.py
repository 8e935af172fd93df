"""What an explainer is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Parts, Prototypes
from gnnvet.progress import Track, silent


class Scores(NamedTuple):
    nodes: Array
    edges: Array
    features: Array | None = None
    walks: Parts | None = None
    subgraphs: Parts | None = None
    motifs: Parts | None = None
    prototypes: Prototypes | None = None

    @classmethod
    def concatenate(cls, batches: Sequence["Scores"]) -> "Scores":
        def joined(parts: Sequence[Any]) -> Any:
            if any(part is None for part in parts):
                return None
            return Parts.concatenate(parts) if isinstance(parts[0], Parts) else np.concatenate(parts, dtype=np.float32)

        return cls(*map(joined, zip(*batches, strict=True)))


@dataclass(frozen=True, eq=False)
class Job:
    """Graphs to explain. ``model.graphs`` is the whole data set that they come from."""

    name: str
    model: Adapter
    graphs: GraphSet
    targets: Array
    """The class to explain in each graph."""
    numbers: Array
    """With the seed, each graph's number fixes its random draws, so that they do not depend on the batch."""
    seed: int
    baseline: Array | None
    """The mean of the node features over the data set, where they are floating-point numbers."""
    subgraphs: Parts | None = None
    """Sets of nodes to score as wholes, if the explainer can."""
    concepts: Parts | None = None
    """The matches of the user's concepts."""
    rebuild: Callable[[GraphSet], GraphSet] | None = None
    track: Track = silent

    def take(self, index: Array) -> "Job":
        return replace(
            self,
            graphs=self.graphs.take(index),
            targets=self.targets[index],
            numbers=self.numbers[index],
            subgraphs=self.subgraphs and self.subgraphs.take(index),
            concepts=self.concepts and self.concepts.take(index),
            track=silent,
        )

    def batches(self) -> Iterator["Job"]:
        return map(self.take, self.track(self.model.batches(self.graphs), f"Explaining with {self.name}"))

    def map(self, explain: Callable[["Job"], Scores]) -> Scores:
        """Explain batch by batch."""
        return Scores.concatenate([explain(batch) for batch in self.batches()])

    def sample(self, graphs: int, elements: int) -> Array:
        """Random graphs to train an explainer on: at most so many, with about so many nodes and edges at most."""
        order = np.random.default_rng(self.seed).permutation(len(self.graphs))[:graphs]
        return order[: max((np.cumsum(self.graphs.elements[order]) <= elements).sum(), 8)]

    @cached_property
    def inputs(self) -> dict[str, Tensor]:
        return self.model.inputs(self.graphs)

    @cached_property
    def classes(self) -> Tensor:
        return torch.as_tensor(self.targets, device=self.model.device)

    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng((self.seed, number)) for number in self.numbers.tolist()]

    def draw(self, sample: Callable[[np.random.Generator, int, int], tuple[Array, Array]]) -> tuple[Array, Array]:
        """Random values for all nodes and all edges, from ``sample(generator, nodes, edges)`` for each graph."""
        nodes, edges = zip(
            *map(sample, self.generators(), self.graphs.sizes, np.diff(self.graphs.edge_ptr)), strict=True
        )
        return np.concatenate(nodes), np.concatenate(edges)

    def from_nodes(self, nodes: Array, features: Array | None = None) -> Scores:
        """An edge scores the mean of its ends."""
        return Scores(nodes, nodes[self.graphs.edge_index].mean(axis=0), features)


def gradients(objective: Tensor, inputs: Sequence[Tensor], *, keep: bool = False) -> list[Tensor]:
    """With respect to the inputs alone, so the model's own gradients stay as they are."""
    if not objective.requires_grad:
        raise InputError("no gradient flows from the model's output to its node features or messages")
    try:
        return list(torch.autograd.grad(objective, inputs, retain_graph=keep, materialize_grads=True))
    except RuntimeError as error:
        raise InputError(f"the model cannot be differentiated: {error}") from error


def entropy(mask: Tensor) -> Tensor:
    return -mask * (mask + 1e-15).log() - (1 - mask) * (1 - mask + 1e-15).log()
