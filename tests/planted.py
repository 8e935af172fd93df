"""Small data sets, and models with fixed weights whose behaviour is known exactly. None of it uses gnnvet's code."""

import networkx as nx
import numpy as np
import torch
from torch.nn.functional import one_hot
from torch_geometric.data import Data
from torch_geometric.nn import MessagePassing, global_add_pool

import gnnvet

ELEMENTS, BONDS = ["c", "o", "h", "n", "s"], ["single", "double"]
C, O, H, N, S = range(5)  # noqa: E741
SINGLE, DOUBLE = range(2)
SCHEMA = gnnvet.Schema(nodes={"element": ELEMENTS}, edges={"bond": BONDS}, classes=["inactive", "active"])


def bond_rule(first, bond, second):
    return f"element(A, {first}), bond(A, B, {bond}), element(B, {second})"


NITRO = gnnvet.Concept("nitro", bond_rule("n", "double", "o"), supports="active")
THIO = gnnvet.Concept("thio", bond_rule("c", "double", "s"), supports="active")


def both_ways(edges):
    index = torch.tensor(list(edges), dtype=torch.long).reshape(-1, 2).T
    return torch.cat([index, index.flip(0)], dim=1)


def molecule(rng, groups):
    """A random tree with a ring, in which N=O and C=S occur only as the given groups."""
    count = int(rng.integers(10, 20))
    atoms = rng.choice(5, count, p=[0.45, 0.15, 0.15, 0.15, 0.1]).tolist()
    edges = sorted({(int(rng.integers(max(0, i - 3), i)), i) for i in range(1, count)} | {(0, 4)})
    special = ({N, O}, {C, S})
    bonds = [int(rng.random() < 0.3 and {atoms[a], atoms[b]} not in special) for a, b in edges]
    for first, second in groups:
        edges += [(int(rng.integers(count)), len(atoms)), (len(atoms), len(atoms) + 1)]
        bonds += [SINGLE, DOUBLE]
        atoms += [first, second]
    x, edge_attr = one_hot(torch.tensor(atoms), 5).float(), one_hot(torch.tensor(bonds * 2), 2).float()
    return Data(x=x, edge_index=both_ways(edges), edge_attr=edge_attr)


def molecules(count=400, seed=0, together=None):
    """Half have N=O. C=S is independent of it, or comes with it with the probability ``together``."""
    rng, graphs = np.random.default_rng(seed), []
    for i in range(count):
        nitro = i % 2 == 1
        thio = rng.random() < 0.5 if together is None else nitro == (rng.random() < together)
        graphs.append(molecule(rng, [(N, O)] * nitro + [(C, S)] * thio))
    return graphs


def labelled(graphs, model):
    """Copies whose labels are the model's predictions."""
    graphs = [graph.clone() for graph in graphs]
    for graph in graphs:
        batch = torch.zeros(graph.num_nodes, dtype=torch.long)
        graph.y = model(graph.x, graph.edge_index, graph.edge_attr, batch).argmax(dim=1)
    return graphs


class BondCount(MessagePassing):
    """Counts the bonds of one type between two elements in each graph."""

    def __init__(self, first, bond, second):
        super().__init__()
        self.first, self.bond, self.second = first, bond, second

    def forward(self, x, edge_index, edge_attr, batch):
        return global_add_pool(self.propagate(edge_index, x=x, edge_attr=edge_attr), batch)[:, 0]

    def message(self, x_i, x_j, edge_attr):
        return x_i[:, [self.first]] * edge_attr[:, [self.bond]] * x_j[:, [self.second]]


def logits(evidence):
    """Class 1 where the evidence is 1, class 0 where it is 0."""
    return torch.stack([torch.zeros_like(evidence), 12 * evidence - 6], dim=1)


class Planted(torch.nn.Module):
    """``logic`` gets whether a molecule has N=O and whether it has C=S."""

    def __init__(self, logic=lambda nitro, thio: nitro):
        super().__init__()
        self.nitro, self.thio, self.logic = BondCount(N, DOUBLE, O), BondCount(C, DOUBLE, S), logic

    def forward(self, x, edge_index, edge_attr, batch):
        found = (count(x, edge_index, edge_attr, batch).clamp(max=1) for count in (self.nitro, self.thio))
        return logits(self.logic(*found))


def counts_only(x, edge_index, edge_attr, batch):
    """Sees how many nitrogens, oxygens and double bonds there are, and nothing of how they are joined."""
    atoms = global_add_pool(x, batch)
    doubles = global_add_pool(edge_attr, batch[edge_index[0]], len(atoms))[:, DOUBLE] / 2
    return logits(0.5 + (atoms[:, N] + atoms[:, O] + doubles - 9.5) / 8)


def size_only(x, edge_index, edge_attr, batch):
    return logits((batch.bincount() > 16).float())


def plain_graphs(count=300, seed=0):
    """Trees without features; half have one more edge that closes a triangle, the others a ring of five."""
    rng, graphs = np.random.default_rng(seed), []
    while len(graphs) < count:
        tree = nx.random_labeled_tree(int(rng.integers(18, 26)), seed=int(rng.integers(1 << 30)))
        wanted = 2 if len(graphs) % 2 else 4
        pairs = [(a, b) for a, row in nx.shortest_path_length(tree) for b, length in row.items() if length == wanted]
        if pairs:
            tree.add_edge(*pairs[rng.integers(len(pairs))])
            graphs.append(Data(x=torch.ones(len(tree), 1), edge_index=both_ways(tree.edges)))
    return graphs


def has_triangle(x, edge_index, edge_attr, batch):
    joined = torch.sparse_coo_tensor(edge_index, torch.ones(edge_index.shape[1]), (len(x),) * 2, check_invariants=False)
    dense = joined.to_dense()
    closed = (torch.sparse.mm(joined, dense) * dense).sum(dim=1, keepdim=True)
    return logits((global_add_pool(closed, batch)[:, 0] > 0).float())
