"""Taking data in, and giving it back."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gnnvet.api.arguments import stored_schema
from gnnvet.datasets.kandinsky.figures import recognised
from gnnvet.datasets.load import read_dataset
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.fitting import require_same_layout
from gnnvet.graphs.schema import Schema

Data = Dataset | str | Path | Iterable[Any]
"""A TU or Kandinsky folder, what ``load_data`` returned, or any sequence of PyG ``Data``."""


def load_data(data: Data, *, schema: Schema | str | Path | None = None, task: int | None = None) -> Dataset:
    """Read a TU or Kandinsky folder, or take in PyG graphs."""
    if isinstance(schema, str | Path):
        schema = Schema.load(schema)
    if not isinstance(schema, Schema | None):
        raise InputError(f"schema must be a Schema or the path of one, not {type(schema).__name__}")
    if isinstance(data, str | Path):
        return read_dataset(data, schema)
    if isinstance(data, Dataset):
        return data if schema is None else replace(data, schema=schema)
    from gnnvet.gnn.pyg import from_pyg

    name = getattr(data, "name", None)
    graphs, labels = from_pyg(data, task=task)
    return recognised(Dataset(graphs, labels, schema or Schema(), name if isinstance(name, str) else "the data"))


def to_pyg(data: Data, *, schema: Schema | str | Path | None = None) -> list[Any]:
    """The graphs as a list of PyG ``Data``, with the features that gnnvet would show a model."""
    from gnnvet.gnn import pyg

    dataset = load_data(data, schema=schema)
    return pyg.to_pyg(dataset.graphs, dataset.labels)


def dataset_for(model: object, data: Data, schema: Schema | str | Path | None, task: int | None = None) -> Dataset:
    """The data under the given schema, or else under the one that ``train`` stored with the model."""
    stored = stored_schema(model)
    dataset = load_data(data, schema=stored if schema is None and not isinstance(data, Dataset) else schema, task=task)
    fitted = dataset.fitted
    if stored is not None:
        require_same_layout(stored, fitted)
    return dataset
