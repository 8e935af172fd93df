"""Rules that a model might go by, from its predictions and from single attributes."""

from collections.abc import Iterator

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language, extremes, roundest
from gnnvet.ilp.learner import learn
from gnnvet.ilp.search import Search
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation.lab import Lab

_NODES, _PAIRS = 50_000, 150_000
_LIFTS = (0.25, 0.75)
"""Broad rules find a concept that only adds evidence, and precise ones tell two reasons apart."""


def prediction_rules(lab: Lab, language: Language, graphs: Array) -> Iterator[Rule]:
    """Rules for each class that the model predicts."""
    graphs, data = lab.rng("predictions").permutation(graphs), lab.dataset.graphs
    pairs = data.sizes**2 if language.all_pairs else np.diff(data.edge_ptr)
    fitting = (np.cumsum(data.sizes[graphs]) <= _NODES) & (np.cumsum(pairs[graphs]) <= _PAIRS)
    graphs = np.sort(graphs[: max(fitting.sum(), 20)])
    search = Search(Examples.whole(lab.matcher, language, graphs), max_variables=3 if language.all_pairs else 4)
    predicted = lab.model.probabilities[graphs].argmax(axis=1)
    for target in np.unique(predicted):
        for lift in _LIFTS:
            yield from learn(search, predicted == target, lift=lift, max_rules=4, strict=False).rules


def single_conditions(lab: Lab, language: Language, graphs: Array) -> Iterator[Rule]:
    """Each value of each category, each ring, and for each number the thresholds that best follow the predictions."""
    literals, facts = (*language.on_nodes, *language.on_pairs), lab.codec.facts
    yield from (Rule((literal,)) for literal in literals if literal.kind in (Kind.VALUE, Kind.RING))
    centred = lab.model.probabilities[graphs] - lab.model.probabilities[graphs].mean(axis=0)
    for name, variables in dict.fromkeys((lit.name, lit.variables) for lit in literals if lit.kind is Kind.COMPARE):
        for op, values in zip(("<", ">="), extremes(facts.values(name), facts.owner(name), len(facts)), strict=True):
            order = np.argsort(values[graphs], kind="stable")
            ordered, below = values[graphs][order], np.arange(1, len(order))
            gap = np.abs(centred[order].cumsum(axis=0)[:-1]).max(axis=1) / np.sqrt(below * below[::-1])
            gap *= (ordered[:-1] < ordered[1:]) & np.isfinite(ordered[:-1]) & np.isfinite(ordered[1:])
            if gap.any():
                threshold = roundest(*ordered[gap.argmax() : gap.argmax() + 2])
                yield Rule((Literal(Kind.COMPARE, name, variables, threshold, op),))


def follows_size(lab: Lab, graphs: Array) -> int | None:
    """The class that the model gives to larger graphs, if there is one."""
    sizes, probabilities = lab.dataset.graphs.sizes[graphs].astype(float), lab.model.probabilities[graphs]
    spread = sizes.std() * probabilities.std(axis=0)
    correlation = (sizes - sizes.mean()) @ probabilities / len(sizes) / np.where(spread > 0, spread, np.inf)
    return int(correlation.argmax()) if correlation.max() > 0.25 else None
