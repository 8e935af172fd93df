"""A quick look at a rule on a few graphs: which class it supports, and which of its conditions matter."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation.attempts import QUICK
from gnnvet.validation.board import Guard
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.edits import Edit, edits_for
from gnnvet.validation.lab import Lab
from gnnvet.validation.trials import Context, Setting, Trial, must_entangle

GRAPHS = 48
LEAST_GRAPHS = 8
_WEAK = 0.15
"""A condition with less than this share of the strongest one's effect is not part of the concept."""


@dataclass(frozen=True, eq=False)
class Screening:
    rule: Rule
    setting: Setting
    target: int
    effects: dict[Literal, dict[Edit, float]]
    """For the conditions that could be tested."""

    @property
    def strongest(self) -> float:
        return max((max(by_edit.values()) for by_edit in self.effects.values()), default=0.0)

    @property
    def weakest(self) -> float:
        return min((max(by_edit.values()) for by_edit in self.effects.values()), default=0.0)

    def reduced(self, margin: float) -> list[Rule]:
        """What is left without the conditions that do nothing: a rule for each connected part."""
        least, kept = max(margin, _WEAK * self.strongest), []
        for literal in self.rule.literals:
            by_edit = self.effects.get(literal)
            if by_edit is None or max(by_edit.values()) >= least:
                any_edge = literal.on_edge and by_edit is not None and by_edit.get(Edit.SWAP, least) < least / 2
                kept.append(Literal(Kind.EDGE, "edge", literal.variables) if any_edge else literal)
        if kept == list(self.rule.literals) and self.effects:
            return [self.rule]
        return parts(Rule(tuple(dict.fromkeys(kept)))) if self.strongest >= least else []


def parts(rule: Rule) -> list[Rule]:
    groups: list[set[str]] = []
    for literal in rule.literals:
        touching = [group for group in groups if group & set(literal.variables)]
        groups = [group for group in groups if group not in touching] + [set(literal.variables).union(*touching)]
    return [Rule(tuple(lit for lit in rule.literals if lit.variables[0] in group)).tidy() for group in groups]


def screen(
    lab: Lab, rule: Rule, graphs: Array, guards: Sequence[Guard], setting: Setting = Setting.AS_IS, gentle: bool = True
) -> Screening:
    context = Context(lab, setting, rule, graphs, guards, (GRAPHS,))
    classes = range(lab.model.probabilities.shape[1])

    def run(literal: Literal, edits: list[Edit]) -> dict[Edit, Array]:
        trials = [
            Trial(context, edit, Breaker(lab.workshop, rule, literal, edit, guards, gentle), context.rng, QUICK)
            for edit in edits
            if context.portions
        ]
        for trial in trials:
            trial.extend()
        entangled = must_entangle(trials)
        usable = (trial for trial in trials if trial.graphs(entangled) >= LEAST_GRAPHS)
        return {trial.edit: np.array([trial.estimate(c, entangled) for c in classes]) for trial in usable}

    effects = {}
    for literal in rule.literals:
        edits = edits_for(literal, rule, lab.codec.schema)
        found = run(literal, [e for e in edits if e.keeps_counts]) or run(
            literal, [e for e in edits if not e.keeps_counts]
        )
        if found:
            effects[literal] = found
    totals = np.zeros(len(classes)) + sum(
        np.max(list(by_edit.values()), axis=0).clip(0) for by_edit in effects.values()
    )
    target = int(totals.argmax())
    by_target = {lit: {edit: float(v[target]) for edit, v in by_edit.items()} for lit, by_edit in effects.items()}
    return Screening(rule, setting, target, by_target)
