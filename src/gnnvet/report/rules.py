"""Rules for whole graphs, as a classifier and as a report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Group, RenderableType
from rich.text import Text

from gnnvet.arrays import Array
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.fitting import fit_schema
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.scorecard import Scorecard
from gnnvet.progress import silent
from gnnvet.report import text
from gnnvet.report.document import Document, render
from gnnvet.report.picture import picture
from gnnvet.validation.class_rules import Study
from gnnvet.validation.evidence import Evidence
from gnnvet.validation.results import RuleFindings, WeightedRule


@dataclass(eq=False, repr=False)
class Rules(Document, Sequence[WeightedRule]):
    """The rules, strongest first. ``predict`` classifies graphs by them alone."""

    _study: Study
    _cards: list[Scorecard]
    _load: Callable[[Any], Dataset]

    @cached_property
    def findings(self) -> RuleFindings:  # type: ignore[override]
        return self._study.findings(self._cards, silent)

    @property
    def score(self) -> float | None:
        """Balanced accuracy on the test part: on the labels, or on the model's predictions."""
        return self.findings.class_rules.score

    def predict(self, data: Any) -> Array:
        """One class index for each graph."""
        graphs = self._load(data).graphs
        return self._cards[0].predict(Matcher(Codec(graphs, fit_schema(self._study.schema, graphs)).facts))

    def __len__(self) -> int:
        return len(self._cards[0].entries)

    def __getitem__(self, index: Any) -> Any:
        return self.findings.class_rules.rules[index]

    def __iter__(self) -> Iterator[WeightedRule]:
        return iter(self.findings.class_rules.rules)

    def to_html(self) -> str:
        schema = self._study.schema
        context = {"findings": self.findings, "picture": partial(picture, schema)}
        return render("rules.html", text=text, **context)

    def summary(self) -> RenderableType:
        findings, found = self.findings, self.findings.class_rules
        lines = [Text(text.rules_headline(found, findings.test_graphs), "bold"), *map(Text, findings.notes)]
        if findings.model and findings.label_rules and findings.label_rules.on_labels:
            scores = (part.balanced_accuracy for part in (findings.model, findings.label_rules.on_labels))
            lines.append(
                Text("On the labels the model scores {:.1%}, and rules for the labels {:.1%}.".format(*scores))
            )
        return Group(*lines, Text(text.start(found)), "", text.scorecard(found))

    def save(self, folder: str | Path, *, facts: bool = False) -> None:
        """Write report.html, report.json and rules.pl; with ``facts`` also facts.pl, which holds all the graphs."""
        card, files = self._cards[0], {}
        if facts:
            rules = {str(i): entry.feature.rule for i, entry in enumerate(card.entries)}
            files["facts.pl"] = Evidence(self._study.matcher, rules, [], np.zeros(0)).facts_program()
        self._write(folder, {"rules.pl": self._study.program(card), **files})
