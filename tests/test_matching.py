import math
from bisect import bisect_right
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import WORDS, as_data, codec_of, matcher_of, matches, random_graphs, rules
from planted import both_ways
from torch_geometric.data import Data

import gnnvet
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp import matching
from gnnvet.ilp.matching import Matcher, TooCostlyError
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.rules import ALIGNMENTS


def plain(graphs):
    return Matcher(codec_of([Data(edge_index=both_ways(g.edges), num_nodes=len(g)) for g in graphs], None).facts)


def local(matcher, found):
    starts = matcher.facts.node_ptr
    return [
        [tuple(row) for row in (found.rows[found.graph == i] - starts[i]).tolist()] for i in range(len(found.counts))
    ]


@settings(max_examples=300)
@given(rules(), st.integers(0, 30))
def test_matches_are_those_of_networkx(rule, seed):
    graphs = random_graphs(seed, count=6, most=6)
    matcher = matcher_of(graphs)
    expected = [sorted(matches(graph, rule)) for graph in graphs]
    assert list(map(sorted, local(matcher, matcher.matches(rule)))) == expected
    assert matcher.present(rule).tolist() == list(map(bool, expected))


@pytest.mark.parametrize("size", range(3, 8))
def test_rings_in_all_graphs_of_up_to_seven_nodes(size):
    graphs = nx.graph_atlas_g()[1:]
    in_rings = [{node for ring in nx.chordless_cycles(graph) if len(ring) == size for node in ring} for graph in graphs]
    assert plain(graphs).ring(size).tolist() == [n in ring for g, ring in zip(graphs, in_rings, strict=True) for n in g]


@settings(max_examples=40)
@given(rules(), st.integers(0, 30))
def test_direction_order_loops_and_repeats_of_edges_do_not_matter(rule, seed):
    clean = [as_data(graph) for graph in random_graphs(seed)]
    odd = []
    for item in clean:
        half = item.num_edges // 2
        edges = torch.cat(
            [torch.zeros(2, 1, dtype=torch.long), item.edge_index[:, :half].flip(0, 1).repeat(1, 2)], dim=1
        )
        attributes = torch.cat([torch.tensor([[1.0, 0, 1]]), item.edge_attr[:half].flip(0).repeat(2, 1)])
        odd.append(Data(x=item.x, edge_index=edges, edge_attr=attributes))
    one, other = (Matcher(codec_of(data).facts) for data in (clean, odd))
    assert list(map(sorted, local(one, one.matches(rule)))) == list(map(sorted, local(other, other.matches(rule))))


def test_matches_are_capped_in_each_graph():
    found = plain([nx.complete_graph(30), nx.path_graph(3)] * 3).matches(parse_rule("edge(A, B), edge(B, C)", WORDS))
    assert found.counts.tolist() == [matching.MAX_MATCHES, 2] * 3
    assert len(np.unique(found.rows, axis=0)) == len(found.rows)


def test_a_hopeless_search_is_refused(monkeypatch):
    monkeypatch.setattr(matching, "MAX_STEPS", 10_000)
    triangle = parse_rule("edge(A, B), edge(B, C), edge(C, A)", WORDS)
    assert not plain([nx.cycle_graph(100)] * 50).present(triangle).any()
    with pytest.raises(TooCostlyError, match="60 nodes"):
        plain([nx.complete_bipartite_graph(30, 30)]).present(triangle)


@pytest.mark.parametrize("down", [False, True])
def test_alignments_are_the_sectors_between_eight_rays(down):
    names = ["middle_right", "top_right", "top_middle", "top_left"]
    names += ["middle_left", "bottom_left", "bottom_middle", "bottom_right"]
    points = [(x, y) for x in range(1, 8) for y in range(1, 6)]
    schema = gnnvet.Schema(
        nodes={"x": {"frame": (0, 8), "tolerance": 0}, "y": {"frame": (0, 6), "tolerance": 0, "down": down}}
    )
    matcher = Matcher(
        codec_of([Data(x=torch.tensor([(x, 6.0 - y if down else y * 1.0) for x, y in points]))], schema).facts
    )
    expected = {name: set() for name in ALIGNMENTS}
    for (a, (x, y)), (b, (u, v)) in permutations(enumerate(points), 2):
        targets = [(8, y), (8, 6), (x, 6), (0, 6), (0, y), (0, 0), (x, 0), (8, 0), (u, v)]
        *rays, angle = (round(math.atan2(q - y, p - x) % math.tau, 9) for p, q in targets)
        last = bisect_right(rays, angle) - 1
        sides = (
            [names[last]]
            if angle == rays[last]
            else sorted((names[last], names[(last + 1) % 8]), key=lambda name: "middle" not in name)
        )
        expected["_".join(sides)].add((a, b))
    for name, pairs in expected.items():
        assert (
            set(map(tuple, matcher.matches(parse_rule(f"{name}(A, B)", vocabulary(schema))).rows.tolist()))
            == pairs
            != set()
        )
