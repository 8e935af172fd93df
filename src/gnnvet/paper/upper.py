"""The upper branch of the paper's Fig. 1: rules A from an explainer, set beside rules B from the human."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter, adapted
from gnnvet.gnn.noise import has_weights, noisy_copy
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema
from gnnvet.logic.rules import Rule
from gnnvet.paper.benchmark import CLASSES, reaches
from gnnvet.paper.explained import WAYS, Stage, normalised
from gnnvet.paper.language import general
from gnnvet.paper.results import Agreement, Baseline, BetweenWays, Degraded, ExplainedLevel, Split, UpperBranch, Way
from gnnvet.paper.sweep import Level
from gnnvet.progress import Track
from gnnvet.validation.accuracy import score_model
from gnnvet.validation.comparison import cohen, status_in

NOISES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)
"""On the weights, in standard deviations of each tensor."""
_DRAWS, _ALEPH_DRAWS, _FIGURES = 40, 4, 200


class _Comparer:
    """Compares sources of relevance on one level, at its suggested threshold."""

    def __init__(self, level: Level, threshold: float) -> None:
        self.level, self.threshold = level, threshold
        self._covers: dict[bytes, Array] = {}

    def outcome(self, relevance: Array) -> tuple[Array, Array]:
        """What the rules cover, and what they should."""
        positive = reaches(relevance, self.threshold)
        if positive.tobytes() not in self._covers:
            self._covers[positive.tobytes()] = self.level.covered(self.level.learn(relevance, self.threshold))
        return self._covers[positive.tobytes()], positive

    def agreement(self, one: Array, other: Array) -> Agreement:
        sizes = self.level.sizes
        pairs = zip(self.outcome(one), self.outcome(other), strict=True)
        return _agreement([cohen(a, b, strata) for a, b in pairs for strata in (np.zeros_like(sizes), sizes)])

    def way(self, relevance: Array, random: Sequence[Array], human: Sequence[Split], source: str, track: Track) -> Way:
        level = self.level
        splits = level.sweep(relevance, source, track)
        a, b = self._rules(splits), self._rules(human)
        draws = np.array([list(self.agreement(draw, level.relevance).model_dump().values()) for draw in random])
        high = np.quantile(draws, 0.95, axis=0, method="higher")
        return Way(
            splits=splits,
            rules_a={n: "extra" if status_in(r, list(b.values())) == "missing" else "expected" for n, r in a.items()},
            rules_b={name: status_in(rule, list(a.values())) for name, rule in b.items()},
            agreement=self.agreement(relevance, level.relevance),
            random=Baseline(mean=_agreement(draws.mean(axis=0)), high=_agreement(high), draws=len(draws)),
        )

    def _rules(self, splits: Sequence[Split]) -> dict[str, Rule]:
        rules = next(split.rules for split in splits if split.threshold == self.threshold)
        return {rule.name: general(self.level.rules[rule.name]) for rule in rules}

    def between(self, one: Array, other: Array) -> BetweenWays:
        figure = self.level.symmetric
        return BetweenWays(
            correlation=_correlation(one, other, figure),
            correlation_equal_size=_correlation(one, other, self.level.sizes),
            agreement=self.agreement(one, other),
        )


def _pooled(comparers: Mapping[str, _Comparer], one: Mapping[str, Array], other: Mapping[str, Array]) -> float:
    """The agreement of two sources' rules at equal size, over all levels."""
    a, b = (np.concatenate([c.outcome(side[name])[0] for name, c in comparers.items()]) for side in (one, other))
    strata = np.concatenate([1000 * i + comparer.level.sizes for i, comparer in enumerate(comparers.values())])
    return round(cohen(a, b, strata), 4) + 0.0


def _agreement(values: Sequence[float] | Array) -> Agreement:
    return Agreement(**{name: round(float(v), 4) + 0.0 for name, v in zip(Agreement.model_fields, values, strict=True)})


def _correlation(one: Array, other: Array, strata: Array) -> float:
    """Of ranks within strata: Kendall's tau-b over the pairs that share one."""
    peers = strata[:, None] == strata
    a, b = (np.sign((values[:, None] - values).round(9))[peers] for values in (one, other))
    return round(float(a @ b / (np.sqrt((a @ a) * (b @ b)) or 1)), 4) + 0.0


def upper_branch(
    levels: Mapping[str, Level],
    human: Mapping[str, Sequence[Split]],
    model: Callable[..., Any],
    explainer: str,
    schema: Schema,
    figures: Dataset | None,
    seed: int,
    track: Track,
) -> UpperBranch:
    comparers = {name: _Comparer(level, level.suggested) for name, level in levels.items() if level.suggested}
    if not comparers:
        raise InputError("no threshold splits the benchmark into two classes, so there are no rules B to compare with")
    stage = Stage({name: levels[name] for name in comparers}, schema)
    test = figures or as_dataset(
        generate("symmetry", _FIGURES, classes=("true", "false"), seed=seed + 2**63),
        schema,
        "newly generated symmetric and scattered figures",
    )

    def relevance(way: str, name: str, adapter: Adapter, seed: int) -> dict[str, Array]:
        return {n: normalised(totals, levels[n]) for n, totals in stage.totals(way, name, adapter, seed).items()}

    with adapted(model, stage.graphs, seed=seed) as adapter:
        if adapter.probabilities.shape[1] != len(stage.schema.classes):
            raise InputError(f"the model tells {adapter.probabilities.shape[1]} classes apart, but figures have two")
        totals = {way: stage.totals(way, explainer, adapter, seed, track) for way in WAYS}
        draws = range(seed + 1, seed + 1 + (_ALEPH_DRAWS if any(level.aleph for level in levels.values()) else _DRAWS))
        random = {way: [relevance(way, "random", adapter, draw) for draw in draws] for way in WAYS}
        symmetric = adapter.probabilities[:, stage.schema.class_index("true")].round(4)

    explained = {}
    for name, comparer in comparers.items():
        scores = {way: normalised(totals[way][name], levels[name]) for way in WAYS}
        explained[name] = ExplainedLevel(
            threshold=comparer.threshold,
            symmetric_probability={
                CLASSES[not s]: symmetric[i] for i, (n, s, _) in enumerate(stage.figures) if n == name
            },
            shares=levels[name].shares(totals["figure"][name]),
            ways={
                way: comparer.way(scores[way], [draw[name] for draw in random[way]], human[name], f"a_{way}", track)
                for way in WAYS
            },
            between_ways=comparer.between(*scores.values()),
        )

    def degraded() -> Iterator[Degraded]:
        intact = {name: normalised(totals["figure"][name], levels[name]) for name in comparers}
        for i, noise in enumerate(track((0.0, *NOISES * has_weights(model)), "Degrading the model")):
            with adapted(noisy_copy(model, noise, seed) if noise else model, stage.graphs, seed=seed) as adapter:
                own = relevance("figure", explainer, adapter, seed) if noise else intact
                accuracy = score_model(adapter(test.graphs).argmax(axis=1), test.labels, None).balanced_accuracy
            human_relevance = {name: levels[name].relevance for name in comparers}
            with_b, with_intact = (_pooled(comparers, own, others) for others in (human_relevance, intact))
            rules = {n: c.level.split(own[n], c.threshold, f"a_noise{i}").rules for n, c in comparers.items()}
            yield Degraded(
                noise=noise, accuracy=accuracy or 0, with_rules_b=with_b, with_intact_model=with_intact, rules=rules
            )

    ladder = list(degraded())
    return UpperBranch(
        explainer=explainer, accuracy=ladder[0].accuracy, tested_on=test.name, levels=explained, by_accuracy=ladder
    )
