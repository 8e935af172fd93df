"""The literals that the learner may use on a data set, with its choice of thresholds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Facts
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import DIRECTIONS, Kind, Literal

SMALL_GRAPH = 16
"""Where no graph has more nodes, rules may relate any two nodes. In larger graphs they follow edges."""
_THRESHOLDS = 96
_NODE_LITERALS, _PAIR_LITERALS = 511, 63
_RING_PATHS = 2000


@dataclass(frozen=True)
class Language:
    """Literals on the variable A, and on A and B. With each on a pair comes one that says it of the turned pair."""

    on_nodes: tuple[Literal, ...]
    on_pairs: tuple[Literal, ...]
    all_pairs: bool

    def converse(self, literal: Literal) -> Literal:
        """The literal that holds from B to A where this one holds from A to B."""
        turned = literal.renamed({"A": "B", "B": "A"})
        return turned if turned in self.on_pairs else turned.reversed()

    def has(self, literal: Literal) -> bool:
        return literal.on(*"AB"[: len(literal.variables)]) in (*self.on_nodes, *self.on_pairs)

    def bit(self, literal: Literal) -> int:
        """The place of a literal on any variables, counting from 1."""
        options = self.on_nodes if literal.unary else self.on_pairs
        return options.index(literal.on(*"AB"[: len(literal.variables)])) + 1

    def literal(self, bit: int, *variables: int) -> Literal:
        """The literal at a place, on the variables with these numbers."""
        options = self.on_nodes if len(variables) == 1 else self.on_pairs
        return options[bit - 1].renamed({old: chr(ord("A") + v) for old, v in zip("AB", variables, strict=False)})

    @classmethod
    def of(cls, matcher: Matcher, *, derived: bool = False) -> "Language":
        """Derived attributes describe well, but an edit cannot test them."""
        facts, schema = matcher.facts, matcher.facts.schema
        node_names, edge_names = (
            [n for n in names if derived or n in schema.editable] for names in (schema.node_names, schema.edge_names)
        )
        complete = bool((facts.degrees == facts.sizes[facts.node_graph] - 1).all())
        all_pairs = complete or bool(facts.sizes.max() <= SMALL_GRAPH and "aromatic" not in schema.nodes)
        numbers = sum(not schema.attribute(name).categorical for name in node_names)
        cuts = int(np.clip(_THRESHOLDS // max(numbers, 1), 3, 20))
        on_nodes = [lit for name in node_names for lit in _tests(facts, name, ("A",), cuts)]
        on_pairs = [lit for name in edge_names for lit in _tests(facts, name, ("A", "B"), 4)]
        if not complete:
            on_pairs.insert(0, Literal(Kind.EDGE, "edge", ("A", "B")))
            if "degree" not in schema.nodes | schema.edges:
                on_nodes += _tests(facts, "degree", ("A",), 6)
            branching = (facts.degrees * (facts.degrees - 1.0)).sum() / max(facts.degrees.sum(), 1)
            sizes = [size for size in range(3, 7) if branching ** (size - 1) < _RING_PATHS]
            on_nodes += [Literal(Kind.RING, "in_ring", ("A",), size) for size in sizes if matcher.ring(size).any()]
        if len(on_nodes) > _NODE_LITERALS:
            on_nodes = sorted(on_nodes, key=lambda literal: -matcher.mask(literal).std())[:_NODE_LITERALS]
        relations = [
            Literal(Kind.SAME, name, ("A", "B"))
            for name in (node_names if "aromatic" not in schema.nodes else [])  # No chemist asks for the same value.
            if np.ptp(facts.values(name)) and (all_pairs or schema.attribute(name).categorical)
        ]
        geometry = []
        if schema.has_positions:
            geometry = [Literal(Kind.MIRRORED, axis, ("A", "B")) for axis in "xy"]
            geometry += [Literal(Kind.DIRECTION, name, ("A", "B")) for name in DIRECTIONS]
            geometry.append(Literal(Kind.NEAR, "near", ("A", "B")))
        return cls(tuple(on_nodes), (*(on_pairs + relations)[: _PAIR_LITERALS - len(geometry)], *geometry), all_pairs)


def _tests(facts: Facts, name: str, variables: tuple[str, ...], cuts: int) -> Iterator[Literal]:
    values, named = facts.values(name), facts.schema.nodes | facts.schema.edges
    distinct = np.unique(values)
    if len(distinct) < 2:
        return
    if name in named and named[name].categorical:
        for code in distinct[distinct >= 0]:
            yield Literal(Kind.VALUE, name, variables, named[name].values[int(code)])
        return
    places = np.arange(1, len(distinct))
    if len(places) > cuts:
        # A rule asks whether some node passes a threshold, so each graph's extremes matter as much as all values.
        low, high = extremes(values, facts.owner(name), len(facts))
        sample = [part[np.isfinite(part)] for part in (values, low, high)]
        levels = (np.arange(cuts // 3) + 0.5) / (cuts // 3)
        wanted = np.concatenate([np.quantile(part, levels, method="higher") for part in sample])
        places = np.unique(np.searchsorted(distinct, wanted).clip(1))
    for place in places:
        threshold = roundest(distinct[place - 1], distinct[place])
        yield Literal(Kind.COMPARE, name, variables, threshold, ">=")
        yield Literal(Kind.COMPARE, name, variables, threshold, "<")


def extremes(values: Array, owner: Array, graphs: int) -> tuple[Array, Array]:
    """The least and the greatest value in each graph."""
    low, high = np.full(graphs, np.inf), np.full(graphs, -np.inf)
    np.minimum.at(low, owner, values.astype(np.float64))
    np.maximum.at(high, owner, values.astype(np.float64))
    return low, high


def roundest(below: float, upto: float) -> float:
    """The number with the fewest digits that is above ``below`` and at most ``upto``."""
    rounded = (round(float(value), digits) for digits in range(-6, 16) for value in ((below + upto) / 2, upto))
    return next((value for value in rounded if below < value <= upto), float(upto))
