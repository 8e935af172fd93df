"""Models as users write them, each trained to find a planted concept."""

from functools import cache

import numpy as np
import pytest
import torch
import torch_geometric.nn as gnn
from planted import both_ways
from snapshots import state
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot
from torch_geometric.data import Batch, Data
from torch_geometric.nn.models import GAT, GCN, PNA, AttentiveFP, GraphSAGE
from torch_geometric.transforms import ToSparseTensor
from torch_geometric.utils import to_dense_adj, to_dense_batch

import gnnvet

pytestmark = pytest.mark.filterwarnings("ignore:Sparse", "ignore:The usage of")
SCHEMA = gnnvet.Schema(nodes={"kind": ["plain", "key", "lock", "decoy"]})
PAIR, DECOY = "kind(A, key), edge(A, B), kind(B, lock)", "kind(A, decoy)"
WIDE = 16


def trees(count, seed, complete=True):
    """Label 1 where a key is next to a lock. With ``complete`` each has one of both, so that counts tell nothing."""
    rng, graphs = np.random.default_rng(seed), []
    while len(graphs) < count:
        size = int(rng.integers(6, 9))
        kinds = rng.permutation([1, 2, 3 * rng.integers(2), *[0] * (size - 3)])
        kinds = kinds if complete else np.where(rng.random(size) < 0.2, rng.integers(4, size=size), kinds)
        edges = [(int(rng.integers(i)), i) for i in range(1, size)]
        edges = edges if complete else [edge for edge in edges if rng.random() < 0.9]
        y = any({kinds[a], kinds[b]} == {1, 2} for a, b in edges)
        if y == len(graphs) % 2:
            x = one_hot(torch.tensor(kinds), 4).float()
            graphs.append(Data(x=x, edge_index=both_ways(edges), y=torch.tensor([int(y)])))
    return graphs


def mlp(*widths):
    return gnn.MLP(list(widths), norm=None)


class Pooled(nn.Module):
    def __init__(self, layer, pool=gnn.global_max_pool):
        super().__init__()
        self.layer, self.pool, self.head = layer, pool, mlp(WIDE, WIDE, 1)

    def forward(self, x, edge_index, batch):
        return self.head(self.pool(self.layer(x, edge_index).relu(), batch))


class TakesData(Pooled):
    """With BatchNorm, dropout and log-softmax."""

    def __init__(self):
        super().__init__(gnn.GINConv(mlp(4, WIDE, WIDE), eps=1.0))
        self.norm, self.head = nn.BatchNorm1d(WIDE), nn.Sequential(nn.Dropout(0.1), nn.Linear(WIDE, 2))

    def forward(self, data):
        return self.head(self.pool(self.norm(self.layer(data.x, data.edge_index)), data.batch)).log_softmax(dim=1)


class Embedding(Pooled):
    """Integer features, and one squeezed logit."""

    def __init__(self):
        super().__init__(gnn.GraphConv(WIDE, WIDE))
        self.table = nn.Embedding(4, WIDE)

    def forward(self, batch, edge_index, x):
        return super().forward(self.table(x[:, 0]), edge_index, batch).squeeze()


class Weighted(Pooled):
    def forward(self, x, edge_index, edge_weight, batch):
        return self.head(self.pool(self.layer(x, edge_index, edge_weight).relu(), batch))


class Relational(Pooled):
    def forward(self, x, edge_index, edge_type, batch):
        return self.head(self.pool(self.layer(x, edge_index, edge_type).relu(), batch))


class Sparse(Pooled):
    def forward(self, data):
        return super().forward(data.x, data.adj_t, data.batch)


class Dense(Pooled):
    def forward(self, x, edge_index, batch):
        dense, mask = to_dense_batch(x, batch)
        return self.head(self.pool(self.layer(dense, to_dense_adj(edge_index, batch))[mask].relu(), batch))


class Global(Pooled):
    def __init__(self):
        super().__init__(gnn.GPSConv(WIDE, gnn.GraphConv(WIDE, WIDE), norm=None))
        self.embed = nn.Linear(4, WIDE)

    def forward(self, x, edge_index, batch):
        return self.head(self.pool(self.layer(self.embed(x), edge_index, batch), batch))


class Coarsened(Pooled):
    def __init__(self):
        super().__init__(gnn.GraphConv(4, WIDE))
        self.top, self.second = gnn.TopKPooling(WIDE, 0.7), gnn.GraphConv(WIDE, WIDE)

    def forward(self, x, edge_index, batch):
        h = self.layer(x, edge_index).relu()
        top, edges, _, kept, *_ = self.top(h, edge_index, batch=batch)
        return self.head(self.pool(h, batch) + self.pool(self.second(top, edges), kept) / 10)


class Cached(Pooled):
    def __init__(self):
        super().__init__(gnn.SGConv(4, WIDE))
        self.own = nn.Linear(4, WIDE)

    def forward(self, x, edge_index, batch):
        return self.head(self.pool((3 * self.layer(x, edge_index) + self.own(x)).relu(), batch))


def with_edges(key, make):
    return lambda graph: Data(**graph.to_dict(), **{key: make(graph.num_edges)})


AS_IS, DEGREES = Data.clone, torch.tensor([0, 4, 2, 1, 1])
MODELS = {
    "GCN": (lambda: Pooled(GCN(4, WIDE, 2, WIDE, jk="cat", normalize=False)), AS_IS, None),
    "GAT": (lambda: Pooled(GAT(4, WIDE, 1, heads=4, v2=True, residual=True)), AS_IS, None),
    "GraphSAGE": (lambda: Pooled(GraphSAGE(4, WIDE, 1)), AS_IS, None),
    "PNA": (
        lambda: Pooled(PNA(4, WIDE, 1, aggregators=["max", "mean"], scalers=["identity"], deg=DEGREES)),
        AS_IS,
        None,
    ),
    "AttentiveFP": (
        lambda: AttentiveFP(4, WIDE, 1, 1, 1, 1),
        with_edges("edge_attr", lambda n: torch.ones(n, 1)),
        None,
    ),
    "Transformer": (lambda: Pooled(gnn.TransformerConv(4, WIDE)), AS_IS, None),
    "EdgeConv": (lambda: Pooled(gnn.EdgeConv(mlp(8, WIDE, WIDE))), AS_IS, None),
    "attention readout": (
        lambda: Pooled(gnn.GraphConv(4, WIDE), gnn.aggr.AttentionalAggregation(nn.Linear(WIDE, 1))),
        AS_IS,
        None,
    ),
    "GIN on a batch object": (TakesData, AS_IS, None),
    "embedding": (Embedding, lambda g: Data(**g.to_dict() | {"x": g.x.argmax(dim=1, keepdim=True)}), None),
    "Cheb with edge weights": (lambda: Weighted(gnn.ChebConv(4, WIDE, 2)), with_edges("edge_weight", torch.ones), None),
    "RGCN": (
        lambda: Relational(gnn.RGCNConv(4, WIDE, 2)),
        with_edges("edge_type", lambda n: torch.arange(n) % (n // 2 or 1) % 2),
        None,
    ),
    "sparse adjacency": (lambda: Sparse(gnn.GraphConv(4, WIDE)), ToSparseTensor(layout=torch.sparse_csr), "GraphConv"),
    "dense": (lambda: Dense(gnn.DenseGraphConv(4, WIDE)), AS_IS, "DenseGraphConv"),
    "GPS": (Global, AS_IS, "GPSConv"),
    "TopK pooling": (Coarsened, AS_IS, r"GraphConv \(second\)"),
    "cached SGConv": (Cached, AS_IS, "SGConv"),
}


@cache
def trained(name):
    make, convert, _ = MODELS[name]
    batch = Batch.from_data_list([convert(graph) for graph in trees(80, 1) + trees(160, 2, complete=False)])
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = make()
        names = model.forward.__code__.co_varnames[1 : model.forward.__code__.co_argcount]
        optimiser = torch.optim.Adam(model.parameters(), lr=0.03, fused=True)
        for _ in range(200):
            optimiser.zero_grad()
            outputs = model(*(batch if key == "data" else batch[key] for key in names)).view(len(batch), -1)
            loss = binary_cross_entropy_with_logits(
                outputs.diff()[:, 0] if outputs.shape[1] > 1 else outputs[:, 0], batch.y.float()
            )
            loss.backward()
            optimiser.step()
            if loss < 0.003:
                break
    if isinstance(model, Cached):
        model.layer.cached = True
        model(batch.x, batch.edge_index, batch.batch)
    return model


@pytest.mark.parametrize("name", MODELS)
def test_the_verdict_is_right_and_the_model_stays_as_it_was(name):
    model, (_, convert, refuser) = trained(name), MODELS[name]
    graphs = [convert(graph) for graph in trees(200, 0)]
    before = state(model)
    concepts = {"expect": gnnvet.Concept("pair", PAIR, supports=1), "forbid": gnnvet.Concept("decoy", DECOY)}
    report = gnnvet.check(model, graphs, schema=SCHEMA, **concepts)
    assert (report["pair"].verdict, report["decoy"].verdict, report.passed) == ("used", "unused", True)
    assert report.findings.rules[0].source == ("occlusion" if refuser else "integrated_gradients")
    for explainer in ("saliency", "gnnexplainer", "pgexplainer", "gnn_lrp") if refuser else ():
        with pytest.raises(gnnvet.InputError, match=f"{explainer} cannot explain this model: .*{refuser}"):
            gnnvet.explain(model, graphs, explainer=explainer)
    assert state(model) == before
