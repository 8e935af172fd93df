"""What an explainer is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.graphset import GraphSet


@dataclass(frozen=True, eq=False)
class Job:
    model: Adapter
    graphs: GraphSet
    targets: Array
    """The class to explain in each graph."""
    seeds: list[tuple[int, int]]
    """One for each graph, so that its scores do not depend on the rest of the batch."""
    baseline: Array | None
    """The mean of the node features over the data set, where they are floating-point numbers."""

    def draw(self, sample: Callable[[np.random.Generator, int, int], tuple[Array, Array]]) -> tuple[Array, Array]:
        """Random values for all nodes and all edges, from ``sample(generator, nodes, edges)`` for each graph."""
        counts = zip(self.seeds, self.graphs.sizes, np.diff(self.graphs.edge_ptr), strict=True)
        nodes, edges = zip(*(sample(np.random.default_rng(seed), n, e) for seed, n, e in counts), strict=True)
        return np.concatenate(nodes), np.concatenate(edges)


class Scores(NamedTuple):
    nodes: Array
    edges: Array
    features: Array | None = None


def gradients(objective: Tensor, inputs: list[Tensor]) -> list[Tensor | None]:
    """With respect to the inputs alone, so the model's own gradients stay as they are."""
    try:
        found = torch.autograd.grad(objective, inputs, allow_unused=True) if objective.requires_grad else ()
    except RuntimeError as error:
        raise InputError(f"the model cannot be differentiated: {error}") from error
    if all(gradient is None for gradient in found):
        raise InputError("no gradient flows from the model's output to its node features or messages")
    return list(found)
