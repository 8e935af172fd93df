"""What changed between two checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.subsumption import equivalent
from gnnvet.report import text
from gnnvet.report.document import Document, render, table
from gnnvet.report.markdown import escaped, markdown_table
from gnnvet.validation.results import (
    FORMAT,
    ConceptResult,
    Effect,
    Findings,
    ModelResult,
    Outcome,
    Role,
    Value,
    Verdict,
)


class State(Value):
    role: Role
    verdict: Verdict
    effect: Effect | None


class ConceptChange(Value):
    """A discovery is missing from a check that did not find it, which does not prove that it is unused."""

    name: str
    english: str
    before: State | None
    after: State | None
    change: str
    """new, gone, another verdict, stronger, weaker, or empty."""


class ChangeFindings(Value):
    format: int = FORMAT
    outcomes: tuple[Outcome, Outcome]
    models: tuple[ModelResult | None, ModelResult | None]
    concepts: list[ConceptChange]
    notes: list[str]


def _same(one: ConceptResult, other: ConceptResult, schemas: Sequence[Schema]) -> bool:
    """By what they say, since a discovery may get another name, and a name another rule."""
    if one.supports != other.supports and None not in (one.supports, other.supports):
        return False
    if one.prolog and other.prolog:
        return equivalent(*(parse_rule(c.rule, vocabulary(s)) for c, s in zip((one, other), schemas, strict=True)))
    return one.rule == other.rule


def _change(old: ConceptResult | None, new: ConceptResult | None) -> ConceptChange:
    before, after = (State(role=c.role, verdict=c.verdict, effect=c.effect) if c else None for c in (old, new))
    change = "new" if old is None else "gone" if new is None else "another verdict" * (old.verdict is not new.verdict)
    if not change and old and new and old.effect and new.effect:
        change = "stronger" if new.effect.low > old.effect.high else "weaker" * (new.effect.high < old.effect.low)
    either = new or old
    assert either is not None
    return ConceptChange(name=either.name, english=either.english, before=before, after=after, change=change)


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Document):
    findings: ChangeFindings

    @classmethod
    def between(cls, before: Findings, after: Findings, notes: Sequence[str] = ()) -> "Changes":
        schemas, left, rows = [Schema(**f.data.fitted_schema) for f in (before, after)], list(before.concepts), []
        for concept in after.concepts:
            alike = [
                old for old in left if _same(old, concept, schemas) or (old.smarts and old.smarts == concept.smarts)
            ]
            old = min(alike, key=lambda old: old.name != concept.name, default=None)
            left = [other for other in left if other is not old]
            rows.append(_change(old, concept))
        rows += [_change(old, None) for old in left]
        outcomes, models = (before.outcome, after.outcome), (before.model, after.model)
        return cls(ChangeFindings(outcomes=outcomes, models=models, concepts=rows, notes=list(notes)))

    @property
    def changed(self) -> bool:
        """Whether the outcome or any concept has surely changed."""
        return len(set(self.findings.outcomes)) > 1 or any(concept.change for concept in self.findings.concepts)

    def _lines(self) -> list[str]:
        before, after = (text.HEADLINES[outcome] for outcome in self.findings.outcomes)
        scores = [text.score(model) for model in self.findings.models]
        return [f"Before: {before}. {scores[0]}".strip(), f"After: {after}. {scores[1]}".strip(), *self.findings.notes]

    def _rows(self) -> list[list[str]]:
        def state(found: State | None) -> str:
            return "not found" if found is None else f"{found.verdict} {text.interval(found.effect)}".strip()

        return [[c.name, state(c.before), state(c.after), c.change, c.english] for c in self.findings.concepts]

    def to_html(self) -> str:
        return render(
            "changes.html", findings=self.findings, lines=self._lines(), rows=self._rows(), header=_HEADER, text=text
        )

    def to_markdown(self) -> str:
        return "\n\n".join([*map(escaped, self._lines()), markdown_table(_HEADER, self._rows())]) + "\n"

    def summary(self) -> RenderableType:
        return Group(*map(Text, self._lines()), "", table(_HEADER, self._rows()))

    def save(self, folder: str | Path) -> None:
        """Write report.html and report.json."""
        self._write(folder, {})


_HEADER = ("concept", "before", "after", "change", "meaning")
