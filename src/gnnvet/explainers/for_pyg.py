"""gnnvet's explainers as algorithms for PyG's ``Explainer``."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.explain import ExplainerAlgorithm, Explanation
from torch_geometric.utils import unbatch, unbatch_edge_index

from gnnvet.errors import InputError
from gnnvet.explainers.run import chosen, run_explainer
from gnnvet.gnn.adapter import adapted
from gnnvet.gnn.pyg import from_pyg

_LEARNING = ("pgexplainer", "motifexplainer")


class PyGAlgorithm(ExplainerAlgorithm):
    """One of gnnvet's explainers, by name, for ``torch_geometric.explain.Explainer``. It takes graphs or batches.

    :param data: The data set: it gives the mean features, and is what PGExplainer and MotifExplainer train on in
        each call. Without it, the graphs of the call stand for the data.
    :param options: The explainer's own, such as ``epochs``.
    """

    def __init__(self, name: str, data: Iterable[Data] = (), *, seed: int = 0, **options: Any) -> None:
        super().__init__()
        self.method, self.data, self.seed, self.options = chosen(name), list(data), seed, options

    def supports(self) -> bool:
        return bool(self.model_config.task_level.value == "graph")

    def forward(
        self, model: torch.nn.Module, x: Tensor, edge_index: Tensor, *, target: Tensor, index: Any = None, **kwargs: Any
    ) -> Explanation:
        if not isinstance(x, Tensor):
            raise InputError("the graph is heterogeneous; gnnvet explains graphs with one type of node")
        batch = kwargs.get("batch")
        batch = edge_index.new_zeros(len(x)) if batch is None else batch
        own, order = _graphs(x, edge_index, batch, kwargs)
        graphs = from_pyg([*own, *(Data(**{key: item[key] for key in own[0].keys()}) for item in self.data)])[0]  # noqa: SIM118
        regression, kind = self.model_config.mode.value == "regression", self.explainer_config.node_mask_type
        split = kind is not None and kind.value != "object"
        options = {"features": split} | self.options if self.method.name == "gnnexplainer" else self.options
        with adapted(model, graphs, quantity=regression, seed=self.seed) as adapter:
            targets = adapter.probabilities.argmax(axis=1)
            targets[: len(own)] = 1 if regression else target.numpy(force=True).ravel()
            every = np.arange(len(graphs) if self.method.name in _LEARNING else len(own))
            method = replace(self.method, options=options)
            found = run_explainer(method, adapter, every, targets=targets[every], seed=self.seed)[: len(own)]
        if split and found.features is None:
            raise InputError(f"{self.method.name} scores whole nodes here; choose node_mask_type='object'")
        asked = torch.ones(len(own), dtype=torch.bool) if index is None else torch.isin(torch.arange(len(own)), index)
        shown = asked.to(x.device)[batch]
        nodes = torch.as_tensor(found.features if split else found.nodes[:, None]).to(x.device) * shown[:, None]
        edges = torch.as_tensor(found.edges).to(x.device)[order.argsort()] * shown[edge_index[0]]
        return Explanation(
            node_mask=kind and (nodes.sum(dim=0, keepdim=True) if kind.value == "common_attributes" else nodes),
            edge_mask=self.explainer_config.edge_mask_type and edges,
        )


def _graphs(x: Tensor, edge_index: Tensor, batch: Tensor, others: dict[str, Any]) -> tuple[list[Data], Tensor]:
    """The graphs of a batch, and the order in which they list its edges."""
    count, order = int(batch.max()) + 1, batch[edge_index[0]].argsort(stable=True)
    fields = {"x": unbatch(x, batch), "edge_index": unbatch_edge_index(edge_index[:, order], batch, count)}
    for key, value in others.items():
        if torch.is_tensor(value) and key not in ("batch", "ptr"):
            if key.startswith("edge_"):
                fields[key] = unbatch(value[order], batch[edge_index[0, order]], batch_size=count)
            else:
                fields[key] = unbatch(value, batch) if len(value) == len(x) else value.chunk(count)
    return [Data(**{key: parts[i] for key, parts in fields.items()}) for i in range(count)], order
