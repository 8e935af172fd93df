"""Seeded figures of a pattern, in the classes true, false and counterfactual."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import permutations, product
from random import Random
from typing import NamedTuple

from gnnvet.datasets.kandinsky import symmetry
from gnnvet.datasets.kandinsky.figures import CLASSES, COLORS, SHAPES, Figure
from gnnvet.datasets.kandinsky.placing import scattered
from gnnvet.errors import InputError, unknown

_ALIKE = "same_shape(A, B), same_color(A, B), same_size(A, B)"
MIRROR_PAIR = f"same_y(A, B), mirrored_x(A, B), {_ALIKE}"
_LOOKS, _OBJECTS = list(product(SHAPES, COLORS)), 4
_Looks = Sequence[tuple[str, str]]


class Pattern(NamedTuple):
    concept: str
    rule: str
    """The concept that decides it."""
    figure: Callable[[str, int, str | None, Random], Figure]


def _by_looks(holds: Callable[[_Looks], bool], name: str, number: int, shortcut: str | None, rng: Random) -> Figure:
    """Four objects anywhere. A counterfactual would be true if one of them had another shape or colour."""
    while True:
        looks = rng.choices(_LOOKS, k=_OBJECTS)
        if name == "counterfactual":
            near = [rng.choice([other for other in _LOOKS if set(other) & set(looks[0])]), *looks[1:]]
            if not holds(near):
                continue
        planted = shortcut is None or any(shortcut in look for look in looks) == (name == "true")
        if planted and holds(looks) == (name == "true"):
            return scattered(rng.sample(looks, _OBJECTS), rng)


def _has(value: str, looks: _Looks) -> bool:
    return any(value in look for look in looks)


def _two_pairs(looks: _Looks) -> bool:
    return any(a == b and c[0] == d[0] and c != d for a, b, c, d in permutations(looks))


PATTERNS = {
    "symmetry": Pattern("mirror_pair", MIRROR_PAIR, symmetry.vertical),
    "horizontal-symmetry": Pattern("mirror_pair", f"same_x(A, B), mirrored_y(A, B), {_ALIKE}", symmetry.horizontal),
    "red": Pattern("red_object", "color(A, red)", partial(_by_looks, partial(_has, "red"))),
    "triangle": Pattern("triangle", "shape(A, triangle)", partial(_by_looks, partial(_has, "triangle"))),
    "two-pairs": Pattern(
        "two_pairs",
        "same_shape(A, B), same_color(A, B), same_shape(C, D), not(same_color(C, D))",
        partial(_by_looks, _two_pairs),
    ),
    "deformation": Pattern("mirror_pair", MIRROR_PAIR, symmetry.vertical),
}


def generate(
    pattern: str, count: int, *, classes: Sequence[str] = tuple(CLASSES), shortcut: str | None = None, seed: int = 0
) -> dict[str, list[Figure]]:
    """``count`` figures of each class. A ``shortcut``, a colour or shape, is in every true figure and in no other.

    In a deformation, the false figures are the later steps of each true one in turn, and there are no others.
    """
    if pattern not in PATTERNS:
        raise InputError(unknown("pattern", pattern, PATTERNS))
    if shortcut is not None and shortcut not in (*COLORS, *SHAPES):
        raise InputError(unknown("shortcut", shortcut, (*COLORS, *SHAPES)))
    for name in classes:
        if name not in CLASSES:
            raise InputError(unknown("class", name, CLASSES))
    if pattern == "deformation":
        series = [symmetry.deforming(i, shortcut, Random(f"{seed} deformation {i}")) for i in range(count)]
        return {"true": [steps[0] for steps in series], "false": [step for steps in series for step in steps[1:]]}
    draw = PATTERNS[pattern].figure
    return {name: [draw(name, i, shortcut, Random(f"{seed} {name} {i}")) for i in range(count)] for name in classes}


def expectation(pattern: str) -> str:
    """The text of an expect.toml for the pattern."""
    name, rule, _ = PATTERNS[pattern]
    return f'[expect.{name}]\nsupports = "true"\nnecessary = true\nrule = "{rule}"\n'
