"""Breaks a condition that forbids something, by bringing it about. The control does the same to other nodes."""

from dataclasses import dataclass

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation.aim import Aim
from gnnvet.validation.attempts import Proposal
from gnnvet.validation.board import Board, Guard
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.insertion import Inserter

_ROUNDS, _DRAWS = 6, 12


@dataclass(frozen=True)
class Fulfiller:
    breaker: Breaker
    """Has the condition, and weighs the result."""

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        breaker, literal, facts = self.breaker, self.breaker.literal, matcher.facts
        board = Board(matcher, [*breaker.guards, Guard("", breaker.rule, whole=True)], rng)
        aim, broken, control = Aim.of(breaker.facet, matcher, rng), matcher, matcher
        for _ in range(_ROUNDS):
            targets = aim.targets(broken)
            if not len(targets.rows):
                break
            option = literal.body[int(rng.integers(len(literal.body)))]
            rule = Rule((*(Literal(Kind.NODE, "node", (v,)) for v in literal.variables), *option.literals))
            inserter = Inserter(breaker.workshop, rule, breaker.guards)
            one = cheapest(targets.graph, rng.random(len(targets.rows)), np.ones(len(facts), dtype=np.int64))
            broken = inserter.enforce(board, broken, _completed(board, broken, rule, targets.nodes(literal)[one]))
            width = len(rule.variables)
            wanted = width * ((targets.counts > 0) & (facts.sizes >= width))
            elsewhere = cheapest(facts.node_graph, board.cost(False), wanted).reshape(-1, width)
            control = inserter.enforce(board, control, elsewhere)
        return breaker.weighed(board, aim, broken, control)


def _completed(board: Board, matcher: Matcher, rule: Rule, shared: Array) -> Array:
    """Each row with nodes for the rule's other variables: of a few random choices, the one that lacks least."""
    facts, rng = matcher.facts, board.rng
    rows = np.repeat(shared, _DRAWS, axis=0)
    graph = facts.node_graph[rows[:, 0]]
    while rows.shape[1] < len(rule.variables):
        near = rows[np.arange(len(rows)), rng.integers(rows.shape[1], size=len(rows))]
        places = matcher.ptr[near] + rng.integers(facts.degrees[near].clip(1))
        beside = (facts.degrees[near] > 0) & (rng.random(len(rows)) < 0.5)
        nodes = rng.integers(facts.node_ptr[graph], facts.node_ptr[graph + 1])
        nodes[beside] = matcher.neighbours[places[beside]]
        rows = np.column_stack([rows, nodes])
    cost = board.cost(False)[rows[:, shared.shape[1] :]].sum(axis=1)
    for literal in rule.literals:
        cost += 2.0 * ~matcher.meets(literal, rule, rows, graph)
    cost[(np.diff(np.sort(rows, axis=1), axis=1) == 0).any(axis=1)] = np.inf
    return rows[cheapest(graph, cost, np.ones(len(facts), dtype=np.int64))]
