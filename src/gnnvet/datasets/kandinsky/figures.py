"""Figures, and the complete graphs that stand for them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, gather, offsets, owners
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Attribute, Schema, blocks

SHAPES = ("circle", "square", "triangle")
COLORS = {"red": (255, 0, 0), "yellow": (255, 255, 0), "blue": (0, 0, 255)}
CLASSES = {"true": "true", "false": "false", "counterfactual": "false"}
"""The class of each folder."""
MAX_OBJECTS = 500
_PAIR_FEATURES, _AXIS = 7, 0.5


class Object(NamedTuple):
    """A shape inside a circle of diameter ``size`` around (x, y)."""

    shape: str
    color: str
    size: float
    x: float
    y: float


Figure = tuple[Object, ...]


def as_dataset(figures: Mapping[str, Sequence[Figure]], schema: Schema, name: str) -> Dataset:
    """One complete graph for each figure. Its edges carry the relative geometry and appearance of the pair."""
    listed = [figure for folder in figures.values() for figure in folder]
    objects = [thing for figure in listed for thing in figure]
    schema = _complete(schema, objects)
    parts = []
    for attribute_name, attribute in schema.nodes.items():
        values = [getattr(thing, attribute_name) for thing in objects]
        if attribute.categorical:
            names = {value: find_name(value, attribute.values) for value in sorted(set(values))}
            if missing := [value for value, found in names.items() if found is None]:
                raise InputError(f"{unknown(attribute_name, missing[0], attribute.values)}. A schema can list others")
            values = [attribute.values.index(str(names[value])) for value in values]
        parts.append(attribute.encode(np.array(values, dtype=np.float64)))

    node_ptr = offsets(np.array([len(figure) for figure in listed]))
    target, ptr = gather(node_ptr, owners(node_ptr))
    source = owners(ptr)
    sizes = np.diff(node_ptr)
    edge_index = np.stack([source, target])[:, source != target].copy()
    x = np.concatenate(parts, axis=1, dtype=np.float32)
    rebuild = partial(_with_pair_features, schema)
    graphs = rebuild(GraphSet(node_ptr, offsets(sizes * (sizes - 1)), edge_index, {"x": x}))
    labels = np.array([schema.class_index(CLASSES[folder]) for folder, part in figures.items() for _ in part])
    return Dataset(graphs, labels, schema, name, rebuild, _apart)


def recognised(dataset: Dataset) -> Dataset:
    """Figures that come back from PyG get their ``rebuild`` back. Other data stays as it is."""
    schema, graphs = dataset.schema, dataset.graphs
    if schema.nodes.keys() != set(Object._fields) or graphs.edges.keys() != {"edge_attr"} or "x" not in graphs.nodes:
        return dataset
    shapes = (graphs.nodes["x"].shape[1:], graphs.edges["edge_attr"].shape[1:])
    if shapes != ((sum(attribute.width for attribute in schema.nodes.values()),), (_PAIR_FEATURES,)):
        return dataset
    rebuild = partial(_with_pair_features, schema)
    same = np.allclose(rebuild(graphs).edges["edge_attr"], graphs.edges["edge_attr"], atol=1e-6)
    return replace(dataset, rebuild=rebuild, plausible=_apart) if same else dataset


def _complete(schema: Schema, objects: Sequence[Object]) -> Schema:
    """The user's schema where there is one, with what holds for all Kandinsky figures filled in."""

    mixed = sorted({thing.color for thing in objects if thing.color.startswith("#")})
    defaults = {
        "shape": Attribute(type="category", values=SHAPES),
        "color": Attribute(type="category", values=(*COLORS, *mixed)),
        "size": Attribute(),
        "x": Attribute(mirror=_AXIS),
        "y": Attribute(mirror=_AXIS, down=True),
    }
    for name, attribute in schema.nodes.items():
        if name not in defaults:
            raise InputError(f"the schema does not fit: {unknown('attribute of a figure', name, defaults)}")
        if attribute.type != defaults[name].type:
            raise InputError(f"the schema does not fit: a figure's {name} has the type {defaults[name].type}")
    edges = {"pair": Attribute(type="opaque", columns=_PAIR_FEATURES)}
    if schema.edges.keys() - edges.keys():
        raise InputError("the schema does not fit: the edges of a figure have no attributes to name")
    order = schema.nodes if len(schema.nodes) == len(defaults) else defaults
    own = {name: attribute.model_dump(exclude_unset=True) for name, attribute in schema.nodes.items()}
    nodes = {name: defaults[name].model_copy(update=own.get(name)) for name in order}
    return schema.model_copy(update={"nodes": nodes, "edges": edges, "classes": schema.classes or ("false", "true")})


def _with_pair_features(schema: Schema, graphs: GraphSet) -> GraphSet:
    values = {name: a.decode(graphs.nodes["x"][:, span]) for name, a, _, span in blocks(schema.nodes, "x")}
    a, b = graphs.edge_index
    apart = {name: np.abs(column[a] - column[b]) for name, column in values.items()}
    features = [
        apart["x"],
        apart["y"],
        np.hypot(apart["x"], apart["y"]),
        np.abs((values["x"][a] + values["x"][b]) / 2 - _AXIS),
        apart["size"],
        apart["shape"] == 0,
        apart["color"] == 0,
    ]
    return replace(graphs, edges={"edge_attr": np.stack(features, axis=1, dtype=np.float32)})


def _apart(facts: Facts) -> Array:
    """The figures in which no two objects overlap."""
    a, b = facts.ends.T
    x, y, size = map(facts.values, ("x", "y", "size"))
    overlap = facts.visible & (np.hypot(x[a] - x[b], y[a] - y[b]) < (size[a] + size[b]) / 2)
    return np.bincount(facts.link_graph[overlap], minlength=len(facts)) == 0
