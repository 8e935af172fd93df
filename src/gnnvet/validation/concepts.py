"""What a user expects, forbids or allows."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt

from gnnvet.datasets.molecules.layouts import is_chemical
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.files import blamed_on, read_toml, require_format
from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule, parse_syntax
from gnnvet.logic.rules import Kind, Rule
from gnnvet.validation.facets import facets

FORMAT = 1
EDGES = "edge"
"""The attribute of the claim that a model goes by the number of edges. No schema can have this name."""
WHOLES = {"graph_size": None, "edge_count": EDGES}
"""What users write for the numbers of nodes and of edges, in the place of an attribute."""


@dataclass(frozen=True)
class Concept:
    """A named rule, a whole attribute, or a SMARTS pattern.

    ``supports`` is the class that the concept is evidence for; without it, any change of the prediction counts.
    ``necessary`` says that no graph is of that class without the concept.
    """

    name: str
    rule: str | Rule | None = None
    supports: str | int | bool | None = None
    _: KW_ONLY
    attribute: str | None = None
    smarts: str | None = None
    necessary: bool = False

    @classmethod
    def from_smarts(
        cls, name: str, smarts: str, supports: str | int | bool | None = None, *, necessary: bool = False
    ) -> "Concept":
        return cls(name, supports=supports, smarts=smarts, necessary=necessary)

    def __post_init__(self) -> None:
        with blamed_on(f"concept {self.name!r}"):
            given = (("a rule", self.rule), ("an attribute", self.attribute), ("SMARTS", self.smarts))
            if len(forms := [form for form, value in given if value is not None]) > 1:
                raise InputError(f"it has both {forms[0]} and {forms[1]}; give one")
            if self.smarts is not None:
                from gnnvet.datasets.molecules.smarts import parse_smarts

                parse_smarts(self.smarts)
            if self.rule is not None:
                parse_syntax(str(self.rule))


@dataclass(frozen=True)
class Claim:
    """A concept in the terms of one data set. With neither a rule nor an attribute it is the size of the graph."""

    name: str
    rule: Rule | None = None
    attribute: str | None = None
    target: int | None = None
    smarts: str | None = None

    @property
    def patterns(self) -> list[Rule]:
        """The conjunctions that its rule asks for, counts or forbids."""
        found = () if self.rule is None else (facet.pattern for facet in facets(self.rule))
        return [pattern for pattern in dict.fromkeys(found) if pattern.conditions()]


def as_smarts(rule: Rule | None, schema: Schema) -> str | None:
    """For molecules, where RDKit is installed. Of a count, the pattern that is counted."""
    if rule is None or not is_chemical(schema) or find_spec("rdkit") is None:
        return None
    from gnnvet.datasets.molecules.smarts import smarts_of

    first = rule.literals[0]
    counted = len(rule) == 1 and (first.kind, first.op) == (Kind.COUNT, ">=") and len(first.body) == 1
    return smarts_of(first.body[0] if counted else rule)


def bind(concept: Concept, matcher: Matcher) -> Claim:
    schema = matcher.facts.schema
    with blamed_on(f"concept {concept.name!r}"):
        target = None if concept.supports is None else schema.class_index(concept.supports)
        if concept.smarts is not None:
            from gnnvet.datasets.molecules.smarts import rule_of

            facets(rule := rule_of(concept.smarts, matcher))
            return Claim(concept.name, rule, target=target, smarts=concept.smarts)
        if concept.rule is not None:
            facets(rule := parse_rule(str(concept.rule), vocabulary(schema)))
            return Claim(concept.name, rule, target=target)
        if concept.attribute is None:
            raise InputError("it needs a rule, an attribute or SMARTS")
        known = [*schema.editable, *WHOLES]
        attribute = find_name(concept.attribute, known)
        if attribute is None:
            raise InputError(unknown("attribute", concept.attribute, known))
        if attribute in schema.editable:
            return Claim(concept.name, attribute=attribute)
        return Claim(concept.name, attribute=WHOLES[attribute], target=target if attribute == "graph_size" else None)


@dataclass(frozen=True)
class Expectations:
    expect: tuple[Concept, ...] = ()
    forbid: tuple[Concept, ...] = ()
    allow: tuple[Concept, ...] = ()
    """An allowed concept may have a name only: that of a discovery."""

    def __post_init__(self) -> None:
        for concept in (*self.expect, *self.forbid, *self.allow):
            if not isinstance(concept, Concept):
                raise InputError(f"expect, forbid and allow take Concept objects, not {concept!r}")
        names = [concept.name for concept in (*self.expect, *self.forbid)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"two concepts are called {twice[0]!r}")

    def to_dict(self) -> dict[str, dict[str, dict[str, str | int | bool]]]:
        """As expect.toml holds them."""

        def entry(concept: Concept) -> dict[str, str | int | bool]:
            supports = concept.supports.item() if isinstance(concept.supports, np.generic) else concept.supports
            given = {
                "supports": supports,
                "necessary": concept.necessary or None,
                "rule": None if concept.rule is None else str(concept.rule),
            }
            return {
                key: v
                for key, v in (given | {"attribute": concept.attribute, "smarts": concept.smarts}).items()
                if v is not None
            }

        sections = {"expect": self.expect, "forbid": self.forbid, "allow": self.allow}
        return {role: {concept.name: entry(concept) for concept in own} for role, own in sections.items() if own}

    @classmethod
    def load(cls, path: str | Path) -> "Expectations":
        with blamed_on(path):
            stored = read_toml(Path(path))
            require_format(stored.pop("format", FORMAT), FORMAT)
            _require_known(stored, _File.model_fields, "section")
            for section in stored.values():
                for entry in section.values() if isinstance(section, dict) else ():
                    _require_known(entry if isinstance(entry, dict) else (), _Entry.model_fields, "key")
            sections = _File.model_validate(stored).model_dump().values()
            return cls(*(tuple(Concept(name, **entry) for name, entry in section.items()) for section in sections))


def _require_known(given: Iterable[str], known: Iterable[str], what: str) -> None:
    for key in given:
        if key not in known:
            raise InputError(unknown(what, key, known))


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rule: str | None = None
    attribute: str | None = None
    smarts: str | None = None
    supports: StrictBool | StrictInt | str | None = None
    necessary: bool = False


class _File(BaseModel):
    expect: dict[str, _Entry] = {}
    forbid: dict[str, _Entry] = {}
    allow: dict[str, _Entry] = {}
