"""Sequential covering: the best rule, then the best for what is left, and so on.

``learn`` tolerates noise. It keeps a rule only if it beats chance across groups of examples, allowing for the number
of rules that were tried, so random labels give no rule. ``learn_exactly`` covers no negative example.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import NormalDist

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.catalogue import Catalogue
from gnnvet.ilp.examples import pack, unpack
from gnnvet.ilp.search import Pattern, Search
from gnnvet.ilp.selection import best_rule
from gnnvet.logic.rules import Rule

LIFT = 1 / 3
_FALSE_RULE_RATE = 0.01
_EXHAUSTIVE, _LITERALS = 1_000_000_000, 24
"""The steps that ``learn_exactly`` may spend on a catalogue, and the length of its rules."""
_REPAIRS = 8


class Stop(StrEnum):
    COVERED = "every positive example is covered"
    NO_RULE = "no further rule beats chance"
    EXHAUSTED = "every further rule would cover a negative example, or only one example"
    BUDGET = "no further rule was found within the budget of the search"
    LIMIT = "the limit on the number of rules was reached"
    ONE_CLASS = "the examples are all of one class"
    FINISHED = "Aleph found no further rule"
    TIME = "Aleph reached its time limit"


@dataclass(frozen=True, eq=False)
class Theory:
    rules: tuple[Rule, ...]
    covered: tuple[Array, ...]
    """For each rule, which examples it covers."""
    uncovered: int
    """Positive examples that no rule covers."""
    stop: Stop

    @classmethod
    def of(cls, found: Sequence[tuple[Rule, Array]], positive: Array, stop: Stop) -> "Theory":
        """From rules with their covers. ``stop`` is the reason if some positive example is left."""
        left = int((positive & ~union([cover for _, cover in found], len(positive))).sum())
        stop = stop if left or stop is Stop.ONE_CLASS else Stop.COVERED
        return cls(tuple(rule for rule, _ in found), tuple(cover for _, cover in found), left, stop)


def union(covers: Sequence[Array], count: int) -> Array:
    return np.any([np.zeros(count, dtype=bool), *covers], axis=0)


def one_class(positive: Array, among: Array) -> bool:
    return not (positive & among).any() or not (~positive & among).any()


def beats_chance(cover: Array, surplus: Array, groups: Array, tried: int) -> bool:
    """Whether the covered examples are surely more often positive than chance. A self-normalised sum over groups."""
    sums = np.bincount(groups[cover], weights=surplus[cover])
    errors = float(sums.sum() / np.sqrt((sums**2).sum())) if sums.any() else 0.0
    return errors >= -NormalDist().inv_cdf(_FALSE_RULE_RATE / max(tried, 1))


def learn(
    search: Search,
    positive: Array,
    *,
    among: Array | None = None,
    groups: Array | None = None,
    chance: Array | None = None,
    start: Pattern = (),
    lift: float = LIFT,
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
    wanted = positive & left
    if one_class(positive, left):
        return Theory.of([], wanted, Stop.ONE_CLASS)
    groups = np.arange(count) if groups is None else groups
    base = float(positive[left].mean())
    found: list[tuple[Rule, Array]] = []
    while len(found) < max_rules and (positive & left).any():
        rule, tried, out_of_budget = best_rule(
            search,
            positive & left,
            ~positive & left,
            precision=base + lift * (1 - base),
            max_literals=max_literals,
            width=beam,
            start=start,
        )
        cover = np.zeros(count, dtype=bool) if rule is None else search.examples.covered(rule)
        expected = np.full(count, positive[left].mean()) if chance is None else chance
        if rule is None or not beats_chance(cover & left, positive - expected, groups, tried * strict):
            return Theory.of(found, wanted, Stop.BUDGET if out_of_budget else Stop.NO_RULE)
        found.append((rule, cover))
        left &= ~cover
    return Theory.of(found, wanted, Stop.LIMIT)


def learn_exactly(search: Search, positive: Array, *, apart: Sequence[Array] = (), max_rules: int = 64) -> Theory:
    """Rules that cover no negative example, and as many positive ones as any such rules can.

    For each set of examples in ``apart``, the theory starts with the best rule that covers no example outside it.
    The best rule covers the most positive examples that are left, with the fewest literals.
    """
    if positive.all() or not positive.any():
        return Theory.of([], positive, Stop.ONE_CLASS)
    catalogue = search.catalogue(_LITERALS, _EXHAUSTIVE)

    def chooser(allowed: Array) -> Callable[[Array], tuple[Rule, Array] | None]:
        if catalogue is None:
            return lambda wanted: _searched(search, wanted, ~allowed)
        pure = catalogue.take(np.flatnonzero(~(catalogue.cover & pack(~allowed)).any(axis=1)))
        return lambda wanted: _listed(pure, wanted)

    def left() -> Array:
        return positive & ~union([cover for _, cover in found], len(positive))

    found = list(filter(None, (chooser(positive & part)(positive & part) for part in apart)))
    fixed, choose = len(found), chooser(positive)
    while len(found) < max_rules and (best := choose(left())):
        found.append(best)
    stop = Stop.LIMIT if len(found) >= max_rules else Stop.BUDGET if catalogue is None else Stop.EXHAUSTED
    for place in reversed(range(fixed, len(found))):
        rule, cover = found.pop(place)
        if (cover & left()).any():
            found.insert(place, (rule, cover))
    return Theory.of(found, positive, stop)


def _listed(catalogue: Catalogue, wanted: Array) -> tuple[Rule, Array] | None:
    gains = np.bitwise_count(catalogue.cover & pack(wanted)).sum(axis=1)
    if not gains.any():
        return None
    row = int(gains.argmax())
    return catalogue.rule(row), unpack(catalogue.cover[row], len(wanted))


def _searched(search: Search, wanted: Array, negative: Array) -> tuple[Rule, Array] | None:
    """A rule from a sample may cover other negative examples. These then join the sample."""
    insist = np.zeros(len(wanted), dtype=bool)
    for _ in range(_REPAIRS * bool(wanted.any())):
        rule = best_rule(search, wanted, negative, precision=1, price=0, max_literals=12, width=16, insist=insist).rule
        if rule is None:
            break
        cover = search.examples.covered(rule)
        if not (cover & negative).any():
            return rule, cover
        insist |= cover & negative
    return None
