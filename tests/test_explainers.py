import numpy as np
import pytest
import torch
from captum.attr import IntegratedGradients
from planted import Planted, molecules
from torch_geometric.data import Batch, Data
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import GATConv, GCNConv, GraphConv, global_add_pool

import gnnvet
from gnnvet.explainers.gnnexplainer import start
from gnnvet.explainers.run import EXPLAINERS
from gnnvet.gnn import adapter

GRAPHS = molecules(6)


class Network(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(0)
            self.first, self.second = layer(5, 8), layer(8, 2)

    def forward(self, x, edge_index, batch=None):
        return global_add_pool(self.second(self.first(x, edge_index).tanh(), edge_index), batch) / 4


@pytest.mark.parametrize("layer", [GraphConv, GCNConv, GATConv])
def test_integrated_gradients_equal_captums(layer):
    model, baseline = Network(layer).eval(), Batch.from_data_list(GRAPHS).x.mean(dim=0)
    for graph, ours in zip(GRAPHS, gnnvet.explain(model, GRAPHS), strict=True):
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


@pytest.mark.parametrize("layer", [GraphConv, GCNConv])
def test_gnnexplainer_equals_pygs_from_the_same_start(layer):
    for i, (graph, ours) in enumerate(
        zip(GRAPHS[:3], gnnvet.explain(Network(layer), GRAPHS, explainer="gnnexplainer", seed=7), strict=False)
    ):
        nodes, edges = start(np.random.default_rng((7, i)), graph.num_nodes, graph.num_edges)

        class SameStart(GNNExplainer):
            def _initialize_masks(self, x, edge_index, nodes=nodes, edges=edges):
                self.node_mask = torch.nn.Parameter(torch.tensor(nodes).float()[:, None])
                self.edge_mask = torch.nn.Parameter(torch.tensor(edges).float())

        config = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
        explainer = Explainer(
            Network(layer), SameStart(), "model", config, node_mask_type="object", edge_mask_type="object"
        )
        theirs = explainer(graph.x, graph.edge_index)
        np.testing.assert_allclose(ours.nodes, theirs.node_mask[:, 0], atol=2e-3)
        np.testing.assert_allclose(ours.edges, theirs.edge_mask, atol=2e-3)


@pytest.mark.parametrize("name", EXPLAINERS)
def test_a_batch_gives_what_single_graphs_give(name, monkeypatch):
    together = gnnvet.explain(Network(GraphConv), GRAPHS, explainer=name)
    monkeypatch.setattr(adapter, "BATCH_ELEMENTS", 1)
    alone = gnnvet.explain(Network(GraphConv), GRAPHS, explainer=name)
    np.testing.assert_allclose(together.nodes, alone.nodes, atol=2e-3)
    np.testing.assert_allclose(together.edges, alone.edges, atol=2e-3)


@pytest.mark.parametrize("name", ["integrated_gradients", "gnnexplainer"])
def test_the_planted_bond_scores_highest(name):
    graphs = molecules(20)[1::2]
    for graph, scores in zip(graphs, gnnvet.explain(Planted(), graphs, explainer=name), strict=True):
        best = int(scores.edges.argmax())
        assert graph.x[graph.edge_index[:, best]].argmax(dim=1).tolist() == [1, 3]
        assert graph.edge_attr[best, 1] == 1


def test_the_right_edges_are_masked_when_loops_are_listed_first():
    def with_loops(graph, first):
        parts = [graph.edge_index, torch.arange(graph.num_nodes).repeat(2, 1)]
        return Data(x=graph.x, edge_index=torch.cat(parts[::-1] if first else parts, dim=1))

    first, last = (gnnvet.explain(Network(GCNConv), [with_loops(GRAPHS[0], where)])[0].edges for where in (True, False))
    np.testing.assert_allclose(np.roll(first, -GRAPHS[0].num_nodes), last, atol=1e-6)
    assert np.abs(last).max() > 1e-3
