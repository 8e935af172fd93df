"""The result of the paper's experiment."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from rich.console import Group, RenderableType
from rich.text import Text

from gnnvet.ilp.tasks import exported
from gnnvet.paper.benchmark import THRESHOLDS
from gnnvet.paper.files import benchmark_files
from gnnvet.paper.language import facts_program, rules_program
from gnnvet.paper.results import PaperFindings, Split
from gnnvet.paper.sweep import Level
from gnnvet.report import scenes
from gnnvet.report.document import Document, render, table

WAYS = {"figure": "explain, then decompose", "subgraphs": "decompose, then explain"}
_HEADLINE = (
    "{rules} rules leave {uncovered:,} of {positives:,} positive examples uncovered and cover {covered_negatives} "
    "negative ones, in the {splits} splits with both classes."
)


@dataclass(frozen=True, eq=False, repr=False)
class PaperReport(Document):
    """``report.findings.levels["x-axis"]`` has the splits of a level, with their rules."""

    findings: PaperFindings
    _levels: Mapping[str, Level]
    generated: bool

    def to_html(self) -> str:
        context = {"findings": self.findings, "levels": self._levels, "ways": WAYS}
        return render("paper.html", scenes=scenes, at=_at, totals=_totals, **context)

    def summary(self) -> RenderableType:
        findings, rows = self.findings, []
        for name, splits in findings.levels.items():
            totals, split = _totals(splits), _at(splits, findings.suggested[name])
            balance = f"{split.threshold:.2f}: {split.positives} to {split.negatives}" if split else "none"
            first = split.rules[0].rule if split and split.rules else ""
            rows.append((name, str(totals["splits"]), "{uncovered} of {positives}".format_map(totals), balance, first))
        totals = _totals(split for splits in findings.levels.values() for split in splits)
        parts: list[RenderableType] = [
            Text(_HEADLINE.format_map(totals), "bold"),
            "",
            table(("level", "splits", "uncovered", "best balance", "first rule there"), rows),
        ]
        if upper := findings.upper_branch:
            agreements = [
                (name, WAYS[key], *(f"{a.rules_equal_size:.2f}" for a in (way.agreement, way.random.high)))
                for name, level in upper.levels.items()
                for key, way in level.ways.items()
            ]
            parts += [
                "",
                Text(f"Rules A from {upper.explainer}, for a model with {upper.accuracy:.1%} accuracy:", "bold"),
            ]
            parts.append(table(("level", "way", "equal-size agreement", "random explainer, top 5%"), agreements))
        return Group(*parts)

    def save(self, folder: str | Path, *, export: str | Iterable[str] = ()) -> None:
        """Write report.html, report.json, rules.pl and facts.pl, and a generated benchmark in the authors' format.

        :param export: Also write each split that has both classes as a task for ``aleph`` or ``popper``.
        """
        benchmark = {name: level.subgraphs for name, level in self._levels.items()}
        rules = {name: rule for level in self._levels.values() for name, rule in level.rules.items()}
        tasks = {
            f"{name}-{threshold:.2f}": task
            for name, level in self._levels.items()
            for threshold in THRESHOLDS
            if (task := level.task(level.relevance, threshold))
        }
        files = {"rules.pl": rules_program(benchmark, rules), "facts.pl": facts_program(benchmark)}
        if self.generated:
            files |= {f"benchmark/{name}": text for name, text in benchmark_files(benchmark).items()}
        self._write(folder, files | exported(tasks, export))


def _at(splits: Iterable[Split], threshold: float | None) -> Split | None:
    return next((split for split in splits if split.threshold == threshold), None)


def _totals(splits: Iterable[Split]) -> dict[str, int]:
    """Over the splits that have both classes."""
    both = [split for split in splits if not split.one_class]
    sums = {key: sum(getattr(split, key) for split in both) for key in ("positives", "uncovered", "covered_negatives")}
    return {"splits": len(both), "rules": sum(len(split.rules) for split in both), **sums}
