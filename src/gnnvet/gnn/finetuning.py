"""Trains a copy of a user's model further, on graphs with a class, with a class that they are not of, or a number."""

from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import mse_loss, one_hot

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.gnn.adapter import Adapter
from gnnvet.graphs.graphset import GraphSet
from gnnvet.progress import Track

_BATCH, _BATCH_ELEMENTS, _CHECKS = 64, 30_000, 10


class Lessons(NamedTuple):
    graphs: GraphSet
    wanted: Array
    """A class or, in regression, a number on the scale of the model's output."""
    negated: Array
    """Whether the graph is of any class but that."""
    twins: tuple[GraphSet, GraphSet] | None = None
    """Pairs of graphs that should get the same output, whatever that is."""


def trainable_copy(model: object) -> torch.nn.Module:
    if not isinstance(model, torch.nn.Module) or not any(weight.requires_grad for weight in model.parameters()):
        raise InputError("repair needs a torch module with weights that can be trained")
    try:
        copy = deepcopy(model)
    except Exception as error:
        raise InputError(f"the model cannot be copied: {type(error).__name__}: {error}") from error
    copy.zero_grad()
    return copy


def _losses(model: Adapter, original: Adapter, lessons: Lessons, index: Array) -> Tensor:
    """Other tasks of the model are held to what the original gives for them."""
    inputs, task = model.inputs(lessons.graphs.take(index)), model.outputs.task
    table, kept = model.outputs.tasks(inputs), torch.zeros((), device=model.device)
    outputs, wanted = model.outputs.select(table), torch.as_tensor(lessons.wanted[index], device=table.device)
    if task is not None and table.shape[1] > 1:
        with torch.no_grad():
            before = original.outputs.tasks(original.inputs(lessons.graphs.take(index)))
        others = [i for i in range(table.shape[1]) if i != task]
        kept = mse_loss(table[:, others], before[:, others], reduction="sum") / len(others)
    if model.regression:
        return kept + (((outputs[:, 0] - wanted) * 4 / model.unit) ** 2).sum()
    chances = model.as_logits(outputs).log_softmax(dim=1)
    right = one_hot(wanted, chances.shape[1]).bool() ^ torch.as_tensor(lessons.negated[index]).to(table.device)[:, None]
    return kept - chances.masked_fill(~right, -torch.inf).logsumexp(dim=1).sum()


def _difference(model: Adapter, twins: tuple[GraphSet, GraphSet], index: Array) -> Tensor:
    one, other = (model.logits(model.inputs(side.take(index))).log_softmax(dim=1).clamp_min(-30) for side in twins)
    return ((one.exp() - other.exp()) * (one - other)).sum()


def finetune(
    model: Adapter,
    original: Adapter,
    training: Lessons,
    validation: Lessons,
    steps: int,
    rate: float,
    seed: int,
    track: Track,
) -> None:
    """In evaluation mode, so that batch statistics stay. The weights with the least loss on ``validation`` are kept."""
    module, rng = model.outputs.model, np.random.default_rng(seed)
    assert isinstance(module, torch.nn.Module)
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    optimiser = torch.optim.Adam(weights, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps + 10, pct_start=0.15)
    size = int(np.clip(_BATCH_ELEMENTS / training.graphs.elements.mean(), 2, _BATCH))
    order, best, kept = rng.permutation(len(training.graphs)), np.inf, deepcopy(module.state_dict())
    for step in track(range(steps), "Repairing"):
        batch = order.take(range(step * size, (step + 1) * size), mode="wrap")
        optimiser.zero_grad()
        with torch.enable_grad():
            for part in [batch] if model.batched else batch[:, None]:
                loss = _losses(model, original, training, part) / size
                if not loss.requires_grad:
                    raise InputError(
                        "no gradient flows from the model's output to its weights, so it cannot be trained"
                    )
                loss.backward()
            if training.twins is not None:
                pairs = rng.integers(len(training.twins[0]), size=max(size // 4, 1))
                for part in [pairs] if model.batched else pairs[:, None]:
                    (_difference(model, training.twins, part) / len(pairs)).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        if (steps - 1 - step) % max(steps // _CHECKS, 1) == 0:
            with torch.no_grad():
                total = sum(float(_losses(model, original, validation, i)) for i in model.batches(validation.graphs))
                if (twins := validation.twins) is not None:
                    apart = sum(float(_difference(model, twins, i)) for i in model.batches(twins[0]))
                    total += apart * len(validation.graphs) / len(twins[0])
            if total < best:
                best, kept = total, deepcopy(module.state_dict())
    optimiser.zero_grad()
    module.load_state_dict(kept)
