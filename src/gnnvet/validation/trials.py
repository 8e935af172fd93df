"""A trial applies one kind of edit to the graphs of one context, and measures what the model makes of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load

from gnnvet.arrays import Array
from gnnvet.datasets.graph_files import packed
from gnnvet.graphs.facts import Facts
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Literal, Rule
from gnnvet.validation.attempts import ENTANGLED, THOROUGH, Proposer, best_attempts
from gnnvet.validation.board import Guard
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.edits import Edit, edits_for
from gnnvet.validation.facets import Facet, facets
from gnnvet.validation.fulfilling import Fulfiller
from gnnvet.validation.insertion import Inserter
from gnnvet.validation.intervals import bounds
from gnnvet.validation.lab import BATCHES, Lab
from gnnvet.validation.results import EditResult, Effect
from gnnvet.validation.wholesale import Resampler, Shrinker, Thinner

REACH = 0.25
"""An edit that is valid in a smaller share of the graphs says little about the concept."""


class Setting(StrEnum):
    """A model may have two reasons that each suffice. Breaking one then shows only where the other is absent."""

    AS_IS = "as they are"
    ALONE = "with the other concepts broken"
    INSERTED = "with the concept inserted"


class Stage(NamedTuple):
    matcher: Matcher
    probabilities: Array


def proposer(breaker: Breaker) -> Proposer:
    """What makes a breaker's kind of edit."""
    if breaker.edit is Edit.SHRINK:
        return Shrinker(breaker.workshop, breaker.guards, breaker.facet.spare)
    return Fulfiller(breaker) if breaker.edit is Edit.FULFIL else breaker


@dataclass(frozen=True)
class Plan:
    """One kind of edit: of a condition of the context's facet, or else of an attribute or the size."""

    edit: Edit
    literal: Literal | None = None
    attribute: str = ""
    gentle: bool = False

    def proposer(self, context: "Context") -> Proposer:
        workshop, guards = context.lab.workshop, context.guards
        if context.facet is not None and self.literal is not None:
            return proposer(Breaker(workshop, context.facet, self.literal, self.edit, guards, self.gentle))
        if self.edit is Edit.RESAMPLE:
            return Resampler(workshop, self.attribute, guards)
        return Shrinker(workshop, guards) if self.edit is Edit.SHRINK else Thinner(guards)


def _beside(facet: Facet | None) -> list[Rule]:
    """The rest of a facet's concept, and the patterns in it, from which edits keep away."""
    rest = Rule(facet.beside if facet else ())
    return [rest, *dict.fromkeys(other.pattern for other in facets(rest))] if rest else []


class Context:
    """Graphs that hold a concept, prepared portion by portion and shared by all its trials."""

    def __init__(
        self,
        lab: Lab,
        setting: Setting,
        facet: Facet | None,
        graphs: Array,
        guards: Sequence[Guard],
        sizes: Sequence[int] | None = BATCHES,
    ) -> None:
        """Without ``sizes`` it takes every graph."""
        self.lab, self.setting, self.facet, self.others = lab, setting, facet, guards
        self.guards = [*guards, *(Guard("", rule, whole=True) for rule in _beside(facet))]
        self.rng = lab.rng(setting, str(facet and facet.holders))
        if facet is not None:
            graphs = graphs[lab.matcher.present(facet.holders)[graphs] != (setting is Setting.INSERTED)]
        if setting is Setting.ALONE:
            others = [lab.matcher.present(guard.rule)[graphs] for guard in guards if guard.firm]
            graphs = graphs[np.any(others, axis=0)] if others else graphs[:0]
        self.whole = sizes is None and len(graphs) > BATCHES[0]
        self.portions = (
            list(lab.pieces(self.rng.permutation(graphs)))
            if self.whole
            else lab.portions(graphs, self.rng, sizes or BATCHES)
        )
        self._stages: dict[int, list[Stage]] = {}

    def stages(self, portion: int) -> list[Stage]:
        if portion not in self._stages:
            prepared = map(self._prepare, self.lab.pieces(self.portions[portion]))
            self._stages[portion] = [stage for stage in prepared if stage is not None]
        return self._stages[portion]

    def _prepare(self, graphs: Array) -> Stage | None:
        lab, facts = self.lab, self.lab.codec.facts.take(graphs)
        if self.facet is None or self.setting is Setting.AS_IS:
            return Stage(Matcher(facts), lab.model.probabilities[graphs])
        if self.setting is Setting.INSERTED:
            facts = best_attempts(Matcher(facts), Inserter(lab.workshop, self.facet.pattern, self.guards), self.rng)[
                1
            ].edited
        else:
            before = facts
            for guard in self.others:
                facts = self._without(facts, guard.rule) if guard.firm else facts
            facts = facts.take(np.flatnonzero(self._others(facts) < self._others(before)))
        if self.facet.holders != self.facet.pattern and len(facts):
            facts = facts.take(np.flatnonzero(Matcher(facts).present(self.facet.holders)))
        if not len(facts):
            return None
        probabilities, rebuilt = lab.show(facts)
        valid = ~np.isnan(probabilities[:, 0]) & (rebuilt is None or rebuilt.present(self.facet.holders))
        return Stage(Matcher(facts.take(np.flatnonzero(valid))), probabilities[valid]) if valid.any() else None

    def _others(self, facts: Facts) -> Array:
        matcher = Matcher(facts)
        return np.sum([matcher.present(guard.rule) for guard in self.others if guard.firm], axis=0)

    def _without(self, facts: Facts, other: Rule) -> Facts:
        """Break another concept by whichever of its conditions can go while this one stays whole."""
        assert self.facet is not None
        own = [Guard("", rule, whole=True) for rule in (self.facet.pattern, *_beside(self.facet))]
        for literal in other.literals:
            holders = np.flatnonzero(Matcher(facts).present(other))
            for edit in edits_for(literal, other, facts.schema)[-1:] if len(holders) else ():
                breaker = proposer(Breaker(self.lab.workshop, Facet.of(other), literal, edit, own))
                index, proposal = best_attempts(Matcher(facts.take(holders)), breaker, self.rng)
                facts = facts.replaced(holders[index], proposal.edited)
        return facts


class Specimen(NamedTuple):
    """One graph before and after an edit, with the probabilities for both."""

    before: Facts
    after: Facts
    probabilities: Array
    pattern: Rule | None
    edit: Edit


class Sample(NamedTuple):
    """One row for each edited graph: class probabilities before, broken and in the control."""

    graph: Array
    before: Array
    broken: Array
    control: Array
    entangled: Array

    def where(self, keep: Array) -> "Sample":
        return Sample(*(column[keep] for column in self))

    def changes(self, target: int | None) -> tuple[Array, Array]:
        """What the class loses in the broken graph and in the control; without a class, any change."""
        broken, control = ((self.before - after).clip(-1, 1) for after in (self.broken, self.control))
        if target is None:
            return np.abs(broken).sum(axis=1) / 2, np.abs(control).sum(axis=1) / 2
        return broken[:, target], control[:, target]


def _typical(sample: Sample, sizes: Array) -> Array:
    """The row whose change is nearest to the mean, of a graph that is small enough to draw."""
    changes = sample.before - sample.broken
    unusual = np.abs(changes - changes.mean(axis=0)).sum(axis=1) + np.abs(sample.before - sample.control).sum(axis=1)
    return np.array([(unusual + 0.01 * (sizes - 20).clip(0)).argmin()])


def _cautious(raw: float, net: float) -> float:
    """Of the change against the unedited graph and against the control, the one nearer to 0; 0 if they disagree.

    A control can explain an effect away. It can never make one, as it would by hitting something else.
    """
    return sorted((0.0, raw, net))[1]


@dataclass(eq=False)
class Trial:
    context: Context
    plan: Plan
    rng: np.random.Generator
    rounds: Sequence[tuple[int, float]] = THOROUGH
    done: int = 0
    specimen: Specimen | None = None
    _samples: list[Sample] = field(default_factory=list)

    @property
    def edit(self) -> Edit:
        return self.plan.edit

    @property
    def exhausted(self) -> bool:
        return self.done == len(self.context.portions)

    @property
    def reach(self) -> float:
        """The share of the graphs so far for which the edit was valid."""
        return self.graphs(True) / len(np.unique(np.concatenate(self.context.portions[: self.done])))

    def extend(self) -> None:
        """Take the next portion of graphs, or all if the context is whole."""
        context = self.context
        self._take()
        if context.whole and self.graphs(True):
            rest = [(context.facet, tuple(context.others), self.plan, graphs) for graphs in context.portions[1:]]
            parts = (load(part) for part in context.lab.map(_sampled, rest))
            self._samples += [Sample(**part) for part in parts if part]
            self.done = len(context.portions)

    def _take(self) -> None:
        lab, rule = self.context.lab, self.context.facet.goal if self.context.facet else None
        for matcher, before in self.context.stages(self.done):
            index, (broken, control, penalty) = best_attempts(
                matcher, self.plan.proposer(self.context), self.rng, self.rounds
            )
            if not len(index):
                continue
            after, rebuilt = lab.show(Facts.concatenate([broken, control]))
            count = len(index)
            sample = Sample(broken.graph_origin, before[index], after[:count], after[count:], penalty >= ENTANGLED)
            kept = np.arange(count)
            if rebuilt is not None:
                valid = ~np.isnan(sample.broken + sample.control)[:, 0]
                kept = np.flatnonzero(valid & self._survived(matcher, index, rebuilt, rule))
            self._samples.append(sample := sample.where(kept))
            if self.specimen is None and self.rounds is THOROUGH and len(kept):
                row = _typical(sample, matcher.facts.sizes[index[kept]])
                edited = (broken if rebuilt is None or lab.dataset.rebuild else rebuilt.facts).take(kept[row])
                pattern, both = (
                    self.context.facet.pattern if self.context.facet else None,
                    np.vstack([sample.before[row], sample.broken[row]]),
                )
                self.specimen = Specimen(matcher.facts.take(index[kept[row]]), edited, both, pattern, self.edit)
        self.done += 1

    def _survived(self, before: Matcher, index: Array, rebuilt: Matcher, rule: Rule | None) -> Array:
        """The edits that are still what they were meant to be after derived features were rebuilt."""

        def pair(wanted: Rule) -> list[Array]:
            return np.split(rebuilt.present(wanted), 2)

        keep = np.ones(len(index), dtype=bool) if rule is None else ~pair(rule)[0] & pair(rule)[1]
        for guard in self.context.guards:
            if guard.firm:
                keep &= (np.array(pair(guard.rule)) == before.present(guard.rule)[index]).all(axis=0)
        return keep

    def sample(self, entangled: bool) -> Sample | None:
        """The edits so far; with ``entangled``, also those that broke further conditions."""
        if not self._samples:
            return None
        sample = Sample(*map(np.concatenate, zip(*self._samples, strict=True)))
        sample = sample.where(~sample.entangled | entangled)
        return sample if len(sample.graph) else None

    def graphs(self, entangled: bool) -> int:
        sample = self.sample(entangled)
        return 0 if sample is None else len(np.unique(sample.graph))

    def _unit_means(self, sample: Sample) -> Callable[[Array], Array]:
        unit = np.unique(self.context.lab.groups[sample.graph], return_inverse=True)[1]
        return lambda values: np.bincount(unit, values) / np.bincount(unit)

    def estimate(self, entangled: bool) -> tuple[Array, Array]:
        """The effect on each class, and its standard error: enough to rank candidates."""
        sample = self.sample(entangled)
        assert sample is not None
        means = self._unit_means(sample)
        changes = [tuple(map(means, sample.changes(target))) for target in range(sample.before.shape[1])]
        values = [_cautious(broken.mean(), (broken - control).mean()) for broken, control in changes]
        return np.array(values), np.array([broken.std() / np.sqrt(len(broken)) for broken, _ in changes])

    def result(self, target: int | None, tests: int, entangled: bool) -> EditResult | None:
        sample = self.sample(entangled)
        if sample is None:
            return None
        sign = self.context.facet.sign if self.context.facet and target is not None else 1
        broken, control = (sign * self._unit_means(sample)(change) for change in sample.changes(target))
        raw, net = ((values.mean(), *bounds(values, tests)) for values in (broken, (broken - control).clip(-1, 1)))
        value, low, high = (round(max(x, 0) if target is None else x, 4) + 0.0 for x in map(_cautious, raw, net))
        flipped = (sample.broken.argmax(axis=1) != sample.control.argmax(axis=1)).mean()
        return EditResult(
            edit=self.edit,
            context=self.context.setting,
            keeps_counts=self.edit.keeps_counts,
            effect=Effect(value=value, low=low, high=high, graphs=self.graphs(entangled), flipped=round(flipped, 4)),
            broken=round(broken.mean(), 4),
            control=round(control.mean(), 4),
        )


def _sampled(lab: Lab, facet: Facet | None, guards: Sequence[Guard], plan: Plan, graphs: Array) -> bytes:
    context = Context(lab, Setting.AS_IS, facet, graphs[:0], guards)
    context.portions = [graphs]
    trial = Trial(context, plan, lab.rng(str(facet), plan, int(graphs[0])))
    trial.extend()
    sample = trial.sample(True)
    return packed({} if sample is None else sample._asdict(), {})


def must_entangle(trials: Sequence[Trial]) -> bool:
    """Whether a condition can hardly ever be broken alone."""
    alone, any_way = (max((trial.graphs(entangled) for trial in trials), default=0) for entangled in (False, True))
    return alone < min(20, any_way / 2)
