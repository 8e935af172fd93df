"""not, count, every and alternatives, against a plain reading on networkx graphs and against SWI-Prolog."""

import operator
import re
from itertools import permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import WORDS, holds, matcher_of, random_graphs, rule_texts

from gnnvet.errors import InputError
from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.logic.english import english
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.rules import Kind
from gnnvet.logic.subsumption import subsumes
from gnnvet.validation.evidence import Evidence

GRAPHS = random_graphs(7, count=14, most=6)
MATCHER = matcher_of(GRAPHS)
OPERATORS = {">=": operator.ge, ">": operator.gt, "<": operator.lt, "<=": operator.le, "==": operator.eq}
HOUSE = "edge(A, B), edge(B, C), edge(C, D), edge(D, A), edge(A, E), edge(B, E)"
TRUE_HOUSE = f"{HOUSE}, not(edge(A, C)), not(edge(B, D)), not(edge(C, E)), not(edge(D, E))"


def _extended(inner):
    return st.one_of(
        st.builds("not({})".format, inner),
        st.builds("({} ; {})".format, inner, inner),
        st.builds("{}, {}".format, inner, inner),
        st.builds("count({}) {} {}".format, inner, st.sampled_from(list(OPERATORS)), st.integers(1, 3)),
        st.builds("every({}, {})".format, st.sampled_from("ABC"), inner),
    )


def _parsed(text):
    try:
        return parse_rule(text, WORDS)
    except InputError:
        return None


NESTED = st.recursive(rule_texts("ABC", 2), _extended, max_leaves=4).map(_parsed).filter(lambda r: r and r.nested)


def solutions(graph, rule, bound, avoid=()):
    """Each way to give the rule's further variables nodes that are not yet in use."""
    new = [v for v in rule.variables if v not in bound]
    for nodes in permutations(set(graph) - {*bound.values(), *avoid}, len(new)):
        binding = bound | dict(zip(new, nodes, strict=True))
        if all(true(graph, literal, binding, [binding[v] for v in rule.variables]) for literal in rule.literals):
            yield frozenset(nodes)


def true(graph, literal, binding, around):
    if not literal.body:
        return holds(graph, str(literal), binding)
    shared, avoid = {v: binding[v] for v in literal.variables}, around if literal.variables else ()
    if literal.kind is Kind.EVERY:
        return all(
            any(True for rule in literal.body for _ in solutions(graph, rule, shared | {literal.name: node}))
            for node in set(graph) - set(avoid)
        )
    count = len({nodes for rule in literal.body for nodes in solutions(graph, rule, shared, avoid)})
    if literal.kind is Kind.COUNT:
        return OPERATORS[literal.op](count, literal.value)
    return (count > 0) == (literal.kind is Kind.ANY)


@settings(max_examples=400)
@given(NESTED)
def test_matching_equals_the_plain_reading(rule):
    expected = [any(True for _ in solutions(graph, rule, {})) for graph in GRAPHS]
    for form in (rule, parse_rule(str(rule), WORDS), rule.tidy(), parse_rule(str(rule.tidy()), WORDS)):
        assert MATCHER.present(form).tolist() == expected
    assert english(rule, WORDS)


@settings(max_examples=150)
@given(NESTED, NESTED | rule_texts("ABC", 3).map(_parsed))
def test_subsumption_claims_nothing_false(one, other):
    narrow = _parsed(f"{one}, {other}")
    for general, specific in permutations(filter(None, (one, other, narrow)), 2):
        if subsumes(general, specific):
            assert (MATCHER.present(general) >= MATCHER.present(specific)).all()


def test_swi_prolog_agrees(prolog, tmp_path):
    collected = {}

    @settings(max_examples=250)
    @given(NESTED)
    def collect(rule):
        collected[f"r{len(collected)}"] = rule

    collect()
    evidence = Evidence(MATCHER, collected, [], np.zeros(0))
    (tmp_path / "rules.pl").write_text(evidence.rules_program())
    (tmp_path / "facts.pl").write_text(evidence.facts_program())
    goal = "forall((between(0, 249, I), atom_concat(r, I, R), example(G, graph), once(call(R, G))), writeln(R-G))"
    expected = {f"{name}-g{i}" for name, rule in collected.items() for i in np.flatnonzero(MATCHER.present(rule))}
    assert set(prolog(goal, tmp_path / "rules.pl", tmp_path / "facts.pl")) == expected
    assert 0.1 < len(expected) / (250 * len(GRAPHS)) < 0.9


def painted(graph, *colors):
    for node in graph:
        graph.add_node(node, color=colors[node] if colors else "red", size=0.1, x=0.1, y=0.1)
    nx.set_edge_attributes(graph, {edge: {"bond": "thin", "length": 1} for edge in graph.edges})
    return graph


def test_every_wheel_contains_a_house_but_is_none():
    matcher = matcher_of([painted(nx.house_graph()), painted(nx.wheel_graph(6))])
    assert [matcher.present(parse_rule(text, WORDS)).tolist() for text in (HOUSE, TRUE_HOUSE)] == [[1, 1], [1, 0]]
    assert matcher.count(parse_rule("edge(A, B), edge(B, C), edge(C, A)", WORDS)).tolist() == [1, 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("color(A, red), not(color(B, red))", False),
        ("color(A, red), not(edge(A, B), color(B, red))", True),
        ("color(A, blue), edge(A, B), color(B, green), not(edge(A, C), color(C, green))", True),
        ("not(color(A, red)), not(color(A, blue))", False),
        ("(color(A, red) ; color(A, green)), (degree(A) >= 2 ; color(A, blue))", False),
        ("color(A, red), edge(A, B), color(B, green) ; color(A, blue), degree(A) == 2", True),
        ("count(edge(A, B)) == 2, COUNT(node(A)) == 3", True),
        ("every(A, not(color(A, red)) ; edge(A, B), color(B, blue))", True),
    ],
)
def test_the_scope_of_variables(text, expected):
    matcher = matcher_of([painted(nx.path_graph(3), "red", "blue", "green")])
    assert matcher.present(parse_rule(text, WORDS)).tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (TRUE_HOUSE, "five nodes form a house with no other edge among them"),
        ("not(color(A, red))", "there is no red node"),
        ("not(color(A, red), edge(A, B), color(B, blue))", "no red node is joined to a blue node"),
        ("count(color(A, red)) >= 2", "there are at least two red nodes"),
        ("count(edge(A, B), edge(B, C), edge(C, A)) < 3", "in less than three places, three nodes form a ring"),
        ("every(A, color(A, red))", "every node is a red node"),
        ("every(A, same_color(A, B))", "every node has the same colour as another node"),
        ("color(A, red) ; in_ring(A, 3)", "either there is a red node, or there is a node in a ring of three"),
        (
            "same_y(A, B), not(edge(A, B))",
            "a node A lies at the same height as another node B, and A is not joined to B",
        ),
        (
            "color(A, red), not(edge(A, B), color(B, blue))",
            "there is a red node A, and it is not so that A is joined to a blue node",
        ),
    ],
)
def test_english(text, sentence):
    assert english(parse_rule(text, WORDS), WORDS) == sentence


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("count(color(A, red))", "column 21: expected a comparison"),
        ("count(color(A, red)) >= 1.5", "a count is a whole number"),
        ("edge(A, B), count(color(A, red)) >= 2", "count needs a variable of its own"),
        ("every(B, color(A, red))", "every needs a new variable"),
        ("not(" * 12 + "edge(A, B)" + ")" * 12, "nested more than 8 deep"),
        ("(" * 5000 + "edge(A, B) ; node(A)" + ")" * 5000 + "," * 20000, "characters; the limit"),
    ],
    ids=range(6),
)
def test_errors(text, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        parse_rule(text, WORDS)


def test_too_many_matches_are_refused_before_memory_runs_out():
    matcher = matcher_of([painted(nx.empty_graph(30))] * 40)
    with pytest.raises(InputError, match="too many matches"):
        matcher.present(parse_rule("node(A), node(B), node(C), node(D), not(edge(A, B))", WORDS))


def test_an_attribute_may_be_called_count():
    words = vocabulary(Schema(nodes={"count": "number", "every": ["day", "week"]}))
    rule = parse_rule("count(count(A) >= 3, every(A, day)) >= 2", words)
    assert [literal.kind for literal in (*rule.literals, *rule.plain())] == [Kind.COUNT, Kind.COMPARE, Kind.VALUE]
