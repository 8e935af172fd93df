"""Scales the messages along each edge, in every message-passing layer, through hooks that leave no trace."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter


class EdgeMask:
    """Set ``values``, one for each edge of the batch, before each forward pass."""

    def __init__(self, edge_index: Tensor, nodes: int) -> None:
        self.values = torch.ones(edge_index.shape[1], device=edge_index.device)
        self._edge_index, self._nodes = edge_index, nodes
        self._last: tuple[Tensor, Tensor | None] = (edge_index, None)

    def _before(self, layer: MessagePassing, arguments: tuple[Any, ...]) -> None:
        """Find the layer's edges among the graph's: it may have added loops, or kept only some."""
        edges = arguments[0]
        if not isinstance(edges, Tensor) or edges.layout != torch.strided:
            raise InputError(f"edge masks do not work on {type(layer).__name__} with a sparse adjacency matrix")
        if edges is self._last[0] or torch.equal(edges, self._last[0]):
            return
        keys, order = torch.cat([self._keys(self._edge_index), edges.new_full((1,), self._nodes**2)]).sort()
        wanted = self._keys(edges)
        places = torch.searchsorted(keys, wanted).clamp_max(len(keys) - 1)
        found = keys[places] == wanted
        if not (found | (edges[0] == edges[1])).all():
            raise InputError(f"edge masks do not work on {type(layer).__name__}, which sees other edges than the graph")
        self._last = (edges, torch.where(found, order[places], len(keys) - 1))

    def _keys(self, edges: Tensor) -> Tensor:
        return edges[0] * self._nodes + edges[1]

    def _after(self, layer: MessagePassing, arguments: object, messages: Tensor) -> Tensor:
        places = self._last[1]
        mask = self.values if places is None else torch.cat([self.values, self.values.new_ones(1)])[places]
        shape = [1] * messages.dim()
        shape[layer.node_dim] = -1
        return messages * mask.to(messages.dtype).view(shape)


@contextmanager
def masked(model: Adapter, inputs: dict[str, Tensor]) -> Iterator[EdgeMask]:
    mask = EdgeMask(inputs["edge_index"], len(inputs["batch"]))
    with ExitStack() as hooks, torch.enable_grad():
        for layer in model.modules:
            if isinstance(layer, MessagePassing):
                hooks.enter_context(layer.register_propagate_forward_pre_hook(mask._before))
                hooks.enter_context(layer.register_message_forward_hook(mask._after))
        yield mask
