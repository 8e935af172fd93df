"""Taking data in, and giving it back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gnnvet.api.arguments import stored_schema
from gnnvet.datasets.kandinsky.figures import recognised
from gnnvet.datasets.load import read_dataset
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import TRENDS, Dataset
from gnnvet.graphs.fitting import require_same_layout
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track

if TYPE_CHECKING:
    from gnnvet.gnn.adapter import Adapter

Data = Dataset | str | Path | Iterable[Any]
"""A TU or Kandinsky folder, what ``load_data`` returned, or any sequence of PyG ``Data``."""


def load_data(data: Data, *, schema: Schema | str | Path | None = None, task: int | None = None) -> Dataset:
    """Read a TU or Kandinsky folder, or take in PyG graphs."""
    if isinstance(schema, str | Path):
        schema = Schema.load(schema)
    if not isinstance(schema, Schema | None):
        raise InputError(f"schema must be a Schema or the path of one, not {type(schema).__name__}")
    if isinstance(data, str | Path):
        return read_dataset(data, schema, task)
    if isinstance(data, Dataset):
        return data if schema is None else replace(data, schema=schema)
    from gnnvet.gnn.pyg import from_pyg

    name = getattr(data, "name", None)
    graphs, y = from_pyg(data, task=task)
    return recognised(Dataset.of(graphs, y, schema or Schema(), name if isinstance(name, str) else "the data"))


def to_pyg(data: Data, *, schema: Schema | str | Path | None = None) -> list[Any]:
    """The graphs as a list of PyG ``Data``, with the features that gnnvet would show a model."""
    from gnnvet.gnn import pyg

    dataset = load_data(data, schema=schema)
    if dataset.values is None and (dataset.labels is None or dataset.labelled.all()):
        return pyg.to_pyg(dataset.graphs, dataset.labels)
    y = np.where(dataset.labelled, dataset.labels, np.nan) if dataset.values is None else dataset.values  # type: ignore[arg-type]
    return pyg.to_pyg(dataset.graphs, y.astype(np.float32))


def dataset_for(model: object, data: Data, schema: Schema | str | Path | None, task: int | None = None) -> Dataset:
    """The data under the given schema, or else under the one that ``train`` stored with the model."""
    stored = stored_schema(model)
    dataset = load_data(data, schema=stored if schema is None and not isinstance(data, Dataset) else schema, task=task)
    fitted = dataset.fitted
    if stored is not None:
        require_same_layout(stored, fitted)
    return dataset


@contextmanager
def paired(
    model: Callable[..., Any],
    dataset: Dataset,
    task: int | None,
    seed: int,
    track: Track,
    supports: Iterable[object] = (),
) -> Iterator[tuple["Adapter", Dataset]]:
    """The model and the data, agreed on whether this is a regression.

    A model with one output does one if the labels are more than two numbers, or if the classes, or else those that the
    concepts support, are lower and higher.
    """
    from gnnvet.gnn.adapter import adapted

    classes, labels = dataset.schema.classes, dataset.labels
    named = {str(name).lower() for name in classes or supports}
    counted = not classes and labels is not None and labels.max() > 1
    quantity = counted or (named == set(TRENDS) if classes else not named.isdisjoint(TRENDS))
    with adapted(model, dataset.graphs, task=task, quantity=quantity, seed=seed, track=track) as adapter:
        if dataset.values is not None and not adapter.regression:
            raise InputError(
                "the labels are the numbers of a regression, but the model has several outputs; give task="
            )
        yield adapter, dataset.as_regression() if adapter.regression else dataset
