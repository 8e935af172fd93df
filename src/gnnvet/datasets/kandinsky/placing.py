"""Where objects may be: inside the frame, and apart."""

from collections.abc import Sequence
from itertools import combinations
from math import dist
from random import Random

from gnnvet.datasets.kandinsky.figures import Figure, Object

SIZES = [round(0.1 + 0.005 * step, 3) for step in range(21)]
BORDER, GAP = 0.11, 0.01


def coordinate(rng: Random) -> float:
    return round(rng.uniform(BORDER, 1 - BORDER), 3)


def clear(objects: Sequence[Object]) -> bool:
    inside = all(max(abs(thing.x - 0.5), abs(thing.y - 0.5)) + thing.size / 2 <= 0.5 for thing in objects)
    return inside and all(dist(a[3:], b[3:]) >= (a.size + b.size) / 2 + GAP for a, b in combinations(objects, 2))


def scattered(looks: Sequence[tuple[str, str]], rng: Random) -> Figure:
    """Objects of these shapes and colours, of any size and anywhere."""
    sizes = [rng.choice(SIZES) for _ in looks]
    while True:
        objects = tuple(
            Object(*look, size, coordinate(rng), coordinate(rng)) for look, size in zip(looks, sizes, strict=True)
        )
        if clear(objects):
            return objects
