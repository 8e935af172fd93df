"""Literals, rules, and the vocabulary that they are written in."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

COMPARISONS: Mapping[str, Callable[[Any, Any], Any]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
}
DIRECTIONS: Mapping[str, tuple[str, str]] = {
    "left_of": ("x", "right_of"),
    "right_of": ("x", "left_of"),
    "up_of": ("y", "down_of"),
    "down_of": ("y", "up_of"),
}
"""For each direction, its axis and its converse."""

ALIGNMENTS: Mapping[str, tuple[int, int, int]] = {
    name: signs
    for side, across in (("right", 1), ("left", -1))
    for end, up in (("top", 1), ("bottom", -1))
    for name, signs in (
        (f"middle_{side}", (across, 0, 0)),
        (f"{end}_middle", (0, up, 0)),
        (f"{end}_{side}", (across, up, 0)),
        (f"middle_{side}_{end}_{side}", (across, up, -1)),
        (f"{end}_middle_{end}_{side}", (across, up, 1)),
    )
}
"""Where B lies as seen from A, as three signs: rightwards, upwards, and steeper than the ray to the corner."""

RING_SIZES = range(3, 11)


class Kind(StrEnum):
    VALUE = "value"  # element(A, n), bond(A, B, double)
    COMPARE = "compare"  # size(A) >= 0.15, length(A, B) < 2, degree(A) >= 3
    RING = "ring"  # in_ring(A, 6)
    NODE = "node"  # node(A)
    EDGE = "edge"  # edge(A, B)
    SAME = "same"  # same_color(A, B)
    MIRRORED = "mirrored"  # mirrored_x(A, B)
    DIRECTION = "direction"  # left_of(A, B)
    NEAR = "near"  # near(A, B)
    ALIGNMENT = "alignment"  # top_middle_top_left(A, B)


def quote(name: str) -> str:
    """A name as an atom, in rules and in Prolog alike."""
    if re.fullmatch(r"[a-z][A-Za-z0-9_]*", name):
        return name
    escaped = name.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r")
    return f"'{escaped}'"


def value_text(value: str | float) -> str:
    """A value as a term. A category whose name is a whole number is written as that number."""
    if isinstance(value, str):
        return value if re.fullmatch(r"0|[1-9][0-9]*", value) else quote(value)
    if float(value).is_integer() and abs(value) < 1e15:
        return str(int(value))
    return re.sub(r"^(-?\d+)e", r"\1.0e", repr(float(value)))


@dataclass(frozen=True)
class Literal:
    """One condition on one node or on two. ``name`` is the attribute it reads, or else its predicate."""

    kind: Kind
    name: str
    variables: tuple[str, ...]
    value: str | float = ""
    op: str = ""

    @property
    def predicate(self) -> str:
        return f"{self.kind}_{self.name}" if self.kind in (Kind.SAME, Kind.MIRRORED) else self.name

    @property
    def unary(self) -> bool:
        return len(self.variables) == 1

    @property
    def relation(self) -> bool:
        """Whether it compares two nodes, joined or not."""
        return self.kind in (Kind.SAME, Kind.MIRRORED, Kind.DIRECTION, Kind.NEAR, Kind.ALIGNMENT)

    @property
    def on_edge(self) -> bool:
        """Whether it needs an edge between its two nodes."""
        return not self.unary and not self.relation

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes whose values it reads."""
        if self.kind is Kind.DIRECTION:
            return (DIRECTIONS[self.name][0],)
        if self.kind in (Kind.NEAR, Kind.ALIGNMENT):
            return ("x", "y")
        return () if self.kind in (Kind.NODE, Kind.EDGE, Kind.RING) else (self.name,)

    def on(self, *variables: str) -> "Literal":
        return replace(self, variables=variables)

    def renamed(self, names: Mapping[str, str]) -> "Literal":
        return self.on(*(names[variable] for variable in self.variables))

    def reversed(self) -> "Literal":
        """The same condition, with its variables in the other order. An alignment has no other form."""
        if self.kind is Kind.ALIGNMENT:
            return self
        name = DIRECTIONS[self.name][1] if self.kind is Kind.DIRECTION else self.name
        return replace(self, name=name, variables=self.variables[::-1])

    def __str__(self) -> str:
        arguments = list(self.variables)
        if self.kind in (Kind.VALUE, Kind.RING):
            arguments.append(value_text(self.value))
        call = f"{quote(self.predicate)}({', '.join(arguments)})"
        return f"{call} {self.op} {value_text(self.value)}" if self.kind is Kind.COMPARE else call


@dataclass(frozen=True)
class Rule:
    """A conjunction. It holds in a graph when distinct nodes can be found for its variables."""

    literals: tuple[Literal, ...]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for literal in self.literals for name in literal.variables))

    def places(self, variables: Iterable[str]) -> list[int]:
        """The columns of these variables in the rule's matches."""
        return list(map(self.variables.index, variables))

    def tidy(self) -> "Rule":
        """The same rule with variables A, B, ..., and each node's own conditions next to its first mention."""
        order = tuple(dict.fromkeys((*self.conditions().variables, *self.variables)))
        names = {old: chr(ord("A") + i) for i, old in enumerate(order)}
        literals = sorted(self.literals, key=lambda lit: (max(map(order.index, lit.variables)), lit.unary))
        return Rule(tuple(literal.renamed(names) for literal in literals))

    def conditions(self) -> "Rule":
        """The rule without the nodes of which it asks nothing."""
        return Rule(tuple(literal for literal in self.literals if literal.kind is not Kind.NODE))

    def __len__(self) -> int:
        return len(self.literals)

    def __str__(self) -> str:
        return ", ".join(map(str, self.literals))


@dataclass(frozen=True)
class Predicate:
    """What a predicate takes: ``nodes`` variables and, for a category, one of ``values``."""

    kind: Kind
    name: str
    nodes: int
    values: tuple[str, ...] = ()
    unit: str = ""


@dataclass(frozen=True)
class Vocabulary:
    """The predicates that rules may use, and what a node is called in English."""

    predicates: Mapping[str, Predicate] = field(default_factory=dict)
    noun: str = "node"
