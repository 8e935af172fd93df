"""Between PyTorch Geometric's ``Data`` and gnnvet's flat arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.utils import to_edge_index, to_torch_csr_tensor

from gnnvet.arrays import Array, columns, offsets
from gnnvet.errors import InputError
from gnnvet.graphs.graphset import GraphSet

_NODE_KEYS, _EDGE_KEYS = ("x", "pos"), ("edge_attr", "edge_weight")


def listed(items: Iterable[Any]) -> list[Data]:
    if isinstance(items, Data | HeteroData):
        items = items.to_data_list() if isinstance(items, Batch) else [items]
    if not isinstance(items, Iterable) and not hasattr(items, "__getitem__"):
        raise InputError(f"the data must be a sequence of PyG Data, not {type(items).__name__}")
    data = list(items)
    if not data:
        raise InputError("too few graphs: the data is empty")
    for number, item in enumerate(data):
        if isinstance(item, HeteroData):
            raise InputError(
                f"item {number} of the data is a HeteroData; gnnvet does not check heterogeneous graphs, "
                "only those with one type of node and one of edge"
            )
        if not isinstance(item, Data) or isinstance(item, Batch):
            raise InputError(f"item {number} of the data is a {type(item).__name__}; each must be one PyG Data")
    return data


def collected(made: Sequence[Any]) -> GraphSet:
    """What a featuriser returned: ``Data``, or dicts as from OGB's ``smiles2graph``."""
    names = {"node_feat": "x", "edge_feat": "edge_attr"}

    def as_data(item: Any) -> Data:
        if isinstance(item, Mapping):
            return Data(**{names.get(key) or str(key): torch.as_tensor(v) for key, v in item.items() if np.ndim(v)})
        if not isinstance(item, Data):
            raise InputError(f"the featuriser must return a PyG Data, not {type(item).__name__}")
        return item

    return from_pyg(list(map(as_data, made)))[0]


def from_pyg(items: Iterable[Any], *, task: int | None = None) -> tuple[GraphSet, Array | None]:
    """Copies of the graphs, and the number ``y`` of each if they have one."""
    data = listed(items)
    stores = [item.to_dict() for item in data]
    for number, store in enumerate(stores):
        if "adj_t" in store or "adj" in store:
            _list_edges(store, number)
        index = store.setdefault("edge_index", torch.zeros((2, 0), dtype=torch.long))
        if not torch.is_tensor(index) or (index.numel() and (index.dim() != 2 or len(index) != 2)):
            raise InputError(f"edge_index of graph {number} (counting from 0) is not a tensor of shape [2, edges]")
    node_counts = np.array([len(s["x"]) if "x" in s else d.num_nodes or 0 for s, d in zip(stores, data, strict=True)])
    edge_counts = np.array([store["edge_index"].numel() // 2 for store in stores])
    node_ptr = offsets(node_counts)
    edge_index = np.concatenate([s["edge_index"].numpy(force=True).reshape(2, -1) for s in stores], axis=1)

    nodes, edges, extras = {}, {}, {}
    for key in dict.fromkeys(key for store in stores for key, value in store.items() if torch.is_tensor(value)):
        if key in ("y", "batch", "ptr") or "index" in key:
            continue
        parts = [np.atleast_1d(s[key].numpy(force=True)) if torch.is_tensor(s.get(key)) else None for s in stores]
        rows = np.array([0 if part is None else len(part) for part in parts])
        given = [part for part in parts if part is not None]
        given = [part for part in given if len(part)] or given[:1]
        on_nodes, on_edges = (rows == node_counts).all(), (rows == edge_counts).all()
        if key in _NODE_KEYS + _EDGE_KEYS:
            wanted, what = (node_counts, "nodes") if key in _NODE_KEYS else (edge_counts, "edges")
            if (rows != wanted).any():
                i = (rows != wanted).argmax()
                raise InputError(f"graph {i} (counting from 0) has {wanted[i]} {what}, but {rows[i]} rows in {key}")
        shapes = {part.shape[1:] for part in given}
        if len(shapes) > 1 and key in _NODE_KEYS + _EDGE_KEYS:
            raise InputError(f"the graphs differ in the columns of {key}: {sorted(shapes)}")
        if len(shapes) != 1:
            continue
        if on_edges and ("edge" in key or key == "adj_t" or not on_nodes):
            edges[key] = np.concatenate(given)
        elif on_nodes:
            nodes[key] = np.concatenate(given)
        elif (rows == rows[0]).all():
            extras[key] = np.stack(given)
    edge_index = edge_index.astype(np.int64) + np.repeat(node_ptr[:-1], edge_counts)
    graphs = GraphSet(node_ptr, offsets(edge_counts), edge_index, nodes, edges, extras)
    return graphs, _labels([store.get("y") for store in stores], node_counts, task)


def _list_edges(store: dict[str, Any], number: int) -> None:
    """A sparse adjacency matrix becomes ``edge_index``, and ``adj_t`` the weights from which it is made again."""
    matrix = store.get("adj_t")
    if torch.is_tensor(matrix) and matrix.layout != torch.strided:
        index, store["adj_t"] = to_edge_index(matrix)
        if "edge_index" in store and not torch.equal(store["edge_index"], index.flip(0)):
            raise InputError(f"graph {number} (counting from 0) has both adj_t and another edge_index; keep one")
        store["edge_index"] = index.flip(0)
    elif "edge_index" not in store:
        raise InputError(f"graph {number} (counting from 0) needs edge_index, or adj_t as a sparse torch tensor")


def adjacency(edge_index: torch.Tensor, weights: torch.Tensor | None, nodes: int) -> torch.Tensor:
    """PyG's ``adj_t``."""
    return to_torch_csr_tensor(edge_index.flip(0), weights, (nodes, nodes))


def _labels(given: Sequence[Any], sizes: Array, task: int | None) -> Array | None:
    if all(y is None for y in given):
        return None
    if any(y is None for y in given):
        raise InputError(f"graph {[y is None for y in given].index(True)} (counting from 0) has no label y")
    rows = [np.ravel(y.numpy(force=True) if torch.is_tensor(y) else y) for y in given]
    if len({len(row) for row in rows}) > 1:
        what = (
            "a value for each node, as in a node-level task" if list(map(len, rows)) == list(sizes) else "many lengths"
        )
        raise InputError(f"y has {what}; gnnvet checks models of whole graphs")
    table = np.stack(rows)
    if table.dtype.kind not in "biuf":
        raise InputError(f"y must be a class index, not {given[0]!r}")
    if task is not None:
        if not 0 <= task < table.shape[1]:
            raise InputError(f"task is {task}, but y has {table.shape[1]} columns")
        table = table[:, [task]]
    if table.shape[1] != 1:
        if not (np.isin(table, (0, 1)).all() and (table.sum(axis=1) == 1).all()):
            raise InputError(f"y has {table.shape[1]} values for each graph; choose one with task=")
        return table.argmax(axis=1).astype(np.float64)
    return table[:, 0].astype(np.float64)


def tensors(graphs: GraphSet) -> dict[str, torch.Tensor]:
    """The fields of one batch, in memory of their own: a model may write into its input."""
    extras = {key: value.reshape(-1, *value.shape[2:]) for key, value in graphs.extras.items()}
    structure = {"edge_index": graphs.edge_index, "batch": graphs.node_graph, "ptr": graphs.node_ptr}
    return {
        key: torch.from_numpy(a.copy()) for key, a in {**graphs.nodes, **graphs.edges, **extras, **structure}.items()
    }


def to_pyg(graphs: GraphSet, labels: Array | None = None) -> list[Data]:
    items = []
    local = graphs.edge_index - graphs.node_ptr[graphs.edge_graph]
    for i in range(len(graphs)):
        nodes, edges = slice(*graphs.node_ptr[i : i + 2]), slice(*graphs.edge_ptr[i : i + 2])
        fields = {key: value[nodes] for key, value in graphs.nodes.items()} | {"edge_index": local[:, edges]}
        fields |= {key: value[edges] for key, value in graphs.edges.items()}
        fields |= {key: value[i] for key, value in graphs.extras.items()}
        fields |= {} if labels is None else {"y": labels[i : i + 1]}
        item = Data(**{key: torch.from_numpy(value.copy()) for key, value in fields.items()})
        if "adj_t" in fields:
            item.adj_t = adjacency(item.pop("edge_index"), item.adj_t, int(graphs.sizes[i]))
        if "x" not in fields:
            item.num_nodes = int(graphs.sizes[i])
        items.append(item)
    return items


def graphwise(rebuild: Callable[[Data], Data], graphs: GraphSet) -> Callable[[GraphSet], GraphSet]:
    """A user's ``rebuild`` of one graph as a function of many. It must give unedited graphs back as they are."""

    def rebuild_all(edited: GraphSet) -> GraphSet:
        try:
            rebuilt = from_pyg([rebuild(item) for item in to_pyg(edited)])[0]
            rebuilt.validate()
        except Exception as error:
            raise InputError(f"rebuild failed: {type(error).__name__}: {error}") from error
        if not np.array_equal(rebuilt.node_ptr, edited.node_ptr):
            raise InputError("rebuild must keep the nodes of a graph")
        return rebuilt

    sample = graphs.take(np.unique(np.linspace(0, len(graphs) - 1, 64).astype(np.int64)))
    before, after = _comparable(sample), _comparable(rebuild_all(sample))
    for key, value in before.items():
        if key not in after or value.shape != after[key].shape or not np.allclose(value, after[key], 1e-4, 1e-6):
            raise InputError(f"rebuild must reproduce unedited graphs, but it changes their {key}")
    return rebuild_all


def _comparable(graphs: GraphSet) -> dict[str, Array]:
    order = np.lexsort(graphs.edge_index)
    edges = {key: columns(value)[order] for key, value in graphs.edges.items()}
    return {"edge_index": graphs.edge_index[:, order], **graphs.nodes, **edges, **graphs.extras}
