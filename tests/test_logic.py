import pytest
from hypothesis import given, settings
from oracles import WORDS, matches, random_graphs, rules
from planted import SCHEMA

import gnnvet
from gnnvet.datasets.kandinsky.generate import MIRROR_PAIR
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.english import condition_english, english
from gnnvet.logic.parse import RuleError, parse_rule
from gnnvet.logic.subsumption import equivalent, simplified, subsumes

FIGURES = vocabulary(
    gnnvet.Schema(
        nodes={"shape": ["circle", "square"], "color": ["red", "blue"], "size": {"unit": "mm"}, "x": {}, "y": {}},
        noun="object",
    )
)
ATOMS = vocabulary(SCHEMA.model_copy(update={"noun": "atom"}))
GRAPHS = random_graphs(0, count=25, most=6)


@given(rules())
def test_a_rule_is_read_back_from_its_text(rule):
    assert parse_rule(str(rule), WORDS) == rule


@pytest.mark.parametrize(
    ("text", "line", "column", "says"),
    [
        ("colour(A, red)", 1, 1, "did you mean 'color'"),
        ("edge(A, B),\n  color(B, rde)", 2, 12, "did you mean 'red'"),
        ("edge(A, B) color(A, red)", 1, 12, "expected ','"),
        ("edge(A, B), color(A, red", 1, 25, "found the end of the rule"),
        ("edge(a, B)", 1, 6, "capital letter"),
        ("edge(A, A)", 1, 9, "two different variables"),
        ("size(A)", 1, 1, "size(A) >= 1"),
        ("color(A) >= 1", 1, 1, "color(A, red)"),
        ("bond(A, thin)", 1, 1, "bond(A, B, thin)"),
        ("in_ring(A, 2)", 1, 12, "3 to 10"),
        ("edge(A, B) & edge(B, C)", 1, 12, "found '&'"),
        ("not(color(A, red)", 1, 18, "found the end of the rule"),
        ("", 1, 1, "expected a name"),
    ],
)
def test_errors_point_at_the_place(text, line, column, says):
    with pytest.raises(RuleError) as error:
        parse_rule(text, WORDS)
    assert (error.value.line, error.value.column) == (line, column)
    assert says in str(error.value)


def test_rules_are_read_as_people_type_them():
    typed = "Color(A,'RED'), % the first\n size( A ) =< .5, edge(A,B), edge(B,A)."
    assert str(parse_rule(typed, WORDS)) == "color(A, red), size(A) <= 0.5, edge(A, B)"


def test_odd_names_survive():
    words = vocabulary(gnnvet.Schema(nodes={"cell type": ["T 'helper'", "naïve", "a\\b", "7"]}))
    for value in words.predicates["cell type"].values:
        rule = parse_rule("'cell type'(A, \"{}\")".format(value.replace("\\", "\\\\")), words)
        assert rule.literals[0].value == value
        assert parse_rule(str(rule), words) == rule


@pytest.mark.parametrize(
    ("words", "text", "sentence"),
    [
        (FIGURES, MIRROR_PAIR, "two objects of the same shape, colour and size lie at the same height, mirrored"),
        (FIGURES, "color(A, red), shape(A, circle)", "there is a red circle"),
        (FIGURES, "size(A) >= 0.15", "there is an object with size at least 0.15 mm"),
        (
            FIGURES,
            "shape(A, circle), shape(B, square), top_middle_top_left(A, B)",
            "a square lies above and somewhat left of a circle",
        ),
        (FIGURES, "shape(A, circle), shape(B, circle), node(C)", "there are two circles and another object"),
        (FIGURES, "node(A), node(B), node(C)", "there are three objects"),
        (FIGURES, "same_color(A, B)", "two objects have the same colour"),
        (FIGURES, "shape(A, circle), shape(B, square), left_of(A, B)", "a circle lies left of a square"),
        (FIGURES, "color(A, red), color(B, blue)", "there is a red object and a blue object"),
        (
            ATOMS,
            "element(N, n), bond(N, O, double), element(O, o)",
            "a nitrogen atom has a double bond to an oxygen atom",
        ),
        (
            ATOMS,
            "element(N, n), bond(N, A, double), element(A, o), edge(N, B), element(B, o)",
            "a nitrogen atom has a double bond to an oxygen atom, and is bonded to another oxygen atom",
        ),
        (ATOMS, "edge(A, B), edge(B, C), edge(C, A)", "three atoms form a ring"),
        (
            ATOMS,
            "element(A, c), degree(A) < 3, in_ring(A, 6)",
            "there is a carbon atom with at most two neighbours in a ring of six",
        ),
    ],
)
def test_english(words, text, sentence):
    assert english(parse_rule(text, words), words) == sentence


@given(rules("ABC"))
def test_english_leaves_no_condition_out(rule):
    sentence = english(rule, WORDS)
    for literal in rule.literals:
        assert all(variable in condition_english(literal, WORDS) for variable in literal.variables)
        rest = type(rule)(tuple(other for other in rule.literals if other != literal))
        if rest.literals and not subsumes(rule, rest):
            assert english(rest, WORDS) != sentence


@pytest.mark.parametrize(
    ("general", "specific", "expected"),
    [
        ("edge(A, B)", "bond(X, Y, thin), color(X, red)", True),
        ("size(A) >= 0.3", "size(B) > 0.5", True),
        ("size(A) > 0.3", "size(B) >= 0.3", False),
        ("size(A) < 0.7", "size(B) == 0.3", True),
        ("left_of(A, B), color(A, red)", "right_of(X, Y), color(Y, red)", True),
        ("left_of(A, B), color(A, red)", "left_of(X, Y), color(Y, red)", False),
        ("same_color(A, B)", "color(A, red), color(B, red)", True),
        ("color(A, red), color(B, red)", "color(A, red)", False),
        ("edge(A, B), edge(B, C)", "edge(A, B)", False),
    ],
)
def test_subsumption(general, specific, expected):
    assert subsumes(parse_rule(general, WORDS), parse_rule(specific, WORDS)) is expected


@settings(max_examples=250)
@given(rules("AB", 2), rules("ABC", 5))
def test_what_is_subsumed_never_holds_alone(general, specific):
    if subsumes(general, specific):
        assert all(matches(graph, general) for graph in GRAPHS if matches(graph, specific))


@settings(max_examples=60)
@given(rules("ABC", 5))
def test_renaming_and_simplifying_keep_the_meaning(rule):
    assert equivalent(rule, rule.tidy())
    assert [bool(matches(g, rule)) for g in GRAPHS[:10]] == [bool(matches(g, simplified(rule))) for g in GRAPHS[:10]]
