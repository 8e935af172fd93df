"""Weighted rules that give every graph one class: that with the most points."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Rule

NEVER = -(10**9)
"""The start of a class that no graph had."""


@dataclass(frozen=True)
class Feature:
    rule: Rule
    each: bool = False
    """Whether it counts once for each set of nodes that holds it, and not once for the graph."""

    def values(self, matcher: Matcher) -> Array:
        return matcher.count(self.rule) if self.each else matcher.present(self.rule).astype(np.int64)


@dataclass(frozen=True)
class Entry:
    feature: Feature
    target: int
    points: int


@dataclass(frozen=True)
class Scorecard:
    """Points are whole numbers, so a tie is a tie in every program. The first class wins it."""

    start: tuple[int, ...]
    entries: tuple[Entry, ...]

    def values(self, matcher: Matcher) -> list[Array]:
        return [entry.feature.values(matcher) for entry in self.entries]

    def decide(self, values: Sequence[Array], count: int) -> Array:
        points = np.tile(np.array(self.start, dtype=np.int64), (count, 1))
        for entry, column in zip(self.entries, values, strict=True):
            points[:, entry.target] += entry.points * column
        return points.argmax(axis=1)

    def predict(self, matcher: Matcher) -> Array:
        return self.decide(self.values(matcher), len(matcher.facts))
