"""Calls a model in the way that its signature asks for, and finds one row for each graph in what it returns."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Batch

from gnnvet.errors import InputError
from gnnvet.gnn.pyg import adjacency

_ALIASES = {
    "x": ("h", "features", "feats", "feat", "node_features", "node_feats", "node_attr", "nodes", "z"),
    "edge_index": ("edges", "ei"),
    "edge_attr": ("edge_features", "edge_feats", "edge_feat", "edge_attrs", "ea"),
    "edge_weight": ("edge_weights", "ew"),
    "batch": ("batch_index", "batch_idx", "batch_vector", "graph_index"),
}
_FIELD_OF = {alias: field for field, aliases in _ALIASES.items() for alias in aliases}
_COUNTS = ("num_graphs", "batch_size")


class Caller:
    def __init__(self, model: Callable[..., Any], fields: list[str], task: int | None) -> None:
        self.model, self.task = model, task
        self._parameters = _parameters(model, fields)

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor:
        return self.select(self.tasks(inputs))

    def tasks(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """The outputs for all tasks."""
        count, nodes = len(inputs["ptr"]) - 1, len(inputs["batch"])
        fields: dict[str, Any] = dict(inputs)
        if "adj_t" in fields or "adj_t" in (self._parameters or {}):
            fields["adj_t"] = adjacency(inputs["edge_index"], inputs.get("adj_t"), nodes)
        try:
            if self._parameters is None:
                batch = Batch(**fields)
                batch.num_nodes, batch._num_graphs = nodes, count
                outputs = self.model(batch)
            else:
                fields |= dict.fromkeys(_COUNTS, count)
                outputs = self.model(**{name: fields.get(field) for name, field in self._parameters.items()})
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the model failed on the graphs: {type(error).__name__}: {error}") from error
        return self._rows(outputs, count, nodes)

    def _rows(self, outputs: object, count: int, nodes: int) -> Tensor:
        if isinstance(outputs, Mapping) and "logits" in outputs:
            outputs = outputs["logits"]
        if isinstance(outputs, tuple | list) and outputs:
            outputs = outputs[0]
        if not isinstance(outputs, Tensor):
            raise InputError(f"the model must return a tensor, not {type(outputs).__name__}")
        if not (outputs.dim() and len(outputs) == count) and not (count == 1 and outputs.dim() < 2):
            level = ", as a node-level model does" if outputs.dim() and len(outputs) == nodes else ""
            raise InputError(
                f"the model returns the shape {list(outputs.shape)} for {count} graphs with {nodes} nodes{level}; "
                "gnnvet needs one row for each graph"
            )
        return outputs if outputs.dim() == 3 else outputs.reshape(count, -1)

    def select(self, table: Tensor) -> Tensor:
        if table.dim() == 3 and self.task is None and min(table.shape[1:]) > 1:
            raise InputError(f"the model returns the shape {list(table.shape)}; choose one of its tasks with task=")
        if self.task is not None and table.shape[1] > 1:
            if self.task >= table.shape[1]:
                raise InputError(f"task is {self.task}, but the model has {table.shape[1]} outputs")
            table = table[:, self.task]
        table = table.flatten(1) if table.dim() > 1 else table[:, None]
        return table if table.dtype == torch.float64 else table.float()


def _parameters(model: Callable[..., Any], fields: list[str]) -> dict[str, str] | None:
    """The field to pass for each parameter of the model, or None when it takes one batch object."""
    if declared := getattr(getattr(model, "signature", None), "param_dict", None):
        needed = dict.fromkeys(declared, True)  # PyG's Sequential
    else:
        parameters = inspect.signature(model.forward if isinstance(model, torch.nn.Module) else model).parameters
        plain = (p for p in parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        needed = {p.name: p.default is p.empty for p in plain}
    if any(name.endswith("_dict") for name in needed if needed[name]):
        raise InputError("the model is heterogeneous; gnnvet checks graphs with one type of node and one of edge")
    known = [*fields, *_COUNTS, "adj_t"]
    passed = {name: name if name in known else _FIELD_OF.get(name, name) for name in needed}
    first = next(iter(needed), "")
    if sum(needed.values()) <= 1 and "edge_index" not in passed.values() and (first == "batch" or first not in fields):
        return None
    for name, field in passed.items():
        if needed[name] and field not in (*known, "x", "edge_attr", "edge_weight"):
            raise InputError(f"the model needs the argument {name!r}, but the graphs have only {', '.join(fields)}")
    return {name: field for name, field in passed.items() if field in known or needed[name]}
