"""A model's response along a gradual deformation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import RenderableType

from gnnvet.datasets.kandinsky.figures import Figure
from gnnvet.report.document import Document, render, table
from gnnvet.report.scenes import plain
from gnnvet.validation.results import FORMAT, Value


class ResponseFindings(Value):
    format: int = FORMAT
    deformations: list[float]
    probability: list[float]
    called_symmetric: list[float]
    """At each deformation: the mean probability of symmetry, and the share of figures in which it is above a half."""
    series: list[list[float]]
    """The probabilities of each figure."""
    seed: int


@dataclass(frozen=True, eq=False, repr=False)
class Response(Document):
    findings: ResponseFindings
    _first: Sequence[Figure]

    def to_html(self) -> str:
        return render("response.html", findings=self.findings, steps=list(map(plain, self._first)))

    def summary(self) -> RenderableType:
        steps = zip(self.findings.deformations, self.findings.probability, self.findings.called_symmetric, strict=True)
        rows = [(f"{far:.2f}", f"{probability:.2f}", f"{share:.0%}") for far, probability, share in steps]
        return table(("deformation", "probability of symmetry", "called symmetric"), rows)

    def save(self, folder: str | Path) -> None:
        """Write report.html and report.json."""
        self._write(folder, {})
