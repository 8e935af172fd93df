"""Operations on flat arrays that are cut into consecutive segments, one for each graph."""

from collections.abc import Sequence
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


def scrambled(words: Array) -> Array:
    """Numbers that look random, one for each word: the last step of SplitMix64."""
    words = words.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    return words ^ (words >> np.uint64(31))


def set_keys(rows: Array) -> Array:
    """A 64-bit key for each row that does not depend on the order of its entries."""
    return scrambled(rows).sum(axis=1, dtype=np.uint64)


def distinct_sets(parts: Sequence[tuple[Array, Array]], segments: int) -> Array:
    """How many different sets of numbers each segment has. A part has the segment of each row, and the rows."""
    owner = np.concatenate([owner for owner, _ in parts])
    if len(parts) > 1 or parts[0][1].shape[1] > 1:
        keys = np.concatenate([set_keys(rows) for _, rows in parts]) + scrambled(~owner)
        owner = owner[np.unique(keys, return_index=True)[1]]
    return np.bincount(owner, minlength=segments)


def join(left: Array, right: Array, most: int) -> tuple[Array, Array] | None:
    """All pairs of equal rows; None if they are more than ``most``."""
    keys = [set_keys(rows * rows.shape[1] + np.arange(rows.shape[1])) for rows in (left, right)]
    order = np.argsort(keys[1], kind="stable")
    start, end = (np.searchsorted(keys[1][order], keys[0], side) for side in ("left", "right"))
    if (end - start).sum() > most:
        return None
    row = np.repeat(np.arange(len(left)), end - start)
    return row, order[start[row] + ranks(row)]
