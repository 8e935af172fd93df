"""Puts a concept into graphs that lack it, by completing the nearest thing to a match."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.predicates import reads_structure
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation import edits
from gnnvet.validation.attempts import Proposal, Workshop
from gnnvet.validation.board import Board, Guard

_MOST_EDGES = 12
_SEEDS = 12
"""Partial matches looked at in each graph, for each missing condition."""


def _spelt_out(rule: Rule, schema: Schema) -> Rule:
    """With edges to further nodes in the place of a ring or of a least degree."""
    literals = list(rule.literals)
    for literal in (literal for literal in rule.literals if reads_structure(literal, schema)):
        node, amount = literal.variables[0], int(np.ceil(float(literal.value) + 0.5 * (literal.op == ">")))
        others = [f"{node} {literal.name} {i}" for i in range(amount)]
        if literal.kind is Kind.RING:
            pairs = list(pairwise([node, *others[1:], node]))
        elif literal.op[0] == ">" and amount <= _MOST_EDGES:
            pairs = [
                (node, other) for other in others[sum(lit.on_edge and node in lit.variables for lit in literals) :]
            ]
        else:
            continue
        literals.remove(literal)
        literals += [Literal(Kind.EDGE, "edge", pair) for pair in pairs]
    return Rule(tuple(literals))


@dataclass(frozen=True)
class Inserter:
    workshop: Workshop
    rule: Rule
    guards: Sequence[Guard]

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board = Board(matcher, self.guards, rng)
        spelt = replace(self, rule=_spelt_out(self.rule, matcher.facts.schema))
        current = spelt.enforce(board, matcher, spelt._places(board))
        penalty = board.harm(current, self.guards) + self.workshop.implausibility(matcher.facts, current.facts)
        penalty += 0.05 * edits.changes(matcher.facts, current.facts)
        return Proposal(current.facts, current.facts, np.where(current.present(self.rule), penalty, np.inf))

    def enforce(self, board: Board, current: Matcher, rows: Array) -> Matcher:
        """Make the plain conditions true of rows of nodes for the rule's variables."""
        for literal in sorted(self._plain, key=lambda literal: literal.relation):
            nodes = rows[:, self.rule.places(literal.variables)]
            current = Matcher(self._enforce(board, current, literal, nodes[~current.holds(literal, nodes)]))
        return current

    @property
    def _plain(self) -> tuple[Literal, ...]:
        return tuple(literal for literal in self.rule.literals if not literal.body)

    def _places(self, board: Board) -> Array:
        """A node for each variable, in each graph that has enough: the cheapest partial match, else any nodes."""
        facts, literals, variables = board.facts, self._plain, self.rule.variables
        cost = board.cost(False)
        wanted = np.where(facts.sizes >= len(variables), len(variables), 0)
        options, missing = [cheapest(facts.node_graph, cost, wanted).reshape(-1, len(variables))], [len(literals)]
        skeleton = [Literal(Kind.EDGE, "edge", lit.variables) if lit.on_edge else lit for lit in literals]
        partial = [Rule(literals[:i] + literals[i + 1 :]) for i in range(len(literals))]
        partial.append(Rule(tuple(lit for lit in skeleton if not set(lit.attributes) & set(facts.schema.nodes))))
        for rule in partial:
            if set(rule.variables) == set(variables):
                rows = board.matcher.matches(rule, limit=_SEEDS).rows
                options.append(rows[:, rule.places(variables)])
                missing.append(
                    len(literals)
                    - len(rule)
                    + 2 * (sum(lit.on_edge for lit in rule.literals) < sum(lit.on_edge for lit in literals))
                )
        rows = np.concatenate(options)
        total = cost[rows].sum(axis=1) + 2 * np.repeat(missing, [len(option) for option in options])
        return rows[cheapest(facts.node_graph[rows[:, 0]], total, np.ones(len(facts), dtype=np.int64))]

    def _enforce(self, board: Board, current: Matcher, literal: Literal, nodes: Array) -> Facts:
        facts, a, b, schema = current.facts, nodes[:, 0], nodes[:, -1], current.facts.schema
        if literal.on_edge:
            facts = edits.join(current, a, b, board.rng)
            b = Matcher(facts).link(a, b)
            b = b[b >= 0]
        for name in literal.attributes:
            if name not in schema.nodes | schema.edges:
                continue
            values = facts.values(name).copy()
            if literal.kind is Kind.MIRRORED:
                values[b] = 2 * (schema.attribute(name).mirror or 0) - values[a]
            elif literal.kind is Kind.DIRECTION:
                values[a], values[b] = values[b], values[a]
            elif literal.kind is Kind.NEAR:
                values[b] = values[a] + board.rng.choice([-0.6, 0.6], len(a)) * (schema.near or 0)
            elif literal.kind is Kind.SAME:
                values[b] = values[a]
            else:
                degrees = facts.degrees[b] if literal.unary else np.zeros_like(b)
                donors = self.workshop.donors.draw(literal, True, degrees, board.rng)
                if donors is not None and literal.unary:
                    offered = self.workshop.donors.facts.values(name)[donors[:, 0]]
                    values = board.ties(name, self.guards).assign(facts, name, b, offered).values(name)
                elif donors is not None:
                    values[b] = self.workshop.donors.facts.values(name)[donors[:, 0]]
            facts = facts.with_values(name, values.round(schema.attribute(name).decimals or 0))
        return facts
