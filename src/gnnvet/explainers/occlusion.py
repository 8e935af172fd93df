"""Occlusion: what the class's margin loses when one node, or the edges between two nodes, are deleted.

It needs only predictions, so it works on any model.
"""

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.explainers.base import Job, Scores
from gnnvet.graphs.links import Links

MAX_ELEMENTS = 5000
"""Nodes and edges in one graph. The cost grows with their square."""
_AT_ONCE = 400_000


def occlusion(job: Job) -> Scores:
    def explain(batch: Job) -> Scores:
        links = Links.of(batch.graphs)
        on_links = _losses(batch, batch.graphs.node_graph[links.ends[:, 0]], links.of_edge, "edges")
        return Scores(node_losses(batch), on_links[links.of_edge])

    require_small(job)
    return job.map(explain)


def require_small(job: Job) -> None:
    if (most := job.graphs.elements.max()) > MAX_ELEMENTS:
        raise InputError(
            f"it deletes parts one by one, and takes graphs of up to {MAX_ELEMENTS:,} nodes and edges; one has {most:,}"
        )


def node_losses(job: Job) -> Array:
    return _losses(job, job.graphs.node_graph, np.arange(len(job.graphs.node_graph)), "nodes")


def _losses(job: Job, owner: Array, part_of: Array, level: str) -> Array:
    """``owner`` is the graph of each part, and ``part_of`` the part of each node or edge."""
    graphs, losses = job.graphs, np.zeros(len(owner))
    before = job.model.margins(graphs, job.targets)
    parts = np.flatnonzero((graphs.sizes[owner] > 1) | (level == "edges"))
    ends = np.flatnonzero(np.diff(np.cumsum(graphs.elements[owner[parts]]) // _AT_ONCE)) + 1
    for chosen in np.split(parts, ends) if len(parts) else ():
        graph = owner[chosen]
        copies = graphs.take(graph)
        ptr, own, copy = (
            (graphs.node_ptr, copies.node_ptr, copies.node_graph)
            if level == "nodes"
            else (graphs.edge_ptr, copies.edge_ptr, copies.edge_graph)
        )
        gone = part_of[np.arange(len(copy)) + (ptr[graph] - own[:-1])[copy]] == chosen[copy]
        losses[chosen] = before[graph] - job.model.margins(copies.without(**{level: gone}), job.targets[graph])
    return losses
