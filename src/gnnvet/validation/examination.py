"""Examines one concept: tries every kind of edit on each condition, in more graphs and settings until it is sure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter

from gnnvet.arrays import Array
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.matching import TooCostlyError
from gnnvet.logic.english import condition_english
from gnnvet.logic.phrases import listed, word
from gnnvet.logic.rules import Kind, Literal, quote
from gnnvet.logic.subsumption import symmetric
from gnnvet.progress import Track, silent
from gnnvet.validation import verdicts
from gnnvet.validation.board import Guard
from gnnvet.validation.concepts import EDGES, Claim
from gnnvet.validation.derived import DEGREES, STRUCTURE
from gnnvet.validation.edits import Edit, edits_for
from gnnvet.validation.facets import Facet, facets
from gnnvet.validation.illustration import Illustrator
from gnnvet.validation.lab import BATCHES, Lab
from gnnvet.validation.results import ConditionResult, EditResult, Effect, Example, Role, Verdict
from gnnvet.validation.trials import REACH, Context, Plan, Setting, Specimen, Trial, must_entangle

TRIALS_PER_CONDITION = 4 + 2 * (len(Setting) - 1)
"""The most that one condition can get, which the intervals allow for."""
_WIDTH = 0.12


class Finding(NamedTuple):
    verdict: Verdict
    effect: Effect | None
    note: str
    conditions: list[ConditionResult]
    example: Example | None = None


def wording(claim: Claim, noun: str, on_edges: bool = False) -> tuple[str, str]:
    """A concept that is no rule, in the look of one and in English."""
    if claim.attribute is None:
        return "graph_size", f"the number of {noun}s"
    if claim.attribute == EDGES:
        return "edge_count", "the number of edges"
    arguments, owners = ("A, B", "edges") if on_edges else ("A", f"{noun}s")
    special = {"aromatic": f"which {owners} are aromatic", "bond": "the kinds of bond"}.get(claim.attribute)
    return f"{quote(claim.attribute)}({arguments}, _)", special or f"the {word(claim.attribute)} of the {owners}"


@dataclass(frozen=True, eq=False)
class Examination:
    lab: Lab
    claim: Claim
    role: Role
    guards: Sequence[Guard]
    graphs: Array
    tests: int
    settings: Sequence[Setting] = tuple(Setting)
    _specimens: dict[Effect | None, Specimen | None] = field(default_factory=dict)

    @property
    def _target(self) -> int | None:
        return None if self.role is Role.FORBIDDEN else self.claim.target

    def run(self) -> Finding:
        rule, lab = self.claim.rule, self.lab
        if rule is None:
            condition = self._wholesale()
            return Finding(
                condition.verdict, condition.effect, condition.note, [condition], self._example(condition.effect)
            )
        parts = facets(rule)
        if not any(lab.matcher.present(facet.holders)[self.graphs].any() for facet in parts):
            anywhere = lab.matcher.present(rule)[self.graphs].any()
            return Finding(Verdict.NOT_TESTED, None, f"{'Every' if anywhere else 'No'} graph holds it.", [])
        groups = [self._facet(facet) for facet in parts]
        counts_only = not all(
            verdicts.beyond_counts(group, lab.margin, any(literal.on_edge for literal in facet.conditions))
            for facet, group in zip(parts, groups, strict=True)
        )
        results = [condition for group in groups for condition in group]
        verdict, effect, note = verdicts.judge_concept(results, counts_only)
        return Finding(verdict, effect, note, results, self._example(effect))

    def _example(self, effect: Effect | None) -> Example | None:
        specimen, illustrator = (
            self._specimens.get(effect),
            Illustrator(self.lab.matcher, None, None, self.lab.dataset.captions),
        )
        return None if specimen is None else illustrator.example(specimen, self.claim.target)

    def _context(self, setting: Setting, facet: Facet | None, guards: Sequence[Guard]) -> Context:
        whole = self.lab.all_graphs and setting is Setting.AS_IS and self.role is not Role.DISCOVERED
        return Context(self.lab, setting, facet, self.graphs, guards, None if whole else BATCHES)

    def _facet(self, facet: Facet) -> list[ConditionResult]:
        rivals = (Guard("another alternative", other.pattern) for rival in facet.rivals for other in facets(rival))
        spared = (*self.guards, *(guard for guard in rivals if guard.rule != facet.pattern))
        contexts = cache(lambda setting, guards: self._context(setting, facet, guards))
        conditions = dict(self._conditions(facet, facet.conditions, partial(contexts, guards=spared)))
        if any(guard.yielding for guard in spared):
            guards = tuple(guard.soft() if guard.yielding else guard for guard in spared)
            conditions |= self._unspared(facet, conditions, partial(contexts, guards=guards))
        return list(conditions.values())

    def _unspared(
        self, facet: Facet, spared: dict[Literal, ConditionResult], contexts: Callable[[Setting], Context]
    ) -> dict[Literal, ConditionResult]:
        """A second look without the guards that may be the same concept in other words, and so hide its effect.

        It overrules an ignored condition only if then all are used, which a decoy that shares a part never is.
        """
        doubtful = [literal for literal, condition in spared.items() if condition.verdict is not Verdict.USED]
        doubtful.sort(key=lambda literal: spared[literal].verdict is not Verdict.UNUSED)
        untested = all(spared[literal].verdict is Verdict.NOT_TESTED for literal in doubtful)
        names, found = listed([guard.name for guard in self.guards if guard.yielding]), {}
        for literal, condition in replace(self, settings=self.settings[:1])._conditions(facet, doubtful, contexts):
            if condition.verdict not in (Verdict.USED, Verdict.NOT_TESTED) and not untested:
                return {}
            if condition.verdict is not Verdict.NOT_TESTED:
                note = f"{condition.note} It was tested without sparing {names}, which overlaps it.".strip()
                found[literal] = condition.model_copy(update={"note": note})
        return found

    def _conditions(
        self, facet: Facet, literals: Sequence[Literal], contexts: Callable[[Setting], Context]
    ) -> Iterator[tuple[Literal, ConditionResult]]:
        words = vocabulary(self.lab.codec.schema)
        found: dict[Literal, ConditionResult] = {}
        for literal in literals:
            twin = next((found[other] for other in found if symmetric(facet.pattern, other, literal)), None)
            texts = {"literal": str(literal), "english": condition_english(literal, words)}
            if facet.within is not None and len(facet.conditions) + len(facet.within.body) == 2:
                texts = {"literal": str(facet.within), "english": condition_english(facet.within, words)}
            elif facet.within is not None:
                texts["within"] = str(facet.within)
            found[literal] = (twin or self._condition(facet, literal, contexts)).model_copy(update=texts)
            yield literal, found[literal]

    def _condition(self, facet: Facet, literal: Literal, contexts: Callable[[Setting], Context]) -> ConditionResult:
        lab, rule, gentle = self.lab, facet.pattern, self.role is Role.DISCOVERED
        composite, size = len(facet.conditions) > 1, literal.kind is Kind.NODE and facet.spare

        def begin(setting: Setting, edits: Sequence[Edit]) -> list[Trial]:
            context = contexts(setting)
            trials = []
            for edit in edits if context.portions else ():
                trials.append(
                    Trial(context, Plan(edit, literal, gentle=gentle), lab.rng(str(rule), str(literal), edit, setting))
                )
                trials[-1].extend()
                while 0 < trials[-1].graphs(True) < verdicts.ENOUGH_GRAPHS and not trials[-1].exhausted:
                    trials[-1].extend()
            return trials

        trials = begin(Setting.AS_IS, [Edit.SHRINK] if size else edits_for(literal, rule, lab.codec.schema))
        # The few graphs in which the guards allow an edit may be unlike the rest. A discovery does not rest on them.
        if not any(t.reach >= REACH or (t.graphs(True) >= verdicts.ENOUGH_GRAPHS and not gentle) for t in trials):
            trials = []
        trials = [trial for trial in trials if trial.graphs(True)]
        entangled = must_entangle(trials)
        results = self._measure(trials, entangled, composite)
        # The other settings look for a sufficient reason that is hidden, and counts alone would not be one.
        edits = [trial.edit for trial in trials if trial.edit.keeps_counts] or [trial.edit for trial in trials]
        for setting in self.settings[1:]:
            if results and not self._settled(results, composite):
                results += self._measure(begin(setting, edits), entangled, composite)
        verdict, effect, note = verdicts.judge_condition(
            results,
            lab.margin,
            lambda result: self._stale(literal.attributes, Edit(result.edit)),
            composite=composite,
            signed=self._target is not None,
        )
        if entangled:
            note = f"{note} It cannot be broken apart from other conditions, so they were tested together.".strip()
        return ConditionResult(literal="", english="", verdict=verdict, effect=effect, note=note, edits=results)

    def _wholesale(self) -> ConditionResult:
        lab, name, schema = self.lab, self.claim.attribute, self.lab.codec.schema
        context, edit = (
            self._context(Setting.AS_IS, None, self.guards),
            {None: Edit.SHRINK, EDGES: Edit.DELETE}.get(name),
        )
        trial = Trial(context, Plan(edit or Edit.RESAMPLE, attribute=name or ""), lab.rng(name or "size"))
        trial.extend()
        results = self._measure([trial], False, False)
        verdict, effect, note = verdicts.judge_condition(
            results, lab.margin, lambda _: self._stale((name or "",), trial.edit)
        )
        if verdict is Verdict.USED and name in schema.editable and not schema.attribute(name).categorical:
            note = f"{note} {self._direction(name, context)}".strip()
        literal, english = wording(self.claim, schema.noun, name in schema.edges)
        return ConditionResult(
            literal=literal, english=english, verdict=verdict, effect=effect, note=note, edits=results
        )

    def _direction(self, name: str, context: Context) -> str:
        """Which class gains when all values of a number rise by half their standard deviation."""
        facts, step = context.stages(0)[0].matcher.facts, self.lab.codec.facts.values(name).std() / 2
        lower, higher = (self.lab.show(facts.with_values(name, facts.values(name) + way * step))[0] for way in (-1, 1))
        gains = np.nan_to_num(higher - lower)
        best = int(gains.mean(axis=0).argmax())
        if gains[:, best].mean() < max(self.lab.margin, np.abs(gains[:, best]).mean() / 2):
            return ""
        return f"Higher values count for {facts.schema.classes[best]}."

    def _settled(self, results: Sequence[EditResult], composite: bool) -> bool:
        """Whether an effect is sure; in a concept of several conditions, by an edit that keeps the counts."""
        keeping = [result for result in results if result.keeps_counts and composite]
        return any(verdicts.is_sure(result, self.lab.margin) for result in keeping or results)

    def _measure(self, trials: Sequence[Trial], entangled: bool, composite: bool) -> list[EditResult]:
        margin = self.lab.margin
        results = {trial: trial.result(self._target, self.tests, entangled) for trial in trials}
        while True:
            found = [result for result in results.values() if result is not None]
            undecided = [
                trial
                for trial, result in results.items()
                if result
                and not (trial.exhausted or verdicts.is_sure(result, margin) or verdicts.is_quiet(result, margin))
                # A discovery must only be confirmed, so there is no point in proving that it does nothing.
                and (self.role is not Role.DISCOVERED or result.effect.value > 1.3 * margin)
            ]
            if self._settled(found, composite):
                # The verdict is sure, but concepts are also weighed against each other by their strongest edit.
                trial, best = max(((t, r.effect) for t, r in results.items() if r), key=lambda pair: abs(pair[1].value))
                rough = best.high - best.low > _WIDTH and abs(best.value) > _WIDTH * 2
                undecided = [trial] if rough and not trial.exhausted else []
            if not undecided:
                self._specimens.update({result.effect: trial.specimen for trial, result in results.items() if result})
                return found
            for trial in undecided:
                trial.extend()
                results[trial] = trial.result(self._target, self.tests, entangled)

    def _stale(self, attributes: Sequence[str], edit: Edit) -> list[str]:
        touched = attributes
        if edit.structural:
            touched = (STRUCTURE,) if edit is Edit.REWIRE else (STRUCTURE, DEGREES)
        return sorted({feature for part in touched for feature in self.lab.derived.get(part, [])})


_STORED = TypeAdapter(Finding)


def findings(examinations: Sequence[Examination], track: Track = silent, description: str = "") -> list[Finding]:
    """Each is a piece of work, unless it takes all graphs: then its portions are. A discovery that is too costly to
    match is not tested."""
    if not examinations or (examinations[0].lab.all_graphs and examinations[0].role is not Role.DISCOVERED):
        return [examination.run() for examination in track(examinations, description)]
    pieces = [(e.claim, e.role, tuple(e.guards), e.graphs, e.tests, tuple(e.settings)) for e in examinations]
    return list(map(_STORED.validate_json, examinations[0].lab.map(_examined, pieces, track, description)))


def _examined(lab: Lab, claim: Claim, role: Role, *others: Any) -> bytes:
    try:
        finding = Examination(lab, claim, role, *others).run()
    except TooCostlyError as error:
        if role is not Role.DISCOVERED:
            raise
        finding = Finding(Verdict.NOT_TESTED, None, str(error), [])
    return _STORED.dump_json(finding)
