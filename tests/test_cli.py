import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from folders import write_tu
from planted import NITRO, THIO, Planted, labelled, molecules

import gnnvet
from gnnvet.datasets.relevance_files import write_relevance

GRAPHS = labelled(molecules(300), Planted())
CHECK = [
    "check",
    "data",
    "--schema",
    "data/schema.toml",
    "--model",
    "planted:Planted",
    "--expect",
    "expect.toml",
    "--out",
    "out",
]


def expectation(concept, section="expect"):
    return f'[{section}.{concept.name}]\nsupports = "active"\nrule = "{concept.rule}"\n'


def gives_nan():
    return Planted(lambda nitro, thio: nitro / nitro)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tu(tmp_path / "data", GRAPHS)
    Path("expect.toml").write_text(expectation(NITRO))
    return tmp_path


@pytest.mark.parametrize(
    ("text", "code", "headline"),
    [
        (expectation(NITRO) + expectation(THIO, "forbid"), 0, "Passed"),
        (expectation(THIO), 1, "Failed"),
        (expectation(gnnvet.Concept("hub", "degree(A) >= 30")), 3, "Undecided"),
        ("[allow.anything]", 0, "Nothing to pass"),
    ],
)
def test_exit_codes(here, command, text, code, headline):
    Path("expect.toml").write_text(text)
    run = command(*CHECK)
    assert (run.code, run.err) == (code, "")
    assert run.out.startswith(headline)
    assert json.loads(Path("out/report.json").read_text())["passed"] == {"Passed": True, "Failed": False}.get(headline)


def test_generate_train_explain_check(tmp_path, command):
    figures, model, scores, out = (tmp_path / name for name in ("figures", "model", "scores.safetensors", "out"))
    assert command("generate", "symmetry", "--count", 100, "--shortcut", "red", "--out", figures).code == 0
    assert len(list(figures.glob("*/*.png"))) == len(list(figures.glob("*/*.csv"))) == 300
    accuracy = re.search(
        r"test (\S+)%", command("train", figures, "--arch", "gin", "--out", model, "--epochs", 40).out
    )[1]
    assert float(accuracy) > 90
    assert command("explain", figures, "--model", model, "--out", scores).code == 0
    run = command(
        "check", figures, "--model", model, "--relevance", scores, "--expect", figures / "expect.toml", "--out", out
    )
    assert run.code == 1
    assert "there is a red object" in run.out
    assert f"Accuracy {accuracy}% on 60 graphs that it was not trained on" in run.out
    assert "not empty" in command("generate", "symmetry", "--out", figures).err


def change(name, old, new):
    return lambda: Path(name).write_text(re.sub(old, new, Path(name).read_text(), count=1))


def nan_feature():
    Path("data/M_node_attributes.txt").write_text("nan\n" * sum(graph.num_nodes for graph in GRAPHS))


@pytest.mark.parametrize(
    ("spoil", "arguments", "says"),
    [
        (lambda: Path("data").rename("gone"), ["--schema", "gone/schema.toml"], "data: no such folder"),
        (None, ["--model", "nowhere"], "nowhere: no such folder"),
        (None, ["--model", "data"], "model.json: No such file"),
        (None, ["--model", "planted:Missing"], "cannot load planted:Missing"),
        (None, ["--expect", "nowhere.toml"], "nowhere.toml: No such file"),
        (None, ["--relevance", "nowhere.csv"], "nowhere.csv: no such file"),
        (None, ["--relevance", "expect.toml"], "not a relevance file"),
        (None, ["--out", "expect.toml/report"], "expect.toml is a file"),
        (None, ["--explainer", "gnn_explainer"], "did you mean 'gnnexplainer'"),
        (change("data/M_A.txt", r"\n\d+", "\nx"), [], "M_A.txt: line 2: 'x' is not a number"),
        (change("data/M_A.txt", r"\d+\n", "99999\n"), [], "edge 1 names a node outside"),
        (change("data/M_node_labels.txt", r"\d\n", ""), [], "lines, but there are"),
        (change("expect.toml", r"\]", ""), [], "expect.toml: Expected ']'"),
        (change("expect.toml", r"expect", "expected"), [], "did you mean 'expect'"),
        (change("expect.toml", r"supports", "support"), [], "did you mean 'supports'"),
        (
            change("expect.toml", r"double", "doubel"),
            [],
            "line 1, column 27: unknown bond 'doubel'; did you mean 'double'",
        ),
        (change("expect.toml", r"active", "activ"), [], "unknown class 'activ'; did you mean 'active'"),
        (change("data/schema.toml", r"'h', 'n', ", ""), [], "the schema does not fit: it names 3 values of 'element'"),
        (change("data/schema.toml", r"\[edges\]", "size = 'number'\n[edges]"), [], "the schema does not fit data"),
        (change("data/schema.toml", r"\[nodes\]", "[node]"), [], "node: Extra inputs are not permitted"),
        (change("data/M_A.txt", r"^\d+", "#REF!"), [], "line 1: '#REF!' is not a number"),
        (lambda: Path("expect.toml").write_text(""), [], "expect.toml: it is empty"),
        (nan_feature, [], "M_node_attributes.txt: row 1 holds NaN"),
        (None, ["--model", "test_cli:gives_nan"], "the model's output is NaN or infinite for graph 0"),
        (lambda: write_tu(Path("data"), GRAPHS[1::2]), [], "one class only: every graph in data is 'active'"),
        (lambda: write_tu(Path("data"), GRAPHS[:12]), [], "too few graphs: data has 12"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_earlier_results(here, command, spoil, arguments, says):
    earlier = {name: f"earlier {name}" for name in ("report.html", "report.json", "rules.pl")}
    Path("out").mkdir()
    for name, text in earlier.items():
        Path("out", name).write_text(text)
    if spoil:
        spoil()
    run = command(*CHECK, *arguments)
    assert (run.code, run.out) == (2, "")
    assert says in run.err
    assert run.err.startswith("Error: ")
    assert len(run.err.splitlines()) <= 3
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == earlier


def imported(*arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "gnnvet", *arguments], capture_output=True, text=True, check=True
    )
    return {line.split("|")[-1].strip() for line in done.stderr.splitlines()}


def test_a_reader_that_stops_early_does_not_change_the_exit_code(here):
    write_relevance(gnnvet.explain(Planted(), GRAPHS), gnnvet.load_data("data"), Path("scores.csv"))
    arguments = ["check", "data", "--relevance", "scores.csv", "--out", "out"]
    with subprocess.Popen([sys.executable, "-m", "gnnvet", *arguments], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0


def test_help_loads_nothing_heavy():
    modules = imported("--help")
    assert "typer" in modules
    assert not modules & {"torch", "numba", "numpy"}


def test_a_check_on_a_relevance_file_loads_no_torch(here):
    write_relevance(gnnvet.explain(Planted(), GRAPHS), gnnvet.load_data("data"), Path("scores.csv"))
    modules = imported("check", "data", "--relevance", "scores.csv", "--out", "out")
    assert "numba" in modules
    assert "torch" not in modules
