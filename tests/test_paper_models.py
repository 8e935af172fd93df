"""The paper's upper branch, on models whose relevance is known."""

import json

import numpy as np
import pytest
import torch
from planted import Planted
from torch_geometric.nn import MessagePassing, global_add_pool

import gnnvet


class Weighs(MessagePassing):
    """Adds up a weight for each edge: between alike objects, diagonal, or upright. That is then its relevance."""

    def __init__(self, weights):
        super().__init__()
        self.weights = torch.nn.Parameter(torch.tensor(weights))

    def forward(self, x, edge_index, edge_attr, batch):
        total = global_add_pool(self.propagate(edge_index, size=(len(x), len(x)), edge_attr=edge_attr), batch)[:, 0]
        return torch.stack([torch.zeros_like(total), total], dim=1)

    def message(self, edge_attr):
        alike, sideways = edge_attr[:, [5]], (edge_attr[:, [0]] > 0.25).float()
        return self.weights[0] * alike + (1 - alike) * (self.weights[1] * sideways + self.weights[2] * (1 - sideways))


def profile(alike, diagonal, upright):
    edges = {"0-1": alike, "2-3": alike, "0-3": diagonal, "1-2": diagonal, "0-2": upright, "1-3": upright}
    return {name: {"nodes": [0, 0, 0, 0], "edges": edges} for name in ("symmetric", "non_symmetric")}


@pytest.fixture(scope="module")
def report():
    return gnnvet.run_paper(model=Weighs([0.3, 0.11, 0.02]), profile=profile(0.3, 0.11, 0.02))


def test_a_model_that_weighs_as_the_human_does_gets_the_humans_rules(report):
    upper = report.findings.upper_branch
    assert list(upper.levels) == ["x-axis", "y-axis", "alignment"]
    for name, level in upper.levels.items():
        assert level.shares[0].edges == pytest.approx(report.findings.shares[name][0].edges, abs=1e-5)
        assert (level.between_ways.correlation, level.between_ways.agreement.ranking_equal_size) == (1, 1)
        for way in level.ways.values():
            assert [[r.rule for r in s.rules] for s in way.splits] == [
                [r.rule for r in s.rules] for s in report.findings.levels[name]
            ]
            assert way.agreement.ranking_equal_size == 1 > way.random.high.ranking_equal_size
            assert abs(way.random.mean.ranking_equal_size) < 0.15 < way.random.mean.ranking
    assert set(upper.levels["alignment"].ways["figure"].rules_b.values()) == {"matched"}


def test_a_model_that_weighs_otherwise_does_not():
    found = gnnvet.run_paper(model=Weighs([0.02, 0.11, 0.3]), profile=profile(0.3, 0.11, 0.02)).findings.upper_branch
    way = found.levels["alignment"].ways["figure"]
    assert way.agreement.ranking_equal_size < 0
    assert "extra" in way.rules_a.values()


def test_a_trained_model_through_the_command(command, browser, tmp_path):
    figures, model, out = (tmp_path / name for name in ("figures", "model", "out"))
    command("generate", "symmetry", "--count", 150, "--no-images", "--no-counterfactuals", "--out", figures)
    command("train", figures, "--epochs", 25, "--hidden", 16, "--layers", 1, "--out", model)
    run = command("paper", "--model", model, "--explainer", "integrated_gradients", "--figures", figures, "--out", out)
    assert (run.code, "decompose, then explain" in run.out) == (0, True)
    rows = browser(out / "report.html").locator(".card", has_text="As the model gets worse").locator("tbody tr").all()
    accuracies = [float(row.locator("td").nth(1).inner_text().rstrip("%")) for row in rows]
    assert accuracies[0] > 90 > accuracies[-1]
    steps = json.loads((out / "report.json").read_text())["upper_branch"]["by_accuracy"]
    assert steps[0]["with_intact_model"] == 1 > steps[-1]["with_intact_model"] + 0.3


def test_the_model_stays_as_it_was():
    model, state = Weighs([0.3, 0.1, 0.1]), torch.get_rng_state()
    gnnvet.run_paper(model=model, profile=profile(0.5, 0, 0))
    assert model.weights.tolist() == np.float32([0.3, 0.1, 0.1]).tolist()
    assert (model.training, model.weights.grad, torch.equal(state, torch.get_rng_state())) == (True, None, True)


def test_a_model_for_other_graphs_is_refused():
    model = Planted()
    model.schema = gnnvet.Schema(nodes={"element": ["c", "o"]})
    with pytest.raises(gnnvet.InputError, match="the model must take Kandinsky figures"):
        gnnvet.run_paper(model=model)
