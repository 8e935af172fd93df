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


def score_regression(scaled: Array, unit: float, values: Array | None, held_out: Array | None) -> ModelResult:
    """Accuracy is in telling values above the mean from those below it. The outputs may be in any scale."""
    if values is None:
        return ModelResult(unit=unit)
    labels = np.where(np.isnan(values), -1, values > np.nanmean(values))
    scored = score_model(1 * (scaled > 0.5), labels, held_out)
    rows = (labels >= 0) & (held_out if scored.held_out and held_out is not None else True)
    if not np.ptp(scaled[rows]):
        return scored.model_copy(update={"unit": unit, "correlation": 0.0})
    from scipy.stats import pearsonr

    correlation, chance = pearsonr(scaled[rows], values[rows], alternative="greater")
    update = {"unit": unit, "correlation": round(float(correlation), 4)}
    return scored.model_copy(update=update | ({"beats_chance": True} if chance < _LEVEL else {}))


def score_model(predicted: Array, labels: Array | None, held_out: Array | None) -> ModelResult:
    if labels is None or (labels < 0).all():
        return ModelResult()
    known = held_out is not None and len(np.unique(labels[held_out & (labels >= 0)])) > 1
    rows = (labels >= 0) & (held_out if known and held_out is not None else True)
    predicted, labels = predicted[rows], labels[rows]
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
