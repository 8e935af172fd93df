"""Relevance on disk: gnnvet's own safetensors file, or a table."""

import csv
import re
from hashlib import blake2b
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.graph_files import as_arrays, as_graphs, below, packed, unpacked
from gnnvet.datasets.plain.assembly import GRAPH, SOURCE, TARGET, places
from gnnvet.datasets.tables import SUFFIXES, TEXT, Table, read_table
from gnnvet.errors import InputError
from gnnvet.files import blamed_on, require_format, write_files
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import PARTS, Parts, Prototypes, Relevance

FORMAT = 1
_FIELDS = ("node_ptr", "edge_ptr", "nodes", "edges", "features", "targets")


def _digest(graphs: GraphSet) -> str:
    return blake2b("".join(graphs.fingerprints()).encode(), digest_size=16).hexdigest()


def write_relevance(relevance: Relevance, dataset: Dataset, path: Path) -> None:
    content: str | bytes
    graphs = dataset.graphs
    if path.suffix.lower() == ".parquet":
        raise InputError(f"{path}: relevance is written as .csv, .tsv or safetensors")
    if path.suffix.lower() in SUFFIXES:
        text = StringIO()
        writer = csv.writer(text, delimiter="\t" if path.suffix.lower() == ".tsv" else ",", lineterminator="\n")
        writer.writerow(["graph_id", "node", "source", "target", "weight"])
        names = np.arange(1, len(graphs) + 1) if dataset.names is None else _inert(dataset.names)
        ids = np.arange(1, graphs.node_ptr[-1] + 1) if dataset.node_names is None else _inert(dataset.node_names)
        nodes = zip(names[graphs.node_graph].tolist(), ids.tolist(), relevance.nodes, strict=True)
        writer.writerows((graph, node, "", "", weight) for graph, node, weight in nodes)
        edges = zip(names[graphs.edge_graph].tolist(), ids[graphs.edge_index.T].tolist(), relevance.edges, strict=True)
        writer.writerows((graph, "", *ends, weight) for graph, ends, weight in edges)
        content = text.getvalue()
    else:
        content = packed(
            relevance_arrays(relevance), {"format": str(FORMAT), "source": relevance.source, "graphs": _digest(graphs)}
        )
    write_files(path.parent, {path.name: content})


def _inert(ids: Array) -> Array:
    """A spreadsheet would run an id that starts like a formula."""
    return np.array([f"'{text}" if re.match(r"[=@]|[-+](?!\d+$)", text) else text for text in ids.tolist()], dtype=TEXT)


def relevance_arrays(relevance: Relevance) -> dict[str, Array]:
    arrays = {name: getattr(relevance, name) for name in _FIELDS}
    arrays |= {f"{name}.{key}": value for name, parts in relevance.parts.items() for key, value in vars(parts).items()}
    if relevance.prototypes is not None:
        graphs, arrays["prototypes.targets"], arrays["prototypes.probabilities"] = relevance.prototypes
        arrays |= {f"prototypes.{key}": array for key, array in as_arrays(graphs).items()}
    return arrays


def stored_relevance(arrays: dict[str, Array], source: str) -> Relevance:
    further: dict[str, Any] = {name: Parts(**own) for name in PARTS if (own := below(arrays, name))}
    if own := below(arrays, "prototypes"):
        further["prototypes"] = Prototypes(as_graphs(own), own["targets"], own["probabilities"])
    return Relevance(source, **further, **{name: arrays[name] for name in _FIELDS if name in arrays})  # type: ignore[arg-type]


def read_relevance(path: Path, dataset: Dataset) -> Relevance:
    """A folder stands for the ``edge_weights.csv`` in it."""
    path = path / "edge_weights.csv" if path.is_dir() else path
    with blamed_on(path):
        if not path.exists():
            raise InputError("no such file")
        return (
            _from_table(path, dataset) if path.suffix.lower() in SUFFIXES else _from_safetensors(path, dataset.graphs)
        )


def _from_safetensors(path: Path, graphs: GraphSet) -> Relevance:
    arrays, metadata = unpacked(path)
    if "graphs" not in metadata or not arrays.keys() >= set(_FIELDS[:4]):
        raise InputError("not a relevance file that gnnvet explain wrote; a table must end in .csv or .tsv")
    require_format(metadata.get("format"), FORMAT)
    if metadata["graphs"] != _digest(graphs):
        raise InputError("this relevance was made for other graphs")
    return stored_relevance(arrays, metadata["source"])


def _from_table(path: Path, dataset: Dataset) -> Relevance:
    graphs, table = dataset.graphs, read_table(path, [GRAPH, ("weight", "relevance", "score")])
    for names in (("node", "node_id", "cell_id"), SOURCE, TARGET):
        table = table.renamed(table.find(*names) or "", names[0])
    has_edges = table.cells.keys() >= {"source", "target"}
    if "node" not in table.cells and not has_edges:
        raise InputError("it needs the columns source and target, for edges, or the column node")
    if not len(table):
        raise InputError("it has no rows")
    total = int(graphs.node_ptr[-1])
    on_node = ~table.missing("node") | (not has_edges) if "node" in table.cells else np.zeros(len(table), dtype=bool)
    nodes, edges = np.zeros(total), np.zeros(graphs.edge_index.shape[1])
    if on_node.any():
        rows = table.where(on_node)
        nodes = _spread(rows, _nodes(rows, "node", dataset), np.arange(total)[None], "node")
    if not on_node.all():
        rows = table.where(~on_node) if on_node.any() else table
        given = _nodes(rows, "source", dataset) * total + _nodes(rows, "target", dataset)
        edges = _spread(rows, given, graphs.edge_index * total + graphs.edge_index[::-1], "edge")
    return Relevance(path.name, graphs.node_ptr, graphs.edge_ptr, nodes, edges)


def _nodes(rows: Table, column: str, dataset: Dataset) -> Array:
    """By the ids of the data's own tables, if it came from such."""
    graphs = dataset.graphs
    if dataset.names is not None and dataset.node_names is not None:
        known = _inert(dataset.names)[graphs.node_graph] + "\n" + _inert(dataset.node_names)
        index = places(_inert(rows.ids(GRAPH[0])) + "\n" + _inert(rows.ids(column)), known.tolist())
        if (row := int(index.argmin())) >= 0 > index[row]:
            raise InputError(
                f"line {rows.lines[row]}: graph {rows.cells[GRAPH[0]][row]} has no node {rows.cells[column][row]}"
            )
        return index
    graph, node = rows.numbers("graph_id"), rows.numbers(column)
    index = (node - 1).clip(0, len(graphs.node_graph) - 1).astype(np.int64)
    stray = (index + 1 != node) | (graphs.node_graph[index] + 1 != graph)
    if stray.any():
        row = int(stray.argmax())
        raise InputError(
            f"line {rows.lines[row]}: graph {graph[row]:.15g} has no node {node[row]:.15g}; "
            "graphs and nodes count from 1, nodes across the whole data set"
        )
    return index


def _spread(rows: Table, given: Array, keys: Array, what: str) -> Array:
    """The weight of each element by its first key that is given, else 0. An edge's second key is its reverse."""
    absent = ~np.isin(given, keys)
    if absent.any():
        raise InputError(f"line {rows.lines[int(absent.argmax())]}: the data has no such {what}")
    weights = rows.numbers("weight")
    known, first, inverse = np.unique(given, return_index=True, return_inverse=True)
    clash = weights[first][inverse] != weights
    if clash.any():
        raise InputError(f"line {rows.lines[int(clash.argmax())]}: this {what} already has another weight")
    found = np.zeros(keys.shape[1])
    for key in keys[::-1]:
        place = np.searchsorted(known, key).clip(max=len(known) - 1)
        found = np.where(known[place] == key, weights[first[place]], found)
    return found
