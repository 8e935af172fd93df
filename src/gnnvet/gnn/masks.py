"""Scales the messages along each edge and the input of each node, through hooks that leave no trace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import GPSConv, MessagePassing, SumAggregation

from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter
from gnnvet.gnn.weighted_sum import Inbox


class Masks:
    """Set ``edges`` and ``nodes``, a number for each in the batch or None, and then ask for ``outputs``.

    A node's mask scales its features or, where those are integers, what embeddings make of them.
    """

    def __init__(self, model: Adapter, inputs: dict[str, Tensor]) -> None:
        self.model, self.inputs = model, inputs
        self.edges: Tensor | None = None
        self.nodes: Tensor | None = None
        self.passed = False
        """Whether any layer has passed messages."""
        self.numeric = "x" in inputs and inputs["x"].is_floating_point()
        self._edge_index, self._count = inputs["edge_index"], len(inputs["batch"])
        self._last: tuple[Tensor, Tensor | None] = (self._edge_index, None)
        self._inbox: Inbox | None = None

    def ones(self) -> tuple[Tensor, Tensor]:
        """Masks for nodes and edges that change nothing, and take gradients."""
        nodes, edges = (self._edge_index.new_ones(n).float() for n in (self._count, self._edge_index.shape[1]))
        return nodes.requires_grad_(), edges.requires_grad_()

    def outputs(self, x: Tensor | None = None) -> Tensor:
        """With other node features, if they are given."""
        if not self.numeric:
            return self.model.outputs(self.inputs)
        x = self.inputs["x"] if x is None else x
        return self.model.outputs(self.inputs | {"x": x.clone() if self.nodes is None else _scaled(x, self.nodes, 0)})

    def logits(self, x: Tensor | None = None) -> Tensor:
        return self.model.as_logits(self.outputs(x))

    def _before(self, layer: MessagePassing, arguments: tuple[Any, ...]) -> None:
        """Find the layer's edges among the graph's: it may have added loops, or kept only some."""
        edges, name, self.passed = arguments[0], self.model.custody.names[layer], True
        if not isinstance(edges, Tensor) or edges.layout != torch.strided:
            raise InputError(f"edge masks do not work on {name} with a sparse adjacency matrix")
        if edges is self._last[0] or torch.equal(edges, self._last[0]):
            return
        keys, order = torch.cat([self._keys(self._edge_index), edges.new_full((1,), self._count**2)]).sort()
        wanted = self._keys(edges)
        places = torch.searchsorted(keys, wanted).clamp_max(len(keys) - 1)
        found = keys[places] == wanted
        batch = self.inputs["batch"]
        if torch.equal(edges, torch.stack([torch.arange(len(batch)).to(batch), batch])):
            found = torch.zeros_like(found)  # A readout that sends from each node to its graph, as in AttentiveFP.
        elif not (found | (edges[0] == edges[1])).all():
            raise InputError(f"edge masks do not work on {name}, which sees other edges than the graph")
        self._last = (edges, torch.where(found, order[places], len(keys) - 1))

    def _keys(self, edges: Tensor) -> Tensor:
        return edges[0] * self._count + edges[1]

    def _weights(self, edges: Tensor) -> Tensor:
        """For the messages of the running layer."""
        places = self._last[1]
        return edges if places is None else torch.cat([edges, edges.new_ones(1)]).index_select(0, places)

    def _after(self, layer: MessagePassing, arguments: object, messages: Tensor) -> Tensor:
        return messages if self.edges is None else _scaled(messages, self._weights(self.edges), layer.node_dim)

    def _summed(self, layer: MessagePassing, messages: Tensor, index: Tensor, **others: Any) -> Tensor:
        """In the place of ``aggregate``, where that is a plain sum."""
        plain = messages.dim() == 2 and messages.dtype == torch.float32 and messages.is_cpu and messages.numel()
        if self.edges is None or not plain or others.get("dim_size") != self._count:
            return MessagePassing.aggregate(layer, self._after(layer, (), messages), index, **others)
        if self._inbox is None or not torch.equal(self._inbox.index, index):
            self._inbox = Inbox(index, self._count)
        return self._inbox.sum(messages, self._weights(self.edges))

    def _embedded(self, layer: nn.Module, arguments: tuple[Tensor, ...], vectors: Tensor) -> Tensor:
        if self.nodes is None or len(vectors) != self._count:
            return vectors
        on_edges = (value for key, value in self.inputs.items() if key.startswith("edge_"))
        source = arguments[0].untyped_storage().data_ptr()
        if any(value.untyped_storage().data_ptr() == source for value in on_edges):
            return vectors
        return _scaled(vectors, self.nodes, 0)


def _scaled(values: Tensor, mask: Tensor, axis: int) -> Tensor:
    shape = [1] * values.dim()
    shape[axis] = len(mask)
    return values * mask.to(values.dtype).view(shape)


@contextmanager
def masked(model: Adapter, inputs: dict[str, Tensor]) -> Iterator[Masks]:
    masks = Masks(model, inputs)
    with ExitStack() as hooks, torch.enable_grad():
        for layer in model.modules:
            if isinstance(layer, MessagePassing):
                hooks.enter_context(layer.register_propagate_forward_pre_hook(masks._before))
                sums = isinstance(layer.aggr_module, SumAggregation) and "aggregate" not in vars(layer)
                if sums and type(layer).aggregate is MessagePassing.aggregate:
                    layer.aggregate = partial(masks._summed, layer)
                    hooks.callback(delattr, layer, "aggregate")
                else:
                    hooks.enter_context(layer.register_message_forward_hook(masks._after))
            elif isinstance(layer, nn.Embedding | nn.EmbeddingBag) and not masks.numeric:
                hooks.enter_context(layer.register_forward_hook(masks._embedded))
        yield masks


def require_masks(model: Adapter) -> None:
    """Refuse a model in which nodes learn of each other past the masks: their scores would look sound and not be."""
    for layer, name in model.custody.names.items():
        if layer in model.custody.caching:
            raise InputError(f"{name} has cached=True, with which it ignores edge masks")
        if isinstance(layer, GPSConv | nn.TransformerEncoderLayer):
            raise InputError(f"the global attention of {name} ignores edge masks")
        if any(kind.__module__.startswith("torch_geometric.nn.dense.dense_") for kind in type(layer).__mro__):
            raise InputError(f"{name} reads a dense adjacency matrix, and ignores edge masks")
    graphs = model.graphs
    probe = graphs.take(np.unique(np.linspace(0, len(graphs) - 1, 32).astype(np.int64)))
    batch = probe.take(model.batches(probe)[0])
    with masked(model, model.inputs(batch)) as masks:
        masks.outputs()
    if not masks.passed:
        bare = probe.without(edges=np.ones(len(probe.edge_graph), dtype=bool))
        targets = np.zeros(len(probe), dtype=np.int64)
        if not np.allclose(model.margins(bare, targets), model.margins(probe, targets), atol=1e-6):
            name = next(iter(model.custody.names.values()), "the model")
            raise InputError(f"{name} reads the edges without a MessagePassing layer, and ignores edge masks")
