"""Training a built-in architecture. The validation part picks the epoch; the test part is never looked at before."""

from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from gnnvet.arrays import Array, columns
from gnnvet.errors import InputError, unknown
from gnnvet.files import blamed_on
from gnnvet.gnn.adapter import BATCH_ELEMENTS
from gnnvet.gnn.architectures import ARCHITECTURES, Classifier, Config
from gnnvet.gnn.custody import seeded
from gnnvet.gnn.pyg import tensors
from gnnvet.graphs.dataset import Dataset, split
from gnnvet.graphs.fitting import fit_schema
from gnnvet.graphs.graphset import GraphSet
from gnnvet.progress import Track, silent

PARTS = {"train": 0.7, "validation": 0.1, "test": 0.2}
_BATCH, _BATCH_ELEMENTS, _STEPS, _RATE, _CODES = 64, 30_000, 1500, 0.003, 256


def train(
    dataset: Dataset,
    groups: Array | None = None,
    *,
    arch: str = "gine",
    epochs: int | None = None,
    hidden: int = 64,
    layers: int = 3,
    seed: int = 0,
    track: Track = silent,
) -> Classifier:
    """Without ``epochs``, it trains for about 1,500 steps, in 10 to 150 epochs."""
    graphs, labels = dataset.graphs, dataset.labels
    if arch not in ARCHITECTURES:
        raise InputError(unknown("architecture", arch, ARCHITECTURES))
    if labels is None or "x" not in graphs.nodes:
        raise InputError(
            f"training needs {'labels' if labels is None else 'node features x'}; {dataset.name} has none"
            + ". Name the column with --label" * bool(dataset.columns)
        )
    if epochs is not None and epochs < 1:
        raise InputError(f"epochs is {epochs}, but must be at least 1")
    dataset.require_enough()
    fit_schema(dataset.schema, graphs)
    rng = np.random.default_rng(seed)
    # Equal graphs stay together, so that no test graph was trained on.
    fingerprints = np.array(graphs.fingerprints())
    part = split(fingerprints if groups is None else groups, labels * (groups is None), tuple(PARTS.values()), rng)
    members = {name: np.flatnonzero((part == i) & dataset.labelled) for i, name in enumerate(PARTS)}
    if min(map(len, members.values())) == 0:
        units, what = (fingerprints, "different graphs") if groups is None else (groups, "groups")
        raise InputError(f"too few {what.split()[-1]}: {dataset.name} has only {len(set(units))} {what}")
    edge_attr = graphs.edges.get("edge_attr") if arch == "gine" else None
    with blamed_on("the model"):
        config = Config.model_validate(
            {
                "arch": arch,
                "node_features": columns(graphs.nodes["x"]).shape[1],
                "edge_features": 0 if edge_attr is None else columns(edge_attr).shape[1],
                "classes": 1 if dataset.values is not None else len(dataset.schema.classes) or int(labels.max()) + 1,
                "node_codes": _codes(graphs.nodes["x"]),
                "edge_codes": () if edge_attr is None else _codes(edge_attr),
                "hidden": hidden,
                "layers": layers,
            }
        )
    with seeded(seed):
        model = Classifier(config, dataset.schema)
    training, validation = members["train"], members["validation"]
    seen = tensors(graphs.take(training))
    model.nodes.fit(seen["x"])
    if edge_attr is not None:
        model.edges.fit(seen["edge_attr"])

    y = torch.from_numpy(labels if dataset.values is None else dataset.values.astype(np.float32))
    if dataset.values is not None:
        model.target.fit(y[training])
    held_out = graphs.take(validation)
    steps = min(
        max(-(-len(training) // _BATCH), int(graphs.elements[training].sum()) // _BATCH_ELEMENTS),
        max(len(training) // 2, 1),
    )
    epochs = epochs or int(np.clip(_STEPS // steps, 10, 150))
    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=epochs * steps + 1, pct_start=0.15)
    best, weights = (-np.inf, 0.0), model.state_dict()
    for epoch in track(range(epochs), f"Training {arch.upper()}"):
        # Batch statistics are frozen once the rate is low: their noise blurs a sharp decision boundary.
        model.train(epoch < 0.75 * epochs)
        with torch.enable_grad():
            for batch in np.array_split(rng.permutation(training), steps):
                optimiser.zero_grad()
                _loss(model, _forward(model, graphs.take(batch)), y[batch]).backward()
                optimiser.step()
                schedule.step()
        logits = _predict(model, held_out)
        score = (_accuracy(logits, y[validation]), -float(_loss(model, logits, y[validation])))
        if score > best:
            best, weights = score, deepcopy(model.state_dict())
    optimiser.zero_grad()
    model.load_state_dict(weights)
    model.scores = {name: _accuracy(_predict(model, graphs.take(i)), y[i]) for name, i in members.items()}
    model.trained_on = frozenset(fingerprints[np.concatenate([training, validation])].tolist())
    return model


def _codes(features: Array) -> tuple[int, ...]:
    """How many values each column has, if the features are small whole numbers, and not one-hot already."""
    coded = features.dtype.kind == "i" and features.min(initial=0) >= 0 and 1 < features.max(initial=0) < _CODES
    return tuple((columns(features).max(axis=0) + 1).tolist()) if coded else ()


def _forward(model: Classifier, graphs: GraphSet) -> Tensor:
    inputs = tensors(graphs)
    return model(inputs["x"], inputs["edge_index"], inputs.get("edge_attr"), inputs["batch"])


def _predict(model: Classifier, graphs: GraphSet) -> Tensor:
    model.eval()
    with torch.no_grad():
        return torch.cat([_forward(model, graphs.take(index)) for index in graphs.chunks(BATCH_ELEMENTS)])


def _loss(model: Classifier, outputs: Tensor, y: Tensor) -> Tensor:
    return mse_loss(model.target(outputs), model.target(y)) if y.is_floating_point() else cross_entropy(outputs, y)


def _accuracy(logits: Tensor, y: Tensor) -> float:
    """R² for a regression."""
    if y.is_floating_point():
        return float(1 - mse_loss(logits[:, 0], y) / y.var(correction=0).clamp_min(1e-12))
    return float((logits.argmax(dim=1) == y).double().mean())
