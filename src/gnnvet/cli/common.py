"""What several commands do: show progress, load their inputs, and print."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import typer

import gnnvet
from gnnvet.errors import InputError, SkippedRowsWarning

if TYPE_CHECKING:
    from gnnvet.graphs.dataset import Dataset
    from gnnvet.progress import Track
    from gnnvet.report.document import Document

T = TypeVar("T")


@contextmanager
def working(folder: Path) -> Iterator["Track"]:
    """Progress bars on a terminal, for work whose result goes into the folder."""
    from rich.console import Console
    from rich.progress import Progress

    from gnnvet.files import require_folder

    require_folder(folder)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        progress.add_task("Working", total=None)

        def track(steps: Sequence[T], description: str, /) -> Iterable[T]:
            task = progress.add_task(description)
            yield from progress.track(steps, task_id=task)
            progress.remove_task(task)

        yield track


def model_of(source: str | None, weights: Path | None, device: str | None = None) -> Callable[..., Any] | None:
    if source is None and (weights or device):
        raise InputError(f"{'--weights' if weights else '--device'} needs --model")
    return None if source is None else gnnvet.load_model(source, weights=weights, device=device)


def function_of(reference: str | None) -> Callable[..., Any] | None:
    if reference is None:
        return None
    from gnnvet.gnn.storage import find_function

    return find_function(reference)


def load(data: Path, model: object, featurize: str | None = None, **options: Any) -> "Dataset":
    """Each command tells of skipped rows in its own output."""
    with warnings.catch_warnings(action="ignore", category=SkippedRowsWarning):
        return gnnvet.load_data(data, model=model, featurize=function_of(featurize), **options)


def tell(dataset: "Dataset", text: str) -> None:
    typer.echo("\n".join([*dataset.remarks, text]))


def show(report: "Document", out: Path) -> None:
    from rich.console import Console

    console = Console(highlight=False, markup=False, emoji=False)
    # Rich exits with 1 when the reader has gone, as with `| head`. That would read as "the model failed".
    with suppress(SystemExit):
        console.print(report.summary())
        console.print(f"\nReport: {out / 'report.html'}", soft_wrap=True)
