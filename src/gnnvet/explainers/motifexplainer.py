"""MotifExplainer (Yu and Gao 2022): attention over a graph's motifs, trained to keep the model's prediction.

The frozen model embeds each motif as a graph of its own, and its frozen head reads their weighted sum.
"""

from dataclasses import replace
from typing import NamedTuple

import networkx as nx
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy
from torch_geometric.utils import scatter, softmax

from gnnvet.arrays import Array, offsets
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.gnn.embeddings import Readout
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Parts

_TEMPERATURE, _GRAPHS, _ELEMENTS = 0.05, 1024, 200_000


class _Embedded(NamedTuple):
    motifs: Tensor
    wholes: Tensor
    """For each motif, the vector of its graph."""
    graph: Tensor


def motifexplainer(job: Job, *, epochs: int = 100, rate: float = 0.01) -> Scores:
    """A node or an edge scores the weight of the best motif that holds it."""
    readout, training = Readout(job.model), job.take(job.sample(_GRAPHS, _ELEMENTS))
    seen = _embed(readout, training.graphs, motifs_of(training))
    # Attention reads standardised vectors, so that the temperature means the same for every model.
    moments = [(v.mean(dim=0), v.std(dim=0, correction=0).clamp_min(1e-4) * v.shape[1] ** 0.5) for v in seen[:2]]
    form = seen.motifs.new_zeros(seen.motifs.shape[1], seen.motifs.shape[1] + 1, requires_grad=True)

    def attention(embedded: _Embedded) -> Tensor:
        motifs, wholes = ((v - mean) / scale for v, (mean, scale) in zip(embedded[:2], moments, strict=True))
        return softmax(
            ((motifs @ form[:, 1:] * wholes).sum(dim=1) + motifs @ form[:, 0]) / _TEMPERATURE, embedded.graph
        )

    optimiser = torch.optim.Adam([form], lr=rate)
    with torch.enable_grad():
        for _ in job.track(range(epochs), f"Training {job.name}"):
            logits = readout.head(scatter(attention(seen)[:, None] * seen.motifs, seen.graph))
            (form.grad,) = gradients(cross_entropy(logits, training.classes), [form])
            optimiser.step()

    def explain(batch: Job) -> Scores:
        graphs, motifs = batch.graphs, motifs_of(batch)
        weights = attention(_embed(readout, graphs, motifs)).numpy(force=True)
        nodes, edges = np.zeros(len(graphs.node_graph)), np.zeros(len(graphs.edge_graph))
        cut, node_origin, edge_origin = graphs.induced(motifs.among(graphs.node_ptr))
        np.maximum.at(nodes, node_origin, weights[cut.node_graph])
        np.maximum.at(edges, edge_origin, weights[cut.edge_graph])
        return Scores(nodes, edges, motifs=replace(motifs, scores=weights))

    return job.map(explain)


def _embed(readout: Readout, graphs: GraphSet, motifs: Parts) -> _Embedded:
    vectors = readout.embed(graphs.induced(motifs.among(graphs.node_ptr))[0])
    graph = torch.as_tensor(motifs.graph, device=vectors.device)
    return _Embedded(vectors, readout.embed(graphs)[graph], graph)


def motifs_of(job: Job) -> Parts:
    """Rings without a chord, the edges and nodes that are on none, and the matches of the user's concepts."""
    graphs, found = job.graphs, []
    local = (graphs.edge_index - graphs.node_ptr[graphs.edge_graph]).T
    ptr = offsets(np.zeros(len(graphs))) if job.concepts is None else job.concepts.ptr
    for i, size in enumerate(graphs.sizes.tolist()):
        matches = [] if job.concepts is None else job.concepts.nodes[ptr[i] : ptr[i + 1]].tolist()
        motifs = [*_pieces(size, local[graphs.edge_ptr[i] : graphs.edge_ptr[i + 1]]), *matches]
        found.append(sorted({tuple(sorted(set(motif) - {-1})) for motif in motifs}))
    return Parts.of(found)


def _pieces(size: int, edges: Array) -> list[list[int]]:
    graph = nx.empty_graph(size)
    graph.add_edges_from(edges[edges[:, 0] != edges[:, 1]].tolist())
    links = graph.number_of_edges()
    # In a dense graph nearly every set of nodes is a ring, and says nothing.
    longest = 8 if links <= 1.3 * size else 4 if links <= 3 * size and 2 * links < size * (size - 1) else 0
    rings = list(nx.chordless_cycles(nx.k_core(graph, 2), longest)) if longest else []
    on_ring = {frozenset(pair) for ring in rings for pair in nx.utils.pairwise(ring, cyclic=True)}
    rest = [list(edge) for edge in graph.edges if frozenset(edge) not in on_ring]
    return [*rings, *rest, *([node] for node in nx.isolates(graph))]
