"""Rules that a model might go by: single conditions, and rules learned from its predictions."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import combinations, product

import numpy as np

from gnnvet.arrays import Array, cheapest, set_keys
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import reads_structure
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import learn
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.pool import Pool
from gnnvet.ilp.scorecard import Scorecard
from gnnvet.ilp.scoring import Effort, learn_scorecards
from gnnvet.ilp.search import Search
from gnnvet.ilp.thresholds import tuned
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.logic.subsumption import simplified, subsumes
from gnnvet.validation.edits import rewire
from gnnvet.validation.facets import facets
from gnnvet.validation.lab import Lab

_GRAPHS, _NODES, _PAIRS = 1200, 30_000, 90_000
_TUNING = 5000
"""Thresholds and companions come from at most so many graphs."""
_SINGLES, _CLASSES = 48, 12
_LIFTS = (0.25, 0.75)
"""Broad rules find a concept that only adds evidence, and precise ones tell two reasons apart."""
_WEIGHTED, _EFFORT = 6, Effort(rounds=3, patterns=6, probabilities=True)
_TIMES, _CLEARLY, _FEW, _SLIGHT = 12, 1.1, 10, 0.15
"""A count is proposed if it fits clearly better than presence, and fewer occurrences have but a slight effect."""
_MOTIFS, _CORRELATED = 5, 0.3
_MUTATION = 0.15
_NEARLY_ALL, _COMMON, _LITERALS = 0.85, 0.6, 10


class Candidates:
    """The examples are graphs of the discovery part and mutated copies, labelled by the model. In the copies,
    things that always occur together in the data come apart."""

    def __init__(self, lab: Lab, language: Language, graphs: Array) -> None:
        self.lab, self.language, self._data, self._graphs = lab, language, lab.matcher, graphs
        if len(graphs) > _TUNING:
            graphs = np.sort(lab.rng("tuning").permutation(graphs)[:_TUNING])
            self._data, self._graphs = Matcher(lab.codec.facts.take(graphs)), np.arange(_TUNING)
        self._centred = lab.model.probabilities[graphs] - lab.model.probabilities[graphs].mean(axis=0)
        rng, data = lab.rng("candidates"), lab.dataset.graphs
        sample = rng.permutation(graphs)[:_GRAPHS]
        pairs = data.sizes**2 if language.all_pairs else np.diff(data.edge_ptr)
        fitting = (np.cumsum(data.sizes[sample]) <= _NODES) & (np.cumsum(pairs[sample]) <= _PAIRS)
        sample = np.sort(sample[: max(fitting.sum(), 20)])
        originals = lab.codec.facts.take(sample)
        mutants = _mutated(lab, originals, rng)
        probabilities, rebuilt = lab.show(mutants)
        valid = np.flatnonzero(~np.isnan(probabilities[:, 0]))
        mutants = (mutants if rebuilt is None else rebuilt.facts).take(valid)
        self._matcher = matcher = Matcher(Facts.concatenate([originals, mutants]))
        self._probabilities = np.concatenate([lab.model.probabilities[sample], probabilities[valid]]).clip(0, 1)
        self._predicted: Array = self._probabilities.argmax(axis=1)
        counts = np.bincount(self._predicted)
        self._classes = [target for target in np.argsort(-counts, kind="stable")[:_CLASSES] if counts[target]]
        examples = Examples.whole(matcher, language, np.arange(len(matcher.facts)))
        self._search = Search(examples, max_variables=3 if language.all_pairs else 4)
        named = [lit for lit in language.on_nodes if not reads_structure(lit, lab.codec.schema)]
        self._plain = Search(examples.only(named), max_variables=3)

    def singles(self) -> list[Rule]:
        """Each value of each category, each ring, and for each number the thresholds that fit the predictions.

        Where there are very many, those that go most with the predictions.
        """
        literals = (*self.language.on_nodes, *self.language.on_pairs)
        numbers = {(lit.name, lit.op): lit for lit in literals if lit.kind is Kind.COMPARE}
        rules = [Rule((literal,)) for literal in literals if literal.kind in (Kind.VALUE, Kind.RING)]
        rules += [self._tuned(Rule((literal,))) for literal in numbers.values()]

        def association(rule: Rule) -> float:
            holds = self._data.present(rule)[self._graphs]
            return float(np.abs(holds @ self._centred).max() / (holds.std() or 1))

        return rules if len(rules) <= _SINGLES else sorted(rules, key=association, reverse=True)[:_SINGLES]

    def learned(self) -> Iterator[Rule]:
        """Rules for each class that the model predicts."""
        for target, lift in product(self._classes, _LIFTS):
            yield from learn(self._search, self._predicted == target, lift=lift, max_rules=4, strict=False).rules

    @cached_property
    def _pool(self) -> Pool:
        return Pool(self._matcher, self.language)

    @cached_property
    def card(self) -> Scorecard:
        """A short scorecard for the predictions."""
        return next(learn_scorecards(self._pool, self._probabilities, max_rules=_WEIGHTED, effort=_EFFORT))

    def weighted(self) -> Iterator[Rule]:
        """The patterns of the scorecard. These reach rings, houses and grids."""
        pool, card = self._pool, self.card
        patterns = (facet.pattern for entry in card.entries for facet in facets(entry.feature.rule))
        yield from (pattern for pattern in dict.fromkeys(patterns) if pattern.conditions() == pattern)
        # Motifs that always come together fit equally well, and a scorecard takes only one of them.
        centred, fits = self._probabilities - self._probabilities.mean(axis=0), {}
        for rule, counts in pool.motifs.items():
            bare = Rule(tuple(literal for literal in rule.literals if not literal.body))
            if rule == bare or not np.array_equal(counts > 0, pool.motifs.get(bare, 0 * counts) > 0):
                spread = len(counts) * (counts > 0).std() * centred.std(axis=0).max()
                fits[rule] = np.abs((counts > 0) @ centred).max() / (spread or np.inf)
        yield from (rule for rule in sorted(fits, key=lambda rule: -fits[rule])[:_MOTIFS] if fits[rule] > _CORRELATED)

    def counted(self, rule: Rule, target: int) -> tuple[Rule, int]:
        """How often a graph must hold a rule for the model to respond, and the rule with thresholds to suit."""
        matcher, probability = self._data, self._centred[:, target]
        count = cache(lambda rule: matcher.count(rule)[self._graphs])
        best, found = 0.0, (rule, 1)
        for least in dict.fromkeys((1, 2, *np.unique(count(rule)[count(rule) > 0])[:_TIMES].tolist())):
            sharper = tuned(matcher, rule, self._graphs, probability[:, None], least) if 1 < least <= 3 else rule
            holds = count(sharper) >= least
            fit = float(probability @ holds / (holds.std() or np.inf))
            best, found = (fit, (sharper, least)) if fit > best * _CLEARLY else (best, found)
        counts = count(found[0])
        enough, fewer = counts >= found[1], (counts > 0) & (counts < found[1])
        if min(fewer.sum(), enough.sum()) < _FEW:
            return rule, 1
        none = probability[counts == 0].mean() if (counts == 0).any() else probability[fewer].mean()
        return found if probability[fewer].mean() - none < _SLIGHT * (probability[enough].mean() - none) else (rule, 1)

    def around(self, literal: Literal, target: int) -> Iterator[Rule]:
        """The best short rules for a class that have this condition, and no degree or ring as a stand-in."""
        positive, start = self._predicted == target, self._plain.pattern(Rule((literal,)))
        for lift, literals in ((0.1, 5), (0.6, 3)) if start else ():
            yield from learn(
                self._plain, positive, start=start, lift=lift, strict=False, max_rules=1, max_literals=literals, beam=4
            ).rules

    def beside(self, rule: Rule) -> Iterator[Rule]:
        """What else decides, among the graphs that hold a known concept and among those that do not."""
        holds = self._matcher.present(rule)
        for among, target in product((holds, ~holds), self._classes):
            yield from learn(self._search, self._predicted == target, among=among, max_rules=1, beam=5).rules

    def sharpened(self, rule: Rule) -> Rule:
        return simplified(self._completed(self._tuned(rule))).tidy()

    def plainer(self, rule: Rule) -> Iterator[Rule]:
        """The rule with a node's usual value in place of its degree or ring, which may only stand in for it."""
        matcher, schema = self._data, self.lab.codec.schema
        values = [literal for literal in self.language.on_nodes if literal.kind is Kind.VALUE]
        for stand_in in (lit for lit in rule.literals if reads_structure(lit, schema) and values):
            nodes = matcher.matches(rule, limit=64).nodes(stand_in)
            shares = [matcher.holds(value, nodes).mean() for value in values]
            if max(shares) > _COMMON:
                usual = values[int(np.argmax(shares))].on(*stand_in.variables)
                yield Rule(tuple(dict.fromkeys(usual if lit == stand_in else lit for lit in rule.literals))).tidy()

    def companions(self, rule: Rule) -> list[Literal]:
        """The conditions that nearly always come with a rule."""
        return [literal for literal in self._completed(rule).literals if literal not in rule.literals]

    def _tuned(self, rule: Rule) -> Rule:
        return tuned(self._data, rule, self._graphs, self._centred)

    def _completed(self, rule: Rule) -> Rule:
        """With the further conditions that nearly all its matches meet.

        The data cannot tell which of these the model goes by, so the learner leaves them out. Interventions can.
        """
        matcher, language = self._data, self.language
        matches = matcher.matches(rule, limit=64)
        rows = matches.rows[np.isin(matches.graph, self._graphs)]
        if len(rule.variables) == 1 or not len(rows):
            return rule
        literals, keys = list(rule.literals), set_keys(rows)
        sets = len(np.unique(keys))
        options = [
            *product(combinations(rule.variables, 1), language.on_nodes),
            *product(combinations(rule.variables, 2), language.on_pairs),
        ]
        for variables, option in options:
            literal = option.on(*variables)
            if literal.kind in (Kind.COMPARE, Kind.RING, Kind.DIRECTION, Kind.NEAR) or len(literals) >= _LITERALS:
                continue
            common = literal.kind is Kind.VALUE and matcher.mask(literal).mean() > _COMMON
            # A match that can be turned round meets a condition if either way does.
            holds = matcher.holds(literal, rows[:, rule.places(variables)])
            share = len(np.unique(keys[holds])) / sets
            if share >= _NEARLY_ALL and not common and not subsumes(Rule((*literals, literal)), Rule(tuple(literals))):
                plain = Literal(Kind.EDGE, "edge", variables)
                replaced = (plain, plain.reversed()) if literal.on_edge else ()
                literals = [*(other for other in literals if other not in replaced), literal]
                rows, keys = rows[holds], keys[holds]
        return Rule(tuple(literals))


def _mutated(lab: Lab, facts: Facts, rng: np.random.Generator) -> Facts:
    """In each graph, some values of one attribute are drawn anew, or two links trade ends."""
    names = facts.schema.editable
    choice = rng.integers(len(names) + 1, size=len(facts))
    for i, name in enumerate(names):
        values = facts.values(name)
        drawn = (choice[facts.owner(name)] == i) & (rng.random(len(values)) < _MUTATION)
        facts = facts.with_values(name, np.where(drawn, rng.choice(lab.codec.facts.values(name), len(values)), values))
    cost = np.where(facts.visible, rng.random(len(facts.ends)), np.inf)
    return rewire(Matcher(facts), cheapest(facts.link_graph, cost, 1 * (choice == len(names))), cost, rng)


def follows_size(lab: Lab, graphs: Array, known: Sequence[Array]) -> int | None:
    """The class that the model gives to larger graphs, if any, beyond where the user's concepts of size hold."""
    sizes, probabilities = lab.dataset.graphs.sizes[graphs].astype(float), lab.model.probabilities[graphs]
    basis, spread = (
        np.column_stack([np.ones(len(graphs)), *(holds[graphs] for holds in known)]),
        probabilities.std(axis=0),
    )
    sizes -= basis @ np.linalg.lstsq(basis, sizes)[0]
    spread = sizes.std().round(6) * spread
    correlation = sizes @ probabilities / len(sizes) / np.where(spread > 0, spread, np.inf)
    return int(correlation.argmax()) if correlation.max() > 0.25 else None


def follows_edges(lab: Lab, graphs: Array) -> bool:
    """Whether the number of edges tells most of the prediction, in whatever way, and the number of nodes does not."""
    probabilities = lab.model.probabilities[graphs] - lab.model.probabilities[graphs].mean(axis=0)

    def explained(counts: Array) -> float:
        bins = np.searchsorted(np.unique(np.quantile(counts, np.linspace(0, 1, len(counts) // 10 + 2))), counts)
        sums = np.stack([np.bincount(bins, column) for column in probabilities.T])
        return float((sums**2 / np.bincount(bins).clip(1)).sum() / ((probabilities**2).sum() or np.inf))

    facts = lab.codec.facts
    return explained(facts.link_counts[graphs]) > max(0.5, explained(facts.sizes[graphs]) + 0.2)
