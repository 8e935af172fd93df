"""Graphs with their labels and what is known about them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.fitting import fit_schema
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema

MIN_GRAPHS = 20
MAX_CLASSES = 1000


@dataclass(frozen=True, eq=False)
class Dataset:
    graphs: GraphSet
    labels: Array | None
    schema: Schema = field(default_factory=Schema)
    name: str = "graphs"
    rebuild: Callable[[GraphSet], GraphSet] | None = None
    """Recomputes derived features after an edit."""
    plausible: Callable[[Facts], Array] | None = None
    """Which edited graphs could occur in such data. Edits prefer those."""

    def __post_init__(self) -> None:
        self.graphs.validate()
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
        if self.labels is not None and len(np.unique(self.labels)) < 2:
            only = self.schema.classes[self.labels[0]] if self.schema.classes else str(self.labels[0])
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
