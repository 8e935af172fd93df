"""Tables as people save them: any usual separator or letter case, with empty rows or a title above the header."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError
from gnnvet.files import read_text

_SEPARATORS = ",;\t|"
_TITLE_LINES = 100


def number(cell: str, column: str) -> float:
    """A finite number. A comma is a decimal comma."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{column} is {cell[:40]!r}, which is not a finite number")
    return value


@dataclass(frozen=True)
class Table:
    lines: Sequence[int]
    """The line in the file of each row."""
    cells: dict[str, Sequence[str]]

    def where(self, keep: Array) -> "Table":
        rows = np.flatnonzero(keep).tolist()
        return Table([self.lines[i] for i in rows], {name: [c[i] for i in rows] for name, c in self.cells.items()})

    def numbers(self, column: str) -> Array:
        values: list[float] = []
        try:
            values.extend(number(cell, column) for cell in self.cells[column])
        except InputError as error:
            raise InputError(f"line {self.lines[len(values)]}: {error}") from error
        return np.array(values)


def _column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip().strip('"').strip().lower()).replace("colour", "color")


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The rows below the first line that names the required columns."""
    text = StringIO(read_text(path))
    for header, line in enumerate(islice(text, _TITLE_LINES), 1):
        for separator in _SEPARATORS:
            names = [_column_name(cell) for cell in line.split(separator)]
            if set(required) <= set(names):
                return _body(text, separator, names, header)
    raise InputError(f"no header line with the columns {', '.join(required)}")


def _body(text: StringIO, separator: str, names: list[str], header: int) -> Table:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"line {header}: the column {twice[0]!r} is there twice")
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    lines, rows = [], []
    try:
        for row in reader:
            if len(row) != len(names):
                if "".join(row[len(names) :]).strip():
                    raise csv.Error(f"{len(row)} cells stand under {len(names)} columns")
                row += [""] * len(names)
            if "".join(row).strip():
                lines.append(header + reader.line_num)
                rows.append(row)
    except csv.Error as error:
        raise InputError(f"line {header + reader.line_num}: {error}") from error
    return Table(lines, {name: [row[i].strip() for row in rows] for i, name in enumerate(names) if name})
