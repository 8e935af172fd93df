import numpy as np
import pytest
from oracles import WORDS, matcher_of, matches, random_graphs

from gnnvet.ilp import search as search_module
from gnnvet.ilp.examples import Examples, unpack
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import Stop, learn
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


def test_the_order_of_the_examples_does_not_matter(search):
    positive = labels(SMALL, PLANTED, "in_ring(A, 3), size(A) < 0.3")
    order = np.random.default_rng(0).permutation(len(SMALL))
    shuffled = learn(search_over([SMALL[i] for i in order], max_variables=3), positive[order])
    assert shuffled.rules == learn(search, positive).rules != ()


def test_says_why_it_stopped(search, monkeypatch):
    assert learn(search, np.ones(len(SMALL), dtype=bool)).stop is Stop.ONE_CLASS
    assert learn(search, labels(SMALL, PLANTED, "in_ring(A, 3)"), lift=0.9, max_rules=1).stop is Stop.LIMIT
    monkeypatch.setattr(search_module, "MAX_ROWS", 10)
    assert learn(search_over(SMALL), np.arange(len(SMALL)) % 3 == 0).stop is Stop.BUDGET
