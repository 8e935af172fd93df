"""The best single rule: from the catalogue where the problem is tiny, else by beam search, on a sample if it is huge.

A rule scores the log-likelihood that it gains, less a price for each literal.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.examples import pack
from gnnvet.ilp.search import Pattern, Search, Step, length, variables
from gnnvet.logic.rules import Rule

DISCOUNT, PRICE = 0.96, 2.0
"""Each literal costs a rule this share of its gain, and this many nats."""
WHOLE, SAMPLE = 32_768, 8192
"""Up to so many examples are searched whole. Of more, the search sees so many positive and so many negative ones."""
_TINY = 100_000_000
"""The steps that a catalogue may take before the beam is used in its place."""


class Best(NamedTuple):
    rule: Rule | None
    tried: int
    out_of_budget: bool


@dataclass(frozen=True, eq=False)
class Goal:
    """The examples that are still to be told apart, as bits, and the precision that a rule must reach."""

    positive: Array
    negative: Array
    precision: float
    price: float = PRICE
    weights: tuple[float, float] = (1.0, 1.0)
    """How many examples a positive and a negative one stand for."""

    def score(self, cover: Array, literals: Array) -> tuple[Array, Array]:
        """The score of each row of ``cover``, and whether it is precise enough."""
        p, n, total_p, total_n = (
            np.bitwise_count(bits).sum(axis=-1) * weight
            for bits, weight in zip(
                (cover & self.positive, cover & self.negative, self.positive, self.negative),
                self.weights * 2,
                strict=True,
            )
        )
        gain = _likelihood(p, n) + _likelihood(total_p - p, total_n - n) - _likelihood(total_p, total_n)
        gain = np.where(p * total_n > n * total_p, gain, 0.0)
        return (gain * DISCOUNT**literals - self.price * literals).round(6), p >= self.precision * (p + n)


def _likelihood(p: Array, n: Array) -> Array:
    return p * np.log(p.clip(1)) + n * np.log(n.clip(1)) - (p + n) * np.log((p + n).clip(1))


def best_rule(
    search: Search,
    positive: Array,
    negative: Array,
    *,
    precision: float,
    max_literals: int,
    width: int,
    price: float = PRICE,
    start: Pattern = (),
    insist: Array | None = None,
) -> Best:
    """``insist`` marks negative examples that a sample must hold."""
    examples, weights = search.examples, (1.0, 1.0)
    if examples.count > WHOLE:
        parts = [examples.sample(marked, SAMPLE) for marked in (positive, negative)]
        weights = (positive.sum() / max(len(parts[0]), 1), negative.sum() / max(len(parts[1]), 1))
        index = np.concatenate(parts if insist is None else [*parts, examples.sample(insist, SAMPLE)])
        search = Search(examples.take(index), max_variables=search.max_variables, min_cover=search.min_cover)
        positive, negative = positive[index], negative[index]
    goal = Goal(pack(positive), pack(negative), precision, price, weights)
    catalogue = None if start else search.catalogue(max_literals, _TINY)
    if catalogue is None:
        pattern, tried = _beam(search, goal, start, max_literals, width)
        return Best(search.rule(pattern) if pattern else None, tried, search.out_of_budget)
    scores, precise = goal.score(catalogue.cover, catalogue.lengths)
    scores = np.where(precise, scores, 0.0)
    return Best(catalogue.rule(int(scores.argmax())) if (scores > 0).any() else None, len(scores), False)


def _beam(search: Search, goal: Goal, start: Pattern, max_literals: int, width: int) -> tuple[Pattern, int]:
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


def _pruned(search: Search, goal: Goal, pattern: Pattern, score: float) -> Pattern:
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
