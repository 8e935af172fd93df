"""The order of the interventions: learn which concepts matter, discover others, then judge each sparing the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gnnvet.arrays import Array
from gnnvet.ilp.language import Language
from gnnvet.ilp.scorecard import Scorecard
from gnnvet.logic.rules import Rule
from gnnvet.logic.subsumption import subsumes
from gnnvet.progress import Track
from gnnvet.validation.board import Guard
from gnnvet.validation.candidates import Candidates
from gnnvet.validation.concepts import Claim
from gnnvet.validation.discovery import Discovery
from gnnvet.validation.examination import TRIALS_PER_CONDITION, Examination, Finding, findings
from gnnvet.validation.facets import facets
from gnnvet.validation.lab import Lab
from gnnvet.validation.results import Role
from gnnvet.validation.screening import Request, screenings
from gnnvet.validation.trials import Setting

_ENOUGH_GROUPS = 40


@dataclass(frozen=True, eq=False)
class Judged:
    claim: Claim
    role: Role
    finding: Finding


def intervene(
    lab: Lab,
    named: Sequence[tuple[Claim, Role]],
    proposed: Sequence[Rule],
    language: Language,
    test: Array,
    track: Track,
) -> tuple[list[Judged], Scorecard]:
    """The verdicts, and the scorecard that discovery learned for the predictions.

    ``proposed`` are the explainers' rules, and ``test`` marks the graphs on which nothing is chosen.
    """
    choosing, everything = np.flatnonzero(~test), np.arange(len(test))
    guards = _guards(lab, [(claim.name, pattern) for claim, _ in named for pattern in claim.patterns], choosing)
    # With few groups no discovery could ever be sure, so they are first sought graph by graph.
    few = len(np.unique(lab.groups[test])) < min(_ENOUGH_GROUPS, test.sum() / 2)
    finder = replace(lab, groups=everything) if few else lab
    discovery = Discovery(
        finder, [claim for claim, _ in named], guards, choosing, np.flatnonzero(test), language.all_pairs
    )
    discovered = discovery.run(candidates := Candidates(finder, language, choosing), proposed, track)
    discovered = [discovery.by_groups(lab, found) for found in discovered] if few else discovered
    guards += [guard for found in discovered for guard in found.guards]

    expected = {claim.name for claim, role in named if role is Role.EXPECTED}
    tests = TRIALS_PER_CONDITION * sum(sum(map(len, claim.patterns)) or 1 for claim, _ in named)
    examinations = []
    for claim, role in named:
        others = [guard for guard in guards if guard.name != claim.name]
        if claim.rule is None:
            spared = [
                replace(g, firm=True, whole=True) for g in others if g.name in expected and role is Role.FORBIDDEN
            ]
        else:
            spared = [_for_rule(guard, claim, role, guard.name in expected) for guard in others]
        examinations.append(Examination(lab, claim, role, spared, everything, tests))
    results = findings(examinations, track, "Testing your concepts")
    judged = [Judged(claim, role, finding) for (claim, role), finding in zip(named, results, strict=True)]
    judged += [Judged(found.claim, Role.DISCOVERED, found.finding) for found in discovered if not found.implied]
    return judged, candidates.card


def _guards(lab: Lab, patterns: Sequence[tuple[str, Rule]], graphs: Array) -> list[Guard]:
    """A named concept must be spared only if the model responds to it: a decoy would just be in the way."""
    matters = dict.fromkeys((rule for _, rule in patterns), False)
    for setting in (Setting.AS_IS, Setting.INSERTED):
        requests = [Request(rule, (), setting, gentle=False) for rule, known in matters.items() if not known]
        matters |= {found.rule: found.strongest > lab.margin for found in screenings(lab, graphs, requests)}
    return [Guard(name, rule, firm=matters[rule], whole=matters[rule]) for name, rule in patterns]


def _for_rule(guard: Guard, claim: Claim, role: Role, expected: bool) -> Guard:
    """A wider or narrower form of a concept cannot be spared, except that a forbidden one spares what is expected."""
    if not guard.firm or (role is Role.FORBIDDEN and expected):
        return guard
    if any(subsumes(guard.rule, rule) or subsumes(rule, guard.rule) for rule in claim.patterns):
        return guard.soft()
    # To make a node fail may be just to bring another concept about: "every object is blue" and "one is red".
    every = any(facet.anchor for facet in facets(claim.rule)) if claim.rule else False
    return replace(guard, yielding=any(_forms(rule, every) & _forms(guard.rule, every) for rule in claim.patterns))


def _forms(rule: Rule, any_value: bool) -> set[tuple[object, ...]]:
    """What the conditions ask, apart from their variables, their thresholds and the types of their edges."""
    return {() if lit.on_edge else (lit.predicate, any_value or lit.op[:1] or lit.value) for lit in rule.plain()}
