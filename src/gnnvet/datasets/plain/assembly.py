"""Puts graphs together from a table of nodes, and perhaps one of edges and one of graphs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, group, offsets, ranks
from gnnvet.datasets.labels import LABELS, labelled
from gnnvet.datasets.plain.attributes import CONSTANT, features, guessed
from gnnvet.datasets.tables import TEXT, Table, categories, key
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Attribute, Schema

GRAPH = ("graph_id", "graph", "graph_name")
NODE = ("node_id", "node", "cell_id", "object_id", "id")
SOURCE, TARGET = ("source", "src", "from"), ("target", "dst", "to")
DEFAULT_JOIN = "knn:5"


class Part(NamedTuple):
    """A table, and the file to blame for it."""

    table: Table
    source: object


def places(wanted: Array, known: Sequence[str] | Array) -> Array:
    """Where each text stands among the known ones, or -1."""
    index = {text: i for i, text in enumerate(known)}
    return np.fromiter((index.get(text, -1) for text in wanted.tolist()), np.int64, len(wanted))


def _require(fine: Array, table: Table, problem: str, cells: Array) -> None:
    if not fine.all():
        raise InputError(f"line {table.lines[fine.argmin()]}: {problem.format(repr(str(cells[fine.argmin()])))}")


def assembled(nodes: Part, edges: Part | None, graphs: Part | None, schema: Schema, name: str) -> Dataset:
    """The tables of nodes and graphs have the column ``graph_id``, and that of edges ``source`` and ``target``."""
    with blamed_on(nodes.source):
        if not len(nodes.table):
            raise InputError("it has no rows")
        ids = nodes.table.ids(GRAPH[0])
        _require((ids != "") & (np.strings.lower(ids) != "total"), nodes.table, "{} is no name of a graph", ids)
        names = list(dict.fromkeys(ids.tolist()))
        order, node_ptr = group(owner := places(ids, names), len(names))
        table, owner = nodes.table.where(order), owner[order]
        rows, listed = _graph_rows(table, owner, node_ptr, schema), table.find(*NODE)
        columns = [column for column in table.cells if column not in (*rows.cells, listed)]
        attributes, left = (dict(schema.nodes), []) if schema.nodes else guessed(table, columns, True)
        if all(attribute.source for attribute in attributes.values()):
            attributes = {CONSTANT: Attribute(type="opaque")} | attributes
        fields = features(table, attributes, "x")
        node_names = None if listed is None else table.ids(listed)
    if graphs is not None:
        with blamed_on(graphs.source):
            rows = _with_rows(rows, graphs.table, names)
    schema = schema.model_copy(update={"nodes": attributes})
    found = GraphSet(node_ptr, np.zeros_like(node_ptr), np.zeros((2, 0), dtype=np.int64), fields)
    if edges is None:
        if not schema.has_positions:
            raise InputError(f"{nodes.source}: graphs need a table of edges beside it, or the columns x and y")
        schema = schema.model_copy(update={"join": schema.join or DEFAULT_JOIN})
    else:
        with blamed_on(edges.source):
            ends = _ends(edges.table, _Numbering(names, node_ptr, order, node_names))
            columns = [c for c in edges.table.cells if c not in (*GRAPH, key(schema.graph), "source", "target", "id")]
            own, unread = (dict(schema.edges), []) if schema.edges else guessed(edges.table, columns, False)
            own = {f"edge {title}" if title in attributes else title: attribute for title, attribute in own.items()}
            found, left = _with_edges(found, ends, _prefixed(edges.table), own), left + unread
            schema = schema.model_copy(update={"edges": own})
    with blamed_on((graphs or nodes).source):
        dataset = labelled(found, rows, schema, name)
    notes = [f"No feature is made of {', '.join(left)}: each is empty, or has too many different texts."] * bool(left)
    own_names = (ranks(owner) + 1).astype(TEXT) if node_names is None else node_names
    return replace(
        dataset,
        names=(ids := np.array(names, dtype=TEXT)),
        captions=ids,
        node_names=own_names,
        notes=(*dataset.notes, *notes),
    )


def _prefixed(edges: Table) -> Table:
    """A column may also go by "edge" and its title, which it gets where the nodes have one like it."""
    cells = {f"edge_{name}": column for name, column in edges.cells.items()} | edges.cells
    return replace(
        edges, cells=cells, titles={f"edge_{name}": t for name, t in edges.titles.items()} | {**edges.titles}
    )


def _graph_rows(nodes: Table, owner: Array, node_ptr: Array, schema: Schema) -> Table:
    """The columns that are the same throughout each graph describe the graph. As features they might leak the label."""
    declared, first = set(map(key, schema.nodes)), node_ptr[:-1][owner]
    constant = [name for name, cells in nodes.cells.items() if name not in declared and (cells == cells[first]).all()]
    named = [key(name) for name in (schema.label, schema.group) if name]
    for name in (name for name in (*named, *LABELS) if name in nodes.cells and name not in (*declared, *constant)):
        codes = categories(nodes.text(name))[1]
        # A column called class may also be the nodes' own. Then it changes within most graphs.
        if name in named or len(np.unique(owner[codes != codes[first]])) < len(node_ptr) / 2 - 1:
            _require(codes == codes[first], nodes, f"{name} changes within a graph, to {{}}", nodes.cells[name])
            constant.append(name)
    rows = nodes.where(node_ptr[:-1])
    return replace(
        rows, cells={name: rows.cells[name] for name in constant}, titles={n: rows.titles[n] for n in constant}
    )


def _with_rows(rows: Table, graphs: Table, names: list[str]) -> Table:
    ids = graphs.ids(GRAPH[0])
    place = places(ids, names)
    _require(place >= 0, graphs, "the graph {} has no node", ids)
    _require(places(ids, ids) == np.arange(len(ids)), graphs, "the graph {} is listed twice", ids)
    if len(ids) < len(names):
        raise InputError(f"the graph {names[np.setdiff1d(np.arange(len(names)), place)[0]]!r} has no row")
    graphs = graphs.where(np.argsort(place))
    return replace(graphs, cells=rows.cells | graphs.cells, titles={**rows.titles, **graphs.titles})


class _Numbering(NamedTuple):
    graphs: list[str]
    node_ptr: Array
    order: Array
    """The row in the file of each node."""
    nodes: Array | None


def _ends(edges: Table, numbering: _Numbering) -> Array:
    """Nodes go by their ids or else by their rows, from 0 or from 1: in their graph, if edges name that."""
    sizes, column = np.diff(numbering.node_ptr), edges.find(*GRAPH)
    graph = np.zeros(len(edges), dtype=np.int64) if column is None else places(edges.ids(column), numbering.graphs)
    owner = np.repeat(np.arange(len(sizes)), sizes)
    if column is not None:
        _require(graph >= 0, edges, "the graph {} has no node", edges.cells[column])
    cells = np.stack([edges.ids(end) for end in ("source", "target")])
    if numbering.nodes is not None:
        within = np.strings.add((owner * (column is not None)).astype(TEXT), " " + numbering.nodes)
        if len(set(known := within.tolist())) < len(known):
            twice = numbering.nodes[(places(within, known) != np.arange(len(known))).argmax()]
            raise InputError(f"two nodes have the id {twice!r}" + "; give the edges a column graph_id" * (not column))
        ends = np.stack([places(np.strings.add(graph.astype(TEXT), " " + end), known) for end in cells])
    else:
        rows = np.stack([edges.numbers(end) for end in ("source", "target")])
        count = np.full(len(edges), len(owner)) if column is None else sizes[graph]
        if len(edges) and rows.min() > 0 and (rows < count).all():
            raise InputError("it is not clear whether nodes count from 0 or from 1; give the nodes a column node_id")
        rows -= rows.min(initial=1) > 0
        valid = (rows >= 0) & (rows < count) & (rows == rows.round())
        place = np.where(valid, rows, 0).astype(np.int64)
        ends = np.where(
            valid, np.argsort(numbering.order)[place] if column is None else place + numbering.node_ptr[graph], -1
        )
    for end, text in zip(ends, cells, strict=True):
        _require(end >= 0, edges, "there is no node {}", text)
    _require(owner[ends[0]] == owner[ends[1]], edges, "the node {} is in another graph", cells[1])
    return ends


def _with_edges(graphs: GraphSet, ends: Array, table: Table, attributes: dict[str, Attribute]) -> GraphSet:
    """Each edge goes both ways, whether it is listed once or twice."""
    both = np.hstack([ends, ends[::-1]])
    _, first, link = np.unique(both[0] * graphs.node_ptr[-1] + both[1], return_index=True, return_inverse=True)
    fields = {
        source: np.vstack([values, values]) for source, values in features(table, attributes, "edge_attr").items()
    }
    for values in fields.values():
        same = (values == values[first[link]]).all(axis=1).reshape(2, -1).all(axis=0)
        _require(
            same,
            table,
            "the edge from {} is listed before with other values; rules see one edge",
            table.cells["source"],
        )
    edge_ptr = offsets(np.bincount(graphs.node_graph[both[0, first]], minlength=len(graphs)))
    edges = {source: values[first] for source, values in fields.items()}
    return replace(graphs, edge_ptr=edge_ptr, edge_index=both.take(first, axis=1), edges=edges)
