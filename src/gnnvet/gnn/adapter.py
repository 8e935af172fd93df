"""A user's model, as it is, as a function from graphs to class probabilities."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.gnn.calling import Caller
from gnnvet.gnn.custody import Custody, seeded
from gnnvet.gnn.pyg import tensors
from gnnvet.graphs.dataset import MIN_GRAPHS
from gnnvet.graphs.graphset import GraphSet
from gnnvet.progress import Track, silent

BATCH_ELEMENTS = 10_000
"""Nodes and edges in a batch. Larger batches fall out of the processor's cache and are slower."""
_ON_GPU = 400_000
_DEVIATIONS = 4
"""In regression, a change by so many standard deviations of the predictions is an effect of 1."""


@contextmanager
def adapted(
    model: Callable[..., Any],
    graphs: GraphSet,
    *,
    task: int | None = None,
    quantity: bool = False,
    seed: int = 0,
    track: Track = silent,
) -> Iterator["Adapter"]:
    """The model in evaluation mode. It and the global random state are as before afterwards.

    ``quantity`` says that a single output is a number to be predicted, and not a logit.
    """
    if not callable(model):
        raise InputError(f"the model must be a torch module or a function, not {type(model).__name__}")
    with torch.inference_mode(False), Custody() as custody, seeded(seed):
        yield Adapter(Caller(model, list(tensors(graphs.take(np.arange(1)))), task), custody, graphs, quantity, track)


class Adapter:
    """Learns from the model's outputs on the data what they mean.

    A regression model gets the classes lower and higher. Their "probabilities" are linear in its output, and leave
    0 to 1 where that is far from the mean.
    """

    def __init__(self, outputs: Caller, custody: Custody, graphs: GraphSet, quantity: bool, track: Track) -> None:
        self.outputs, self.graphs = outputs, graphs
        self._adopt(custody)
        found = self._all(graphs, "graph {} (counting from 0)", track)
        self.regression = quantity and found.shape[1] == 1
        self.quantities, self._centre = found[:, 0].numpy(), float(found.mean())
        self.unit = _DEVIATIONS * max(float(found.std(correction=0)), 1e-4 * abs(self._centre), 1e-12)
        """In regression, the change of the output that is an effect of 1."""
        within = bool(((found >= 0) & (found <= 1)).all())
        sums_to_one = self._stays_within() if found.shape[1] == 1 else (found.sum(dim=1) - 1).abs().max() < 1e-3
        self._normalised = within and bool(sums_to_one)
        self.probabilities: Array = self._probabilities(found)
        """For the graphs that the adapter was made on."""

    def _adopt(self, custody: Custody) -> None:
        self.custody = custody
        if isinstance(self.outputs.model, torch.nn.Module):
            custody.take(self.outputs.model)
        with nullcontext() if custody.names else custody.watching():
            self.batched = self._takes_batches(self.graphs.take(np.arange(min(len(self.graphs), 7))))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "custody"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker has a copy of the model, which it need not give back."""
        vars(self).update(state)
        self._adopt(Custody())

    def __call__(self, graphs: GraphSet) -> Array:
        return self._probabilities(self._all(graphs, "an edited graph"))

    @cached_property
    def baseline(self) -> Array | None:
        """The mean of the node features over the data, where they are floating-point numbers."""
        x = self.graphs.nodes.get("x")
        return x.mean(axis=0, dtype=np.float64) if x is not None and x.dtype.kind == "f" else None

    @property
    def modules(self) -> list[torch.nn.Module]:
        return list(self.custody.names)

    @property
    def device(self) -> torch.device:
        weights = (weight for module in self.custody.names for weight in module.parameters(recurse=False))
        return next((weight.device for weight in weights), torch.device("cpu"))

    def batches(self, graphs: GraphSet) -> list[Array]:
        return graphs.chunks((BATCH_ELEMENTS if self.device.type == "cpu" else _ON_GPU) if self.batched else 1)

    def inputs(self, graphs: GraphSet) -> dict[str, Tensor]:
        device = self.device
        return {key: value.to(device) for key, value in tensors(graphs).items()}

    def logits(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """One row for each graph and one column for each class, whose softmax is the model's probabilities."""
        return self.as_logits(self.outputs(inputs))

    def margins(self, graphs: GraphSet, targets: Array) -> Array:
        """For any number of graphs, without gradients."""
        logits = self.as_logits(self._all(graphs, "an edited graph")).clamp_min(-1e4)
        return margin(logits, torch.as_tensor(targets)).numpy()

    def as_logits(self, outputs: Tensor) -> Tensor:
        if self.regression:
            outputs = (outputs - self._centre) * (2 * _DEVIATIONS / self.unit)
        if self.regression or not self._normalised:
            return outputs if outputs.shape[1] > 1 else torch.cat([torch.zeros_like(outputs), outputs], dim=1)
        return (outputs if outputs.shape[1] > 1 else torch.cat([1 - outputs, outputs], dim=1)).clamp_min(1e-30).log()

    def _probabilities(self, outputs: Tensor) -> Array:
        if self.regression:
            return 0.5 + (outputs.numpy() - self._centre) / self.unit * [-1, 1]
        return self.as_logits(outputs).clamp_min(-1e30).softmax(dim=1).numpy()

    def _all(self, graphs: GraphSet, culprit: str, track: Track = silent) -> Tensor:
        with torch.no_grad():
            parts = [self.outputs(self.inputs(graphs.take(i))) for i in track(self.batches(graphs), "Predicting")]
        outputs = torch.cat(parts).cpu().double()
        # Minus infinity is a log-probability of 0, so long as some class has more.
        bad = outputs.isnan().any(dim=1) | ~outputs.amax(dim=1).isfinite()
        if bad.any():
            raise InputError(f"the model's output is NaN or infinite for {culprit.format(int(bad.int().argmax()))}")
        return outputs

    def _stays_within(self) -> bool:
        """On a few graphs a logit may lie in 0 to 1 by chance. Unlike a probability, it leaves on extreme features."""
        x = self.graphs.nodes.get("x")
        if len(self.graphs) >= MIN_GRAPHS or x is None or x.dtype.kind != "f":
            return True
        for factor in (-16, 16):
            with suppress(InputError):
                outputs = self._all(replace(self.graphs, nodes={**self.graphs.nodes, "x": x * factor}), "")
                if ((outputs < 0) | (outputs > 1)).any():
                    return False
        return True

    def _takes_batches(self, probe: GraphSet) -> bool:
        """Whether the model gives each graph of a batch the output that it gives that graph alone."""
        with torch.no_grad():
            try:
                together = self.outputs(self.inputs(probe))
            except InputError:
                together = None
            try:
                alone = [self.outputs(self.inputs(probe.take(i))) for i in probe.chunks(1)]
            except InputError:
                if together is None:
                    raise
                return True
        widths = [row.shape[1] for row in alone]
        if len(set(widths)) > 1 or (together is None and widths == probe.sizes.tolist() and widths[0] > 2):
            raise InputError(
                "the model returns a number for each node, as a node-level model does; gnnvet checks graphs"
            )
        if together is None or together.shape[1] != widths[0]:
            return False
        return torch.allclose(together, torch.cat(alone), rtol=1e-2, atol=1e-3, equal_nan=True)


def margin(logits: Tensor, targets: Tensor) -> Tensor:
    """What explainers explain: the logit of the target class less the mean of the other classes' logits."""
    own = logits.gather(1, targets[:, None])[:, 0]
    return own - (logits.sum(dim=1) - own) / (logits.shape[1] - 1)
