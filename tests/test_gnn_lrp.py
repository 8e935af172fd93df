from itertools import combinations

import numpy as np
import pytest
import torch
from planted import both_ways
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, GINConv, GraphConv, SAGEConv, global_add_pool
from torch_geometric.utils import to_dense_adj

import gnnvet

EDGES = both_ways([(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)])
GRAPHS = [Data(x=torch.rand(5, 6, generator=torch.Generator().manual_seed(i)), edge_index=EDGES) for i in range(3)]
LAYERS = {
    "GCN": lambda bias: GCNConv(6, 6, bias=bias),
    "GIN": lambda bias: GINConv(nn.Sequential(nn.Linear(6, 6, bias), nn.ReLU(), nn.Linear(6, 6, bias))),
    "SAGE": lambda bias: SAGEConv(6, 6, bias=bias),
    "GAT": lambda bias: GATConv(6, 6),
    "sum": lambda bias: GraphConv(6, 6, bias=bias),
}


class Network(nn.Module):
    def __init__(self, layer, bias=False, wiring="plain"):
        super().__init__()
        with torch.random.fork_rng():
            torch.manual_seed(3)
            self.layers, self.head = nn.ModuleList(LAYERS[layer](bias) for _ in range(3)), nn.Linear(6, 2, bias)
        self.wiring = wiring

    def forward(self, x, edge_index, batch=None):
        states = [x]
        for layer in self.layers:
            states.append(layer(states[-1], edge_index).relu() + states[-1] * (self.wiring == "residual"))
        return self.head(global_add_pool(sum(states) if self.wiring == "jumping" else states[-1], batch)).log_softmax(1)


def margin(model, graph, target):
    logits = model(graph.x, graph.edge_index)[0]
    return logits[target] - logits[1 - target]


def explained(model, subgraphs=None, **options):
    return gnnvet.explain(model, GRAPHS, explainer="gnn_lrp", options={"walks": 300} | options, subgraphs=subgraphs)


@pytest.mark.parametrize(
    ("layer", "wiring"), [("GCN", "plain"), ("GIN", "plain"), ("SAGE", "residual"), ("sum", "jumping")]
)
def test_walks_sum_to_the_margin_and_to_each_subgraph(layer, wiring):
    model, sets = Network(layer, wiring=wiring), [*combinations(range(5), 3), (2,), (3, 4)]
    for graph, found in zip(GRAPHS, explained(model, [sets] * 3), strict=True):
        walks, total = found.walks, margin(model, graph, found.target).item()
        assert abs(total) > 1e-4
        assert (walks.scores.sum(), found.nodes.sum()) == pytest.approx((total, total), rel=2e-3)
        inside = [walks.scores[np.isin(walks.nodes, [-1, *nodes]).all(axis=1)].sum() for nodes in sets]
        np.testing.assert_allclose(found.subgraphs.scores, inside, atol=1e-3 * abs(total))


def test_a_gamma_of_zero_is_gradient_times_input():
    model, graph = Network("GIN", bias=True), GRAPHS[0].clone()
    found, plain = explained(model)[0], explained(model, gamma=0.0)[0]
    (gradient,) = torch.autograd.grad(margin(model, Data(graph.x.requires_grad_(), EDGES), plain.target), graph.x)
    np.testing.assert_allclose(plain.features, (gradient * graph.x).detach(), atol=1e-6)
    assert not np.allclose(found.features, plain.features, atol=1e-5)


def test_each_walk_equals_the_papers_rule_for_a_gcn():
    model, graph = Network("GCN"), GRAPHS[0]
    found, joined = explained(model)[0], to_dense_adj(EDGES)[0] + torch.eye(5)
    joined = joined / (joined.sum(0) * joined.sum(0)[:, None]).sqrt()
    weights, states = [layer.lin.weight.detach() for layer in model.layers], [graph.x]
    for weight in weights:
        states.append((joined @ states[-1] @ weight.T).relu())
    head = (model.head.weight[found.target] - model.head.weight[1 - found.target]).detach()
    assert len(found.walks.scores) > 100
    for walk, score in zip(found.walks.nodes, found.walks.scores, strict=True):
        relevance = states[3][walk[3]] * head
        for level, gamma in ((2, 0), (1, 1.5), (0, 3)):
            favoured = weights[level] + gamma * weights[level].clamp_min(0)
            shares = joined[walk[level + 1], :, None, None] * states[level][:, :, None] * favoured.T
            relevance = shares[walk[level]] @ (relevance / shares.sum(dim=(0, 1))).nan_to_num()
        assert score == pytest.approx(relevance.sum().item(), abs=1e-6)


def test_a_narrow_beam_finds_the_strongest_walk():
    every, few = (explained(Network("sum"), walks=width)[0].walks for width in (300, 12))
    assert len(few.scores) == 12
    assert (few.nodes[0].tolist(), few.scores[0]) == (every.nodes[0].tolist(), pytest.approx(every.scores[0]))


def test_attention_is_refused_by_name():
    with pytest.raises(gnnvet.InputError, match=r"no rule for \w+ in GATConv \(layers.0\)"):
        explained(Network("GAT"))
