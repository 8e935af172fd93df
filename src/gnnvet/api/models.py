"""Training and explaining."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.api.arguments import DEFAULT_EXPLAINER, valid_seed
from gnnvet.api.data import Data, dataset_for, load_data
from gnnvet.graphs.relevance import Relevance
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track, silent


def train(
    data: Data,
    *,
    arch: str = "gine",
    schema: Schema | str | Path | None = None,
    epochs: int | None = None,
    hidden: int = 64,
    layers: int = 3,
    seed: int = 0,
    track: Track = silent,
) -> Any:
    """Train a ``gcn``, ``gin`` or ``gine``. The model's ``scores`` are its accuracy on the three parts of the data."""
    from gnnvet.gnn import training

    dataset = load_data(data, schema=schema)
    return training.train(
        dataset, arch=arch, epochs=epochs, hidden=hidden, layers=layers, seed=valid_seed(seed), track=track
    )


def explain(
    model: Callable[..., Any],
    data: Data,
    *,
    explainer: str = DEFAULT_EXPLAINER,
    schema: Schema | str | Path | None = None,
    task: int | None = None,
    seed: int = 0,
    track: Track = silent,
) -> Relevance:
    """The relevance of each graph's nodes and edges for the class that the model predicts."""
    from gnnvet.explainers.run import require_known, run_explainer
    from gnnvet.gnn.adapter import adapted

    require_known(explainer)
    graphs = dataset_for(model, data, schema, task).graphs
    with adapted(model, graphs, task=task, seed=valid_seed(seed), track=track) as adapter:
        return run_explainer(explainer, adapter, graphs, np.arange(len(graphs)), seed=seed, track=track)
