"""A user's model, as it is, as a function from graphs to class probabilities."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Batch

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.gnn.pyg import tensors
from gnnvet.graphs.graphset import GraphSet
from gnnvet.progress import Track, silent

BATCH_ELEMENTS = 10_000
"""Nodes and edges in a batch. Larger batches fall out of the processor's cache and are slower."""

_ALIASES = {
    "x": ("h", "features", "feats", "feat", "node_features", "node_feats", "node_attr", "nodes"),
    "edge_index": ("edges", "ei"),
    "edge_attr": ("edge_features", "edge_feats", "edge_feat", "edge_attrs", "ea"),
    "batch": ("batch_index", "batch_idx", "batch_vector", "graph_index"),
}
_FIELD_OF = {alias: field for field, aliases in _ALIASES.items() for alias in aliases}


@contextmanager
def adapted(
    model: Callable[..., Any], graphs: GraphSet, *, task: int | None = None, seed: int = 0, track: Track = silent
) -> Iterator["Adapter"]:
    """The model in evaluation mode. Its mode and torch's random state are as before afterwards."""
    if not callable(model):
        raise InputError(f"the model must be a torch module or a function, not {type(model).__name__}")
    modes = {module: module.training for module in model.modules()} if isinstance(model, torch.nn.Module) else {}
    try:
        if isinstance(model, torch.nn.Module):
            model.eval()
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            yield Adapter(model, graphs, task, track)
    finally:
        for module, training in modes.items():
            module.training = training


class Adapter:
    """Learns from the signature how to call the model, and from its outputs on the data what they mean."""

    def __init__(self, model: Callable[..., Any], graphs: GraphSet, task: int | None, track: Track) -> None:
        self.model, self.task = model, task
        self.modules = list(model.modules()) if isinstance(model, torch.nn.Module) else []
        weights = next(model.parameters(), None) if isinstance(model, torch.nn.Module) else None
        self.device = torch.device("cpu") if weights is None else weights.device
        probe = graphs.take(np.arange(min(len(graphs), 7)))
        self._parameters = _parameters(model, [*tensors(probe), "num_graphs", "batch_size"])
        self._batched = self._takes_batches(probe)
        outputs = self._outputs(graphs, "graph {} (counting from 0)", track)
        within = bool(((outputs >= 0) & (outputs <= 1)).all())
        self._normalised = within and (outputs.shape[1] == 1 or bool((outputs.sum(dim=1) - 1).abs().max() < 1e-3))
        self.probabilities: Array = self._probabilities(outputs)
        """For the graphs that the adapter was made on."""

    def __call__(self, graphs: GraphSet) -> Array:
        return self._probabilities(self._outputs(graphs, "an edited graph", silent))

    def batches(self, graphs: GraphSet) -> list[Array]:
        return graphs.chunks(BATCH_ELEMENTS if self._batched else 1)

    def inputs(self, graphs: GraphSet) -> dict[str, Tensor]:
        return {key: value.to(self.device) for key, value in tensors(graphs).items()}

    def logits(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """One row for each graph and one column for each class, whose softmax is the model's probabilities."""
        return self._logits(self._forward(inputs))

    def _logits(self, outputs: Tensor) -> Tensor:
        if not self._normalised:
            return outputs if outputs.shape[1] > 1 else torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        return (outputs if outputs.shape[1] > 1 else torch.cat([1 - outputs, outputs], dim=1)).clamp_min(1e-30).log()

    def _probabilities(self, outputs: Tensor) -> Array:
        return self._logits(outputs.double()).clamp_min(-1e30).softmax(dim=1).numpy()

    def _outputs(self, graphs: GraphSet, culprit: str, track: Track) -> Tensor:
        with torch.no_grad():
            parts = [self._forward(self.inputs(graphs.take(i))) for i in track(self.batches(graphs), "Predicting")]
        outputs = torch.cat(parts).cpu()
        # Minus infinity is a log-probability of 0, so long as some class has more.
        bad = outputs.isnan().any(dim=1) | ~outputs.amax(dim=1).isfinite()
        if bad.any():
            raise InputError(f"the model's output is NaN or infinite for {culprit.format(int(bad.int().argmax()))}")
        return outputs

    def _takes_batches(self, probe: GraphSet) -> bool:
        """Whether the model gives each graph of a batch the output that it gives that graph alone."""
        with torch.no_grad():
            try:
                together = self._forward(self.inputs(probe))
            except InputError:
                together = None
            try:
                alone = torch.cat([self._forward(self.inputs(probe.take(i))) for i in probe.chunks(1)])
            except InputError:
                if together is None:
                    raise
                return True
        if together is None or together.shape != alone.shape:
            return False
        return torch.allclose(together, alone, rtol=1e-2, atol=1e-3, equal_nan=True)

    def _forward(self, inputs: Mapping[str, Tensor]) -> Tensor:
        count, nodes = len(inputs["ptr"]) - 1, len(inputs["batch"])
        fields: dict[str, Any] = {**inputs, "num_graphs": count, "batch_size": count}
        try:
            if self._parameters is None:
                batch = Batch(**inputs)
                batch.num_nodes, batch._num_graphs = nodes, count
                outputs = self.model(batch)
            else:
                outputs = self.model(**{name: fields.get(field) for name, field in self._parameters.items()})
        except Exception as error:
            raise InputError(f"the model failed on the graphs: {type(error).__name__}: {error}") from error
        if isinstance(outputs, Mapping) and "logits" in outputs:
            outputs = outputs["logits"]
        if isinstance(outputs, tuple | list) and outputs:
            outputs = outputs[0]
        if not isinstance(outputs, Tensor):
            raise InputError(f"the model must return a tensor, not {type(outputs).__name__}")
        if not (outputs.dim() and len(outputs) == count) and not (count == 1 and outputs.dim() < 2):
            raise InputError(
                f"the model returns the shape {list(outputs.shape)} for {count} graphs with {nodes} nodes; "
                "gnnvet needs one row for each graph"
            )
        outputs = outputs.reshape(count, -1)
        if self.task is not None and outputs.shape[1] > 1:
            if self.task >= outputs.shape[1]:
                raise InputError(f"task is {self.task}, but the model has {outputs.shape[1]} outputs")
            outputs = outputs[:, [self.task]]
        return outputs if outputs.dtype == torch.float64 else outputs.float()


def _parameters(model: Callable[..., Any], fields: list[str]) -> dict[str, str] | None:
    """The field to pass for each parameter of the model, or None when it takes one batch object."""
    if declared := getattr(getattr(model, "signature", None), "param_dict", None):
        named = dict.fromkeys(declared, True)  # PyG's Sequential
    else:
        parameters = inspect.signature(model.forward if isinstance(model, torch.nn.Module) else model).parameters
        plain = (p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        named = {p.name: p.default is p.empty for p in plain}
    passed = {name: name if name in fields else _FIELD_OF.get(name, name) for name in named}
    first = next(iter(named), "")
    if sum(named.values()) <= 1 and "edge_index" not in passed.values() and (first == "batch" or first not in fields):
        return None
    for name, field in passed.items():
        if named[name] and field not in (*fields, "x", "edge_attr", "edge_weight"):
            raise InputError(
                f"the model needs the argument {name!r}, but the graphs have only {', '.join(fields[:-2])}"
            )
    return {name: field for name, field in passed.items() if field in fields or named[name]}
