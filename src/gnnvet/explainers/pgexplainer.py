"""PGExplainer (Luo et al. 2020): one small network scores the edges of all graphs from their ends' embeddings.

It is trained so that masks sampled from its scores keep the prediction. As in the authors' code, the two directions of
an edge share a mask. A fixed penalty on the masks' size suits only some models: on others all masks go to 0, and the
ranking is noise. So by default each sampled mask is held to a random budget.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from gnnvet.explainers.base import Job, Scores, entropy, gradients
from gnnvet.gnn.embeddings import node_embeddings
from gnnvet.gnn.masks import masked, require_masks
from gnnvet.graphs.links import Links

_HIDDEN, _STEPS, _GRAPHS, _ELEMENTS = 64, 12, 1024, 200_000
_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 5.0, 2.0
_BUDGETS = (0.05, 0.5)
"""The range of the mean of a graph's masks."""


class _Batch(NamedTuple):
    job: Job
    embeddings: Tensor
    ends: Tensor
    link_of_edge: Tensor
    graph: Tensor
    """Of each link."""

    @classmethod
    def of(cls, job: Job) -> "_Batch":
        links, embeddings = Links.of(job.graphs), node_embeddings(job.model, job.model.inputs(job.graphs))
        arrays = (links.ends, links.of_edge, job.graphs.node_graph[links.ends[:, 0]])
        return cls(job, embeddings, *(torch.as_tensor(array, device=embeddings.device) for array in arrays))

    def sums(self, values: Tensor) -> Tensor:
        return values.new_zeros(len(self.job.graphs)).index_add_(0, self.graph, values)

    def masks(self, logits: Tensor, budgets: Tensor) -> Tensor:
        """Sigmoids of the logits, shifted in each graph so that their mean is its budget. Newton finds the shift."""
        with torch.no_grad():
            links = self.sums(torch.ones_like(logits))
            shift = budgets.logit() - self.sums(logits) / links.clamp_min(1)
            for _ in range(5):
                mask = (logits + shift[self.graph]).sigmoid()
                slope = mask * (1 - mask) + 1e-3
                shift += ((budgets * links - self.sums(mask)) / self.sums(slope).clamp_min(1e-6)).clamp(-2, 2)
        # It has the value 0, and the gradient by which the shift follows the logits.
        follows = self.sums((logits - logits.detach()) * slope) / self.sums(slope).clamp_min(1e-6)
        return (logits + (shift - follows)[self.graph]).sigmoid()


class _Scorer(nn.Module):
    """It has an output for each class, since an edge may speak for one class and against another."""

    def __init__(self, embeddings: Tensor, classes: int) -> None:
        super().__init__()
        self.mean, self.scale = embeddings.mean(dim=0), embeddings.std(dim=0, correction=0).clamp_min(1e-4)
        self.first, self.second = nn.Linear(embeddings.shape[1], 2 * _HIDDEN), nn.Linear(_HIDDEN, classes)
        nn.init.zeros_(self.second.weight)
        nn.init.zeros_(self.second.bias)

    def forward(self, batch: _Batch) -> Tensor:
        """A logit for each link: the mean over its two directions."""
        halves, (a, b) = self.first((batch.embeddings - self.mean) / self.scale), batch.ends.T
        at_a, at_b = (halves.index_select(0, end).view(-1, 2, _HIDDEN) for end in (a, b))
        hidden = (at_a + at_b.flip(1)).relu().mean(dim=1)
        return self.second(hidden).gather(1, batch.job.classes[batch.graph, None])[:, 0]


def pgexplainer(job: Job, *, epochs: int = 30, rate: float = 0.003, size: float = 0.0) -> Scores:
    """A ``size``, such as the authors' 0.05, puts their penalties on size and entropy in the place of the budget.

    A node scores as its best edge.
    """
    require_masks(job.model)
    sample = job.sample(_GRAPHS, _ELEMENTS)
    portions = np.array_split(sample, min(_STEPS, len(sample)))
    steps = [[_Batch.of(batch) for batch in job.take(portion).batches()] for portion in portions]
    embeddings = torch.cat([batch.embeddings for step in steps for batch in step])
    scorer = _Scorer(embeddings, job.model.probabilities.shape[1]).to(embeddings.device)
    weights, rng = list(scorer.parameters()), np.random.default_rng(job.seed)
    optimiser = torch.optim.Adam(weights, lr=rate, fused=True)

    def slopes(batch: _Batch, temperature: float) -> list[Tensor]:
        counts = np.bincount(batch.graph.numpy(force=True), minlength=len(batch.job.graphs))
        drawn = [(rng.uniform(*_BUDGETS, 1), rng.logistic(size=n)) for n in counts.tolist()]
        budgets, noise = (torch.tensor(np.concatenate(part)).to(embeddings) for part in zip(*drawn, strict=True))
        with masked(job.model, batch.job.inputs) as masks:
            logits = (scorer(batch) + noise) / temperature
            mask = logits.sigmoid() if size else batch.masks(logits, budgets)
            masks.edges = mask.index_select(0, batch.link_of_edge)
            loss = cross_entropy(masks.logits(), batch.job.classes, reduction="sum")
            if size:
                loss = loss + size * masks.edges.sum() + (entropy(mask) / batch.graph.bincount()[batch.graph]).sum()
            return gradients(loss, weights)

    for epoch in job.track(range(epochs), f"Training {job.name}"):
        temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (epoch / epochs)
        for step in steps:
            found = [slopes(batch, temperature) for batch in step]
            for weight, parts in zip(weights, zip(*found, strict=True), strict=True):
                weight.grad = torch.stack(parts).sum(dim=0)
            optimiser.step()

    def explain(part: Job) -> Scores:
        batch, nodes = _Batch.of(part), np.zeros(len(part.graphs.node_graph))
        logits, budgets = scorer(batch).detach() / _FIRST_TEMPERATURE, embeddings.new_full((len(part.graphs),), 0.25)
        edges = (logits.sigmoid() if size else batch.masks(logits, budgets))[batch.link_of_edge].numpy(force=True)
        np.maximum.at(nodes, part.graphs.edge_index.ravel(), np.tile(edges, 2))
        return Scores(nodes, edges)

    return job.map(explain)
