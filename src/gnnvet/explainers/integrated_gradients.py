"""Integrated gradients (Sundararajan et al. 2017) over node features and edge masks together.

The path leads from the data's mean features and no messages to the graph itself. Where the features are integers, it
leads from embeddings of zero.
"""

import numpy as np
import torch

from gnnvet.explainers.base import Job, Scores
from gnnvet.explainers.saliency import as_scores, slopes
from gnnvet.gnn.masks import masked, require_masks


def integrated_gradients(job: Job, *, steps: int = 24) -> Scores:
    def explain(batch: Job) -> Scores:
        with masked(batch.model, batch.inputs) as masks:
            x = batch.inputs["x"] if masks.numeric else None
            start = torch.zeros((), device=batch.model.device) if x is None else torch.as_tensor(batch.baseline).to(x)
            shares = ((np.arange(steps) + 0.5) / steps).tolist()
            found = (slopes(batch, masks, None if x is None else start.lerp(x, s), s) for s in shares)
            nodes, edges = (torch.stack(part).mean(dim=0) for part in zip(*found, strict=True))
        return as_scores(batch, nodes if x is None else nodes * (x - start), edges)

    require_masks(job.model)
    return job.map(explain)
