"""How a model's belief in symmetry fades as figures are deformed."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np

from gnnvet.api.arguments import stored_schema, valid_seed
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.datasets.kandinsky.symmetry import DEFORMATIONS
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.schema import Schema
from gnnvet.report.response import Response, ResponseFindings


def deformation_response(
    model: Callable[..., Any], *, count: int = 200, shortcut: str | None = None, seed: int = 0
) -> Response:
    """The probability of ``true`` that a model for Kandinsky figures gives to ``count`` figures, step by step."""
    from gnnvet.gnn.adapter import adapted

    if not isinstance(count, Integral) or not 1 <= count <= 100_000:
        raise InputError(f"count is {count!r}, but must be a whole number from 1 to 100,000")
    figures = generate("deformation", count, shortcut=shortcut, seed=valid_seed(seed))
    with blamed_on("the model must take Kandinsky figures"):
        dataset = as_dataset(figures, stored_schema(model) or Schema(), "the figures")
    with adapted(model, dataset.graphs, seed=seed) as adapter:
        true = adapter.probabilities[:, dataset.with_classes(adapter.probabilities.shape[1]).class_index("true")]
    series = np.column_stack([true[:count], true[count:].reshape(count, -1)])
    findings = ResponseFindings(
        deformations=list(DEFORMATIONS),
        probability=series.mean(axis=0).round(4).tolist(),
        called_symmetric=(series > 0.5).mean(axis=0).round(4).tolist(),
        series=series.round(4).tolist(),
        seed=seed,
    )
    return Response(findings, [figures["true"][0], *figures["false"][: len(DEFORMATIONS) - 1]])
