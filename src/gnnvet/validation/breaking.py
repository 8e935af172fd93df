"""Breaks one condition of a concept in every match, and makes the control edit to go with it.

Edits are proposed at random and then verified by matching again, so a proposal may be careless but a result is not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import reads_structure
from gnnvet.ilp.matching import Matcher, Matches, accepts
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation import edits
from gnnvet.validation.aim import Aim
from gnnvet.validation.attempts import ENTANGLED, Proposal, Workshop
from gnnvet.validation.board import Board, Guard, elements, hitting_set
from gnnvet.validation.edits import Edit
from gnnvet.validation.facets import Facet

_ROUNDS, _RING_ROUNDS = 3, 12
"""An edit can make a new match, which the next round breaks. Rings are opened one at a time."""
_NO_CONTROL, _OTHER_PARTNER = 30, 5


class _Sites(NamedTuple):
    """Where an edit goes: nodes or links, with their donors of values, or with the ends that links let go of."""

    places: Array
    detail: Array


@dataclass(frozen=True)
class Breaker:
    workshop: Workshop
    facet: Facet
    literal: Literal
    edit: Edit
    guards: Sequence[Guard]
    gentle: bool = False
    """Refuse edits that need more than four sites and more than a tenth of the graph."""

    @property
    def rule(self) -> Rule:
        return self.facet.pattern

    @property
    def _own(self) -> Guard:
        return Guard("", self.rule, whole=True)

    @property
    def _on_links(self) -> bool:
        return self.literal.on_edge or (self.edit.structural and self.edit is not Edit.JOIN)

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        facts, guards = matcher.facts, [*self.guards, self._own]
        board, aim = Board(matcher, guards, rng), Aim.of(self.facet, matcher, rng)
        broken, done = matcher, []
        for _ in range(_RING_ROUNDS if self.literal.kind is Kind.RING else _ROUNDS):
            targets = aim.targets(broken)
            sites = self._sites(board, broken, targets) if len(targets.rows) else None
            if sites is None:
                break
            done.append(sites)
            broken = broken.after(self._apply(board, broken, sites, self.guards))
        if not done:
            return Proposal(facts, facts, np.full(len(facts), np.inf))
        everywhere = _Sites(*map(np.concatenate, zip(*done, strict=True)))
        # A swap or a rewiring also disturbs partners. The control disturbs the same ones, so that this cancels.
        partners = edits.changed(facts, broken.facts)[self._on_links]
        control_sites = self._control_sites(board, everywhere, partners)
        partners[everywhere.places] = False
        control = matcher.after(self._apply(board, matcher, control_sites, guards, partners))
        return self.weighed(board, aim, broken, control)

    def weighed(self, board: Board, aim: Aim, broken: Matcher, control: Matcher) -> Proposal:
        facts, goal = board.facts, self.facet.goal
        amount, control_harm = edits.changes(facts, broken.facts), board.harm(control, board.guards)
        usable = np.isfinite(control_harm) & (goal == self.rule or control.present(goal))
        shortfall = 1 - (usable * edits.changes(facts, control.facts) / amount.clip(1)).clip(max=1)
        penalty = board.harm(broken, self.guards) + np.where(usable, control_harm, 0) + _NO_CONTROL * shortfall
        penalty += self.workshop.implausibility(facts, broken.facts, control.facts)
        penalty += 0.5 * amount / (1 + amount)
        penalty = penalty.clip(max=ENTANGLED - 1, where=np.isfinite(penalty), out=penalty)
        penalty += ENTANGLED * ~aim.only(self.literal, board.matcher, broken)
        penalty[(broken.matches(goal).counts > 0) | (self.literal.relation & ~usable)] = np.inf
        if self.gentle:
            touched = amount / (2 if self.edit in (Edit.SWAP, Edit.REWIRE) else 1)
            penalty[touched > np.maximum(facts.sizes / 10, 4)] = np.inf
        return Proposal(broken.facts, control.facts.where(usable, facts), penalty)

    def _sites(self, board: Board, current: Matcher, targets: Matches) -> _Sites | None:
        literal, facts = self.literal, current.facts
        places = hitting_set(current, targets, literal, board.cost(literal.on_edge))
        if self.edit in (Edit.RELABEL, Edit.MOVE):
            degrees = np.zeros_like(places) if literal.on_edge else facts.degrees[places]
            donors = self.workshop.donors.draw(literal, False, degrees, board.rng)
            return None if donors is None else _Sites(places, donors)
        if literal.on_edge or not self.edit.structural:
            return _Sites(places, places)
        cost = board.cost(True) if self._on_links else np.zeros(0)
        if literal.kind is Kind.RING:
            places = board.rng.permutation(places)
            places = places[np.unique(facts.node_graph[places], return_index=True)[1]]
            cost[~current.mask(literal)[facts.ends].all(axis=1)] = np.inf
            return _Sites(*edits.incident(current, places, np.ones_like(places), cost))
        # The fewest links to add or to take for the degree to fail the test.
        steps = np.arange(1, facts.sizes.max() + 1) * (1 if self.edit is Edit.JOIN else -1)
        degrees, inverse = np.unique(facts.degrees[places], return_inverse=True)
        wanted = (1 + accepts(literal, degrees[:, None] + steps, facts.schema).argmin(axis=1))[inverse]
        if self.edit is Edit.JOIN:
            return _Sites(np.repeat(places, wanted), np.repeat(places, wanted))
        return _Sites(*edits.incident(current, places, wanted, cost))

    def _control_sites(self, board: Board, broken: _Sites, touched: Array) -> _Sites:
        """For a relation the same nodes, whose partners will follow. Else as many places outside the concept."""
        facts, literal = board.facts, self.literal
        owner = facts.link_graph if self._on_links else facts.node_graph
        order = np.argsort(owner[broken.places], kind="stable")
        places, detail = broken.places[order], broken.detail[order]
        if literal.relation:
            labels = board.ties(literal.attributes[0], board.guards).labels
            first = np.sort(np.unique(labels[places], return_index=True)[1])
            return _Sites(places[first], detail[first])
        cost = np.where(touched, np.inf, board.cost(self._on_links))
        if self.edit.structural:
            matches = board.matcher.matches(self.rule)
            nodes, links = board.matcher.parts(matches)
            cost[links if self._on_links else nodes] = np.inf
            for other in self.rule.literals:
                if self._on_links and reads_structure(other, facts.schema):
                    cost[np.isin(facts.ends, elements(board.matcher, matches, other)).any(axis=1)] += 8
        else:
            name = literal.attributes[0]
            cost[board.ties(name, board.guards).spread(board.read(name, [self._own]))] = np.inf
        if literal.on_edge or not self.edit.structural:
            # Editing an element like the broken one leaves both graphs with the same counts.
            cost += 1.5 * ~board.matcher.mask(literal)
        chosen = cheapest(owner, cost, np.bincount(owner[places], minlength=len(facts)))
        if self.edit is Edit.REATTACH:
            return _Sites(chosen, facts.ends[chosen, board.rng.integers(2, size=len(chosen))])
        return _Sites(chosen, detail[edits.matched(owner[chosen], owner[places])[1]])

    def _apply(
        self, board: Board, current: Matcher, sites: _Sites, guards: Sequence[Guard], partners: Array | None = None
    ) -> Facts:
        facts, places, rng = current.facts, sites.places, board.rng
        other = 0 if partners is None else _OTHER_PARTNER * ~partners
        match self.edit:
            case Edit.DELETE:
                return facts.without_links(places)
            case Edit.REWIRE:
                return edits.rewire(current, places, board.cost(True) + other, rng)
            case Edit.REATTACH:
                return edits.reattach(current, places, sites.detail, board.cost(False), rng)
            case Edit.JOIN:
                return edits.join_somewhere(current, places, board.cost(False), rng)
            case Edit.SWAP:
                name = self.literal.attributes[0]
                return edits.swap(
                    facts, name, places, self._swap_cost(board, current, places) + other, board.ties(name, guards)
                )
        for name in self.literal.attributes:
            offered = self.workshop.donors.facts.values(name)[sites.detail]
            facts = edits.relabel(facts, name, places, offered, board.ties(name, guards))
        return facts

    def _swap_cost(self, board: Board, current: Matcher, places: Array) -> Array:
        """A partner must bring another value, and fits best if it has as many neighbours."""
        facts, literal, name = current.facts, self.literal, self.literal.attributes[0]
        cost, owner, values = board.cost(literal.on_edge), facts.owner(name), facts.values(name)
        sample = np.zeros(len(facts), dtype=np.int64)
        sample[owner[places]] = places
        if not literal.relation:
            cost[current.mask(literal) | (values == values[sample[owner]])] = np.inf
        if literal.unary:
            cost += 0.8 * (facts.degrees != facts.degrees[sample[owner]])
        return cost
