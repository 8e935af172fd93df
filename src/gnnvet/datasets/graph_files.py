"""Graphs as named arrays, and a data set as one safetensors file."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.files import blamed_on, require_format
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema

FORMAT = 1
_STRUCTURE, _LEVELS = ("node_ptr", "edge_ptr", "edge_index"), ("nodes", "edges", "extras")


def below(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(f"{prefix}."): array for name, array in arrays.items() if name.startswith(f"{prefix}.")}


def as_arrays(graphs: GraphSet) -> dict[str, Array]:
    fields = {f"{level}.{key}": array for level in _LEVELS for key, array in getattr(graphs, level).items()}
    return {key: getattr(graphs, key) for key in _STRUCTURE} | fields


def as_graphs(arrays: Mapping[str, Array]) -> GraphSet:
    nodes, edges, extras = (below(arrays, level) for level in _LEVELS)
    return GraphSet(arrays["node_ptr"], arrays["edge_ptr"], arrays["edge_index"], nodes, edges, extras)


def packed(arrays: Mapping[str, Array | None], metadata: dict[str, str]) -> bytes:
    return save({name: np.ascontiguousarray(array) for name, array in arrays.items() if array is not None}, metadata)


def unpacked(path: Path) -> tuple[dict[str, Array], dict[str, str]]:
    """Nothing, if it is no safetensors file."""
    try:
        with safe_open(path, framework="numpy") as file:
            return {name: file.get_tensor(name) for name in file.keys()}, file.metadata() or {}  # noqa: SIM118
    except SafetensorError:
        return {}, {}


def dataset_file(dataset: Dataset) -> bytes:
    arrays = {**as_arrays(dataset.graphs), "labels": dataset.labels, "values": dataset.values}
    return packed(arrays, {"format": str(FORMAT), "schema": json.dumps(dataset.schema.to_dict())})


def read_dataset_file(path: Path, schema: Schema) -> Dataset:
    with blamed_on(path):
        arrays, metadata = unpacked(path)
        if "schema" not in metadata or not arrays.keys() >= set(_STRUCTURE):
            raise InputError("not a file of graphs that gnnvet repair wrote")
        require_format(metadata.get("format"), FORMAT)
        own = (
            schema.model_copy(update={"group": "", "join": ""})
            if schema.nodes
            else Schema(**json.loads(metadata["schema"]))
        )
        return Dataset(as_graphs(arrays), arrays.get("labels"), own, path.stem, values=arrays.get("values"))
