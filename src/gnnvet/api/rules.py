"""Rules for whole graphs."""

from collections.abc import Callable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.api.arguments import group_codes, held_out, reading, valid_seed
from gnnvet.api.data import Data, load_data
from gnnvet.api.pairing import dataset_for, paired
from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import split
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.scoring import MAX_RULES
from gnnvet.progress import Track, silent
from gnnvet.report.rules import Rules
from gnnvet.validation.class_rules import Study

_MOST_RULES, _TEST_SHARE = 200, 0.2


def _apart(groups: Array | None, part: Array) -> bool:
    return groups is None or not np.intersect1d(groups[part], groups[~part]).size


def learn_rules(
    data: Data,
    *,
    model: Callable[..., Any] | None = None,
    schema: Schema | str | Path | None = None,
    max_rules: int = MAX_RULES,
    label: str | None = None,
    featurize: Callable[[Any], Any] | None = None,
    groups: Sequence[Any] | str | None = None,
    test: Sequence[int] | Sequence[bool] | None = None,
    task: int | None = None,
    seed: int = 0,
    track: Track = silent,
) -> Rules:
    """A short set of weighted rules that tells the labels or, with a model, its predictions.

    :param groups: The slide, patient or scaffold of each graph. A group stays on one side of the split.
    :param test: The graphs on which the rules are scored and not learned, as indices or a mask; ``[]`` for none.
        By default a fifth of them: those that ``train`` held out, where it made the model.
    """
    if not isinstance(max_rules, Integral) or not 1 <= max_rules <= _MOST_RULES:
        raise InputError(f"max_rules is {max_rules!r}, but must be a whole number from 1 to {_MOST_RULES}")
    seed = valid_seed(seed)
    dataset = dataset_for(model, data, schema, task, **reading(label, groups, featurize, data))
    dataset.require_enough()
    probabilities, codes = None, group_codes(groups, dataset)
    if model is not None:
        with paired(model, dataset, task, seed, track) as (adapter, dataset):
            probabilities = adapter.probabilities.clip(0, 1)
    classes = dataset.labels if probabilities is None else probabilities.argmax(axis=1)
    if classes is None:
        raise InputError(
            f"rules need labels or a model, but {dataset.name} has no labels; name their column with --label"
        )
    unseen = held_out(model, test, dataset)
    if unseen is not None and (test is not None or (_apart(codes, unseen) and _TEST_SHARE / 2 < unseen.mean() < 0.5)):
        part = unseen
    else:
        # Copies of a graph stay together, as a group does, unless most graphs look alike.
        units = np.array(dataset.graphs.fingerprints()) if codes is None else codes
        units = np.arange(len(units)) if codes is None and len(set(units)) < len(units) / 2 else units
        part = split(units, classes, (1 - _TEST_SHARE, _TEST_SHARE), np.random.default_rng(seed)) == 1
    usable = dataset.labelled | (dataset.labels is None)
    part &= usable
    if (left := (usable & ~part).sum()) < 10:
        raise InputError(f"too few graphs: {left} are left to learn from, and at least 10 are needed")
    fitted = dataset.with_classes(None if probabilities is None else probabilities.shape[1])
    study = Study(dataset, fitted, probabilities, part, unseen is not None and unseen[part].all(), max_rules, seed)
    return Rules(
        study,
        study.learn(model is not None, track),
        lambda new: load_data(new, schema=dataset.schema, task=task, **reading(None, None, featurize, new)),
    )
