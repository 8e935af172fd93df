"""Graphs to train on, made by the edits that test a model.

A forbidden concept is taken out of graphs and put into others, and the label stays. A necessary concept is broken,
which takes the graph out of its class, and the control stays in it.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec, Facts
from gnnvet.graphs.graphset import GraphSet
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Rule
from gnnvet.progress import Track
from gnnvet.validation.attempts import Proposer, Workshop, best_attempts
from gnnvet.validation.board import Guard
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.concepts import EDGES, Claim
from gnnvet.validation.edits import Donors, edits_for
from gnnvet.validation.facets import Facet, facets
from gnnvet.validation.grafting import Eraser, Grafter
from gnnvet.validation.insertion import Inserter
from gnnvet.validation.lab import realised
from gnnvet.validation.trials import proposer
from gnnvet.validation.wholesale import Resampler, Shrinker, Thinner

_ROUND, _ROUND_ELEMENTS = 3000, 150_000
_SUFFICIENT, _WANDER = 0.95, 5
"""Where nearly all graphs with a necessary concept are of its class, they first take so many control edits."""


class Counterexamples(NamedTuple):
    graphs: GraphSet
    source: Array
    """The graph of the data that each was made from."""
    against: Array
    """The class that it is not of; -1 where it keeps the label of its source."""
    reason: Array
    """The concept, and the condition of it that was broken."""

    @classmethod
    def concatenate(cls, parts: Sequence["Counterexamples"]) -> "Counterexamples":
        graphs, *columns = zip(*parts, strict=True)
        return cls(GraphSet.concatenate(graphs), *map(np.concatenate, columns))

    def take(self, index: Array) -> "Counterexamples":
        return Counterexamples(self.graphs.take(index), self.source[index], self.against[index], self.reason[index])


class _Edited(NamedTuple):
    rows: Array
    edited: Facts
    control: Facts
    reason: str


class Maker:
    def __init__(
        self,
        dataset: Dataset,
        codec: Codec,
        expected: Sequence[Claim],
        necessary: Sequence[Claim],
        forbidden: Sequence[Claim],
        graphs: Array,
        rng: np.random.Generator,
    ) -> None:
        """Only the ``graphs`` are edited, or give values and pieces to others."""
        assert dataset.labels is not None
        self.dataset, self.codec, self.labels, self.graphs, self.rng = dataset, codec, dataset.labels, graphs, rng
        self.expected, self.necessary, self.forbidden = expected, necessary, forbidden
        self.data = Matcher(codec.facts)
        self.workshop = Workshop(Donors(codec.facts), dataset.plausible, dataset.faults)
        self._size = int(np.clip(_ROUND_ELEMENTS / dataset.graphs.elements[graphs].mean(), 8, _ROUND))
        self._complete = bool((codec.facts.degrees == codec.facts.sizes[codec.facts.node_graph] - 1).all())

    def make(self, count: int, track: Track) -> Counterexamples:
        """From about ``count`` draws of a graph. The unedited graphs are among them, as often as they were drawn."""
        size = min(self._size, max(count, 8))
        turns = np.resize(self.rng.permutation(self.graphs), (-(-count // size), size))
        return Counterexamples.concatenate(
            [part for turn in track(list(turns), "Making counter-examples") for part in self._round(turn)]
        )

    def twins(self, count: int) -> tuple[GraphSet, GraphSet] | None:
        """Pairs that differ in a forbidden concept, and in which an expected one is broken.

        Their label is not known, but it is the same. Without them a model could fall back on the forbidden concept.
        """
        pairs = []
        facts = self.codec.facts.take(np.resize(self.rng.permutation(self.graphs), min(count, self._size)))
        for claim, forbidden in product(self.expected, self.forbidden):
            if claim.rule is not None and claim not in self.necessary:
                holders = facts.take(np.flatnonzero(Matcher(facts).present(claim.rule)))
                for broken in (found.edited for found in self._broken(holders, claim, claim.rule)):
                    for found in self._toggled(broken, forbidden):
                        (one, fine, _), (other, valid, _) = (
                            realised(self.dataset, self.codec, side) for side in (broken.take(found.rows), found.edited)
                        )
                        if one is not None and other is not None and (fine & valid).any():
                            pairs.append(
                                (one.take(np.flatnonzero(valid[fine])), other.take(np.flatnonzero(fine[valid])))
                            )
        sides = [GraphSet.concatenate(side) for side in zip(*pairs, strict=True)]
        return (sides[0], sides[1]) if sides else None

    def _round(self, graphs: Array) -> Iterator[Counterexamples]:
        facts = self.codec.facts.take(graphs)
        yield Counterexamples(
            self.dataset.graphs.take(graphs), graphs, np.full(len(graphs), -1), np.full(len(graphs), "")
        )
        for claim in self.forbidden:
            toggled = facts
            for found in self._toggled(facts, claim):
                yield from self._realised(found.edited, claim, None, claim.name)
                toggled = toggled.replaced(found.rows, found.edited)
            facts = facts.where(self.rng.random(len(facts)) < 0.5, toggled)
        for claim in self.necessary:
            assert claim.rule is not None
            own = self.labels[self.graphs[self.data.present(claim.rule)[self.graphs]]] == claim.target
            holders = facts.take(
                np.flatnonzero(Matcher(facts).present(claim.rule) & (self.labels[graphs] == claim.target))
            )
            for _ in range(_WANDER * bool(len(own) and own.mean() >= _SUFFICIENT)):
                for found in list(self._broken(holders, claim, claim.rule)):
                    holders = holders.replaced(found.rows, found.control)
            for found in self._broken(holders, claim, claim.rule):
                yield from self._realised(found.edited, claim, claim.target, found.reason)
                yield from self._realised(found.control, claim, None, found.reason)

    def _guards(self, claim: Claim) -> list[Guard]:
        return [Guard(c.name, pattern, whole=True) for c in self.expected if c != claim for pattern in c.patterns]

    def _spread(self, facts: Facts, among: Array, options: Sequence[tuple[Proposer, str]]) -> Iterator[_Edited]:
        """Each of the graphs gets one of the edits, at random."""
        choice = np.where(among, self.rng.integers(max(len(options), 1), size=len(facts)), -1)
        for i, (propose, reason) in enumerate(options):
            if len(index := np.flatnonzero(choice == i)):
                kept, (edited, control, _) = best_attempts(Matcher(facts.take(index)), propose, self.rng)
                yield from [_Edited(index[kept], edited, control, reason)] * bool(len(kept))

    def _breakers(self, facet: Facet, claim: Claim) -> list[tuple[Proposer, str]]:
        return [
            (proposer(Breaker(self.workshop, facet, literal, edit, self._guards(claim))), f"{claim.name}: {literal}")
            for literal in facet.conditions
            for edit in edits_for(literal, facet.pattern, self.codec.schema)
        ]

    def _broken(self, facts: Facts, claim: Claim, rule: Rule) -> Iterator[_Edited]:
        """What a concept forbids is put in, and the graph as it was is then the control."""
        options: list[tuple[Proposer, str]] = []
        inserting = {f"{claim.name}: {facet.within}" for facet in facets(rule) if facet.sign < 0}
        for facet in facets(rule):
            insert = Inserter(self.workshop, facet.pattern, self._guards(claim))
            options += self._breakers(facet, claim) if facet.sign > 0 else [(insert, f"{claim.name}: {facet.within}")]
        for found in self._spread(facts, np.ones(len(facts), dtype=bool), options):
            yield found._replace(control=facts.take(found.rows)) if found.reason in inserting else found

    def _toggled(self, facts: Facts, claim: Claim) -> Iterator[_Edited]:
        workshop, guards = self.workshop, self._guards(claim)
        if claim.rule is None:
            whole: Proposer = Shrinker(workshop, guards) if claim.attribute is None else Thinner(guards)
            whole = whole if claim.attribute in (None, EDGES) else Resampler(workshop, str(claim.attribute), guards)
            yield from self._spread(facts, np.ones(len(facts), dtype=bool), [(whole, "")])
        options = () if claim.rule is None else facets(claim.rule)
        choice, matcher = self.rng.integers(max(len(options), 1), size=len(facts)), Matcher(facts)
        for i, facet in enumerate(options):
            out, holds = self._breakers(facet, claim), matcher.present(facet.goal)
            into: list[tuple[Proposer, str]] = [(Inserter(workshop, facet.pattern, guards), "")]
            matches = self.data.matches(facet.pattern, limit=4)
            if not self._complete and (own := np.isin(matches.graph, self.graphs)).any():
                donors = type(matches)(facet.pattern, matches.rows[own], np.bincount(matches.graph[own]))
                out += [(Eraser(workshop, facet.pattern, guards), "")] * max(len(out), 1)
                into += [(Grafter(workshop, donors, guards), "")] * 3
            yield from self._spread(facts, (choice == i) & holds, out)
            yield from self._spread(facts, (choice == i) & ~holds, into)

    def _realised(self, facts: Facts, claim: Claim, against: int | None, reason: str) -> Iterator[Counterexamples]:
        """Those that are valid, and in which the expected concepts are what they should be."""
        graphs, valid, mended = realised(self.dataset, self.codec, facts)
        keep, matcher = valid.copy(), Matcher(mended)
        for other in self.expected:
            if other.rule is not None:
                wanted = self.data.present(other.rule)[facts.graph_origin] & (other != claim or against is None)
                keep &= matcher.present(other.rule) == wanted
        if graphs is not None and (count := int(keep.sum())):
            opposed = np.full(count, -1 if against is None else against)
            yield Counterexamples(
                graphs.take(np.flatnonzero(keep[valid])), facts.graph_origin[keep], opposed, np.full(count, reason)
            )
