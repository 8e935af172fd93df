"""What a user expects, forbids or allows."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from pydantic import BaseModel, ConfigDict, StrictBool, StrictInt

from gnnvet.errors import InputError, find_name, unknown
from gnnvet.files import blamed_on, read_toml, require_format
from gnnvet.graphs.predicates import vocabulary
from gnnvet.graphs.schema import Schema
from gnnvet.logic.parse import parse_rule, parse_syntax
from gnnvet.logic.rules import Rule
from gnnvet.validation.facets import facets

FORMAT = 1
EDGES = "edge"
"""The attribute of the claim that a model goes by the number of edges. No schema can have this name."""


@dataclass(frozen=True)
class Concept:
    """A named rule, or a whole attribute.

    ``supports`` is the class that the concept is evidence for; without it, any change of the prediction counts.
    ``necessary`` says that no graph is of that class without the concept.
    """

    name: str
    rule: str | Rule | None = None
    supports: str | int | bool | None = None
    _: KW_ONLY
    attribute: str | None = None
    necessary: bool = False

    def __post_init__(self) -> None:
        with blamed_on(f"concept {self.name!r}"):
            if self.rule is not None and self.attribute is not None:
                raise InputError("it has both a rule and an attribute; give one")
            if self.rule is not None:
                parse_syntax(str(self.rule))


@dataclass(frozen=True)
class Claim:
    """A concept in the terms of one data set. With neither a rule nor an attribute it is the size of the graph."""

    name: str
    rule: Rule | None = None
    attribute: str | None = None
    target: int | None = None

    @property
    def patterns(self) -> list[Rule]:
        """The conjunctions that its rule asks for, counts or forbids."""
        found = () if self.rule is None else (facet.pattern for facet in facets(self.rule))
        return [pattern for pattern in dict.fromkeys(found) if pattern.conditions()]


def bind(concept: Concept, schema: Schema) -> Claim:
    with blamed_on(f"concept {concept.name!r}"):
        target = None if concept.supports is None else schema.class_index(concept.supports)
        if concept.rule is not None:
            rule = parse_rule(str(concept.rule), vocabulary(schema))
            facets(rule)
            return Claim(concept.name, rule, target=target)
        if concept.attribute is None:
            raise InputError("it needs a rule or an attribute")
        known = [*schema.node_names, *schema.edge_names]
        attribute = find_name(concept.attribute, known)
        if attribute is None:
            raise InputError(unknown("attribute", concept.attribute, known))
        return Claim(concept.name, attribute=attribute)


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
    supports: StrictBool | StrictInt | str | None = None
    necessary: bool = False


class _File(BaseModel):
    expect: dict[str, _Entry] = {}
    forbid: dict[str, _Entry] = {}
    allow: dict[str, _Entry] = {}
