"""Borrows a user's modules and the global random state, and gives both back as they were."""

import random
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Any

import numpy as np
import torch
from torch.nn import Module
from torch.nn.modules.module import register_module_forward_pre_hook
from torch.nn.parameter import is_lazy
from torch_geometric.nn import MessagePassing

from gnnvet.errors import InputError


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """A model or an explainer may draw from the global generators of torch, NumPy and Python."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)  # noqa: NPY002
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def restored(modules: Iterable[Module]) -> Iterator[None]:
    """Whatever is set on the modules inside, be it a mode, hook, mask, cache or gradient, is undone afterwards."""
    modules = list(modules)
    attributes = [(module, module.training, dict(vars(module))) for module in modules]
    tables = [(v, copy(v)) for *_, kept in attributes for v in kept.values() if isinstance(v, dict | set)]
    weights = {p: (p.grad, p.requires_grad) for module in modules for p in module.parameters(recurse=False)}
    try:
        for parameter in weights:
            parameter.grad = None
        yield
    finally:
        for parameter, (gradient, trainable) in weights.items():
            parameter.requires_grad_(trainable).grad = gradient
        for table, content in [*((vars(module), kept) for module, _, kept in attributes), *tables]:
            table.clear()
            table.update(content)
        for module, training, _ in attributes:
            module.training = training


class Custody(ExitStack):
    """The modules of one model, in evaluation mode and without caches, until the context ends."""

    def __init__(self) -> None:
        super().__init__()
        self.names: dict[Module, str] = {}
        """Each module's class and its place in the model."""
        self.caching: list[Module] = []
        """Layers that would have answered every graph with the features of the first."""

    def take(self, root: Module, *_: Any) -> None:
        if root in self.names:
            return
        if any(map(is_lazy, root.parameters())):
            raise InputError(f"{type(root).__name__} has lazy weights that are not initialised; train or load it first")
        new = {module: name for name, module in root.named_modules() if module not in self.names}
        self.enter_context(restored(new))
        root.eval()
        for module, name in new.items():
            self.names[module] = type(module).__name__ + f" ({name})" * bool(name)
            if isinstance(module, MessagePassing):
                self._reset(module)

    def _reset(self, layer: MessagePassing) -> None:
        """PyG's explainers leave masks behind, and a cache holds the graph that the layer saw first."""
        layer._parameters.pop("_edge_mask", None)
        layer._edge_mask, layer.explain = None, None
        if getattr(layer, "cached", False):
            caches = [key for key in vars(layer) if key.startswith("_cached")]
            vars(layer).update(dict.fromkeys(caches), cached=False)
            self.caching += [layer] * ("_cached_edge_index" not in caches)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """Takes every module that is called inside. That finds those of a model that is a plain function."""
        with register_module_forward_pre_hook(self.take):
            yield
