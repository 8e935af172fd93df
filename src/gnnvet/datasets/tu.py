"""Folders in the text format of the TUDataset collection (Morris et al. 2020)."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gnnvet.arrays import Array, group
from gnnvet.errors import InputError
from gnnvet.files import blamed_on, read_text
from gnnvet.graphs.dataset import TRENDS, Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Attribute, Schema

MAX_LABELS = 1000


def tu_files(folder: Path) -> dict[str, Path]:
    """The files of the folder's data set by their part of the name ("a", "node_labels"); empty if there is none."""
    files = {path.name.lower(): path for path in sorted(folder.iterdir()) if not path.name.startswith(".")}
    stems = [name.removesuffix("a.txt") for name in files if name.endswith("_a.txt")]
    if len(stems) > 1:
        raise InputError(f"{folder} holds several data sets ({', '.join(stems)}); give each its own folder")
    ours = (name for name in files if stems and name.startswith(stems[0]) and name.endswith(".txt"))
    return {name[len(stems[0]) : -4]: files[name] for name in ours}


def read_tu(folder: Path, schema: Schema, task: int | None = None) -> Dataset:
    files = tu_files(folder)
    if "graph_indicator" not in files:
        raise InputError(f"{folder}: there is {files['a'].name} but no {files['a'].name[:-5]}graph_indicator.txt")
    ids, node_graph = np.unique(_read(files["graph_indicator"], width=1)[:, 0], return_inverse=True)
    edges = _read(files["a"], width=2) - 1
    with blamed_on(files["graph_indicator"]):
        if (np.diff(node_graph) < 0).any():
            raise InputError(f"node {np.argmax(np.diff(node_graph) < 0) + 2} is out of order; sort the nodes by graph")
        if (np.diff(ids) > 1).any():
            raise InputError(f"graph {ids[np.argmax(np.diff(ids) > 1)] + 1} has no node")
    with blamed_on(files["a"]):
        stray = ((edges < 0) | (edges >= len(node_graph))).any(axis=1)
        if stray.any():
            raise InputError(f"edge {stray.argmax() + 1} names a node outside 1 to {len(node_graph)}")
        across = node_graph[edges[:, 0]] != node_graph[edges[:, 1]]
        if across.any():
            raise InputError(f"edge {across.argmax() + 1} joins nodes of two different graphs")
    order, edge_ptr = group(node_graph[edges[:, 0]], len(ids))

    node_fields, nodes = _features(files, "node", len(node_graph), schema.nodes)
    edge_fields, edge_attributes = _features(files, "edge", len(edges), schema.edges)
    labels, classes, rows = None, schema.classes, (len(ids), "graphs")
    numbers = "graph_attributes" in files and ("graph_labels" not in files or set(classes) == set(TRENDS))
    if "graph_labels" in files and not numbers:
        codes = _targets(files["graph_labels"], rows, task, whole=True)
        with blamed_on(files["graph_labels"]):
            present = np.unique(codes)
            if len(present) == len(classes) and not set(map(str, present)) <= set(classes):
                codes = np.searchsorted(present, codes)
            classes = classes or tuple(map(str, present))
            labels = _indices(codes, classes, "classes")
    graphs = GraphSet(
        group(node_graph, len(ids))[1],
        edge_ptr,
        np.ascontiguousarray(edges[order].T),
        {"x": np.ones((len(node_graph), 1), dtype=np.float32)} | node_fields,
        {source: values[order] for source, values in edge_fields.items()},
    )
    nodes = nodes if "x" in node_fields else nodes | {"constant": Attribute(type="opaque")}
    named = schema.model_copy(update={"nodes": nodes, "edges": edge_attributes, "classes": classes})
    with blamed_on(folder):
        dataset = Dataset(graphs, labels, named, folder.resolve().name)
    return dataset.as_regression(_targets(files["graph_attributes"], rows, task, whole=False)) if numbers else dataset


def _targets(path: Path, rows: tuple[int, str], task: int | None, *, whole: bool) -> Array:
    table = _read(path, rows=rows, whole=whole)
    if table.shape[1] > 1 and not (task is not None and 0 <= task < table.shape[1]):
        raise InputError(f"{path}: each line has {table.shape[1]} numbers; choose one as the task, counting from 0")
    return table[:, task if table.shape[1] > 1 else 0]


def _read(path: Path, *, width: int = 0, rows: tuple[int, str] | None = None, whole: bool = True) -> Array:
    with blamed_on(path):
        text = read_text(path).replace('"', "")
        if ";" in text or "\t" in text:
            text = re.sub(r"(?<=\d),(?=\d)", ".", text)
        text = re.sub(r",?\t|;", ",", text)
        # Separators at the end of a line, or alone on it, are what a spreadsheet leaves of empty cells.
        lines = [line.rstrip(", ") for line in text.split("\n")]
        separator = "," if any("," in line for line in lines) else None
        if not any(lines):
            raise InputError("it is empty")
        try:
            table = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
        except ValueError as error:
            raise InputError(_first_fault(lines, separator) or str(error)) from error
        if width and table.shape[1] != width:
            raise InputError(f"each line has {table.shape[1]} numbers, but it should have {width}")
        if rows and len(table) != rows[0]:
            raise InputError(f"it has {len(table)} lines, but there are {rows[0]} {rows[1]}")
        bad = (~np.isfinite(table) | (whole & (table != table.round()))).any(axis=1)
        if bad.any():
            problem = "a fraction" if np.isfinite(table[bad.argmax()]).all() else "NaN or infinity"
            raise InputError(f"row {bad.argmax() + 1} holds {problem}")
    return table.astype(np.int64) if whole else table


def _first_fault(lines: list[str], separator: str | None) -> str | None:
    rows = [(number, line.split(separator)) for number, line in enumerate(lines, 1) if line]
    for number, cells in rows:
        for cell in cells:
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell.strip(), re.ASCII):
                return f"line {number}: {cell[:40]!r} is not a number"
        if len(cells) != len(rows[0][1]):
            return f"line {number} has {len(cells)} numbers, but line {rows[0][0]} has {len(rows[0][1])}"
    return None


def _indices(codes: Array, names: tuple[str, ...], what: str) -> Array:
    """Each code's place among the names: the name that is this number, else the place counted from 0 or from 1."""
    present, inverse = np.unique(codes, return_inverse=True)
    if set(map(str, present)) <= set(names):
        return np.array([names.index(str(code)) for code in present], dtype=np.int64)[inverse]
    start = 1 if present[0] >= 1 and present[-1] == len(names) else 0
    if present[0] < 0 or present[-1] - start >= len(names):
        raise InputError(
            f"the schema does not fit: it names {len(names)} {what}, "
            f"but the codes run from {present[0]} to {present[-1]}"
        )
    return codes - start


def _features(
    files: Mapping[str, Path], level: str, count: int, declared: Mapping[str, Attribute]
) -> tuple[dict[str, Array], dict[str, Attribute]]:
    """Features in the schema's order. Without one, the attributes come first and the labels last, as in PyG."""
    rows = (count, f"{level}s")
    measured, coded = np.zeros((count, 0)), np.zeros((count, 0), dtype=np.int64)
    if f"{level}_attributes" in files:
        measured = _read(files[f"{level}_attributes"], rows=rows, whole=False)
    if f"{level}_labels" in files:
        coded = _read(files[f"{level}_labels"], rows=rows)
    declared = {name: a for name, a in declared.items() if (name, a.type) != ("constant", "opaque")}
    attributes = declared or _unnamed(measured, coded, "" if level == "node" else "edge_")
    categories = [name for name, attribute in attributes.items() if attribute.categorical]
    width = sum(attribute.width for attribute in attributes.values() if not attribute.categorical)
    if (len(categories), width) != (coded.shape[1], measured.shape[1]):
        raise InputError(
            f"the schema does not fit {files['a'].parent}: it describes {len(categories)} categorical and {width} "
            f"numeric {level} columns, but the files have {coded.shape[1]} and {measured.shape[1]}"
        )
    fields: dict[str, list[Array]] = {}
    start = 0
    for name, attribute in attributes.items():
        parts = fields.setdefault(attribute.source or ("x" if level == "node" else "edge_attr"), [])
        if attribute.categorical:
            with blamed_on(files[f"{level}_labels"]):
                codes = _indices(coded[:, categories.index(name)], attribute.values, f"values of {name!r}")
            parts.append(attribute.encode(codes))
        else:
            parts.append(measured[:, start : start + attribute.width])
            start += attribute.width
    return {key: np.concatenate(parts, axis=1, dtype=np.float32) for key, parts in fields.items()}, attributes


def _unnamed(measured: Array, coded: Array, prefix: str) -> dict[str, Attribute]:
    attributes = {f"{prefix}feature{i}": Attribute() for i in range(measured.shape[1])}
    for i, codes in enumerate(coded.T):
        if np.ptp(codes) >= MAX_LABELS:
            raise InputError(f"the labels run from {codes.min()} to {codes.max()}; the limit is {MAX_LABELS} values")
        values = tuple(map(str, range(codes.min(), codes.max() + 1)))
        attributes[f"{prefix}type{i or ''}"] = Attribute(type="category", values=values)
    return attributes
