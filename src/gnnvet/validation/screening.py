"""A quick look at a rule on a few graphs: which class it supports, and which of its conditions matter."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.matching import TooCostlyError
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.logic.subsumption import symmetric
from gnnvet.progress import Track, silent
from gnnvet.validation.attempts import QUICK
from gnnvet.validation.board import Guard
from gnnvet.validation.edits import edits_for
from gnnvet.validation.facets import Facet
from gnnvet.validation.lab import Lab
from gnnvet.validation.trials import REACH, Context, Plan, Setting, Trial, must_entangle

PORTIONS = (48, 144)
LEAST_GRAPHS = 8
_WEAK = 0.1
"""A condition with less than this share of the strongest one's effect is not part of the concept."""


@dataclass(frozen=True, eq=False)
class Screening:
    rule: Rule
    setting: Setting
    target: int
    effects: dict[Literal, float]
    """For the conditions that could be tested."""

    @property
    def strongest(self) -> float:
        return max(self.effects.values(), default=0.0)

    @property
    def weakest(self) -> float:
        return min(self.effects.values(), default=0.0)

    def reduced(self, margin: float) -> list[Rule]:
        """What is left without the conditions that do nothing: a rule for each connected part."""
        least = max(margin, _WEAK * self.strongest)
        # A direction that cannot be broken holds one way round or the other, and says nothing.
        effects = {lit: self.effects.get(lit, least * (lit.kind is not Kind.DIRECTION)) for lit in self.rule.literals}
        kept = Rule(tuple(literal for literal, effect in effects.items() if effect >= least))
        if self.strongest < 1.5 * margin:
            return []
        tested = [part for part in _connected(kept) if not self.effects.keys().isdisjoint(part.literals)]
        return [self.rule] if sum(map(len, tested)) == len(self.rule) else [part.tidy() for part in tested]


def parts(rule: Rule) -> list[Rule]:
    return [part.tidy() for part in _connected(rule)]


def _connected(rule: Rule) -> list[Rule]:
    groups: list[set[str]] = []
    for literal in (literal for literal in rule.literals if not literal.body):
        touching = [group for group in groups if group & set(literal.variables)]
        groups = [group for group in groups if group not in touching] + [set(literal.variables).union(*touching)]
    return [Rule(tuple(lit for lit in rule.literals if group.issuperset(lit.variables))) for group in groups]


class Request(NamedTuple):
    rule: Rule
    guards: tuple[Guard, ...]
    setting: Setting = Setting.AS_IS
    gentle: bool = True


def screenings(
    lab: Lab, graphs: Array, requests: Sequence[Request], track: Track = silent, description: str = ""
) -> list[Screening]:
    """Each is a piece of work. A rule that is too costly to match has no effects."""
    results = map(json.loads, lab.map(_screened, [(graphs, request) for request in requests], track, description))
    return [
        Screening(request.rule, request.setting, target, {request.rule.literals[i]: effect for i, effect in effects})
        for request, (target, effects) in zip(requests, results, strict=True)
    ]


def _screened(lab: Lab, graphs: Array, request: Request) -> bytes:
    try:
        found = _screen(lab, graphs, *request)
    except TooCostlyError:
        return b"[0, []]"
    return json.dumps(
        [found.target, [(found.rule.literals.index(lit), e) for lit, e in found.effects.items()]]
    ).encode()


def _screen(lab: Lab, graphs: Array, rule: Rule, guards: Sequence[Guard], setting: Setting, gentle: bool) -> Screening:
    """Edits that keep the counts come first. Other edits, and more graphs, settle the conditions in doubt."""
    context = Context(lab, setting, Facet.of(rule), graphs, guards, PORTIONS)
    if not context.portions:
        return Screening(rule, setting, 0, {})

    def begin(literal: Literal, keeping: bool) -> list[Trial]:
        edits = (edit for edit in edits_for(literal, rule, lab.codec.schema) if edit.keeps_counts == keeping)
        started = [Trial(context, Plan(edit, literal, gentle=gentle), context.rng, QUICK) for edit in edits]
        for trial in started:
            trial.extend()
        entangled = must_entangle(started)
        return [trial for trial in started if trial.graphs(entangled) >= LEAST_GRAPHS and trial.reach >= REACH]

    def estimate(group: list[Trial]) -> Array:
        """For each class the largest effect of any edit, and in a second row the most that it could well be."""
        entangled = must_entangle(group)
        values, errors = np.stack([trial.estimate(entangled) for trial in group if trial.graphs(entangled)], axis=1)
        return np.stack([values.max(axis=0), (values + 1.5 * errors).max(axis=0)])

    trials: dict[Literal, list[Trial]] = {}
    estimates: dict[Literal, Array] = {}
    for literal in sorted(rule.literals, key=lambda literal: bool(literal.body)):
        twin = next((other for other in trials if symmetric(rule, other, literal)), None)
        # What a pattern forbids can only matter if the pattern does.
        futile = literal.body and all(values.max() < lab.margin for values, _ in estimates.values())
        if not futile and (found := trials[twin] if twin else begin(literal, True) or begin(literal, False)):
            trials[literal], estimates[literal] = found, estimate(found)
    totals = sum((values.clip(0) for values, _ in estimates.values()), np.zeros(lab.model.probabilities.shape[1]))
    target = int(totals.argmax())
    if len(rule) > 1 and any(values[target] > 2 * lab.margin for values, _ in estimates.values()):
        for literal, group in trials.items():
            estimates[literal] = estimate(group)
            value, most = estimates[literal][:, target]
            if value < 1.5 * lab.margin and most > lab.margin / 2:
                group += begin(literal, False) if group[-1].edit.keeps_counts else []
                for trial in group:
                    if not trial.exhausted:
                        trial.extend()
                estimates[literal] = estimate(group)
    # A condition that cannot be broken alone has no effect of its own, beside one that can.
    alone = [literal for literal, group in trials.items() if not must_entangle(group)] or list(trials)
    return Screening(rule, setting, target, {lit: float(estimates[lit][0, target]) * (lit in alone) for lit in trials})
