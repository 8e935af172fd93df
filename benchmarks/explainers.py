"""Times every explainer, and three of them beside PyG's loop over graphs at the same settings and threads.

python benchmarks/explainers.py MUTAGENICITY MODEL [GRAPHS]

The graphs are the first mutagens with marked edges, so that both sides are also scored against those marks.
"""

import sys
import time
import warnings

import numpy as np
import torch
from marks import auc, marked_mutagens
from torch_geometric.explain import CaptumExplainer, Explainer, GNNExplainer, PGExplainer

import gnnvet
from gnnvet.explainers.run import EXPLAINERS
from gnnvet.gnn.architectures import Classifier

CONFIG = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
PEERS = {
    "integrated_gradients": (lambda: CaptumExplainer("IntegratedGradients", n_steps=24), "attributes"),
    "gnnexplainer": (lambda: GNNExplainer(epochs=100), "object"),
    "pgexplainer": (lambda: PGExplainer(epochs=30, lr=0.003), None),
}


def timed(work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - start, result


def by_pyg(name, model, graphs):
    algorithm, node_mask = PEERS[name]
    peer = Explainer(model, algorithm(), "phenomenon", CONFIG, node_mask_type=node_mask, edge_mask_type="object")
    calls = [
        ((g.x, g.edge_index), {"edge_attr": g.edge_attr, "target": model(g.x, g.edge_index, g.edge_attr).argmax(1)})
        for g in graphs
    ]
    for epoch in range(peer.algorithm.epochs if name == "pgexplainer" else 0):
        for arguments, options in calls:
            peer.algorithm.train(epoch, model, *arguments, **options)
    return np.concatenate([peer(*arguments, **options).edge_mask.detach() for arguments, options in calls])


def depths(trained, graphs):
    """The time that GNN-LRP takes for 64 more sub-graphs of each graph."""
    for layers in (2, 4, 8, 16):
        model = Classifier(trained.config.model_copy(update={"layers": layers}), trained.schema)
        few, many = (
            timed(gnnvet.explain, model, graphs, explainer="gnn_lrp", options={"walks": 0}, subgraphs=sets)[0]
            for sets in ([[[0, 1, 2]] * count] * len(graphs) for count in (1, 65))
        )
        print(f"gnn_lrp, {layers} layers: {(many - few) / 64 / len(graphs) * 1e6:.0f} µs for a sub-graph")


def main(data, folder, count=1000):
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    model = gnnvet.load_model(folder)
    graphs, marks = (part[: int(count)] for part in marked_mutagens(data, model.schema))
    print(f"{len(graphs)} graphs, {torch.get_num_threads()} threads")
    for name in EXPLAINERS:
        gnnvet.explain(model, graphs[:2], explainer=name)
        ours, relevance = timed(gnnvet.explain, model, graphs, explainer=name)
        line = f"{name}: {ours:.1f} s, AUC {auc(relevance.edges, marks):.2f}"
        if name in PEERS:
            theirs, edges = timed(by_pyg, name, gnnvet.load_model(folder), graphs)
            line += f"; PyG {theirs:.1f} s, AUC {auc(edges, marks):.2f}; ratio {theirs / ours:.1f}"
        print(line, flush=True)
    depths(model, graphs[:200])


if __name__ == "__main__":
    main(*sys.argv[1:])
