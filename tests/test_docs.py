"""The examples in the manual work as they stand."""

import re
from pathlib import Path

import torch
from planted import SCHEMA, Planted, labelled, molecules
from torch_geometric.data import Data

import gnnvet
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import expectation, generate
from gnnvet.graphs.facts import Codec
from gnnvet.ilp.matching import Matcher
from gnnvet.validation.concepts import bind

ROOT = Path(__file__).parent.parent


def block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[1]


def test_the_readmes_check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(block("README.md", "python"), {"model": Planted(), "dataset": labelled(molecules(100), Planted())})
    assert capsys.readouterr().out == "True used\n"
    assert (tmp_path / "out/report.html").exists()


def test_the_schema(tmp_path):
    (tmp_path / "schema.toml").write_text(block("docs/data.md", "toml"))
    x = torch.cat([torch.tensor([[1.0, 0, 1, 0.5], [0, 1, 0, -1]]), torch.zeros(2, 16)], dim=1)
    graph = Data(
        x=x, pos=torch.tensor([[0.0, 0], [3, 20]]), edge_index=torch.tensor([[0], [1]]), edge_attr=torch.ones(1)
    )
    concept = gnnvet.Concept("c", "kind(A, epithelial), grade(A, high), area(A) == 110, up_of(A, B), near(A, B)")
    report = gnnvet.check(
        lambda data: torch.zeros(data.num_graphs), [graph] * 20, schema=tmp_path / "schema.toml", expect=concept
    )
    assert report["c"].matches == 20
    assert "area exactly 110 µm²" in report["c"].english


def test_the_expectations(tmp_path, examples):
    (tmp_path / "expect.toml").write_text(block("docs/rules.md", "toml"))
    read = gnnvet.Expectations.load(tmp_path / "expect.toml")
    figures = as_dataset(generate("symmetry", 1), gnnvet.Schema(), "")
    matcher = Matcher(Codec(figures.graphs, figures.fitted).facts)
    assert [bind(c, matcher).name for c in (*read.expect, *read.forbid, *read.allow)] == [
        "mirror_pair",
        "colour",
        "large",
    ]
    assert (examples / "kandinsky/expect.toml").read_text() == expectation("symmetry")


def test_the_rules_for_whole_graphs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"gnnvet": gnnvet, "model": Planted(), "dataset": molecules(100), "schema": SCHEMA}
    exec(block("docs/class-rules.md", "python"), names)
    assert capsys.readouterr().out.startswith("1 1.0 ")
    assert names["classes"].tolist() == [0, 1] * 50


def test_the_profile(tmp_path):
    (tmp_path / "profile.toml").write_text(block("docs/paper.md", "toml"))
    shares = gnnvet.run_paper(profile=tmp_path / "profile.toml").findings.shares["alignment"]
    assert [figure.edges["0-3"] for figure in shares] == [0, 0.3]
