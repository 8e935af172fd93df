import random

import numpy as np
import torch


def state(model, graphs=()):
    """All that no call may change: weights, gradients, modes, hooks, masks, caches, data and random generators."""
    tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters() if p.grad is not None)]
    tensors += [torch.get_rng_state(), *(value for graph in graphs for _, value in graph)]
    attributes = [
        {key: list(value) if isinstance(value, dict) else id(value) for key, value in vars(module).items()}
        for module in model.modules()
    ]
    flags = [(id(p), p.requires_grad) for p in model.parameters()]
    return attributes, flags, [t.tolist() for t in tensors], random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
