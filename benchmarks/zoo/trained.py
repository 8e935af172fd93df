"""Trained and untrained networks, whose behaviour is established on fresh graphs and not taken from their labels."""

import numpy as np
import torch
from torch_geometric.nn import GIN, global_mean_pool

import gnnvet
from zoo.worlds import view_of

AGREEMENT = 0.985


def _shuffled(graph, rng):
    """With about a third of its nodes' features passed round, which makes near misses of any concept."""
    moved, x = np.flatnonzero(rng.random(graph.num_nodes) < 0.3), graph.x.clone()
    x[moved] = x[rng.permutation(moved)]
    return graph.clone().update({"x": x})


def _probability(model, view):
    with torch.no_grad():
        return model(view.x, view.edge_index, view.edge_attr, view.batch).softmax(dim=1)[:, 1]


def established(world, p, q, cells, seed):
    """A GINE trained for P, the motif that it follows where the two come apart, and the other; or None."""
    rng = np.random.default_rng([seed, 1])

    def drawn(cells, count):
        graphs = world.sample(rng, (p, q), cells, count // len(cells))
        if world.name == "figures" or len(cells) == 2:
            return graphs
        return [_shuffled(graph, rng) if i % 2 else graph for i, graph in enumerate(graphs)]

    graphs = drawn(cells, 2400)
    for graph, count in zip(graphs, p.detect(view_of(graphs)), strict=True):
        graph.y = (count > 0).long()[None]
    model = gnnvet.train(graphs, schema=world.schema, hidden=32, layers=2, epochs=25, seed=seed).eval()
    fresh = view_of(drawn(((0, 0), (0, 1), (1, 0), (1, 1)), 1200))
    for used, other in ((p, q), (q, p)):
        if 1 - (_probability(model, fresh) - (used.detect(fresh) > 0).float()).abs().mean() >= AGREEMENT:
            return model, used, other
    return None


class Untrained(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layers = GIN(width, 16, 2, out_channels=2)

    def forward(self, x, edge_index, edge_attr, batch):
        return global_mean_pool(self.layers(x / (1 + x.abs()), edge_index), batch)


def untrained(graphs, seed):
    """The first random network whose probabilities all lie within the margin of each other."""
    view = view_of(graphs)
    for attempt in range(50):
        torch.manual_seed(100 * seed + attempt)
        model = Untrained(view.x.shape[1]).eval()
        if np.ptp(_probability(model, view).numpy()) < 0.04:
            return model
    return None
