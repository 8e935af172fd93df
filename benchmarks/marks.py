"""Ground truth for explainers: the edges that they should point to."""

from pathlib import Path

import numpy as np
from scipy.stats import mannwhitneyu

import gnnvet


def auc(scores, marks):
    """Over the edges of all graphs together, as Luo et al. (2020) measure it."""
    marks = np.concatenate(marks)
    return mannwhitneyu(scores[marks], scores[~marks]).statistic / marks.sum() / (~marks).sum()


def marked_mutagens(folder, schema):
    """The mutagens that have an NO2 or NH2 group, and which of their edges belong to one."""
    dataset = gnnvet.load_data(folder, schema=schema)
    sources = np.loadtxt(Path(folder, "Mutagenicity_A.txt"), delimiter=",", dtype=int)[:, 0] - 1
    marks = np.loadtxt(Path(folder, "Mutagenicity_edge_gt.txt")) > 0
    marks = np.split(
        marks[np.argsort(dataset.graphs.node_graph[sources], kind="stable")], dataset.graphs.edge_ptr[1:-1]
    )
    pairs = zip(gnnvet.to_pyg(dataset), marks, strict=True)
    return tuple(zip(*((graph, own) for graph, own in pairs if graph.y == 0 and own.any()), strict=True))


def mirror_pairs(dataset):
    """The symmetric figures, and which of their edges join an object to its mirror image."""
    graphs = [graph for graph in gnnvet.to_pyg(dataset) if graph.y == 1]
    return graphs, [(graph.edge_attr[:, [1, 3]] < 1e-4).all(dim=1).numpy() for graph in graphs]
