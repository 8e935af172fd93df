"""Graphs with their labels and what is known about them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.fitting import fit_schema
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema

MIN_GRAPHS, _NAMED = 20, 30
MAX_CLASSES = 1000
MAX_GRAPHS, MAX_NODES, MAX_EDGES = 2_000_000, 100_000, 100_000_000
"""Nodes in one graph, and edges in all, where each direction counts."""
TRENDS = ("lower", "higher")
"""The classes of a regression: below and above the mean."""


@dataclass(frozen=True, eq=False)
class Dataset:
    graphs: GraphSet
    labels: Array | None
    """The class of each graph; -1 where it is not known."""
    schema: Schema = field(default_factory=Schema)
    name: str = "graphs"
    rebuild: Callable[[GraphSet], GraphSet] | None = None
    """Recomputes derived features after an edit."""
    plausible: Callable[[Facts], Array] | None = None
    """How well each edited graph could occur in such data, from 0 to 1. Edits prefer those that could."""
    values: Array | None = None
    """In regression, the number to be predicted for each graph; NaN where it is not known."""
    mend: Callable[[Facts], tuple[Facts, Array]] | None = None
    """Brings edited facts into line, as with hydrogens after a change of bonds, and tells which graphs are valid."""
    faults: Callable[[Facts], Array] | None = None
    """The nodes that an edit has made invalid."""
    featurize: Callable[[Array, Facts, Facts], tuple[GraphSet | None, Array]] | None = None
    """From the data's SMILES and facts, and edited facts: the model's input for the valid ones, and which they are."""
    code: tuple[object, ...] = ()
    """The user's functions that edited graphs go through."""
    columns: Mapping[str, Array] = field(default_factory=dict)
    """What else the files say of each graph, as text."""
    names: Array | None = None
    node_names: Array | None = None
    """The ids by which tables of nodes know the graphs and the nodes."""
    captions: Array | None = None
    skipped: tuple[str, ...] = ()
    """The rows that could not be read."""
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, graphs: GraphSet, y: Array | None, schema: Schema, name: str, *, counts: bool = False) -> "Dataset":
        """``y`` has class indices, -1 and 1, or the numbers of a regression, which with ``counts`` may be whole."""
        known = np.zeros(0) if y is None else np.unique(y[~np.isnan(y)])
        if y is None or not len(known):
            return cls(graphs, None, schema, name)
        y = np.sign(y + 1) if known.tolist() == [-1, 1] else y
        bad = np.isinf(y) | (y < 0) | (y >= MAX_CLASSES) | (np.abs(y - y.round()) > 0)
        numbers = not schema.classes and (counts or (bad.any() and (len(known) > 3 or (known != known.round()).any())))
        if (numbers or (set(schema.classes) == set(TRENDS) and known.tolist() != [0, 1])) and np.isfinite(known).all():
            return cls(graphs, None, schema, name).as_regression(y)
        if bad.any():
            raise InputError(
                f"graph {bad.argmax()} (counting from 0) has the label {y[bad.argmax()]:g}, which is no class index; "
                "for regression, name the classes lower and higher"
            )
        return cls(graphs, np.nan_to_num(y, nan=-1).astype(np.int64), schema, name)

    def as_regression(self, values: Array | None = None) -> "Dataset":
        """With the given numbers, or else with its labels read as numbers."""
        if values is None and self.labels is not None:
            values = np.where(self.labels < 0, np.nan, self.labels) if self.values is None else self.values
        labels = None if values is None else np.where(np.isnan(values), -1, values > np.nanmean(values))
        return replace(self, labels=labels, values=values, schema=self.schema.model_copy(update={"classes": TRENDS}))

    @property
    def remarks(self) -> list[str]:
        count, rest = len(self.skipped), f"; and {len(self.skipped) - _NAMED} more" * (len(self.skipped) > _NAMED)
        rows = "; ".join(row.split(": ")[0] for row in self.skipped[:_NAMED])
        skipped = (
            f"{count} row{'s' * (count > 1)} of {self.name} did not parse and {'were' if count > 1 else 'was'} left out"
        )
        return [f"{skipped}: {rows}{rest}."] * bool(count) + list(self.notes)

    @property
    def labelled(self) -> Array:
        return np.zeros(len(self), dtype=bool) if self.labels is None else self.labels >= 0

    def __post_init__(self) -> None:
        graphs = self.graphs
        sizes = (len(graphs), int(graphs.sizes.max(initial=0)), int(graphs.edge_ptr[-1]))
        for size, limit, what in zip(
            sizes, (MAX_GRAPHS, MAX_NODES, MAX_EDGES), ("graphs", "nodes in one graph", "edges"), strict=True
        ):
            if size > limit:
                raise InputError(f"{self.name} has {size:,} {what}; the limit is {limit:,}")
        graphs.validate()
        classes = self.schema.classes
        top = -1 if self.labels is None else self.labels.max(initial=-1)
        if classes and top >= len(classes):
            raise InputError(f"a graph has the label {top}, but the schema names only {len(classes)} classes")
        if top >= MAX_CLASSES:
            raise InputError(f"a graph has the label {top}; labels are class indices below {MAX_CLASSES}")

    def __len__(self) -> int:
        return len(self.graphs)

    @cached_property
    def fitted(self) -> Schema:
        """The schema held against the features, with what it leaves open filled in."""
        return fit_schema(self.schema, self.graphs)

    def with_classes(self, outputs: int | None, targets: Array | None = None) -> Schema:
        """The fitted schema with a name for every class, for a model with so many outputs."""
        schema = self.fitted
        needed = max([1, *(int(classes.max()) + 1 for classes in (self.labels, targets) if classes is not None)])
        count = outputs or max(needed, len(schema.classes))
        if needed > count or len(schema.classes) not in (0, count):
            raise InputError(f"the model tells {count} classes apart, but the data has {len(schema.classes) or needed}")
        return schema.model_copy(update={"classes": schema.classes or tuple(map(str, range(count)))})

    def require_enough(self) -> None:
        """Refuse data from which nothing can be learned or concluded."""
        if len(self) < MIN_GRAPHS:
            raise InputError(f"too few graphs: {self.name} has {len(self)}, and at least {MIN_GRAPHS} are needed")
        if self.labels is not None and len(np.unique(self.labels[self.labelled])) < 2:
            only = self.schema.classes[self.labels.max()] if self.schema.classes else str(self.labels.max())
            raise InputError(f"one class only: every graph in {self.name} is {only!r}, and two classes are needed")


def split(groups: Array, strata: Array, shares: tuple[float, ...], rng: np.random.Generator) -> Array:
    """The part of each graph. A group stays whole, and each stratum is spread over the parts by their shares."""
    _, first, unit = np.unique(groups, return_index=True, return_inverse=True)
    parts = np.empty(len(first), dtype=np.int64)
    for stratum in np.unique(strata[first]):
        members = rng.permutation(np.flatnonzero(strata[first] == stratum))
        places = (np.arange(len(members)) + rng.random()) / len(members)
        parts[members] = np.searchsorted(np.cumsum(shares)[:-1], places)
    return parts[unit]
