"""Times gnnvet's batched explainers against PyG's loop over graphs, at the same settings and threads.

python benchmarks/explainers.py DATA MODEL [GRAPHS]
"""

import sys
import time
import warnings

import torch
from torch_geometric.explain import CaptumExplainer, Explainer, GNNExplainer

import gnnvet

PEERS = {
    "integrated_gradients": (lambda: CaptumExplainer("IntegratedGradients", n_steps=24), "attributes"),
    "gnnexplainer": (lambda: GNNExplainer(epochs=100), "object"),
}


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main(data, model_folder, count=500):
    warnings.simplefilter("ignore")
    config = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
    graphs = gnnvet.to_pyg(data, schema=gnnvet.load_model(model_folder).schema)[: int(count)]
    print(f"{len(graphs)} graphs, {torch.get_num_threads()} threads")
    for name, (algorithm, node_mask) in PEERS.items():
        model = gnnvet.load_model(model_folder)
        peer = Explainer(model, algorithm(), "model", config, node_mask_type=node_mask, edge_mask_type="object")

        def ours(part=graphs, model=model, name=name):
            gnnvet.explain(model, part, explainer=name)

        def theirs(peer=peer):
            for graph in graphs:
                peer(graph.x, graph.edge_index, edge_attr=graph.edge_attr)

        ours(graphs[:2])
        mine, pyg = seconds(ours), seconds(theirs)
        print(f"{name}: gnnvet {mine:.1f} s, PyG {pyg:.1f} s, ratio {pyg / mine:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
