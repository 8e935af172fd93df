"""GNNExplainer (Ying et al. 2019): masks on edges and nodes that keep the prediction while being small and crisp.

Each graph has its own start and its own loss, and the losses are summed, so a batch gives what single graphs give.
Coefficients and the start are those of PyG's implementation with ``node_mask_type="object"``.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gnnvet.arrays import Array
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.gnn.masks import masked

_EDGE_SIZE, _EDGE_ENTROPY, _NODE_SIZE, _NODE_ENTROPY = 0.005, 1.0, 1.0, 0.1
_EPSILON = 1e-15


def start(rng: np.random.Generator, nodes: int, edges: int) -> tuple[Array, Array]:
    return rng.normal(0, 0.1, nodes), rng.normal(0, np.sqrt(2 / nodes), edges)


def _entropy(mask: Tensor) -> Tensor:
    return -mask * (mask + _EPSILON).log() - (1 - mask) * (1 - mask + _EPSILON).log()


def gnnexplainer(job: Job, *, epochs: int = 100, rate: float = 0.01) -> Scores:
    model, inputs = job.model, job.model.inputs(job.graphs)
    targets = torch.as_tensor(job.targets, device=model.device)
    logits = [
        torch.tensor(part, dtype=torch.float32, device=model.device, requires_grad=True) for part in job.draw(start)
    ]
    owners = [inputs["batch"], inputs["batch"][inputs["edge_index"][0]]]
    # Parts that get no gradient in the first step cannot matter: they are not regularised, and score 0.
    active = shares = [torch.zeros_like(part) for part in logits]
    optimiser = torch.optim.Adam(logits, lr=rate)
    with masked(model, inputs) as mask:
        for epoch in range(epochs):
            nodes, mask.values = (part.sigmoid() for part in logits)
            scaled = {} if job.baseline is None else {"x": inputs["x"] * nodes.view(-1, *[1] * (inputs["x"].dim() - 1))}
            loss = cross_entropy(model.logits(inputs | scaled), targets, reduction="sum")
            if epoch:
                loss = loss + ((_NODE_SIZE * nodes + _NODE_ENTROPY * _entropy(nodes)) * shares[0]).sum()
                loss = (
                    loss
                    + (_EDGE_SIZE * mask.values * active[1] + _EDGE_ENTROPY * _entropy(mask.values) * shares[1]).sum()
                )
            for part, gradient in zip(logits, gradients(loss, logits), strict=True):
                part.grad = torch.zeros_like(part) if gradient is None else gradient
            if not epoch:
                active = [(part.grad != 0).float() for part in logits if part.grad is not None]
                shares = [a / owner.bincount(a)[owner].clamp_min(1) for a, owner in zip(active, owners, strict=True)]
            optimiser.step()
    node_scores, edge_scores = ((part.sigmoid() * a).numpy(force=True) for part, a in zip(logits, active, strict=True))
    return Scores(node_scores, edge_scores)
