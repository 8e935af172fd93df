"""Lays a drawing out on a square of 200 units: where each node goes, and what it looks like."""

from dataclasses import dataclass
from importlib.util import find_spec
from string import hexdigits

import numpy as np
from PIL import ImageColor

from gnnvet.arrays import Array
from gnnvet.datasets.molecules.layouts import is_chemical
from gnnvet.graphs.schema import Schema
from gnnvet.validation.results import Drawing, DrawnNode

SIDE = 200
_PALETTE = (
    "#d9d9d9",
    "#f4a582",
    "#a6dba0",
    "#f7f7f7",
    "#92c5de",
    "#c2a5cf",
    "#dfc27d",
    "#fee08b",
    "#80cdc1",
    "#f1b6da",
)
_STROKES = {"double": 2, "triple": 3}


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    radius: float
    corners: str
    """The points of a polygon; empty for a circle."""
    fill: str
    label: str
    variable: str
    title: str
    changed: bool = False
    dark: bool = False
    """Whether the label must be light."""


@dataclass(frozen=True)
class Line:
    start: tuple[float, float]
    end: tuple[float, float]
    strokes: list[tuple[float, float]]
    """The offset of each of a multiple bond's strokes."""
    matched: bool
    title: str
    changed: bool


@dataclass(frozen=True)
class Picture:
    marks: list[Mark]
    lines: list[Line]
    figure: bool
    """Whether the nodes are objects in a unit square, drawn to scale."""
    image: str = ""
    """A data URL that stands in for the marks and lines."""


def picture(schema: Schema, drawing: Drawing, like: Drawing | None = None) -> Picture:
    """An edited graph is laid out ``like`` the original, if it has the same nodes."""
    like = like if like is not None and len(like.nodes) == len(drawing.nodes) else drawing
    if is_chemical(schema) and find_spec("rdkit"):
        from gnnvet.report.molecule import skeleton

        return Picture([], [], False, skeleton(drawing, like))
    figure = schema.has_positions and all(
        all(isinstance(value := node.values.get(name), float) and 0 <= value <= 1 for name in ("x", "y", "size"))
        for node in drawing.nodes
    )
    places = _places(drawing if schema.has_positions else like, schema, figure).round(1)
    labelled = any(isinstance(value, str) for node in drawing.nodes for value in node.values.values())
    radius = float(np.clip(36 / np.sqrt(len(places)), 5, 11 if labelled else 7))
    marks = [
        _mark(node, place, float(node.values["size"]) * SIDE / 2 if figure else radius, schema)
        for node, place in zip(drawing.nodes, places, strict=True)
    ]
    lines = []
    for edge in drawing.edges:
        start, end = places[list(edge.ends)]
        across = np.array([start[1] - end[1], end[0] - start[0]]) / max(float(np.hypot(*(end - start))), 1e-9)
        count = _STROKES.get(str(edge.values.get("bond")).lower(), 1)
        strokes = [tuple((across * 2.6 * (i - (count - 1) / 2)).round(1).tolist()) for i in range(count)]
        lines.append(
            Line(tuple(start.tolist()), tuple(end.tolist()), strokes, edge.matched, _title(edge.values), edge.changed)
        )
    return Picture(marks, lines, figure)


def _title(values: dict[str, str | float]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())


def _places(drawing: Drawing, schema: Schema, figure: bool) -> Array:
    if schema.has_positions:
        places = np.array([[node.values["x"], node.values["y"]] for node in drawing.nodes], dtype=float)
        if not schema.nodes["y"].down:
            places[:, 1] = 1 - places[:, 1]
        if figure:
            return places * SIDE
    else:
        places = _layout(drawing)
    centre, extent = (places.min(axis=0) + places.max(axis=0)) / 2, np.ptp(places, axis=0).max()
    return SIDE / 2 + (places - centre) * (SIDE - 44) / (extent or 1)


def _layout(drawing: Drawing) -> Array:
    """Kamada and Kawai's springs. They start from classical scaling, which leaves rings untangled."""
    import networkx as nx

    graph = nx.empty_graph(len(drawing.nodes))
    graph.add_edges_from(edge.ends for edge in drawing.edges)
    lengths = nx.floyd_warshall_numpy(graph)
    # Separate fragments are held at a finite distance, or they would shrink the rest to a dot.
    lengths[np.isinf(lengths)] = lengths[np.isfinite(lengths)].max() / 2 + 2
    centring = np.eye(len(graph)) - 1 / len(graph)
    values, vectors = np.linalg.eigh(-centring @ lengths**2 @ centring / 2)
    start = (vectors * np.sqrt(values.clip(0)))[:, -2:] + np.random.default_rng(0).normal(0, 0.05, (len(graph), 2))
    distances = {node: dict(enumerate(row)) for node, row in enumerate(lengths)}
    return np.array(list(nx.kamada_kawai_layout(graph, dist=distances, pos=dict(enumerate(start))).values()))


def _mark(node: DrawnNode, place: Array, radius: float, schema: Schema) -> Mark:
    categories = [name for name, value in node.values.items() if isinstance(value, str)]
    colour, shape = str(node.values.get("color", "")).lower(), node.values.get("shape")
    fill, label = _PALETTE[0], ""
    if colour in ImageColor.colormap or (
        colour.startswith("#") and len(colour) == 7 and set(colour[1:]) <= set(hexdigits)
    ):
        fill, label = colour, colour[:1].strip("#")
    elif categories:
        name, value = categories[0], str(node.values[categories[0]])
        fill = _PALETTE[(*schema.nodes[name].values, value).index(value) % len(_PALETTE)]
        label = value.capitalize()[:2]
    dark = int(str(ImageColor.getcolor(fill, "L"))) < 110
    corners = outline(str(shape), place, radius)
    return Mark(
        float(place[0]),
        float(place[1]),
        round(radius, 1),
        corners,
        fill,
        label,
        node.variable,
        _title(node.values),
        node.changed,
        dark,
    )


def outline(shape: str, place: Array, radius: float) -> str:
    """The points of a triangle or a square; nothing for other shapes."""
    sides = {"triangle": 3, "square": 4}.get(shape.lower(), 0)
    angles = np.pi / 2 + np.pi * (1 + 2 * np.arange(sides)) / max(sides, 1)
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in place + radius * np.stack([np.cos(angles), np.sin(angles)], axis=1))
