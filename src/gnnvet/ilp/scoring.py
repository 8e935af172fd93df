"""Learns a scorecard. In turn, the patterns that fit best are refined, and a few that fit together are chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, zip_longest

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.pool import Candidate, Pool, conjunctions
from gnnvet.ilp.scorecard import NEVER, Entry, Feature, Scorecard
from gnnvet.ilp.search import Pattern
from gnnvet.ilp.stepwise import Fit, Problem
from gnnvet.progress import Track, silent

MAX_RULES = 30
_PRICE, _LEAST_PRICE, _PRICE_PER_LITERAL = 9.0, 2.0, 0.5
"""The nats that a rule must gain. The first must beat the best of thousands by chance. As with a false discovery rate,
the price falls the more rules there are."""
_EXACT, _KEPT, _MOVES, _FAILURES = 0.998, 500, 60, 4
_POINTS = (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10_000)
"""For a unit of the logit. The coarsest is taken whose rounding changes next to no decision."""


@dataclass(frozen=True)
class Effort:
    rounds: int = 8
    patterns: int = 14
    """Refined in each round."""
    probabilities: bool = False
    """Whether to go on until the probabilities fit, and not just the classes."""


@dataclass(eq=False)
class _Choice:
    """The candidates chosen so far for telling one class from the rest."""

    pool: Pool
    problem: Problem
    most: int
    chosen: list[Candidate]
    fit: Fit

    @classmethod
    def of(cls, pool: Pool, problem: Problem, most: int, chosen: Sequence[Candidate] = ()) -> "_Choice":
        return cls(pool, problem, most, list(chosen), problem.fit(_matrix(chosen, pool.count)))

    def _prices(self, candidates: Sequence[Candidate]) -> Array:
        dispersion, costs = self.fit.dispersion, np.array([candidate.cost for candidate in candidates])
        price = max(_PRICE - 2 * np.log1p(len(self.chosen)), _LEAST_PRICE)
        return dispersion * price + dispersion**0.5 * _PRICE_PER_LITERAL * costs

    def _try(self, out: int | None, new: Candidate | None) -> bool:
        """Take a move if it lowers the loss by more than it raises the price."""
        chosen = [c for i, c in enumerate(self.chosen) if i != out] + ([new] if new else [])
        start = np.delete(self.fit.coefficients, [] if out is None else [out])
        fit = self.problem.fit(_matrix(chosen, self.pool.count), np.insert(start, -1, 0) if new else start)
        needless = new is None and fit.agreement >= max(self.fit.agreement, _EXACT)
        better = fit.loss + self._prices(chosen).sum() < self.fit.loss + self._prices(self.chosen).sum() - 1e-3
        if better or needless:
            self.chosen, self.fit = chosen, fit
        return better or needless

    def improve(self) -> None:
        failed: set[Candidate] = set()
        options: list[Candidate] = []
        for _ in range(_MOVES):
            if not options:
                options = list(self.pool.candidates.values())
                matrix = _matrix(options, self.pool.count)
            net = self.fit.gains(matrix) - self._prices(options)[:, None] + np.append(self._prices(self.chosen), 0)
            net[[option in failed or option in self.chosen for option in options]] = -np.inf
            if len(self.chosen) >= self.most or self.fit.agreement >= _EXACT:
                net[:, -1] = -np.inf
            if not net.size or net.max() <= 0 or len(failed) > _FAILURES:
                break
            row, place = np.unravel_index(net.round(3).argmax(), net.shape)
            if options[row].rule is None:
                self.pool.settle(options[row])
                options = []
            elif not self._try(int(place) if place < len(self.chosen) else None, options[row]):
                failed.add(options[row])
        self.prune()

    def prune(self) -> None:
        while any(self._try(int(i), None) for i in np.argsort(self.fit.worth - self._prices(self.chosen))[:3]):
            pass

    def promising(self, count: int) -> list[Pattern]:
        """Patterns to refine next. Candidates that promise nothing leave the pool."""
        options = list(self.pool.candidates.values())
        gains = self.fit.gains(_matrix(options, self.pool.count)).max(axis=1)
        ranked = [options[i] for i in np.argsort(-gains.round(3), kind="stable")]
        self.pool.keep([*self.chosen, *ranked[:_KEPT], *(c for c in ranked if c.motif)])
        best = [self.chosen[i] for i in np.argsort(-self.fit.worth, kind="stable")]
        turns = (candidate for pair in zip_longest(best, ranked) for candidate in pair if candidate is not None)
        patterns = dict.fromkeys(c.pattern for c in turns if c.pattern and c.pattern not in self.pool.refined)
        return list(patterns)[:count]


def _matrix(candidates: Sequence[Candidate], count: int) -> Array:
    return np.array([candidate.column for candidate in candidates], dtype=np.float32).reshape(-1, count)


def _deciding_motifs(pool: Pool, problem: Problem) -> list[Candidate]:
    """The fewest motifs, up to three, whose presence tells the class, with their conjunctions.

    One step at a time does not find "any two of these", and settles for a count of edges that stands in for it.
    """
    flags = [candidate for candidate in pool.candidates.values() if candidate.motif]
    for group in (group for size in (1, 2, 3) for group in combinations(flags, size)):
        cell = sum((flag.column.astype(np.int64) << i for i, flag in enumerate(group, 1)), 1 * (problem.target > 0.5))
        if np.bincount(cell, problem.weights, 16).reshape(-1, 2).max(axis=1).sum() >= _EXACT * problem.weights.sum():
            return [*group, *conjunctions(group)]
    return []


def _choose(pool: Pool, problem: Problem, most: int, effort: Effort, track: Track) -> _Choice:
    choice = _Choice.of(pool, problem, most, _deciding_motifs(pool, problem))
    choice.prune()
    if choice.fit.agreement >= _EXACT and len(choice.chosen) <= most:
        return choice
    choice = _Choice.of(pool, problem, most)
    pool.refined.clear()
    pool.refine((), choice.fit)
    sizes = pool.matcher.facts.sizes
    for turn in track(range(effort.rounds), "Learning rules"):
        if turn in (1, 3) and np.ptp(sizes):
            scale = np.ones(len(sizes)) if np.ptp(choice.problem.scale) else sizes.mean() / sizes
            other = _Choice.of(pool, replace(problem, scale=scale), most, choice.chosen)
            other.improve()
            choice.improve()
            choice = other if other.fit.loss < choice.fit.loss - 2 * _PRICE * choice.fit.dispersion else choice
        choice.improve()
        pool.vary(choice.chosen, choice.fit)
        # A count or a conjunction that fits may yet give way to one longer pattern.
        if choice.fit.agreement >= _EXACT and turn and all(c.least == 1 and c.pattern for c in choice.chosen):
            break
        for pattern in choice.promising(effort.patterns):
            pool.refine(pattern, choice.fit)
    choice.improve()
    pool.vary(choice.chosen, choice.fit)
    choice.improve()
    return choice


def learn_scorecards(
    pool: Pool, targets: Array, *, max_rules: int = MAX_RULES, effort: Effort | None = None, track: Track = silent
) -> Iterator[Scorecard]:
    """The scorecard for these class probabilities, and then the same with one rule fewer each time.

    Each class weighs the same. With more than two, each of the most common ones is told from the rest.
    """
    classes, effort = targets.argmax(axis=1), effort or Effort()
    counts = np.bincount(classes, minlength=targets.shape[1])
    present = [int(target) for target in np.argsort(-counts, kind="stable") if counts[target]][: max(max_rules, 2)]
    weights = len(classes) / len(present) / counts[classes]
    choices: dict[int, _Choice] = {}
    told = present[1:] if len(present) <= 2 else present
    for i, target in enumerate(told):
        probability = targets[:, target] / targets[:, present].sum(axis=1).clip(1e-12)
        left = max_rules - sum(len(choice.chosen) for choice in choices.values())
        problem = Problem(probability, weights, np.ones(len(classes)), effort.probabilities)
        choices[target] = _choose(pool, problem, left // (len(told) - i), effort, track)
    while True:
        columns = {c.feature: c.column.astype(np.int64) for choice in choices.values() for c in choice.chosen}
        cards = [_card(choices, present, targets.shape[1], unit) for unit in _POINTS]
        decided = [card.decide([columns[entry.feature] for entry in card.entries], len(classes)) for card in cards]
        yield next(
            card
            for card, own in zip(cards, decided, strict=True)
            if (own == decided[-1]).mean() >= _EXACT and len(card.entries) == len(cards[-1].entries)
        )
        worths = [(worth, t, i) for t, choice in choices.items() for i, worth in enumerate(choice.fit.worth)]
        if not worths:
            return
        _, target, weakest = min(worths)
        choice = choices[target]
        choices[target] = _Choice.of(pool, choice.problem, 0, choice.chosen[:weakest] + choice.chosen[weakest + 1 :])


def _card(choices: dict[int, _Choice], present: Sequence[int], classes: int, unit: float) -> Scorecard:
    start = [0 if target in present else NEVER for target in range(classes)]
    entries: list[tuple[float, Feature, int, int]] = []
    for target, choice in choices.items():
        *points, start[target] = (choice.fit.coefficients * unit).round().astype(int).tolist()
        entries += zip(
            choice.fit.worth, (c.feature for c in choice.chosen), [target] * len(points), points, strict=True
        )
    entries.sort(key=lambda entry: -entry[0])
    if len(present) != 2:
        return Scorecard(tuple(start), tuple(Entry(*entry[1:]) for entry in entries if entry[3]))
    # Of two classes, points against one are points for the other.
    start[present[0]], start[present[1]] = max(-start[present[1]], 0), max(start[present[1]], 0)
    return Scorecard(tuple(start), tuple(Entry(f, t if p > 0 else present[0], abs(p)) for _, f, t, p in entries if p))
