"""GNNExplainer (Ying et al. 2019): masks on edges and nodes that keep the prediction while being small and crisp.

Each graph has its own start and its own loss, and the losses are summed, so a batch gives what single graphs give.
Coefficients and the start are those of PyG's implementation.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from gnnvet.arrays import Array, columns
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.gnn.masks import masked, require_masks

_EDGE_SIZE, _EDGE_ENTROPY, _NODE_SIZE, _NODE_ENTROPY = 0.005, 1.0, 1.0, 0.1


def start(rng: np.random.Generator, nodes: int, edges: int, width: int = 1) -> tuple[Array, Array]:
    return rng.normal(0, 0.1, nodes * width), rng.normal(0, np.sqrt(2 / nodes), edges)


def gnnexplainer(job: Job, *, epochs: int = 100, rate: float = 0.01, features: bool = False) -> Scores:
    """With ``features``, each column of each node has a mask of its own."""
    require_masks(job.model)
    return job.map(lambda batch: _explain(batch, epochs, rate, features and job.baseline is not None))


def _explain(job: Job, epochs: int, rate: float, features: bool) -> Scores:
    inputs, width = job.inputs, job.inputs["x"][0].numel() if features else 1
    drawn = job.draw(lambda rng, nodes, edges: start(rng, nodes, edges, width))
    counts = [len(part) for part in drawn]
    logits = torch.tensor(np.concatenate(drawn), dtype=torch.float32, device=job.model.device)
    optimiser = torch.optim.Adam([logits], lr=rate, fused=True)
    with masked(job.model, inputs) as masks:
        for epoch in range(epochs):
            mask = logits.sigmoid().requires_grad_()
            nodes, masks.edges = mask.split(counts)
            masks.nodes, x = (None, inputs["x"] * nodes.view_as(inputs["x"])) if features else (nodes, None)
            (slope,) = gradients(cross_entropy(masks.logits(x), job.classes, reduction="sum"), [mask])
            # Parts that get no gradient in the first step cannot matter: they are not regularised, and score 0.
            if epoch == 0:
                active = slope != 0
                size, entropy = _weights(job, active[: counts[0]], active[counts[0] :], width)
            else:
                slope += size - entropy * logits  # The entropy's slope at the mask is minus the logit.
            logits.grad = slope * (mask * (1 - mask)).detach()
            optimiser.step()
    node_scores, edge_scores = (part.numpy(force=True) for part in (logits.sigmoid() * active).split(counts))
    table = columns(node_scores.reshape(-1, width))
    return Scores(table.sum(axis=1), edge_scores, table if features else None)


def _weights(job: Job, nodes: Tensor, edges: Tensor, width: int) -> tuple[Tensor, Tensor]:
    """The weight in the loss of each mask's size and of its entropy. All terms but the edges' size are means."""
    batch, source = job.inputs["batch"], job.inputs["edge_index"][0]
    of_node, of_edge = (
        active / owner.bincount(active.float())[owner].clamp_min(1).float()
        for active, owner in ((nodes, batch.repeat_interleave(width)), (edges, batch[source]))
    )
    size = torch.cat([_NODE_SIZE * of_node, _EDGE_SIZE * edges])
    return size, torch.cat([_NODE_ENTROPY * of_node, _EDGE_ENTROPY * of_edge])
