"""Rules that classify whole graphs: for the labels, or for what a model predicts."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.ilp import export
from gnnvet.ilp.language import Language
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.pool import Pool, affordable
from gnnvet.ilp.scorecard import Entry, Feature, Scorecard
from gnnvet.ilp.scoring import Effort, learn_scorecards
from gnnvet.logic.english import english
from gnnvet.logic.prolog import Term, Variable, clause, comment, count_clause, rule_clause
from gnnvet.progress import Track
from gnnvet.validation.accuracy import balanced_accuracy, score_model
from gnnvet.validation.concepts import as_smarts
from gnnvet.validation.illustration import Illustrator
from gnnvet.validation.results import ClassRules, DataSummary, ModelResult, RuleFindings, WeightedRule

_SECOND = Effort(rounds=4)
"""For rules that start from the candidates of others."""
_DECISION = """\
gnnvet_class(G, Class) :-
    findall(Lack-Place-C, (gnnvet_start(Place, C, Start),
        aggregate_all(sum(P), gnnvet_points(G, C, P), Sum), Lack is -(Start + Sum)), All),
    system:msort(All, [_-_-Class | _])."""
_HEADER = """\
gnnvet_class(G, Class) gives a graph the class with the most points.
gnnvet rules --facts writes facts.pl to go with it:  swipl rules.pl facts.pl"""


@dataclass(eq=False)
class Study:
    """Nothing is chosen on the graphs that ``test`` marks."""

    dataset: Dataset
    schema: Schema
    probabilities: Array | None
    test: Array
    unseen: bool
    """Whether the model is known not to have been trained on the test part."""
    max_rules: int
    seed: int

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(Codec(self.dataset.graphs, self.schema).facts)

    @cached_property
    def _training(self) -> Array:
        graphs = np.flatnonzero(~self.test & (self.dataset.labelled | (self.dataset.labels is None)))
        return affordable(self.matcher.facts, np.random.default_rng(self.seed).permutation(graphs))

    @cached_property
    def _pool(self) -> Pool:
        matcher = Matcher(self.matcher.facts.take(self._training))
        return Pool(matcher, Language.of(matcher, derived=True))

    def _targets(self, of_model: bool) -> Array:
        if of_model and self.probabilities is not None:
            return self.probabilities
        assert self.dataset.labels is not None
        return np.eye(len(self.schema.classes))[self.dataset.labels]

    def learn(self, of_model: bool, track: Track, effort: Effort | None = None) -> list[Scorecard]:
        """The scorecard, and then ever shorter ones."""
        targets = self._targets(of_model)[self._training]
        return list(learn_scorecards(self._pool, targets, max_rules=self.max_rules, effort=effort, track=track))

    def findings(self, cards: list[Scorecard], track: Track) -> RuleFindings:
        labels, modelled = self.dataset.labels, self.probabilities is not None
        both = self.probabilities is not None and labels is not None
        predicted = self._targets(True).argmax(axis=1)
        model = self._on_labels(predicted[self.test]) if both else None
        return RuleFindings(
            class_rules=self.written(cards, modelled, "rule"),
            label_rules=self.written(self.learn(False, track, _SECOND), False, "label_rule") if both else None,
            model=model and model.model_copy(update={"held_out": self.unseen}),
            test_graphs=int(self.test.sum()),
            data=DataSummary(
                name=self.dataset.name,
                graphs=len(self.dataset),
                classes=list(self.schema.classes),
                explained=len(self._training),
                fitted_schema=self.schema.to_dict(),
                skipped=list(self.dataset.skipped),
            ),
            notes=self.dataset.remarks,
            seed=self.seed,
        )

    def _on_labels(self, predicted: Array) -> ModelResult | None:
        labels = self.dataset.labels
        if labels is None or not len(predicted):
            return None
        return score_model(predicted, labels[self.test], np.ones(len(predicted), dtype=bool))

    def written(self, cards: list[Scorecard], of_model: bool, stem: str) -> ClassRules:
        values = cache(lambda feature: Feature.values(feature, self.matcher))
        truth, count = self._targets(of_model).argmax(axis=1)[self.test], int(self.test.sum())
        predicted = [card.decide([values(e.feature)[self.test] for e in card.entries], count) for card in cards]
        scores = [round(balanced_accuracy(classes, truth), 4) if count else None for classes in predicted]
        modelled = self._targets(True).argmax(axis=1) if of_model else None
        illustrator, classes = (
            Illustrator(self.matcher, self.dataset.labels, modelled, self.dataset.captions),
            self.schema.classes,
        )
        rules = [
            WeightedRule(
                name=f"{stem}_{i}",
                rule=str(entry.feature.rule),
                english=english(entry.feature.rule, vocabulary(self.schema)),
                prolog=_clause(f"{stem}_{i}", entry),
                smarts=as_smarts(entry.feature.rule, self.schema),
                supports=classes[entry.target],
                points=entry.points,
                each=entry.feature.each,
                graphs=int(np.count_nonzero(values(entry.feature))),
                drawings=illustrator.drawings(entry.feature.rule, entry.target, 1),
            )
            for i, entry in enumerate(cards[0].entries, 1)
        ]
        return ClassRules(
            target="model" if of_model else "labels",
            score=scores[0],
            accuracy=round(float((predicted[0] == truth).mean()), 4) if count else None,
            on_labels=self._on_labels(predicted[0]),
            start=dict(zip(classes, cards[0].start, strict=True)),
            rules=rules,
            by_size=scores[::-1],
        )

    def program(self, card: Scorecard) -> str:
        schema, (graph, number, points) = self.schema, map(Variable, "GNP")
        rules = [entry.feature.rule for entry in card.entries]
        declarations = [*export.declarations(schema), ":- dynamic(gnnvet_points/3), discontiguous(gnnvet_points/3)."]
        sections = [
            export.ENCODING,
            comment(_HEADER),
            "\n".join(declarations),
            *export.definitions(rules, schema),
            _DECISION,
        ]
        sections.append(
            "\n".join(f"{Term('gnnvet_start', i, c, card.start[i])}." for i, c in enumerate(schema.classes))
        )
        for i, entry in enumerate(card.entries, 1):
            name, head = f"rule_{i}", Term("gnnvet_points", graph, schema.classes[entry.target], points)
            holds = Term(name, graph, number) if entry.feature.each else Term("once", Term(name, graph))
            amount = Term("is", points, Term("*", entry.points, number) if entry.feature.each else entry.points)
            text = comment(english(entry.feature.rule, vocabulary(schema)))
            sections.append("\n".join([text, _clause(name, entry), clause(head, [holds, amount])]))
        return "\n\n".join(sections) + "\n"


def _clause(name: str, entry: Entry) -> str:
    return (count_clause if entry.feature.each else rule_clause)(name, entry.feature.rule)
