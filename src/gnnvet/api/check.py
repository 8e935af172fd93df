"""The check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.api.arguments import DEFAULT_EXPLAINER, group_codes, held_out, valid_seed
from gnnvet.api.data import Data, dataset_for
from gnnvet.arrays import Array
from gnnvet.datasets.relevance_files import read_relevance
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.relevance import Relevance
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.aleph import TIME_LIMIT, Aleph
from gnnvet.progress import Track, silent
from gnnvet.report.report import Report
from gnnvet.validation.check import Options, run_check
from gnnvet.validation.concepts import Concept, Expectations
from gnnvet.validation.lab import Model

Concepts = Concept | Iterable[Concept] | None


def check(
    model: Callable[..., Any] | None,
    data: Data,
    *,
    schema: Schema | str | Path | None = None,
    expect: Concepts | Expectations | str | Path = None,
    forbid: Concepts = None,
    allow: Concepts | Iterable[str] = None,
    explainer: str | Sequence[str] | None = None,
    relevance: Relevance | str | Path | None = None,
    groups: Sequence[Any] | None = None,
    test: Sequence[int] | Sequence[bool] | None = None,
    task: int | None = None,
    rebuild: Callable[[Any], Any] | None = None,
    margin: float = 0.05,
    learner: str = "embedded",
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
    track: Track = silent,
) -> Report:
    """Tell whether a model uses the expected concepts, avoids the forbidden ones, and what else it goes by.

    :param model: A torch module or a function that classifies PyG graphs. With None, ``relevance`` is needed.
    :param expect: Concepts, or the path of an ``expect.toml``.
    :param allow: Discoveries that may outweigh the expected concepts: concepts, or their names.
    :param explainer: One name or several. The default is integrated gradients, unless ``relevance`` is given.
    :param groups: The slide, patient or scaffold of each graph. A group is one unit of the split and the statistics.
    :param test: The graphs that the model was not trained on, as indices or a mask. Accuracy is reported on them.
    :param task: The column of ``y`` and of the model's output to check, where there are several binary tasks.
    :param rebuild: Takes an edited ``Data`` and returns it with its derived features recomputed.
    :param margin: The least change of probability that counts as an effect.
    :param learner: Of rules A and B: ``embedded``, or ``aleph``, which gets ``time_limit`` seconds for each rule set.
    :param track: Shows progress; ``rich.progress.track`` will do.
    """
    if not (isinstance(margin, Real) and 0 < float(margin) < 1):
        raise InputError(f"margin is {margin!r}, but must be a number between 0 and 1")
    margin, seed, aleph = float(margin), valid_seed(seed), Aleph.chosen(learner, time_limit)
    expectations = _expectations(expect, forbid, allow)
    names = list(dict.fromkeys([explainer] if isinstance(explainer, str) else [] if explainer is None else explainer))
    if model is None and (relevance is None or names):
        raise InputError("an explainer needs a model" if names else "a check needs a model, relevance, or both")
    dataset = dataset_for(model, data, schema, task)
    dataset.require_enough()
    graphs, given = dataset.graphs, _relevance(relevance, dataset)
    options = Options(
        margin,
        seed,
        group_codes(groups, len(dataset)),
        held_out(model, test, dataset),
        given[0].targets if given else None,
        track,
        aleph,
    )
    if model is None:
        return Report(*run_check(dataset, None, lambda index: ([given[0].take(index)], []), expectations, options))

    from gnnvet.explainers.run import require_known, run_explainer
    from gnnvet.gnn.adapter import adapted
    from gnnvet.gnn.pyg import graphwise

    for name in names:
        require_known(name)

    def explained(index: Array) -> tuple[list[Relevance], list[str]]:
        sources = [
            replace(r.take(index), source=f"{r.source} (given)" if r.source in names else r.source) for r in given
        ]
        if explainer is not None or given:
            return sources + [run_explainer(name, adapter, graphs, index, seed=seed, track=track) for name in names], []
        try:
            return [run_explainer(DEFAULT_EXPLAINER, adapter, graphs, index, seed=seed, track=track)], []
        except InputError as error:
            return [], [f"There are no rules A, as {error}. The verdicts need only predictions, and stand."]

    with adapted(model, graphs, task=task, seed=seed, track=track) as adapter:
        if rebuild is not None:
            dataset = replace(dataset, rebuild=graphwise(rebuild, graphs))
        return Report(*run_check(dataset, Model(adapter, adapter.probabilities), explained, expectations, options))


def _expectations(expect: Any, forbid: Any, allow: Any) -> Expectations:
    def listed(given: Any) -> list[Any]:
        return [] if given is None else [given] if isinstance(given, Concept | str) else list(given)

    known = Expectations.load(expect) if isinstance(expect, str | Path) else expect
    if not isinstance(known, Expectations):
        known = Expectations(tuple(listed(expect)))
    allowed = (Concept(c) if isinstance(c, str) else c for c in listed(allow))
    return Expectations(known.expect, (*known.forbid, *listed(forbid)), (*known.allow, *allowed))


def _relevance(given: Relevance | str | Path | None, dataset: Dataset) -> list[Relevance]:
    graphs = dataset.graphs
    if isinstance(given, str | Path):
        given = read_relevance(Path(given), graphs)
    if given is None:
        return []
    if not isinstance(given, Relevance):
        raise InputError(f"relevance must be what explain returned or the path of a file, not {type(given).__name__}")
    if not (np.array_equal(given.node_ptr, graphs.node_ptr) and np.array_equal(given.edge_ptr, graphs.edge_ptr)):
        raise InputError("the relevance was made for other graphs")
    if not (np.isfinite(given.nodes).all() and np.isfinite(given.edges).all()):
        raise InputError("the relevance holds NaN or infinity")
    return [given]
