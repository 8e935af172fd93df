"""Which matches of a facet an edit must break: all, all but a few, or those of one node."""

from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array, cheapest, set_keys
from gnnvet.ilp.matching import Matcher, Matches
from gnnvet.logic.rules import Literal
from gnnvet.validation.facets import Facet


@dataclass(frozen=True, eq=False)
class Aim:
    facet: Facet
    chosen: Array
    """The keys of the occurrences that stay, or the one node in each graph that must fail."""

    @classmethod
    def of(cls, facet: Facet, matcher: Matcher, rng: np.random.Generator) -> "Aim":
        if not (facet.spare or facet.anchor):
            return cls(facet, np.zeros(0))
        matches = matcher.matches(facet.pattern)
        marks, first = np.unique(cls._marks(facet, matches), return_index=True)
        wanted = np.full(len(matcher.facts), facet.spare or 1)
        return cls(facet, marks[cheapest(matches.graph[first], rng.random(len(marks)), wanted)])

    @staticmethod
    def _marks(facet: Facet, matches: Matches) -> Array:
        return matches.rows[:, facet.pattern.variables.index(facet.anchor)] if facet.anchor else set_keys(matches.rows)

    def targets(self, matcher: Matcher) -> Matches:
        facet, matches = self.facet, matcher.matches(self.facet.pattern)
        if not (facet.spare or facet.anchor):
            return matches
        keep = np.isin(self._marks(facet, matches), self.chosen) == bool(facet.anchor)
        keep &= matcher.present(facet.goal)[matches.graph]
        return Matches(
            facet.pattern, matches.rows[keep], np.bincount(matches.graph[keep], minlength=len(matches.counts))
        )

    def only(self, literal: Literal, before: Matcher, after: Matcher) -> Array:
        """The graphs in which a former target still meets all the other conditions, and the spared occurrences stay."""
        rule, matches = self.facet.pattern, self.targets(before)
        holds = np.ones(len(matches.rows), dtype=bool)
        for other in rule.literals:
            if other != literal:
                holds &= after.meets(other, rule, matches.rows, matches.graph)
        alone = np.bincount(matches.graph[holds], minlength=len(before.facts)) > 0
        return (
            alone & (after.count(*self.facet.goal.literals[0].body) >= self.facet.spare) if self.facet.spare else alone
        )
