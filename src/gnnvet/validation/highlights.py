"""Which attributes and which kinds of walk a source of relevance points to, in each class."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.relevance import Relevance
from gnnvet.graphs.schema import Schema, blocks
from gnnvet.validation.branches import Sample
from gnnvet.validation.results import Highlights, Share

_SHOWN = 6


def highlights(relevance: Relevance, sample: Sample) -> Iterator[Highlights]:
    if relevance.features is None and relevance.walks is None:
        return
    relevance, facts = relevance.normalised(), sample.codec.facts
    for target in np.unique(sample.classes).tolist():
        part = relevance.take(graphs := np.flatnonzero(sample.classes == target))
        attributes = [] if part.features is None else _largest(_attributes(part.features, facts.take(graphs)))
        walks = []
        if part.walks is not None:
            walks = _largest(_walks(part.walks.among(part.node_ptr), part.walks.scores, facts.take(graphs)))
        if attributes or walks:
            yield Highlights(
                source=part.source, supports=facts.schema.classes[target], attributes=attributes, walks=walks
            )


def _largest(scores: Iterable[tuple[str, float]]) -> list[Share]:
    sums: dict[str, float] = defaultdict(float)
    for name, score in scores:
        sums[name] += score
    total = sum(map(abs, sums.values())) or 1
    shares = (Share(name=name, share=round(value / total, 4)) for name, value in sums.items())
    return sorted((share for share in shares if abs(share.share) >= 0.005), key=lambda share: -abs(share.share))[
        :_SHOWN
    ]


def _attributes(features: Array, facts: Facts) -> Iterator[tuple[str, float]]:
    """A category is told by its values: each has the relevance of the attribute at the nodes with that value."""
    for name, attribute, source, span in blocks(facts.schema.nodes, "x"):
        scores = features[:, span].sum(axis=1)
        if source == "x" and attribute.categorical:
            codes = facts.values(name).astype(np.int64)
            own = features[np.arange(len(codes)), span.start + codes.clip(0)] if attribute.width > 1 else scores
            sums = np.bincount(codes + 1, own, len(attribute.values) + 1)[1:]
            yield from (
                (f"{name} {value}", total) for value, total in zip(attribute.values, sums.tolist(), strict=True)
            )
        elif source == "x":
            yield name, float(scores.sum())


def _words(facts: Facts, schema: Schema) -> list[str]:
    """Each node by its first two categories, or else by its degree."""
    names = [name for name in schema.node_names if schema.nodes[name].categorical][:2]
    values = [np.array([*schema.nodes[name].values, "none"])[facts.values(name).astype(np.int64)] for name in names]
    return list(map(" ".join, zip(*values, strict=True))) or [f"degree {degree}" for degree in facts.degrees]


def _walks(nodes: Array, scores: Array, facts: Facts) -> Iterator[tuple[str, float]]:
    """Staying at a node is no step."""
    words = _words(facts, facts.schema)
    for walk, score in zip(nodes.tolist(), scores.tolist(), strict=True):
        yield " → ".join(words[node] for node, _ in groupby(walk) if node >= 0), score
