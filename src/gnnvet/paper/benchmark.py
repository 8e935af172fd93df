"""The benchmark: at each of four levels, the sub-graphs of a symmetric and of a non-symmetric figure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import COLORS, Object
from gnnvet.logic.prolog import Term
from gnnvet.logic.rules import ALIGNMENTS

RELATIONS: Mapping[str, tuple[str, ...]] = {
    "single": (),
    "x-axis": ("left_of", "right_of"),
    "y-axis": ("down_of", "up_of"),
    "alignment": tuple(ALIGNMENTS),
}
"""For each level, the relations that it states along edges."""
CLASSES = ("symmetric", "non_symmetric")
THRESHOLDS = tuple(step / 20 for step in range(1, 20))
FRAME = (0.5, 2.5)
SIZE = 0.15
"""Of an object, as a share of the frame. The paper fixes a size but does not give it."""
_COLOR_NAMES = {rgb: name for name, rgb in COLORS.items()}


class Thing(NamedTuple):
    """An object. y points up."""

    shape: str
    rgb: tuple[int, int, int]
    x: float
    y: float

    @property
    def color(self) -> str:
        return _COLOR_NAMES.get(self.rgb, "#{:02x}{:02x}{:02x}".format(*self.rgb))

    @property
    def placed(self) -> Object:
        """In the unit square of a Kandinsky figure, where y points down."""
        x, y = ((value - FRAME[0]) / (FRAME[1] - FRAME[0]) for value in (self.x, self.y))
        return Object(self.shape, self.color, SIZE, x, 1 - y)


@dataclass(frozen=True)
class SubGraph:
    name: str
    symmetric: bool
    """Whether the figure is, of which it is a part."""
    things: Mapping[int, Thing]
    edges: tuple[tuple[int, int], ...]
    relations: tuple[tuple[str, int, int], ...]
    relevance: float

    def facts(self) -> list[Term]:
        """In the paper's predicates."""
        names = {n: f"object_{self.name.removeprefix('graph_')}_{n}" for n in self.things}
        facts = []
        for number, thing in self.things.items():
            name = names[number]
            facts.append(Term("contains", self.name, name))
            facts += [Term(relation, name, names[b]) for relation, a, b in self.relations if a == number]
            facts.append(Term("is_a", name, thing.shape))
            facts += [Term("has_coordinates", name, thing.x, thing.y), Term("has_color", name, *thing.rgb)]
        return [*facts, Term("has_relevance", self.name, self.relevance)]


Benchmark = Mapping[str, Sequence[SubGraph]]
"""The sub-graphs of each level."""


def reaches(relevance: Array, threshold: float) -> Array:
    """The positive examples. A sum of floats can fall a hair short of the threshold that it equals."""
    return relevance.round(9) >= threshold


@dataclass(frozen=True, eq=False)
class Figure:
    """The objects of one class at one level. Its parts are its objects, and then its pairs of objects."""

    things: tuple[Thing, ...]
    members: Array
    """The places of its sub-graphs in the level."""
    parts: Array
    """Which parts each of them has."""

    @property
    def pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.things)), 2))

    @classmethod
    def of(cls, subgraphs: Sequence[SubGraph], symmetric: bool) -> "Figure | None":
        """The first of the largest sub-graphs of a class, with all those that lie within it."""
        own = {i: subgraph for i, subgraph in enumerate(subgraphs) if subgraph.symmetric == symmetric}
        if not own:
            return None
        largest = max(own.values(), key=lambda subgraph: len(subgraph.things))
        places = {thing: place for place, thing in enumerate(dict.fromkeys(largest.things.values()))}
        pairs = {frozenset(pair): len(places) + i for i, pair in enumerate(combinations(places, 2))}
        own = {i: s for i, s in own.items() if len(places.keys() & s.things.values()) == len(s.things)}
        parts = np.zeros((len(own), len(places) + len(pairs)))
        for row, subgraph in zip(parts, own.values(), strict=True):
            row[[places[thing] for thing in subgraph.things.values()]] = 1
            row[[pairs[frozenset(subgraph.things[n] for n in edge)] for edge in subgraph.edges]] = 1
        return cls(tuple(places), np.array(list(own), dtype=np.int64), parts)

    def shares(self, totals: Array) -> Array:
        """The relevance of each part that best explains the totals of the level's sub-graphs."""
        return np.linalg.lstsq(self.parts, totals[self.members])[0].round(9) + 0.0
