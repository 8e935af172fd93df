"""Tries a random edit several times on each graph, and keeps the best try."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.facts import Facts
from gnnvet.ilp.matching import Matcher
from gnnvet.validation.edits import Donors

ENTANGLED = 100
"""The penalty for an edit that breaks more conditions than the one it is aimed at."""
THOROUGH = ((1, np.inf), (3, 3.5), (8, 25.0))
QUICK = ((1, np.inf), (3, 10.0))
"""Rounds of tries: how many, for the graphs whose best penalty so far is at least that much."""
_IMPLAUSIBLE, _WORTHWHILE = 4, 0.1


class Proposal(NamedTuple):
    """For each graph an edited one and its control, with a penalty that is infinite where the edit is invalid."""

    edited: Facts
    control: Facts
    penalty: Array


Proposer = Callable[[Matcher, np.random.Generator], Proposal]


@dataclass(frozen=True, eq=False)
class Workshop:
    """What edits need to know about the data as a whole."""

    donors: Donors
    plausible: Callable[[Facts], Array] | None = None
    faults: Callable[[Facts], Array] | None = None

    def implausibility(self, before: Facts, *edited: Facts) -> Array:
        if self.plausible is None:
            return np.zeros(len(before))
        return _IMPLAUSIBLE * self.plausible(before) * sum(1.0 - self.plausible(facts) for facts in edited)


def best_attempts(
    base: Matcher, propose: Proposer, rng: np.random.Generator, rounds: Sequence[tuple[int, float]] = THOROUGH
) -> tuple[Array, Proposal]:
    """The graphs for which a valid edit was found, and those edits. The model has no say in the choice."""
    count = len(base.facts)
    best, proposals = np.full(count, np.inf), []
    tried: list[Array] = []
    for tries, least in rounds:
        index = np.repeat(np.flatnonzero(best >= least), tries)
        # If four tries each have helped hardly any graph, the edit does not suit the data.
        if len(index) and (len(tried) < 2 or (best[tried[-1]] < least).mean() > _WORTHWHILE):
            proposal = propose(Matcher(base.facts.take(index)) if tried or tries > 1 else base, rng)
            np.minimum.at(best, index, proposal.penalty)
            tried.append(index)
            proposals.append(proposal)
    graph, penalty = np.concatenate(tried), np.concatenate([proposal.penalty for proposal in proposals])
    chosen = np.sort(cheapest(graph, penalty, np.ones(count, dtype=np.int64)))
    parts = np.split(chosen, np.searchsorted(chosen, np.cumsum([len(index) for index in tried])[:-1]))
    starts = np.cumsum([0, *map(len, tried)])
    edited, control = (
        Facts.concatenate([facts.take(part - start) for facts, part, start in zip(side, parts, starts, strict=False)])
        for side in ([p.edited for p in proposals], [p.control for p in proposals])
    )
    return graph[chosen], Proposal(edited, control, penalty[chosen])
