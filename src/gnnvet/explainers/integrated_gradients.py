"""Integrated gradients (Sundararajan et al. 2017) over node features and edge masks together.

The path leads from the data's mean features and no messages to the graph itself. What is explained is the logit of
the target class less the mean of the other classes' logits.
"""

import numpy as np
import torch
from torch import Tensor

from gnnvet.arrays import columns
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.gnn.masks import masked


def margin(logits: Tensor, targets: Tensor) -> Tensor:
    own = logits.gather(1, targets[:, None])[:, 0]
    return own - (logits.sum(dim=1) - own) / (logits.shape[1] - 1)


def integrated_gradients(job: Job, *, steps: int = 24) -> Scores:
    model, inputs = job.model, job.model.inputs(job.graphs)
    targets = torch.as_tensor(job.targets, device=model.device)
    nodes = len(inputs["batch"])
    if job.baseline is None:
        start = way = torch.zeros(nodes, 0, device=model.device)
    else:
        start = torch.as_tensor(job.baseline, dtype=inputs["x"].dtype, device=model.device)
        way = inputs["x"] - start
    with masked(model, inputs) as mask:
        totals = [torch.zeros_like(way), torch.zeros_like(mask.values)]
        for share in (np.arange(steps) + 0.5) / steps:
            x = (start + share * way).requires_grad_()
            mask.values = torch.full_like(totals[1], share, requires_grad=True)
            logits = model.logits(inputs if job.baseline is None else inputs | {"x": x.clone()})
            found = gradients(margin(logits, targets).sum(), [x, mask.values])
            for total, gradient in zip(totals, found, strict=True):
                total += 0 if gradient is None else gradient / steps
    features = columns((totals[0] * way).numpy(force=True))
    return Scores(features.sum(axis=1), totals[1].numpy(force=True), None if job.baseline is None else features)
