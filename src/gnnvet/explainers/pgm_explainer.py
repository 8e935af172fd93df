"""PGM-Explainer (Vu and Thai 2020): a Bayesian network over "this node is perturbed" and "the prediction drops".

Nodes that a χ² test ties to the drop are perturbed again among themselves, and the network is learned from those
samples. The perturbations are drawn independently, so every arrow leads into the drop, and the best network by BIC is
found exactly among all sets of its parents.
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri, xlogy

from gnnvet.arrays import Array, cheapest, ranks
from gnnvet.explainers.base import Job, Scores

_KEPT, _MARKED = 6, 0.25


def pgm_explainer(job: Job, *, samples: int = 100, level: float = 0.05) -> Scores:
    """A kept node scores its correlation with the drop, and a parent in the network 1 more. Others score 0."""
    x = job.model.graphs.nodes.get("x")
    alike = x is None or not np.ptp(x, axis=0).any()
    return job.map(lambda batch: _explain(batch, samples, level, None if alike else x))


def _explain(job: Job, samples: int, level: float, donors: Array | None) -> Scores:
    owner = job.graphs.node_graph
    luck = np.concatenate(
        [rng.random((2, 2, samples, size)) for rng, size in zip(job.generators(), job.graphs.sizes, strict=True)],
        axis=3,
    )
    perturbed = luck[0, 0] < 0.5
    tie = _correlation(perturbed, _marks(job, perturbed, luck[0, 1], donors)[:, owner])
    cost = np.where(samples * tie**2 > chdtri(1, level), 1 - np.abs(tie), np.inf)
    kept = cheapest(owner, cost, np.full(len(job.graphs), _KEPT))

    perturbed = (luck[1, 0] < 0.5) & np.isin(np.arange(len(owner)), kept)
    marks = _marks(job, perturbed, luck[1, 1], donors)
    variables = np.zeros((len(job.graphs), samples, _KEPT), dtype=bool)
    places = (owner[kept], ranks(owner[kept]))
    variables[places[0], :, places[1]] = perturbed[:, kept].T
    nodes = _correlation(perturbed, marks[:, owner])
    nodes[kept] += np.sign(nodes[kept]) * parents(variables, marks.T)[places]
    return job.from_nodes(nodes)


def _marks(job: Job, perturbed: Array, luck: Array, donors: Array | None) -> Array:
    """For each sample and graph, whether the drop is among the largest.

    A perturbed node gets the mean features, or those of a random node where they are integers. Where all nodes look
    alike, it loses its edges.
    """
    graphs, margins = job.graphs, []
    for chosen, drawn in zip(perturbed, luck, strict=True):
        if donors is None:
            changed = graphs.without(edges=chosen[graphs.edge_index].any(axis=0))
        else:
            x = graphs.nodes["x"].copy()
            x[chosen] = donors[(drawn[chosen] * len(donors)).astype(np.int64)] if job.baseline is None else job.baseline
            changed = replace(graphs, nodes={**graphs.nodes, "x": x})
        margins.append(job.model.margins(changed, job.targets))
    drops = -np.array(margins)
    noise = 1e-4 * np.abs(drops).max(axis=0).clip(1)
    cut = np.quantile(drops, 1 - _MARKED, axis=0, method="higher")
    return (drops > cut - noise) & (drops > drops.min(axis=0) + noise)


def _correlation(a: Array, b: Array) -> Array:
    """Of each pair of binary columns. Its square times the number of samples is Pearson's χ²."""
    spread = a.std(axis=0) * b.std(axis=0)
    return ((a & b).mean(axis=0) - a.mean(axis=0) * b.mean(axis=0)) / np.where(spread > 0, spread, np.inf)


def parents(variables: Array, marks: Array) -> Array:
    """For each problem of the shape (samples, variables), the parents of the mark that have the best BIC."""
    problems, samples, count = variables.shape
    states, subsets = variables @ (1 << np.arange(count)), np.arange(1 << count)
    scores = np.zeros((len(subsets), problems))
    for subset in subsets:
        cells = (np.arange(problems)[:, None] * len(subsets) + (states & subset)) * 2 + marks
        table = np.bincount(cells.ravel(), minlength=problems * len(subsets) * 2).reshape(problems, -1, 2)
        fit = xlogy(table, table / table.sum(axis=2, keepdims=True).clip(1)).sum(axis=(1, 2))
        scores[subset] = fit - np.log(samples) / 2 * 2 ** int(subset).bit_count()
    return (scores.argmax(axis=0)[:, None] >> np.arange(count)) & 1 == 1
