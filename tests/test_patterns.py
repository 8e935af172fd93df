"""The generator's patterns, and a model's response to deformation."""

import json
from itertools import combinations
from math import dist

import numpy as np
import pytest
from zoo.models import Fixed

import gnnvet
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import PATTERNS, generate
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule


@pytest.mark.parametrize("shortcut", [None, "blue"])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_expectation_decides_the_pattern(pattern, shortcut):
    figures = generate(pattern, 40, shortcut=shortcut, seed=1)
    data = as_dataset(figures, gnnvet.Schema(), "")
    holds = Matcher(Codec(data.graphs, data.fitted).facts).present(
        parse_rule(PATTERNS[pattern].rule, vocabulary(data.fitted))
    )
    assert holds.tolist() == data.labels.astype(bool).tolist()
    for name, part in figures.items():
        for figure in part:
            assert all(dist(a[3:], b[3:]) > (a.size + b.size) / 2 for a, b in combinations(figure, 2))
            assert all(thing.size / 2 <= place <= 1 - thing.size / 2 for thing in figure for place in thing[3:])
            if shortcut and pattern != "deformation":
                assert any(thing.color == shortcut for thing in figure) == (name == "true")


def tolerant(view):
    """Symmetric while every object has one within 0.045 of its mirror image."""
    a, b = view.x[view.source], view.x[view.target]
    return (view.pairs((a[:, 7] + b[:, 7] - 1).hypot(a[:, 8] - b[:, 8]) < 0.045) >= view.sizes).float()


def model():
    return Fixed(tolerant)


def test_the_response_to_deformation(command, browser, tmp_path):
    run = command(
        "generate", "deformation", "--count", 20, "--no-images", "--model", "test_patterns:model", "--out", tmp_path
    )
    assert (run.code, len(gnnvet.load_data(tmp_path))) == (0, 220)
    assert np.round(json.loads((tmp_path / "report.json").read_text())["probability"]).tolist() == [1] * 5 + [0] * 6
    heights = [dot.bounding_box()["y"] for dot in browser(tmp_path / "report.html").locator(".dot").all()]
    assert max(heights[:5]) + 100 < min(heights[5:])
    assert command("generate", "red", "--model", "test_patterns:model", "--out", tmp_path / "red").code == 2
