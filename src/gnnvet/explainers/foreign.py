"""Explainers that users bring: PyG's algorithms, functions, and explanations that are already made."""

import inspect
import logging
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.explain import Explainer, ExplainerAlgorithm, PGExplainer

from gnnvet.arrays import Array, columns
from gnnvet.errors import InputError
from gnnvet.explainers.base import Job, Scores
from gnnvet.gnn.adapter import Adapter
from gnnvet.gnn.masks import require_masks
from gnnvet.gnn.pyg import to_pyg
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Parts, Relevance

_CONFIG = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}


def _numbers(values: Any) -> Array:
    return values.numpy(force=True) if isinstance(values, Tensor) else np.asarray(values, dtype=np.float64)


def scores_of(explanation: Any, graph: GraphSet) -> Scores:
    """One graph's scores from an ``Explanation``, or from a mapping with its keys."""
    given = explanation.to_dict() if isinstance(explanation, Data) else explanation
    if not isinstance(given, Mapping) or all(given.get(key) is None for key in ("node_mask", "edge_mask", "walks")):
        raise InputError(
            f"it must be a PyG Explanation or a dict, with node_mask, edge_mask or walks; not {explanation!r:.60}"
        )
    count, edge_count, features, walks = len(graph.node_graph), len(graph.edge_graph), None, None
    if given.get("edge_index") is not None and not np.array_equal(_numbers(given["edge_index"]), graph.edge_index):
        raise InputError("its edge_index is not that of the graph")
    edges = np.zeros(edge_count) if given.get("edge_mask") is None else _numbers(given["edge_mask"]).ravel()
    mask = columns(np.zeros(count) if given.get("node_mask") is None else _numbers(given["node_mask"]))
    x = columns(graph.nodes.get("x", np.ones(count)))
    if len(edges) != edge_count or mask.shape not in ((count, 1), x.shape, (1, x.shape[1])):
        raise InputError(
            f"it has a node_mask of the shape {list(mask.shape)} and {len(edges)} edges, "
            f"but the graph has features of the shape {list(x.shape)} and {edge_count} edges"
        )
    if mask.shape != (count, 1):
        # A mask that all nodes share scores a node by the features that it has.
        mask = features = mask if len(mask) == count else mask * np.abs(x)
    if given.get("walks") is not None:
        listed = Parts.of([list(given["walks"])])
        walks = Parts(listed.nodes, _numbers(list(given["walks"].values())), listed.ptr)
    return Scores(mask.sum(axis=1), edges, features, walks)


def from_explanations(explanations: Sequence[Any], graphs: GraphSet) -> Relevance:
    if len(explanations) != len(graphs):
        raise InputError(f"there are {len(explanations)} explanations, but {len(graphs)} graphs")
    found = []
    for i, explanation in enumerate(explanations):
        try:
            found.append(scores_of(explanation, graphs.take(np.array([i]))))
        except InputError as error:
            raise InputError(f"explanation {i} (counting from 0): {error}") from error
    return Relevance("explanations", graphs.node_ptr, graphs.edge_ptr, **Scores.concatenate(found)._asdict())


def _one_by_one(job: Job, explain: Callable[[Job], Any]) -> Scores:
    def guarded(one: Job) -> Scores:
        try:
            with torch.enable_grad():
                return scores_of(explain(one), one.graphs)
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"on graph {one.numbers[0]} (counting from 0): {cause}") from error

    singles = job.track(job.graphs.chunks(1), f"Explaining with {job.name}")
    return Scores.concatenate([guarded(job.take(index)) for index in singles])


def by_function(function: Callable[..., Any], job: Job) -> Scores:
    """It gets the model and one ``Data``, and the class to explain if it has the parameter ``target``."""
    aimed = "target" in inspect.signature(function).parameters

    def explain(one: Job) -> Any:
        graph = to_pyg(one.graphs)[0].to(job.model.device)
        graph.batch = one.inputs["batch"]
        return function(job.model.outputs.model, graph, **{"target": int(one.targets[0])} if aimed else {})

    return _one_by_one(job, explain)


class _Logits(torch.nn.Module):
    """Any model in the one form that PyG's algorithms call, on the graph that ``inputs`` is set to."""

    def __init__(self, adapter: Adapter) -> None:
        super().__init__()
        self.adapter, self.layers = adapter, torch.nn.ModuleList(adapter.modules)
        self.inputs: dict[str, Tensor] = {}

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        return self.adapter.logits(self.inputs | {"edge_index": edge_index} | ({"x": x} if "x" in self.inputs else {}))

    def aimed_at(self, one: Job) -> tuple[Tensor, Tensor]:
        self.inputs = one.inputs
        return self.inputs.get("x", torch.ones_like(self.inputs["batch"])[:, None]), self.inputs["edge_index"]


def by_algorithm(given: ExplainerAlgorithm | Explainer, job: Job) -> Scores:
    """A copy runs with the first settings that it supports, or with those of its ``Explainer``."""
    model, algorithm = _Logits(job.model), given.algorithm if isinstance(given, Explainer) else given
    types = product((None,) if job.baseline is None else ("attributes", "object", None), ("object", None))
    if isinstance(given, Explainer):
        types = product([given.node_mask_type], [given.edge_mask_type])
    explainer = _connected(model, deepcopy(algorithm), list(types))
    if explainer.edge_mask_type is not None:
        require_masks(job.model)
    if isinstance(trainee := explainer.algorithm, PGExplainer):
        sample = [job.take(index[None]) for index in job.sample(256, 50_000)]
        for epoch in job.track(range(trainee._curr_epoch + 1, trainee.epochs), f"Training {job.name}"):
            for one in sample:
                with torch.enable_grad():
                    trainee.train(epoch, model, *model.aimed_at(one), target=one.classes)
    aimed = explainer.explanation_type.value == "phenomenon"
    return _one_by_one(job, lambda one: explainer(*model.aimed_at(one), target=one.classes if aimed else None))


def _connected(model: _Logits, algorithm: ExplainerAlgorithm, types: Sequence[tuple[Any, Any]]) -> Explainer:
    quiet = logging.root.manager.disable
    logging.disable(logging.ERROR)  # An algorithm logs each setting that it does not support.
    try:
        for (nodes, edges), kind in product(types, ("phenomenon", "model")):
            try:
                return Explainer(model, algorithm, kind, _CONFIG, node_mask_type=nodes, edge_mask_type=edges)
            except ValueError:
                continue
    finally:
        logging.disable(quiet)
    raise InputError("it supports no masks for a model that classifies whole graphs")
