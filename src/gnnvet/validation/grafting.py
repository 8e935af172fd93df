"""Cuts a concept out of graphs as a whole, and grafts it onto others. Unlike a small edit, that leaves no remnant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gnnvet.arrays import Array, cheapest
from gnnvet.graphs.facts import Facts
from gnnvet.ilp.matching import Matcher, Matches
from gnnvet.logic.rules import Rule
from gnnvet.validation.attempts import Proposal, Workshop
from gnnvet.validation.board import Board, Guard


def _outward(facts: Facts, inside: Array) -> tuple[Array, Array]:
    """The links that leave the marked nodes, and their marked ends."""
    links = np.flatnonzero(inside[facts.ends].sum(axis=1) == 1)
    return links, facts.ends[links, 1 * inside[facts.ends[links, 1]]]


@dataclass(frozen=True)
class Eraser:
    """Deletes the nodes of all matches, but for those that hold the rest of the graph together."""

    workshop: Workshop
    rule: Rule
    guards: Sequence[Guard]

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board, facts = Board(matcher, self.guards, rng), matcher.facts
        gone = matcher.parts(matcher.matches(self.rule))[0] & (board.node_cost == 0)
        gone &= np.bincount(_outward(facts, gone)[1], minlength=len(gone)) < 2
        gone &= (np.bincount(facts.node_graph, gone) < facts.sizes / 2)[facts.node_graph]
        left = Matcher(facts.without_nodes(np.flatnonzero(gone)))
        return Proposal(
            left.facts, left.facts, np.where(left.present(self.rule), np.inf, board.harm(left, self.guards))
        )


@dataclass(frozen=True)
class Grafter:
    """Copies a match from the data, and joins it to a random node as it was joined there."""

    workshop: Workshop
    donors: Matches
    guards: Sequence[Guard]

    def __call__(self, matcher: Matcher, rng: np.random.Generator) -> Proposal:
        board, hosts, data = Board(matcher, self.guards, rng), matcher.facts, self.workshop.donors.facts
        count, chosen = len(hosts), rng.integers(len(self.donors.rows), size=len(hosts))
        givers = data.take(self.donors.graph[chosen])
        inside = np.zeros(len(givers.node_values), dtype=bool)
        inside[self.donors.rows[chosen] + (givers.node_ptr[:-1] - data.node_ptr[givers.graph_origin])[:, None]] = True
        links, anchors = _outward(givers, inside)
        one = cheapest(givers.link_graph[links], rng.random(len(links)), np.ones(count, dtype=np.int64))
        links, anchors, graph = links[one], (np.cumsum(inside) - 1)[anchors[one]], givers.link_graph[links[one]]
        pieces = givers.without_nodes(np.flatnonzero(~inside))
        sites = cheapest(hosts.node_graph, board.cost(False), np.ones(count, dtype=np.int64))[graph]
        both = Facts.concatenate([hosts, pieces]).take(np.arange(2 * count).reshape(2, -1).T.ravel())
        ends = np.column_stack([sites + pieces.node_ptr[graph], anchors + hosts.node_ptr[graph + 1]])
        grafted = replace(
            both,
            node_ptr=both.node_ptr[::2].copy(),
            graph_origin=hosts.graph_origin,
            ends=np.vstack([both.ends, ends]),
            link_values=np.vstack([both.link_values, givers.link_values[links]]),
            link_origin=np.append(both.link_origin, givers.link_origin[links]),
        )
        penalty = board.harm(Matcher(grafted), self.guards) + self.workshop.implausibility(hosts, grafted)
        return Proposal(grafted, grafted, penalty)
