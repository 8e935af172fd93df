"""Literals, rules, and the vocabulary that they are written in."""

import operator
import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import count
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
    NOT = "not"  # not(edge(A, B))
    COUNT = "count"  # count(element(A, cl)) >= 2
    EVERY = "every"  # every(A, color(A, red))
    ANY = "any"  # (element(A, n) ; element(A, o))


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
    """One condition on one node or on two. ``name`` is the attribute it reads, or else its predicate.

    A nested condition has alternative rules as its ``body``, and its ``variables`` are those that it shares with the
    rule around it. If it shares any, its own stand for other nodes than that rule's; if none, it speaks of the whole
    graph. The ``name`` of ``every`` is the variable that it ranges over.
    """

    kind: Kind
    name: str
    variables: tuple[str, ...]
    value: str | float = ""
    op: str = ""
    body: tuple["Rule", ...] = ()

    @property
    def predicate(self) -> str:
        return f"{self.kind}_{self.name}" if self.kind in (Kind.SAME, Kind.MIRRORED) else self.name

    @property
    def unary(self) -> bool:
        return len(self.variables) == 1 and not self.body

    @property
    def relation(self) -> bool:
        """Whether it compares two nodes, joined or not."""
        return self.kind in (Kind.SAME, Kind.MIRRORED, Kind.DIRECTION, Kind.NEAR, Kind.ALIGNMENT)

    @property
    def on_edge(self) -> bool:
        """Whether it needs an edge between its two nodes."""
        return not (self.unary or self.relation or self.body)

    @property
    def attributes(self) -> tuple[str, ...]:
        """The attributes whose values it reads."""
        if self.body:
            return tuple(dict.fromkeys(name for rule in self.body for lit in rule.plain() for name in lit.attributes))
        if self.kind is Kind.DIRECTION:
            return (DIRECTIONS[self.name][0],)
        if self.kind in (Kind.NEAR, Kind.ALIGNMENT):
            return ("x", "y")
        return () if self.kind in (Kind.NODE, Kind.EDGE, Kind.RING) else (self.name,)

    @property
    def own(self) -> tuple[str, ...]:
        """The variables that only a nested condition has."""
        inside = (*[self.name] * (self.kind is Kind.EVERY), *(v for rule in self.body for v in rule.variables))
        return tuple(v for v in dict.fromkeys(inside) if v not in self.variables)

    def on(self, *variables: str) -> "Literal":
        if self.body and len(variables) == len(self.variables):
            return self.renamed(dict(zip(self.variables, variables, strict=True)))
        return replace(self, variables=variables)

    def renamed(self, names: Mapping[str, str]) -> "Literal":
        """Its own variables give way to the new names."""
        variables = tuple(names[variable] for variable in self.variables)
        if not self.body:
            return replace(self, variables=variables)
        inner = {f"{old}'" if old in self.own else old: new for old, new in names.items()}
        for variable in self.own:
            taken = {*inner.values(), *(other for other in self.own if other != variable)}
            inner[variable] = fresh(variable, taken)
        body = tuple(rule.renamed(inner) for rule in self.body)
        return replace(
            self, name=inner[self.name] if self.kind is Kind.EVERY else self.name, variables=variables, body=body
        )

    def counted(self) -> "Literal":
        """A nested condition as a count. ``every`` counts the nodes that fail."""
        if self.kind is Kind.EVERY:
            fails = negation(self.body, (*self.variables, self.name))
            return negation([Rule((Literal(Kind.NODE, "node", (self.name,)), fails))], self.variables).counted()
        op, value = {Kind.NOT: ("<", 1), Kind.ANY: (">=", 1)}.get(self.kind, (self.op, self.value))
        return replace(self, kind=Kind.COUNT, name="count", op=op, value=value)

    def reversed(self) -> "Literal":
        """The same condition, with its variables in the other order. Some have no other form."""
        if self.kind is Kind.ALIGNMENT or self.body:
            return self
        name = DIRECTIONS[self.name][1] if self.kind is Kind.DIRECTION else self.name
        return replace(self, name=name, variables=self.variables[::-1])

    def __str__(self) -> str:
        if self.body:
            inside = " ; ".join(", ".join(map(str, rule.literals)) for rule in self.body)
            forms = {Kind.NOT: f"not({inside})", Kind.EVERY: f"every({self.name}, {inside})", Kind.ANY: f"({inside})"}
            return forms.get(self.kind) or f"count({inside}) {self.op} {value_text(self.value)}"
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

    @property
    def nested(self) -> bool:
        return any(literal.body for literal in self.literals)

    def plain(self) -> Iterator[Literal]:
        """All conditions that are not nested, at any depth."""
        for literal in self.literals:
            yield from (inner for rule in literal.body for inner in rule.plain()) if literal.body else (literal,)

    def renamed(self, names: Mapping[str, str]) -> "Rule":
        return Rule(tuple(literal.renamed(names) for literal in self.literals))

    def places(self, variables: Iterable[str]) -> list[int]:
        """The columns of these variables in the rule's matches."""
        return list(map(self.variables.index, variables))

    def tidy(self) -> "Rule":
        """The same rule with variables A, B, ..., and each node's own conditions next to its first mention."""
        order = tuple(dict.fromkeys((*self.conditions().variables, *self.variables)))
        names = {old: chr(ord("A") + i) for i, old in enumerate(order)}
        literals = sorted(
            self.literals, key=lambda lit: (bool(lit.body), max(map(order.index, lit.variables), default=0), lit.unary)
        )
        return Rule(tuple(literals)).renamed(names)

    def conditions(self) -> "Rule":
        """The rule without the nodes of which it asks nothing."""
        return Rule(tuple(literal for literal in self.literals if literal.kind is not Kind.NODE))

    def __len__(self) -> int:
        return len(self.literals)

    def __str__(self) -> str:
        if len(self) == 1 and self.literals[0].kind is Kind.ANY and not self.variables:
            return str(self.literals[0])[1:-1]
        return ", ".join(map(str, self.literals))


def fresh(stem: str, taken: Container[str]) -> str:
    return next(name for name in (f"{stem}{i or ''}" for i in count()) if name not in taken)


def negation(body: Iterable[Rule], shared: Iterable[str] = ()) -> Literal:
    return Literal(Kind.NOT, "not", tuple(shared), body=tuple(body))


def at_least(times: int, rule: Rule) -> Literal:
    """That the graph holds a rule on so many different sets of nodes."""
    return Literal(Kind.COUNT, "count", (), times, ">=", (rule,))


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
