"""The upper branch of the paper's Fig. 1: rules A from an explainer, set beside rules B from the human."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from gnnvet.arrays import Array
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter, adapted
from gnnvet.gnn.noise import has_weights, noisy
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

    with adapted(model, stage.graphs, seed=seed) as adapter:
        if adapter.probabilities.shape[1] != len(stage.schema.classes):
            raise InputError(f"the model tells {adapter.probabilities.shape[1]} classes apart, but figures have two")
        branch = _Branch(stage, comparers, adapter, explainer, seed, track)
        explained, ladder = branch.levels(human), list(branch.degraded(test))
    return UpperBranch(
        explainer=explainer, accuracy=ladder[0].accuracy, tested_on=test.name, levels=explained, by_accuracy=ladder
    )


class _Branch:
    def __init__(
        self, stage: Stage, comparers: Mapping[str, _Comparer], model: Adapter, explainer: str, seed: int, track: Track
    ) -> None:
        self.stage, self.comparers, self.model = stage, comparers, model
        self.explainer, self.seed, self.track = explainer, seed, track
        self.totals = {way: stage.totals(way, explainer, model, seed, track) for way in WAYS}

    def _normalised(self, totals: Mapping[str, Array]) -> dict[str, Array]:
        return {name: normalised(totals[name], comparer.level) for name, comparer in self.comparers.items()}

    def levels(self, human: Mapping[str, Sequence[Split]]) -> dict[str, ExplainedLevel]:
        stage, slow = self.stage, any(comparer.level.aleph for comparer in self.comparers.values())
        draws = range(self.seed + 1, self.seed + 1 + (_ALEPH_DRAWS if slow else _DRAWS))
        random = {way: [self._normalised(stage.totals(way, "random", self.model, d)) for d in draws] for way in WAYS}
        symmetric = self.model.probabilities[:, stage.schema.class_index("true")].round(4)
        scores = {way: self._normalised(self.totals[way]) for way in WAYS}
        return {
            name: ExplainedLevel(
                threshold=comparer.threshold,
                symmetric_probability={
                    CLASSES[not s]: symmetric[i] for i, (n, s, _) in enumerate(stage.figures) if n == name
                },
                shares=comparer.level.shares(self.totals["figure"][name]),
                ways={
                    w: comparer.way(scores[w][name], [d[name] for d in random[w]], human[name], f"a_{w}", self.track)
                    for w in WAYS
                },
                between_ways=comparer.between(*(scores[way][name] for way in WAYS)),
            )
            for name, comparer in self.comparers.items()
        }

    def degraded(self, test: Dataset) -> Iterator[Degraded]:
        comparers, intact = self.comparers, self._normalised(self.totals["figure"])
        human = {name: comparer.level.relevance for name, comparer in comparers.items()}
        for i, noise in enumerate(self.track((0.0, *NOISES * has_weights(self.model)), "Degrading the model")):
            with noisy(self.model, noise, self.seed):
                totals = self.stage.totals("figure", self.explainer, self.model, self.seed) if noise else None
                accuracy = score_model(self.model(test.graphs).argmax(axis=1), test.labels, None).balanced_accuracy
            own = intact if totals is None else self._normalised(totals)
            with_b, with_intact = (_pooled(comparers, own, others) for others in (human, intact))
            rules = {n: c.level.split(own[n], c.threshold, f"a_noise{i}").rules for n, c in comparers.items()}
            yield Degraded(
                noise=noise, accuracy=accuracy or 0, with_rules_b=with_b, with_intact_model=with_intact, rules=rules
            )
