"""Figures of mirrored pairs.

Figure i of every class draws its objects in the same way, and a counterfactual only passes values round among
them. So no count of shapes, colours or sizes tells the classes apart, unless a shortcut is planted.
"""

from cmath import rect
from itertools import combinations
from math import tau
from random import Random

from gnnvet.datasets.kandinsky.figures import COLORS, SHAPES, Figure, Object
from gnnvet.datasets.kandinsky.placing import BORDER, GAP, SIZES, clear, coordinate

CONDITIONS = ("y", "x", "shape", "color", "size")
"""Counterfactual i breaks the condition on the attribute ``CONDITIONS[i % 5]``, in every pair."""
DEFORMATIONS = tuple(step / 100 for step in range(11))
"""How far objects have moved, as a share of the frame."""
_LEAST_CHANGE = {"x": 0.05, "y": 0.05, "size": 0.03}


def vertical(name: str, number: int, shortcut: str | None, rng: Random) -> Figure:
    condition = CONDITIONS[number % len(CONDITIONS)]
    # Three pairs in three different colours would leave no colour out, and so no room for a shortcut.
    pairs = 2 if condition in ("shape", "color") else rng.choice((2, 3))
    looks = _looks(pairs, condition, name == "true", shortcut, rng)
    while True:
        left = [Object(*look, _across(look[2], rng), coordinate(rng)) for look in looks]
        right = [_reflected(thing) for thing in left]
        if name == "false":
            objects = [Object(*look, _across(look[2], rng), coordinate(rng)) for look in looks * 2]
            objects = [_reflected(thing) if rng.random() < 0.5 else thing for thing in objects]
        else:
            left, right = (left, right) if rng.random() < 0.5 else (right, left)
            objects = left + (right if name == "true" else _broken(right, condition, rng))
        if clear(objects) and (name == "true" or not any(_mirrored(a, b) for a, b in combinations(objects, 2))):
            return tuple(rng.sample(objects, len(objects)))


def horizontal(name: str, number: int, shortcut: str | None, rng: Random) -> Figure:
    return tuple(thing._replace(x=thing.y, y=thing.x) for thing in vertical(name, number, shortcut, rng))


def deforming(number: int, shortcut: str | None, rng: Random) -> list[Figure]:
    """A symmetric figure at each of the ``DEFORMATIONS``: each object on the right drifts its own way."""
    while True:
        figure = vertical("true", number, shortcut, rng)
        ways = [rect(thing.x > 0.5, rng.uniform(0, tau)) for thing in figure]
        series = [
            tuple(
                t._replace(x=round(t.x + far * w.real, 3), y=round(t.y + far * w.imag, 3))
                for t, w in zip(figure, ways, strict=True)
            )
            for far in DEFORMATIONS
        ]
        if all(map(clear, series)):
            return series


def _looks(pairs: int, condition: str, true: bool, shortcut: str | None, rng: Random) -> list[tuple[str, str, float]]:
    """Shape, colour and size of each pair. The pairs differ in what this figure's counterfactual would break."""
    while True:
        looks = [(rng.choice(SHAPES), rng.choice(list(COLORS)), rng.choice(SIZES)) for _ in range(pairs)]
        if shortcut is not None and any(shortcut in look for look in looks) != true:
            continue
        differences = (
            {"shape": a[0] != b[0], "color": a[1] != b[1], "size": abs(a[2] - b[2]) > _LEAST_CHANGE["size"] - 1e-9}
            for a, b in combinations(looks, 2)
        )
        if all(difference.get(condition, True) for difference in differences):
            return looks


def _across(size: float, rng: Random) -> float:
    """A place left of the axis. In every class an object keeps clear of the axis, as a mirrored one must."""
    return round(rng.uniform(BORDER, 0.5 - size / 2 - GAP), 3)


def _reflected(thing: Object) -> Object:
    return thing._replace(x=round(1 - thing.x, 3))


def _broken(side: list[Object], condition: str, rng: Random) -> list[Object]:
    """The objects of one side, each moved along an axis or with the shape, colour or size of the next."""
    if condition in ("x", "y"):
        return [_moved(thing, condition, rng) for thing in side]
    donors = zip(side, side[1:] + side[:1], strict=True)
    return [thing._replace(**{condition: getattr(donor, condition)}) for thing, donor in donors]


def _moved(thing: Object, axis: str, rng: Random) -> Object:
    while True:
        moved = thing._replace(x=_across(thing.size, rng)) if axis == "x" else thing._replace(y=coordinate(rng))
        moved = _reflected(moved) if (moved.x < 0.5) != (thing.x < 0.5) else moved
        if abs(getattr(moved, axis) - getattr(thing, axis)) >= _LEAST_CHANGE[axis]:
            return moved


def _mirrored(a: Object, b: Object) -> bool:
    return a[:3] == b[:3] and abs(a.y - b.y) < 0.02 and abs(a.x + b.x - 1) < 0.02
