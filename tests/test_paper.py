"""The paper's benchmark and its sweep."""

import json
import re
import subprocess
import sys
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import gnnvet
from gnnvet.paper import files
from gnnvet.paper.files import benchmark_files, read_benchmark
from gnnvet.paper.generator import draw_positions, generate
from gnnvet.paper.profiles import PROFILES

POSITIVES = [216, 216, 214, 214, 204, 192, 186, 170, 156, 138, 118, 98, 72, 48, 34, 14, 6, 2, 0]
PROFILE = """
[symmetric]
nodes = [0, 0, 0, 0]
edges = { 0-1 = 0.5, 2-3 = 0.5, 0-2 = 0, 1-3 = 0, 0-3 = 0, 1-2 = 0 }
[non_symmetric]
nodes = [0, 0, 0, 0]
edges = { 0-1 = 0, 2-3 = 0, 0-2 = 0, 1-3 = 0, 3-0 = 0.5, 1-2 = 0 }
"""


@pytest.fixture(scope="module")
def report():
    return gnnvet.run_paper(seed=3)


@pytest.fixture(scope="module")
def authors(public_data):
    return gnnvet.run_paper(public_data / "kandinsky-benchmark")


@pytest.fixture
def folder(tmp_path):
    """A generated benchmark in the authors' format."""
    for name, text in benchmark_files(generate(draw_positions(3), PROFILES["authors"])).items():
        (tmp_path / name).write_text(text)
    return tmp_path


def split_at(report, level, threshold):
    return next(split for split in report.findings.levels[level] if split.threshold == threshold)


def parsed(line):
    """A line's four fields, and its facts as a set, with numbers as numbers."""
    *fields, facts = line.split("; ")
    terms = (re.split(r"\(|, ", fact) for fact in re.findall(r"(\w+\([^)]*)\)", facts))
    return fields, {tuple(float(part) if part[0].isdigit() else part for part in term) for term in terms}


def test_from_the_authors_positions_the_generator_gives_their_facts(public_data):
    theirs = {path.name: path.read_text().splitlines() for path in (public_data / "kandinsky-benchmark").iterdir()}
    positions = {
        level: tuple(
            np.array(re.findall(r"has_coordinates\(\w+, (.*?), (.*?)\)", lines[i]), dtype=float)
            for lines in [theirs[f"{level}.txt"]]
            for i in (len(lines) // 2 - 1, -1)
        )
        for level in draw_positions(0)
    }
    ours = benchmark_files(generate(positions, PROFILES["authors"]))
    assert {name: [*map(parsed, text.splitlines())] for name, text in ours.items()} == {
        name: [*map(parsed, lines)] for name, lines in theirs.items()
    }
    assert sum(map(len, theirs.values())) == 678


def test_the_splits(report):
    levels = report.to_dict()["levels"]
    assert [split["positives"] for split in levels["single"]] == [30, 26, 24, 20, 12, 8, 6, 2] + [0] * 11
    for level in ("x-axis", "y-axis", "alignment"):
        assert [(s["positives"], s["negatives"]) for s in levels[level]] == [(n, 216 - n) for n in POSITIVES]
        assert [s["threshold"] for s in levels[level] if s["one_class"] and not s["rules"]] == [0.05, 0.1, 0.95]
    assert report.findings.suggested == {"single": 0.25, "x-axis": 0.55, "y-axis": 0.55, "alignment": 0.55}


def test_on_the_authors_files(authors):
    splits = [split for level in authors.findings.levels.values() for split in level if not split.one_class]
    assert (len(splits), sum(s.positives for s in splits), sum(s.covered_negatives for s in splits)) == (55, 5696, 0)
    assert 274 <= sum(split.uncovered for split in splits) <= 300
    assert [(r.symmetric, r.non_symmetric, r.negatives) for r in authors.findings.published] == [
        (98, 0, 0),
        (98, 0, 0),
        (12, 12, 0),
        (4, 0, 0),
    ]
    for level, threshold in (("alignment", 0.25), ("x-axis", 0.45), ("y-axis", 0.25), ("single", 0.25)):
        first = split_at(authors, level, threshold).rules[0]
        assert ("same_y" in first.rule, first.non_symmetric) == (True, 0)
    assert authors.findings.shares["x-axis"][0].nodes == [0.0625, 0.0625, 0.15, 0.15]


def test_only_what_no_rule_can_cover_stays_uncovered(report):
    """A positive example can be covered if it shares a part with another that no negative one has. So it must be,
    where the whole of it lies in another positive example and in no negative one."""

    def lies_in(small, large):
        for image in permutations(large.things, len(small.things)):
            to = dict(zip(small.things, image, strict=True))
            if (
                all(small.things[a][:2] == large.things[to[a]][:2] for a in to)
                and {(name, to[a], to[b]) for name, a, b in small.relations} <= set(large.relations)
                and all(
                    large.things[to[a]].y == large.things[to[b]].y
                    for a in to
                    for b in to
                    if small.things[a].y == small.things[b].y
                )
            ):
                return True
        return False

    subgraphs = generate(draw_positions(3), PROFILES["authors"])["y-axis"]
    inside = np.array([[lies_in(small, large) for large in subgraphs] for small in subgraphs])
    for split in report.findings.levels["y-axis"][2:-1]:
        positive = np.array([subgraph.relevance >= split.threshold for subgraph in subgraphs])
        possible = positive & ~inside[:, ~positive].any(axis=1)
        assert (
            (positive & ~possible).sum()
            <= split.uncovered
            <= (positive & ~inside[possible & (inside.sum(axis=1) > 1)].any(axis=0)).sum()
        )


def test_swi_prolog_gives_the_same_counts(report, prolog, tmp_path):
    report.save(tmp_path)
    expected, goals = Counter(), []
    for level, splits in report.findings.levels.items():
        for split in splits:
            for rule in split.rules:
                goals.append(f"count({rule.name}, '{level}', {split.threshold})")
                expected.update(
                    {f"{rule.name}-{kind}": getattr(rule, kind) for kind in ("symmetric", "non_symmetric", "negatives")}
                )
    (tmp_path / "count.pl").write_text(
        "count(R, L, T) :- forall((example(G, L, C), once(call(R, G)), has_relevance(G, V)),\n"
        "  (V >= T -> writeln(R-C) ; writeln(R-negatives))).\n" + f"all :- {', '.join(goals)}.\n"
    )
    assert Counter(prolog("all", *(tmp_path / f"{name}.pl" for name in ("rules", "facts", "count")))) == +expected
    assert len(goals) > 300


@pytest.mark.parametrize("seed", range(3))
def test_the_second_profile_gives_diagonals_for_non_symmetric_figures(seed):
    report = gnnvet.run_paper(profile="assumptions", seed=seed)
    level, diagonal = split_at(report, "alignment", report.findings.suggested["alignment"]).rules[:2]
    assert re.search(r"same_y|middle_(left|right)\(", level.rule)
    assert re.search(r"\w+_\w+_(top|bottom)_(left|right)\(", diagonal.rule)
    assert (level.non_symmetric, diagonal.symmetric) == (0, 0)
    assert min(level.symmetric, diagonal.non_symmetric) >= 16


def test_a_users_profile(folder):
    (folder / "mine.toml").write_text(PROFILE)
    for benchmark in (None, folder):
        split = split_at(gnnvet.run_paper(benchmark, profile=folder / "mine.toml", seed=3), "alignment", 0.5)
        assert split.positives == 66 + 41
        assert (split.rules[0].rule, split.rules[0].symmetric) == ("middle_right(A, B)", 66)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [("3-0 = 0.5, ", "", "needs each of 0-1"), ("0, 0, 0, 0", "0, 0, 0", "at least 4"), ("0.5", "-1", "greater than")],
)
def test_a_bad_profile(tmp_path, old, new, cause):
    (tmp_path / "mine.toml").write_text(PROFILE.replace(old, new))
    with pytest.raises(gnnvet.InputError, match=f"mine.toml: .*{cause}"):
        gnnvet.run_paper(profile=tmp_path / "mine.toml")


def test_joined_files_and_a_tree_read_alike(folder, report, tmp_path_factory):
    tree = tmp_path_factory.mktemp("output")
    for level, name in zip(
        draw_positions(0),
        ("single_objects", "x_axis_relations", "y_axis_relations", "alignment_relations"),
        strict=True,
    ):
        for line in (folder / f"{level}.txt").read_text().splitlines():
            place = tree / f"concept_{name}" / line.split("; ")[3] / f"positionierung_0_{line.split(';')[0]}.txt"
            place.parent.mkdir(parents=True, exist_ok=True)
            place.write_text(line)
    assert read_benchmark(tree) == read_benchmark(folder)
    assert gnnvet.run_paper(tree).findings.levels == report.findings.levels
    assert list(read_benchmark(tree / "concept_y_axis_relations")) == ["y-axis"]


def test_order_numbering_and_spelling_do_not_matter(folder, report):
    rng = np.random.default_rng(0)
    for path in folder.iterdir():
        lines = []
        for number, line in enumerate(rng.permutation(path.read_text().splitlines())):
            new = rng.permutation(4)
            name, *numbered, label, facts = line.split("; ")
            numbered = [re.sub(r"\d", lambda digit, new=new: str(new[int(digit[0])]), field) for field in numbered]
            facts = re.sub(r"(object_\d+_)(\d)", lambda found, new=new: f"{found[1]}{new[int(found[2])]}", facts)
            lines.append(" ;".join([name, *numbered, label, facts]).replace(name, f"graph_{number}").upper())
        path.write_text("\ufeff# a title\r\n\r\n" + "\r\n\r\n".join(lines))
    assert gnnvet.run_paper(folder).findings.levels == report.findings.levels


def test_copies_multiply_the_counts(folder, report):
    text = (folder / "x-axis.txt").read_text()
    (folder / "x-axis.txt").write_text("".join(text.replace("graph_", f"graph_{i}_") for i in range(12)))
    first, again = (split_at(r, "x-axis", 0.55).rules[0] for r in (report, gnnvet.run_paper(folder / "x-axis.txt")))
    assert (again.rule, again.symmetric) == (first.rule, 12 * first.symmetric)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("; symmetry;", "; symetry;", "line 1: unknown class 'symetry'"),
        ("left_of(", "top_left(", "line 2: unknown predicate for this level: 'top_left'"),
        ("has_relevance(graph_30, 0.125), ", "", "line 1: graph_30 needs one has_relevance fact, but has 0"),
        ("graph_30, 0.125", "graph_30, nan", "line 1: nan is not a finite number"),
        ("graph_30, 0.125", "graph_30, 0,125", "line 1: has_relevance.* should have 2 arguments"),
        ("graph_31", "graph_30", "line 2: graph_30 is given twice"),
        ("(0, 1); [];", "(0, 2); [];", r"line 1: graph_30 lists the nodes \(0, 2\), but contains"),
        ("(0, 1); [(0, 1)]", "(0, 1); []", "line 2: graph_31 states left_of of two objects that none of its edges"),
        ("0, 0, 255", "0, 0, 256", "line 1: the colour 0, 0, 256"),
        ("; ", ", ", "line 1: expected name; .nodes."),
    ],
)
def test_a_bad_line_is_named(folder, old, new, cause):
    path = folder / "x-axis.txt"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(gnnvet.InputError, match=f"x-axis.txt: {cause}"):
        read_benchmark(folder)


def test_what_is_no_benchmark(folder, monkeypatch, tmp_path_factory):
    with pytest.raises(gnnvet.InputError, match="not the paper's benchmark"):
        read_benchmark(tmp_path_factory.mktemp("empty"))
    monkeypatch.setattr(files, "MAX_SUBGRAPHS", 100)
    with pytest.raises(gnnvet.InputError, match="more than 100 sub-graphs"):
        read_benchmark(folder)
    (folder / "alignment.txt").rename(folder / "all.txt")
    with pytest.raises(gnnvet.InputError, match=r"all\.txt: neither its name"):
        read_benchmark(folder)


def test_the_command_loads_no_torch_and_can_write_over_its_results(tmp_path, command):
    script = "import sys, atexit, gnnvet.cli; atexit.register(lambda: print('torch' in sys.modules)); gnnvet.cli.main()"
    arguments = ["paper", "--out", tmp_path, "--export", "popper"]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout.endswith("False\n")
    first = (tmp_path / "report.json").read_text()
    assert command(*arguments).code == 0
    assert (tmp_path / "report.json").read_text() == first
    assert len(list((tmp_path / "popper").iterdir())) == 55
    assert command("paper", tmp_path / "benchmark", "--out", tmp_path).code == 0
    assert json.loads((tmp_path / "report.json").read_text())["levels"] == json.loads(first)["levels"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--explainer", "random"], "an explainer needs a model"),
        (["--learner", "foil"], "unknown learner 'foil'"),
        (["--export", "progol"], "unknown export format"),
        (["--profile", "author"], "did you mean 'authors'"),
        (["--time-limit", "0"], "the time limit is 0"),
        (["nowhere"], "nowhere: no such folder"),
    ],
)
def test_bad_arguments(command, tmp_path, arguments, cause):
    run = command("paper", *arguments, "--out", tmp_path)
    assert (run.code, cause in run.err, list(tmp_path.iterdir())) == (2, True, [])


def test_the_page(folder, browser):
    (folder / "single.txt").write_text((folder / "single.txt").read_text().replace("circle", "<b>round"))
    report = gnnvet.run_paper(folder)
    report.save(folder)
    page = browser(folder / "report.html")
    assert page.locator("h2").all_inner_texts()[2:] == [f"Level: {name}" for name in report.findings.levels]
    assert (page.locator("b").count(), page.get_by_text("<b>round").count() > 0) == (0, True)
    assert page.locator(".chart").count() == 8
    assert page.get_by_text("one class only").count() == 76 - 55
    closed = page.locator("details", has_text="t = 0.25: 204 positive").first
    assert not closed.locator("table").is_visible()
    closed.locator("summary").click()
    assert closed.locator("tbody tr").first.locator("td").all_inner_texts()[1:] == ["96", "0", "0"]
