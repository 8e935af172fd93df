"""The result of a check."""

from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from gnnvet.errors import unknown
from gnnvet.files import write_files
from gnnvet.report.page import page
from gnnvet.report.text import plain_summary
from gnnvet.validation.evidence import Evidence
from gnnvet.validation.results import ConceptResult, Findings, Outcome, Role


@dataclass(frozen=True, eq=False, repr=False)
class Report:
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

    def to_dict(self) -> dict[str, Any]:
        return self.findings.model_dump(mode="json")

    def to_html(self) -> str:
        return page(self.findings)

    def save(self, folder: str | Path, *, facts: bool = False) -> None:
        """Write report.html, report.json and rules.pl; with ``facts`` also facts.pl, which holds all the graphs."""
        files = {
            "report.html": self.to_html(),
            "report.json": self.findings.model_dump_json(indent=1) + "\n",
            "rules.pl": self._evidence.rules_program(),
        }
        write_files(Path(folder), files | ({"facts.pl": self._evidence.facts_program()} if facts else {}))

    def __repr__(self) -> str:
        return plain_summary(self.findings)

    def _repr_html_(self) -> str:
        style = "width:100%;height:44rem;border:0"
        return f'<iframe title="gnnvet report" sandbox style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'
