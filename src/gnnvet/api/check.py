"""The check."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from gnnvet.api.arguments import Concepts, expectations_of, group_codes, held_out, reading, valid_seed
from gnnvet.api.data import Data, with_rebuild
from gnnvet.api.pairing import dataset_for, paired
from gnnvet.api.running import working
from gnnvet.datasets.relevance_files import read_relevance
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.relevance import Relevance
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.aleph import TIME_LIMIT, Aleph
from gnnvet.progress import Track, silent
from gnnvet.report.report import Report
from gnnvet.validation.branches import Source
from gnnvet.validation.check import Options, run_check
from gnnvet.validation.concepts import Expectations
from gnnvet.validation.lab import Model


def check(
    model: Callable[..., Any] | None,
    data: Data,
    *,
    schema: Schema | str | Path | None = None,
    expect: Concepts | Expectations | str | Path = None,
    forbid: Concepts = None,
    allow: Concepts | Iterable[str] = None,
    explainer: object = None,
    relevance: Relevance | Sequence[Any] | str | Path | None = None,
    label: str | None = None,
    featurize: Callable[[Any], Any] | None = None,
    groups: Sequence[Any] | str | None = None,
    test: Sequence[int] | Sequence[bool] | None = None,
    task: int | None = None,
    rebuild: Callable[[Any], Any] | None = None,
    margin: float = 0.05,
    all_graphs: bool = False,
    scheduler: Any = None,
    resume: str | Path | None = None,
    learner: str = "embedded",
    time_limit: float = TIME_LIMIT,
    seed: int = 0,
    track: Track = silent,
) -> Report:
    """Tell whether a model uses the expected concepts, avoids the forbidden ones, and what else it goes by.

    :param model: A torch module or a function that takes PyG graphs. With None, ``relevance`` is needed.
    :param expect: Concepts, or the path of an ``expect.toml``.
    :param allow: Discoveries that may outweigh the expected concepts: concepts, or their names.
    :param explainer: A name, a PyG ``ExplainerAlgorithm`` or a function; or several, which are then compared.
        The default is integrated gradients, unless ``relevance`` is given.
    :param relevance: What ``explain`` returned, a file, or a PyG ``Explanation`` for each graph.
    :param label: As for ``load_data``, like ``featurize``.
    :param groups: The slide, patient or scaffold of each graph, or the column that holds it. A group is one unit of
        the split and the statistics.
    :param test: The graphs that the model was not trained on, as indices or a mask. Accuracy is reported on them.
    :param task: The column of ``y`` and of the model's output to check, where there are several tasks.
    :param rebuild: Takes an edited ``Data`` and returns it with its derived features recomputed.
    :param margin: The least change of probability that counts as an effect.
    :param all_graphs: Test your concepts on every graph that holds them, and not just until the verdict is sure.
    :param scheduler: A Dask client, or the address of a scheduler, on which to explain and intervene.
    :param resume: A folder in which finished work is kept, and from which an interrupted run goes on.
    :param learner: Of rules A and B: ``embedded``, or ``aleph``, which gets ``time_limit`` seconds for each rule set.
    :param track: Shows progress; ``rich.progress.track`` will do.
    """
    if not (isinstance(margin, Real) and 0 < float(margin) < 1):
        raise InputError(f"margin is {margin!r}, but must be a number between 0 and 1")
    margin, seed, aleph = float(margin), valid_seed(seed), Aleph.chosen(learner, time_limit)
    expectations = expectations_of(expect, forbid, allow)
    explainers = [] if explainer is None else list(explainer) if isinstance(explainer, list | tuple) else [explainer]
    if relevance is None and any(hasattr(item, "to_dict") for item in explainers):
        relevance, explainers = explainers, []
    if model is None and (relevance is None or explainers):
        raise InputError("an explainer needs a model" if explainers else "a check needs a model, relevance, or both")
    dataset = dataset_for(model, data, schema, task, **reading(label, groups, featurize, data))
    dataset.require_enough()
    given = _relevance(relevance, dataset)
    options = Options(
        margin,
        seed,
        group_codes(groups, dataset),
        held_out(model, test, dataset),
        None if given is None else given.targets,
        track,
        aleph,
        bool(all_graphs),
    )
    if model is None:
        assert given is not None
        return Report(
            *run_check(dataset, None, lambda index, *_: ([Source(given.take(index))], []), expectations, options)
        )

    from gnnvet.explainers.panel import Panel

    panel = Panel.of(None if explainer is None and given is None else explainers, given)
    supports = [concept.supports for concept in (*expectations.expect, *expectations.forbid)]
    with paired(model, dataset, task, seed, track, supports) as (adapter, dataset):
        dataset = with_rebuild(dataset, rebuild)
        function = Model(adapter, adapter.probabilities, adapter.unit if adapter.regression else None)
        with working(scheduler, resume, adapter, dataset, task, seed, margin, options.groups, all_graphs) as work:
            explain = partial(panel.explain, work, adapter, dataset.rebuild, seed, track)
            return Report(*run_check(dataset, function, explain, expectations, replace(options, work=work)))


def _relevance(given: object, dataset: Dataset) -> Relevance | None:
    if given is None:
        return None
    if isinstance(given, str | Path):
        given = read_relevance(Path(given), dataset)
    elif isinstance(given, list | tuple):
        from gnnvet.explainers.foreign import from_explanations

        given = from_explanations(given, dataset.graphs)
    if not isinstance(given, Relevance):
        raise InputError(
            f"relevance must be what explain returned, a file or a list of Explanations, not {type(given).__name__}"
        )
    given.validate(dataset.graphs)
    return replace(given, subgraphs=None)
