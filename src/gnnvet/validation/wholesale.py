"""Edits for concepts that are no rule: a whole attribute, and the number of nodes or edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.facts import Facts
from gnnvet.ilp.matching import Matcher
from gnnvet.validation.attempts import Proposal, Workshop
from gnnvet.validation.board import Board, Guard
from gnnvet.validation.edits import changes, reattach

_SHRINK, _THIN, _UNDOINGS = 0.25, 0.1, 2


def _resample(board: Board, workshop: Workshop, facts: Facts, name: str, wanted: Array) -> Facts:
    """New values from the data for the wanted nodes or links, as far as the guards and valences allow."""
    ties = board.ties(name, board.guards)
    sites = np.flatnonzero(wanted & ~ties.spread(board.read(name, board.guards)))
    edited = ties.assign(facts, name, sites, board.rng.choice(workshop.donors.facts.values(name), len(sites)))
    if workshop.faults is None:
        return edited
    for _ in range(_UNDOINGS):
        faults = workshop.faults(edited)
        undo = faults if name in facts.schema.nodes else faults[facts.ends].any(axis=1)
        edited = edited.with_values(name, np.where(undo, facts.values(name), edited.values(name)))
    return edited


@dataclass(frozen=True)
class Resampler:
    """Draws an attribute anew everywhere, while the guards stay whole. The control is the graph itself."""

    workshop: Workshop
    name: str
    guards: Sequence[Guard]

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board, facts, name = Board(matcher, self.guards, rng), matcher.facts, self.name
        edited = Matcher(_resample(board, self.workshop, facts, name, np.ones(len(facts.values(name)), dtype=bool)))
        # In a large graph new values often make a guarded concept by chance: those places keep their old ones.
        for _ in self.guards:
            undo = np.zeros(len(facts.values(name)), dtype=bool)
            for guard in self.guards:
                parts = edited.parts(edited.matches(guard.rule))[name in facts.schema.edges]
                undo |= parts & guard.firm & (matcher.matches(guard.rule).counts == 0)[facts.owner(name)]
            if not undo.any():
                break
            edited = Matcher(facts.with_values(name, np.where(undo, facts.values(name), edited.facts.values(name))))
        penalty = board.harm(edited, self.guards) + self.workshop.implausibility(facts, edited.facts)
        return Proposal(edited.facts, facts, np.where(changes(facts, edited.facts) > 0, penalty, np.inf))


@dataclass(frozen=True)
class Shrinker:
    """Removes nodes from the fringe. The control keeps them, but gives them new values and other neighbours."""

    workshop: Workshop
    guards: Sequence[Guard]
    leave: int = 0
    """So many nodes stay; by default three quarters."""

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board, facts = Board(matcher, self.guards, rng), matcher.facts
        cost = board.cost(False) + 2 * facts.degrees / (1 + facts.degrees)
        wanted = np.minimum(np.ceil(_SHRINK * facts.sizes).astype(np.int64), facts.sizes - 1)
        wanted = (facts.sizes - self.leave).clip(0) if self.leave else wanted
        nodes = cheapest(facts.node_graph, cost, wanted)
        smaller, gone = facts.without_nodes(nodes), np.isin(np.arange(len(cost)), nodes)
        links = np.flatnonzero(gone[facts.ends].any(axis=1) & facts.visible)
        control = reattach(matcher, links, facts.ends[links, 1 * gone[facts.ends[links, 0]]], board.cost(False), rng)
        for name in (name for name in facts.schema.editable if name in facts.schema.nodes):
            control = _resample(board, self.workshop, control, name, gone)
        control = control.where(np.isfinite(board.harm(Matcher(control), self.guards)), facts)
        return Proposal(smaller, control, np.where(wanted > 0, board.harm(Matcher(smaller), self.guards), np.inf))


@dataclass(frozen=True)
class Thinner:
    """Deletes a tenth of the edges. In the control each of them lets go of one node and takes another."""

    guards: Sequence[Guard]

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board, facts = Board(matcher, self.guards, rng), matcher.facts
        wanted = np.ceil(_THIN * facts.link_counts).astype(np.int64)
        links = cheapest(facts.link_graph, board.cost(True), wanted)
        thinner = facts.without_links(links)
        control = reattach(matcher, links, facts.ends[links, rng.integers(2, size=len(links))], board.cost(False), rng)
        harm = board.harm(Matcher(thinner), self.guards) + board.harm(Matcher(control), self.guards)
        return Proposal(thinner, control, np.where(wanted > 0, harm, np.inf))
