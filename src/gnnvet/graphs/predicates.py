"""The predicates that follow from a schema."""

from gnnvet.errors import InputError
from gnnvet.graphs.schema import Schema
from gnnvet.logic.rules import ALIGNMENTS, DIRECTIONS, Kind, Literal, Predicate, Vocabulary

_EXPORTED = ("contains", "example", "abs")
"""Names that exported Prolog needs for itself."""


def reads_structure(literal: Literal, schema: Schema) -> bool:
    """Whether a condition asks for a node's degree or ring, which no attribute holds."""
    return literal.kind in (Kind.COMPARE, Kind.RING) and literal.unary and literal.name not in schema.nodes


def vocabulary(schema: Schema) -> Vocabulary:
    predicates = {"edge": Predicate(Kind.EDGE, "edge", 2), "in_ring": Predicate(Kind.RING, "in_ring", 1)}
    predicates |= {f"same_{name}": Predicate(Kind.SAME, name, 2) for name in schema.node_names}
    if schema.has_positions:
        predicates |= {f"mirrored_{axis}": Predicate(Kind.MIRRORED, axis, 2) for axis in "xy"}
        predicates |= {name: Predicate(Kind.DIRECTION, name, 2) for name in DIRECTIONS}
        predicates |= {name: Predicate(Kind.ALIGNMENT, name, 2) for name in ALIGNMENTS}
        predicates["near"] = Predicate(Kind.NEAR, "near", 2)
    own = {}
    for nodes, names in ((1, schema.node_names), (2, schema.edge_names)):
        for name in names:
            if name in predicates or name in _EXPORTED or not any(letter.isalnum() for letter in name):
                raise InputError(f"the schema cannot call an attribute {name!r}, which rules need; rename it")
            attribute = schema.attribute(name)
            kind = Kind.VALUE if attribute.categorical else Kind.COMPARE
            own[name] = Predicate(kind, name, nodes, attribute.values, attribute.unit)
    if "degree" not in schema.nodes | schema.edges:
        own["degree"] = Predicate(Kind.COMPARE, "degree", 1)
    own.setdefault("node", Predicate(Kind.NODE, "node", 1))
    return Vocabulary(own | predicates, schema.noun or "node")
