"""Relevance, sub-graphs, ranking, rules: one path for an explainer (branch A) and for the expectations (B)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.relevance import Relevance
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import Theory, learn
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.search import Search
from gnnvet.validation.concepts import Claim
from gnnvet.validation.subgraphs import Ranking, SubGraphs, rank, sample_subgraphs

EXPECTATIONS = "expectations"
_GRAPHS, _LEAST_GRAPHS, _ELEMENTS = 640, 60, 60_000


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
        if claim.rule is not None:
            in_nodes, in_links = matcher.parts(matcher.matches(claim.rule))
            supported = (classes == claim.target) | (claim.target is None)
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
    theory: Theory

    @property
    def covered(self) -> Array:
        return np.any([np.zeros(len(self.test), dtype=bool), *self.theory.covered], axis=0)


def learn_branches(
    codec: Codec,
    matcher: Matcher,
    language: Language,
    sources: Sequence[Relevance],
    classes: Array,
    test: Array,
    groups: Array,
    rng: np.random.Generator,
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
                theory = learn(
                    search, ranking.positive, among=among, groups=units, chance=ranking.chance, max_rules=4, beam=5
                )
                branches.append(Branch(source.source, int(target), numbers, subgraphs, held_out, ranking, theory))
    return branches
