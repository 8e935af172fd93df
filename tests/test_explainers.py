from dataclasses import fields, is_dataclass
from itertools import product

import networkx as nx
import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients, Saliency
from planted import DOUBLE, N, O, Planted, both_ways, molecules
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import GATConv, GCNConv, GraphConv, MessagePassing, global_add_pool
from torch_geometric.utils import to_networkx

import gnnvet
from gnnvet.datasets.relevance_files import read_relevance, write_relevance
from gnnvet.explainers.gnnexplainer import start
from gnnvet.explainers.graphlime import hsic_lasso
from gnnvet.explainers.pgm_explainer import parents
from gnnvet.explainers.run import EXPLAINERS
from gnnvet.gnn import adapter
from gnnvet.gnn.pyg import to_pyg

GRAPHS = molecules(6)
QUICK = {"xgnn": {"epochs": 1, "nodes": 3}, "pgm_explainer": {"samples": 30}}


class Network(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.first, self.second = layer(5, 8), layer(8, 2)

    def forward(self, x, edge_index, batch=None):
        return global_add_pool(self.second(self.first(x, edge_index).tanh(), edge_index), batch) / 4


@pytest.mark.parametrize("layer", [GraphConv, GCNConv, GATConv])
def test_integrated_gradients_and_saliency_equal_captums(layer):
    model, baseline = Network(layer).eval(), Batch.from_data_list(GRAPHS).x.mean(dim=0)
    found = (gnnvet.explain(model, GRAPHS, explainer=name) for name in ("integrated_gradients", "saliency"))
    for graph, ours, salient in zip(GRAPHS, *found, strict=True):
        target = int(model(graph.x, graph.edge_index).argmax())

        def margin(x, mask, graph=graph, target=target):
            set_masks(model, mask[0], graph.edge_index, apply_sigmoid=False)
            logits = model(x[0], graph.edge_index)
            clear_masks(model)
            return logits[:, target] - logits[:, 1 - target]

        inputs = (graph.x[None], torch.ones(1, graph.num_edges))
        baselines = (baseline.expand_as(inputs[0]), torch.zeros_like(inputs[1]))
        features, edges = IntegratedGradients(margin).attribute(
            inputs, baselines, n_steps=24, method="riemann_middle", internal_batch_size=1
        )
        assert ours.target == target
        np.testing.assert_allclose(ours.features, features[0].detach(), atol=1e-5)
        np.testing.assert_allclose(ours.nodes, features[0].detach().sum(dim=1), atol=1e-5)
        np.testing.assert_allclose(ours.edges, edges[0].detach(), atol=1e-5)
        features, edges = Saliency(margin).attribute(tuple(part.clone().requires_grad_() for part in inputs))
        np.testing.assert_allclose(salient.features, features[0], atol=1e-5)
        np.testing.assert_allclose(salient.edges, edges[0], atol=1e-5)


@pytest.mark.parametrize(("layer", "features"), [(GraphConv, False), (GCNConv, False), (GraphConv, True)])
def test_gnnexplainer_equals_pygs_from_the_same_start(layer, features):
    found = gnnvet.explain(Network(layer), GRAPHS, explainer="gnnexplainer", options={"features": features}, seed=7)
    for i, (graph, ours) in enumerate(zip(GRAPHS[:2], found, strict=False)):
        nodes, edges = start(np.random.default_rng((7, i)), graph.num_nodes, graph.num_edges, 5 if features else 1)

        class SameStart(GNNExplainer):
            def _initialize_masks(self, x, edge_index, nodes=nodes, edges=edges):
                self.node_mask = torch.nn.Parameter(torch.tensor(nodes).float().view(len(x), -1))
                self.edge_mask = torch.nn.Parameter(torch.tensor(edges).float())

        config = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
        explainer = Explainer(
            Network(layer),
            SameStart(),
            "model",
            config,
            node_mask_type="attributes" if features else "object",
            edge_mask_type="object",
        )
        theirs = explainer(graph.x, graph.edge_index)
        np.testing.assert_allclose(ours.features if features else ours.nodes[:, None], theirs.node_mask, atol=2e-3)
        np.testing.assert_allclose(ours.edges, theirs.edge_mask, atol=2e-3)


@pytest.mark.parametrize("name", EXPLAINERS)
def test_a_batch_gives_what_single_graphs_give(name, monkeypatch):
    options = {"epochs": 5} if name in ("gnnexplainer", "pgexplainer", "motifexplainer") else QUICK.get(name)
    together = gnnvet.explain(Network(GraphConv), GRAPHS, explainer=name, options=options)
    monkeypatch.setattr(adapter, "BATCH_ELEMENTS", 1)
    alone = gnnvet.explain(Network(GraphConv), GRAPHS, explainer=name, options=options)
    np.testing.assert_allclose(together.nodes, alone.nodes, atol=2e-3)
    np.testing.assert_allclose(together.edges, alone.edges, atol=2e-3)
    assert together.edges.std() > 0


@pytest.mark.parametrize("name", EXPLAINERS)
def test_graphs_of_one_node_or_no_edge_and_the_file(name, tmp_path):
    graphs = [Data(x=GRAPHS[0].x[:n], edge_index=GRAPHS[0].edge_index[:, :0]) for n in (1, 3)]
    graphs += [Data(x=graph.x, edge_index=graph.edge_index) for graph in GRAPHS[:2]]
    options = {"epochs": 2} if name in ("gnnexplainer", "pgexplainer", "motifexplainer") else QUICK.get(name)
    found = gnnvet.explain(Network(GraphConv), graphs, explainer=name, options=options)
    assert [(len(own.nodes), len(own.edges)) for own in found] == [(g.num_nodes, g.num_edges) for g in graphs]
    write_relevance(found, gnnvet.load_data(graphs), tmp_path / "file")
    np.testing.assert_equal(flat(read_relevance(tmp_path / "file", gnnvet.load_data(graphs))), flat(found))


def flat(value):
    if is_dataclass(value):
        return {field.name: flat(getattr(value, field.name)) for field in fields(value)}
    return list(map(flat, value)) if isinstance(value, tuple) else value


@pytest.mark.parametrize(
    "name", ["integrated_gradients", "saliency", "occlusion", "gnnexplainer", "pgexplainer", "motifexplainer", "xgnn"]
)
def test_the_planted_bond_scores_highest(name):
    model = Embedded() if name in ("pgexplainer", "motifexplainer") else Planted(lambda nitro, thio: nitro)
    graphs = molecules(40)
    for graph, scores in list(zip(graphs, gnnvet.explain(model, graphs, explainer=name), strict=True))[1::2]:
        best = int(scores.edges.argmax())
        assert sorted(graph.x[graph.edge_index[:, best]].argmax(dim=1).tolist()) == [1, 3]
        assert graph.edge_attr[best, 1] == 1


class Embedded(torch.nn.Module):
    """Finds N=O in a layer that gives each node a state: its features, and whether it has such a bond."""

    class Layer(MessagePassing):
        def forward(self, x, edge_index, edge_attr):
            return torch.cat([x, self.propagate(edge_index, x=x, edge_attr=edge_attr)], dim=1)

        def message(self, x_i, x_j, edge_attr):
            return (x_i[:, [N]] * x_j[:, [O]] + x_i[:, [O]] * x_j[:, [N]]) * edge_attr[:, [DOUBLE]]

    def __init__(self):
        super().__init__()
        self.layer, self.head = self.Layer(), torch.nn.Linear(6, 1)
        self.head.load_state_dict({"weight": torch.tensor([[0.0, 0, 0, 0, 0, 4]]), "bias": torch.tensor([-4.0])})

    def forward(self, x, edge_index, edge_attr, batch):
        return self.head(global_add_pool(self.layer(x, edge_index, edge_attr), batch))


def test_occlusion_equals_deleting_with_pyg():
    model, graph = Network(GCNConv), GRAPHS[0]
    found = gnnvet.explain(model, GRAPHS, explainer="occlusion")[0]

    def loss(left):
        change = (model(graph.x, graph.edge_index) - model(left.x, left.edge_index))[0].detach()
        return change[found.target] - change[1 - found.target]

    nodes = [loss(graph.subgraph(torch.arange(graph.num_nodes) != node)) for node in range(graph.num_nodes)]
    pairs = graph.edge_index.sort(dim=0).values.T
    edges = [loss(graph.edge_subgraph((pairs != pair).any(dim=1))) for pair in pairs]
    np.testing.assert_allclose(found.nodes, nodes, atol=1e-5)
    np.testing.assert_allclose(found.edges, edges, atol=1e-5)


@pytest.mark.parametrize("options", [{"epochs": 3}, {"epochs": 3, "size": 0.05}])
def test_pgexplainer_is_equivariant(options):
    graph, order = GRAPHS[0], torch.randperm(GRAPHS[0].num_nodes, generator=torch.Generator().manual_seed(0))
    renamed = Data(
        x=graph.x[order], edge_index=order.argsort()[graph.edge_index].flip(1), edge_attr=graph.edge_attr.flip(0)
    )
    found = gnnvet.explain(Network(GraphConv), [*GRAPHS, renamed], explainer="pgexplainer", options=options)
    np.testing.assert_allclose(found[0].edges, found[-1].edges[::-1], atol=1e-5)
    assert found[0].edges.std() > 1e-3


def test_motifs_are_rings_and_the_other_edges_their_weights_sum_to_one_and_twins_tie():
    ring, spokes = [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)], [(0, 5), (2, 6), (3, 7)]
    graph = Data(x=torch.eye(5)[[0, 0, 0, 0, 0, 1, 1, 2, 3]], edge_index=both_ways(ring + spokes))
    graphs = [graph, *(Data(x=g.x, edge_index=g.edge_index) for g in GRAPHS)]
    motifs = gnnvet.explain(Network(GraphConv), graphs, explainer="motifexplainer", options={"epochs": 3})[0].motifs
    weights = {tuple(row[row >= 0].tolist()): w for row, w in zip(motifs.nodes, motifs.scores, strict=True)}
    assert weights.keys() == {(0, 1, 2, 3, 4), *spokes, (8,)}
    assert sum(weights.values()) == pytest.approx(1)
    assert weights[0, 5] == pytest.approx(weights[2, 6], rel=1e-4) != weights[3, 7]


def measured(count, seed=0):
    rng = np.random.default_rng(seed)
    edges = both_ways(nx.circular_ladder_graph(8).edges)
    return [
        Data(x=torch.tensor(rng.normal(size=(16, 4)) * [1, 1, 1, 0]).float(), edge_index=edges) for _ in range(count)
    ]


def test_graphlime_finds_the_driving_feature():
    found = gnnvet.explain(
        lambda data: global_add_pool(data.x[:, [1]] ** 3, data.batch), measured(5), explainer="graphlime"
    )
    assert (found.features.argmax(axis=1) == 1).mean() > 0.95
    assert not found.features[:, 3].any()


def test_the_hsic_lasso_equals_scipys_solution():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(4, 12))
    output = (inputs[0] + inputs[2])[None] / 1.4
    centring = np.eye(12) - 1 / 12
    grams = np.array(
        [
            (centring @ np.exp(-squareform(pdist(v[:, None], "sqeuclidean")) / 2) @ centring).ravel()
            for v in (*inputs, *output)
        ]
    )
    grams /= np.linalg.norm(grams, axis=1, keepdims=True)
    best = minimize(
        lambda b: ((grams[-1] - b @ grams[:-1]) ** 2).sum() / 2 + 0.1 * b.sum(),
        np.zeros(4),
        bounds=[(0, None)] * 4,
        tol=1e-12,
    )
    np.testing.assert_allclose(hsic_lasso(inputs[None], output[None], 0.1)[0], best.x, atol=1e-3)


def test_pgm_explainer_finds_the_planted_node_and_others_at_the_tests_level():
    graphs = measured(60)
    for graph in graphs:
        graph.x[5, 3] = 9
    found = gnnvet.explain(
        lambda data: global_add_pool(data.x[:, [3]] > 5, data.batch) * 6.0 - 3, graphs, explainer="pgm_explainer"
    )
    scores = found.nodes.reshape(60, 16)
    assert (scores[:, 5] > 1.9).all()
    assert 0.02 < (np.delete(scores, 5, axis=1) != 0).mean() < 0.08
    assert (np.abs(np.delete(scores, 5, axis=1)) < 1).all()


def test_the_bayesian_network_finds_parents_that_only_matter_together():
    variables = np.random.default_rng(0).random((1, 200, 5)) < 0.5
    assert parents(variables, variables[..., 1] ^ variables[..., 3]).tolist() == [[False, True, False, True, False]]


def test_xgnn_is_valid_and_near_exhaustive_search():
    graphs = [Data(x=g.x, edge_index=g.edge_index) for g in molecules(100)]
    model, best = Network(GraphConv), []
    for edges, kinds in product(
        ([], [(0, 1)], [(0, 1), (1, 2)], [(0, 1), (1, 2), (0, 2)]), product(range(5), repeat=3)
    ):
        best.append(
            model(torch.eye(5)[list(kinds[: min(len(edges) + 1, 3)])], both_ways(edges)).softmax(dim=1)[0].tolist()
        )
    found = gnnvet.explain(model, graphs, explainer="xgnn", options={"nodes": 3, "epochs": 12}).prototypes
    for target in (0, 1):
        assert found.probabilities[found.targets == target].max() > np.max(best, axis=0)[target] - 0.03
    for graph, target, probability in zip(to_pyg(found.graphs), *found[1:], strict=True):
        assert graph.is_undirected()
        assert nx.is_connected(to_networkx(graph, to_undirected=True))
        assert model(graph.x, graph.edge_index).softmax(dim=1)[0, target].item() == pytest.approx(probability, abs=1e-5)


def test_xgnn_keeps_to_the_degrees_and_edges_of_the_data():
    chains = [Data(x=torch.eye(5)[[0, 1] * 3], edge_index=both_ways(nx.path_graph(6).edges))] * 4
    found = gnnvet.explain(Network(GraphConv), chains, explainer="xgnn", options={"epochs": 4}).prototypes.graphs
    assert np.bincount(found.edge_index[0]).max() == 2
    assert (found.nodes["x"][found.edge_index].argmax(axis=2).sum(axis=0) == 1).all()


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"explainer": "lime"}, "did you mean 'graphlime'"),
        ({"options": {"step": 3}}, "did you mean 'steps'"),
        ({"options": {"steps": 0}}, "steps is 0"),
        ({"subgraphs": [[[0]]] * 6}, "only gnn_lrp"),
        ({"explainer": "gnn_lrp", "subgraphs": [[[99]]] * 6}, "a node that it does not have"),
    ],
)
def test_bad_arguments(options, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.explain(Network(GraphConv), GRAPHS, **options)


def test_the_right_edges_are_masked_when_loops_are_listed_first():
    def with_loops(graph, first):
        parts = [graph.edge_index, torch.arange(graph.num_nodes).repeat(2, 1)]
        return Data(x=graph.x, edge_index=torch.cat(parts[::-1] if first else parts, dim=1))

    first, last = (gnnvet.explain(Network(GCNConv), [with_loops(GRAPHS[0], where)])[0].edges for where in (True, False))
    np.testing.assert_allclose(np.roll(first, -GRAPHS[0].num_nodes), last, atol=1e-6)
    assert np.abs(last).max() > 1e-3
