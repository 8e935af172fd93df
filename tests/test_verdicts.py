"""Whole checks on models whose behaviour is known exactly."""

import json

import networkx as nx
import numpy as np
import pytest
import torch
from planted import (
    NITRO,
    SCHEMA,
    THIO,
    Planted,
    bond_rule,
    both_ways,
    counts_only,
    has_triangle,
    labelled,
    logits,
    molecule,
    molecules,
    plain_graphs,
    size_only,
)
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool, global_max_pool, global_mean_pool

import gnnvet
from gnnvet import Concept
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.subsumption import equivalent

APART, TOGETHER = molecules(), molecules(together=1.0)
EITHER, BOTH = Planted(torch.maximum), Planted(torch.mul)
TRIANGLE = Concept("triangle", "edge(A, B), edge(B, C), edge(C, A)", supports=1)


def check(model, graphs=APART, schema=SCHEMA, **options):
    return gnnvet.check(model, labelled(graphs, model), schema=schema, **options)


def discovered(report, *concepts):
    """Whether the discoveries are just these concepts, in any order."""
    found, wanted = ([parse_rule(c.rule, vocabulary(SCHEMA)) for c in side] for side in (report.discoveries, concepts))
    return len(found) == len(wanted) and all(any(equivalent(rule, other) for other in found) for rule in wanted)


def verdicts(concept):
    return [condition.verdict for condition in concept.conditions]


@pytest.mark.parametrize("seed", range(3))
def test_the_concept_is_used_and_a_decoy_that_always_comes_with_it_is_not(seed):
    report = check(Planted(), molecules(seed=seed, together=1.0), expect=[NITRO], forbid=[THIO], seed=seed)
    assert (report.passed, report["nitro"].verdict, report["thio"].verdict) == (True, "used", "unused")
    assert report["nitro"].effect.low > 0.8
    assert report["nitro"].effect.flipped > 0.95
    assert not report.discoveries


def test_a_shortcut_fails_the_check_and_is_discovered():
    report = check(Planted(), TOGETHER, expect=[THIO])
    assert (report.passed, report["thio"].verdict) == (False, "unused")
    assert discovered(report, NITRO)
    assert report.discoveries[0].outweighs


@pytest.mark.parametrize(
    ("model", "graphs", "concepts"),
    [
        (Planted(), TOGETHER, [NITRO]),
        (EITHER, APART, [NITRO, THIO]),
        (EITHER, TOGETHER, [NITRO, THIO]),
        (BOTH, APART, [NITRO, THIO]),
    ],
    ids=["beside a decoy", "either", "either, always together", "both"],
)
def test_without_expectations_the_true_concepts_are_discovered(model, graphs, concepts):
    report = check(model, graphs)
    assert report.passed is None
    assert discovered(report, *concepts)
    assert {concept.supports for concept in report.discoveries} == {"active"}


def test_a_reason_that_another_hides_is_still_found():
    report = check(EITHER, TOGETHER, expect=[NITRO], forbid=[THIO])
    assert (report.passed, report["nitro"].verdict, report["thio"].verdict) == (False, "used", "used")
    assert all("another reason" in condition.note for condition in report["thio"].conditions)


def test_the_ignored_conditions_are_named():
    report = check(Planted(), expect=[Concept("wide", f"{NITRO.rule}, edge(A, C), element(C, c)", "active")])
    assert (report.passed, report["wide"].verdict) == (False, "partly_used")
    assert verdicts(report["wide"]) == ["used", "used", "used", "unused", "unused"]
    assert "ignores edge(A, C) and element(C, c)" in report["wide"].note


def test_a_decoy_that_shares_an_atom_with_the_concept():
    decoy = Concept("amine", bond_rule("c", "single", "n"), "active")
    assert check(Planted(), expect=[decoy])["amine"].verdict == "unused"
    assert check(Planted(), expect=[NITRO], forbid=[decoy]).passed


@pytest.mark.parametrize("role", ["expect", "forbid"])
def test_a_discovery_that_is_the_same_concept_in_other_words_does_not_hide_it(role):
    """The model sees no bond types, and goes by a nitrogen with an oxygen that has no other neighbour."""

    def model(x, edge_index, edge_attr, batch):
        a, b = edge_index
        lone = x[:, 1] * (a.bincount(minlength=len(x)) == 1)
        return logits(global_add_pool((lone[a] * x[b, 3])[:, None], batch[a], int(batch.max()) + 1)[:, 0].clamp(max=1))

    rng = np.random.default_rng(0)
    graphs = [molecule(rng, [(3, 1)] * (i % 3)) for i in range(600)]
    for graph in graphs[2::3]:
        half = graph.num_edges // 2
        graph.edge_attr[[half - 1, -1]] = torch.tensor([1.0, 0.0])
    report = check(model, graphs, **{role: [NITRO]})
    assert report["nitro"].verdict == "used"
    assert "degree" in report.discoveries[0].rule


def test_a_concept_used_the_wrong_way_round():
    report = check(Planted(lambda nitro, thio: 1 - nitro), expect=[NITRO])
    assert (report.passed, report["nitro"].verdict) == (False, "opposed")
    assert report["nitro"].effect.high < -0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_only_counts_does_not_use_the_relation(seed):
    report = check(counts_only, molecules(seed=seed), expect=[NITRO], seed=seed)
    assert report.passed is False
    assert report["nitro"].verdict in ("unused", "partly_used")
    assert all(e.effect.value == 0 for c in report["nitro"].conditions for e in c.edits if e.keeps_counts)


def test_graph_size_is_discovered():
    report = check(size_only, expect=[NITRO])
    assert report["nitro"].verdict == "unused"
    assert [(c.name, c.supports) for c in report.discoveries] == [("graph_size", "active")]


def test_a_model_at_chance_fails_and_the_report_says_so_first():
    graphs = labelled(APART, Planted(lambda nitro, thio: thio))
    report = gnnvet.check(Planted(), graphs, schema=SCHEMA, expect=[NITRO])
    assert (report.passed, report["nitro"].verdict) == (False, "used")
    assert report.findings.reasons[0].startswith("The model is no better than chance")


def test_a_stronger_discovery_fails_the_check_unless_it_is_allowed():
    weak = Planted(lambda nitro, thio: 0.25 + 0.15 * nitro + 0.6 * thio)
    report = check(weak, molecules(800), expect=[NITRO])
    assert (report.passed, report["nitro"].verdict, report.discoveries[0].outweighs) == (False, "used", True)
    for allowance in (THIO, report.discoveries[0].name):
        assert check(weak, molecules(800), expect=[NITRO], allow=[allowance]).passed


def test_a_narrower_form_of_an_expected_concept_does_not_count_against_it():
    report = check(Planted(), expect=[Concept("nitrogen", "element(A, n)", "active")])
    assert report.passed
    assert discovered(report, NITRO)
    assert report.discoveries[0].effect.low > report["nitrogen"].effect.high


def test_a_forbidden_attribute_is_changed_while_the_expected_concept_stays_whole():
    bond = Concept("bonds", attribute="bond")
    assert check(Planted(), expect=[NITRO], forbid=[bond])["bonds"].verdict == "unused"
    assert check(BOTH, expect=[NITRO], forbid=[bond])["bonds"].verdict == "used"


def test_few_graphs_prove_no_absence():
    report = check(Planted(), APART[:40], expect=[NITRO], forbid=[THIO])
    assert (report.passed, report.outcome) == (None, "undecided")
    assert (report["nitro"].verdict, report["thio"].verdict) == ("used", "inconclusive")
    assert "more graphs" in report["thio"].note


def test_groups_are_the_units_of_the_statistics():
    report = check(Planted(), expect=[NITRO], forbid=[THIO], groups=[f"slide {i % 25}" for i in range(len(APART))])
    assert (report["nitro"].verdict, report["thio"].verdict) == ("used", "inconclusive")


def test_a_concept_that_no_graph_holds_is_not_tested():
    report = check(Planted(), expect=[Concept("hub", "degree(A) >= 30", "active")])
    assert (report["hub"].verdict, report["hub"].note, report.passed) == ("not_tested", "No graph holds it.", None)


def test_graphs_without_features():
    report = check(has_triangle, plain_graphs(240), None, expect=[TRIANGLE], forbid=[Concept("five", "in_ring(A, 5)")])
    assert (report.passed, report["triangle"].verdict, report["five"].verdict) == (True, "used", "unused")


def measured():
    generator = torch.Generator().manual_seed(0)
    return [Data(x=torch.rand(g.num_nodes, 2, generator=generator), edge_index=g.edge_index) for g in plain_graphs()]


def test_a_threshold_is_discovered_in_the_users_units():
    def model(x, edge_index, edge_attr, batch):
        return logits((global_max_pool(x, batch)[:, 0] >= 0.97).float())

    schema = gnnvet.Schema(nodes={"area": {"scale": 200, "offset": 10, "unit": "µm²"}, "hue": "number"})
    assert [c.english for c in check(model, measured(), schema).discoveries] == [
        "there is a node with area at least 204 µm²"
    ]


def test_an_average_is_discovered_as_its_attribute():
    def model(x, edge_index, edge_attr, batch):
        return logits((global_mean_pool(x, batch)[:, 1] >= 0.5).float())

    report = check(model, measured(), gnnvet.Schema(nodes={"area": "number", "hue": "number"}))
    assert report.discoveries[0].attribute == "hue"
    assert not any("area" in concept.rule for concept in report.discoveries)


def test_three_classes():
    class Three(Planted):
        def forward(self, x, edge_index, edge_attr, batch):
            nitro, thio = (count(x, edge_index, edge_attr, batch).clamp(max=1) for count in (self.nitro, self.thio))
            return torch.stack([torch.full_like(nitro, 5), 20 * nitro, 10 * thio], dim=1)

    schema = SCHEMA.model_copy(update={"classes": ("neither", "nitro", "thio")})
    expect = [Concept("right", THIO.rule, "thio"), Concept("wrong", NITRO.rule, "neither")]
    report = check(Three(), schema=schema, expect=expect)
    assert (report["right"].verdict, report["wrong"].verdict) == ("used", "opposed")


class TestDerivedFeatures:
    """The model finds triangles through a feature that was computed from them."""

    schema = gnnvet.Schema(nodes={"flag": "opaque"})

    @staticmethod
    def rebuild(graph):
        joined = torch.zeros(graph.num_nodes, graph.num_nodes).index_put_(tuple(graph.edge_index), torch.ones(1))
        return Data(x=((joined @ joined * joined).sum(dim=1, keepdim=True) > 0).float(), edge_index=graph.edge_index)

    @staticmethod
    def model(x, edge_index, edge_attr, batch):
        return logits(global_max_pool(x, batch)[:, 0])

    def check(self, **options):
        return check(
            self.model, [self.rebuild(g) for g in plain_graphs(200)], self.schema, expect=[TRIANGLE], **options
        )

    def test_without_rebuild_the_concept_is_not_called_unused(self):
        concept = self.check()["triangle"]
        assert concept.verdict == "inconclusive"
        assert "flag seems derived" in concept.note

    def test_with_rebuild_it_is_used(self):
        assert self.check(rebuild=self.rebuild).passed

    def test_rebuild_must_reproduce_unedited_graphs(self):
        with pytest.raises(gnnvet.InputError, match="changes their x"):
            self.check(rebuild=lambda graph: Data(x=graph.x + 1, edge_index=graph.edge_index))


@pytest.mark.parametrize("seed", range(3))
def test_the_random_explainer_gives_no_rule_and_agrees_by_chance(seed):
    report = check(Planted(), expect=[NITRO], explainer=["random", "integrated_gradients"], seed=seed).findings
    rules = {(found.source, found.supports): found.rules for found in report.rules}
    assert rules["random", "active"] == rules["random", "inactive"] == []
    assert rules["integrated_gradients", "active"]
    assert rules["expectations", "active"]
    chance, real = report.comparisons
    assert (chance.agreement.value, set(chance.rules_b.values())) == (0, {"missing"})
    assert abs(chance.ranking_agreement.value) < 0.07
    assert real.agreement.low > 0.5
    assert real.ranking_agreement.low > 0.25


def test_without_a_model_nothing_is_confirmed():
    graphs = labelled(APART, Planted())
    report = gnnvet.check(None, graphs, schema=SCHEMA, expect=[NITRO], relevance=gnnvet.explain(Planted(), graphs))
    assert (report.passed, report["nitro"].verdict, report.discoveries) == (None, "not_tested", [])
    assert "Without a model nothing was confirmed" in report.findings.reasons[0]
    assert report.findings.comparisons[0].agreement.low > 0.5


def test_the_same_seed_gives_the_same_report():
    reports = [json.dumps(check(BOTH, expect=[NITRO], seed=seed).to_dict()) for seed in (1, 1, np.int64(2))]
    assert reports[0] == reports[1] != reports[2]


def twice(x, edge_index, edge_attr, batch):
    return logits((Planted().nitro(x, edge_index, edge_attr, batch) >= 2).float())


def lone_nitro(x, edge_index, edge_attr, batch):
    """N=O at a nitrogen that has no sulfur beside it."""
    a, b = edge_index
    free = torch.zeros(len(x)).index_add_(0, b, x[a, 4]) == 0
    found = x[a, 3] * free[a] * edge_attr[:, 1] * x[b, 1]
    return logits(global_add_pool(found[:, None], batch[a], int(batch.max()) + 1)[:, 0].clamp(max=1))


SEVERAL = [molecule(np.random.default_rng(i), [(3, 1)] * (i % 4)) for i in range(400)]
LONE = f"{NITRO.rule}, not(edge(A, C), element(C, s))"


@pytest.mark.parametrize(
    ("model", "graphs", "rule", "expected"),
    [
        (Planted(lambda nitro, thio: 1 - nitro), APART, f"not({NITRO.rule})", "used"),
        (Planted(), APART, f"not({NITRO.rule})", "opposed"),
        (Planted(), APART, f"not({THIO.rule})", "unused"),
        (EITHER, TOGETHER, f"{NITRO.rule} ; {THIO.rule}", "used"),
        (Planted(), APART, f"{NITRO.rule} ; {THIO.rule}", "partly_used"),
        (twice, SEVERAL, f"count({NITRO.rule}) > 1", "used"),
        (twice, SEVERAL, f"count({NITRO.rule}) <= 1", "opposed"),
        (Planted(), SEVERAL, f"count({NITRO.rule}) >= 2", "unused"),
        (size_only, APART, "count(node(A)) > 16", "used"),
        (Planted(), APART, "count(node(A)) > 16", "unused"),
        (lone_nitro, APART, LONE, "used"),
        (Planted(), APART, LONE, "partly_used"),
        (Planted(), APART, "every(A, edge(A, B))", "unused"),
    ],
    ids=range(13),
)
def test_nested_conditions(model, graphs, rule, expected):
    report = check(model, graphs, expect=[Concept("nested", rule, "active")], explainer=[])
    assert report["nested"].verdict == expected
    assert report["nested"].english[1:] in report.to_html()


def test_a_count_is_discovered():
    (found,) = check(twice, SEVERAL).discoveries
    assert equivalent(*(parse_rule(rule, vocabulary(SCHEMA)) for rule in (found.rule, f"count({NITRO.rule}) >= 2")))


def test_a_number_of_edges_is_discovered_and_a_shape_that_goes_with_it_is_unused():
    def model(x, edge_index, edge_attr, batch):
        return logits((batch[edge_index[0]].bincount(minlength=int(batch.max()) + 1) >= 40).float())

    trees = [nx.random_labeled_tree(20, seed=i) for i in range(300)]
    for tree in trees[::2]:
        tree.add_edge(*list(tree[max(tree, key=tree.degree)])[:2])
    graphs = [Data(x=torch.ones(20, 1), edge_index=both_ways(tree.edges)) for tree in trees]
    report = check(model, graphs, None, expect=[TRIANGLE])
    assert report["triangle"].verdict in ("unused", "partly_used")
    assert [concept.rule for concept in check(model, graphs, None).discoveries] == ["edge_count"]
