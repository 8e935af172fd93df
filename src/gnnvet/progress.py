"""How long work tells its caller where it stands."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    """Yields the steps of a job while showing progress, as ``rich.progress.track`` does."""

    def __call__(self, steps: Sequence[T], description: str, /) -> Iterable[T]: ...


def silent(steps: Sequence[T], description: str, /) -> Iterable[T]:
    return steps
