"""Repair: counter-examples, fine-tuning, and a check before and after."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnvet.api.arguments import Concepts, expectations_of, group_codes, held_out, reading, valid_seed
from gnnvet.api.check import check
from gnnvet.api.data import Data, subset, with_rebuild
from gnnvet.api.pairing import dataset_for, paired
from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import MIN_GRAPHS, Dataset, split
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.phrases import listed
from gnnvet.progress import Track, silent
from gnnvet.report.changes import Changes
from gnnvet.validation.concepts import Expectations, bind
from gnnvet.validation.counterexamples import Counterexamples, Maker

if TYPE_CHECKING:
    from gnnvet.gnn.adapter import Adapter
    from gnnvet.gnn.finetuning import Lessons

STEPS, RATE, DRAWS = 2000, 0.002, 24_000
_HELD_OUT, _VALIDATION, _LEARNED = 0.25, 0.1, 0.75


@dataclass(frozen=True, eq=False)
class Repair:
    """A repaired copy of a model, what changed, and what it was trained on."""

    model: Any
    report: Changes
    examples: Dataset
    """Of more than two classes, one that a broken graph is not of gives it no label."""
    faults: list[str]
    """What the model could not learn."""


def _makers(dataset: Dataset, schema: Schema, expectations: Expectations, seed: int) -> Callable[[Array], Maker]:
    if dataset.labels is None:
        raise InputError(f"counter-examples need labels, but {dataset.name} has none")
    codec = Codec(dataset.graphs, schema)
    matcher, rng = Matcher(codec.facts), np.random.default_rng(seed)
    expected, forbidden = ([bind(c, matcher) for c in side] for side in (expectations.expect, expectations.forbid))
    necessary = [claim for claim, concept in zip(expected, expectations.expect, strict=True) if concept.necessary]
    if not (necessary or forbidden):
        raise InputError("there is nothing to repair by: forbid a concept, or expect one with necessary = true")
    for claim in necessary:
        if claim.rule is None or claim.target is None or dataset.values is not None:
            raise InputError(f"concept {claim.name!r}: a necessary concept needs a rule, and a class that it supports")
        own = dataset.labels == claim.target
        if (lacking := (own & ~matcher.present(claim.rule)).sum()) > 0.2 * own.sum():
            raise InputError(
                f"concept {claim.name!r} cannot be necessary: {lacking} of the {own.sum()} graphs of its class lack it"
            )
    return lambda graphs: Maker(dataset, codec, expected, necessary, forbidden, graphs, rng)


def _labelled(found: Counterexamples, dataset: Dataset, schema: Schema) -> Dataset:
    assert dataset.labels is not None
    other = 1 - found.against if len(schema.classes) == 2 else -1
    labels = np.where(found.against < 0, dataset.labels[found.source], other)
    values = None if dataset.values is None else dataset.values[found.source]
    plain = dataset.schema.model_copy(update={"classes": schema.classes, "join": "", "group": ""})
    plain = Schema(classes=schema.classes) if dataset.featurize else plain
    return Dataset(found.graphs, labels, plain, f"counter-examples for {dataset.name}", values=values)


def counterexamples(
    data: Data,
    *,
    schema: Schema | str | Path | None = None,
    expect: Concepts | Expectations | str | Path = None,
    forbid: Concepts = None,
    count: int | None = None,
    rebuild: Callable[[Any], Any] | None = None,
    seed: int = 0,
    track: Track = silent,
) -> list[Any]:
    """Edited graphs for your own training loop, as PyG ``Data``. Give only your training graphs.

    Each has a label ``y``, its ``source`` among the graphs, the ``reason`` for it, and the class that it is known not
    to be of as ``against``, or -1. Of more than two classes, ``y`` is -1 where only that is known.

    :param count: So many graphs are drawn and edited; by default each once.
    """
    from gnnvet.gnn.pyg import to_pyg

    dataset = with_rebuild(dataset_for(None, data, schema), rebuild)
    fitted, graphs = dataset.with_classes(None), np.flatnonzero(dataset.labelled)
    maker = _makers(dataset, fitted, expectations_of(expect, forbid, None), valid_seed(seed))(graphs)
    found = maker.make(_positive("count", len(graphs) if count is None else count), track)
    found = found.take(np.flatnonzero(found.reason != ""))
    labelled = _labelled(found, dataset, fitted)
    items = to_pyg(found.graphs, labelled.labels if labelled.values is None else labelled.values.astype(np.float32))
    for item, source, against, reason in zip(items, *(column.tolist() for column in found[1:]), strict=True):
        item.source, item.against, item.reason = source, against, reason
    return items


def _positive(name: str, value: object) -> int:
    if not isinstance(value, Integral) or not 1 <= int(value) <= 10_000_000:
        raise InputError(f"{name} is {value!r}, but must be a whole number from 1 to 10,000,000")
    return int(value)


def repair(model: Any, data: Data, **options: Any) -> Any:
    """A copy of the model that drops the forbidden concepts and takes up the necessary ones.

    It takes the arguments of ``repair_with_report``, and warns if the model could not learn a concept.
    """
    result = repair_with_report(model, data, **options)
    for fault in result.faults:
        warnings.warn(fault, stacklevel=2)
    return result.model


def repair_with_report(
    model: Any,
    data: Data,
    *,
    schema: Schema | str | Path | None = None,
    expect: Concepts | Expectations | str | Path = None,
    forbid: Concepts = None,
    label: str | None = None,
    featurize: Callable[[Any], Any] | None = None,
    groups: Sequence[Any] | str | None = None,
    test: Sequence[int] | Sequence[bool] | None = None,
    task: int | None = None,
    rebuild: Callable[[Any], Any] | None = None,
    steps: int = STEPS,
    rate: float = RATE,
    seed: int = 0,
    track: Track = silent,
) -> Repair:
    """Fine-tune a copy of the model on counter-examples, and check both on graphs that were kept out of that.

    :param test: The graphs to keep out. By default those that ``train`` held out, or else a quarter.
    :param steps: Of Adam, whose learning rate rises to ``rate`` and falls again.
    """
    from gnnvet.gnn.finetuning import finetune, trainable_copy

    if not (isinstance(rate, Real) and 0 < float(rate) < 1):
        raise InputError(f"rate is {rate!r}, but must be a number between 0 and 1")
    steps, seed, expectations = _positive("steps", steps), valid_seed(seed), expectations_of(expect, forbid, None)
    copy, dataset = (
        trainable_copy(model),
        dataset_for(model, data, schema, task, **reading(label, groups, featurize, data)),
    )
    dataset.require_enough()
    codes, supports = group_codes(groups, dataset), [c.supports for c in (*expectations.expect, *expectations.forbid)]
    with paired(model, dataset, task, seed, track, supports) as (original, dataset):
        dataset = with_rebuild(dataset, rebuild)
        fitted = dataset.with_classes(original.probabilities.shape[1])
        maker = _makers(dataset, fitted, expectations, seed)
        training, validation, kept = _parts(dataset, codes, held_out(model, test, dataset), test is not None, seed)
        draws = int(np.clip(min(DRAWS, 12 * steps, 1_500_000 / dataset.graphs.elements.mean()), len(training), None))
        makers, counts = (maker(training), maker(validation)), (draws, max(draws // 15, 1))
        taught, tested = (own.make(count, track) for own, count in zip(makers, counts, strict=True))
        if not (taught.reason != "").any():
            raise InputError("no valid edit of these concepts was found, so there is no counter-example to train on")
        with paired(copy, dataset, task, seed, silent, supports) as (pupil, _):
            lessons = [
                _lessons(found, dataset, original)._replace(twins=own.twins(count))
                for found, own, count in zip((taught, tested), makers, counts, strict=True)
            ]
            finetune(pupil, original, lessons[0], lessons[1], steps, float(rate), seed, track)
            faults = list(_unlearned(pupil, taught))
    part, units = subset(dataset, kept), None if codes is None else codes[kept].tolist()
    part = replace(part, schema=part.schema.model_copy(update={"group": ""}))
    before, after = (
        check(
            one,
            part,
            expect=expectations,
            explainer=[],
            groups=units,
            test=range(len(kept)),
            task=task,
            seed=seed,
            track=track,
        )
        for one in (model, copy)
    )
    if isinstance(getattr(copy, "trained_on", None), frozenset):
        marks = np.array(dataset.graphs.fingerprints())
        vars(copy).update(trained_on=copy.trained_on | set(np.delete(marks, kept).tolist()), scores={})
    note = (
        f"The copy was trained on {(taught.reason != '').sum():,} counter-examples. "
        f"Both models were checked on {len(kept):,} graphs that the repair did not see."
    )
    return Repair(
        copy,
        Changes.between(before.findings, after.findings, [*faults, note]),
        _labelled(taught, dataset, fitted),
        faults,
    )


def _parts(dataset: Dataset, groups: Array | None, unseen: Array | None, named: bool, seed: int) -> list[Array]:
    """The graphs to train on, to choose the weights on, and to keep out."""
    assert dataset.labels is not None
    rng, marks = np.random.default_rng(seed), np.array(dataset.graphs.fingerprints())
    units = groups if groups is not None else marks if len(set(marks)) > len(marks) / 2 else np.arange(len(marks))
    strata = dataset.labels * (groups is None)
    if unseen is None or not (
        named or (0.1 < unseen.mean() < 0.5 and not np.intersect1d(units[unseen], units[~unseen]).size)
    ):
        unseen = split(units, strata, (1 - _HELD_OUT, _HELD_OUT), rng) == 1
    choosing = split(units, strata, (1 - _VALIDATION, _VALIDATION), rng) == 1
    training, validation = (np.flatnonzero(~unseen & dataset.labelled & side) for side in (~choosing, choosing))
    if unseen.sum() < MIN_GRAPHS or len(training) < MIN_GRAPHS:
        raise InputError(
            f"too few graphs: repair needs {MIN_GRAPHS} to train on and as many to check on, "
            f"but has {len(training)} and {unseen.sum()}"
        )
    return [training, validation if len(validation) else training, np.flatnonzero(unseen)]


def _lessons(found: Counterexamples, dataset: Dataset, original: "Adapter") -> "Lessons":
    from gnnvet.gnn.finetuning import Lessons

    assert dataset.labels is not None
    if dataset.values is None:
        return Lessons(
            found.graphs, np.where(found.against < 0, dataset.labels[found.source], found.against), found.against >= 0
        )
    # A model may have been trained on labels in another scale.
    values, outputs = dataset.values[dataset.labelled], original.quantities[dataset.labelled]
    same = np.mean((outputs - values) ** 2) < values.var()
    line = (1, 0) if same else np.polyfit(values, outputs, 1)
    return Lessons(found.graphs, np.polyval(line, dataset.values[found.source]), found.against >= 0)


def _unlearned(model: "Adapter", taught: Counterexamples) -> Iterator[str]:
    """The conditions whose breaking the model does not notice even in graphs that it was trained on."""
    failed: dict[str, list[str]] = {}
    for reason in dict.fromkeys(taught.reason[taught.against >= 0].tolist()):
        own = taught.take(np.flatnonzero(taught.reason == reason)[:2000])
        inside, broken = model(own.graphs).argmax(axis=1) == own.against.max(), own.against >= 0
        if not broken.all() and (inside[~broken].mean() + (~inside[broken]).mean()) / 2 < _LEARNED:
            name, _, condition = reason.rpartition(": ")
            failed.setdefault(name, []).append(condition)
    for name, conditions in failed.items():
        yield (
            f"This architecture cannot learn {name}, at least in these steps: even in the graphs that it was trained "
            f"on, it does not notice when {listed(conditions)} {'are' if len(conditions) > 1 else 'is'} broken."
        )
