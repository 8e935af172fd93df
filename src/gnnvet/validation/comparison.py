"""Sets the explainer's rules (A) beside the expectations' (B): by logic, and by what they cover."""

from collections.abc import Mapping, Sequence

import numpy as np

from gnnvet.arrays import Array
from gnnvet.logic.rules import Rule
from gnnvet.logic.subsumption import equivalent, subsumes
from gnnvet.validation.accuracy import balanced_accuracy
from gnnvet.validation.branches import Branch
from gnnvet.validation.results import Comparison, Estimate

_RESAMPLES = 400


def status_in(rule: Rule, others: Sequence[Rule]) -> str:
    """How the other rules have this one."""
    if any(equivalent(rule, other) for other in others):
        return "matched"
    if any(subsumes(other, rule) for other in others):
        return "generalised"
    return "specialised" if any(subsumes(rule, other) for other in others) else "missing"


def _tallies(a: Array, b: Array, strata: Array, units: Array) -> Array:
    units, strata = (np.unique(codes, return_inverse=True)[1] for codes in (units, strata))
    sums = np.zeros((units.max() + 1, strata.max() + 1, 4))
    np.add.at(sums, (units, strata), np.stack([np.ones(len(a)), a, b, a != b], axis=1))
    return sums


def _kappas(tallies: Array) -> Array:
    total, in_a, in_b, differing = np.moveaxis(tallies, -1, 0)
    by_chance = (in_a + in_b - 2 * in_a * in_b / total.clip(1)).sum(axis=1)
    return np.where(by_chance > 1e-9, 1 - differing.sum(axis=1) / by_chance.clip(1e-9), 0.0)


def cohen(a: Array, b: Array, strata: Array) -> float:
    """Cohen's kappa, with chance taken within each stratum."""
    return float(_kappas(_tallies(a, b, strata, np.zeros(len(a))))[0])


def kappa(
    a: Array, b: Array, strata: Array, units: Array, rng: np.random.Generator, resamples: int = _RESAMPLES
) -> Estimate | None:
    """The same with a 95% bootstrap interval over the units."""
    if not len(a):
        return None
    sums = _tallies(a, b, strata, units)
    weights = rng.multinomial(len(sums), np.full(len(sums), 1 / len(sums)), resamples + 1)
    weights[0] = 1
    values = _kappas(np.einsum("ru,usk->rsk", weights, sums))
    value, low, high = (
        round(float(x), 4) + 0.0 for x in (values[0], *np.quantile(values[-resamples:], (0.025, 0.975)))
    )
    return Estimate(value=value, low=low, high=high)


def _balanced_accuracy(predicted: Array, truth: Array) -> float | None:
    if truth.all() or not truth.any():
        return None
    return round(balanced_accuracy(predicted, truth), 4)


def compare(
    a: Branch,
    b: Branch,
    names: Mapping[tuple[Branch, Rule], str],
    concepts: Sequence[Rule],
    supports: str,
    groups: Array,
    rng: np.random.Generator,
) -> Comparison:
    """On the test sub-graphs that both branches rank. A rule of A is also expected if it is kin to a concept."""
    both = a.test & a.ranking.ranked & b.ranking.ranked
    strata, units = a.subgraphs.sizes[both], groups[a.subgraphs.graph[both]]
    wanted = [*b.theory.rules, *concepts]
    return Comparison(
        source=a.source,
        supports=supports,
        rules_b={names[b, rule]: status_in(rule, a.theory.rules) for rule in b.theory.rules},
        rules_a={names[a, r]: "extra" if status_in(r, wanted) == "missing" else "expected" for r in a.theory.rules},
        subgraphs=int(both.sum()),
        agreement=kappa(a.covered[both], b.covered[both], strata, units, rng),
        ranking_agreement=kappa(a.ranking.positive[both], b.ranking.positive[both], strata, units, rng),
        a_predicts_b=_balanced_accuracy(a.covered[both], b.ranking.positive[both]),
        b_predicts_a=_balanced_accuracy(b.covered[both], a.ranking.positive[both]),
    )
