"""Scales messages and sums them at their nodes in one step. A scaled copy would cost most of a mask's time."""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class Inbox:
    """Which messages each node gets."""

    def __init__(self, index: Tensor, nodes: int) -> None:
        self.index, self.order = index.contiguous(), index.argsort(stable=True)
        self.ptr = torch.cat([index.new_zeros(1), index.bincount(minlength=nodes).cumsum(0)])
        self.each, self.place = torch.arange(len(index)), self.order.argsort()
        with warnings.catch_warnings(action="ignore"):  # Torch calls sparse matrices a beta feature.
            self.pattern = torch.sparse_csr_tensor(self.ptr, self.order, torch.zeros(len(index)), (nodes, len(index)))

    def sum(self, messages: Tensor, weights: Tensor) -> Tensor:
        return _WeightedSum.apply(messages.contiguous(), weights.contiguous(), self)


class _WeightedSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, messages: Tensor, weights: Tensor, inbox: Inbox) -> Tensor:
        ctx.save_for_backward(messages, weights)
        ctx.inbox, weights = inbox, weights.detach().index_select(0, inbox.order)
        return embedding_bag(inbox.order, messages.detach(), inbox.ptr[:-1], mode="sum", per_sample_weights=weights)

    @staticmethod
    def backward(ctx: Any, flow: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (messages, weights), inbox, flow = map(Tensor.detach, ctx.saved_tensors), ctx.inbox, flow.contiguous()
        at_weights = torch.sparse.sampled_addmm(inbox.pattern, flow, messages.T, beta=0).values()
        at_messages = None
        if ctx.needs_input_grad[0]:
            at_messages = embedding_bag(inbox.index, flow, inbox.each, mode="sum", per_sample_weights=weights)
        return at_messages, at_weights.index_select(0, inbox.place), None
