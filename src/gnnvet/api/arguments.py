"""Arguments that several functions share."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema

DEFAULT_EXPLAINER = "integrated_gradients"


def valid_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}, but must be a whole number from 0 to 2**63 - 1")
    return int(seed)


def stored_schema(model: object) -> Schema | None:
    """The schema that ``train`` left with a model."""
    stored = getattr(model, "schema", None)
    return stored if isinstance(stored, Schema) else None


def group_codes(groups: Sequence[Any] | None, count: int) -> Array | None:
    if groups is None:
        return None
    names, codes = np.unique([str(name) for name in np.asarray(groups).tolist()], return_inverse=True)
    if len(codes) != count:
        raise InputError(f"groups has {len(codes)} entries, but there are {count} graphs")
    if len(names) < 4:
        raise InputError(f"too few groups: there are {len(names)}, and at least 4 are needed")
    return codes


def held_out(model: object, test: Sequence[int] | Sequence[bool] | None, dataset: Dataset) -> Array | None:
    if test is None:
        trained_on = getattr(model, "trained_on", None)
        if not isinstance(trained_on, frozenset):
            return None
        return np.array([mark not in trained_on for mark in dataset.graphs.fingerprints()])
    index, mask = np.asarray(test, dtype=None if len(test) else np.int64), np.zeros(len(dataset), dtype=bool)
    try:
        mask[index] = True
    except IndexError as error:
        raise InputError(f"test must be indices or a mask of the {len(dataset)} graphs: {error}") from error
    return mask
