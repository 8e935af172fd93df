"""networkx graphs and GraphML files, by way of tables."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import networkx as nx
import numpy as np

from gnnvet.datasets.plain.assembly import GRAPH, NODE, Part, assembled
from gnnvet.datasets.plain.files import graph_column, read_part, table_in
from gnnvet.datasets.tables import Table, as_cells, key
from gnnvet.errors import InputError
from gnnvet.files import blamed_on, require_size
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema

MAX_GRAPHML = 200_000_000
"""Bytes in one file. As a tree in memory it takes ten times as much."""


def _flat(attributes: Mapping[Any, Any]) -> Iterator[tuple[str, Any]]:
    """A vector gets a column for each entry, and ``pos`` the columns x, y and z."""
    for name, value in attributes.items():
        if isinstance(value, Mapping):
            continue
        if np.ndim(value) == 0:
            yield str(name), value
        else:
            values = np.ravel(value).tolist()
            titles = "xyz" if name == "pos" and len(values) <= 3 else (f"{name}_{i}" for i in range(len(values)))
            yield from zip(titles, values, strict=False)


def _part(rows: Sequence[dict[str, Any]], what: str, *needed: str) -> Part:
    titles = {key(title): title for title in dict.fromkeys((*needed, *(title for row in rows for title in row)))}
    cells = {name: as_cells([row.get(title) for row in rows]) for name, title in titles.items()}
    return Part(Table(np.arange(1, len(rows) + 1), cells, titles), f"the {what}, listed one to a line")


def from_networkx(graphs: Mapping[str, Any], schema: Schema, name: str, rows: Part | None = None) -> Dataset:
    """The attributes of a graph as a whole hold its label. Directions are not kept."""
    nodes, edges, own = [], [], []
    for title, graph in graphs.items():
        if not isinstance(graph, nx.Graph) or not len(graph):
            raise InputError(f"graph {title} is not a networkx graph with at least one node")
        at, defaults = {GRAPH[0]: title}, [graph.graph.get(f"{part}_default", {}) for part in ("node", "edge")]
        whole = dict(_flat(graph.graph))
        own.append(({"label": whole["y"]} if "y" in whole else {}) | whole | at)
        nodes += [dict(_flat(defaults[0] | values)) | at | {NODE[0]: str(node)} for node, values in graph.nodes(True)]
        edges += [
            dict(_flat(defaults[1] | values)) | at | {"source": str(a), "target": str(b)}
            for a, b, values in graph.edges(data=True)
        ]
    joined = _part(edges, "edges", GRAPH[0], "source", "target") if edges or not schema.join else None
    return assembled(_part(nodes, "nodes"), joined, rows or _part(own, "graphs"), schema, name)


def read_graphml(files: Iterable[Path], folder: Path | None, schema: Schema) -> Dataset:
    """A file has one graph, named like the file, or several. A table of graphs in the folder may hold the labels."""
    graphs: dict[str, Any] = {}
    for path in files:
        with blamed_on(path):
            require_size(path, MAX_GRAPHML)
            try:
                found = list(nx.readwrite.graphml.GraphMLReader()(path=path))
            except (ParseError, nx.NetworkXError, KeyError) as error:
                raise InputError(f"not valid GraphML: {error}") from error
            if not found:
                raise InputError("it holds no graph in GraphML's namespace")
        graphs |= {f"{path.stem} {i}" if len(found) > 1 else path.stem: graph for i, graph in enumerate(found, 1)}
    table = folder and table_in(folder, "graphs")
    rows = read_part(table, [graph_column(schema)], schema) if table else None
    return from_networkx(graphs, schema, folder.resolve().name if folder else path.stem, rows)
