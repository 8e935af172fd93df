"""What edits promise, checked by the networkx oracle on the graphs that come out."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import SCHEMA, WORDS, as_data, as_networkx, codec_of, matches, random_graphs, rules

from gnnvet.gnn.pyg import to_pyg
from gnnvet.graphs.facts import Codec
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule
from gnnvet.validation.attempts import Workshop, best_attempts
from gnnvet.validation.board import Guard
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.edits import Donors, Edit, changes, edits_for
from gnnvet.validation.facets import Facet
from gnnvet.validation.insertion import Inserter
from gnnvet.validation.wholesale import Resampler

GRAPHS = random_graphs(3, count=60, most=8)
CODEC = codec_of(map(as_data, GRAPHS))
WORKSHOP = Workshop(Donors(CODEC.facts))


def attempt(graphs, proposer):
    """The graphs before, edited and as controls, after a trip through the model's features."""
    index, proposal = best_attempts(Matcher(CODEC.facts.take(graphs)), proposer, np.random.default_rng(0))
    edited, control = (
        as_networkx(Codec(CODEC.encode(facts), CODEC.schema).facts) if len(index) else [] for facts in proposal[:2]
    )
    return [GRAPHS[i] for i in graphs[index]], edited, control


def holders(rule):
    return np.flatnonzero(Matcher(CODEC.facts).present(rule))


def counts(graph):
    values = [(name, node[name]) for _, node in graph.nodes(data=True) for name in ("color", "size")]
    return Counter([*values, *(item for *_, edge in graph.edges(data=True) for item in edge.items())])


@settings(max_examples=120)
@given(rules("ABC", 3), rules("AB", 2), st.data())
def test_a_break_removes_the_concept_and_its_control_does_not(rule, other, data):
    literal = data.draw(st.sampled_from(rule.literals))
    edit = data.draw(st.sampled_from(edits_for(literal, rule, SCHEMA)))
    if len(holders(rule)):
        found = attempt(holders(rule)[:10], Breaker(WORKSHOP, Facet.of(rule), literal, edit, [Guard("other", other)]))
        for before, broken, control in zip(*found, strict=True):
            assert not matches(broken, rule)
            assert len(matches(control, rule)) >= len(matches(before, rule))
            assert bool(matches(before, other)) == bool(matches(broken, other)) == bool(matches(control, other))
            if edit.keeps_counts:
                assert counts(broken) == counts(before)
            if edit is Edit.REWIRE:
                assert [d for _, d in broken.degree] == [d for _, d in before.degree] == [d for _, d in control.degree]


@pytest.mark.parametrize(
    "text",
    [
        "color(A, red), bond(A, B, thick), size(B) >= 0.7",
        "same_y(A, B), mirrored_x(A, B), same_color(A, B)",
        "degree(A) >= 4, color(A, blue)",
        "degree(A) < 1",
        "in_ring(A, 4)",
        "near(A, B), left_of(A, B), color(A, red), color(B, red)",
    ],
)
def test_every_kind_of_edit_works_on_many_graphs(text):
    rule = parse_rule(text, WORDS)
    for literal in rule.literals:
        for edit in edits_for(literal, rule, SCHEMA):
            before, *_ = attempt(holders(rule), Breaker(WORKSHOP, Facet.of(rule), literal, edit, []))
            assert len(before) >= len(holders(rule)) / 4, (str(literal), edit)


def test_one_edit_opens_a_ring_although_it_matches_in_many_ways():
    rule = parse_rule("edge(A, B), edge(B, C), edge(C, A)", WORDS)
    single = np.flatnonzero(Matcher(CODEC.facts).matches(rule).counts == 6)
    base = CODEC.facts.take(single)
    proposal = Breaker(WORKSHOP, Facet.of(rule), rule.literals[0], Edit.DELETE, [])(
        Matcher(base), np.random.default_rng(0)
    )
    assert changes(base, proposal.edited).tolist() == [1] * len(single) != []


@pytest.mark.parametrize("text", ["color(A, red), bond(A, B, thick), size(B) >= 0.9", "same_y(A, B), mirrored_x(A, B)"])
def test_insertion(text):
    rule = parse_rule(text, WORDS)
    lacking = np.array([i for i, graph in enumerate(GRAPHS) if len(graph) > 1 and not matches(graph, rule)])
    _, edited, _ = attempt(lacking, Inserter(WORKSHOP, rule, []))
    assert len(edited) == len(lacking)
    assert all(matches(graph, rule) for graph in edited)


def test_an_attribute_is_drawn_anew_while_a_concept_stays_whole():
    rule = parse_rule("same_color(A, B), bond(A, B, thick)", WORDS)
    before, edited, _ = attempt(np.arange(len(GRAPHS)), Resampler(WORKSHOP, "color", [Guard("", rule, whole=True)]))
    assert len(before) > 45
    for old, new in zip(before, edited, strict=True):
        assert len(matches(new, rule)) >= len(matches(old, rule))
        assert bool(matches(new, rule)) == bool(matches(old, rule))
        assert [c for _, c in old.nodes(data="color")] != [c for _, c in new.nodes(data="color")]


def test_unedited_graphs_come_back_exactly_with_all_their_fields():
    data = [as_data(graph) for graph in GRAPHS]
    for item in data:
        item.x[:, 3] += torch.rand(item.num_nodes) / 7
        item.z, item.edge_weight, item.u = torch.arange(item.num_nodes), torch.rand(item.num_edges), torch.rand(1, 2)
    codec, order = codec_of(data), np.array([5, 0, 5, 17])
    for i, item in zip(order, to_pyg(codec.encode(codec.facts.take(order))), strict=True):
        assert set(item.keys()) == set(data[i].keys())
        assert all(torch.equal(value, data[i][key]) for key, value in item)
