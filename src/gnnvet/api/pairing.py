"""Brings a model and its data together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gnnvet.api.arguments import stored_schema
from gnnvet.api.data import Data, load_data
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import TRENDS, Dataset
from gnnvet.graphs.fitting import require_same_layout
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track

if TYPE_CHECKING:
    from gnnvet.gnn.adapter import Adapter


def dataset_for(
    model: object, data: Data, schema: Schema | str | Path | None, task: int | None = None, **reading: Any
) -> Dataset:
    """The data under the given schema, or else under the one that ``train`` stored with the model."""
    stored = stored_schema(model)
    dataset = load_data(data, schema=schema, task=task, model=model, **reading)
    fitted = dataset.fitted
    if stored is not None:
        require_same_layout(stored, fitted)
    return dataset


@contextmanager
def paired(
    model: Callable[..., Any],
    dataset: Dataset,
    task: int | None,
    seed: int,
    track: Track,
    supports: Iterable[object] = (),
) -> Iterator[tuple["Adapter", Dataset]]:
    """The model and the data, agreed on whether this is a regression.

    A model with one output does one if the labels are more than two numbers, or if the classes, or else those that the
    concepts support, are lower and higher.
    """
    from gnnvet.gnn.adapter import adapted

    classes, labels = dataset.schema.classes, dataset.labels
    named = {str(name).lower() for name in classes or supports}
    counted = not classes and labels is not None and labels.max() > 1
    quantity = counted or (named == set(TRENDS) if classes else not named.isdisjoint(TRENDS))
    with adapted(model, dataset.graphs, task=task, quantity=quantity, seed=seed, track=track) as adapter:
        if dataset.values is not None and not adapter.regression:
            raise InputError(
                "the labels are the numbers of a regression, but the model has several outputs; give task="
            )
        yield adapter, dataset.as_regression() if adapter.regression else dataset
