"""Makes gradient times input follow the γ-rule of layer-wise relevance propagation, in a model as it is.

A first forward pass notes the value z after each activation. A second one uses W + γW⁺ for W, so that the activation
gets p in place of its input, and returns p · detach(z / p): the true value, with the gradient of the γ-rule.

That is stable where p ≥ z > 0, which holds for a linear step that reaches a ReLU through sums alone. Other linear
steps get γ = 0. Steps that are neither linear nor an activation, such as attention, have no rule and are refused.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from gnnvet.errors import InputError

_ACTIVATIONS = {"relu", "leaky_relu", "prelu", "elu", "selu", "gelu", "silu", "mish", "tanh", "clamp", "hardtanh"}
_PRODUCTS = {"mul", "rmul", "imul", "div", "truediv", "itruediv", "matmul", "mm", "bmm", "einsum"}
_SUMS = {
    *("add", "radd", "iadd", "sum", "mean", "scatter_add", "index_add", "cat", "concat", "stack", "getitem"),
    *("index_select", "gather", "view", "view_as", "reshape", "flatten", "squeeze", "unsqueeze", "expand", "repeat"),
    *("clone", "contiguous", "to", "float", "double", "dropout", "batch_norm", "mul", "rmul", "imul", "div"),
    *("truediv", "itruediv", "transpose", "permute", "t", "split", "chunk", "get"),
}
_OTHER_LINEAR = {"sub", "rsub", "isub", "neg", "max", "amax", "min", "amin", "maximum", "scatter_reduce", *_PRODUCTS}
_ENDINGS = {"softmax", "log_softmax", "sigmoid"}


def _name(function: Callable[..., Any]) -> str:
    return getattr(function, "__name__", "").strip("_")


class Survey(TorchFunctionMode):
    """The first pass. Only what stems from the nodes may require gradients in it."""

    def __init__(self, graphs: int, layer: Callable[[], tuple[str, int]]) -> None:
        super().__init__()
        self._graphs, self._layer = graphs, layer
        self.values: list[Tensor | None] = []
        """After each activation."""
        self.depths: list[int | None] = []
        """For each linear step that takes a γ, how many message-passing layers had begun."""
        self._open: dict[int, tuple[Tensor, frozenset[int]]] = {}
        """For each tensor, the linear steps that it has come through since the last activation."""
        self._ending = ""

    def close(self, tensors: Sequence[Tensor]) -> None:
        """Give γ = 0 to the linear steps that lead to these tensors."""
        for step in self._steps(tensors):
            self.depths[step] = None

    def _steps(self, tensors: Sequence[Tensor]) -> frozenset[int]:
        return frozenset().union(*(self._open[id(tensor)][1] for tensor in tensors if id(tensor) in self._open))

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name, (layer, depth) = _name(func), self._layer()
        given = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor) and leaf.requires_grad]
        result = func(*args, **kwargs or {})
        made = [leaf for leaf in tree_leaves(result) if isinstance(leaf, Tensor) and leaf.requires_grad]
        if name == "linear":
            self.depths.append(depth if made else None)
        elif name in _ACTIVATIONS:
            self.values.append(result.detach().clone() if made else None)
        if not made:
            return result
        refusal = f"it has no rule for {name} in {layer}"
        bilinear = (name in (*_PRODUCTS, "linear") and len(given) > 1) or ("div" in name and given[0] is not args[0])
        if name in _ENDINGS and len(result) == self._graphs:
            self._ending = refusal
        elif bilinear or name not in (*_ACTIVATIONS, *_SUMS, *_OTHER_LINEAR, "linear"):
            raise InputError(f"it has no rule for the product of two signals in {layer}" if bilinear else refusal)
        elif self._ending and name == "linear":
            raise InputError(self._ending)
        scale = (kwargs or {}).get("weight") if name == "batch_norm" else None
        steps = self._steps(given)
        if (name != "relu" and name not in _SUMS) or (scale is not None and bool((scale < 0).any())):
            self.close(given)
        steps = frozenset([len(self.depths) - 1]) if name == "linear" else frozenset() if name == "relu" else steps
        self._open |= {id(tensor): (tensor, steps) for tensor in made}
        return result


class Rule(TorchFunctionMode):
    """The second pass. ``gammas`` has a γ for each message-passing layer."""

    def __init__(self, survey: Survey, gammas: Sequence[float]) -> None:
        super().__init__()
        self._values = iter(survey.values)
        self._gammas = (0.0 if depth is None else gammas[max(depth - 1, 0)] for depth in survey.depths)

    def __torch_function__(self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Any = None) -> Any:
        name = _name(func)
        if name == "linear" and (gamma := next(self._gammas)):
            return _favouring(gamma, *args, **kwargs or {})
        if name in _ACTIVATIONS and (z := next(self._values)) is not None:
            p = args[0]
            ratio = torch.where(p.abs() > 1e-12, z / p, 0).detach()
            return p * ratio + (z - p * ratio).detach()
        return func(*args, **kwargs or {})


def _favouring(gamma: float, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Every positive contribution counts 1 + γ times, also that of a negative input."""
    p = linear(x, weight + gamma * weight.clamp_min(0), None if bias is None else bias + gamma * bias.clamp_min(0))
    return p - gamma * linear(x * (x < 0), weight.abs()) if bool((x < 0).any()) else p
