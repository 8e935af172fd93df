"""Seeded figures of a pattern, in the classes true, false and counterfactual.

Figure i of every class draws its objects in the same way, and a counterfactual only passes values round among
them. So no count of shapes, colours or sizes tells the classes apart, unless a shortcut is planted.
"""

from collections.abc import Sequence
from itertools import combinations
from math import dist
from random import Random

from gnnvet.datasets.kandinsky.figures import CLASSES, COLORS, SHAPES, Figure, Object
from gnnvet.errors import InputError, unknown

MIRROR_PAIR = "same_y(A, B), mirrored_x(A, B), same_shape(A, B), same_color(A, B), same_size(A, B)"
PATTERNS = {"symmetry": ("mirror_pair", MIRROR_PAIR)}
"""For each pattern, the name and the rule of the concept that decides it."""
CONDITIONS = ("y", "x", "shape", "color", "size")
"""Counterfactual i breaks the condition on the attribute ``CONDITIONS[i % 5]``, in every pair."""

_SIZES = [round(0.1 + 0.005 * step, 3) for step in range(21)]
_LEAST_CHANGE = {"x": 0.05, "y": 0.05, "size": 0.03}
_BORDER, _GAP = 0.11, 0.01


def generate(
    pattern: str, count: int, *, classes: Sequence[str] = tuple(CLASSES), shortcut: str | None = None, seed: int = 0
) -> dict[str, list[Figure]]:
    """``count`` figures of each class. A ``shortcut``, a colour or shape, is in every true figure and in no other."""
    if pattern not in PATTERNS:
        raise InputError(unknown("pattern", pattern, PATTERNS))
    if shortcut is not None and shortcut not in (*COLORS, *SHAPES):
        raise InputError(unknown("shortcut", shortcut, (*COLORS, *SHAPES)))
    for name in classes:
        if name not in CLASSES:
            raise InputError(unknown("class", name, CLASSES))
    return {
        name: [_figure(name, CONDITIONS[i % 5], shortcut, Random(f"{seed} {name} {i}")) for i in range(count)]
        for name in classes
    }


def _figure(name: str, condition: str, shortcut: str | None, rng: Random) -> Figure:
    # Three pairs in three different colours would leave no colour out, and so no room for a shortcut.
    pairs = 2 if condition in ("shape", "color") else rng.choice((2, 3))
    looks = _looks(pairs, condition, name == "true", shortcut, rng)
    while True:
        left = [Object(*look, _across(look[2], rng), _down(rng)) for look in looks]
        right = [_reflected(thing) for thing in left]
        if name == "false":
            objects = [Object(*look, _across(look[2], rng), _down(rng)) for look in looks * 2]
            objects = [_reflected(thing) if rng.random() < 0.5 else thing for thing in objects]
        else:
            left, right = (left, right) if rng.random() < 0.5 else (right, left)
            objects = left + (right if name == "true" else _broken(right, condition, rng))
        together = list(combinations(objects, 2))
        clear = all(dist((a.x, a.y), (b.x, b.y)) >= (a.size + b.size) / 2 + _GAP for a, b in together)
        if clear and (name == "true" or not any(_mirrored(a, b) for a, b in together)):
            return tuple(rng.sample(objects, len(objects)))


def _looks(pairs: int, condition: str, true: bool, shortcut: str | None, rng: Random) -> list[tuple[str, str, float]]:
    """Shape, colour and size of each pair. The pairs differ in what this figure's counterfactual would break."""
    while True:
        looks = [(rng.choice(SHAPES), rng.choice(list(COLORS)), rng.choice(_SIZES)) for _ in range(pairs)]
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
    return round(rng.uniform(_BORDER, 0.5 - size / 2 - _GAP), 3)


def _down(rng: Random) -> float:
    return round(rng.uniform(_BORDER, 1 - _BORDER), 3)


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
        moved = thing._replace(x=_across(thing.size, rng)) if axis == "x" else thing._replace(y=_down(rng))
        moved = _reflected(moved) if (moved.x < 0.5) != (thing.x < 0.5) else moved
        if abs(getattr(moved, axis) - getattr(thing, axis)) >= _LEAST_CHANGE[axis]:
            return moved


def _mirrored(a: Object, b: Object) -> bool:
    return a[:3] == b[:3] and abs(a.y - b.y) < 0.02 and abs(a.x + b.x - 1) < 0.02


def expectation(pattern: str) -> str:
    """The text of an expect.toml for the pattern."""
    name, rule = PATTERNS[pattern]
    return f'[expect.{name}]\nsupports = "true"\nnecessary = true\nrule = "{rule}"\n'
