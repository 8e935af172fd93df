"""What a model makes of nodes and of whole graphs on the way to its output."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.graphset import GraphSet

Call = tuple[nn.Module, int]
"""A module, and how often it was called before in the same forward pass."""


def node_embeddings(model: Adapter, inputs: dict[str, Tensor]) -> Tensor:
    """The output of the last message-passing layer that has a row for each node."""
    found: list[Tensor] = []

    def keep(layer: nn.Module, arguments: object, output: object) -> None:
        output = output[0] if isinstance(output, tuple) else output
        if isinstance(output, Tensor) and len(output) == len(inputs["batch"]):
            found[:] = [output.reshape(len(output), -1).float().clone()]

    with ExitStack() as hooks, torch.no_grad():
        for layer in model.modules:
            if isinstance(layer, MessagePassing):
                hooks.enter_context(layer.register_forward_hook(keep))
        model.outputs(inputs)
    if not found:
        raise InputError("it has no MessagePassing layer to give embeddings of the nodes")
    return found[0]


class Readout:
    """A model cut in two: graphs to vectors, and a head from vectors to logits.

    The cut is before the first module whose input alone decides the output. Where there is none, it is at the logits.
    """

    def __init__(self, model: Adapter) -> None:
        self.model = model
        self._carrier = np.array([model.graphs.sizes.argmin()])
        self._carriers: dict[int, list[dict[str, Tensor]]] = {}
        probe = model.graphs.take(np.argsort(-model.graphs.sizes, kind="stable")[len(model.graphs) // 2 :][:3])
        probe = probe.take(model.batches(probe)[0])
        rows: dict[Call, int] = {}

        def note(call: Call, vectors: Tensor) -> None:
            rows[call] = len(vectors)

        with torch.no_grad():
            with self._intercepted(note):
                logits = model.logits(model.inputs(probe))
            self._cut: Call | None
            for self._cut in (call for call, count in rows.items() if count == len(probe)):
                with suppress(InputError):
                    if torch.allclose(self.head(self.embed(probe)), logits, rtol=1e-3, atol=1e-4):
                        return
        self._cut = None

    @contextmanager
    def _intercepted(self, hook: Callable[[Call, Tensor], Tensor | None]) -> Iterator[None]:
        calls: Counter[nn.Module] = Counter()

        def before(module: nn.Module, arguments: tuple[object, ...]) -> Tensor | None:
            calls[module] += 1
            vectors = arguments[0] if len(arguments) == 1 else None
            usable = isinstance(vectors, Tensor) and vectors.dim() == 2 and vectors.is_floating_point()
            return hook((module, calls[module] - 1), vectors) if isinstance(vectors, Tensor) and usable else None

        with ExitStack() as hooks:
            for module in self.model.modules:
                if not isinstance(module, torch.jit.ScriptModule):
                    hooks.enter_context(module.register_forward_pre_hook(before))
            yield

    def embed(self, graphs: GraphSet) -> Tensor:
        found: list[Tensor] = []
        with torch.no_grad():
            for batch in self.model.batches(graphs):
                with self._intercepted(lambda call, v: found.append(v.clone()) if call == self._cut else None):
                    logits = self.model.logits(self.model.inputs(graphs.take(batch)))
                found.extend([logits] * (self._cut is None))
        return torch.cat(found)

    def head(self, vectors: Tensor) -> Tensor:
        """The model runs on copies of the smallest graph, whose vectors are replaced at the cut."""
        if self._cut is None:
            return vectors
        if len(vectors) not in self._carriers:
            copies = self.model.graphs.take(self._carrier.repeat(len(vectors)))
            self._carriers[len(vectors)] = [self.model.inputs(copies.take(i)) for i in self.model.batches(copies)]
        carriers, logits = self._carriers[len(vectors)], []
        for inputs, part in zip(carriers, vectors.split([len(c["ptr"]) - 1 for c in carriers]), strict=True):
            with self._intercepted(lambda call, _, part=part: part.clone() if call == self._cut else None):  # type: ignore[misc]
                logits.append(self.model.logits({key: value.clone() for key, value in inputs.items()}))
        return torch.cat(logits)
