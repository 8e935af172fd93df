"""Operations on flat arrays that are cut into consecutive segments, one for each graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def offsets(sizes: Array) -> Array:
    """Where each segment starts, followed by the total."""
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)


def owners(ptr: Array) -> Array:
    """The segment of each element."""
    return np.repeat(np.arange(len(ptr) - 1), np.diff(ptr))


def gather(ptr: Array, segments: Array) -> tuple[Array, Array]:
    """The elements of the chosen segments, in turn, and their new offsets."""
    sizes = ptr[segments + 1] - ptr[segments]
    new_ptr = offsets(sizes)
    return np.arange(new_ptr[-1]) + np.repeat(ptr[segments] - new_ptr[:-1], sizes), new_ptr


def group(owner: Array, segments: int) -> tuple[Array, Array]:
    """The stable order that sorts elements by segment, and the offsets in that order."""
    return np.argsort(owner, kind="stable"), offsets(np.bincount(owner, minlength=segments))


def ranks(owner: Array) -> Array:
    """The position of each element in its segment, for sorted owners."""
    return np.arange(len(owner)) - np.searchsorted(owner, owner)


def cheapest(owner: Array, cost: Array, wanted: Array) -> Array:
    """The ``wanted[s]`` elements of lowest finite, non-negative cost in each segment ``s``, sorted by segment."""
    eligible = np.flatnonzero(np.isfinite(cost) & (wanted[owner] > 0))
    cost = cost[eligible]
    order = eligible[np.argsort(owner[eligible] * (cost.max(initial=0) + 1.0) + cost)]
    return order[ranks(owner[order]) < wanted[owner[order]]]


def columns(array: Array) -> Array:
    """An array of any shape as a matrix with the same rows."""
    return array.reshape(len(array), int(np.prod(array.shape[1:])))
