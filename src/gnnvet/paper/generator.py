"""Makes the benchmark as its authors did: two figures for each level, and every sub-graph of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, count

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import COLORS
from gnnvet.errors import InputError
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.examples import all_pairs
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Literal
from gnnvet.paper.benchmark import FRAME, RELATIONS, SIZE, Benchmark, SubGraph, Thing
from gnnvet.paper.profiles import OBJECTS, Profile

_START = np.array([[1.0, 1], [2, 1], [1, 2], [2, 2]])
_LOOKS = (("triangle", COLORS["blue"]),) * 2 + (("circle", COLORS["yellow"]),) * 2
_NOISE, _DECIMALS = 0.1, 5
_PLANE = Schema(nodes={axis: {"frame": FRAME, "tolerance": 0} for axis in "xy"})

Positions = Mapping[str, tuple[Array, Array]]
"""For each level, the coordinates of the symmetric figure's objects and of the other's."""


def draw_positions(seed: int) -> Positions:
    rng = np.random.default_rng(seed)
    return {level: (_places(rng, True), _places(rng, False)) for level in RELATIONS}


def _places(rng: np.random.Generator, symmetric: bool) -> Array:
    """Objects stay inside the frame and apart, and share a coordinate only as a mirrored pair."""
    diameter = SIZE * (FRAME[1] - FRAME[0])
    while True:
        places = (_START + rng.normal(0, _NOISE, _START.shape)).round(_DECIMALS)
        if symmetric:
            places[1::2] = (places[::2] * [-1, 1] + [sum(FRAME), 0]).round(_DECIMALS)
        inside = np.abs(places - sum(FRAME) / 2).max() < (FRAME[1] - FRAME[0] - diameter) / 2
        apart = all(np.hypot(*(a - b)) > diameter for a, b in combinations(places, 2))
        if inside and apart and [len(set(axis)) for axis in places.T] == [OBJECTS, OBJECTS // (1 + symmetric)]:
            return places


def generate(positions: Positions, profile: Profile) -> Benchmark:
    numbers, benchmark = count(), {}
    for level, figures in positions.items():
        subgraphs = []
        for symmetric, places in zip((True, False), figures, strict=True):
            things = [Thing(*look, *place) for look, place in zip(_LOOKS, places.tolist(), strict=True)]
            relations = _relations(places, RELATIONS[level])
            for nodes, edges in _subsets(with_edges=bool(RELATIONS[level])):
                stated = tuple((name, a, b) for name, a, b in relations if (min(a, b), max(a, b)) in edges)
                relevance = profile.scores(symmetric).total(nodes, edges)
                parts = {node: things[node] for node in nodes}
                subgraphs.append(SubGraph(f"graph_{next(numbers)}", symmetric, parts, edges, stated, relevance))
        benchmark[level] = subgraphs
    return benchmark


def _subsets(with_edges: bool) -> Iterator[tuple[tuple[int, ...], tuple[tuple[int, int], ...]]]:
    for nodes in chain.from_iterable(combinations(range(OBJECTS), n) for n in range(1 + with_edges, OBJECTS + 1)):
        pairs = list(combinations(nodes, 2)) * with_edges
        yield from ((nodes, edges) for size in range(len(pairs) + 1) for edges in combinations(pairs, size))


def _relations(places: Array, names: Sequence[str]) -> list[tuple[str, int, int]]:
    node_ptr = np.array([0, len(places)])
    graphs = GraphSet(node_ptr, np.array([0, 0]), np.zeros((2, 0), dtype=np.int64), {"x": places})
    matcher, predicates = Matcher(Codec(graphs, _PLANE).facts), vocabulary(_PLANE).predicates
    pairs = np.stack(all_pairs(node_ptr), axis=1)
    holding = ((name, matcher.holds(Literal(predicates[name].kind, name, ("A", "B")), pairs)) for name in names)
    return [(name, a, b) for name, holds in holding for a, b in pairs[holds].tolist()]


def rescored(benchmark: Benchmark, profile: Profile) -> Benchmark:
    """The same sub-graphs with the relevance of another profile."""
    for subgraph in chain.from_iterable(benchmark.values()):
        if max(subgraph.things) >= OBJECTS:
            raise InputError(f"a profile scores the objects 0 to 3, but {subgraph.name} has {max(subgraph.things)}")
    return {
        level: [replace(s, relevance=profile.scores(s.symmetric).total(s.things, s.edges)) for s in subgraphs]
        for level, subgraphs in benchmark.items()
    }
