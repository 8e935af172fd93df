"""The verdict in a few lines, for a terminal."""

import re
from collections.abc import Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from gnnvet.ilp.scorecard import NEVER
from gnnvet.report.document import table
from gnnvet.validation.results import (
    ClassRules,
    ConceptResult,
    ConditionResult,
    Estimate,
    Example,
    Findings,
    ModelResult,
    Outcome,
    Role,
    Verdict,
    WeightedRule,
)

HEADLINES = {
    Outcome.PASSED: "Passed",
    Outcome.FAILED: "Failed",
    Outcome.UNDECIDED: "Undecided",
    Outcome.EXPLORED: "Nothing to pass",
}
TONES = {Outcome.PASSED: "good", Outcome.FAILED: "bad", Outcome.UNDECIDED: "unsure", Outcome.EXPLORED: "plain"}
_STYLES = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow", "plain": "bold"}


def tone(concept: ConceptResult, verdict: Verdict) -> str:
    """Whether a verdict on a concept, or on one of its conditions, is good or bad news."""
    if verdict in (Verdict.INCONCLUSIVE, Verdict.NOT_TESTED):
        return "unsure"
    if concept.role is Role.DISCOVERED:
        return "bad" if concept.outweighs and not concept.allowed else "plain"
    return "good" if verdict is (Verdict.USED if concept.role is Role.EXPECTED else Verdict.UNUSED) else "bad"


def interval(estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    return "{:.2f} [{:.2f}, {:.2f}]".format(*(round(x, 2) + 0.0 for x in (estimate.value, estimate.low, estimate.high)))


def accuracy_sentence(model: ModelResult | None) -> str:
    if model is None or model.accuracy is None:
        return ""
    graphs = "graphs that it was not trained on" if model.held_out else "graphs, which it may have been trained on"
    if model.correlation is not None:
        return f"Correlation with the labels {model.correlation:.2f} on {model.graphs:,} {graphs}."
    return f"Accuracy {model.accuracy:.1%} on {model.graphs:,} {graphs} (majority class {model.majority:.1%})."


def score(model: ModelResult | None) -> str:
    if model is None or model.accuracy is None:
        return ""
    return f"Accuracy {model.accuracy:.1%}." if model.correlation is None else f"Correlation {model.correlation:.2f}."


def prediction(example: Example, side: int, model: ModelResult) -> str:
    probability = example.probabilities[side]
    if model.unit is None:
        return f"{probability:.0%} {example.supports}"
    return f"{(probability - 0.5) * model.unit * (1 if example.supports == 'higher' else -1):+.3g} from the mean"


def alike(conditions: Sequence[ConditionResult]) -> list[tuple[ConditionResult, int]]:
    """One of the conditions that were tested as one, such as the sides of a ring, and how many more there are."""
    groups: dict[object, list[ConditionResult]] = {}
    for i, condition in enumerate(conditions):
        groups.setdefault((condition.literal.split("(")[0], str(condition.edits)) if condition.edits else i, []).append(
            condition
        )
    return [(first, len(others)) for first, *others in groups.values()]


def remarks(findings: Findings) -> list[str]:
    unit = findings.model and findings.model.unit
    scale = (
        f"An effect of 1 is a change of the output by {unit:.3g}, four times its standard deviation." if unit else ""
    )
    data = findings.data
    needed = f"The verdicts rest on edits of up to {data.edited:,} of the {data.graphs:,} graphs." * bool(data.edited)
    found = [p for i, p in enumerate(findings.data.predictors) if i == 0 or p.name == "graph_size"]
    alone = [
        f"In the data, {p.english} alone predicts the label, with {p.balanced_accuracy:.0%} balanced accuracy."
        for p in found
    ]
    return [line for line in (accuracy_sentence(findings.model), scale, *alone, needed, *findings.notes) if line]


def figure(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2) + 0.0:.2f}"


def rules_headline(found: ClassRules, graphs: int | None = None) -> str:
    subject = f"{len(found.rules)} rule{'s' * (len(found.rules) != 1)} for the "
    subject += "labels" if found.target == "labels" else "model's predictions"
    tested = "the test half" if graphs is None else f"{graphs:,} test graphs"
    return f"{subject}." if found.score is None else f"{subject}: {found.score:.1%} balanced accuracy on {tested}."


def when(rule: WeightedRule) -> str:
    if not rule.each:
        return f"if {rule.english}"
    single = re.fullmatch(r"there is an? ((?:(?! and an?).)*)", rule.english)
    return f"for each {single[1]}" if single else f"each time that {rule.english}"


def start(found: ClassRules) -> str:
    starts = (
        f"Class {name} " + ("never wins." if points == NEVER else f"starts with {points}.")
        for name, points in found.start.items()
        if points
    )
    return " ".join(["The class with the most points wins.", *starts])


def scorecard(found: ClassRules) -> Table:
    return table(("points", "class", "rule"), ((f"{rule.points:+}", rule.supports, when(rule)) for rule in found.rules))


def _explainers(findings: Findings) -> Table:
    rows = (
        (e.source, interval(e.faithfulness), f"{e.confirmed} of {e.rules}", interval(e.with_expectations), e.diagnosis)
        for e in findings.explainers
    )
    return table(("explainer", "faithfulness", "confirmed", "agreement", "diagnosis"), rows)


def summary(findings: Findings) -> RenderableType:
    headline = Text.assemble((HEADLINES[findings.outcome], _STYLES[TONES[findings.outcome]]), ". ", findings.reasons[0])
    parts: list[RenderableType] = [headline, *map(Text, [*findings.reasons[1:], *remarks(findings)])]
    concepts = Table("concept", "verdict", "effect", "meaning", box=None, pad_edge=False, header_style="dim")
    concepts.columns[0].overflow, concepts.columns[0].max_width = "fold", 24
    concepts.columns[1].no_wrap = concepts.columns[2].no_wrap = True
    for concept in findings.concepts:
        supports = "" if concept.supports is None else f" -> {concept.supports}"
        concepts.add_row(
            Text.assemble(concept.name, "\n", (concept.role, "dim")),
            Text(concept.verdict, _STYLES[tone(concept, concept.verdict)]),
            Text(interval(concept.effect)),
            Text(concept.english + supports + f". {concept.note}" * bool(concept.attribute and concept.note)),
        )
    parts += ["", concepts] if findings.concepts else []
    confirmed = any(concept.verdict is Verdict.USED and concept.prolog for concept in findings.concepts)
    if findings.description and findings.description.rules and not confirmed:
        parts += [
            "",
            Text(f"{rules_headline(findings.description)} They are not confirmed."),
            scorecard(findings.description),
        ]
    if findings.model is None:
        for rules in findings.rules:
            parts += ["", Text(f"Rules {rules.branch} from {rules.source}, for {rules.supports}:", "bold")]
            parts += [Text(f"  {rule.english}") for rule in rules.rules] or [Text(f"  none: {rules.stopped}")]
    parts += ["", _explainers(findings)] if findings.explainers else [""] * bool(findings.comparisons)
    for comparison in [] if findings.explainers else findings.comparisons:
        agreement = interval(comparison.agreement) or "unknown"
        subject = f"Agreement of {comparison.source} with the expectations for {comparison.supports}"
        parts.append(Text(f"{subject}: {agreement} (0 is chance)"))
    return Group(*parts, "", *(Text.assemble(("Next: ", "bold"), line) for line in findings.advice))
