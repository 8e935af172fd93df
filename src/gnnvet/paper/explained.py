"""A model's relevance for the benchmark's sub-graphs, both ways that the paper describes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gnnvet.arrays import Array, offsets
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.errors import InputError
from gnnvet.explainers.run import chosen, run_explainer
from gnnvet.files import blamed_on
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.relevance import Relevance
from gnnvet.graphs.schema import Schema
from gnnvet.paper.benchmark import Figure
from gnnvet.paper.sweep import Level
from gnnvet.progress import Track, silent

WAYS = ("figure", "subgraphs")
"""Explain the figure and then decompose it; or decompose it and then explain each sub-graph."""


class Stage:
    """The benchmark as graphs that a Kandinsky model takes: first each whole figure, then all the sub-graphs."""

    def __init__(self, levels: Mapping[str, Level], schema: Schema) -> None:
        self.levels = levels
        for level in levels.values():
            if sum(len(figure.members) for figure in level.figures.values()) < len(level.subgraphs):
                raise InputError(
                    f"to be explained, the sub-graphs of {level.name} must come from one figure of each class"
                )
        self.figures = [
            (name, side, figure) for name, level in levels.items() for side, figure in level.figures.items()
        ]
        rows = [(figure, np.ones(figure.parts.shape[1])) for *_, figure in self.figures]
        rows += [(figure, row) for *_, figure in self.figures for row in figure.parts]
        shown = [tuple(figure.things[i].placed for i in _objects(figure, row)) for figure, row in rows]
        with blamed_on("the model must take Kandinsky figures"):
            dataset = as_dataset({"true": shown}, schema, "the benchmark")
        self.schema, graphs = dataset.schema, dataset.graphs
        self._node_part = np.concatenate([_objects(figure, row) for figure, row in rows])
        ends = np.sort(self._node_part[graphs.edge_index], axis=0).T.tolist()
        owners = [rows[graph] for graph in graphs.edge_graph.tolist()]
        parts = [len(f.things) + f.pairs.index((a, b)) for (f, _), (a, b) in zip(owners, ends, strict=True)]
        kept = np.array([row[part] > 0 for (_, row), part in zip(owners, parts, strict=True)], dtype=bool)
        self._edge_part = np.array(parts, dtype=np.int64)[kept]
        self.graphs = replace(
            graphs,
            edge_ptr=offsets(np.bincount(graphs.edge_graph[kept], minlength=len(graphs))),
            edge_index=graphs.edge_index[:, kept],
            edges={key: value[kept] for key, value in graphs.edges.items()},
        )
        self._starts = len(self.figures) + offsets(np.array([len(figure.members) for *_, figure in self.figures]))

    def totals(self, way: str, explainer: str, model: Adapter, seed: int, track: Track = silent) -> dict[str, Array]:
        """Each sub-graph's summed relevance for the class that the model gives its figure.

        An edge counts once. A part that speaks against the class counts as 0: as in the paper, a sub-graph must not
        lose relevance by growing, since a rule that covers it also covers all that contain it.
        """
        count = len(self.figures)
        figure_of = np.concatenate([np.arange(count), np.repeat(np.arange(count), np.diff(self._starts))])
        index = np.arange(count if way == "figure" else len(self.graphs))
        targets = model(self.graphs.take(np.arange(count))).argmax(axis=1)[figure_of[index]]
        scores = self._by_part(run_explainer(chosen(explainer), model, index, targets=targets, seed=seed, track=track))
        totals = {name: np.zeros(len(level.subgraphs)) for name, level in self.levels.items()}
        for i, (name, _, figure) in enumerate(self.figures):
            own = scores[i] if way == "figure" else scores[self._starts[i] : self._starts[i + 1]]
            totals[name][figure.members] = (figure.parts * own[..., : figure.parts.shape[1]]).sum(axis=1)
        return totals

    def _by_part(self, relevance: Relevance) -> Array:
        nodes, edges = len(relevance.nodes), len(relevance.edges)
        scores = np.zeros((len(relevance), max(figure.parts.shape[1] for *_, figure in self.figures)))
        scores[self.graphs.node_graph[:nodes], self._node_part[:nodes]] = relevance.nodes
        np.add.at(scores, (self.graphs.edge_graph[:edges], self._edge_part[:edges]), relevance.edges / 2)
        return scores.clip(0)


def _objects(figure: Figure, row: Array) -> Array:
    return np.flatnonzero(row[: len(figure.things)])


def normalised(totals: Array, level: Level) -> Array:
    """An explainer's totals on the human's scale, so that a threshold takes as many sub-graphs from both.

    In each figure the k-th most relevant sub-graph gets the k-th highest human total. Ties share the mean of theirs.
    """
    result = np.zeros(len(totals))
    for figure in level.figures.values():
        own = totals[figure.members]
        _, tie, counts = np.unique((own / (np.abs(own).max() or 1)).round(6), return_inverse=True, return_counts=True)
        result[figure.members] = (
            np.add.reduceat(np.sort(level.relevance[figure.members]), offsets(counts)[:-1]) / counts
        )[tie]
    return result
