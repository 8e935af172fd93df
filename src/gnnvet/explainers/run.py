"""Runs an explainer, by its name, over graphs in batches."""

from collections.abc import Callable, Mapping

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError, unknown
from gnnvet.explainers.base import Job, Scores
from gnnvet.explainers.gnnexplainer import gnnexplainer
from gnnvet.explainers.integrated_gradients import integrated_gradients
from gnnvet.explainers.random import random
from gnnvet.files import blamed_on
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Relevance
from gnnvet.progress import Track, silent

EXPLAINERS: Mapping[str, Callable[[Job], Scores]] = {
    "integrated_gradients": integrated_gradients,
    "gnnexplainer": gnnexplainer,
    "random": random,
}


def require_known(name: str) -> None:
    if name not in EXPLAINERS:
        raise InputError(unknown("explainer", str(name), EXPLAINERS))


def run_explainer(
    name: str,
    model: Adapter,
    graphs: GraphSet,
    index: Array,
    *,
    targets: Array | None = None,
    seed: int = 0,
    track: Track = silent,
) -> Relevance:
    """Relevance of the graphs at ``index``, by default for the predicted class. The adapter was made on ``graphs``."""
    require_known(name)
    x, chosen = graphs.nodes.get("x"), graphs.take(index)
    targets = model.probabilities[index].argmax(axis=1) if targets is None else targets
    baseline = x.mean(axis=0, dtype=np.float64) if x is not None and x.dtype.kind == "f" else None
    with blamed_on(f"{name} cannot explain this model"):
        jobs = (
            Job(model, chosen.take(batch), targets[batch], [(seed, int(i)) for i in index[batch]], baseline)
            for batch in track(model.batches(chosen), f"Explaining with {name}")
        )
        nodes, edges, features = (
            None if parts[0] is None else np.concatenate(parts).astype(np.float32)
            for parts in zip(*map(EXPLAINERS[name], jobs), strict=True)
        )
        assert nodes is not None
        assert edges is not None
        if not (np.isfinite(nodes).all() and np.isfinite(edges).all()):
            raise InputError("its gradients hold NaN or infinity")
    return Relevance(name, chosen.node_ptr, chosen.edge_ptr, nodes, edges, features, targets)
