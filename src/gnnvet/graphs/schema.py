"""What the columns of a graph's features mean."""

import typing
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from gnnvet.arrays import Array
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.files import blamed_on, read_toml, require_format

FORMAT = 1


class Attribute(BaseModel):
    """One attribute of nodes or edges, and how the features hold it."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    type: typing.Literal["category", "code", "number", "opaque"] = "number"
    """A one-hot block, one column of integer codes, one numeric column, or columns that rules do not read."""
    values: tuple[str, ...] = ()
    columns: int = Field(default=1, ge=1)
    """The width of an opaque block."""
    source: str = ""
    """The field of a PyG ``Data`` that holds it: by default ``x`` or ``edge_attr``."""
    unit: str = ""
    scale: float = Field(default=1.0, gt=0)
    offset: float = 0.0
    """Rules speak of ``feature * scale + offset``."""
    decimals: int | None = None
    tolerance: float | None = Field(default=None, ge=0)
    mirror: float | None = None
    frame: tuple[float, float] | None = None
    """Where the picture begins and ends on this axis. Alignments look towards its corners."""
    down: bool = False
    """Whether y grows downwards, as in an image."""
    derived: bool = False
    """Whether it follows from other attributes. Rules may read it, but no edit aims at it."""

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        if isinstance(given, str):
            return {"type": given}
        if isinstance(given, list | tuple | range):
            return {"type": "category", "values": tuple(given)}
        return {"type": "category", **given} if isinstance(given, Mapping) and "values" in given else given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.categorical != bool(self.values):
            raise ValueError("a category or code needs its list of values, and no other type takes one")
        if len(set(self.values)) < len(self.values):
            raise ValueError("a value is listed twice")
        if self.frame is not None and self.frame[0] > self.frame[1]:
            raise ValueError("a frame lists its lower end first")
        return self

    @property
    def categorical(self) -> bool:
        return self.type in ("category", "code")

    @property
    def width(self) -> int:
        return len(self.values) if self.type == "category" else self.columns if self.type == "opaque" else 1

    def decode(self, block: Array) -> Array:
        """Codes for categories (-1 where a one-hot block is empty), and numbers in the user's units."""
        if self.type == "category":
            return block @ np.arange(1.0, self.width + 1, dtype=np.float32) - 1
        values = block[:, 0].astype(np.float64) * self.scale + self.offset
        return values if self.decimals is None else values.round(self.decimals)

    def encode(self, values: Array) -> Array:
        if self.type == "category":
            return values[:, None] == np.arange(self.width)
        return ((values - self.offset) / self.scale)[:, None]


class Schema(BaseModel):
    """Names for the classes, and for the attributes of nodes and edges in column order.

    A list of names is a one-hot block, ``"number"`` is a numeric column, and a mapping gives the fields of an
    :class:`Attribute`. Numeric node attributes called ``x`` and ``y`` are the position.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)

    nodes: dict[str, Attribute] = {}
    edges: dict[str, Attribute] = {}
    classes: tuple[str, ...] = ()
    noun: str = ""
    """What a node is called in English."""
    near: float | None = Field(default=None, gt=0)
    """The greatest distance at which ``near`` holds."""
    label: str = ""
    group: str = ""
    graph: str = ""
    smiles: str = ""
    """The columns of a table that hold the label, the slide or patient, the graph of a node, and the molecule."""
    join: str = ""
    """How points are joined: ``knn:5``, ``radius:30``, ``delaunay`` or ``delaunay:50``."""

    def __init__(self, /, **fields: Any) -> None:
        with blamed_on("schema"):
            super().__init__(**fields)

    @model_validator(mode="before")
    @classmethod
    def _name_booleans(cls, given: Any) -> Any:
        classes = given.get("classes") if isinstance(given, Mapping) else None
        if isinstance(classes, Sequence) and not isinstance(classes, str):
            return {**given, "classes": [str(c).lower() if isinstance(c, bool) else c for c in classes]}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is listed twice")
        if both := sorted(self.nodes.keys() & self.edges.keys()):
            raise ValueError(f"{both[0]!r} names an attribute of both nodes and edges; rename one")
        return self

    @classmethod
    def load(cls, path: str | Path) -> "Schema":
        with blamed_on(path):
            fields = read_toml(Path(path))
            require_format(fields.pop("format", FORMAT), FORMAT)
            return cls(**fields)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)

    @property
    def node_names(self) -> list[str]:
        """The node attributes that rules can read."""
        return [name for name, attribute in self.nodes.items() if attribute.type != "opaque"]

    @property
    def edge_names(self) -> list[str]:
        return [name for name, attribute in self.edges.items() if attribute.type != "opaque"]

    @property
    def editable(self) -> list[str]:
        return [name for name in (*self.node_names, *self.edge_names) if not self.attribute(name).derived]

    @property
    def has_positions(self) -> bool:
        return all(axis in self.nodes and self.nodes[axis].type == "number" for axis in "xy")

    def attribute(self, name: str) -> Attribute:
        return self.nodes[name] if name in self.nodes else self.edges[name]

    def column(self, name: str) -> int:
        """The place of an attribute among the facts of nodes, or of edges."""
        return (self.node_names if name in self.nodes else self.edge_names).index(name)

    def class_index(self, given: str | int | bool) -> int:
        """A class by its name or, where no name fits, by its index."""
        text = str(given).lower() if isinstance(given, bool) else str(given)
        name = find_name(text, self.classes)
        if name is not None:
            return self.classes.index(name)
        if not isinstance(given, str) and 0 <= given < len(self.classes):
            return int(given)
        raise InputError(unknown("class", text, self.classes))


def blocks(attributes: Mapping[str, Attribute], default: str) -> Iterator[tuple[str, Attribute, str, slice]]:
    """Each attribute with the field and the columns that hold it."""
    used: dict[str, int] = {}
    for name, attribute in attributes.items():
        source = attribute.source or default
        start = used.get(source, 0)
        used[source] = start + attribute.width
        yield name, attribute, source, slice(start, used[source])
