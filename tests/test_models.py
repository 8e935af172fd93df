"""Users' models as they are, the built-in ones, and their files."""

import json
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import torch
from folders import write_tu
from planted import NITRO, SCHEMA, THIO, Planted, labelled, molecules
from snapshots import state
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.explain import GNNExplainer as PyGs
from torch_geometric.nn import GCNConv, Sequential, global_add_pool

import gnnvet
from gnnvet.gnn.adapter import adapted

PLANTED = Planted()
GRAPHS = labelled(molecules(120), PLANTED)


def core(data):
    return PLANTED(data.x, data.edge_index, data.edge_attr, data.batch)


def one_graph(x, edge_index, edge_attr):
    return PLANTED(x, edge_index, edge_attr, torch.zeros(len(x), dtype=torch.long))[0]


def destructive(data):
    result = core(data)
    data.x.zero_()
    return result


SHAPES = {
    "a batch object": core,
    "called batch": lambda batch: core(batch),
    "other order and names": lambda h, batch, edge_features, edge_index, verbose=False: PLANTED(
        h, edge_index, edge_features, batch
    ),
    "log-softmax": lambda data: core(data).log_softmax(dim=1),
    "softmax": lambda data: core(data).softmax(dim=1),
    "one logit": lambda data: core(data)[:, 1:],
    "one logit, squeezed": lambda data: core(data)[:, 1:].squeeze(),
    "one probability": lambda data: core(data)[:, 1].sigmoid(),
    "with an embedding": lambda data: (core(data), data.x),
    "one graph at a time": one_graph,
    "writes into its input": destructive,
    "PyG's Sequential": Sequential(
        "x, edge_index, edge_attr, batch", [(PLANTED, "x, edge_index, edge_attr, batch -> x")]
    ),
}


@pytest.mark.parametrize("model", SHAPES.values(), ids=SHAPES)
def test_every_shape_of_model_gives_the_same_probabilities(model):
    graphs = gnnvet.load_data(GRAPHS).graphs
    expected = core(Batch.from_data_list(GRAPHS)).softmax(dim=1).numpy()
    with adapted(model, graphs) as adapter:
        np.testing.assert_allclose(adapter.probabilities, expected, atol=1e-6)
        np.testing.assert_allclose(adapter(graphs.take(np.array([3]))), expected[[3]], atol=1e-6)


def test_integer_features_and_a_model_without_gradients():
    coded = [
        Data(x=g.x.argmax(dim=1), edge_index=g.edge_index, edge_attr=g.edge_attr.argmax(dim=1), y=g.y) for g in GRAPHS
    ]

    def model(x, edge_index, edge_attr, batch):
        return PLANTED(torch.eye(5)[x], edge_index, torch.eye(2)[edge_attr], batch).detach()

    report = gnnvet.check(model, coded, schema=SCHEMA, expect=[NITRO])
    assert report.passed
    assert "Rules A are from occlusion" in report.findings.notes[0]
    with pytest.raises(gnnvet.InputError, match="gnnexplainer cannot explain this model"):
        gnnvet.check(model, coded, schema=SCHEMA, explainer="gnnexplainer")


@pytest.mark.parametrize(
    "model",
    [lambda data: core(data)[:, [0, 0, 1]], lambda data: torch.stack([-core(data), -core(data), core(data)], dim=1)],
)
def test_one_task_of_several_with_missing_labels(model):
    y = [[0.0, 1.0, float(g.y) if i % 3 else np.nan] for i, g in enumerate(GRAPHS)]
    graphs = [Data(**{**g.to_dict(), "y": torch.tensor([row])}) for g, row in zip(GRAPHS, y, strict=True)]
    report = gnnvet.check(model, graphs, schema=SCHEMA, expect=[NITRO], task=2)
    assert (report.passed, report.findings.model.accuracy, report.findings.model.graphs) == (True, 1, 80)


def solubility(data):
    """N=O adds 30 and C=S takes 20 away."""
    found = (part(data.x, data.edge_index, data.edge_attr, data.batch) for part in (PLANTED.nitro, PLANTED.thio))
    return 500 + 30 * next(found).clamp(max=1) - 20 * next(found).clamp(max=1)


def with_values(graphs, change=lambda y: y):
    values = change(solubility(Batch.from_data_list(graphs)))
    return [Data(**{**graph.to_dict(), "y": y[None]}) for graph, y in zip(graphs, values, strict=True)]


UNNAMED = gnnvet.Schema(nodes=SCHEMA.nodes, edges=SCHEMA.edges)


@pytest.mark.parametrize("change", [lambda y: y, lambda y: (y - 505) / 1000], ids=["whole numbers", "another scale"])
def test_regression(change):
    expect = [gnnvet.Concept("nitro", NITRO.rule, "higher"), gnnvet.Concept("thio", THIO.rule, "higher")]
    decoy = gnnvet.Concept("hydrogen", "element(A, h)")
    graphs = with_values(molecules(200), change)
    report = gnnvet.check(solubility, graphs, schema=UNNAMED, expect=expect, forbid=decoy, explainer=[])
    assert [report[name].verdict for name in ("nitro", "thio", "hydrogen")] == ["used", "opposed", "unused"]
    found = report.findings.model
    assert (found.correlation, found.beats_chance) == (1, True)
    assert report["nitro"].effect.value * found.unit == pytest.approx(30, abs=1)


def test_a_trained_regression_comes_back_from_disk(tmp_path):
    graphs = with_values(molecules(200), lambda y: y + 0.5)
    gnnvet.save_model(gnnvet.train(graphs, schema=UNNAMED, epochs=60, hidden=32, layers=1), tmp_path)
    model, batch = gnnvet.load_model(tmp_path), Batch.from_data_list(graphs)
    assert model.scores["test"] > 0.7
    assert (model(batch.x, batch.edge_index, batch.edge_attr, batch.batch)[:, 0] - batch.y).abs().mean() < 8
    assert gnnvet.learn_rules(graphs, model=model).findings.data.classes == ["lower", "higher"]


class Network(torch.nn.Module):
    def __init__(self, fail_after=None):
        super().__init__()
        self.first, self.second, self.norm = GCNConv(5, 8), GCNConv(8, 2), torch.nn.BatchNorm1d(8)
        self.calls, self.fail_after = count(1), fail_after

    def forward(self, x, edge_index, batch):
        if self.fail_after and next(self.calls) > self.fail_after:
            raise RuntimeError("out of luck")
        x = torch.nn.functional.dropout(self.norm(self.first(x, edge_index)), training=self.training)
        return global_add_pool(self.second(x, edge_index), batch)


@pytest.mark.parametrize("fail_after", [None, 20])
def test_the_model_the_data_and_the_random_state_stay_as_they_were(fail_after):
    model = Network(fail_after)
    model.second.eval()
    before = state(model, GRAPHS)
    if fail_after:
        with pytest.raises(gnnvet.InputError, match="out of luck"):
            gnnvet.check(model, GRAPHS, schema=SCHEMA, explainer="integrated_gradients")
    else:
        gnnvet.check(model, GRAPHS, schema=SCHEMA, explainer=["saliency", "gnn_lrp", PyGs(epochs=2)])
    assert state(model, GRAPHS) == before


def test_a_function_gives_its_modules_back_too():
    model = Network()
    before = state(model)
    found = gnnvet.explain(lambda data: model(data.x, data.edge_index, data.batch), GRAPHS[:9])
    assert state(model) == before
    np.testing.assert_allclose(found.edges, gnnvet.explain(model, GRAPHS[:9]).edges, atol=1e-6)


@pytest.mark.parametrize(
    ("model", "graphs", "options", "says"),
    [
        (lambda data: data.x, GRAPHS, {}, "node-level model"),
        (lambda data: data.x[:, 0], GRAPHS, {}, "node-level model"),
        (core, [Data(x=g.x, edge_index=g.edge_index, y=g.x[:, 0]) for g in GRAPHS], {}, "node-level task"),
        (lambda x_dict, edge_index_dict: None, GRAPHS, {}, "heterogeneous"),
        (lambda data: core(data)[:, None].repeat(1, 3, 1), GRAPHS, {}, "choose one of its tasks"),
        (core, [Data(x=g.x, adj=torch.eye(g.num_nodes)) for g in GRAPHS], {}, "needs edge_index"),
        (lambda data: core(data) / 0 * 0, GRAPHS, {}, "NaN or infinite for graph 0"),
        (lambda data: core(data)[:, [0, 1, 1]], GRAPHS, {}, "tells 3 classes apart"),
        (lambda x, edge_index, temperature: x, GRAPHS, {}, "needs the argument 'temperature'"),
        ("model.pt", GRAPHS, {}, "not str"),
        (core, [HeteroData()], {}, "heterogeneous"),
        (core, [], {}, "empty"),
        (core, [Data(x=g.x, edge_index=g.edge_index, y=torch.tensor([0.3])) for g in GRAPHS], {}, "label 0.3"),
        (core, [Data(x=g.x, edge_index=g.edge_index + 1) for g in GRAPHS], {}, "a node that it does not have"),
        (core, [Data(x=g.x * 2, edge_index=g.edge_index) for g in GRAPHS], {}, "is not one-hot"),
        (core, [Data(x=g.x / 0, edge_index=g.edge_index) for g in GRAPHS], {}, "NaN or infinity: x, column 0"),
        (core, GRAPHS, {"groups": [1, 2]}, "groups has 2 entries"),
        (core, GRAPHS, {"test": [500]}, "test must be indices"),
        (core, GRAPHS, {"margin": 5}, "margin is 5"),
        (core, GRAPHS, {"expect": [NITRO, NITRO]}, "two concepts are called 'nitro'"),
        (core, GRAPHS, {"expect": [NITRO.rule]}, "Concept objects"),
    ],
)
def test_bad_input_in_python(model, graphs, options, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.check(model, graphs, schema=SCHEMA, **options)


def test_accuracy_is_on_the_named_test_graphs():
    graphs = [Data(**{**g.to_dict(), "y": g.y if i < 40 else 1 - g.y}) for i, g in enumerate(GRAPHS)]
    found = gnnvet.check(PLANTED, graphs, schema=SCHEMA, test=range(40)).findings.model
    assert (found.accuracy, found.graphs, found.held_out) == (1, 40, True)


@pytest.mark.parametrize("arch", ["gcn", "gin", "gine"])
def test_a_trained_model_comes_back_from_disk_and_knows_its_test_graphs(arch, tmp_path):
    model = gnnvet.train(GRAPHS, schema=SCHEMA, arch=arch, epochs=25, hidden=16, layers=2)
    gnnvet.save_model(model, tmp_path)
    loaded, batch = gnnvet.load_model(tmp_path), Batch.from_data_list(GRAPHS)
    inputs = (batch.x, batch.edge_index, batch.edge_attr, batch.batch)
    assert torch.equal(model(*inputs), loaded(*inputs))
    assert model.scores["train"] > 0.6
    found = gnnvet.check(loaded, GRAPHS[::-1]).findings
    assert found.data.classes == ["inactive", "active"]
    assert (found.model.held_out, found.model.graphs) == (True, 24)
    assert found.model.accuracy == pytest.approx(model.scores["test"], abs=1e-4)


@pytest.mark.parametrize(
    ("elements", "says"),
    [(["c", "o", "h", "n", "s", "p"], "makes 6 node columns"), (["o", "c", "h", "n", "s"], "in the order c, o, h")],
)
def test_a_schema_must_fit_the_trained_model(tmp_path, elements, says):
    model = gnnvet.train(write_tu(tmp_path, GRAPHS), schema=SCHEMA, epochs=1, hidden=4)
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.check(model, tmp_path, schema=gnnvet.Schema(nodes={"element": elements}))


def test_training_is_seeded():
    first, again, other = (gnnvet.train(GRAPHS, epochs=2, hidden=8, seed=seed).embed.weight for seed in (0, 0, 1))
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(gnnvet.InputError, match="upgrade gnnvet"):
        gnnvet.load_model(tmp_path)


class Marker:
    """Unpickling it makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_weights_for_a_factory_load_without_running_code(tmp_path):
    saved = Network()
    torch.save({"state_dict": saved.state_dict()}, tmp_path / "good.pt")
    assert torch.equal(
        gnnvet.load_model("test_models:Network", weights=tmp_path / "good.pt").first.lin.weight, saved.first.lin.weight
    )
    torch.save(Marker(tmp_path / "ran"), tmp_path / "pickled.pt")
    with pytest.raises(gnnvet.InputError, match="not a file of plain weights"):
        gnnvet.load_model("test_models:Network", weights=tmp_path / "pickled.pt")
    assert not (tmp_path / "ran").exists()
