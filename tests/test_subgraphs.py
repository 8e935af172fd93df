from collections import Counter

import networkx as nx
import numpy as np
import pytest
from oracles import connected_sets, matcher_of, random_graphs
from scipy.stats import chisquare
from test_matching import plain

from gnnvet.validation.comparison import kappa
from gnnvet.validation.subgraphs import QUOTA, rank, sample_subgraphs


def node_sets(subgraphs, start=0):
    return [tuple((row[row >= 0] - start).tolist()) for row in subgraphs.nodes]


@pytest.mark.parametrize("seed", range(5))
def test_within_the_quota_every_connected_subgraph_comes_once(seed):
    graphs = random_graphs(seed, count=6, most=11)
    matcher = matcher_of(graphs)
    found = sample_subgraphs(matcher, np.random.default_rng(0), quota=1e9)
    for i, graph in enumerate(graphs):
        own = found.take(found.graph == i)
        sets = node_sets(own, matcher.facts.node_ptr[i])
        sizes = [size for size in (1, 2, 3, 4) if size <= max(2, len(graph) // 2)]
        assert sorted(sets) == sorted(nodes for size in sizes for nodes in connected_sets(graph, size))
        assert (own.links >= 0).sum(axis=1).tolist() == [graph.subgraph(nodes).number_of_edges() for nodes in sets]


def test_past_the_quota_all_subgraphs_of_a_size_are_equally_likely():
    graph = nx.barabasi_albert_graph(12, 2, seed=0)
    matcher = plain([graph] * 4000)
    found = sample_subgraphs(matcher, np.random.default_rng(0), quota=3)
    counts = Counter(tuple(n % 12 for n in nodes) for nodes in node_sets(found) if len(nodes) == 4)
    assert counts.keys() == connected_sets(graph, 4)
    assert chisquare(list(counts.values())).pvalue > 1e-3


def test_the_number_drawn_does_not_grow_with_the_graph():
    matcher = plain([nx.random_regular_graph(6, 3000, seed=0), nx.complete_graph(60), nx.star_graph(500)])
    assert np.bincount(sample_subgraphs(matcher, np.random.default_rng(0)).graph).max() < 40 * QUOTA


def test_ranking_is_among_peers_and_blind_to_scale():
    matcher = plain([nx.path_graph(8)] * 2)
    subgraphs = sample_subgraphs(matcher, np.random.default_rng(0), quota=1e9)
    scores = np.concatenate([np.arange(8.0), 100 + 5 * np.arange(8.0)])
    ranking = rank(subgraphs, np.append(scores, 0)[subgraphs.nodes].sum(axis=1))
    top = {(6,), (7,), (5, 6), (6, 7), (4, 5, 6), (5, 6, 7), (3, 4, 5, 6), (4, 5, 6, 7)}
    assert Counter(tuple(n % 8 for n in s) for s in node_sets(subgraphs.take(ranking.positive))) == dict.fromkeys(
        top, 2
    )


def test_equal_scores_rank_nothing_although_larger_subgraphs_sum_to_more():
    subgraphs = sample_subgraphs(plain([nx.wheel_graph(9)]), np.random.default_rng(0), quota=1e9)
    assert not rank(subgraphs, 0.1 * subgraphs.sizes + 0.3 * (subgraphs.links >= 0).sum(axis=1)).ranked.any()


def test_kappa_gives_no_credit_for_agreeing_on_size():
    rng = np.random.default_rng(0)
    sizes, units = rng.integers(2, size=4000), np.arange(4000) // 10
    a, b = rng.random((2, 4000)) < np.where(sizes, 0.9, 0.1)
    assert kappa(a, b, np.zeros(4000), units, rng).low > 0.5
    within = kappa(a, b, sizes, units, rng)
    assert within.low < 0 < within.high < 0.1
    assert kappa(a, a, sizes, units, rng).value == 1


def test_kappa_of_a_textbook_table():
    a, b = np.repeat([[True, True, False, False], [True, False, True, False]], [20, 5, 10, 15], axis=1)
    assert kappa(a, b, np.zeros(50), np.arange(50), np.random.default_rng(0)).value == pytest.approx(0.4)
