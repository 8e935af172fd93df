"""Real data, from the folder that GNNVET_DATA names."""

import json

import pytest
import torch
from planted import BondCount, bond_rule, logits
from test_prolog import assert_same_coverage
from torch_geometric.data import Batch
from torch_geometric.nn import global_add_pool

import gnnvet
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.subsumption import subsumes


def findings(folder):
    return json.loads((folder / "report.json").read_text())


def test_a_model_trained_on_the_papers_figures_ignores_symmetry(public_data, examples, command, prolog, tmp_path):
    data = public_data / "kandinsky-symmetry"
    assert command("train", data, "--arch", "gin", "--out", tmp_path / "model").code == 0
    expect = examples / "kandinsky/expect.toml"
    assert (
        command("check", data, "--model", tmp_path / "model", "--expect", expect, "--facts", "--out", tmp_path).code
        == 1
    )
    report = findings(tmp_path)
    mirror_pair, strongest, *_ = report["concepts"]
    assert report["model"]["accuracy"] >= 0.95
    assert mirror_pair["verdict"] == "unused"
    assert strongest["rule"].startswith(("color", "shape", "size"))
    assert_same_coverage(prolog, tmp_path, report)


@pytest.mark.slow
def test_nitro_is_discovered_in_a_model_trained_on_mutagenicity(public_data, examples):
    data = gnnvet.load_data(public_data / "Mutagenicity", schema=examples / "mutagenicity/schema.toml")
    report, words = gnnvet.check(gnnvet.train(data, arch="gine"), data), vocabulary(data.schema)
    rules = [parse_rule(c.rule, words) for c in report.discoveries if c.supports == "mutagen" and c.prolog]
    assert report.findings.model.accuracy > 0.78
    assert any(subsumes(parse_rule(bond_rule("n", "double", "o"), words), rule) for rule in rules)


@pytest.mark.slow
def test_published_relevance_without_a_model(public_data, examples, command, prolog, tmp_path):
    files = examples / "mutagenicity"
    options = ["--schema", files / "schema.toml", "--expect", files / "expect.toml", "--facts", "--out", tmp_path]
    run = command(
        "check", public_data / "Mutagenicity", "--relevance", public_data / "mutagenicity-pgexplainer", *options
    )
    assert run.code == 3
    assert "Without a model nothing was confirmed" in run.out
    report = findings(tmp_path)
    assert all(found["rules"] for found in report["rules"])
    assert report["comparisons"][0]["agreement"]["low"] > 0.1
    assert_same_coverage(prolog, tmp_path, report)


def test_a_nitro_detector_uses_nitro_and_a_counter_does_not(public_data, examples):
    schema, expect = (examples / "mutagenicity" / name for name in ("schema.toml", "expect.toml"))
    graphs, nitro = gnnvet.to_pyg(public_data / "Mutagenicity", schema=schema), BondCount(4, 1, 1)

    def counts(data):
        atoms = global_add_pool(data.x, data.batch)
        bonds = global_add_pool(data.edge_attr, data.batch[data.edge_index[0]], len(atoms))
        return torch.cat([atoms, bonds, torch.ones(len(atoms), 1)], dim=1).double()

    def detector(data):
        return 1 - nitro(data.x, data.edge_index, data.edge_attr, data.batch).clamp(max=1)

    batch = Batch.from_data_list(graphs)
    weights = torch.linalg.lstsq(counts(batch), detector(batch).double()[:, None]).solution[:, 0]
    decoy = gnnvet.Concept("carbonyl", bond_rule("c", "double", "o"))
    assert gnnvet.check(lambda data: logits(detector(data)), graphs, schema=schema, expect=expect, forbid=decoy).passed
    report = gnnvet.check(lambda data: logits(counts(data) @ weights), graphs, schema=schema, expect=expect)
    assert report["nitro"].verdict in ("unused", "partly_used")
