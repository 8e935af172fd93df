import json

import pytest
import torch
from folders import write_tu
from own_featuriser import featurize, smiles
from planted import NITRO, SCHEMA, THIO, N, O, Planted, S, labelled, molecules
from rdkit import Chem
from snapshots import state
from test_own_explainers import bonds
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GINEConv, global_add_pool, global_max_pool

import gnnvet

NECESSARY = gnnvet.Concept("nitro", NITRO.rule, "active", necessary=True)
BIASED, FRESH = (labelled(molecules(300, seed, together), Planted()) for seed, together in ((0, 1), (1, None)))


class Network(torch.nn.Module):
    """It starts out going by C=S. A second output is another task."""

    def __init__(self, tasks=1):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            layers = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 32))
            self.embed, self.layer = torch.nn.Linear(5, 32), GINEConv(layers, edge_dim=2, eps=1.0)
            self.head = torch.nn.Linear(32, tasks)
        self.thio, self.trust = Planted(lambda nitro, thio: thio), torch.nn.Parameter(torch.tensor(0.3))

    def forward(self, x, edge_index, edge_attr, batch):
        own = self.head(global_max_pool(self.layer(self.embed(x), edge_index, edge_attr), batch))
        return own + self.trust * self.thio(x, edge_index, edge_attr, batch)[:, 1:]


def outputs(model, graphs):
    batch = Batch.from_data_list(graphs)
    return model(batch.x, batch.edge_index, batch.edge_attr, batch.batch).detach()


def accuracy(model, graphs):
    return ((outputs(model, graphs)[:, 0] > 0) == torch.cat([graph.y for graph in graphs])).float().mean()


def test_counterexamples_change_a_label_only_for_a_necessary_concept():
    for expected, changing in ((NITRO, False), (NECESSARY, True)):
        found = gnnvet.counterexamples(BIASED, schema=SCHEMA, expect=expected, forbid=THIO)
        assert all(bool(graph.y) == bonds(graph, N, O).any() for graph in found)
        assert any(graph.y != BIASED[graph.source].y for graph in found) == changing
        cells = {(int(graph.y), bool(bonds(graph, 0, S).any())) for graph in found if graph.reason == "thio"}
        assert {(0, True), (1, False)} <= cells


def test_grafted_molecules_go_through_an_own_featuriser():
    graphs = [Data(x=torch.ones(1, 1), smiles=text, y=torch.tensor([i % 2])) for i, text in enumerate(smiles(60))]
    ring = gnnvet.Concept.from_smarts("ring", "c1ccccc1")
    found = gnnvet.counterexamples(gnnvet.load_data(graphs, featurize=featurize), forbid=ring)
    grafted = [g for g in found if g.num_nodes == Chem.MolFromSmiles(graphs[g.source].smiles).GetNumAtoms() + 6]
    assert len(grafted) > 5
    assert all((int(graph.y), int(graph.x[:, 1].sum())) == (0, 6) for graph in grafted)


def test_repair_drops_the_shortcut_and_keeps_the_other_task():
    model = Network(tasks=2)
    before, graphs = state(model, BIASED), [Data(**g.to_dict() | {"y": g.y.repeat(1, 2)}) for g in BIASED]
    options = {"schema": SCHEMA, "expect": NECESSARY, "forbid": THIO, "task": 0}
    result = gnnvet.repair_with_report(model, graphs, steps=400, rate=0.02, **options)
    assert state(model, BIASED) == before
    assert (accuracy(model, FRESH) < 0.6, accuracy(result.model, FRESH) > 0.97, result.faults) == (True, True, [])
    assert (outputs(result.model, FRESH) - outputs(model, FRESH))[:, 1].abs().mean() < 0.4
    nitro = result.report.findings.concepts[0]
    assert (nitro.before.verdict != "used", nitro.after.verdict) == (True, "used")
    assert result.report.findings.models[1].graphs == 75


class Bag(torch.nn.Module):
    """It sees no edges."""

    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(5, 2)

    def forward(self, x, edge_index, batch):
        return self.head(global_add_pool(x, batch))


def test_the_command_says_when_the_architecture_cannot_learn(command, tmp_path, browser):
    data, out = write_tu(tmp_path / "data", BIASED[:120]), tmp_path / "out"
    (tmp_path / "expect.toml").write_text(
        f'[expect.nitro]\nsupports = "active"\nnecessary = true\nrule = "{NITRO.rule}"'
    )
    options = ["--schema", data / "schema.toml", "--expect", tmp_path / "expect.toml", "--steps", 60, "--examples"]
    run = command("repair", data, "--model", "test_repair:Bag", *options, "--out", out)
    assert (run.code, "cannot learn nitro" in run.out, "bond(A, B, double)" in run.out) == (1, True, True), run.err
    assert json.loads((out / "report.json").read_text())["outcomes"][1] == "failed"
    assert "cannot learn nitro" in browser(out / "report.html").inner_text("header")
    assert isinstance(gnnvet.load_model("test_repair:Bag", weights=out / "model.safetensors"), Bag)
    examples = gnnvet.to_pyg(out / "examples.safetensors")
    assert len(examples) > 1000
    assert all(bool(graph.y) == bonds(graph, N, O).any() for graph in examples)
    again = command(
        "repair", data, "--model", "test_repair:Bag", "--weights", out / "model.safetensors", *options, "--out", out
    )
    assert (again.code, "holds the model" in again.err) == (2, True)


@pytest.mark.parametrize(
    ("model", "graphs", "options", "says"),
    [
        (Planted(), BIASED, {"forbid": THIO}, "weights that can be trained"),
        (Bag(), BIASED, {"expect": NITRO}, "nothing to repair by"),
        (Bag(), molecules(40), {"forbid": THIO}, "need labels"),
        (Bag(), BIASED[:40], {"forbid": THIO}, "too few graphs"),
        (Bag(), FRESH, {"expect": gnnvet.Concept("thio", THIO.rule, "active", necessary=True)}, "cannot be necessary"),
        (Bag(), BIASED, {"forbid": THIO, "steps": 0}, "steps is 0"),
    ],
)
def test_bad_input(model, graphs, options, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.repair(model, graphs, schema=SCHEMA, **options)
