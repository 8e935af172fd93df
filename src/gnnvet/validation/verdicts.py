"""From measured effects to verdicts: for a condition, for a concept, and for the whole check."""

from collections.abc import Callable, Sequence

from gnnvet.logic.phrases import listed
from gnnvet.validation.edits import Edit
from gnnvet.validation.results import (
    ConceptResult,
    ConditionResult,
    EditResult,
    Effect,
    ModelResult,
    Outcome,
    Role,
    Verdict,
)
from gnnvet.validation.trials import Setting

ENOUGH_GRAPHS = 20

Judgement = tuple[Verdict, Effect | None, str]
Stale = Callable[[EditResult], list[str]]
"""Names the features that an edit leaves out of date."""


def is_sure(result: EditResult, margin: float) -> bool:
    return result.effect.low > margin or result.effect.high < -margin


def is_quiet(result: EditResult, margin: float) -> bool:
    return -margin < result.effect.low and result.effect.high < margin


def _all_quiet(results: Sequence[EditResult], margin: float) -> bool:
    """One kind of edit surely does nothing, and the others, which may reach fewer graphs, agree."""
    real = any(r.context == Setting.AS_IS and r.effect.graphs >= ENOUGH_GRAPHS for r in results)
    agree = all(abs(r.effect.value) < margin for r in results)
    return real and agree and any(is_quiet(r, margin) for r in results)


def beyond_counts(conditions: Sequence[ConditionResult], margin: float, on_edges: bool) -> bool:
    """Whether an edit that keeps the counts surely moves the model too, where a concept calls for one."""
    keeping = [(r, c.effect) for c in conditions for r in c.edits if r.keeps_counts and c.effect is not None]
    needed = len(conditions) > 1 and (on_edges or bool(keeping))
    return not needed or any(is_sure(r, margin) and r.effect.value * effect.value > 0 for r, effect in keeping)


def judge_condition(
    results: Sequence[EditResult], margin: float, stale: Stale, *, composite: bool = False, signed: bool = True
) -> Judgement:
    """``composite`` says that the concept has further conditions, so that counts alone do not make it used."""
    if not results:
        return Verdict.NOT_TESTED, None, "No valid edit breaks it while other concepts stay whole."
    sure = [result for result in results if is_sure(result, margin)]
    if _all_quiet(results, margin):
        return _no_effect(results, margin, stale)
    keeping = [result for result in results if result.keeps_counts and not stale(result)]
    if composite and _all_quiet(keeping, margin) and (sure or signed):
        best = max(sure or results, key=lambda result: abs(result.effect.value))
        note = "Edits that keep the counts do nothing: the model goes by how often this occurs, not by where."
        return Verdict.PARTLY_USED, best.effect, note
    return _an_effect(results, sure, margin) if sure else _in_doubt(results, margin)


def _value_ignored(results: Sequence[EditResult], margin: float) -> bool:
    return _all_quiet([result for result in results if not Edit(result.edit).structural], margin)


def _an_effect(results: Sequence[EditResult], sure: Sequence[EditResult], margin: float) -> Judgement:
    best = max(sure, key=lambda result: max(result.effect.low, -result.effect.high))
    notes = []
    if all(result.context != Setting.AS_IS for result in sure):
        notes.append(f"It shows only {best.context}: the model has another reason as well.")
    if Edit(best.edit).structural and _value_ignored(results, margin):
        notes.append("The edge matters, but its value does not.")
    return Verdict.USED if best.effect.value > 0 else Verdict.OPPOSED, best.effect, " ".join(notes)


def _no_effect(results: Sequence[EditResult], margin: float, stale: Stale) -> Judgement:
    quiet = (result for result in results if is_quiet(result, margin))
    best = max(quiet, key=lambda r: (not stale(r), r.context == Setting.AS_IS, abs(r.effect.value)))
    if not stale(best):
        return Verdict.UNUSED, best.effect, ""
    note = (
        f"Breaking it does nothing, but {listed(stale(best))} seems derived from the edited part and may keep "
        "the concept alive. Give a rebuild function that recomputes it."
    )
    return Verdict.INCONCLUSIVE, best.effect, note


def _in_doubt(results: Sequence[EditResult], margin: float) -> Judgement:
    enough = min(ENOUGH_GRAPHS, max(result.effect.graphs for result in results))
    effect = max((r.effect for r in results if r.effect.graphs >= enough), key=lambda effect: abs(effect.value))
    near = margin / 2 < abs(effect.value) < 3 * margin
    why = f"The effect is too near the margin of {margin:g}" if near else "There are too few graphs or groups"
    return Verdict.INCONCLUSIVE, effect, f"{why} to be sure; more graphs that hold the concept would help."


def judge_concept(conditions: Sequence[ConditionResult], counts_only: bool) -> Judgement:
    """A concept has the effect of its strongest condition. ``counts_only``: no edit that keeps the counts is sure."""
    tested = [(c, c.effect) for c in conditions if c.effect is not None]
    if not tested:
        return Verdict.NOT_TESTED, None, "No valid edit breaks it."
    strongest = max((effect for _, effect in tested), key=lambda effect: abs(effect.value))
    verdicts = {condition.verdict for condition, _ in tested}
    phrases = {
        Verdict.USED: "uses",
        Verdict.PARTLY_USED: "only counts",
        Verdict.OPPOSED: "uses the wrong way round",
        Verdict.UNUSED: "ignores",
        Verdict.INCONCLUSIVE: "may or may not use",
    }
    literals = {verdict: [c.literal for c in conditions if c.verdict is verdict] for verdict in phrases}
    summary = f"The model {'; it '.join(f'{phrases[v]} {listed(names)}' for v, names in literals.items() if names)}."
    if verdicts in ({Verdict.USED}, {Verdict.OPPOSED}):
        if counts_only:
            note = (
                "Only edits that change the counts surely move the model, so it may only count. More graphs would help."
            )
            return Verdict.INCONCLUSIVE, strongest, note
        return verdicts.pop(), strongest, ""
    if verdicts == {Verdict.UNUSED}:
        return Verdict.UNUSED, strongest, ""
    if Verdict.PARTLY_USED in verdicts or len(verdicts - {Verdict.INCONCLUSIVE}) > 1:
        return Verdict.PARTLY_USED, strongest, summary
    advice = next(condition.note for condition in conditions if condition.verdict is Verdict.INCONCLUSIVE)
    return Verdict.INCONCLUSIVE, strongest, advice if len(verdicts) == 1 else f"{summary} {advice}"


def belongs(condition: ConditionResult, margin: float) -> bool:
    """Whether a discovery keeps a condition: it is untested, or surely matters and seems to clear the margin."""
    effect = condition.effect
    return effect is None or (condition.verdict is not Verdict.PARTLY_USED and effect.low > 0 and effect.value > margin)


def confirms(conditions: Sequence[ConditionResult], margin: float, on_edges: bool) -> bool:
    """Whether breaking a candidate surely clears the margin, and all its conditions belong to it."""
    cleared = any(condition.verdict is Verdict.USED for condition in conditions)
    if on_edges and len(conditions) == 1 and _value_ignored(conditions[0].edits, margin):
        return False  # The value of an edge only stands in for what is at its ends.
    return cleared and all(belongs(c, margin) for c in conditions) and beyond_counts(conditions, margin, on_edges)


def outweighs(discovery: Effect, expected: Sequence[ConceptResult], margin: float) -> bool | None:
    """Whether a discovery is surely stronger than every expected concept; None if it seems so but is not sure."""
    effects = [concept.effect for concept in expected if concept.effect is not None]
    if not effects or discovery.value <= max(effect.value for effect in effects) + margin:
        return False
    return discovery.low > max(effect.high for effect in effects) or None


def decide(
    concepts: Sequence[ConceptResult], model: ModelResult | None, doubtful: Sequence[str]
) -> tuple[Outcome, list[str]]:
    """The outcome of the check and its reasons. ``doubtful`` names discoveries that may outweigh the expectations."""
    failures, doubts = [], []
    named = [concept for concept in concepts if concept.role is not Role.DISCOVERED]
    if model is not None and model.balanced_accuracy is not None and not model.beats_chance:
        score = f"its balanced accuracy is {model.balanced_accuracy:.1%} on {model.graphs} graphs"
        if model.beats_chance is None:
            doubts.append(f"Too few graphs to tell whether the model beats chance: {score}.")
        else:
            failures.append(f"The model is no better than chance: {score}.")
    if model is None:
        reason = "Without a model nothing was confirmed: the rules describe the relevance, not what a model does."
        return Outcome.UNDECIDED if named else Outcome.EXPLORED, [reason]
    for concept in named:
        wanted = Verdict.USED if concept.role is Role.EXPECTED else Verdict.UNUSED
        undecided = (wanted, Verdict.INCONCLUSIVE, Verdict.NOT_TESTED)
        refuted = any(condition.verdict not in undecided for condition in concept.conditions)
        if concept.verdict is not wanted:
            state = concept.verdict.replace("_", " ")
            reason = f"The {concept.role} concept {concept.name} is {state}. {concept.note}".rstrip()
            (failures if refuted else doubts).append(reason)
    for concept in concepts:
        if concept.outweighs and not concept.allowed:
            failures.append(f"The discovery {concept.name} outweighs every expected concept: {concept.english}.")
        elif concept.name in doubtful and not concept.allowed:
            doubts.append(f"The discovery {concept.name} may outweigh every expected concept: {concept.english}.")
    if not named:
        found = sum(concept.verdict is Verdict.USED for concept in concepts)
        summary = f"interventions confirmed {found or 'no'} concept{'s' * (found > 1)} that the model uses"
        summary += f", and point to {len(concepts) - found} that more groups could confirm" * (len(concepts) > found)
        return Outcome.EXPLORED, [*failures, *doubts, f"With no expectations there is nothing to pass; {summary}."]
    if failures or doubts:
        return Outcome.FAILED if failures else Outcome.UNDECIDED, failures + doubts
    wishes = {Role.EXPECTED: "uses every expected concept", Role.FORBIDDEN: "uses no forbidden concept"}
    met = [text for role, text in wishes.items() if any(concept.role is role for concept in named)]
    return Outcome.PASSED, [f"The model {listed(met)}."]
