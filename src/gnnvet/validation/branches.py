"""Relevance, sub-graphs, ranking, rules: one path for an explainer (branch A) and for the expectations (B)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array, group
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.relevance import Parts, Relevance
from gnnvet.ilp.aleph import Aleph
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import LIFT, Stop, Theory, beats_chance, learn, one_class, union
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.search import Search
from gnnvet.ilp.tasks import Task
from gnnvet.validation.concepts import Claim
from gnnvet.validation.facets import facets
from gnnvet.validation.subgraphs import THRESHOLD, Ranking, SubGraphs, rank, totals

EXPECTATIONS = "expectations"
_GRAPHS, _LEAST_GRAPHS, _ELEMENTS = 640, 60, 60_000
_SWEEP = (0.5, 0.65, 0.85, 0.95)
_FOR_ALEPH, _MATCHES = 600, 24


def sample_graphs(classes: Array, weights: Array, rng: np.random.Generator) -> Array:
    """The graphs to explain: as many of each class, and fewer where they have many nodes and edges."""
    order = rng.permutation(len(classes))
    turn = np.zeros(len(order))
    for label in np.unique(classes):
        turn[classes[order] == label] = np.arange((classes == label).sum())
    order = order[np.argsort(turn, kind="stable")][:_GRAPHS]
    return np.sort(order[: max(_LEAST_GRAPHS, (np.cumsum(weights[order]) <= _ELEMENTS).sum())])


class Source(NamedTuple):
    """Relevance, and where explainers are compared, what becomes of it with another seed and with random weights."""

    relevance: Relevance
    reseeded: Relevance | None = None
    randomised: Relevance | None = None


@dataclass(frozen=True, eq=False)
class Sample:
    """The graphs that are explained, with their sub-graphs. Other arrays have a row for each of these graphs."""

    index: Array
    codec: Codec
    matcher: Matcher
    subgraphs: SubGraphs
    classes: Array
    test: Array
    groups: Array

    def ranking(self, relevance: Relevance) -> Ranking:
        return rank(self.subgraphs, totals(self.subgraphs, relevance, self.codec.links))

    def matches(self, claims: Sequence[Claim]) -> Parts | None:
        """The nodes of a few matches of each concept in each graph."""
        found = [self.matcher.matches(pattern, limit=_MATCHES) for claim in claims for pattern in claim.patterns]
        if not found:
            return None
        start, width = self.codec.graphs.node_ptr, max(matches.rows.shape[1] for matches in found)
        rows = [m.rows - start[m.graph, None] for m in found]
        rows = [np.pad(part, ((0, 0), (0, width - part.shape[1])), constant_values=-1) for part in rows]
        order, ptr = group(np.concatenate([matches.graph for matches in found]), len(self.index))
        return Parts(np.concatenate(rows)[order], np.zeros(len(order)), ptr)


def expected_relevance(codec: Codec, matcher: Matcher, claims: Sequence[Claim], classes: Array) -> Relevance:
    """The parts of a concept's matches are relevant, in graphs of the class that it supports."""
    graphs = codec.graphs
    nodes, edges = np.zeros(len(graphs.node_graph)), np.zeros(len(graphs.edge_graph))
    for claim in claims:
        for facet in (facet for facet in (facets(claim.rule) if claim.rule else ()) if facet.sign > 0):
            in_nodes, in_links = matcher.parts(matcher.matches(facet.pattern))
            supported = ((classes == claim.target) | (claim.target is None)) & matcher.present(facet.holders)
            nodes[in_nodes & supported[graphs.node_graph]] = 1
            edges[in_links[codec.links.of_edge] & supported[graphs.edge_graph]] = 1
    return Relevance(EXPECTATIONS, graphs.node_ptr, graphs.edge_ptr, nodes, edges, targets=classes)


@dataclass(frozen=True, eq=False)
class Branch:
    """What was learned from one source of relevance for one class. Arrays have a row for each of ``subgraphs``."""

    source: str
    target: int
    numbers: Array
    subgraphs: SubGraphs
    test: Array
    ranking: Ranking
    task: Task
    theory: Theory
    threshold: float

    @property
    def covered(self) -> Array:
        return union(self.theory.covered, len(self.test))


def learn_branches(
    sample: Sample, language: Language, sources: Sequence[Relevance], aleph: Aleph | None
) -> list[Branch]:
    """Rules for each source, class and threshold. One search serves all of a class; Aleph gets one threshold."""
    everything, classes = sample.subgraphs, sample.classes
    scores, branches = [totals(everything, source, sample.codec.links) for source in sources], []
    for target in np.unique(classes[everything.graph]).tolist():
        numbers = np.flatnonzero(classes[everything.graph] == target)
        subgraphs = everything.take(numbers)
        examples = Examples.of(sample.matcher, language, *subgraphs.members)
        search, held_out = Search(examples, max_variables=int(subgraphs.sizes.max())), sample.test[subgraphs.graph]
        for source, own in zip(sources, scores, strict=True):
            learned: dict[bytes, tuple[Task, Theory]] = {}
            for threshold in (THRESHOLD, *(() if aleph else _SWEEP)):
                ranking = rank(subgraphs, own[numbers], threshold)
                if source.source != EXPECTATIONS or ranking.ranked.any():
                    if (key := ranking.positive.tobytes()) not in learned:
                        learned[key] = _learned(search, ranking, held_out, sample.groups[subgraphs.graph], aleph)
                    branches.append(
                        Branch(source.source, target, numbers, subgraphs, held_out, ranking, *learned[key], threshold)
                    )
    return branches


def _learned(
    search: Search, ranking: Ranking, held_out: Array, units: Array, aleph: Aleph | None
) -> tuple[Task, Theory]:
    among, positive = ranking.ranked & ~held_out, ranking.positive
    base = positive[among].mean() if among.any() else 0.0
    task = Task(search.examples, positive, np.flatnonzero(among), base + LIFT * (1 - base))
    if aleph is None or one_class(positive, among):
        return task, learn(search, positive, among=among, groups=units, chance=ranking.chance, max_rules=4, beam=5)
    return task, _by_aleph(aleph, task, among, ranking, units)


def _by_aleph(aleph: Aleph, task: Task, among: Array, ranking: Ranking, units: Array) -> Theory:
    """Aleph learns from a sample. A rule stays if it beats chance on the examples that Aleph did not see."""
    sample = task.examples.sample(among, min(_FOR_ALEPH, len(task.index) // 2))
    unseen = among.copy()
    unseen[sample] = False
    if len(set(task.positive[sample].tolist())) < 2:
        return Theory.of([], task.positive & among, Stop.NO_RULE)
    theory, found = aleph.learn(replace(task, index=sample)), []
    for rule, cover in zip(theory.rules, theory.covered, strict=True):
        if beats_chance(cover & unseen, task.positive - ranking.chance, units, len(theory.rules)):
            found.append((rule, cover))
            unseen &= ~cover
    return Theory.of(found, task.positive & among, Stop.TIME if theory.stop is Stop.TIME else Stop.NO_RULE)
