import json

import pytest
from planted import NITRO, SCHEMA, THIO, Planted, labelled, molecules

import gnnvet
from gnnvet.validation.results import Findings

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
    assert page.locator("script").count() == 0
    expected, discovered = page.locator("article").all()
    assert expected.locator("h3").inner_text() == f"{MARKUP} unused expected"
    assert "double bond" in discovered.locator(".sentence").inner_text()
    drawing = discovered.locator("figure svg").first
    assert drawing.bounding_box()["width"] > 150
    assert (drawing.locator(".halo").count(), drawing.locator(".glow").count()) == (2, 1)
    assert not discovered.locator("pre").is_visible()
    discovered.get_by_text("Prolog").click()
    assert discovered.locator("pre").inner_text() == report.discoveries[0].prolog
    assert page.get_by_text("Rules B, from the expectations").is_visible()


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
    assert Findings.model_validate(stored) == report.findings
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
