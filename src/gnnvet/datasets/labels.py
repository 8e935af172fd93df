"""Makes a data set of graphs and a table with a row for each, in which one column may be the label."""

from dataclasses import replace

import numpy as np

from gnnvet.datasets.tables import Table, categories
from gnnvet.errors import InputError, find_name, unknown
from gnnvet.graphs.dataset import MAX_CLASSES, TRENDS, Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema

LABELS = ("label", "class", "target")
_FEW = 10
"""More different numbers than this are a regression, unless they are 0, 1, 2 and so on."""


def label_column(table: Table, schema: Schema) -> str | None:
    return table.require(schema.label) if schema.label else table.find(*LABELS)


def labelled(graphs: GraphSet, table: Table, schema: Schema, name: str) -> Dataset:
    """Empty cells are graphs without a label. The other columns stay at hand, as groups."""
    column, columns = label_column(table, schema), {table.titles[c]: table.text(c) for c in table.cells}
    if column is None:
        note = "No column is the label, so accuracy is not known. Name one with --label."
        return Dataset(graphs, None, schema, name, columns=columns, notes=(note,))
    schema = schema.model_copy(update={"label": table.titles[column]})
    known, y = table.where(present := ~table.missing(column)), np.full(len(table), np.nan)
    if known.numeric(column):
        y[present] = known.numbers(column)
        distinct, codes = np.unique(y[present], return_inverse=True)
        names, whole = [f"{value:.15g}" for value in distinct], bool((distinct == distinct.round()).all())
        indices = whole and distinct[0] >= 0 and distinct[-1] < max(len(distinct), len(schema.classes))
        by_name = all(text in schema.classes for text in names)
        few = whole and len(distinct) <= _FEW and len(schema.classes) in (0, len(distinct))
        if set(schema.classes) == set(TRENDS) or (not by_name and (indices or not few)):
            return replace(Dataset.of(graphs, y, schema, name, counts=not indices), columns=columns)
        names = list(schema.classes) if schema.classes and not by_name else names
    else:
        names, codes = categories(known.text(column))
    if len(names) > MAX_CLASSES:
        raise InputError(f"{schema.label} has {len(names):,} different values; the limit is {MAX_CLASSES:,} classes")
    classes = schema.classes or tuple(names)
    found = [find_name(text, classes) for text in names]
    if None in found:
        line = known.lines[(codes == found.index(None)).argmax()]
        raise InputError(f"line {line}: {unknown('class', names[found.index(None)], classes)}")
    y[present] = np.array([classes.index(str(text)) for text in found], dtype=float)[codes]
    return replace(Dataset.of(graphs, y, schema.model_copy(update={"classes": classes}), name), columns=columns)
