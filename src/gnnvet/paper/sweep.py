"""Relevance, threshold, rules: one path for the human's relevance and for an explainer's."""

from collections.abc import Sequence

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.aleph import Aleph
from gnnvet.ilp.learner import Stop, Theory, learn_exactly, union
from gnnvet.ilp.search import Search
from gnnvet.ilp.tasks import Task
from gnnvet.logic.prolog import rule_clause
from gnnvet.logic.rules import Rule
from gnnvet.paper.benchmark import THRESHOLDS, Figure, SubGraph, reaches
from gnnvet.paper.language import examples_of, sentence
from gnnvet.paper.results import CountedRule, Shares, Split
from gnnvet.progress import Track, silent


class Level:
    """One level's examples, and the one search that serves every threshold and every source of relevance."""

    def __init__(self, name: str, subgraphs: Sequence[SubGraph], aleph: Aleph | None = None) -> None:
        self.name, self.subgraphs, self.aleph = name, subgraphs, aleph
        self.relevance = np.array([subgraph.relevance for subgraph in subgraphs])
        self.symmetric = np.array([subgraph.symmetric for subgraph in subgraphs])
        self.sizes = np.array([(len(s.things) * 32 + len(s.edges)) * 2 + s.symmetric for s in subgraphs])
        """Below 1,000, and equal for sub-graphs of one class that have as many objects and as many edges."""
        self.search = Search(examples_of(subgraphs))
        self.figures = {side: figure for side in (True, False) if (figure := Figure.of(subgraphs, side))}
        self.rules: dict[str, Rule] = {}
        """Every rule that was written up, by its name."""

    @property
    def suggested(self) -> float | None:
        """The lowest of the thresholds that come closest to half."""
        gaps = [abs(2 * reaches(self.relevance, threshold).mean() - 1) for threshold in THRESHOLDS]
        return THRESHOLDS[int(np.argmin(np.round(gaps, 9)))] if min(gaps) < 1 else None

    def task(self, relevance: Array, threshold: float) -> Task | None:
        """None where the examples are all of one class."""
        positive = reaches(relevance, threshold)
        return Task(self.search.examples, positive, np.arange(len(positive))) if 0 < positive.mean() < 1 else None

    def learn(self, relevance: Array, threshold: float) -> Theory:
        """The embedded learner starts with the best rule that only symmetric sub-graphs meet, and the best that only
        the others do: a shortest theory would keep quiet about what sets the classes apart."""
        task = self.task(relevance, threshold)
        if task is None:
            return Theory.of([], reaches(relevance, threshold), Stop.ONE_CLASS)
        if self.aleph is not None:
            return self.aleph.learn(task)
        return learn_exactly(self.search, task.positive, apart=(self.symmetric, ~self.symmetric))

    def split(self, relevance: Array, threshold: float, source: str) -> Split:
        positive, theory = reaches(relevance, threshold), self.learn(relevance, threshold)
        stem = f"{source}_{self.name.replace('-', '_')}_{round(threshold * 100):02}"
        rules = []
        for number, (rule, cover) in enumerate(zip(theory.rules, theory.covered, strict=True), 1):
            name = f"{stem}_{number}"
            self.rules[name] = rule
            words = {"rule": str(rule), "english": sentence(rule), "prolog": rule_clause(name, rule)}
            rules.append(CountedRule.model_validate({"name": name, **words, **self.counts(cover, positive)}))
        return Split(
            threshold=threshold,
            positives=int(positive.sum()),
            negatives=int((~positive).sum()),
            one_class=theory.stop is Stop.ONE_CLASS,
            uncovered=theory.uncovered,
            covered_negatives=int((self.covered(theory) & ~positive).sum()),
            stopped=theory.stop,
            rules=rules,
        )

    def sweep(self, relevance: Array, source: str, track: Track = silent) -> list[Split]:
        return [self.split(relevance, threshold, source) for threshold in track(THRESHOLDS, f"Learning {self.name}")]

    def covered(self, theory: Theory) -> Array:
        return union(theory.covered, len(self.subgraphs))

    def counts(self, cover: Array, positive: Array) -> dict[str, int]:
        kinds = {
            "symmetric": positive & self.symmetric,
            "non_symmetric": positive & ~self.symmetric,
            "negatives": ~positive,
        }
        return {kind: int((cover & members).sum()) for kind, members in kinds.items()}

    def shares(self, totals: Array) -> list[Shares]:
        """Totals of sub-graphs, traced back to the objects and edges of each figure."""
        found = []
        for symmetric, figure in self.figures.items():
            scores, used, count = figure.shares(totals).tolist(), figure.parts.sum(axis=0), len(figure.things)
            edges = {f"{a}-{b}": scores[i] for i, (a, b) in enumerate(figure.pairs, count) if used[i]}
            found.append(Shares(symmetric=symmetric, nodes=scores[:count], edges=edges))
        return found
