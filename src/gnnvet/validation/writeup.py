"""Puts what was learned and measured into words, Prolog and drawings."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.english import english
from gnnvet.logic.prolog import rule_clause
from gnnvet.logic.rules import Rule
from gnnvet.logic.subsumption import subsumes
from gnnvet.validation.branches import EXPECTATIONS, Branch
from gnnvet.validation.comparison import compare
from gnnvet.validation.concepts import Claim, as_smarts
from gnnvet.validation.examination import wording
from gnnvet.validation.illustration import Illustrator
from gnnvet.validation.interventions import Judged
from gnnvet.validation.results import Comparison, ConceptResult, LearnedRule, Role, RuleSet, Verdict
from gnnvet.validation.verdicts import outweighs


def _side(branch: Branch) -> str:
    return "B" if branch.source == EXPECTATIONS else "A"


def _accepts(allowance: Claim | str, claim: Claim) -> bool:
    """An allowance covers a discovery of its name, its rule or a narrower one, and rules about its attribute alone."""
    if isinstance(allowance, str):
        return allowance == claim.name
    if allowance.rule is not None:
        return claim.rule is not None and subsumes(allowance.rule, claim.rule)
    read = {name for literal in claim.rule.literals for name in literal.attributes} if claim.rule else {claim.attribute}
    return read == {allowance.attribute}


class WriteUp:
    def __init__(
        self, illustrator: Illustrator, judged: Sequence[Judged], branches: Sequence[Branch], sweep: Sequence[Branch]
    ) -> None:
        self.illustrator, self.judged, self.branches = illustrator, judged, branches
        self.schema = illustrator.matcher.facts.schema
        self.words, self.sweep = vocabulary(self.schema), sweep
        self._drawings = cache(illustrator.drawings)
        self.expected = [j.claim for j in judged if j.role is Role.EXPECTED]
        taken, numbers = {j.claim.name for j in judged}, {"A": count(1), "B": count(1)}
        self.names = {
            (branch, rule): next(
                name
                for name in (f"rule_{_side(branch).lower()}{i}" for i in numbers[_side(branch)])
                if name not in taken
            )
            for branch in (*branches, *sweep)
            for rule in branch.theory.rules
        }

    def concepts(self, allowed: Sequence[Claim | str], margin: float) -> tuple[list[ConceptResult], list[str]]:
        """The concepts, and the names of the discoveries that may outweigh the expected ones."""
        results, doubtful = [self._concept(judged) for judged in self.judged], []
        expected = [result for result in results if result.role is Role.EXPECTED]
        for i, (judged, result) in enumerate(zip(self.judged, results, strict=True)):
            if result.role is Role.DISCOVERED and result.effect is not None:
                rule, target = judged.claim.rule, judged.claim.target
                wider = [
                    claim.name
                    for claim, known in zip(self.expected, expected, strict=True)
                    if rule
                    and claim.rule
                    and claim.target in (None, target)
                    and known.verdict is Verdict.USED
                    and subsumes(claim.rule, rule)
                ]
                stronger = False if wider else outweighs(result.effect, expected, margin)
                doubtful += [result.name] * (stronger is None)
                update = {
                    "outweighs": bool(stronger),
                    "allowed": any(_accepts(allowance, judged.claim) for allowance in allowed),
                    "note": f"A narrower form of {wider[0]}." if wider else result.note,
                }
                results[i] = result.model_copy(update=update)
        return results, doubtful

    def _concept(self, judged: Judged) -> ConceptResult:
        claim, rule, schema = judged.claim, judged.claim.rule, self.schema
        text, sentence = (
            (str(rule), english(rule, self.words))
            if rule
            else wording(claim, schema.noun, claim.attribute in schema.edges)
        )
        return ConceptResult(
            name=claim.name,
            role=judged.role,
            supports=None if claim.target is None else schema.classes[claim.target],
            rule=text,
            english=sentence,
            prolog=rule_clause(claim.name, rule) if rule else None,
            attribute=claim.attribute,
            smarts=claim.smarts or as_smarts(rule, schema),
            matches=int(self.illustrator.matcher.present(rule).sum()) if rule else None,
            drawings=self.illustrator.drawings(rule, claim.target, 3) if rule else [],
            **judged.finding._asdict(),
        )

    def rule_sets(self, confirmed: Mapping[tuple[Rule, int], bool]) -> list[RuleSet]:
        return [self._rule_set(branch, confirmed if _side(branch) == "A" else {}) for branch in self.branches]

    def swept(self) -> list[RuleSet]:
        return [self._rule_set(branch, {}) for branch in self.sweep]

    def _rule_set(self, branch: Branch, confirmed: Mapping[tuple[Rule, int], bool]) -> RuleSet:
        ranked = branch.test & branch.ranking.ranked
        more, less = ranked & branch.ranking.positive, ranked & ~branch.ranking.positive
        rules = [
            LearnedRule(
                name=self.names[branch, rule],
                rule=str(rule),
                english=english(rule, self.words),
                prolog=rule_clause(self.names[branch, rule], rule),
                positives=int((covered & more).sum()),
                negatives=int((covered & less).sum()),
                confirmed=confirmed.get((rule, branch.target)),
                drawings=self._drawings(rule, branch.target, 1),
            )
            for rule, covered in zip(branch.theory.rules, branch.theory.covered, strict=True)
        ]
        return RuleSet(
            branch=_side(branch),
            source=branch.source,
            supports=self.schema.classes[branch.target],
            rules=rules,
            positives=int(more.sum()),
            negatives=int(less.sum()),
            uncovered=int((more & ~branch.covered).sum()),
            stopped=branch.theory.stop,
            threshold=branch.threshold,
        )

    def comparisons(self, groups: Array, rng: np.random.Generator) -> list[Comparison]:
        pairs = [
            (a, b)
            for a in self.branches
            for b in self.branches
            if (_side(a), _side(b), a.target) == ("A", "B", b.target)
        ]
        return [
            compare(
                a,
                b,
                self.names,
                [claim.rule for claim in self.expected if claim.rule and claim.target in (None, a.target)],
                self.schema.classes[a.target],
                groups,
                rng,
            )
            for a, b in pairs
        ]
