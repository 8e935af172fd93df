"""A schema and expectations to start from, and the conditions that rules may use on a data set."""

from collections.abc import Iterator

import numpy as np
import tomli_w

from gnnvet.datasets.molecules.layouts import is_chemical
from gnnvet.graphs import schema as schemas
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec, Facts
from gnnvet.graphs.predicates import vocabulary
from gnnvet.logic.rules import Kind, Literal, value_text

_SHOWN = 16
_SCHEMA = """\
# The attributes stand in the order of the features. A list is a category, and "number" a measurement.
# In a table, leave out the columns that the model should not get. Elsewhere, give better names.
"""
_EXPECT = """\
# Say what the model should use, and what it must not. Take the # from a section, and put your concept in.
format = 1

# [expect.my_concept]
{expect}
# [forbid.my_shortcut]
{forbid}
# Conditions for rules. Commas join them, and different variables are different nodes.
{conditions}
"""


def _commented(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.splitlines())


def conditions(facts: Facts) -> Iterator[tuple[str, str]]:
    """An example of each predicate, with the values that it takes in the data."""
    alignments = 0
    for predicate in vocabulary(facts.schema).predicates.values():
        kind, name, variables = predicate.kind, predicate.name, tuple("AB"[: predicate.nodes])
        values = facts.values(name) if kind in (Kind.VALUE, Kind.COMPARE) else np.zeros(0)
        if kind is Kind.VALUE:
            counts = np.bincount(values[values >= 0].astype(np.int64), minlength=1)
            names = [predicate.values[i] for i in np.argsort(-counts, kind="stable") if counts[i]] or [
                predicate.values[0]
            ]
            listed = ", ".join(map(value_text, names[:_SHOWN])) + ", ..." * (len(names) > _SHOWN)
            yield str(Literal(kind, name, variables, names[0])), listed
        elif kind is Kind.COMPARE and len(values):
            low, middle, high = (float(f"{value:.4g}") for value in np.quantile(values, (0, 0.5, 1), method="nearest"))
            span = f"{value_text(low)} to {value_text(high)} {predicate.unit}"
            yield str(Literal(kind, name, variables, middle, ">=")), span.strip()
        elif kind is Kind.ALIGNMENT:
            if (alignments := alignments + 1) == 1:
                yield str(Literal(kind, name, variables)), "and 15 more alignments"
        elif kind is not Kind.COMPARE and not (kind is Kind.SAME and facts.schema.nodes[name].derived):
            yield str(Literal(kind, name, variables, 6 if kind is Kind.RING else "")), "3 to 10" * (kind is Kind.RING)


def starter(dataset: Dataset) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """The texts of schema.toml and expect.toml, and the conditions."""
    fitted = dataset.with_classes(None)
    found = list(conditions(Codec(dataset.graphs, fitted).facts))
    written = (
        dataset.schema.to_dict() | {"classes": list(fitted.classes)}
        if dataset.labels is not None
        else dataset.schema.to_dict()
    )
    for level in ("nodes", "edges"):
        written.pop(level, None)
        declared = getattr(dataset.schema, level) or getattr(fitted, level)
        if declared and "smiles" not in dataset.columns:
            written[level] = {name: _short(attribute) for name, attribute in declared.items()}
    own = [text for text, _ in found[:1]]
    concept = {"smarts": "[N+](=O)[O-]"} if is_chemical(fitted) and "charge" in fitted.nodes else {"rule": own[0]}
    shortcut = {"attribute": fitted.node_names[-1]} if fitted.node_names and "rule" in concept else {"rule": own[0]}
    width = max(len(text) for text, _ in found) + 2
    expect = _EXPECT.format(
        expect=_commented(tomli_w.dumps({"supports": fitted.classes[-1], **concept})),
        forbid=_commented(tomli_w.dumps(shortcut)),
        conditions=_commented("\n".join(f"  {text:{width}}{values}".rstrip() for text, values in found)).rstrip(),
    )
    return {"schema.toml": _SCHEMA + tomli_w.dumps({"format": schemas.FORMAT, **written}), "expect.toml": expect}, found


def _short(attribute: schemas.Attribute) -> object:
    given = attribute.model_dump(mode="json", exclude_defaults=True)
    if given.keys() == {"type", "values"} and attribute.type == "category":
        return given["values"]
    return given or "number"
