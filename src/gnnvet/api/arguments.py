"""Arguments that several functions share."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.tables import key
from gnnvet.errors import InputError, unknown
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema
from gnnvet.validation.concepts import Concept, Expectations

Concepts = Concept | Iterable[Concept] | None

DEFAULT_EXPLAINER = "integrated_gradients"


def valid_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}, but must be a whole number from 0 to 2**63 - 1")
    return int(seed)


def stored_schema(model: object) -> Schema | None:
    """The schema that ``train`` left with a model."""
    stored = getattr(model, "schema", None)
    return stored if isinstance(stored, Schema) else None


def group_codes(groups: Sequence[Any] | Array | str | None, dataset: Dataset) -> Array | None:
    """A text names a column. Without groups, the column that the schema names is taken."""
    count = len(dataset)
    if isinstance(groups, str) or (groups is None and dataset.schema.group):
        name, known = groups or dataset.schema.group, {key(title): title for title in dataset.columns}
        if key(str(name)) not in known:
            raise InputError(unknown("column for the groups", str(name), dataset.columns))
        groups = np.strings.lower(dataset.columns[known[key(str(name))]])
        if (groups == "").any():
            raise InputError(f"graph {(groups == '').argmax()} (counting from 0) has an empty {name}")
    if groups is None:
        return None
    names, codes = np.unique([str(name) for name in np.asarray(groups).tolist()], return_inverse=True)
    if len(codes) != count:
        raise InputError(f"groups has {len(codes)} entries, but there are {count} graphs")
    if len(names) < 4:
        raise InputError(f"too few groups: there are {len(names)}, and at least 4 are needed")
    return codes


def expectations_of(expect: Any, forbid: Any, allow: Any) -> Expectations:
    def listed(given: Any) -> list[Any]:
        return [] if given is None else [given] if isinstance(given, Concept | str) else list(given)

    known = Expectations.load(expect) if isinstance(expect, str | Path) else expect
    if not isinstance(known, Expectations):
        known = Expectations(tuple(listed(expect)))
    allowed = (Concept(c) if isinstance(c, str) else c for c in listed(allow))
    return Expectations(known.expect, (*known.forbid, *listed(forbid)), (*known.allow, *allowed))


def reading(label: str | None, groups: object, featurize: object, data: object) -> dict[str, Any]:
    """The arguments of ``load_data`` that other functions pass on."""
    group = groups if isinstance(groups, str) and not isinstance(data, Dataset) else None
    return {"label": label, "group": group, "featurize": featurize}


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
