"""How well the model predicts the labels, and whether that beats chance."""

import numpy as np
from scipy.special import bdtrc

from gnnvet.arrays import Array
from gnnvet.validation.results import ModelResult

_LEVEL = 0.05
_PROMISING = 0.25
"""A model that is not surely better than chance is left undecided if it closes this much of the gap to 1."""


def balanced_accuracy(predicted: Array, truth: Array) -> float:
    _, classes, counts = np.unique(truth, return_inverse=True, return_counts=True)
    return float((np.bincount(classes, predicted == truth) / counts).mean())


def score_model(predicted: Array, labels: Array | None, held_out: Array | None) -> ModelResult:
    if labels is None:
        return ModelResult()
    known = held_out is not None and len(np.unique(labels[held_out])) > 1
    if known:
        predicted, labels = predicted[held_out], labels[held_out]
    counts, right = np.unique(labels, return_counts=True)[1], predicted == labels
    balanced, chance = balanced_accuracy(predicted, labels), 1 / len(counts)
    # Each class weighs the same, so the rarest ones decide how many graphs the score is worth.
    worth = round(len(counts) ** 2 / (1 / counts).sum())
    surely = bdtrc(round(balanced * worth) - 1, worth, chance) < _LEVEL
    return ModelResult(
        accuracy=round(float(right.mean()), 4),
        balanced_accuracy=round(balanced, 4),
        majority=round(float(counts.max() / len(labels)), 4),
        graphs=len(labels),
        held_out=known,
        beats_chance=True if surely else None if balanced > chance + _PROMISING * (1 - chance) else False,
    )
