"""Rule selection: sequential covering, with a beam search for each rule.

A rule scores the log-likelihood that it gains, less a price for each literal. It is kept only if it beats chance
across groups of examples, allowing for the number of rules that were tried, so random labels give no rule.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import ndtri, xlogy

from gnnvet.arrays import Array
from gnnvet.ilp.examples import pack, unpack
from gnnvet.ilp.search import Pattern, Search, Step, length, variables
from gnnvet.logic.rules import Rule

_DISCOUNT = 0.96
_PRICE = 2.0
"""Each literal costs a rule this share of its gain, and this many nats."""
_FALSE_RULE_RATE = 0.01


class Stop(StrEnum):
    COVERED = "every positive example is covered"
    NO_RULE = "no further rule beats chance"
    BUDGET = "no further rule was found, but some patterns had too many matches to refine"
    LIMIT = "the limit on the number of rules was reached"
    ONE_CLASS = "the examples are all of one class"


@dataclass(frozen=True, eq=False)
class Theory:
    rules: tuple[Rule, ...]
    covered: tuple[Array, ...]
    """For each rule, which examples it covers."""
    uncovered: int
    """Positive examples that no rule covers."""
    stop: Stop


@dataclass(frozen=True, eq=False)
class _Goal:
    """The examples that are still to be told apart, as bits, and the precision that a rule must reach."""

    positive: Array
    negative: Array
    precision: float

    def score(self, cover: Array, literals: Array) -> tuple[Array, Array]:
        """The score of each row of ``cover``, and whether it is precise enough."""
        p, n, total_p, total_n = (
            np.bitwise_count(bits).sum(axis=-1).astype(np.float64)
            for bits in (cover & self.positive, cover & self.negative, self.positive, self.negative)
        )
        gain = _likelihood(p, n) + _likelihood(total_p - p, total_n - n) - _likelihood(total_p, total_n)
        gain = np.where(p * total_n > n * total_p, gain, 0.0)
        return (gain * _DISCOUNT**literals - _PRICE * literals).round(6), p >= self.precision * (p + n)


def _likelihood(p: Array, n: Array) -> Array:
    return xlogy(p, p) + xlogy(n, n) - xlogy(p + n, p + n)


def learn(
    search: Search,
    positive: Array,
    *,
    among: Array | None = None,
    groups: Array | None = None,
    chance: Array | None = None,
    start: Pattern = (),
    lift: float = 1 / 3,
    strict: bool = True,
    max_rules: int = 6,
    max_literals: int = 7,
    beam: int = 8,
) -> Theory:
    """Rules that cover the positive examples among the given ones, grown from the pattern ``start``.

    ``groups`` marks examples that are not independent, and ``chance`` is the probability that each would be
    positive at random. A rule's precision must close the share ``lift`` of the gap between chance and 1.
    Without ``strict``, no allowance is made for the number of rules tried: for guesses that will be tested anyway.
    """
    count = search.examples.count
    left = np.ones(count, dtype=bool) if among is None else among.copy()
    if not (positive & left).any() or not (~positive & left).any():
        return Theory((), (), int((positive & left).sum()), Stop.ONE_CLASS)
    groups = np.arange(count) if groups is None else groups
    base = float(positive[left].mean())
    rules: list[Rule] = []
    covered, stop = [], Stop.LIMIT
    while len(rules) < max_rules:
        if not (positive & left).any():
            stop = Stop.COVERED
            break
        goal = _Goal(pack(positive & left), pack(~positive & left), base + lift * (1 - base))
        pattern, tried = _best(search, goal, start, max_literals, beam)
        bits = search.cover(pattern) if pattern else None
        cover = np.zeros(count, dtype=bool) if bits is None else unpack(bits, count)
        expected = np.full(count, positive[left].mean()) if chance is None else chance
        if _evidence(cover & left, positive - expected, groups) < -ndtri(_FALSE_RULE_RATE / max(tried * strict, 1)):
            stop = Stop.BUDGET if search.out_of_budget else Stop.NO_RULE
            break
        rules.append(search.rule(pattern))
        covered.append(cover)
        left &= ~cover
    return Theory(tuple(rules), tuple(covered), int((positive & left).sum()), stop)


def _evidence(cover: Array, surplus: Array, groups: Array) -> float:
    """The covered examples' surplus over chance, in standard errors. A self-normalised sum over groups."""
    sums = np.bincount(groups[cover], weights=surplus[cover])
    return float(sums.sum() / np.sqrt((sums**2).sum())) if sums.any() else 0.0


def _best(search: Search, goal: _Goal, start: Pattern, max_literals: int, width: int) -> tuple[Pattern, int]:
    """The best precise pattern that the beam meets, and how many it scored."""
    best: Pattern = ()
    best_score, tried = 0.0, 0
    beam: list[Pattern] = [start]
    seen: set[object] = set()
    while beam:
        children = []
        for parent in beam:
            options = search.refinements(parent)
            literals = length(parent) + options.added
            scores, precise = goal.score(options.cover, literals)
            scores = np.where(literals <= max_literals, scores, -np.inf)
            tried += len(scores)
            if (precise & (scores > best_score)).any():
                row = int(np.argmax(np.where(precise, scores, -np.inf)))
                best, best_score = options.child(parent, row), float(scores[row])
            for row in np.argsort(-scores, kind="stable")[: 3 * width]:
                if literals[row] < max_literals:
                    children.append((float(scores[row]), options.child(parent, int(row)), options.cover[row]))
        beam = []
        for _, child, cover in sorted(children, key=lambda item: (-item[0], item[1])):
            if len(beam) == width:
                break
            # No refinement can do better than to keep all the positives and lose all the negatives.
            ideal = goal.score(cover & goal.positive, np.array(length(child) + 1))[0]
            marks = {search.key(child), (cover.tobytes(), variables(child))} if ideal > best_score else seen
            if marks and seen.isdisjoint(marks):
                seen |= marks
                beam.append(child)
    return _pruned(search, goal, best, best_score), tried


def _pruned(search: Search, goal: _Goal, pattern: Pattern, score: float) -> Pattern:
    """Drop literals that later ones made needless."""
    for place in range(len(pattern)):
        shorter = _without(pattern, place)
        cover = search.cover(shorter) if shorter and search.sound(shorter) else None
        if cover is not None:
            new_score, precise = goal.score(cover, np.array(length(shorter)))
            if precise and new_score > score:
                return _pruned(search, goal, shorter, float(new_score))
    return pattern


def _without(pattern: Pattern, place: int) -> Pattern:
    """The pattern less one step, where that leaves every variable introduced in turn; else the empty one."""
    step = pattern[place]
    rest = pattern[:place] + pattern[place + 1 :]
    if step.b < variables(pattern[:place]):
        return rest
    later = next((s for s in pattern[place + 1 :] if s.b == step.b), None)
    if later is None:
        return ()
    return (*pattern[:place], Step(*later), *(s for s in pattern[place + 1 :] if s != later))
