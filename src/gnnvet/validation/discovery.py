"""Finds concepts that nobody named.

Candidates are screened and pruned on the discovery part, and confirmed on the test part, strongest first. Each one
confirmed is spared by all later edits, so a candidate that only worked by damaging it falls away.
"""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.graphs.predicates import reads_structure
from gnnvet.ilp.matching import TooCostlyError
from gnnvet.logic.phrases import listed
from gnnvet.logic.rules import Kind, Rule, at_least, value_text
from gnnvet.logic.shapes import shape_name
from gnnvet.logic.subsumption import equivalent, subsumes
from gnnvet.progress import Track, silent
from gnnvet.validation.board import Guard
from gnnvet.validation.candidates import Candidates, follows_edges, follows_size
from gnnvet.validation.concepts import EDGES, Claim
from gnnvet.validation.examination import Examination, Finding, findings
from gnnvet.validation.lab import Lab
from gnnvet.validation.results import Role, Verdict
from gnnvet.validation.screening import LEAST_GRAPHS, Request, Screening, parts, screenings
from gnnvet.validation.trials import Setting
from gnnvet.validation.verdicts import belongs, confirms

MAX_RULES, MAX_ATTRIBUTES = 6, 3
_ATTEMPTS = 12
_TESTS = _ATTEMPTS * 16
"""What the intervals allow for: every attempt, with a generous number of conditions and edits."""
_PRUNINGS, _SEEDS, _BESIDE = 3, 6, 2
_NEARLY_ALL, _PLAIN = 0.93, 0.5
_OF_A_CONDITION, _OF_A_RULE = 0.4, 0.75
_SMALL = 5
_EVIDENCE = 5
"""Graphs times the effect beyond the margin: with less, no interval can confirm a rule."""


@dataclass(frozen=True, eq=False)
class Discovered:
    claim: Claim
    finding: Finding
    implied: bool = False
    """Part of a concept that the user named: edits spare it, but it is no news."""

    @property
    def guards(self) -> list[Guard]:
        """What is counted may not lose an occurrence."""
        return [Guard(self.claim.name, rule, whole=rule != self.claim.rule) for rule in self.claim.patterns]


class _Waiting(NamedTuple):
    promise: float
    spared: int
    """How many discoveries there were to spare when it was screened."""
    screening: Screening


def _annotated(found: Discovered, candidates: Candidates) -> Discovered:
    companions = [str(literal) for rule in found.claim.patterns for literal in candidates.companions(rule)]
    note = f"In these data it nearly always comes with {listed(companions)}." if companions else found.finding.note
    return replace(found, finding=found.finding._replace(note=note))


def _along_edges(rule: Rule) -> bool:
    joined = {frozenset(literal.variables) for literal in rule.literals if literal.on_edge}
    return all(frozenset(literal.variables) in joined for literal in rule.literals if literal.relation)


def _edges(rule: Rule) -> int:
    return sum(literal.on_edge for literal in rule.literals)


def _types_an_edge(rule: Rule, other: Rule) -> bool:
    """Whether a rule is the other one, but for asking more of its edges."""
    plain, typed = (sum(literal.kind is Kind.EDGE for literal in r.literals) for r in (other, rule))
    return plain > typed and len(rule) == len(other) and subsumes(other, rule)


@dataclass(eq=False)
class Discovery:
    lab: Lab
    named: Sequence[Claim]
    """What the user expects or forbids is not discovered again."""
    guards: Sequence[Guard]
    choosing: Array
    confirming: Array
    all_pairs: bool
    found: list[Discovered] = field(default_factory=list)
    _seen: list[Rule] = field(default_factory=list)
    _queue: list[_Waiting] = field(default_factory=list)

    def run(self, candidates: Candidates, proposed: Sequence[Rule], track: Track) -> list[Discovered]:
        self._propose(candidates.singles(), track)
        rules = [*candidates.learned(), *candidates.weighted(), *proposed]
        rules += [rule for one in self._best() for rule in candidates.around(one.rule.literals[0], one.target)]
        rules += [rule for guard in self.guards[:_BESIDE] if guard.firm for rule in candidates.beside(guard.rule)]
        self._propose(map(candidates.sharpened, sorted(rules, key=len)), track)
        self._propose([rule for screening in self._best() for rule in candidates.plainer(screening.rule)])
        for _ in track(range(_ATTEMPTS), "Confirming discoveries"):
            screening, before = self._next(), len(self.found)
            if screening is not None:
                with suppress(TooCostlyError):
                    rule, times = candidates.counted(screening.rule, screening.target)
                    if times > 1:
                        self._confirm(rule, screening.target, screening.setting, times=times, retry=False)
                if before == len(self.found):
                    self._confirm(screening.rule, screening.target, screening.setting)
                if before < len(self.found) <= _BESIDE:
                    self._propose(map(candidates.sharpened, candidates.beside(screening.rule)))
        self.found = [_annotated(found, candidates) for found in self.found if not self._superseded(found)]
        self._wholesale(track)
        return sorted(self.found, key=lambda found: -found.finding.effect.value if found.finding.effect else 0)

    def by_groups(self, lab: Lab, found: Discovered) -> Discovered:
        """A discovery that was confirmed graph by graph, measured anew with the groups of this lab as the units."""
        claim, count = found.claim, len(np.unique(lab.groups[self.confirming]))
        guards = (
            self._guards(claim.patterns[0]) if claim.rule else [replace(g, whole=g.firm) for g in self._guards(None)]
        )
        (finding,) = findings([Examination(lab, claim, Role.DISCOVERED, guards, self.confirming, len(self.found))])
        if any(condition.verdict is Verdict.USED for condition in finding.conditions):
            return replace(found, finding=finding._replace(verdict=Verdict.USED, note=found.finding.note))
        note = f"It is confirmed graph by graph, but {count} test groups are too few to be sure of other groups."
        return replace(
            found, finding=finding._replace(verdict=Verdict.INCONCLUSIVE, note=f"{found.finding.note} {note}".strip())
        )

    def _propose(self, rules: Iterable[Rule], track: Track = silent) -> None:
        self._enqueue(self._pruned(self._new((rule, Setting.AS_IS) for rule in rules), _PRUNINGS, track))

    def _enqueue(self, screenings: Iterable[Screening]) -> None:
        self._queue += [_Waiting(self._promise(screening), len(self.found), screening) for screening in screenings]
        self._queue.sort(key=lambda waiting: -waiting.promise)

    def _best(self) -> list[Screening]:
        return [waiting.screening for waiting in self._queue[:_SEEDS]]

    def _next(self) -> Screening | None:
        """The most promising candidate. One that was screened before the last discovery is screened again."""
        while self._queue and len(self.found) < MAX_RULES:
            first = self._queue[0].screening
            kin = [w for w in self._queue if w.screening is first or self._narrows(w.screening, first)]
            stale = [waiting for waiting in kin if waiting.spared < len(self.found)]
            share = _OF_A_CONDITION if len(first.rule) == 1 else _OF_A_RULE
            # A candidate may work only as a part of another, all of whose conditions matter about as much.
            whole = (waiting for waiting in kin[1:] if waiting.screening.weakest >= share * first.strongest)
            for waiting in (chosen := stale or [next(whole, kin[0])]):
                self._queue.remove(waiting)
            if not stale:
                return chosen[0].screening
            self._enqueue(self._pruned([(waiting.screening.rule, Setting.AS_IS) for waiting in stale], _PRUNINGS))
        return None

    def _narrows(self, narrow: Screening, wide: Screening) -> bool:
        longer = len(narrow.rule) > len(wide.rule) or _types_an_edge(narrow.rule, wide.rule)
        if narrow.target != wide.target or not longer or len(narrow.effects) < len(narrow.rule):
            return False
        if len(wide.rule) > 1 or not reads_structure(wide.rule.literals[0], self.lab.codec.schema):
            return subsumes(wide.rule, narrow.rule)
        matcher = self.lab.matcher
        return bool(matcher.mask(wide.rule.literals[0])[matcher.matches(narrow.rule, limit=1).rows].any(axis=1).all())

    @property
    def _known(self) -> list[Guard]:
        return [*self.guards, *(guard for found in self.found for guard in found.guards)]

    def _guards(self, rule: Rule | None) -> list[Guard]:
        """A narrower form of a known concept must show that what it adds matters, so that concept is spared too."""
        return [g.soft() if rule and _types_an_edge(rule, g.rule) else g for g in self._known if g.rule != rule]

    def _promise(self, screening: Screening) -> float:
        """The effect, with a slight preference for what is common or precise, and against degrees and rings."""
        rule, schema = screening.rule, self.lab.codec.schema
        stand_ins = sum(reads_structure(lit, schema) for lit in rule.literals) * (len(rule) > 1)
        share = float(self.lab.matcher.present(rule)[self.choosing].mean())
        return (screening.weakest + screening.strongest) * share**0.2 * 0.7**stand_ins * 1.03 ** len(screening.effects)

    def _new(self, options: Iterable[tuple[Rule, Setting]]) -> Iterator[tuple[Rule, Setting]]:
        """Those that were not seen before, without their parts that are known to matter."""
        firm = [guard.rule for guard in self._known if guard.firm]
        for rule, setting in options:
            known = [*self._seen, *(pattern for claim in self.named for pattern in claim.patterns)]
            if not any(len(other) == len(rule) and equivalent(other, rule) for other in known):
                self._seen.append(rule)
                pieces = parts(rule)
                new = [
                    p for i, p in enumerate(pieces) if not any(equivalent(other, p) for other in (*firm, *pieces[:i]))
                ]
                yield from self._new((part, setting) for part in new) if len(new) < len(pieces) else [(rule, setting)]

    def _holds(self, rule: Rule) -> Array:
        return self.lab.matcher.present(rule)[self.choosing]

    def _worth_screening(self, rule: Rule) -> bool:
        try:
            holds = self._holds(rule)
        except TooCostlyError:
            return False
        everywhere = holds.mean() > _NEARLY_ALL and ((~holds).sum() < LEAST_GRAPHS or not self._predictive(holds))
        return holds.sum() >= LEAST_GRAPHS and not everywhere and not self._adds_nothing(rule, holds)

    def _screenings(self, options: Iterable[tuple[Rule, Setting]], track: Track = silent) -> list[Screening]:
        requests = [Request(rule, tuple(self._guards(rule)), setting) for rule, setting in options]
        return screenings(self.lab, self.choosing, requests, track, "Screening candidates")

    def _pruned(self, options: Iterable[tuple[Rule, Setting]], prunings: int, track: Track = silent) -> list[Screening]:
        """Those whose conditions all matter. The others lose those that do not, and are screened again."""
        first = self._screenings((option for option in options if self._worth_screening(option[0])), track)
        hidden = (
            s.rule
            for s in first
            if s.weakest < _PLAIN and s.setting is Setting.AS_IS and self._predictive(self._holds(s.rule))
        )
        inserted = {
            screening.rule: screening for screening in self._screenings((rule, Setting.INSERTED) for rule in hidden)
        }
        kept, shorter, margin = [], [], self.lab.margin
        for screening in first:
            screening = max(screening, inserted.get(screening.rule, screening), key=lambda s: s.weakest + s.strongest)
            rule, reduced = screening.rule, screening.reduced(margin)
            if reduced == [rule]:
                kept += [screening] * bool(self._holds(rule).sum() * (screening.strongest - margin) >= _EVIDENCE)
                continue
            # Without the edge between them, a relation would range over all nodes of a large graph.
            reduced = [part for part in reduced if self.all_pairs or _along_edges(part)]
            # Of a large motif some edges may each be spared, but what is left without them all means nothing.
            shorter += [
                (p, screening.setting) for p in reduced if len(p.variables) <= _SMALL or _edges(p) == _edges(rule)
            ]
        return kept + (self._pruned(self._new(shorter), prunings - 1) if prunings and shorter else [])

    def _adds_nothing(self, rule: Rule, holds: Array) -> bool:
        """Whether a rule only restates a wider one, with conditions that nearly always come with it."""
        wider = (guard.rule for guard in self._known if guard.firm and subsumes(guard.rule, rule))
        return any(holds.sum() > _NEARLY_ALL * self.lab.matcher.present(other)[self.choosing].sum() for other in wider)

    def _predictive(self, holds: Array) -> bool:
        """Whether a rule all but decides the prediction. If breaking it does nothing, another reason may hide it."""
        predicted = self.lab.model.probabilities[self.choosing].argmax(axis=1)
        agrees = predicted == np.bincount(predicted[holds]).argmax()
        return bool(not holds.all() and agrees[holds].mean() > max(0.9, agrees[~holds].mean() + 0.3))

    def _confirm(self, rule: Rule, target: int, setting: Setting, *, times: int = 1, retry: bool = True) -> None:
        claim = Claim(self._name(rule, times), Rule((at_least(times, rule),)) if times > 1 else rule, target=target)
        settings = tuple(dict.fromkeys((Setting.AS_IS, setting)))
        (finding,) = findings(
            [Examination(self.lab, claim, Role.DISCOVERED, self._guards(rule), self.confirming, _TESTS, settings)]
        )
        if confirms(finding.conditions, self.lab.margin, any(literal.on_edge for literal in rule.literals)):
            finding = finding._replace(verdict=Verdict.USED, note="")
            implied = any(subsumes(rule, pattern) for other in self.named for pattern in other.patterns)
            self.found.append(Discovered(claim, finding, implied))
        elif retry and any(condition.verdict is Verdict.USED for condition in finding.conditions):
            pairs = zip(rule.literals, finding.conditions, strict=True)
            kept = tuple(literal for literal, condition in pairs if belongs(condition, self.lab.margin))
            for part in parts(Rule(kept))[:1] if len(kept) < len(rule) else ():
                for screening in self._pruned(self._new([(part, setting)]), 0):
                    self._confirm(screening.rule, screening.target, screening.setting, retry=False)

    def _superseded(self, found: Discovered) -> bool:
        """Whether a rule mattered only as part of narrower ones that were found later."""
        (rule,) = found.claim.patterns
        later = [pattern for other in self.found[self.found.index(found) + 1 :] for pattern in other.claim.patterns]
        narrower = sum(subsumes(rule, other) for other in later)
        if not narrower:
            return False
        (screening,) = self._screenings([(rule, Setting.AS_IS)])
        return (bool(screening.effects) or narrower > 1) and screening.strongest < self.lab.margin

    def _wholesale(self, track: Track) -> None:
        """Numbers, categories whose values no rule that matters speaks of, and the size of the graph."""
        lab, guards = self.lab, [replace(guard, whole=guard.firm) for guard in self._guards(None)]
        spoken = {claim.attribute for claim in self.named}
        spoken |= {lit.name for g in guards for lit in g.rule.literals if g.firm and lit.kind is Kind.VALUE}
        schema = lab.codec.schema
        names = [name for name in schema.editable if name not in spoken]
        claims = [Claim(self._unique(name), attribute=name) for name in names]
        sizes = (claim.rule for claim in self.named if claim.rule and not Rule(tuple(claim.rule.plain())).conditions())
        sized = any(claim.rule is None and claim.attribute is None for claim in self.named)
        if (
            not sized
            and (target := follows_size(lab, self.choosing, [lab.matcher.present(rule) for rule in sizes])) is not None
        ):
            claims.append(Claim(self._unique("graph_size"), target=target))
        if EDGES not in spoken and follows_edges(lab, self.choosing):
            claims.append(Claim(self._unique("edge_count"), attribute=EDGES))
        confirmed = []
        examinations = [
            Examination(lab, c, Role.DISCOVERED, guards, self.confirming, _TESTS + len(claims)) for c in claims
        ]
        for claim, finding in zip(claims, findings(examinations, track, "Testing attributes"), strict=True):
            if finding.verdict is Verdict.USED and finding.effect is not None:
                confirmed.append((finding.effect.value, Discovered(claim, finding)))
        self.found += [found for _, found in heapq.nlargest(MAX_ATTRIBUTES, confirmed, key=lambda pair: pair[0])]

    def _name(self, rule: Rule, times: int) -> str:
        """Such as color_red, or n_double_o: what the rule says, so that it is the same in another run."""
        shape = shape_name(frozenset(frozenset(literal.variables) for literal in rule.literals if literal.on_edge))
        words = [f"{times}x"] * (times > 1) + [
            f"{shape.split(' of ')[0].split()[-1]}{len(rule.variables)}" for _ in shape[:1]
        ]
        for literal in (literal for literal in rule.literals if not literal.body):
            value = value_text(literal.value)
            if literal.kind is Kind.VALUE:
                plain = len(rule) > 1 and not value.isdigit() and value not in ("yes", "no")
                words.append(value if plain else literal.name if value == "yes" else f"{literal.name}_{value}")
            elif literal.kind is Kind.COMPARE:
                words.append(f"{'low' if literal.op[0] == '<' else 'high'}_{literal.name}")
            elif literal.kind is not Kind.EDGE or len(rule) == 1:
                words.append(f"ring{value}" if literal.kind is Kind.RING else literal.predicate)
        if len(rule.variables) > 2:
            words = [word + str(words.count(word)) * (words.count(word) > 1) for word in dict.fromkeys(words)]
        return self._unique(re.sub(r"\W+", "", "_".join(words))[:48] or "motif")

    def _unique(self, name: str) -> str:
        taken = {claim.name for claim in self.named} | {found.claim.name for found in self.found}
        return next(text for text in (f"{name}_{i}" if i > 1 else name for i in count(1)) if text not in taken)
