import json
from base64 import b64decode
from html import escape

import pytest
import torch
from folders import write_tu
from markdown_it import MarkdownIt
from planted import BONDS, ELEMENTS, NITRO, SCHEMA, THIO, Planted, both_ways, labelled, molecules, size_only

import gnnvet

MARKUP = "<script>document.title = 'ran'</script><b>[bold]&amp;"


@pytest.fixture(scope="module")
def report():
    schema = SCHEMA.model_copy(update={"classes": ("inactive", MARKUP)})
    expect = [gnnvet.Concept(MARKUP, THIO.rule, MARKUP)]
    return gnnvet.check(Planted(), labelled(molecules(), Planted()), schema=schema, expect=expect)


def test_the_page_in_a_browser(report, browser, tmp_path):
    report.save(tmp_path)
    page = browser(tmp_path / "report.html")
    assert page.inner_text("h1") == "Failed"
    assert page.locator("script").count() == 1
    assert page.title() != "ran"
    assert page.locator("#next").bounding_box()["y"] < 400
    expected, discovered = page.locator("article").all()
    assert expected.locator("h3").inner_text() == f"{MARKUP} unused expected"
    assert "double bond" in discovered.locator(".sentence").inner_text()
    drawing = discovered.locator("figure svg").first
    assert drawing.bounding_box()["width"] > 150
    picture = b64decode(drawing.locator("image").get_attribute("href").split(",")[1]).decode()
    assert picture.count("<ellipse") == 2
    assert not discovered.locator("pre").is_visible()
    discovered.get_by_text("Prolog").click()
    assert discovered.locator("pre").inner_text() == report.discoveries[0].prolog
    before, after = (f"{p:.0%} {MARKUP}" for p in report.discoveries[0].example.probabilities)
    assert discovered.locator(".example figcaption").all_inner_texts() == [f"Before: {before}", f"After: {after}"]
    page.emulate_media(media="print")
    assert (page.locator("#download").is_visible(), drawing.is_visible()) == (False, True)
    page.emulate_media(media="screen")


def test_the_slider_moves_by_keyboard_and_the_rules_follow(report, browser, tmp_path):
    report.save(tmp_path)
    page = browser(tmp_path / "report.html")
    page.focus("#threshold")
    for key, words, threshold in ((None, "25%", 0.75), ("ArrowRight", "15%", 0.85), ("Home", "50%", 0.5)):
        if key:
            page.keyboard.press(key)
        sets = [s for s in (*report.findings.rules, *report.findings.sweep) if s.threshold == threshold]
        panel = page.locator("[data-step]:visible")
        assert page.inner_text("#threshold-words") == f"the top {words}"
        assert sorted(panel.locator("p > code").all_inner_texts()) == sorted(r.rule for s in sets for r in s.rules)
        assert all(f"of {s.positives:,} more relevant" in panel.inner_text() for s in sets)
    a, b = (page.locator("h4:visible", has_text=f"Rules {side}").first.bounding_box() for side in "AB")
    assert (a["y"] == b["y"], a["x"] < b["x"]) == (True, True)


@pytest.mark.parametrize(("mark", "role", "code"), [("Expected", "expected", 0), ("Forbidden", "forbidden", 1)])
def test_a_marked_discovery_is_downloaded_and_checked(browser, command, tmp_path, mark, role, code):
    data = write_tu(tmp_path / "data", labelled(molecules(160), Planted()))
    (tmp_path / "given.toml").write_text(f'[forbid."C=S <&>"]\nrule = "{THIO.rule}"')
    check = ["check", data, "--schema", data / "schema.toml", "--model", "planted:Planted", "--expect"]
    command(*check, tmp_path / "given.toml", "--out", tmp_path / "first")
    page = browser(tmp_path / "first/report.html")
    page.get_by_label(mark).check()
    with page.expect_download() as download:
        page.press("#download", "Enter")
    download.value.save_as(tmp_path / download.value.suggested_filename)
    assert command(*check, tmp_path / "expect.toml", "--out", tmp_path / "second").code == code
    concepts = gnnvet.load_report(tmp_path / "second").concepts
    assert {(c.name, c.role, c.verdict) for c in concepts} == {
        ("C=S <&>", "forbidden", "unused"),
        ("o_double_n", role, "used"),
    }


def test_the_example_is_a_real_graph_with_the_models_predictions(report):
    example, found = report.discoveries[0].example, []
    for drawing in (example.before, example.after):
        x = torch.eye(5)[[ELEMENTS.index(node.values["element"]) for node in drawing.nodes]]
        edges = [edge for edge in drawing.edges if edge.values]
        bonds = torch.eye(2)[[BONDS.index(edge.values["bond"]) for edge in edges] * 2]
        inputs = (x, both_ways(edge.ends for edge in edges), bonds, torch.zeros(len(x), dtype=torch.long))
        found.append((x, Planted()(*inputs).softmax(dim=1)[0, 1].item()))
    assert torch.equal(found[0][0], molecules()[example.before.graph].x)
    assert [p for _, p in found] == pytest.approx(example.probabilities, abs=1e-4)
    assert example.probabilities[0] > 0.9 > 0.1 > example.probabilities[1]


def test_freeze_and_diff(command, tmp_path):
    graphs, other = molecules(200), Planted(lambda nitro, thio: thio)
    gnnvet.check(Planted(), graphs, schema=SCHEMA, explainer=[]).save(tmp_path / "one")
    assert command("freeze", tmp_path / "one", "--out", tmp_path / "expect.toml").code == 0
    assert "--force" in command("freeze", tmp_path / "one", "--out", tmp_path / "expect.toml").err
    same, changed = (
        gnnvet.check(m, graphs, schema=SCHEMA, expect=tmp_path / "expect.toml", explainer=[])
        for m in (Planted(), other)
    )
    same.assert_passed()
    with pytest.raises(AssertionError, match=r"(?s)o_double_n is unused.*outweighs.*Next: "):
        changed.assert_passed()
    changed.save(tmp_path / "two")
    assert not changed.changes_since(gnnvet.load_report(tmp_path / "two")).changed
    rows = command("diff", tmp_path / "one", tmp_path / "two/report.json", "--markdown").out.strip().splitlines()[-2:]
    assert [row.split(" | ")[::3] for row in rows] == [["| o_double_n", "another verdict"], ["| s_double_c", "new"]]


def test_a_size_can_be_frozen(tmp_path):
    (tmp_path / "expect.toml").write_text(gnnvet.check(size_only, molecules(), schema=SCHEMA, explainer=[]).freeze())
    report = gnnvet.check(size_only, molecules(), schema=SCHEMA, expect=tmp_path / "expect.toml", explainer=[])
    assert (report["graph_size"].role, report.passed) == ("expected", True)


def test_tables_figures_and_markdown(report):
    table, (axes,) = report.to_dataframe(), report.plot().axes
    assert table[["concept", "verdict"]].to_numpy().tolist() == [[MARKUP, "unused"], ["o_double_n", "used"]]
    assert len(report.to_dataframe(conditions=True)) == len(report.plot(MARKUP).axes[0].get_yticks()) * 2 == 6
    assert [line.get_xdata().tolist() for line in axes.lines[::2]] == table[["low", "high"]].to_numpy().tolist()
    html = MarkdownIt("commonmark").enable("table").render(report.to_markdown())
    assert ("<script" in html, html.count("<tr>"), f"<td>{escape(MARKUP, quote=False)}</td>" in html) == (
        False,
        3,
        True,
    )


def test_a_drawing_marks_a_real_match(report):
    for drawing in report.discoveries[0].drawings:
        (edge,) = (edge for edge in drawing.edges if edge.matched)
        assert edge.values == {"bond": "double"}
        assert {drawing.nodes[end].values["element"] for end in edge.ends if drawing.nodes[end].variable} == {"n", "o"}


def test_report_json_has_the_documented_layout_and_reads_back(report, tmp_path):
    report.save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "report.json", "rules.pl"]
    stored = json.loads((tmp_path / "report.json").read_text())
    assert stored == report.to_dict()
    gnnvet.load_report(tmp_path).save(tmp_path / "again")
    assert all((tmp_path / path.name).read_text() == path.read_text() for path in (tmp_path / "again").iterdir())
    assert (stored["format"], stored["passed"], stored["model"]["accuracy"], stored["model"]["majority"]) == (
        1,
        False,
        1,
        0.5,
    )
    concept = stored["concepts"][0]
    assert (concept["role"], concept["verdict"], concept["rule"]) == ("expected", "unused", THIO.rule)
    assert concept["effect"].keys() >= {"value", "low", "high", "graphs"}
    assert concept["conditions"][0].keys() >= {"literal", "verdict", "effect"}


def test_text_and_notebook_forms(report):
    assert repr(report).startswith("Failed. The expected concept " + MARKUP)
    assert "<script>" not in report._repr_html_()
    with pytest.raises(KeyError, match="unknown concept"):
        report[NITRO.name]


def test_a_failed_save_leaves_the_earlier_report(report, tmp_path):
    (tmp_path / "report.html").write_text("earlier")
    (tmp_path / "rules.pl").mkdir()
    with pytest.raises(gnnvet.InputError, match=r"rules\.pl is a folder"):
        report.save(tmp_path)
    assert (tmp_path / "report.html").read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 2
