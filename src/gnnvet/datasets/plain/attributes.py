"""Columns of a table as attributes, and as the features that hold them."""

from collections.abc import Mapping, Sequence

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.tables import Table, categories, key
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.graphs.schema import Attribute

MAX_VALUES = 200
"""A column with more different texts holds names, not a category."""
CONSTANT = "constant"


def axis_column(table: Table, axis: str) -> str | None:
    """Also as QuPath, scikit-image and others call it."""
    return table.find(*(form.format(axis) for form in ("{}", "centroid_{}", "{}_centroid", "centroid_{}_µm", "pos_{}")))


def guessed(table: Table, columns: Sequence[str], positions: bool) -> tuple[dict[str, Attribute], list[str]]:
    """Attributes for the columns, and the titles of those that cannot be any. Coordinates are kept from ``x``."""
    axes = {column: axis for axis in "xyz" if positions and (column := axis_column(table, axis))}
    axes = axes if set(axes.values()) >= set("xy") else {}
    attributes, left = {}, []
    for column in (column for column in columns if column not in axes):
        if table.numeric(column):
            attributes[table.titles[column]] = Attribute()
        elif 0 < len(names := [name for name in categories(table.text(column))[0] if name]) <= MAX_VALUES:
            attributes[table.titles[column]] = Attribute(type="category", values=tuple(names))
        else:
            left.append(table.titles[column])
    return attributes | dict.fromkeys(axes.values(), Attribute(source="pos")), left


def features(table: Table, attributes: Mapping[str, Attribute], default: str) -> dict[str, Array]:
    """An empty cell of a category is a one-hot block of zeros."""
    blocks: dict[str, list[Array]] = {}
    for name, attribute in attributes.items():
        if name == CONSTANT and key(name) not in table.cells:
            block = np.ones((len(table), 1))
        elif attribute.categorical:
            block = attribute.encode(_codes(table, table.require(name), attribute))
        elif attribute.width > 1:
            block = np.column_stack([table.numbers(table.require(f"{name}_{i}")) for i in range(attribute.width)])
        else:
            block = attribute.encode(
                table.numbers((name in tuple("xyz") and axis_column(table, name)) or table.require(name))
            )
        blocks.setdefault(attribute.source or default, []).append(block)
    whole = all(attribute.type == "code" or attribute.source == "pos" for attribute in attributes.values())
    return {
        source: np.concatenate(parts, axis=1).astype(np.int64 if whole and source != "pos" else np.float32)
        for source, parts in blocks.items()
    }


def _codes(table: Table, column: str, attribute: Attribute) -> Array:
    names, codes = categories(table.ids(column))
    places = []
    for i, name in enumerate(names):
        found = find_name(name, attribute.values)
        if found is None and (name or attribute.type == "code"):
            line = table.lines[(codes == i).argmax()]
            raise InputError(f"line {line}: {unknown(table.titles[column], name, attribute.values)}")
        places.append(-1 if found is None else attribute.values.index(found))
    return np.array(places, dtype=np.int64)[codes]
