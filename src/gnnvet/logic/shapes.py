"""The shapes that have a name: rings, also two fused ones, wheels, grids, cliques and the house."""

from collections.abc import Collection, Iterator
from functools import cache
from typing import Any


@cache
def shape_name(edges: frozenset[frozenset[str]]) -> str:
    """Such as "a house"; empty where the edges form nothing that has a name."""
    nodes = frozenset().union(*edges)
    if len(edges) < max(len(nodes), 3):
        return ""
    import networkx as nx

    graph = nx.Graph(list(map(tuple, edges)))
    return next((name for name, shape in _shapes(nodes) if nx.is_isomorphic(graph, shape)), "")


def _shapes(nodes: Collection[str]) -> Iterator[tuple[str, Any]]:
    import networkx as nx

    count = len(nodes)
    yield "a ring", nx.cycle_graph(count)
    yield "a clique", nx.complete_graph(count)
    yield "a house", nx.house_graph()
    yield "a wheel", nx.wheel_graph(count)
    for first in range(3, count // 2 + 2):
        fused = nx.cycle_graph(count)
        fused.add_edge(0, first - 1)
        if (count, first) != (6, 4):  # That is a grid.
            yield f"fused rings of {first} and {count + 2 - first}", fused
    for rows in range(2, int(count**0.5) + 1):
        yield f"a {rows} by {count // rows} grid", nx.grid_2d_graph(rows, count // rows)
