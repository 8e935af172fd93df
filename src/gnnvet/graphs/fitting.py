"""Holds a schema against the features, and fills in from the data what it leaves open."""

from collections.abc import Mapping

import numpy as np

from gnnvet.arrays import Array, columns
from gnnvet.errors import InputError
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.links import Links
from gnnvet.graphs.schema import Attribute, Schema, blocks

MAX_CODES = 64
"""An unnamed column of integers with codes up to this is taken for a category."""
MAX_UNNAMED = 64
"""Unnamed features that would make more attributes than this are taken for an embedding."""
_SIGNIFICANT = 6


def fit_schema(schema: Schema, graphs: GraphSet) -> Schema:
    nodes = _fit(schema.nodes, graphs.nodes, "x", "node", graphs.node_graph)
    position = graphs.nodes.get("pos")
    placed = position is not None and columns(position).shape[1] in (2, 3)
    if placed and not (nodes.keys() & set("xyz") or any(a.source == "pos" for a in nodes.values())):
        axes = "xyz"[: columns(graphs.nodes["pos"]).shape[1]]
        nodes |= {axis: Attribute(source="pos") for axis in axes}
    edges = _fit(schema.edges, graphs.edges, "edge_attr", "edge", graphs.edge_graph)
    links = Links.of(graphs)
    for name, attribute, source, span in blocks(edges, "edge_attr"):
        block = columns(graphs.edges[source])[:, span]
        if attribute.type != "opaque" and not np.allclose(block, block[links.first[links.of_edge]], rtol=1e-4):
            if name in schema.edges:
                raise InputError(
                    f"edges between the same two nodes differ in {name!r}, but rules see one undirected edge "
                    f'there; give {name!r} the type "opaque"'
                )
            edges[name] = Attribute(type="opaque", columns=attribute.width, source=attribute.source)
    fitted = schema.model_copy(
        update={
            "nodes": _with_precision(nodes, graphs.nodes, "x"),
            "edges": _with_precision(edges, graphs.edges, "edge_attr"),
            "noun": schema.noun or ("atom" if "element" in nodes else "object" if "shape" in nodes else "node"),
        }
    )
    return fitted.model_copy(update={"near": schema.near or _typical_length(fitted, graphs)})


def _fit(
    declared: Mapping[str, Attribute], fields: Mapping[str, Array], default: str, level: str, owner: Array
) -> dict[str, Attribute]:
    others = [key for key in fields if key not in ("pos", "adj_t")]
    if default not in fields and len(others) == 1:
        declared = {name: a.model_copy(update={"source": a.source or others[0]}) for name, a in declared.items()}
    attributes = dict(declared)
    for source in dict.fromkeys(attribute.source or default for attribute in declared.values()):
        names = [name for name, attribute in declared.items() if (attribute.source or default) == source]
        if source not in fields:
            raise InputError(f"the schema names the {level} attribute {names[0]!r}, but the graphs have no {source}")
        width = columns(fields[source]).shape[1]
        wanted = sum(declared[name].width for name in names)
        coded = {n: declared[n].model_copy(update={"type": "code"}) for n in names if declared[n].type == "category"}
        if wanted != width and sum(coded.get(name, declared[name]).width for name in names) == width:
            attributes |= coded
        elif wanted != width:
            parts = " + ".join(f"{name} {declared[name].width}" for name in names)
            raise InputError(
                f"the schema does not fit the features: it describes {wanted} {level} columns ({parts}), "
                f"but {source} has {width}"
            )
    if default in fields and all((attribute.source or default) != default for attribute in declared.values()):
        attributes |= _guess(columns(fields[default]), "" if level == "node" else "edge_")
    for name, attribute, source, span in blocks(attributes, default):
        block = columns(fields[source])[:, span]
        if attribute.type == "category":
            bad, problem = ((block != 0) & (block != 1)).any(axis=1) | (block.sum(axis=1) > 1), "is not one-hot"
        elif attribute.type == "code":
            bad = ~np.isin(block[:, 0], np.arange(len(attribute.values)))
            problem = f"has a code outside 0 to {len(attribute.values) - 1}"
        else:
            continue
        if bad.any():
            raise InputError(
                f"the schema does not fit the features: {name!r} ({source}, columns {span.start} to "
                f"{span.stop - 1}) {problem} in graph {owner[bad.argmax()]} (counting from 0)"
            )
    return attributes


def _guess(features: Array, prefix: str) -> dict[str, Attribute]:
    """Attributes for unnamed features: one-hot blocks and integer codes are categories, the rest numbers."""
    binary = ((features == 0) | (features == 1)).all(axis=0)
    found: list[tuple[int, Attribute]] = []
    start = 0
    while start < features.shape[1]:
        end, total = start, np.zeros(len(features))
        while end < features.shape[1] and binary[end] and (total + features[:, end]).max(initial=0) <= 1:
            total, end = total + features[:, end], end + 1
        column = features[:, start]
        coded = features.dtype.kind in "iu" and 0 <= column.min(initial=0) <= column.max(initial=0) <= MAX_CODES
        if end - start > 1 and total.all():
            attribute = Attribute(type="category", values=tuple(map(str, range(end - start))))
        elif binary[start] or coded:
            attribute = Attribute(type="code", values=tuple(map(str, range(int(column.max(initial=1)) + 1))))
        else:
            attribute = Attribute()
        found.append((start, attribute))
        start += attribute.width
    if len(found) > MAX_UNNAMED:
        return {f"{prefix}features": Attribute(type="opaque", columns=features.shape[1])}
    blocks_found = sum(attribute.type == "category" for _, attribute in found)
    return {
        prefix + ("type" if a.type == "category" and blocks_found == 1 else f"feature{start}"): a for start, a in found
    }


def _with_precision(
    attributes: Mapping[str, Attribute], fields: Mapping[str, Array], default: str
) -> dict[str, Attribute]:
    """Give each number the data's decimals and a tolerance to match, and each axis a mirror and a frame."""
    fitted = dict(attributes)
    for name, attribute, source, span in blocks(attributes, default):
        if attribute.type != "number":
            continue
        values = attribute.decode(columns(fields[source])[:, span])
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
        largest = max(abs(low), abs(high)) or 1.0
        finest = max(_SIGNIFICANT - int(np.ceil(np.log10(largest))), 0)
        on_grid = (d for d in range(finest) if np.abs(values - values.round(d)).max(initial=0) <= 2e-7 * largest)
        decimals = next(on_grid, finest)
        tolerance = 0.5 * 10.0**-decimals if decimals < finest or not finest else (high - low) / 1000
        defaults: dict[str, object] = {"decimals": decimals, "tolerance": float(f"{tolerance:.1g}")}
        if name in ("x", "y"):
            defaults["mirror"] = 0.0 if low < 0 < high else 0.5 if 0 <= low <= high <= 1 else (low + high) / 2
            defaults["frame"] = (0.0, 1.0) if 0 <= low <= high <= 1 else (round(low, decimals), round(high, decimals))
        fitted[name] = attribute.model_copy(update={k: v for k, v in defaults.items() if getattr(attribute, k) is None})
    return fitted


def _typical_length(schema: Schema, graphs: GraphSet) -> float | None:
    """The median length of an edge, or None without positions."""
    if not schema.has_positions:
        return None
    x, y = (
        attribute.decode(columns(graphs.nodes[source])[:, span])
        for name, attribute, source, span in blocks(schema.nodes, "x")
        if name in ("x", "y")
    )
    a, b = graphs.edge_index
    lengths = np.hypot(x[a] - x[b], y[a] - y[b])[a != b]
    return float(f"{np.median(lengths) if len(lengths) else np.hypot(np.ptp(x), np.ptp(y)) / 4:.2g}")


def require_same_layout(trained: Schema, given: Schema) -> None:
    """Refuse a schema under which a model would get other columns, or the same in another order, than in training."""
    orders = [("classes", trained.classes, given.classes)]
    for level, before, now in (("node", trained.nodes, given.nodes), ("edge", trained.edges, given.edges)):
        was, is_now = (sum(a.width for a in side.values() if not a.source) for side in (before, now))
        if was and is_now and was != is_now and all(a.type != "code" for a in now.values()):
            raise InputError(
                f"the schema does not fit the model: it makes {is_now} {level} columns, "
                f"but the model was trained with {was}"
            )
        orders.append((f"{level} attributes", tuple(before), tuple(now)))
        orders += [(f"values of {name}", before[name].values, now[name].values) for name in before if name in now]
    for what, before_names, names in orders:
        if before_names != names and sorted(before_names) == sorted(names):
            raise InputError(
                f"the schema does not fit the model, which was trained with the {what} in the order "
                f"{', '.join(before_names)}"
            )
