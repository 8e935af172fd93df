"""Worse versions of a model."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from gnnvet.gnn.adapter import Adapter
from gnnvet.gnn.custody import restored


def has_weights(model: Adapter) -> bool:
    return any(weights.is_floating_point() for module in model.modules for weights in module.parameters(recurse=False))


@contextmanager
def noisy(model: Adapter, noise: float, seed: int, *, keep: float = 1) -> Iterator[None]:
    """Each weight gets Gaussian noise of this many times its tensor's spread. The seed fixes its direction.

    With ``keep=0`` only the mean of each tensor is left of what was learned. The user's tensors are not written to.
    """
    generator = torch.Generator().manual_seed(seed)
    with restored(model.modules):
        for module in model.modules:
            for name, weights in list(module.named_parameters(recurse=False)):
                if weights.is_floating_point() and weights.numel():
                    old, drawn = weights.detach(), torch.randn(weights.shape, generator=generator).to(weights)
                    new = torch.lerp(old.mean().expand_as(old), old, keep) + noise * old.std(correction=0) * drawn
                    setattr(module, name, torch.nn.Parameter(new, requires_grad=False))
        yield
