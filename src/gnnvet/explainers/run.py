"""Runs an explainer, ours by its name or the user's own, and checks what it gives."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from safetensors.numpy import load

from gnnvet.arrays import Array
from gnnvet.datasets.graph_files import packed
from gnnvet.datasets.relevance_files import relevance_arrays, stored_relevance
from gnnvet.errors import InputError, unknown
from gnnvet.explainers.base import Job, Scores
from gnnvet.files import blamed_on
from gnnvet.gnn.adapter import Adapter
from gnnvet.gnn.custody import restored, seeded
from gnnvet.gnn.storage import find_function
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.relevance import Parts, Relevance
from gnnvet.progress import Track, silent
from gnnvet.work import Work

UNSEEDED = ("integrated_gradients", "saliency", "occlusion", "gnn_lrp", "graphlime")
EXPLAINERS = (*UNSEEDED, "gnnexplainer", "pgexplainer", "motifexplainer", "pgm_explainer", "xgnn", "random")
"""Each is a function in the module of its name."""
_PIECEWISE, _PIECE = (*UNSEEDED, "gnnexplainer", "pgm_explainer"), 30_000


@dataclass(frozen=True)
class Method:
    name: str
    explain: Callable[..., Scores]
    seeded: bool = True
    """Whether another seed may give other scores."""
    frozen: bool = True
    """Whether it does without gradients at the weights, which saves time."""
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        parameters = inspect.signature(self.explain).parameters
        known = {name: p.default for name, p in parameters.items() if p.kind is p.KEYWORD_ONLY}
        for name, value in self.options.items():
            if name not in known:
                raise InputError(unknown(f"option of {self.name}", name, known))
            kind, least = type(known[name]), name in ("steps", "epochs", "samples", "nodes")
            if not isinstance(value, int | kind) or not least <= value < np.inf:
                raise InputError(f"{name} is {value!r}, but must be of the type {kind.__name__}, from {int(least)} up")


def chosen(given: object) -> Method:
    """From a name, a PyG algorithm or ``Explainer``, a function, or ``package.module:name`` for one of those."""
    if isinstance(given, str) and ":" not in given:
        if given not in EXPLAINERS:
            raise InputError(unknown("explainer", given, EXPLAINERS))
        return Method(given, getattr(import_module(f"gnnvet.explainers.{given}"), given), given not in UNSEEDED)
    from torch_geometric.explain import Explainer, ExplainerAlgorithm

    from gnnvet.explainers.foreign import by_algorithm, by_function

    given = find_function(given) if isinstance(given, str) else given
    if isinstance(given, type) and issubclass(given, ExplainerAlgorithm):
        try:
            given = given()
        except TypeError as error:
            raise InputError(f"the explainer needs arguments, so give an instance of it: {error}") from error
    if isinstance(ours := getattr(given, "method", None), Method):
        return ours
    if isinstance(given, Explainer | ExplainerAlgorithm):
        return Method(type(getattr(given, "algorithm", given)).__name__, partial(by_algorithm, given))
    if not callable(given):
        raise InputError(f"an explainer is a name, a PyG ExplainerAlgorithm or a function, not {type(given).__name__}")
    name = getattr(given, "__name__", type(given).__name__).strip("<>")
    return Method(name, partial(by_function, given), frozen=False)


def explained(
    work: Work, method: Method, *, model: Adapter, index: Array, seed: int, track: Track = silent, **others: Any
) -> Relevance:
    """In pieces, where an explainer is ours and needs no training on all the graphs."""
    if getattr(method.explain, "__name__", "") not in _PIECEWISE:
        return run_explainer(method, model, index, seed=seed, track=track, **others)
    graphs, subgraphs = (
        model.graphs.take(index),
        others.get("subgraphs") if method.explain.__name__ == "gnn_lrp" else None,
    )
    pieces = [
        (
            method.explain.__name__,
            dict(method.options),
            seed,
            index[rows],
            *(() if subgraphs is None else vars(subgraphs.take(rows)).values()),
        )
        for rows in graphs.chunks(_PIECE)
    ]
    parts = [
        stored_relevance(load(part), method.name)
        for part in work.map(_piece, model, pieces, track, f"Explaining with {method.name}")
    ]
    scores = Scores.concatenate([Scores(*(getattr(part, name) for name in Scores._fields)) for part in parts])
    targets = model.probabilities[index].argmax(axis=1)
    return Relevance(method.name, graphs.node_ptr, graphs.edge_ptr, targets=targets, **scores._asdict())


def _piece(model: Adapter, name: str, options: Mapping[str, Any], seed: int, index: Array, *subgraphs: Array) -> bytes:
    method, parts = replace(chosen(name), options=options), Parts(*subgraphs) if subgraphs else None
    return packed(relevance_arrays(run_explainer(method, model, index, subgraphs=parts, seed=seed)), {})


def run_explainer(
    method: Method,
    model: Adapter,
    index: Array,
    *,
    targets: Array | None = None,
    subgraphs: Parts | None = None,
    concepts: Parts | None = None,
    rebuild: Callable[[GraphSet], GraphSet] | None = None,
    seed: int = 0,
    track: Track = silent,
) -> Relevance:
    """Relevance of the model's graphs at ``index``, by default for the predicted class."""
    graphs = model.graphs.take(index)
    targets = model.probabilities[index].argmax(axis=1) if targets is None else targets
    job = Job(method.name, model, graphs, targets, index, seed, model.baseline, subgraphs, concepts, rebuild, track)
    with blamed_on(f"{method.name} cannot explain this model"), restored(model.modules), seeded(seed):
        for module in model.modules if method.frozen else ():
            for weights in module.parameters(recurse=False):
                weights.requires_grad_(False)
        scores = method.explain(job, **method.options)
        relevance = Relevance(method.name, graphs.node_ptr, graphs.edge_ptr, targets=targets, **scores._asdict())
        relevance.validate(graphs)
    return relevance
