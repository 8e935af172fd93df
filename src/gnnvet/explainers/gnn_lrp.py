"""GNN-LRP (Schnake et al. 2021), which scores walks, and its form for sub-graphs (Xiong et al. 2022).

Relevance flows back through the nodes' states between the message-passing layers. Letting it through only at one node
of each state scores a walk. Letting it through at a set of nodes in all states scores all walks inside that set, in
one backward pass. The strongest walks are found by a beam search, so no cost grows faster than the depth.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from gnnvet.arrays import Array, cheapest, columns, offsets, ranks
from gnnvet.errors import InputError
from gnnvet.explainers.base import Job, Scores, gradients
from gnnvet.explainers.lrp_rule import Rule, Survey
from gnnvet.gnn.adapter import Adapter, margin
from gnnvet.gnn.masks import Masks, masked, require_masks
from gnnvet.graphs.relevance import Parts


def gnn_lrp(job: Job, *, gamma: float = 3.0, walks: int = 32) -> Scores:
    """γ falls from ``gamma`` to 0 over the layers. Of each graph the ``walks`` strongest walks are listed.

    A node scores the walks that start at it, and an edge what flows along it, as a mean over the layers.
    """

    def explain(batch: Job) -> Scores:
        with masked(batch.model, batch.inputs) as masks:
            flow = _Flow(batch, masks, gamma)
            return flow.scores()._replace(
                walks=flow.walks(walks) if walks else None, subgraphs=batch.subgraphs and flow.within(batch.subgraphs)
            )

    require_masks(job.model)
    return job.map(explain)


class _Watch:
    """Follows a forward pass: which module runs, and the states that the message-passing layers get and give."""

    def __init__(self, model: Adapter) -> None:
        self._names = model.custody.names
        self._running: list[nn.Module] = []
        self.entering: list[Tensor] = []
        self.last: list[Tensor] = []

    def layer(self) -> tuple[str, int]:
        """The name of the running layer, and how many message-passing layers have begun."""
        running = [*(module for module in self._running if isinstance(module, MessagePassing)), *self._running[::-1]]
        return self._names[running[0]] if running else "the model", len(self.entering)

    def _before(self, module: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._running.append(module)
        state = next((value for value in (*args, *kwargs.values()) if torch.is_tensor(value)), None)
        if isinstance(module, MessagePassing) and state is not None and all(state is not s for s in self.entering):
            self.entering.append(state)

    def _after(self, module: nn.Module, args: object, output: object) -> Tensor | None:
        self._running.pop()
        if not (isinstance(module, MessagePassing) and isinstance(output, Tensor)):
            return None
        self.last = [output]
        return output.clone()

    @contextmanager
    def hooked(self) -> Iterator["_Watch"]:
        with ExitStack() as hooks:
            for module in (module for module in self._names if not isinstance(module, torch.jit.ScriptModule)):
                hooks.enter_context(module.register_forward_pre_hook(self._before, with_kwargs=True))
                hooks.enter_context(module.register_forward_hook(self._after))
            yield self


class _Flow:
    def __init__(self, job: Job, masks: Masks, gamma: float) -> None:
        self.job, self.count = job, len(job.graphs.node_graph)
        masks.nodes, edges = self.start, self.edges = masks.ones()
        with _Watch(job.model).hooked() as watch, Survey(len(job.graphs), watch.layer) as survey:
            true = masks.outputs()
        survey.close([true])
        masks.edges, self.x = edges, job.inputs["x"].detach().requires_grad_() if masks.numeric else None
        gammas = np.linspace(gamma, 0, max(len(watch.entering), 1)).tolist()
        with _Watch(job.model).hooked() as watch, Rule(survey, gammas):
            outputs = masks.outputs(self.x)
        if not torch.allclose(outputs, true, rtol=1e-2, atol=1e-3 * float(true.detach().abs().max())):
            raise InputError("its rule changes the model's output, as it does where an activation works in place")
        self.total = margin(job.model.as_logits(outputs), job.classes).sum()
        self.states = [self.start, *watch.entering[1:], *watch.last]
        if not all(state.requires_grad and len(state) == self.count for state in self.states):
            raise InputError("a message-passing layer has no state for each node that stems from the node features")

    @contextmanager
    def _gated(self, gate: Any) -> Iterator[None]:
        """``gate(level, gradient)`` decides what flows on from each state but the first."""
        with ExitStack() as hooks:
            for level, state in enumerate(self.states[1:], 1):
                hooks.enter_context(state.register_hook(partial(gate, level)))
            yield

    def scores(self) -> Scores:
        nodes, edges, *x = gradients(self.total, [self.start, self.edges, *[self.x][: self.x is not None]], keep=True)  # type: ignore[list-item]
        features = columns((x[0] * self.job.inputs["x"]).numpy(force=True)) if x else None
        return Scores(nodes.numpy(force=True), edges.numpy(force=True) / max(len(self.states) - 1, 1), features)

    def within(self, subgraphs: Parts) -> Parts:
        """Each pass scores one sub-graph of every graph."""
        nodes, turns = subgraphs.among(self.job.graphs.node_ptr), ranks(subgraphs.graph)
        inside, scores = self.start.new_zeros(self.count + 1), np.zeros(len(nodes))
        with self._gated(lambda _, flow: flow * inside[:-1].view(-1, *[1] * (flow.dim() - 1))):
            for turn in range(turns.max(initial=-1) + 1):
                rows = turns == turn
                inside.zero_()[nodes[rows].ravel()] = 1
                arrived = (gradients(self.total, [self.start], keep=True)[0] * inside[:-1]).numpy(force=True)
                sums = np.bincount(self.job.graphs.node_graph, arrived)
                scores[rows] = sums[subgraphs.graph[rows]]
        return replace(subgraphs, scores=scores)

    def _back(self, level: int, flow: Tensor) -> Tensor:
        """From the state above a level to that level."""
        return torch.autograd.grad(
            self.states[level + 1], self.states[level], flow, retain_graph=True, materialize_grads=True
        )[0]

    def _direct(self) -> list[Tensor] | None:
        """What reaches each state straight from the readout. None if a connection skips a state."""
        direct = [torch.zeros_like(state) for state in self.states]

        def stop(level: int, flow: Tensor) -> Tensor:
            direct[level] = flow
            return torch.zeros_like(flow)

        with self._gated(stop):
            (direct[0],) = gradients(self.total, [self.start], keep=True)
        flow = direct[-1]
        for level in reversed(range(len(direct) - 1)):
            flow = direct[level] + self._back(level, flow)
        (whole,) = gradients(self.total, [self.start], keep=True)
        return direct if torch.allclose(flow, whole, rtol=1e-2, atol=1e-4 * float(whole.abs().max())) else None

    def walks(self, width: int) -> Parts | None:
        """A walk has a node for each state, or for fewer if the readout sees an earlier state too."""
        direct, graphs = self._direct(), self.job.graphs
        if direct is None:
            return None
        paths, vectors = np.zeros((0, 0), dtype=np.int64), direct[-1][:0]
        for level in reversed(range(len(self.states))):
            owner = graphs.node_graph[paths[:, 0]] if len(paths) else np.zeros(0, dtype=np.int64)
            turns, flows = ranks(owner), [direct[level]]
            for turn in range(turns.max(initial=-1) + 1):
                flow = torch.zeros_like(self.states[level + 1])
                flow[paths[turns == turn, 0]] = vectors[turns == turn]
                flows.append(self._back(level, flow))
            state = self.states[level].detach()
            scores = torch.stack([(f * state).reshape(self.count, -1).sum(dim=1) for f in flows]).numpy(force=True)
            source, node = _strongest(scores, graphs.node_graph, width)
            earlier = np.vstack([paths, np.full(paths.shape[1], -1)])
            rows = np.where(source > 0, np.searchsorted(owner, graphs.node_graph[node]) + source - 1, -1)
            paths, vectors = np.column_stack([node, earlier[rows]]), torch.stack(flows)[source, node]
        owner = graphs.node_graph[node]
        local = np.where(paths < 0, -1, paths - graphs.node_ptr[owner, None])
        return Parts(local, scores[source, node], offsets(np.bincount(owner, minlength=len(graphs))))


def _strongest(scores: Array, node_graph: Array, width: int) -> tuple[Array, Array]:
    """The rows and columns of each graph's largest scores, in that order."""
    source, node = scores.nonzero()
    size = np.log(np.abs(scores[source, node]).astype(np.float64))
    chosen = cheapest(node_graph[node], size.max(initial=0) - size, np.full(node_graph[-1] + 1, width))
    return source[chosen], node[chosen]
