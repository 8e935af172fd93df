"""Worse copies of a model."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import torch


def has_weights(model: object) -> bool:
    return isinstance(model, torch.nn.Module) and next(model.parameters(), None) is not None


def noisy_copy(model: Any, noise: float, seed: int) -> Callable[..., Any]:
    """Each weight gets Gaussian noise of this many times its tensor's spread. The seed fixes its direction."""
    copy, generator = deepcopy(model), torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weights in copy.parameters():
            if weights.is_floating_point() and weights.numel():
                weights += (
                    noise * weights.std(correction=0) * torch.randn(weights.shape, generator=generator).to(weights)
                )
    return copy
