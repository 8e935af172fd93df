"""Connected induced sub-graphs, and their ranking by relevance among those of equal size.

Sub-graphs grow by reverse search (Avis and Fukuda 1996): each has one parent, itself less the highest node that it
can lose and stay connected. Thinning each level at one rate for the whole graph, as in RAND-ESU (Wernicke 2006),
gives all sub-graphs of a size the same chance to be drawn, at a cost that does not grow with their number.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from gnnvet.arrays import Array, gather, group, offsets, owners, set_keys
from gnnvet.graphs.links import Links
from gnnvet.graphs.relevance import Parts, Relevance
from gnnvet.ilp.matching import Matcher

MAX_NODES = 4
QUOTA = 24
"""About this many sub-graphs of each size are drawn from a graph."""
THRESHOLD = 0.75
_PARENTS = 4
"""This many times the quota are grown further, so that the next size is drawn from all over the graph."""


@dataclass(frozen=True, eq=False)
class SubGraphs:
    graph: Array
    nodes: Array
    links: Array
    """A row for each sub-graph, filled up with -1."""

    def __len__(self) -> int:
        return len(self.graph)

    @property
    def sizes(self) -> Array:
        return (self.nodes >= 0).sum(axis=1)

    @property
    def members(self) -> tuple[Array, Array]:
        """All nodes in one array, and where each sub-graph starts."""
        return self.nodes[self.nodes >= 0], offsets(self.sizes)

    def take(self, index: Array) -> "SubGraphs":
        return SubGraphs(self.graph[index], self.nodes[index], self.links[index])

    def parts(self, node_ptr: Array) -> Parts:
        """As explainers get them: sorted by graph."""
        order, ptr = group(self.graph, len(node_ptr) - 1)
        local = np.where(self.nodes < 0, -1, self.nodes - node_ptr[self.graph, None])
        return Parts(local[order], np.zeros(len(order)), ptr)


def sample_subgraphs(matcher: Matcher, rng: np.random.Generator, quota: float = QUOTA) -> SubGraphs:
    """Sub-graphs of up to four nodes, and of at most half of their graph unless they have one or two."""
    facts = matcher.facts
    degrees, rate = facts.degrees.astype(np.float64), np.ones(len(facts))
    level, parts = np.arange(len(degrees))[:, None], []
    for size in range(1, MAX_NODES + 1):
        if size > 1:
            level = _grow(matcher, level[facts.sizes[facts.node_graph[level[:, 0]]] >= 2 * size * (size > 2)])
        graph = facts.node_graph[level[:, 0]]
        walks = (
            np.ones_like(degrees)
            if size == 1
            else degrees * (degrees - 1).clip(0) ** (size - 2) / max(2, size * size - 10)
        )
        wanted = quota / np.bincount(facts.node_graph, walks, len(facts)).clip(1)
        # One draw decides both whether a sub-graph is kept and whether it grows.
        luck = rng.random(len(level)) * rate[graph]
        parts.append(level[luck < wanted[graph]])
        rate = np.minimum(rate, _PARENTS * wanted)
        level = level[luck < rate[graph]]
    nodes = np.concatenate(
        [np.pad(part, ((0, 0), (0, MAX_NODES - part.shape[1])), constant_values=-1) for part in parts]
    )
    links = [np.where(b >= 0, matcher.link(a.clip(0), b.clip(0)), -1) for a, b in combinations(nodes.T, 2)]
    return SubGraphs(facts.node_graph[nodes[:, 0]], nodes, np.stack(links, axis=1))


def _grow(matcher: Matcher, parents: Array) -> Array:
    size = parents.shape[1] + 1
    places, ptr = gather(matcher.ptr, parents.ravel())
    parent, anchor = np.divmod(owners(ptr), size - 1)
    children = np.column_stack([parents[parent], matcher.neighbours[places]])
    fresh = (children[:, :-1] != children[:, -1:]).all(axis=1)
    children, anchor = children[fresh], anchor[fresh]
    joined = np.zeros((len(children), size, size), dtype=bool)
    for i, j in combinations(range(size), 2):
        joined[:, i, j] = joined[:, j, i] = matcher.link(children[:, i], children[:, j]) >= 0
    keep = joined[:, -1].argmax(axis=1) == anchor
    for gone in range(size - 1):
        rest = np.delete(np.delete(joined, gone, axis=1), gone, axis=2)
        # Up to three nodes are connected when they have one link fewer than nodes, or more.
        keep &= (children[:, gone] < children[:, -1]) | (rest.sum(axis=(1, 2)) < 2 * (size - 2))
    return np.sort(children[keep], axis=1)


@dataclass(frozen=True, eq=False)
class Ranking:
    ranked: Array
    """The sub-graphs whose peers do not all have the same score."""
    positive: Array
    chance: Array
    """The share of each sub-graph's peers that are positive."""

    def take(self, index: Array) -> "Ranking":
        return Ranking(self.ranked[index], self.positive[index], self.chance[index])


def totals(subgraphs: SubGraphs, relevance: Relevance, links: Links) -> Array:
    """The relevance of each sub-graph: as a whole where the explainer scored it so, else of all that lies inside it."""
    relevance = relevance.normalised()
    if relevance.subgraphs is not None:
        return relevance.subgraphs.scores[np.argsort(np.argsort(subgraphs.graph, kind="stable"))]
    on_links = np.bincount(links.of_edge, relevance.edges, len(links.ends)) / np.diff(links.ptr)
    parts = (np.append(relevance.nodes, 0)[subgraphs.nodes], np.append(on_links, 0)[subgraphs.links])
    walks = 0 if relevance.walks is None else _walks_inside(subgraphs, relevance.walks, relevance.node_ptr)
    return np.hstack(parts).sum(axis=1) + walks


def _walks_inside(subgraphs: SubGraphs, walks: Parts, node_ptr: Array) -> Array:
    def keys(rows: Array) -> Array:
        return set_keys(rows) - set_keys(np.full((1, 1), -1)) * (rows < 0).sum(axis=1, dtype=np.uint64)

    visited = np.sort(walks.among(node_ptr), axis=1)
    visited[:, 1:][np.diff(visited, axis=1) == 0] = -1
    known, inverse = np.unique(np.append(keys(visited), np.uint64(2**64 - 1)), return_inverse=True)
    sums, found = np.bincount(inverse, np.append(walks.scores, 0)), np.zeros(len(subgraphs))
    for size in range(1, MAX_NODES + 1):
        for places in combinations(range(MAX_NODES), size):
            rows = subgraphs.nodes[:, places]
            place = np.searchsorted(known, wanted := keys(rows))
            found += sums[place] * (known[place] == wanted) * (rows >= 0).all(axis=1)
    return found


def rank(subgraphs: SubGraphs, scores: Array, threshold: float = THRESHOLD) -> Ranking:
    """A sub-graph is more relevant when it scores as much as this share of its peers, and more than the lowest.

    Peers have the same graph and as many nodes and links: a sum of scores would otherwise measure size.
    """
    scores = scores.round(9)
    kind = (subgraphs.graph * 8 + subgraphs.sizes) * 8 + (subgraphs.links >= 0).sum(axis=1)
    _, peers, count = np.unique(kind, return_inverse=True, return_counts=True)
    keys = peers * len(scores) + np.unique(scores, return_inverse=True)[1]
    ordered, start = np.sort(keys), offsets(count)[peers]
    below, upto = (np.searchsorted(ordered, keys, side) - start for side in ("left", "right"))
    positive = (below > 0) & (upto > threshold * count[peers])
    chance = (np.bincount(peers, positive, len(count)) / count)[peers]
    return Ranking(chance > 0, positive, chance)
