import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from oracles import WORDS, holds, matcher_of, matches, random_graphs

from gnnvet.ilp import search as search_module
from gnnvet.ilp import selection
from gnnvet.ilp.examples import Examples, unpack
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import Stop, learn, learn_exactly
from gnnvet.ilp.search import Search
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.subsumption import equivalent

SMALL, LARGE = random_graphs(1, count=400, most=7), random_graphs(2, count=30, most=20)
PLANTED = "color(A, red), bond(A, B, thick), color(B, blue)"


def search_over(graphs, **options):
    matcher = matcher_of(graphs)
    return Search(Examples.whole(matcher, Language.of(matcher), np.arange(len(graphs))), **options)


def labels(graphs, *texts):
    return np.array([any(matches(graph, parse_rule(text, WORDS)) for text in texts) for graph in graphs])


@pytest.fixture(scope="module")
def search():
    return search_over(SMALL, max_variables=3)


@pytest.mark.parametrize("graphs", [SMALL[:70], LARGE], ids=["any pair", "along edges"])
def test_refinements_cover_what_their_rules_match(graphs):
    search, matcher, rng = search_over(graphs), matcher_of(graphs), np.random.default_rng(0)
    assert search.examples.language.all_pairs is (graphs is not LARGE)
    checked = 0
    for _ in range(25):
        pattern = ()
        while len(pattern) < 6 and len((options := search.refinements(pattern)).steps):
            row = int(rng.integers(len(options.steps)))
            pattern = options.child(pattern, row)
            expected = matcher.present(search.rule(pattern)).tolist()
            assert unpack(options.cover[row], len(graphs)).tolist() == expected
            assert unpack(search.cover(pattern), len(graphs)).tolist() == expected
            assert search.examples.covered(search.rule(pattern)).tolist() == expected
            checked += 1
    assert checked > 75


@pytest.mark.parametrize(
    "text", [PLANTED, "size(A) >= 0.9, color(A, green)", "same_y(A, B), mirrored_x(A, B), edge(A, B)"]
)
def test_finds_a_planted_rule(search, text):
    theory = learn(search, labels(SMALL, text))
    assert (len(theory.rules), theory.uncovered, theory.stop) == (1, 0, Stop.COVERED)
    assert theory.covered[0].tolist() == labels(SMALL, text).tolist()
    assert len(theory.rules[0]) == len(parse_rule(text, WORDS))


def test_finds_both_of_two_reasons(search):
    texts = [PLANTED, "size(A) >= 0.9, color(A, green)"]
    theory = learn(search, labels(SMALL, *texts), lift=0.9)
    assert sorted(cover.tolist() for cover in theory.covered) == sorted(labels(SMALL, text).tolist() for text in texts)


def test_tolerates_noise_and_reports_what_it_left(search):
    truth = labels(SMALL, PLANTED)
    noisy = truth ^ (np.random.default_rng(0).random(len(truth)) < 0.08)
    theory = learn(search, noisy)
    assert len(theory.rules) == 1
    assert equivalent(theory.rules[0], parse_rule(PLANTED, WORDS))
    assert (theory.uncovered, theory.stop) == ((noisy & ~truth).sum(), Stop.NO_RULE)


@pytest.mark.parametrize("seed", range(10))
def test_random_labels_give_no_rule(search, seed):
    assert learn(search, np.random.default_rng(seed).random(len(SMALL)) < 0.3).rules == ()


def test_copies_of_an_example_are_no_evidence():
    graphs, groups = SMALL[:20] * 15, np.tile(np.arange(20), 15)
    positive, search = (np.random.default_rng(0).random(20) < 0.4)[groups], search_over(graphs, max_variables=2)
    assert learn(search, positive).rules
    assert not learn(search, positive, groups=groups).rules


def renumbered(graph, rng):
    return nx.relabel_nodes(graph, dict(zip(graph, rng.permutation(len(graph)).tolist(), strict=True)))


@pytest.mark.parametrize("learner", [learn, learn_exactly])
@pytest.mark.parametrize("size", ["tiny", "whole", "sampled"])
def test_rules_do_not_depend_on_order_numbering_or_threads(learner, size, monkeypatch):
    if size == "sampled":
        monkeypatch.setattr(selection, "WHOLE", 100)
        monkeypatch.setattr(selection, "SAMPLE", 60)
    graphs = random_graphs(3, count=120, most=4) if size == "tiny" else SMALL
    positive = labels(graphs, PLANTED, "color(A, green), bond(A, B, thick)")

    def rules(seed):
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(graphs))
        shuffled = [renumbered(graphs[i], rng) for i in order]
        search = tiny_search(shuffled) if size == "tiny" else search_over(shuffled, max_variables=2)
        return learner(search, positive[order]).rules

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(rules, (1, 2))) == [rules(0)] * 2 != [(), ()]


TINY = Language(
    tuple(parse_rule(f"color(A, {color})", WORDS).literals[0] for color in ("red", "green")),
    tuple(parse_rule(text, WORDS).literals[0] for text in ("bond(A, B, thick)", "left_of(A, B)", "right_of(A, B)")),
    all_pairs=True,
)


def tiny_search(graphs):
    return Search(Examples.whole(matcher_of(graphs), TINY, np.arange(len(graphs))), max_variables=3)


def every_rule(graphs, longest):
    """The length and the cover of each conjunction of the tiny language over up to three variables."""
    for names in ("A", "AB", "ABC"):
        literals = [lit.on(v) for lit in TINY.on_nodes for v in names]
        literals += [lit.on(*pair) for lit in TINY.on_pairs for pair in combinations(names, 2)]
        bindings = [[dict(zip(names, nodes, strict=True)) for nodes in permutations(g, len(names))] for g in graphs]
        true = [
            [{lit for lit in literals if holds(g, str(lit), b)} for b in own]
            for g, own in zip(graphs, bindings, strict=True)
        ]
        for length in range(1, longest + 1):
            for body in map(set, combinations(literals, length)):
                if {v for literal in body for v in literal.variables} == set(names):
                    yield length, np.array([any(body <= facts for facts in own) for own in true])


@pytest.mark.parametrize("seed", range(6))
def test_the_exact_learner_equals_exhaustive_search(seed):
    graphs = [graph for graph in random_graphs(seed, count=24, most=4) if len(graph) > 1]
    positive = np.random.default_rng(seed).random(len(graphs)) < 0.6
    pure = [
        (length, cover) for length, cover in every_rule(graphs, 6) if cover.sum() > 1 and not cover[~positive].any()
    ]
    theory = learn_exactly(tiny_search(graphs), positive)
    assert (theory.covered[0].sum(), -len(theory.rules[0])) == max((cover.sum(), -length) for length, cover in pure)
    assert np.any(theory.covered, axis=0).tolist() == np.any([cover for _, cover in pure], axis=0).tolist()
    assert [cover.tolist() for cover in theory.covered] == [labels(graphs, str(rule)).tolist() for rule in theory.rules]


@pytest.mark.parametrize("seed", range(4))
def test_the_noisy_learners_best_rule_equals_exhaustive_search(seed):
    graphs = random_graphs(seed, count=150, most=4)
    positive = labels(graphs, "color(A, red), left_of(A, B)") ^ (np.random.default_rng(seed).random(len(graphs)) < 0.1)

    def likelihood(part):
        return sum(count * math.log(count / len(part)) for count in (part.sum(), (~part).sum()) if count)

    def score(length, cover):
        gain = likelihood(positive[cover]) + likelihood(positive[~cover]) - likelihood(positive)
        precise = cover.sum() > 1 and positive[cover].mean() >= (1 + 2 * positive.mean()) / 3
        return gain * 0.96**length - 2 * length if precise else 0

    theory = learn(tiny_search(graphs), positive, max_literals=4, strict=False)
    assert score(len(theory.rules[0]), theory.covered[0]) == pytest.approx(
        max(score(*r) for r in every_rule(graphs, 4))
    )


def test_a_rule_from_a_sample_covers_no_negative_outside_it(monkeypatch):
    monkeypatch.setattr(selection, "WHOLE", 10)
    monkeypatch.setattr(selection, "SAMPLE", 6)
    positive = labels(SMALL, PLANTED)
    theory = learn_exactly(search_over(SMALL, max_variables=3), positive)
    covered = np.any(theory.covered, axis=0)
    assert not covered[~positive].any()
    assert theory.uncovered == (positive & ~covered).sum() < positive.sum() / 4


def test_dense_unlabelled_graphs_exhaust_the_budget():
    graphs = [nx.gnp_random_graph(40, 0.5, seed=seed) for seed in range(60)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: {"color": "red", "size": 0, "x": 0, "y": 0.0} for node in graph})
        nx.set_edge_attributes(graph, {edge: {"bond": "thin", "length": 1} for edge in graph.edges})
    assert learn(search_over(graphs), np.arange(60) % 2 == 0).stop is Stop.BUDGET


def test_says_why_it_stopped(search, monkeypatch):
    assert learn(search, np.ones(len(SMALL), dtype=bool)).stop is Stop.ONE_CLASS
    assert learn(search, labels(SMALL, PLANTED, "in_ring(A, 3)"), lift=0.9, max_rules=1).stop is Stop.LIMIT
    monkeypatch.setattr(search_module, "MAX_ROWS", 10)
    assert learn(search_over(SMALL), np.arange(len(SMALL)) % 3 == 0).stop is Stop.BUDGET
