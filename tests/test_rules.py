"""Rules for whole graphs."""

import json
import re
from collections import Counter

import numpy as np
import pytest
import torch
from planted import DOUBLE, SCHEMA, BondCount, N, O, Planted, labelled, logits, molecule, molecules, size_only
from torch_geometric.data import Data

import gnnvet
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import MIRROR_PAIR, generate
from gnnvet.ilp.stepwise import Problem

TRAIN, FRESH = molecules(500), molecules(200, seed=1)
RNG = np.random.default_rng(0)
SEVERAL = [molecule(RNG, [(N, O)] * (i % 5)) for i in range(600)]


def three_times(x, edge_index, edge_attr, batch):
    return logits((BondCount(N, DOUBLE, O)(x, edge_index, edge_attr, batch) >= 3).float())


def three_classes(x, edge_index, edge_attr, batch):
    nitro, thio = (Planted(lambda *found, i=i: found[i])(x, edge_index, edge_attr, batch)[:, 1] for i in range(2))
    return torch.stack([0 * nitro, 2 * nitro, thio], dim=1)


def classes(graphs, model):
    return [int(graph.y) for graph in labelled(graphs, model)]


@pytest.mark.parametrize(
    ("model", "most"),
    [
        (Planted(), 1),
        (Planted(torch.maximum), 2),
        (Planted(lambda nitro, thio: nitro * (1 - thio)), 2),
        (size_only, 1),
    ],
    ids=["one", "either", "absence", "size"],
)
@pytest.mark.parametrize("source", ["model", "labels"])
def test_planted_rules_are_learned_exactly(model, most, source):
    rules = gnnvet.learn_rules(
        *([TRAIN] if source == "model" else [labelled(TRAIN, model)]),
        model=model if source == "model" else None,
        schema=SCHEMA,
    )
    assert (rules.score, 0 < len(rules) <= most) == (1, True)
    assert rules.predict(FRESH).tolist() == classes(FRESH, model)


def test_a_count():
    (rule,) = gnnvet.learn_rules(SEVERAL, model=three_times, schema=SCHEMA)
    assert rule.english.startswith("in at least three places")
    assert Counter(rule.rule.replace("(", " ").replace(")", " ").split()) >= Counter(["count", "n", "o", "double"])


def test_three_classes():
    rules = gnnvet.learn_rules(
        TRAIN, model=three_classes, schema=SCHEMA.model_copy(update={"classes": ("a", "b", "c")})
    )
    assert rules.predict(FRESH).tolist() == classes(FRESH, three_classes)


def test_a_numeric_threshold():
    generator = torch.Generator().manual_seed(0)
    graphs = [Data(x=torch.rand(g.num_nodes, 2, generator=generator), edge_index=g.edge_index) for g in TRAIN]
    for graph in graphs:
        graph.y = (graph.x[:, 0].max() >= 0.957).long()
    (rule,) = gnnvet.learn_rules(graphs, schema=gnnvet.Schema(nodes={"area": "number", "hue": "number"}))
    assert float(rule.rule.removeprefix("area(A) >= ")) == pytest.approx(0.957, abs=0.001)


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_give_no_rule(seed):
    labels = np.random.default_rng(seed).integers(2, size=len(TRAIN))
    graphs = [graph.clone().update({"y": torch.tensor(y)}) for graph, y in zip(TRAIN, labels, strict=True)]
    rules = gnnvet.learn_rules(graphs, schema=SCHEMA, seed=seed)
    assert (len(rules), rules.score, len(set(rules.predict(FRESH)))) == (0, 0.5, 1)


def test_nothing_is_learned_from_the_test_part():
    graphs = labelled(TRAIN, Planted())
    for graph in graphs[:200]:
        graph.y = 1 - graph.y
    rules = gnnvet.learn_rules(graphs, schema=SCHEMA, test=range(200))
    assert (rules.score, len(rules), rules.findings.test_graphs) == (0, 1, 200)
    assert gnnvet.learn_rules(graphs[200:], schema=SCHEMA, test=[]).score is None


def test_a_constant_model_and_a_limit_on_the_rules():
    constant = gnnvet.learn_rules(TRAIN, model=Planted(lambda nitro, thio: 1 + 0 * nitro), schema=SCHEMA)
    assert (len(constant), set(constant.predict(FRESH)), "never wins" in repr(constant)) == (0, {1}, True)
    assert len(gnnvet.learn_rules(TRAIN, model=Planted(torch.maximum), schema=SCHEMA, max_rules=1)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "need labels or a model"),
        ({"max_rules": 0}, "max_rules is 0"),
        ({"model": Planted(), "test": range(495)}, "5 are left"),
    ],
)
def test_bad_input(options, cause):
    with pytest.raises(gnnvet.InputError, match=cause):
        gnnvet.learn_rules(TRAIN, schema=SCHEMA, **options)


def test_the_gain_of_a_move_is_that_of_a_refit():
    rng = np.random.default_rng(0)
    columns = rng.normal(size=(5, 3000)).astype(np.float32)
    problem = Problem(1 / (1 + np.exp(-0.1 * columns[:4].sum(axis=0))), np.ones(3000), np.ones(3000))
    fit = problem.fit(columns[[0, 4]])
    refits = [problem.fit(columns[rows]).loss for rows in ([1, 4], [0, 1], [0, 4, 1])]
    assert fit.gains(columns[[1]])[0] == pytest.approx(fit.loss - np.array(refits), abs=0.1)


def assert_prolog_agrees(prolog, folder, rules, data):
    rules.save(folder, facts=True)
    goal = "forall(example(G, graph), (gnnvet_class(G, C), writeln(C)))"
    names = rules.findings.data.classes
    assert prolog(goal, folder / "rules.pl", folder / "facts.pl") == [names[i] for i in rules.predict(data)]


def test_the_report_and_its_prolog(prolog, browser, tmp_path):
    def graded(x, edge_index, edge_attr, batch):
        return three_times(x, edge_index, edge_attr, batch) + logits(0.5 + (batch.bincount() - 19) / 6)

    data, schema = labelled(SEVERAL, three_times), SCHEMA.model_copy(update={"classes": ("<b>no", "it's")})
    rules = gnnvet.learn_rules(data, model=graded, schema=schema)
    assert {rule.each for rule in rules} == {True, False}
    assert_prolog_agrees(prolog, tmp_path, rules, data)
    stored = json.loads((tmp_path / "report.json").read_text())
    assert (stored["format"], stored["label_rules"]["score"]) == (1, 1)
    assert stored["class_rules"]["by_size"][0] == 0.5 < 0.95 < stored["class_rules"]["score"]
    page = browser(tmp_path / "report.html")
    assert page.locator("tbody tr td:first-child").all_inner_texts() == [
        "The model",
        "Rules for the model",
        "Rules for the labels",
    ]
    assert (page.locator("b").count(), page.locator(".chart").first.locator(".dot").count()) == (0, len(rules) + 1)


@pytest.mark.parametrize("seed", range(2))
def test_house_grid_and_wheel(public_data, command, tmp_path, seed):
    run = command("rules", public_data / "BAMultiShapes", "--out", tmp_path, "--seed", seed)
    found = json.loads((tmp_path / "report.json").read_text())["class_rules"]
    assert (run.code, found["score"]) == (0, 1)
    assert {rule["english"] for rule in found["rules"] if rule["supports"] == "1"} == {
        "five nodes form a house with no other edge among them",
        "nine nodes form a 3 by 3 grid",
        "six nodes form a wheel",
    }


@pytest.mark.slow
def test_the_labels_of_mutagenicity(public_data, examples, prolog, tmp_path):
    data = gnnvet.load_data(public_data / "Mutagenicity", schema=examples / "mutagenicity/schema.toml")
    rules = gnnvet.learn_rules(data)
    assert (rules.findings.class_rules.accuracy >= 0.78, len(rules) <= 30) == (True, True)
    assert_prolog_agrees(prolog, tmp_path, rules, data)


def test_symmetry_is_one_pattern():
    figures = as_dataset(generate("symmetry", 200), gnnvet.Schema(), "figures")
    (rule,) = gnnvet.learn_rules(figures)
    assert sorted(re.findall(r"\w{2,}", rule.rule)) == sorted(re.findall(r"\w+_\w+", MIRROR_PAIR))
