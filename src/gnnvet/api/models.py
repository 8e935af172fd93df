"""Training and explaining."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.api.arguments import DEFAULT_EXPLAINER, group_codes, reading, valid_seed
from gnnvet.api.data import Data, load_data
from gnnvet.api.pairing import dataset_for, paired
from gnnvet.api.running import working
from gnnvet.errors import InputError
from gnnvet.graphs.relevance import Parts, Relevance
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track, silent


def train(
    data: Data,
    *,
    arch: str = "gine",
    schema: Schema | str | Path | None = None,
    label: str | None = None,
    groups: Sequence[Any] | str | None = None,
    task: int | None = None,
    epochs: int | None = None,
    hidden: int = 64,
    layers: int = 3,
    seed: int = 0,
    track: Track = silent,
) -> Any:
    """Train a ``gcn``, ``gin`` or ``gine``. Its ``scores`` are the accuracy, or R², on the three parts of the data."""
    from gnnvet.gnn import training

    dataset = load_data(data, schema=schema, task=task, **reading(label, groups, None, data))
    return training.train(
        dataset,
        group_codes(groups, dataset),
        arch=arch,
        epochs=epochs,
        hidden=hidden,
        layers=layers,
        seed=valid_seed(seed),
        track=track,
    )


def explain(
    model: Callable[..., Any],
    data: Data,
    *,
    explainer: object = DEFAULT_EXPLAINER,
    options: Mapping[str, Any] | None = None,
    subgraphs: Sequence[Sequence[Sequence[int]]] | None = None,
    schema: Schema | str | Path | None = None,
    task: int | None = None,
    scheduler: Any = None,
    resume: str | Path | None = None,
    seed: int = 0,
    track: Track = silent,
) -> Relevance:
    """The relevance of each graph's parts for the class that the model predicts.

    :param explainer: A name, a PyG ``ExplainerAlgorithm``, or a function of the model and one graph.
    :param options: The explainer's own, such as ``{"epochs": 200}``.
    :param subgraphs: For each graph, lists of nodes that ``gnn_lrp`` scores as wholes.
    :param scheduler: As for ``check``, like ``resume``.
    """
    from gnnvet.explainers.run import chosen, explained

    method, seed, dataset = chosen(explainer), valid_seed(seed), dataset_for(model, data, schema, task)
    method = replace(method, options={**method.options, **(options or {})})
    parts = None if subgraphs is None else Parts.of(subgraphs)
    if parts is not None:
        parts.validate(dataset.graphs.sizes, "subgraphs")
        if method.name != "gnn_lrp":
            raise InputError(f"only gnn_lrp scores subgraphs as wholes; for {method.name}, add up their parts")
    with (
        paired(model, dataset, task, seed, track) as (adapter, _),
        working(scheduler, resume, adapter, dataset, task, seed) as work,
    ):
        every = np.arange(len(dataset))
        return explained(
            work, method, model=adapter, index=every, subgraphs=parts, rebuild=dataset.rebuild, seed=seed, track=track
        )
