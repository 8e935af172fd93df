"""The tutorials' commands and the notebook, as they stand."""

import csv
import json
import re
import shlex
import shutil
from ast import literal_eval
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import gnnvet

ROOT = Path(__file__).parent.parent
pytestmark = pytest.mark.slow


def follow(page, command):
    """A block of TOML is saved as expect.toml. Gives the report, and what the commands printed."""
    printed = ""
    for language, block in re.findall(r"```(sh|toml)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL):
        if language == "toml":
            Path("expect.toml").write_text(block)
        for program, name, *arguments in map(shlex.split, block.splitlines() if language == "sh" else ()):
            run = command(name, *arguments)
            assert (program, run.code in ((0, 1, 3) if name == "check" else (0,))) == ("gnnvet", True), run.err
            printed += run.out
    return gnnvet.load_report("report"), printed


def test_molecules(public_data, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(public_data / "BBBP/BBBP.csv", ".")
    report, printed = follow("molecules.md", command)
    assert printed.count("11 rows of BBBP did not parse") == 4
    assert (report["acid"].verdict in ("used", "partly_used"), report["acid"].example is not None) == (True, True)
    assert report.findings.data.predictors[0].english.endswith("oxygen atoms")
    assert json.loads(Path("rules/report.json").read_text())["class_rules"]["score"] > 0.75


def test_tissue(public_data, command, tmp_path, monkeypatch, examples):
    monkeypatch.chdir(tmp_path)
    glands = gnnvet.load_data(public_data / "pT1-glands", schema=examples / "pT1-glands/schema.toml", group="image")
    header = re.search(r"```csv\n(.*)", (ROOT / "docs/tissue.md").read_text())[1].split(",")
    columns = [list(glands.schema.nodes).index(name) - 2 for name in header[5:]]
    with Path("cells.csv").open("w", newline="") as file:
        csv.writer(file).writerow(header)
        for graph, name, image in zip(
            gnnvet.to_pyg(glands), glands.columns["name"], glands.columns["image"], strict=True
        ):
            cells = zip(graph.pos.numpy(), graph.x[:, columns].numpy(), strict=True)
            csv.writer(file).writerows([name, image, glands.schema.classes[graph.y], *at, *own] for at, own in cells)
    report, printed = follow("tissue.md", command)
    assert "the number of nodes alone predicts the label" in " ".join(printed.split())
    assert (report.findings.data.groups, report.findings.model.held_out) == (20, True)
    assert report.findings.description.score > 0.7


def test_benzene(public_data, examples):
    molecules = gnnvet.load_data(public_data / "benzene/benzene_smiles.csv")
    rules = gnnvet.learn_rules(molecules)
    assert (rules.score >= 0.99, rules[0].smarts) == (True, "[#6]1:[#6]:[#6]:[#6]:[#6]:[#6]:1")
    report = gnnvet.check(gnnvet.train(molecules), molecules, expect=examples / "benzene/expect.toml")
    assert (report["benzene"].verdict, report["carbonyl"].verdict, report.passed) == ("used", "unused", True)


def test_the_notebook(examples):
    notebook = nbformat.read(examples / "repair.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600).execute()
    before = literal_eval(notebook.cells[3].outputs[-1].data["text/plain"])
    assert before[0] > 0.97 > 0.8 > before[1]
    shown = {kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())}
    assert {"text/html", "image/png"} <= shown
