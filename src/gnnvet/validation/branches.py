"""Relevance, sub-graphs, ranking, rules: one path for an explainer (branch A) and for the expectations (B)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.relevance import Relevance
from gnnvet.ilp.aleph import Aleph
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import LIFT, Stop, Theory, beats_chance, learn, one_class, union
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.search import Search
from gnnvet.ilp.tasks import Task
from gnnvet.validation.concepts import Claim
from gnnvet.validation.facets import facets
from gnnvet.validation.subgraphs import Ranking, SubGraphs, rank, sample_subgraphs

EXPECTATIONS = "expectations"
_GRAPHS, _LEAST_GRAPHS, _ELEMENTS = 640, 60, 60_000
_FOR_ALEPH = 600


def sample_graphs(classes: Array, weights: Array, rng: np.random.Generator) -> Array:
    """The graphs to explain: as many of each class, and fewer where they have many nodes and edges."""
    order = rng.permutation(len(classes))
    turn = np.zeros(len(order))
    for label in np.unique(classes):
        turn[classes[order] == label] = np.arange((classes == label).sum())
    order = order[np.argsort(turn, kind="stable")][:_GRAPHS]
    return np.sort(order[: max(_LEAST_GRAPHS, (np.cumsum(weights[order]) <= _ELEMENTS).sum())])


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

    @property
    def covered(self) -> Array:
        return union(self.theory.covered, len(self.test))


def learn_branches(
    codec: Codec,
    matcher: Matcher,
    language: Language,
    sources: Sequence[Relevance],
    classes: Array,
    test: Array,
    groups: Array,
    rng: np.random.Generator,
    aleph: Aleph | None = None,
) -> list[Branch]:
    """Rules for each source and class. All arguments describe the same sample of graphs."""
    everything, links = sample_subgraphs(matcher, rng), codec.links
    scores = [
        (source.nodes, np.bincount(links.of_edge, source.edges, len(links.ends)) / np.diff(links.ptr))
        for source in map(Relevance.normalised, sources)
    ]
    branches = []
    for target in np.unique(classes[everything.graph]):
        numbers = np.flatnonzero(classes[everything.graph] == target)
        subgraphs = everything.take(numbers)
        search = Search(Examples.of(matcher, language, *subgraphs.members), max_variables=int(subgraphs.sizes.max()))
        held_out = test[subgraphs.graph]
        for source, (on_nodes, on_links) in zip(sources, scores, strict=True):
            ranking = rank(subgraphs, on_nodes, on_links)
            if source.source != EXPECTATIONS or ranking.ranked.any():
                among, units = ranking.ranked & ~held_out, groups[subgraphs.graph]
                base = ranking.positive[among].mean() if among.any() else 0.0
                task = Task(search.examples, ranking.positive, np.flatnonzero(among), base + LIFT * (1 - base))
                if aleph is None or one_class(ranking.positive, among):
                    theory = learn(
                        search, ranking.positive, among=among, groups=units, chance=ranking.chance, max_rules=4, beam=5
                    )
                else:
                    theory = _by_aleph(aleph, task, among, ranking, units)
                branches.append(Branch(source.source, int(target), numbers, subgraphs, held_out, ranking, task, theory))
    return branches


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
