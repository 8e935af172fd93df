"""PGExplainer (Luo et al. 2020): one small network scores the edges of all graphs from their ends' embeddings.

It is trained so that masks sampled from its scores keep the prediction while being small and crisp. As in the authors'
code, the two directions of an edge share a mask.
"""

from collections.abc import Iterator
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


class _Batch(NamedTuple):
    job: Job
    embeddings: Tensor
    ends: Tensor
    link_of_edge: Tensor

    @classmethod
    def of(cls, job: Job) -> "_Batch":
        links, embeddings = Links.of(job.graphs), node_embeddings(job.model, job.model.inputs(job.graphs))
        return cls(
            job, embeddings, *(torch.as_tensor(a, device=embeddings.device) for a in (links.ends, links.of_edge))
        )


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
        return self.second(hidden).gather(1, batch.job.classes[batch.job.inputs["batch"][a], None])[:, 0]


def pgexplainer(job: Job, *, epochs: int = 30, rate: float = 0.003, size: float = 0.05, crisp: float = 1.0) -> Scores:
    """A node scores as its best edge."""
    require_masks(job.model)
    sample = job.sample(_GRAPHS, _ELEMENTS)
    portions = np.array_split(sample, min(_STEPS, len(sample)))
    steps = [[_Batch.of(batch) for batch in job.take(portion).batches()] for portion in portions]
    embeddings = torch.cat([batch.embeddings for step in steps for batch in step])
    scorer = _Scorer(embeddings, job.model.probabilities.shape[1]).to(embeddings.device)
    weights, rng = list(scorer.parameters()), np.random.default_rng(job.seed)
    optimiser = torch.optim.Adam(weights, lr=rate, fused=True)

    def slopes(step: list[_Batch], temperature: float) -> Iterator[list[Tensor]]:
        for batch in step:
            noise = torch.tensor(rng.logistic(size=len(batch.ends))).to(embeddings)
            inputs = batch.job.inputs
            with masked(job.model, inputs) as masks:
                masks.edges = mask = ((scorer(batch) + noise) / temperature).sigmoid()[batch.link_of_edge]
                owner = inputs["batch"][inputs["edge_index"][0]]
                penalty = size * mask + crisp * entropy(mask) / owner.bincount()[owner]
                yield gradients(
                    cross_entropy(masks.logits(), batch.job.classes, reduction="sum") + penalty.sum(), weights
                )

    for epoch in job.track(range(epochs), f"Training {job.name}"):
        temperature = _FIRST_TEMPERATURE * (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** (epoch / epochs)
        for step in steps:
            for weight, parts in zip(weights, zip(*slopes(step, temperature), strict=True), strict=True):
                weight.grad = torch.stack(parts).sum(dim=0)
            optimiser.step()

    def explain(part: Job) -> Scores:
        batch, nodes = _Batch.of(part), np.zeros(len(part.graphs.node_graph))
        edges = (scorer(batch) / _FIRST_TEMPERATURE).sigmoid()[batch.link_of_edge].numpy(force=True)
        np.maximum.at(nodes, part.graphs.edge_index.ravel(), np.tile(edges, 2))
        return Scores(nodes, edges)

    return job.map(explain)
