"""Finds features that seem computed from other parts of the graph.

An edit leaves such a feature as it was, and through it the model may still see the concept. A feature seems derived
from a part when simple functions of that part predict it, and it matters when shuffling it moves the model.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from gnnvet.arrays import Array, columns
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema, blocks
from gnnvet.ilp.language import Language
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Kind

DEGREES, STRUCTURE = "the degrees", "the structure"
_EXACT, _LOOSE = 0.98, 0.5
"""The share of variance that must be explained: of a node attribute with a name, and of any other column."""
_MOVES_MODEL = 0.01


@dataclass(frozen=True)
class _Feature:
    name: str
    level: str
    source: str
    span: slice
    kind: str = "opaque"

    def block(self, graphs: GraphSet) -> Array:
        return columns(getattr(graphs, self.level)[self.source])[:, self.span]


def find_derived(
    graphs: GraphSet, schema: Schema, predict: Callable[[GraphSet], Array], rng: np.random.Generator
) -> dict[str, list[str]]:
    """For each attribute, for the degrees and for the structure: the features that seem derived from it."""
    codec = Codec(graphs, schema)
    probes, before = dict(_probes(codec)), predict(graphs)
    derived: dict[str, list[str]] = {}
    for feature in _features(graphs, schema):
        block = feature.block(graphs).astype(np.float64)
        parts = []
        for part, by_level in probes.items():
            # Two named categories of a node that go together are a confound, which edits pull apart.
            confound = feature.kind in ("category", "code") and part in schema.nodes and schema.nodes[part].categorical
            if part != feature.name and not confound and _explains(by_level[feature.level], block, feature):
                parts.append(part)
        if parts and np.abs(predict(_shuffled(graphs, feature, rng)) - before).max(axis=1).mean() > _MOVES_MODEL:
            for part in parts:
                derived.setdefault(part, []).append(feature.name)
    if schema.has_positions and _edges_follow_positions(codec, rng):
        for axis in "xy":
            derived.setdefault(axis, []).append("edge_index")
    return derived


def _features(graphs: GraphSet, schema: Schema) -> Iterator[_Feature]:
    for level, attributes, default in (("nodes", schema.nodes, "x"), ("edges", schema.edges, "edge_attr")):
        named = [_Feature(name, level, source, span, a.type) for name, a, source, span in blocks(attributes, default)]
        yield from named
        others = (key for key in getattr(graphs, level) if all(key != feature.source for feature in named))
        yield from (_Feature(key, level, key, slice(None)) for key in others)
    yield from (_Feature(key, "extras", key, slice(None)) for key in graphs.extras)


def _probes(codec: Codec) -> Iterator[tuple[str, dict[str, Array]]]:
    """For each part, simple functions of it for every node, every edge and every graph."""
    graphs, facts, schema = codec.graphs, codec.facts, codec.schema
    a, b = graphs.edge_index

    def summed(owner: Array, rows: int, values: Array) -> Array:
        return csr_array((np.ones(len(owner)), (owner, np.arange(len(owner)))), (rows, len(owner))) @ values

    def probes(on_nodes: Array, on_edges: Array) -> dict[str, Array]:
        total = summed(graphs.node_graph, len(graphs), on_nodes)
        return {
            "nodes": on_nodes,
            "edges": on_edges,
            "extras": np.hstack([total, total > 0, total / graphs.sizes[:, None]]),
        }

    def along_edges(values: Array) -> Array:
        return np.hstack([values[a], values[b], np.abs(values[a] - values[b]), values[a] == values[b]])

    def encoded(name: str) -> Array:
        values, attribute = facts.values(name), schema.attribute(name)
        return (values[:, None] == np.unique(values)[:64] if attribute.categorical else values[:, None]).astype(float)

    for name in schema.node_names:
        own = encoded(name)
        on_edges = along_edges(own)
        if schema.has_positions and name in ("x", "y"):
            length = np.hypot(*(facts.values(axis)[a] - facts.values(axis)[b] for axis in "xy"))[:, None]
            steps = np.quantile(length, np.linspace(0.1, 0.9, 9)) if len(length) else np.zeros(1)
            off_axis = np.abs(own[a] + own[b] - 2 * (schema.nodes[name].mirror or 0))
            on_edges = np.hstack([on_edges, length, length > steps, off_axis])
        yield name, probes(np.hstack([own, summed(b, len(own), own[a])]), on_edges)
    for name in schema.edge_names:
        own = encoded(name)[codec.links.of_edge]
        around = summed(b, len(facts.node_values), own)
        yield name, probes(np.hstack([around, around > 0]), own)
    degrees = facts.degrees[:, None].astype(float)
    by_degree = np.hstack([degrees, np.log1p(degrees), degrees == np.unique(degrees)[:32]])
    yield DEGREES, probes(by_degree, along_edges(by_degree[:, :2]))
    matcher = Matcher(facts)
    rings = [matcher.mask(literal)[:, None] for literal in Language.of(matcher).on_nodes if literal.kind is Kind.RING]
    if rings:
        in_rings = np.hstack([*rings, np.any(rings, axis=0)]).astype(float)
        yield STRUCTURE, probes(in_rings, in_rings[a] * in_rings[b])


def _explains(probes: Array, block: Array, feature: _Feature) -> bool:
    if len(block) < 3 * (probes.shape[1] + 1) or not np.ptp(block, axis=0).any():
        return False
    probes, block = probes - probes.mean(axis=0), block - block.mean(axis=0)
    left = ((block - probes @ np.linalg.lstsq(probes, block)[0]) ** 2).sum(axis=0)
    left, total = left * len(block) / (len(block) - probes.shape[1]), (block**2).sum(axis=0)
    if feature.kind == "opaque" or (feature.level, feature.kind) == ("edges", "number"):
        return bool((left < (1 - _LOOSE) * total)[total > 1e-9].any())
    return bool(left.sum() < (1 - _EXACT) * total.sum())


def _shuffled(graphs: GraphSet, feature: _Feature, rng: np.random.Generator) -> GraphSet:
    fields = {**getattr(graphs, feature.level)}
    fields[feature.source] = fields[feature.source].copy()
    shuffled = replace(graphs, **{feature.level: fields})  # type: ignore[arg-type]
    feature.block(shuffled)[:] = rng.permutation(feature.block(graphs))
    return shuffled


def _edges_follow_positions(codec: Codec, rng: np.random.Generator) -> bool:
    """Whether edges are much shorter than the distance between any two nodes of a graph."""
    facts = codec.facts
    a, b = facts.ends[facts.visible].T
    graph = facts.node_graph[a]
    other = (
        facts.node_ptr[graph] + (a - facts.node_ptr[graph] + rng.integers(1, facts.sizes[graph])) % facts.sizes[graph]
    )
    x, y = facts.values("x"), facts.values("y")
    return bool(np.hypot(x[a] - x[b], y[a] - y[b]).sum() < 0.85 * np.hypot(x[a] - x[other], y[a] - y[other]).sum())
