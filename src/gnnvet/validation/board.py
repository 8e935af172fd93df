"""A batch of graphs under edit: what must stay whole, and where an edit does least harm."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gnnvet.arrays import Array
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import reads_structure
from gnnvet.ilp.matching import Matcher, Matches
from gnnvet.logic.rules import Kind, Literal, Rule


@dataclass(frozen=True)
class Guard:
    """A concept that edits keep away from.

    A firm guard must hold after an edit exactly where it held before; a whole one may not lose a single match.
    """

    name: str
    rule: Rule
    firm: bool = True
    whole: bool = False
    yielding: bool = False
    """Whether it shares conditions with the concept under test, so that sparing it might hide that concept."""

    def soft(self) -> "Guard":
        return Guard(self.name, self.rule, firm=False)


class Board:
    def __init__(self, matcher: Matcher, guards: Sequence[Guard], rng: np.random.Generator) -> None:
        self.matcher, self.facts, self.guards, self.rng = matcher, matcher.facts, guards, rng
        self.node_cost, self.link_cost = np.zeros(len(self.facts.node_values)), np.zeros(len(self.facts.ends))
        for guard in guards:
            nodes, links = matcher.parts(matcher.matches(guard.rule))
            price = 16 if guard.whole else 6 if guard.firm else 3
            self.node_cost += price * nodes
            self.link_cost += price * links

    def cost(self, on_links: bool) -> Array:
        """The harm of editing each node or link, with fresh noise that breaks ties."""
        if on_links:
            return np.where(self.facts.visible, self.link_cost + self.rng.random(len(self.link_cost)), np.inf)
        return self.node_cost + self.rng.random(len(self.node_cost))

    def harm(self, edited: Matcher, guards: Sequence[Guard]) -> Array:
        """For each graph: infinite if an edit hurt a firm guard, else the number of guards whose matches changed."""
        total = np.zeros(len(self.facts))
        for guard in guards:
            if not any(self._moved(literal, edited.facts) for literal in guard.rule.literals):
                continue
            before, after = self.matcher.matches(guard.rule).counts, edited.matches(guard.rule).counts
            total += before != after
            total[(guard.firm & ((before > 0) != (after > 0))) | (guard.whole & (after < before))] = np.inf
        return total

    def _moved(self, literal: Literal, edited: Facts) -> bool:
        """Whether an edit could have changed the truth of a literal."""
        facts = self.facts
        if literal.body or literal.kind is Kind.NODE:
            return True
        if not literal.on_edge and not reads_structure(literal, facts.schema):
            return edited.node_values is not facts.node_values
        return edited.ends is not facts.ends or (literal.on_edge and edited.link_values is not facts.link_values)

    def read(self, name: str, guards: Sequence[Guard]) -> Array:
        """The nodes or links whose value of an attribute the firm guards test."""
        found = np.zeros(len(self.facts.values(name)), dtype=bool)
        for guard in guards:
            for literal in guard.rule.literals:
                if guard.firm and not (literal.relation or literal.body) and name in literal.attributes:
                    found[elements(self.matcher, self.matcher.matches(guard.rule), literal)] = True
        return found

    def ties(self, name: str, guards: Sequence[Guard]) -> "Ties":
        """The nodes whose values of an attribute must change together for the firm guards to keep holding."""
        values = self.facts.values(name)
        labels, signs = np.arange(len(values)), np.ones(len(values))
        relations = [(g, lit) for g in guards for lit in g.rule.literals if lit.relation and name in lit.attributes]
        pairs = [self.matcher.matches(guard.rule).nodes(literal) for guard, literal in relations if guard.firm]
        if pairs:
            a, b = np.concatenate(pairs).T
            labels = connected_components(coo_array((np.ones(len(a)), (a, b)), (len(values),) * 2), directed=False)[1]
        if any(guard.firm and literal.kind is Kind.MIRRORED for guard, literal in relations):
            signs = np.where(values < self.facts.schema.attribute(name).mirror, -1.0, 1.0)
        return Ties(labels, signs)


@dataclass(frozen=True, eq=False)
class Ties:
    labels: Array
    signs: Array
    """Mirrored partners move in opposite directions."""

    def spread(self, flags: Array) -> Array:
        return np.isin(self.labels, self.labels[flags])

    def assign(self, facts: Facts, name: str, sites: Array, values: Array) -> Facts:
        """Give the sites new values, and take their partners along."""
        attribute, old = facts.schema.attribute(name), facts.values(name)
        change = np.full(len(old), np.nan)
        change[self.labels[sites]] = values if attribute.categorical else (values - old[sites]) * self.signs[sites]
        new = change[self.labels]
        if not attribute.categorical:
            new = (old + new * self.signs).round(attribute.decimals or 0)
        return facts.with_values(name, np.where(np.isnan(new), old, new))


def elements(matcher: Matcher, matches: Matches, literal: Literal) -> Array:
    """For each match, the link that a literal needs, or else its nodes."""
    nodes = matches.nodes(literal)
    return matcher.link(nodes[:, 0], nodes[:, 1])[:, None] if literal.on_edge else nodes


def hitting_set(matcher: Matcher, matches: Matches, literal: Literal, cost: Array) -> Array:
    """Few nodes or links whose edit breaks the literal in every match, sorted by graph.

    Greedy and parallel: an element is taken when it hits more matches than any other in the matches that it hits.
    """
    alike = [other for other in matches.rule.literals if other.on(*literal.variables) == literal]
    hit = np.concatenate([elements(matcher, matches, other) for other in alike], axis=1)
    own = elements(matcher, matches, literal)
    preference = 1 / (2 + cost)
    chosen = np.zeros(len(cost), dtype=bool)
    while len(hit):
        priority = np.zeros(len(cost))
        priority[own] = (np.bincount(hit.ravel(), minlength=len(cost)) + preference)[own]
        ranks = priority[hit]
        winners = priority > 0
        winners[hit[ranks < ranks.max(axis=1, keepdims=True)]] = False
        chosen |= winners
        left = ~winners[hit].any(axis=1)
        hit, own = hit[left], own[left]
    sites = np.flatnonzero(chosen)
    owner = matcher.facts.link_graph if literal.on_edge else matcher.facts.node_graph
    return sites[np.argsort(owner[sites], kind="stable")]
