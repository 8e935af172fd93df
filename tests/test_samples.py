"""Files as each format's first release wrote them. They are never made anew: every later release must open them."""

import json
from pathlib import Path

import numpy as np
import pytest
from planted import NITRO, SCHEMA

import gnnvet
from gnnvet.datasets.relevance_files import read_relevance

FIRST = Path(__file__).parent / "samples/1"


def test_graphs_a_model_and_its_relevance():
    dataset, model = gnnvet.load_data(FIRST / "graphs.safetensors"), gnnvet.load_model(FIRST / "model")
    assert (dataset.schema, model.schema, dataset.labels.tolist()) == (SCHEMA, SCHEMA, [0, 1] * 12)
    assert model.trained_on < set(dataset.graphs.fingerprints())
    stored = read_relevance(FIRST / "relevance.safetensors", dataset)
    anew = gnnvet.explain(model, dataset, explainer="gnn_lrp", options={"walks": 2})
    for name in ("nodes", "edges", "features", "targets"):
        np.testing.assert_allclose(getattr(stored, name), getattr(anew, name), atol=1e-4)
    np.testing.assert_allclose(stored.walks.scores, anew.walks.scores, atol=1e-4)


def test_a_schema_and_expectations():
    assert gnnvet.Schema.load(FIRST / "schema.toml") == SCHEMA
    assert gnnvet.Expectations.load(FIRST / "expect.toml") == gnnvet.Expectations(
        (gnnvet.Concept("nitro", NITRO.rule, "active", necessary=True),),
        (gnnvet.Concept.from_smarts("sulfur", "S"),),
        (gnnvet.Concept("bonds", attribute="bond"),),
    )


def within(stored, loaded):
    if isinstance(stored, dict):
        return all(within(value, loaded[key]) for key, value in stored.items())
    return (
        all(within(*pair) for pair in zip(stored, loaded, strict=True))
        if isinstance(stored, list)
        else stored == loaded
    )


def test_a_report_opens_whole(tmp_path):
    report, stored = gnnvet.load_report(FIRST / "report.json"), json.loads((FIRST / "report.json").read_text())
    assert within(stored, report.to_dict())
    assert report["nitro"].english in report.to_html()
    (tmp_path / "report.json").write_text(json.dumps(stored | {"format": 2}))
    with pytest.raises(gnnvet.InputError, match="upgrade gnnvet"):
        gnnvet.load_report(tmp_path)
