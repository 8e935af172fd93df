"""How well rules for whole graphs tell a GCN's predictions, and the labels. Needs GNNVET_DATA.

    python benchmarks/fidelity.py [PLOT.png]

The set-up is that of LogicXGNN's code: an 80/20 split; a GCN of width 32 with mean pooling, trained with Adam
until a set test accuracy or for 200 epochs; fidelity on the test graphs, with each class of labels weighing the same.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GCNConv, global_mean_pool

import gnnvet

SETS = {
    "Mutagenicity": (2, 0.76, Path(__file__).parent.parent / "examples/mutagenicity/schema.toml"),
    "BBBP/BBBP.csv": (2, 0.96, gnnvet.Schema(label="p_np")),
    "BAMultiShapes": (3, 0.8, None),
}
"""Layers, the accuracy at which training stops, and the schema."""
SEEDS = (0, 1, 2)
ELEMENTS = 64
"""Of the features of an atom from SMILES, the GCN gets only the element."""


class GCN(torch.nn.Module):
    def __init__(self, width, layers):
        super().__init__()
        self.layers = torch.nn.ModuleList(GCNConv(32 if i else width, 32) for i in range(layers))
        self.head = torch.nn.Linear(32, 2)

    def forward(self, x, edge_index, batch):
        x = x if x.is_floating_point() else torch.eye(ELEMENTS)[x[:, 0]]
        x = self.layers[0](x, edge_index).relu()
        for layer in self.layers[1:]:
            x = layer(x, edge_index)
        return self.head(global_mean_pool(x, batch))


def trained(train, test, layers, enough):
    model = GCN(train[0].num_features if train[0].x.is_floating_point() else ELEMENTS, layers)
    optimiser, (whole,) = torch.optim.Adam(model.parameters(), lr=0.005), DataLoader(test, len(test))
    for _ in range(200):
        for batch in DataLoader(train, 64, shuffle=True):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(model(batch.x, batch.edge_index, batch.batch), batch.y).backward()
            optimiser.step()
        predicted = model(whole.x, whole.edge_index, whole.batch).argmax(dim=1)
        if (predicted == whole.y).float().mean() >= enough:
            break
    return model, predicted.numpy()


def measure(graphs, schema, layers, enough, seed):
    torch.manual_seed(seed)
    order, cut = torch.randperm(len(graphs)).tolist(), int(0.8 * len(graphs))
    train, test = [graphs[i] for i in order[:cut]], [graphs[i] for i in order[cut:]]
    (model, predicted), labels = trained(train, test, layers, enough), np.array([int(g.y) for g in graphs])
    truth, row = labels[order[cut:]], []
    for explained, wanted, weights in ((model, predicted, 1 / np.bincount(labels)[truth]), (None, truth, None)):
        start = time.perf_counter()
        rules = gnnvet.learn_rules(graphs, model=explained, schema=schema, test=order[cut:], seed=seed)
        right = rules.predict(test) == wanted
        row += [np.average(right, weights=weights), len(rules), time.perf_counter() - start]
        if explained:
            curve = rules.findings.class_rules.by_size
    return [(predicted == truth).mean(), *row], curve + curve[-1:] * (31 - len(curve))


def main():
    print(
        "| Data | GCN accuracy | Fidelity | Rules | Seconds | Rules for labels | Rules | Seconds |\n" + "|---" * 8 + "|"
    )
    curves = {}
    for name, (layers, enough, schema) in SETS.items():
        data = gnnvet.load_data(Path(os.environ["GNNVET_DATA"], name), schema=schema)
        name = data.name
        rows, sizes = zip(*(measure(gnnvet.to_pyg(data), data.schema, layers, enough, s) for s in SEEDS), strict=True)
        curves[name] = np.mean(sizes, axis=0).tolist()
        for title, row in (*zip(SEEDS, rows, strict=True), ("mean", np.mean(rows, axis=0))):
            print(f"| {name}, {title} |", "{:.1%} | {:.1%} | {:.0f} | {:.1f} | {:.1%} | {:.0f} | {:.1f} |".format(*row))
    if sys.argv[1:]:
        plot(curves, sys.argv[1])


def plot(curves, path):
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes = figure.subplots()
    for (name, curve), style in zip(curves.items(), ("o-", "^:", "s--"), strict=True):
        axes.plot(100 * np.array(curve), style, markersize=3, label=name)
    axes.set(xlabel="rules", ylabel="balanced fidelity, %", ylim=(50, 100), xlim=(0, 30))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    main()
