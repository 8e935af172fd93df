"""Patterns too large to grow a node at a time: the rings and ring systems that recur in the data.

A house, a grid or a benzene ring that hangs on the rest of its graph by single nodes is a biconnected component. Each
shape that recurs as one is proposed bare, with its most common labellings, and with no further edge allowed.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import networkx as nx
import numpy as np

from gnnvet.graphs.facts import Facts
from gnnvet.logic.rules import Kind, Literal, Rule, negation

MAX_NODES, _DENSE = 12, 4.5
"""From that mean degree up, a large motif has too many matches to list."""
_LINKS, _SHAPES, _LABELLINGS, _LEAST = 15_000, 12, 16, 4


def motifs(facts: Facts) -> Iterator[Rule]:
    """The most common first. The first graphs are taken as a sample."""
    if facts.schema.has_positions and "element" not in facts.schema.nodes:
        return  # Points that are joined to their neighbours form rings by accident.
    links = np.flatnonzero(facts.visible)
    links = links[np.argsort(facts.link_graph[links], kind="stable")][:_LINKS]
    whole = nx.Graph()
    whole.add_edges_from(
        (a, b, {"link": link}) for (a, b), link in zip(facts.ends[links].tolist(), links.tolist(), strict=True)
    )
    blocks = [
        nx.Graph([(a, b, whole.edges[a, b]) for a, b in edges])
        for edges in nx.biconnected_component_edges(whole)
        if 2 < len(edges) <= 3 * MAX_NODES
    ]
    blocks = [block for block in blocks if len(block) <= (MAX_NODES if facts.degrees.mean() < _DENSE else 5)]
    schema = facts.schema
    node, edge = (
        next((name for name in names if schema.attribute(name).categorical and np.ptp(facts.values(name))), "")
        for names in (schema.node_names, schema.edge_names if len(links) else [])
    )
    for block in _common(blocks, facts, "", "", _SHAPES):
        yield (bare := _rule(block, facts, "", ""))
        joined = {frozenset(literal.variables) for literal in bare.literals}
        gaps = (pair for pair in combinations(bare.variables, 2) if frozenset(pair) not in joined)
        yield Rule((*bare.literals, *(negation([Rule((Literal(Kind.EDGE, "edge", pair),))], pair) for pair in gaps)))
    for names in dict.fromkeys([(node, ""), (node, edge)]):
        yield from (_rule(block, facts, *names) for block in _common(blocks, facts, *names, _LABELLINGS * any(names)))


def _common(blocks: Sequence[nx.Graph], facts: Facts, node: str, edge: str, most: int) -> list[nx.Graph]:
    """One block of each of the most common kinds, as two rounds of Weisfeiler and Leman tell them apart."""
    kinds = defaultdict(list)
    for block in blocks if most else ():
        marks: dict[int, object] = {v: facts.values(node)[v].item() if node else 0 for v in block}
        around = {
            v: [(w, facts.values(edge)[e["link"]].item() if edge else 0) for w, e in block[v].items()] for v in block
        }
        for _ in range(2):
            marks = {v: (marks[v], tuple(sorted((mark, marks[w]) for w, mark in around[v]))) for v in block}
        kinds[tuple(sorted(marks.values()))].append(block)  # type: ignore[type-var]
    ranked = sorted(kinds.items(), key=lambda item: (-len(item[1]), item[0]))
    return [members[0] for _, members in ranked[:most] if len(members) >= _LEAST]


def _rule(block: nx.Graph, facts: Facts, node: str, edge: str) -> Rule:
    order = nx.dfs_preorder_nodes(block, max(block, key=block.degree))
    names = {v: chr(ord("A") + i) for i, v in enumerate(order)}

    def valued(name: str, place: int, *variables: str) -> list[Literal]:
        code = int(facts.values(name)[place]) if name else -1
        return [Literal(Kind.VALUE, name, variables, facts.schema.attribute(name).values[code])] if code >= 0 else []

    literals = []
    for b, a in ((b, a) for b in names for a in names if names[a] < names[b] and block.has_edge(a, b)):
        pair = (names[a], names[b])
        literals += valued(edge, block.edges[a, b]["link"], *pair) or [Literal(Kind.EDGE, "edge", pair)]
    return Rule((*literals, *(literal for v in names for literal in valued(node, v, names[v])))).tidy()
