"""The whole check, from graphs and a model to findings."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from gnnvet.arrays import Array, gather
from gnnvet.graphs.dataset import Dataset, split
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.relevance import Parts
from gnnvet.ilp.aleph import Aleph
from gnnvet.ilp.language import Language
from gnnvet.ilp.matching import Matcher, TooCostlyError
from gnnvet.progress import Track, silent
from gnnvet.validation.accuracy import score_model, score_regression
from gnnvet.validation.advice import advice
from gnnvet.validation.audit import audit, confirm_rules
from gnnvet.validation.branches import EXPECTATIONS, Sample, Source, expected_relevance, learn_branches, sample_graphs
from gnnvet.validation.class_rules import Study
from gnnvet.validation.concepts import Expectations, bind
from gnnvet.validation.evidence import Evidence
from gnnvet.validation.examination import Finding
from gnnvet.validation.highlights import highlights
from gnnvet.validation.illustration import Illustrator
from gnnvet.validation.intervals import CONFIDENCE
from gnnvet.validation.interventions import Judged, intervene
from gnnvet.validation.lab import Lab, Model
from gnnvet.validation.predictors import predictors
from gnnvet.validation.prototypes import Proposals
from gnnvet.validation.results import DataSummary, Findings, Outcome, Role, Verdict
from gnnvet.validation.subgraphs import QUOTA, THRESHOLD, sample_subgraphs
from gnnvet.validation.verdicts import decide
from gnnvet.validation.writeup import WriteUp
from gnnvet.work import Work

Explain = Callable[[Array, Parts, Parts | None], tuple[list[Source], list[str]]]
"""Gets an index of graphs, their sub-graphs and the matches of the user's concepts in them. Gives relevance from any
number of sources, with notes for the report."""


@dataclass(frozen=True, eq=False)
class Options:
    margin: float = 0.05
    seed: int = 0
    groups: Array | None = None
    held_out: Array | None = None
    """Which graphs the model was not trained on."""
    targets: Array | None = None
    """Without a model: the class that the relevance of each graph explains, if not its label."""
    track: Track = silent
    aleph: Aleph | None = None
    all_graphs: bool = False
    work: Work = field(default_factory=Work)


def run_check(
    dataset: Dataset, model: Model | None, explain: Explain, expectations: Expectations, options: Options
) -> tuple[Findings, Evidence]:
    schema, track, rng = (
        dataset.with_classes(None if model is None else model.probabilities.shape[1], options.targets),
        options.track,
        np.random.default_rng(options.seed),
    )
    codec = Codec(dataset.graphs, schema)
    matcher = Matcher(codec.facts)
    expected = [bind(concept, matcher) for concept in expectations.expect]
    named = [(claim, Role.EXPECTED) for claim in expected]
    named += [(bind(concept, matcher), Role.FORBIDDEN) for concept in expectations.forbid]
    allowed = [bind(c, matcher) if c.rule or c.attribute or c.smarts else c.name for c in expectations.allow]

    language = Language.of(matcher)
    predicted = None if model is None else model.probabilities.argmax(axis=1)
    known = (predicted, options.targets, dataset.labels, np.zeros(len(dataset), dtype=np.int64))
    classes = next(option for option in known if option is not None)
    classes = classes.clip(0)
    groups = np.arange(len(dataset)) if options.groups is None else options.groups
    test = split(groups, classes if options.groups is None else np.zeros_like(classes), (0.5, 0.5), rng) == 1

    index = sample_graphs(classes, dataset.graphs.elements, rng)
    part = Codec(dataset.graphs.take(index), schema)
    part_matcher, quota = Matcher(part.facts), float(np.clip(part.graphs.sizes.mean() / 5, QUOTA, 16 * QUOTA))
    sample = Sample(
        index,
        part,
        part_matcher,
        sample_subgraphs(part_matcher, rng, quota),
        classes[index],
        test[index],
        groups[index],
    )
    sources, notes = explain(index, sample.subgraphs.parts(part.graphs.node_ptr), sample.matches([c for c, _ in named]))
    if "features" in schema.nodes.keys() - dataset.schema.nodes.keys():
        notes.append("The node features are too many to guess at, so no rule reads them. Name them in a schema.")
    relevances, wanted = (
        [source.relevance for source in sources],
        expected_relevance(part, part_matcher, expected, sample.classes),
    )
    learned = learn_branches(sample, language, [*relevances, wanted], options.aleph)
    branches, sweep = ([b for b in learned if (b.threshold == THRESHOLD) == usual] for usual in (True, False))
    proposals = Proposals(relevances, matcher, ~test)

    judged: Sequence[Judged]
    description = None
    lab = (
        None
        if model is None
        else Lab(dataset, codec, matcher, model, groups, options.margin, options.seed, options.all_graphs, options.work)
    )
    if lab is None:
        judged = [Judged(*pair, Finding(Verdict.NOT_TESTED, None, "There is no model to test.", [])) for pair in named]
    else:
        rules_a = (rule for branch in branches if branch.source != EXPECTATIONS for rule in branch.theory.rules)
        proposed = [rule.conditions() for rule in rules_a if rule.conditions()]
        judged, card = intervene(lab, named, [*proposed, *proposals.rules], language, test, track)
        study = Study(dataset, schema, lab.model.probabilities, test, False, len(card.entries), options.seed)
        study.matcher = matcher
        with suppress(TooCostlyError):
            description = study.written([card], True, "summary")
    compared = lab is not None and len(sources) > 1
    confirmed = confirm_rules(lab, branches, judged, test, track) if lab is not None and compared else {}

    writeup = WriteUp(Illustrator(matcher, dataset.labels, predicted, dataset.captions), judged, branches, sweep)
    concepts, doubtful = writeup.concepts(allowed, options.margin)
    scored = None if predicted is None else score_model(predicted, dataset.labels, options.held_out)
    if model is not None and model.unit is not None:
        scored = score_regression(model.probabilities[:, 1], model.unit, dataset.values, options.held_out)
    outcome, reasons = decide(concepts, scored, doubtful)
    findings = Findings(
        passed={Outcome.PASSED: True, Outcome.FAILED: False}.get(outcome),
        outcome=outcome,
        reasons=reasons,
        advice=list(advice(outcome, concepts, scored)),
        notes=[*dataset.remarks, *notes],
        model=scored,
        concepts=concepts,
        rules=writeup.rule_sets(confirmed),
        sweep=writeup.swept(),
        comparisons=writeup.comparisons(sample.groups, rng),
        description=description,
        highlights=[found for relevance in relevances for found in highlights(relevance, sample)],
        prototypes=proposals.written(),
        explainers=audit(lab, sample, sources, wanted, branches, confirmed, concepts) if lab and compared else [],
        data=DataSummary(
            name=dataset.name,
            graphs=len(dataset),
            classes=list(schema.classes),
            explained=len(index),
            edited=max((e.effect.graphs for c in concepts for part in c.conditions for e in part.edits), default=0),
            fitted_schema=schema.to_dict(),
            skipped=list(dataset.skipped),
            groups=None if options.groups is None else len(np.unique(groups)),
            predictors=predictors(codec.facts, dataset.labels, test),
        ),
        expectations=expectations.to_dict(),
        margin=options.margin,
        confidence=CONFIDENCE,
        learner="embedded" if options.aleph is None else "aleph",
        seed=options.seed,
    )
    rules = {j.claim.name: j.claim.rule for j in judged if j.claim.rule is not None}
    rules |= {name: rule for (branch, rule), name in writeup.names.items() if branch in branches}
    return findings, Evidence(matcher, rules, branches, gather(dataset.graphs.node_ptr, index)[0])
