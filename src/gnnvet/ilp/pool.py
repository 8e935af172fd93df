"""Candidate features for a scorecard, with their value in each graph.

The search counts all refinements of a pattern in one pass, but by matches, where a rule counts sets of nodes. So a
column stays approximate until it is about to be chosen.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from gnnvet.arrays import Array, distinct_sets
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import reads_structure
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import SMALL_GRAPH, Language
from gnnvet.ilp.matching import Matcher, TooCostlyError
from gnnvet.ilp.motifs import motifs
from gnnvet.ilp.scorecard import Feature
from gnnvet.ilp.search import Pattern, Search, length
from gnnvet.ilp.stepwise import Fit
from gnnvet.ilp.thresholds import tuned
from gnnvet.logic.rules import Kind, Literal, Rule, at_least

MAX_LITERALS = 9
_GRAPHS, _LEAST_GRAPHS, _WORK = 6000, 40, 500_000
_PER_PARENT, _LEAST_SHARE, _THRESHOLDS, _FACTORS = 14, 0.004, 24, 8


def affordable(facts: Facts, graphs: Array, share: float = 1.0) -> Array:
    """As many of the graphs, from the first on, as a pool takes in a few seconds; or that share of them."""
    sizes = facts.sizes[graphs]
    pairs = 2 * facts.link_counts[graphs]
    work = np.cumsum(sizes + (sizes**2 if facts.sizes.max() <= SMALL_GRAPH else pairs))
    return graphs[: int(np.clip((work <= share * _WORK).sum(), _LEAST_GRAPHS, share * _GRAPHS))]


@dataclass(frozen=True, eq=False)
class Candidate:
    pattern: Pattern | None
    """None where the search cannot refine it."""
    rule: Rule | None
    """None until the column is exact."""
    least: int
    """The occurrences that it asks for; 0 to count each."""
    column: Array
    cost: float
    """In literals."""
    motif: bool = False
    """Whether it asks for the presence of a motif."""

    @property
    def feature(self) -> Feature:
        assert self.rule is not None
        return Feature(Rule((at_least(self.least, self.rule),)) if self.least > 1 else self.rule, each=not self.least)

    @property
    def conditions(self) -> tuple[Literal, ...]:
        """On the whole graph, so that they can stand beside those of another candidate."""
        rule = self.feature.rule
        return (at_least(1, rule),) if rule.variables else rule.literals


class Pool:
    def __init__(self, matcher: Matcher, language: Language) -> None:
        self.matcher, self.count = matcher, len(matcher.facts)
        self.search = Search(
            Examples.whole(matcher, language, np.arange(self.count)),
            max_variables=3 if language.all_pairs else 6,
            min_cover=max(round(_LEAST_SHARE * self.count), 3),
        )
        self.candidates: dict[bytes, Candidate] = {}
        self.refined: set[Pattern] = set()
        self.motifs: dict[Rule, Array] = {}
        """With their counts."""
        self._forms(None, Rule((Literal(Kind.NODE, "node", ("A",)),)), matcher.facts.sizes, 1)
        for rule in motifs(matcher.facts) if any(lit.kind is Kind.EDGE for lit in language.on_pairs) else ():
            with suppress(TooCostlyError):
                self.motifs[rule] = matcher.count(rule)
                self._forms(self.search.pattern(rule) or None, rule, self.motifs[rule], 1 + len(rule) / 100, motif=True)

    def add(self, candidate: Candidate) -> None:
        """Of candidates with the same column, the cheapest stays."""
        column = candidate.column.astype(np.float32)
        differing = np.count_nonzero(column != column.min())
        key = (column / (column.max() or 1)).tobytes()
        known = self.candidates.get(key)
        if differing >= self.search.min_cover and (known is None or candidate.cost < known.cost):
            self.candidates[key] = replace(candidate, column=column)

    def keep(self, candidates: Sequence[Candidate]) -> None:
        kept = set(candidates)
        self.candidates = {key: candidate for key, candidate in self.candidates.items() if candidate in kept}

    def _forms(self, pattern: Pattern | None, rule: Rule, counts: Array, cost: float, motif: bool = False) -> None:
        steps = (
            np.unique(np.quantile(counts[counts > 0], np.linspace(0, 1, _THRESHOLDS), method="lower"))
            if counts.any()
            else ()
        )
        for least in dict.fromkeys((1, *map(int, steps))):
            self.add(Candidate(pattern, rule, least, counts >= least, cost + (least > 1), motif and least == 1))
        self.add(Candidate(pattern, rule, 0, counts, cost + 0.5))

    def refine(self, pattern: Pattern, fit: Fit) -> None:
        """Take in the refinements of a pattern that promise most."""
        self.refined.add(pattern)
        options, counts = self.search.tallies(pattern)
        if not len(counts):
            return
        usual = np.ceil(counts.sum(axis=1) / np.count_nonzero(counts, axis=1)).clip(2)
        forms = np.vstack([counts, counts > 0, counts >= usual[:, None]], dtype=np.float32)
        gains = fit.gains(forms).max(axis=1) * np.tile(0.95**options.added, 3)
        for place in np.argsort(-gains.round(3), kind="stable")[: _PER_PARENT * (1 if pattern else 6)].tolist():
            form, row = divmod(place, len(counts))
            child = options.child(pattern, row)
            if length(child) <= MAX_LITERALS:
                rule = self.search.rule(child)
                cost = self._cost(rule) + (0.5, 0, 1)[form]
                self.add(Candidate(child, rule if form == 1 else None, min(form, 2), forms[place], cost))

    def _cost(self, rule: Rule) -> float:
        """A degree or a ring may only stand in for something plainer."""
        return len(rule) + sum(reads_structure(literal, self.matcher.facts.schema) for literal in rule.literals)

    def settle(self, candidate: Candidate) -> None:
        """Put exact columns in the place of an approximate one."""
        assert candidate.pattern is not None
        self.keep([other for other in self.candidates.values() if other is not candidate])
        rows = self.search.rows(candidate.pattern)
        if rows is not None:
            counts = distinct_sets([(self.search.examples.example[rows[:, 0]], rows)], self.count)
            rule = self.search.rule(candidate.pattern)
            self._forms(candidate.pattern, rule, counts, self._cost(rule))

    def vary(self, chosen: Sequence[Candidate], fit: Fit) -> None:
        """Take in the chosen rules with sharper thresholds, and their conjunctions."""
        for i, candidate in enumerate(chosen):
            with suppress(TooCostlyError):
                self._sharpen(candidate, fit.residual + fit.curvature * fit.coefficients[i] * fit.design[i])
        flags = [chosen[i] for i in np.argsort(-fit.worth, kind="stable") if chosen[i].least][:_FACTORS]
        for candidate in conjunctions(flags):
            self.add(candidate)

    def _sharpen(self, candidate: Candidate, residual: Array) -> None:
        """``residual`` is what the other chosen rules leave unexplained."""
        rule, matcher = candidate.rule, self.matcher
        assert rule is not None
        numbers = (literal for literal in rule.literals if literal.kind is Kind.COMPARE)
        if candidate.least == 1 and not all(reads_structure(literal, matcher.facts.schema) for literal in numbers):
            sharper = tuned(matcher, rule, np.arange(self.count), (residual - residual.mean())[:, None])
            self.add(replace(candidate, pattern=None, rule=sharper, column=matcher.present(sharper)))
        if merged := _on_the_same_nodes(rule):
            self._forms(self.search.pattern(merged) or None, merged, matcher.count(merged), self._cost(merged))


def _on_the_same_nodes(rule: Rule) -> Rule | None:
    """A conjunction of patterns on one or two nodes each, as one pattern."""
    parts = [literal.body[0] for literal in rule.literals if literal.body and not literal.variables]
    if len(parts) < 2 or len({part.variables for part in parts}) > 1 or len(parts[0].variables) > 2:
        return None
    return Rule(tuple(dict.fromkeys(literal for part in parts for literal in part.literals))).tidy()


def conjunctions(flags: Sequence[Candidate]) -> Iterator[Candidate]:
    """Of two or three conditions."""
    for factors in (*combinations(flags, 2), *combinations(flags, 3)):
        conditions = tuple(dict.fromkeys(literal for factor in factors for literal in factor.conditions))
        if len(conditions) <= 3:
            column = np.prod([factor.column for factor in factors], axis=0)
            yield Candidate(None, Rule(conditions), 1, column, sum(factor.cost for factor in factors) + 1)
