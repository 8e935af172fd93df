"""Figures and their graphs for the paper's page, laid out on a square of 200 units."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import Object
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.paper.benchmark import Figure, SubGraph
from gnnvet.paper.results import Shares
from gnnvet.paper.sweep import Level
from gnnvet.report.picture import SIDE, Mark, outline

_SPECTRUM = np.array([(49, 84, 196), (205, 205, 205), (190, 20, 38)])
_INK, _STEPS = "#444c56", 400


class Stroke(NamedTuple):
    start: Mark
    end: Mark
    color: str
    label: str


class Scene(NamedTuple):
    marks: list[Mark]
    strokes: list[Stroke]


def spectrum(share: float) -> str:
    """From blue at 0 to red at 1."""
    return "#{:02x}{:02x}{:02x}".format(*(round(np.interp(share, (0, 0.5, 1), part)) for part in _SPECTRUM.T))


def _mark(thing: Object, fill: str, label: str = "") -> Mark:
    place, radius = (np.array([thing.x, thing.y]) * SIDE).round(1), thing.size * SIDE / 2
    x, y = place.tolist()
    return Mark(x, y, radius, outline(thing.shape, place, radius), fill, label, "", f"{thing.color} {thing.shape}")


def plain(objects: Iterable[Object]) -> Scene:
    return Scene([_mark(thing, thing.color) for thing in objects], [])


def pattern(seed: int) -> Mapping[str, Scene]:
    """A figure of each class of the Kandinsky pattern."""
    figures = generate("symmetry", 1, classes=("true", "counterfactual", "false"), seed=seed)
    return {name: plain(part[0]) for name, part in figures.items()}


def colored(figure: Figure, shares: Shares, all_shares: Sequence[Shares]) -> Scene:
    """The graph of a figure. All figures of a level share one scale."""
    scores = [score for other in all_shares for score in (*other.nodes, *other.edges.values())]
    low, top = min(0.0, *scores), max(1e-9, *scores)

    def look(score: float) -> tuple[str, str]:
        return spectrum((score - low) / (top - low)), f"{score:.3g}"

    marks = [_mark(thing.placed, *look(score)) for thing, score in zip(figure.things, shares.nodes, strict=True)]
    ends = {name: [marks[int(end)] for end in name.split("-")] for name in shares.edges}
    return Scene(marks, [Stroke(a, b, *look(shares.edges[name])) for name, (a, b) in ends.items()])


def part(subgraph: SubGraph) -> Scene:
    marks = {number: _mark(thing.placed, thing.color) for number, thing in subgraph.things.items()}
    return Scene(list(marks.values()), [Stroke(marks[a], marks[b], _INK, "") for a, b in subgraph.edges])


def landmarks(level: Level, count: int = 6) -> list[SubGraph]:
    """Sub-graphs from the least to the most relevant."""
    order = np.argsort(level.relevance, kind="stable")
    return [level.subgraphs[i] for i in _evenly(order, count)]


def sorted_relevance(level: Level) -> list[float]:
    """All totals in rising order, or an even choice of them where they are very many."""
    return _evenly(np.sort(level.relevance), _STEPS)


def _evenly(values: Array, most: int) -> list[Any]:
    return values[np.unique(np.linspace(0, len(values) - 1, most).round().astype(int))].tolist()


def specimen(level: Level, rule: str) -> SubGraph:
    """The smallest sub-graph that a rule covers."""
    covered = np.flatnonzero(level.search.examples.covered(level.rules[rule]))
    return level.subgraphs[int(covered[level.sizes[covered].argmin()])]
