"""The result of a check."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType

from gnnvet.errors import unknown
from gnnvet.ilp.tasks import exported
from gnnvet.report.document import Document
from gnnvet.report.page import page
from gnnvet.report.text import summary
from gnnvet.validation.evidence import Evidence
from gnnvet.validation.results import ConceptResult, Findings, Outcome, Role


@dataclass(frozen=True, eq=False, repr=False)
class Report(Document):
    """``report["nitro"]`` is the result for one concept, and ``report.findings`` all that report.json holds."""

    findings: Findings
    _evidence: Evidence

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

    def summary(self) -> RenderableType:
        return summary(self.findings)

    def save(self, folder: str | Path, *, facts: bool = False, export: str | Iterable[str] = ()) -> None:
        """Write report.html, report.json and rules.pl.

        :param facts: Also write facts.pl, which holds all the graphs.
        :param export: Also write the tasks behind rules A and B, for ``aleph`` or ``popper``.
        """
        files = {"rules.pl": self._evidence.rules_program(), **exported(self._evidence.tasks(), export)}
        self._write(folder, files | ({"facts.pl": self._evidence.facts_program()} if facts else {}))
