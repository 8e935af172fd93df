"""Models with fixed weights that compute a known rule. Nothing here uses gnnvet's matcher."""

from functools import cached_property

import torch
from torch_geometric.nn import MessagePassing, global_add_pool
from torch_geometric.utils import to_dense_adj


class Spread(MessagePassing):
    """Sums a value for each edge at its target, through PyG, so that explainers can mask the edges."""

    def forward(self, values, edge_index, nodes):
        return self.propagate(edge_index, values=values[:, None], size=(nodes, nodes))[:, 0]

    def message(self, values):
        return values


class View:
    """A batch of graphs, with what detectors need."""

    def __init__(self, x, edge_index, edge_attr, batch, spread=None):
        self.x, self.edge_index, self.edge_attr, self.batch = x, edge_index, edge_attr, batch
        self.source, self.target = edge_index
        self.spread, self.count = spread or Spread(), int(batch.max()) + 1

    def incoming(self, on_edges):
        return self.spread(on_edges.float(), self.edge_index, len(self.x))

    def total(self, on_nodes):
        return global_add_pool(on_nodes.float()[:, None], self.batch, self.count)[:, 0]

    def pairs(self, on_edges):
        return self.total(self.incoming(on_edges))

    @property
    def sizes(self):
        return self.batch.bincount().float()

    @cached_property
    def joined(self):
        return to_dense_adj(self.edge_index, self.batch, batch_size=self.count).clamp(max=1)

    def triangles(self):
        """Graph, and three nodes in every order."""
        graph, a, b = (self.joined * (self.joined @ self.joined)).nonzero().T
        row, c = (self.joined[graph, a] * self.joined[graph, b]).nonzero().T
        return graph[row], a[row], b[row], c

    def by_graph(self, graph, values):
        return torch.zeros(self.count).index_add_(0, graph, values)


class Fixed(torch.nn.Module):
    """``logic`` gives the evidence for class 1, from 0 to 1, or a row of logits."""

    def __init__(self, logic):
        super().__init__()
        self.logic, self.spread = logic, Spread()

    def forward(self, x, edge_index, edge_attr, batch):
        evidence = self.logic(View(x, edge_index, edge_attr, batch, self.spread))
        return evidence if evidence.dim() == 2 else torch.stack([0 * evidence, 12 * evidence - 6], dim=1)


def rings(size):
    """Cycles of three to five nodes, chords allowed, from powers of the adjacency (Harary and Manvel 1971)."""

    def count(view):
        a = view.joined
        square, degree = a @ a, a.sum(dim=2)
        cube = (square * a).sum(dim=2)
        if size == 3:
            return cube.sum(dim=1) / 6
        if size == 4:
            return ((square**2).sum(dim=(1, 2)) - 2 * (degree**2).sum(dim=1) + degree.sum(dim=1)) / 8
        return ((square @ a * square).sum(dim=(1, 2)) - 5 * ((degree - 1) * cube).sum(dim=1)) / 10

    return count


def cliques(view):
    graph, a, b, c = view.triangles()
    return view.by_graph(graph, (view.joined[graph, a] * view.joined[graph, b] * view.joined[graph, c]).sum(dim=1)) / 24


def houses(view):
    """With no further edge among the five nodes."""
    graph, a, b, roof = view.triangles()
    at_a, at_b, at_roof = (view.joined[graph, node] for node in (a, b, roof))
    left, right = at_a * (1 - at_b) * (1 - at_roof), at_b * (1 - at_a) * (1 - at_roof)
    return view.by_graph(graph, torch.einsum("ti,tij,tj->t", left, view.joined[graph], right)) / 2
