"""Saliency (Simonyan et al. 2014): the size of the gradient at the node features and the edge masks."""

import torch
from torch import Tensor

from gnnvet.arrays import columns
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.gnn.adapter import margin
from gnnvet.gnn.masks import Masks, masked, require_masks


def slopes(job: Job, masks: Masks, x: Tensor | None, share: float) -> list[Tensor]:
    """The gradients at the features ``x`` and at edge masks of ``share``. Without ``x``, at node masks of ``share``."""
    nodes, masks.edges = (torch.full_like(ones, share, requires_grad=True) for ones in masks.ones())
    masks.nodes, x = (nodes, None) if x is None else (None, x.detach().requires_grad_())
    return gradients(margin(masks.logits(x), job.classes).sum(), [nodes if x is None else x, masks.edges])


def as_scores(job: Job, nodes: Tensor, edges: Tensor) -> Scores:
    features = columns(nodes.numpy(force=True))
    return Scores(features.sum(axis=1), edges.numpy(force=True), None if job.baseline is None else features)


def saliency(job: Job) -> Scores:
    def explain(batch: Job) -> Scores:
        with masked(batch.model, batch.inputs) as masks:
            return as_scores(batch, *map(abs, slopes(batch, masks, batch.inputs["x"] if masks.numeric else None, 1)))

    require_masks(job.model)
    return job.map(explain)
