"""Compares explainers. Interventions say what the model uses, so a fault can be laid at the model or the explainer."""

from collections.abc import Mapping, Sequence

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.relevance import Relevance
from gnnvet.ilp.learner import LIFT, beats_chance
from gnnvet.logic.rules import Rule
from gnnvet.logic.subsumption import subsumes
from gnnvet.progress import Track
from gnnvet.validation.board import Guard
from gnnvet.validation.branches import EXPECTATIONS, Branch, Sample, Source
from gnnvet.validation.comparison import kappa
from gnnvet.validation.concepts import Claim
from gnnvet.validation.examination import Examination, findings
from gnnvet.validation.intervals import bounds
from gnnvet.validation.interventions import Judged
from gnnvet.validation.lab import Lab
from gnnvet.validation.results import Blame, ConceptResult, Estimate, ExplainerResult, Role, Verdict
from gnnvet.validation.subgraphs import Ranking
from gnnvet.validation.trials import Setting

_DELETED, _DRAWS = 0.2, 4
_AGREES, _MISSES = 0.05, 0.2
"""The agreement with the expectations must be surely above the one, or surely below the other."""


def confirm_rules(
    lab: Lab, branches: Sequence[Branch], judged: Sequence[Judged], test: Array, track: Track
) -> dict[tuple[Rule, int], bool]:
    """For each rule A and its class: whether breaking it in the test part surely lowers that class's probability."""
    rules = list(
        dict.fromkeys((rule, b.target) for b in branches if b.source != EXPECTATIONS for rule in b.theory.rules)
    )
    used = (j.claim for j in judged if any(condition.verdict is Verdict.USED for condition in j.finding.conditions))
    guards = [Guard(claim.name, pattern) for claim in used for pattern in claim.patterns]

    def examination(rule: Rule, target: int) -> Examination:
        # A rule that is kin to a concept that the model uses cannot be broken while that stays whole.
        spared = [g.soft() if subsumes(rule, g.rule) or subsumes(g.rule, rule) else g for g in guards]
        claim, graphs = Claim("", rule, target=target), np.flatnonzero(test)
        return Examination(lab, claim, Role.DISCOVERED, spared, graphs, 4 * len(rule), (Setting.AS_IS,))

    tested = [(rule, target) for rule, target in rules if rule.conditions()]
    results = findings([examination(rule.conditions(), target) for rule, target in tested], track, "Confirming rules A")
    sure = (any(condition.verdict is Verdict.USED for condition in finding.conditions) for finding in results)
    return dict.fromkeys(rules, False) | dict(zip(tested, sure, strict=True))


def faithfulness(lab: Lab, sample: Sample, relevance: Relevance) -> Estimate:
    """A node's relevance includes the mean of its edges'. The most relevant fifth is deleted, and a random fifth."""
    graphs, rng, relevance = sample.codec.graphs, lab.rng("faithfulness"), relevance.normalised()
    ends, count = graphs.edge_index.ravel(), len(graphs.node_graph)
    scores = relevance.nodes + np.bincount(ends, np.tile(relevance.edges, 2), count) / np.bincount(
        ends, None, count
    ).clip(1)
    wanted = np.minimum(np.ceil(_DELETED * graphs.sizes), graphs.sizes - 1)

    def left(cost: Array) -> Array:
        gone = np.isin(np.arange(count), cheapest(graphs.node_graph, cost, wanted))
        return lab.model.predict(graphs.without(gone))[np.arange(len(graphs)), sample.classes]

    random = np.mean([left(rng.random(count)) for _ in range(_DRAWS)], axis=0)
    gain = (random - left(scores.max() - scores + 1e-9 * rng.random(count))).clip(-1, 1)
    unit = np.unique(sample.groups, return_inverse=True)[1]
    means = np.bincount(unit, gain) / np.bincount(unit)
    value, low, high = (round(float(x), 4) + 0.0 for x in (means.mean(), *bounds(means)))
    return Estimate(value=value, low=low, high=high)


def _survivors(branches: Sequence[Branch], sample: Sample, ranking: Ranking) -> int:
    """How many rules pick out the more relevant test sub-graphs of another ranking as well as a rule must."""
    found = 0
    for branch in branches:
        other, units = ranking.take(branch.numbers), sample.groups[branch.subgraphs.graph]
        for cover in branch.theory.covered:
            rows = cover & branch.test & other.ranked
            surplus = other.positive - other.chance
            lifted = surplus[rows].sum() >= LIFT * (1 - other.chance[rows]).sum()
            found += bool(lifted and beats_chance(rows, surplus, units, 1))
    return found


def diagnosis(
    concepts: Sequence[ConceptResult], faithful: bool, agreement: Estimate | None
) -> tuple[Blame | None, str]:
    verdicts = {concept.verdict for concept in concepts if concept.role is Role.EXPECTED}
    missed = verdicts & {Verdict.UNUSED, Verdict.PARTLY_USED, Verdict.OPPOSED}
    agrees = agreement is not None and agreement.low > _AGREES
    if missed:
        if agrees:
            return Blame.BOTH, "The model is wrong, and this explainer hides it: it points to what you expect."
        if faithful:
            return Blame.MODEL, "The model is wrong. This explainer is right to point elsewhere."
        return Blame.BOTH, "The model is wrong, and this explainer is not surely better than random."
    if verdicts == {Verdict.USED} and agreement is not None:
        if agrees:
            return Blame.NEITHER, "The model uses what you expect, and this explainer shows it."
        if agreement.high < _MISSES:
            return Blame.EXPLAINER, "The explainer is wrong: it misses what you expect, although the model uses that."
    if faithful:
        return None, "It points to what the model needs."
    return Blame.EXPLAINER, "It is not surely better than random."


def audit(
    lab: Lab,
    sample: Sample,
    sources: Sequence[Source],
    expected: Relevance,
    branches: Sequence[Branch],
    confirmed: Mapping[tuple[Rule, int], bool],
    concepts: Sequence[ConceptResult],
) -> list[ExplainerResult]:
    rankings = {source.relevance.source: sample.ranking(source.relevance) for source in sources}
    wanted, sizes, units = sample.ranking(expected), sample.subgraphs.sizes, sample.groups[sample.subgraphs.graph]

    def agreement(one: Ranking, other: Ranking, rows: Array, resamples: int = 0) -> Estimate | None:
        return kappa(one.positive[rows], other.positive[rows], sizes[rows], units[rows], lab.rng("audit"), resamples)

    def between(one: Ranking, other: Ranking | None) -> float | None:
        found = None if other is None else agreement(one, other, one.ranked & other.ranked)
        return None if found is None else found.value

    results = []
    for relevance, *others in sources:
        name, ranking = relevance.source, rankings[relevance.source]
        reseeded, randomised = (None if other is None else sample.ranking(other) for other in others)
        own = [branch for branch in branches if branch.source == name]
        rules = [(rule, branch.target) for branch in own for rule in branch.theory.rules]
        faithful, agrees = faithfulness(lab, sample, relevance), agreement(ranking, wanted, wanted.ranked, 400)
        wrong, sentence = diagnosis(concepts, faithful.low > 0, agrees)
        results.append(
            ExplainerResult(
                source=name,
                faithfulness=faithful,
                rules=len(rules),
                confirmed=sum(confirmed[rule] for rule in rules),
                with_expectations=agrees,
                with_others={other: between(ranking, theirs) for other, theirs in rankings.items() if other != name},
                across_seeds=between(ranking, reseeded),
                with_random_weights=between(ranking, randomised),
                surviving=None if randomised is None else _survivors(own, sample, randomised),
                wrong=wrong,
                diagnosis=sentence,
            )
        )
    return results
