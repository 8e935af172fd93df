"""Taking data in, and giving it back."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.api.arguments import stored_schema
from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import recognised
from gnnvet.datasets.load import read_dataset
from gnnvet.datasets.molecules.layouts import OGB, PYG, layout_of
from gnnvet.datasets.molecules.mending import with_chemistry
from gnnvet.datasets.tables import as_cells
from gnnvet.errors import InputError, SkippedRowsWarning
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema

Data = Dataset | str | Path | Iterable[Any]
"""A file or folder, what ``load_data`` returned, or any sequence of PyG ``Data`` or of networkx graphs."""


def load_data(
    data: Data,
    *,
    schema: Schema | str | Path | None = None,
    label: str | None = None,
    group: str | None = None,
    join: str | None = None,
    featurize: Callable[[Any], Any] | None = None,
    task: int | None = None,
    model: object = None,
) -> Dataset:
    """Read a file or a folder, or take in graphs.

    :param label: The column that holds the label.
    :param group: The column that holds the slide or patient; for molecules also ``scaffold``.
    :param join: How to join points: ``knn:5``, ``radius:30``, ``delaunay`` or ``delaunay:50``.
    :param featurize: Makes a ``Data`` of a SMILES string or an RDKit molecule, as the model needs it.
    :param model: Without ``schema``, the schema that ``train`` stored with this model is used.
    """
    if isinstance(schema, str | Path):
        schema = Schema.load(schema)
    if not isinstance(schema, Schema | None):
        raise InputError(f"schema must be a Schema or the path of one, not {type(schema).__name__}")
    options = {name: value for name, value in (("label", label), ("group", group), ("join", join)) if value is not None}
    if isinstance(data, Dataset):
        if options or featurize:
            raise InputError(
                f"{data.name} is loaded already; give {next(iter(options), 'featurize')} when it is loaded"
            )
        own = {"nodes": data.schema.nodes, "edges": data.schema.edges, "classes": data.schema.classes}
        return (
            data
            if schema is None
            else replace(
                data, schema=schema.model_copy(update={k: v for k, v in own.items() if not getattr(schema, k)})
            )
        )
    stored = stored_schema(model) or Schema()
    schema = (schema or stored).model_copy(update=options)
    schema = schema.model_copy(update={"join": schema.join or stored.join})
    dataset = (
        read_dataset(data, schema, task)
        if isinstance(data, str | Path)
        else _taken(data, schema, task, featurize, bool(group))
    )
    if dataset.skipped:
        warnings.warn(dataset.remarks[0], SkippedRowsWarning, stacklevel=2)
    return _completed(dataset, featurize)


def _taken(data: Iterable[Any], schema: Schema, task: int | None, featurize: object, insist: bool) -> Dataset:
    """Unless one must ``insist``, a group that the schema names for files may be missing here."""
    name = own if isinstance(own := getattr(data, "name", None), str) and own else "the data"
    if isinstance(data, Sequence) and data and hasattr(data[0], "adjacency"):
        from gnnvet.datasets.plain.networks import from_networkx

        return from_networkx({str(i): graph for i, graph in enumerate(data)}, schema, name)
    from gnnvet.gnn.pyg import from_pyg, listed

    items = listed(data)
    graphs, y = from_pyg(items, task=task)
    wanted = (schema.group, *["smiles"] * bool(featurize))
    columns = {
        c: as_cells([item[c].item() if hasattr(item[c], "item") else item[c] for item in items])
        for c in wanted
        if c and all(c in item for item in items)
    }
    if featurize:
        from gnnvet.datasets.molecules.reading import featurised, parsed

        mols = list(map(parsed, columns["smiles"].tolist())) if "smiles" in columns else [None]
        if not all(mols):
            raise InputError(
                f"featurize needs molecules, but graph {mols.index(None)} (counting from 0) has no valid smiles"
            )
        graphs = featurised(mols)
    layout = layout_of(graphs)
    if layout is not None and (not schema.nodes or schema.nodes == layout.nodes):
        schema = schema.model_copy(update={"nodes": layout.nodes, "edges": layout.edges})
    if schema.group not in columns and not insist:
        schema = schema.model_copy(update={"group": ""})
    return recognised(replace(Dataset.of(graphs, y, schema, name), columns=columns))


def _completed(dataset: Dataset, featurize: Callable[[Any], Any] | None) -> Dataset:
    """With what keeps edited graphs of its kind sound."""
    if featurize is not None:
        if "smiles" not in dataset.columns:
            raise InputError(f"featurize needs molecules, but {dataset.name} has no SMILES")
        from gnnvet.datasets.molecules.featuriser import with_featuriser
        from gnnvet.gnn.pyg import collected

        dataset = with_featuriser(dataset, featurize, collected)
    if dataset.featurize or any(dataset.schema.nodes == layout.nodes for layout in (PYG, OGB)):
        return with_chemistry(dataset)
    if dataset.schema.join:
        from gnnvet.datasets.plain.joining import joined

        return joined(dataset)
    return dataset


def with_rebuild(dataset: Dataset, rebuild: Callable[[Any], Any] | None) -> Dataset:
    if rebuild is None:
        return dataset
    if dataset.featurize:
        raise InputError("featurize makes every edited molecule anew, so there is no place for rebuild; give one")
    from gnnvet.gnn.pyg import graphwise

    return replace(dataset, rebuild=graphwise(rebuild, dataset.graphs), code=(rebuild,))


def subset(dataset: Dataset, index: Array) -> Dataset:
    """Some of the graphs, under the tolerances of all."""
    rows = {
        name: value[index]
        for name in ("labels", "values", "names", "captions")
        if (value := getattr(dataset, name)) is not None
    }
    columns = {name: column[index] for name, column in dataset.columns.items()}
    part = replace(
        dataset, graphs=dataset.graphs.take(index), schema=dataset.fitted, columns=columns, node_names=None, **rows
    )
    return with_chemistry(part) if dataset.faults else _completed(part, None) if dataset.mend else part


def to_pyg(data: Data, *, schema: Schema | str | Path | None = None) -> list[Any]:
    """The graphs as a list of PyG ``Data``, with the features that gnnvet would show a model."""
    from gnnvet.gnn import pyg

    dataset = load_data(data, schema=schema)
    if dataset.values is None and (dataset.labels is None or dataset.labelled.all()):
        return pyg.to_pyg(dataset.graphs, dataset.labels)
    y = np.where(dataset.labelled, dataset.labels, np.nan) if dataset.values is None else dataset.values  # type: ignore[arg-type]
    return pyg.to_pyg(dataset.graphs, y.astype(np.float32))
