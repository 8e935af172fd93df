"""A table of nodes, or a folder with tables of nodes, edges and graphs."""

from dataclasses import replace
from pathlib import Path

from gnnvet.datasets.plain.assembly import GRAPH, SOURCE, TARGET, Part, assembled
from gnnvet.datasets.tables import SUFFIXES, Required, key, read_table
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema

NODE_TABLES = ("nodes", "cells", "points")


def table_in(folder: Path, *stems: str) -> Path | None:
    found = sorted(path for path in folder.iterdir() if path.stem.lower() in stems and path.suffix.lower() in SUFFIXES)
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def graph_column(schema: Schema) -> tuple[str, ...]:
    return (GRAPH[0], schema.graph) if schema.graph else GRAPH


def read_part(path: Path, required: Required, schema: Schema) -> Part:
    with blamed_on(path):
        table = read_table(path, required)
    if (own := key(schema.graph)) in table.cells:
        table = replace(table, cells=table.cells | {GRAPH[0]: table.cells[own]}, titles={GRAPH[0]: own, **table.titles})
    return Part(table, path)


def read_tables(nodes: Path, folder: Path | None, schema: Schema) -> Dataset:
    edges, graphs = (None, None) if folder is None else (table_in(folder, "edges"), table_in(folder, "graphs"))
    return assembled(
        read_part(nodes, [graph_column(schema)], schema),
        read_part(edges, [SOURCE, TARGET], schema) if edges else None,
        read_part(graphs, [graph_column(schema)], schema) if graphs else None,
        schema,
        nodes.stem if folder is None else folder.resolve().name,
    )
