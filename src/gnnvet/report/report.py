"""The result of a check."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import RenderableType

from gnnvet.errors import InputError, needs, unknown
from gnnvet.files import blamed_on, read_text, require_format
from gnnvet.ilp.tasks import exported
from gnnvet.report import text
from gnnvet.report.changes import Changes
from gnnvet.report.document import Document
from gnnvet.report.freezing import frozen
from gnnvet.report.markdown import markdown
from gnnvet.report.page import page
from gnnvet.validation.evidence import Evidence
from gnnvet.validation.results import FORMAT, ConceptResult, Effect, Findings, Outcome, Role


@dataclass(frozen=True, eq=False, repr=False)
class Report(Document):
    """``report["nitro"]`` is the result for one concept, and ``report.findings`` all that report.json holds."""

    findings: Findings
    _evidence: Evidence | str
    """Of a report that was loaded, only the text of rules.pl."""

    @classmethod
    def load(cls, source: str | Path) -> "Report":
        """From a folder that ``check`` or ``save`` wrote, or from its report.json."""
        path = Path(source) / "report.json" if Path(source).is_dir() else Path(source)
        with blamed_on(path):
            stored = json.loads(read_text(path))
            if not isinstance(stored, dict) or "concepts" not in stored or "outcome" not in stored:
                raise InputError("not the report of a check")
            require_format(stored.get("format"), FORMAT)
            program = path.with_name("rules.pl")
            return cls(Findings.model_validate(stored), read_text(program) if program.exists() else "")

    @property
    def passed(self) -> bool | None:
        """None when there was nothing to pass, or the evidence cannot decide."""
        return self.findings.passed

    @property
    def outcome(self) -> Outcome:
        return self.findings.outcome

    @property
    def concepts(self) -> list[ConceptResult]:
        return self.findings.concepts

    @property
    def discoveries(self) -> list[ConceptResult]:
        """Strongest first."""
        return [concept for concept in self.concepts if concept.role is Role.DISCOVERED]

    def __getitem__(self, name: str) -> ConceptResult:
        for concept in self.concepts:
            if concept.name == name:
                return concept
        raise KeyError(unknown("concept", str(name), self))

    def __iter__(self) -> Iterator[str]:
        return (concept.name for concept in self.concepts)

    def to_html(self) -> str:
        return page(self.findings)

    def to_markdown(self) -> str:
        return markdown(self.findings)

    def to_dataframe(self, *, conditions: bool = False) -> Any:
        """A pandas table with a row for each concept, or for each of their conditions."""
        with needs("notebook", "Tables"):
            import pandas

        rows = [
            {"concept": c.name, "role": str(c.role), "supports": c.supports, "verdict": str(part.verdict)}
            | (part.effect.model_dump() if part.effect else {})
            | {"rule": getattr(part, "literal", c.rule), "english": part.english}
            for c in self.concepts
            for part in (c.conditions if conditions else [c])
        ]
        names = ["concept", "role", "supports", "verdict", *Effect.model_fields, "rule", "english"]
        return pandas.DataFrame(rows, columns=names).rename(columns={"value": "effect"})

    def plot(self, name: str | None = None) -> Any:
        """A Matplotlib figure of the effects of all concepts, or of the conditions of one."""
        from gnnvet.report.plots import forest

        if name is None:
            rows = [(c.name, str(c.verdict), text.tone(c, c.verdict), c.effect) for c in self.concepts]
        else:
            rows = [
                (c.literal, str(c.verdict), text.tone(self[name], c.verdict), c.effect) for c in self[name].conditions
            ]
        return forest(name or text.HEADLINES[self.outcome], rows, self.findings.margin)

    def assert_passed(self) -> None:
        """Raise an ``AssertionError`` that says why, unless the check passed. Undecided is not passed."""
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(repr(self))

    def freeze(self) -> str:
        """The text of an expect.toml: the given expectations, and the discoveries as further ones."""
        return frozen(self.findings)

    def changes_since(self, earlier: "Report") -> Changes:
        return Changes.between(earlier.findings, self.findings)

    def summary(self) -> RenderableType:
        return text.summary(self.findings)

    def save(self, folder: str | Path, *, facts: bool = False, export: str | Iterable[str] = ()) -> None:
        """Write report.html, report.json and rules.pl.

        :param facts: Also write facts.pl, which holds all the graphs.
        :param export: Also write the tasks behind rules A and B, for ``aleph`` or ``popper``.
        """
        if isinstance(self._evidence, str):
            if facts or export:
                raise InputError("a report that was loaded holds no graphs, so it has no facts or tasks to write")
            return self._write(folder, {"rules.pl": self._evidence} if self._evidence else {})
        files = {"rules.pl": self._evidence.rules_program(), **exported(self._evidence.tasks(), export)}
        return self._write(folder, files | ({"facts.pl": self._evidence.facts_program()} if facts else {}))


load_report = Report.load
