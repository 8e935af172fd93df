"""Simple properties of the graphs that predict the label with no model at all. A model may well have taken to them."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.phrases import plural, word
from gnnvet.logic.rules import Kind, Literal
from gnnvet.validation.results import Predictor

_LEAST_AUC, _LEVEL, _SHOWN, _CLASSES = 0.65, 0.01, 5, 12


def _properties(facts: Facts) -> Iterator[tuple[str, str, Array]]:
    """Each with the attribute that it belongs to, and its value in each graph."""
    schema, nodes, words = facts.schema, f"{facts.schema.noun}s", vocabulary(facts.schema)
    yield "graph_size", f"the number of {nodes}", facts.sizes
    yield "edge_count", f"the number of edges for each {schema.noun}", facts.link_counts / facts.sizes
    for name in (*schema.node_names, *schema.edge_names):
        values, owner, things = facts.values(name), facts.owner(name), nodes if name in schema.nodes else "edges"
        attribute, total = schema.attribute(name), np.bincount(owner, minlength=len(facts)).clip(1)
        if attribute.categorical:
            for code in np.unique(values[values >= 0]):
                count, which = np.bincount(owner[values == code], minlength=len(facts)), attribute.values[int(code)]
                literal = Literal(Kind.VALUE, name, ("A",) if name in schema.nodes else ("A", "B"), which)
                yield name, f"the number of {plural(literal, words)}", count
                yield name, f"the share of {plural(literal, words)}", count / total
        elif len(values):
            yield name, f"the mean {word(name)} of the {things}", np.bincount(owner, values, len(facts)) / total
            for extreme, combine, start in (
                ("largest", np.maximum, values.min()),
                ("smallest", np.minimum, values.max()),
            ):
                combine.at(found := np.full(len(facts), start), owner, values)
                yield name, f"the {extreme} {word(name)} of the {things}", found


def _ranked(values: Array, positive: Array) -> tuple[Array, Array, Array]:
    """The different values, and the share of each side that has each."""
    distinct, place = np.unique(values.round(9), return_inverse=True)
    own, other = (
        np.bincount(place[side], minlength=len(distinct)) / max(side.sum(), 1) for side in (positive, ~positive)
    )
    return distinct, own, other


def _cut(values: Array, positive: Array) -> float:
    distinct, own, other = _ranked(values, positive)
    return float(distinct[(np.cumsum(other) - other - np.cumsum(own) + own).argmax()])


def predictors(facts: Facts, labels: Array | None, test: Array) -> list[Predictor]:
    """The best few, one for each attribute, and always the size if it tells anything.

    The threshold is chosen on each half in turn, and scored on the other.
    """
    if labels is None:
        return []
    known, best = labels >= 0, dict[str, Predictor]()
    labels, test = labels[known], test[known]
    classes = np.argsort(-np.bincount(labels), kind="stable")[: min(len(np.unique(labels)), _CLASSES)]
    properties = list(_properties(facts))
    sure = -NormalDist().inv_cdf(_LEVEL / len(properties) / len(classes))
    for (attribute, english, everywhere), target in ((p, target) for p in properties for target in classes):
        values, positive = everywhere[known].astype(np.float64), labels == target
        _, own, other = _ranked(values, positive)
        auc = float(own @ (np.cumsum(other) - other / 2))
        by_chance = np.sqrt((1 / positive.sum() + 1 / max((~positive).sum(), 1)) / 12)
        if auc >= max(_LEAST_AUC, 0.5 + sure * by_chance) and (attribute not in best or auc > best[attribute].auc):
            halves = (test, ~test) if test.any() and not test.all() else (test | True,) * 2
            cuts = [_cut(values[half], positive[half]) for half in halves]
            above = values.round(9) >= np.where(test, cuts[1], cuts[0])
            best[attribute] = Predictor(
                name=attribute,
                english=english,
                supports=facts.schema.classes[target],
                threshold=float(f"{_cut(values, positive):.4g}"),
                auc=round(auc, 4),
                balanced_accuracy=round(float(above[positive].mean() + (~above[~positive]).mean()) / 2, 4),
            )
    ranked = sorted(best.values(), key=lambda found: -found.auc)
    return [found for i, found in enumerate(ranked) if i < _SHOWN or found.name == "graph_size"]
