"""The kinds of edit, each applied to many sites in many graphs at once. Sites are sorted by graph."""

from dataclasses import replace
from enum import StrEnum

import numpy as np

from gnnvet.arrays import Array, cheapest, gather, group, owners, ranks
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.matching import Matcher, accepts
from gnnvet.logic.rules import Kind, Literal, Rule
from gnnvet.validation.board import Ties

_DRAWS = 8


class Edit(StrEnum):
    RELABEL = "relabel"
    MOVE = "move"
    SWAP = "swap"
    DELETE = "delete"
    REWIRE = "rewire"
    REATTACH = "reattach"
    JOIN = "join"
    FULFIL = "fulfil"
    RESAMPLE = "resample"
    SHRINK = "shrink"

    @property
    def keeps_counts(self) -> bool:
        """Whether the graph keeps its number of edges, and of each value of each attribute but the position."""
        return self in (Edit.MOVE, Edit.SWAP, Edit.REWIRE, Edit.REATTACH)

    @property
    def structural(self) -> bool:
        return self in (Edit.DELETE, Edit.REWIRE, Edit.REATTACH, Edit.JOIN, Edit.FULFIL, Edit.SHRINK)


def edits_for(literal: Literal, rule: Rule, schema: Schema) -> list[Edit]:
    """The kinds of edit that can break a condition of a rule."""
    if literal.body:
        return [Edit.FULFIL] if literal.kind is Kind.NOT and literal.variables else []
    if literal.kind is Kind.NODE:
        return []
    if literal.kind in (Kind.EDGE, Kind.RING):
        return [Edit.REWIRE, Edit.DELETE]
    if literal.attributes[0] not in schema.nodes | schema.edges:
        too_few = literal.op[0] == "<" or literal.value == 0
        return [Edit.JOIN] if too_few else [Edit.REATTACH, Edit.DELETE]
    if schema.attribute(literal.attributes[0]).derived:
        return []
    if schema.has_positions and literal.attributes[0] in ("x", "y"):
        return [Edit.MOVE]
    # A rule that reads nothing else holds wherever the values are.
    alone = all(other.attributes == literal.attributes and not other.on_edge for other in rule.literals)
    if alone or len(rule) == 1:
        return [Edit.RELABEL, Edit.DELETE] if literal.on_edge else [Edit.RELABEL]
    return [Edit.SWAP, Edit.REWIRE, Edit.RELABEL, Edit.DELETE] if literal.on_edge else [Edit.SWAP, Edit.RELABEL]


class Donors:
    """The data as the source of new values. A node takes those of a node with as many neighbours, where it can."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self._pools: dict[tuple[Literal, bool], tuple[Array, Array]] = {}

    def draw(self, literal: Literal, satisfying: bool, degrees: Array, rng: np.random.Generator) -> Array | None:
        """A row of donors for each degree; None if the data has none. Any node will do for a relation."""
        key = (literal.on(*"AB"[: len(literal.variables)]), satisfying)
        if key not in self._pools:
            values = self.facts.values(literal.attributes[0])
            fits = np.ones(len(values), dtype=bool)
            if not literal.relation:
                fits = accepts(literal, values, self.facts.schema) == satisfying
            pool = np.flatnonzero(fits & self.facts.visible if literal.on_edge else fits)
            order, ptr = group(self.facts.degrees[pool] if literal.unary else np.zeros_like(pool), 1)
            self._pools[key] = pool[order], ptr
        pool, ptr = self._pools[key]
        if not len(pool):
            return None
        degrees = degrees * literal.unary
        start, end = ptr[degrees.clip(max=len(ptr) - 1)], ptr[(degrees + 1).clip(max=len(ptr) - 1)]
        start, end = np.where(start < end, start, 0), np.where(start < end, end, len(pool))
        return pool[rng.integers(start[:, None], end[:, None], (len(degrees), _DRAWS))]


def matched(owner: Array, other_owner: Array) -> tuple[Array, Array]:
    """Pairs the i-th element of a graph in one sorted list with its i-th in another, as far as both reach."""
    places = np.searchsorted(other_owner, owner) + ranks(owner)
    found = np.flatnonzero(places < np.searchsorted(other_owner, owner, side="right"))
    return found, places[found]


def _partners(owner: Array, sites: Array, cost: Array, graphs: int) -> Array:
    """As many other elements in each graph as it has sites."""
    cost = cost.copy()
    cost[sites] = np.inf
    return cheapest(owner, cost, np.bincount(owner[sites], minlength=graphs))


def relabel(facts: Facts, name: str, sites: Array, offered: Array, ties: Ties) -> Facts:
    """Each site takes the first of the values offered to it that differs from its own."""
    first = (offered != facts.values(name)[sites, None]).argmax(axis=1)
    return ties.assign(facts, name, sites, offered[np.arange(len(sites)), first])


def swap(facts: Facts, name: str, sites: Array, cost: Array, ties: Ties) -> Facts:
    """The sites of a graph and as many partners pass their values round."""
    owner = facts.owner(name)
    partners = _partners(
        owner, sites, np.where(ties.spread(np.isin(np.arange(len(owner)), sites)), np.inf, cost), len(facts)
    )
    circle = np.concatenate([sites, partners])
    circle = circle[
        np.lexsort((np.concatenate([2 * ranks(owner[sites]), 2 * ranks(owner[partners]) + 1]), owner[circle]))
    ]
    following = np.arange(1, len(circle) + 1)
    last = following == np.searchsorted(owner[circle], owner[circle], side="right")
    following[last] = np.searchsorted(owner[circle], owner[circle[last]])
    return ties.assign(facts, name, circle, facts.values(name)[circle[following]])


def _new_links(matcher: Matcher, a: Array, b: Array) -> Array:
    """Which pairs of nodes can be joined: they differ, have no link yet, and are asked for only once."""
    keys = np.minimum(a, b) * len(matcher.facts.node_values) + np.maximum(a, b)
    first = np.zeros(len(keys), dtype=bool)
    first[np.unique(keys, return_index=True)[1]] = True
    return first & (a != b) & (matcher.link(a, b) < 0)


def rewire(matcher: Matcher, links: Array, cost: Array, rng: np.random.Generator) -> Facts:
    """Each link trades one end with another link, so every node keeps its degree."""
    facts = matcher.facts
    busy = np.zeros(len(facts.node_values), dtype=bool)
    busy[facts.ends[links]] = True
    cost = np.where(facts.visible, cost + 2 * busy[facts.ends].any(axis=1), np.inf)
    partners = _partners(facts.link_graph, links, cost, len(facts))
    mine, theirs = matched(facts.link_graph[links], facts.link_graph[partners])
    both = np.stack([links[mine], partners[theirs]])
    side = rng.integers(2, size=both.shape)
    staying, leaving = facts.ends[both, 1 - side], facts.ends[both, side]
    fits = _new_links(matcher, staying.ravel(), leaving[::-1].ravel()).reshape(2, -1).all(axis=0)
    ends = facts.ends.copy()
    ends[both[:, fits], side[:, fits]] = leaving[::-1, fits]
    return replace(facts, ends=ends)


def _somewhere(facts: Facts, graphs: Array, cost: Array, rng: np.random.Generator) -> Array:
    """For each entry a random node of that graph: the cheapest of a few."""
    nodes = rng.integers(facts.node_ptr[graphs, None], facts.node_ptr[graphs + 1, None], (len(graphs), _DRAWS))
    return nodes[np.arange(len(graphs)), cost[nodes].argmin(axis=1)]


def reattach(matcher: Matcher, links: Array, leaving: Array, cost: Array, rng: np.random.Generator) -> Facts:
    """Each link lets go of the given end and takes another node."""
    facts = matcher.facts
    side = (facts.ends[links, 1] == leaving).astype(np.int64)
    new = _somewhere(facts, facts.link_graph[links], cost, rng)
    fits = _new_links(matcher, facts.ends[links, 1 - side], new)
    ends = facts.ends.copy()
    ends[links[fits], side[fits]] = new[fits]
    return replace(facts, ends=ends)


def join(matcher: Matcher, a: Array, b: Array, rng: np.random.Generator) -> Facts:
    """New links, with the attributes of random old ones."""
    facts = matcher.facts
    models = np.flatnonzero(facts.visible)
    ends = np.stack([a, b], axis=1)[_new_links(matcher, a, b)]
    return facts.with_links(ends, rng.choice(models, len(ends))) if len(models) else facts


def join_somewhere(matcher: Matcher, nodes: Array, cost: Array, rng: np.random.Generator) -> Facts:
    return join(matcher, nodes, _somewhere(matcher.facts, matcher.facts.node_graph[nodes], cost, rng), rng)


def incident(matcher: Matcher, nodes: Array, wanted: Array, cost: Array) -> tuple[Array, Array]:
    """The cheapest links at each node, none twice, and the node that each was taken for."""
    places, ptr = gather(matcher.ptr, nodes)
    chosen = cheapest(owners(ptr), cost[matcher.links[places]], wanted)
    chosen = chosen[np.sort(np.unique(matcher.links[places[chosen]], return_index=True)[1])]
    return matcher.links[places[chosen]], nodes[owners(ptr)[chosen]]


def changed(before: Facts, after: Facts) -> tuple[Array, Array]:
    """Which nodes and which links differ. The nodes must be the same ones."""
    return _differ(before.node_values, after.node_values), _differ(before.ends, after.ends) | _differ(
        before.link_values, after.link_values
    )


def _differ(before: Array, after: Array) -> Array:
    """Which rows differ or are new."""
    rows = np.arange(len(after)) >= len(before)
    if before is not after and before.size:
        rows[np.flatnonzero(before != after[: len(before)]) // before.shape[1]] = True
    return rows


def changes(before: Facts, after: Facts) -> Array:
    """How many nodes and links of each graph differ."""
    nodes, links = changed(before, after)
    return np.bincount(np.concatenate([after.node_graph[nodes], after.link_graph[links]]), minlength=len(before))
