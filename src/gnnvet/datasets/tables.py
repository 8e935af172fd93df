"""Tables as people save them: any usual separator or letter case, with empty rows or a title above the header."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO
from unicodedata import normalize

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError, needs, unknown
from gnnvet.files import require_size

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet")
MAX_CELLS = 200_000_000
TEXT = np.dtypes.StringDType()
MISSING = ("", "na", "n/a", "nan", "null", "#n/a")
_SEPARATORS = ",;\t|"
_TITLE_LINES, _BLOCK = 100, 20_000

Required = Sequence[str | Sequence[str]]
"""Columns, each by its name or by several. It then goes by the first."""


def number(cell: str, column: str) -> float:
    """A finite number. A comma is a decimal comma."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{column} is {cell[:40]!r}, which is not a finite number")
    return value


def key(title: str) -> str:
    """What is left of a column's title without letter case and spacing."""
    return re.sub(r"[\s-]+", "_", title.strip().casefold()).replace("colour", "color")


@dataclass(frozen=True)
class Table:
    lines: Array
    """The line in the file of each row."""
    cells: dict[str, Array]
    """Text or numbers, by the key of each column."""
    titles: Mapping[str, str]
    separator: str = ""

    def __len__(self) -> int:
        return len(self.lines)

    def where(self, keep: Array) -> "Table":
        return replace(self, lines=self.lines[keep], cells={name: cells[keep] for name, cells in self.cells.items()})

    def renamed(self, old: str, new: str) -> "Table":
        cells, titles = ({new if name == old else name: v for name, v in d.items()} for d in (self.cells, self.titles))
        return replace(self, cells=cells, titles=titles)  # type: ignore[arg-type]

    def find(self, *names: str) -> str | None:
        return next((key(name) for name in names if key(name) in self.cells), None)

    def require(self, name: str) -> str:
        if key(name) not in self.cells:
            raise InputError(unknown("column", name, self.titles.values()))
        return key(name)

    def text(self, column: str) -> Array:
        cells = self.cells[column]
        if cells.dtype == TEXT:
            return cells
        whole = cells.dtype.kind == "f" and (cells == cells.round()).all() and (np.abs(cells) < 2**53).all()
        return (cells.astype(np.int64) if whole else cells).astype(TEXT)

    def ids(self, column: str) -> Array:
        """As text, without the .0 that some programs put after whole numbers."""
        text = self.text(column)
        return np.strings.slice(text, 0, -2) if np.strings.endswith(text, ".0").all() else text

    def missing(self, column: str) -> Array:
        return np.isin(np.strings.lower(self.text(column)), np.array(MISSING, dtype=TEXT))

    def numeric(self, column: str) -> bool:
        """Whether most cells are numbers. The others are then faults, and no categories."""
        cells = self.cells[column]
        if cells.dtype != TEXT:
            return cells.dtype.kind != "b"
        sample = [cell for cell in cells[:: max(len(cells) // 200, 1)].tolist() if cell.lower() not in MISSING]
        numbers = [re.fullmatch(r"[-+]?(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?", cell) for cell in sample]
        return sum(map(bool, numbers)) > 0.8 * len(sample)

    def numbers(self, column: str) -> Array:
        cells, title = self.cells[column], self.titles[column]
        with suppress(ValueError):
            if np.isfinite(values := cells.astype(np.float64)).all():
                return values
        cells = self.text(column)
        self._require_plain(cells, title)
        with suppress(ValueError):
            if np.isfinite(values := np.strings.replace(cells, ",", ".").astype(np.float64)).all():
                return values
        found: list[float] = []
        try:
            found.extend(number(cell, title) for cell in cells.tolist())
        except InputError as error:
            raise InputError(f"line {self.lines[len(found)]}: {error}") from error
        return np.array(found)

    def _require_plain(self, cells: Array, title: str) -> None:
        """1,200 is 1.2 beside semicolons, unless the column also has decimal points."""
        rows = np.flatnonzero(np.strings.find(cells, ",") >= 0)
        grouped = all(re.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", cell) for cell in cells[rows])
        if len(rows) and grouped and (self.separator != ";" or (np.strings.find(cells, ".") >= 0).any()):
            raise InputError(
                f"line {self.lines[rows[0]]}: {title} is {cells[rows[0]]!r}, whose comma may mark decimals or "
                "thousands; save numbers without a thousands separator, and with a decimal point"
            )


def read_table(path: Path, required: Required) -> Table:
    """The rows below the first line that names the required columns."""
    require_size(path)
    if path.suffix.lower() == ".parquet":
        return _parquet(path, required)
    with path.open(encoding="utf-8-sig", newline="") as text:
        for header, line in enumerate(islice(iter(lambda: text.readline(2**20), ""), _TITLE_LINES), 1):
            with suppress(csv.Error):
                splits = {s: next(csv.reader([line], delimiter=s, skipinitialspace=True), []) for s in _SEPARATORS}
                for separator in sorted(splits, key=lambda separator: -len(splits[separator])):
                    if names := _keys(splits[separator], required):
                        return _body(text, separator, names, splits[separator], header)
    raise _no_header(required)


def _no_header(required: Required) -> InputError:
    names = (names if isinstance(names, str) else names[0] for names in required)
    return InputError(f"no header line with the columns {', '.join(names)}")


def _keys(titles: Sequence[str], required: Required) -> list[str] | None:
    names = list(map(key, titles))
    for wanted in ([key(one)] if isinstance(one, str) else list(map(key, one)) for one in required):
        found = next((name for name in wanted if name in names), None)
        if found is None:
            return None
        names = [wanted[0] if name == found else name for name in names]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"the column {twice[0]!r} is there twice")
    return names


def _body(text: TextIO, separator: str, names: list[str], titles: Sequence[str], header: int) -> Table:
    reader, lines = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True), []

    def rows() -> Iterator[list[str]]:
        for row in reader:
            if "".join(row[len(names) :]).strip():
                raise csv.Error(f"{len(row)} cells stand under {len(names)} columns")
            if any(map(str.strip, row)):
                lines.append(header + reader.line_num)
                yield row if len(row) == len(names) else (row + [""] * len(names))[: len(names)]

    remaining, blocks = rows(), [np.zeros((0, len(names)), dtype=TEXT)]
    try:
        while block := list(islice(remaining, _BLOCK)):
            blocks.append(np.strings.strip(np.array(block, dtype=TEXT)))
            _require_few(len(lines) * len(names))
    except csv.Error as error:
        raise InputError(f"line {header + reader.line_num}: {error}") from error
    cells = {name: np.concatenate([block[:, i] for block in blocks]) for i, name in enumerate(names) if name}
    shown = {name: " ".join(title.split()) for name, title in zip(names, titles, strict=True) if name}
    return Table(np.array(lines, dtype=np.int64), cells, shown, separator)


def _require_few(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(f"it has more than {MAX_CELLS:,} cells, which is the limit")


def _parquet(path: Path, required: Required) -> Table:
    with needs("parquet", "Parquet files"):
        from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        _require_few(file.metadata.num_rows * file.metadata.num_columns)
        stored = file.read()
    stored = stored.select([title for title in stored.column_names if not title.startswith("__index_level")])
    if not (names := _keys(stored.column_names, required)):
        raise _no_header(required)
    cells = {name: as_cells(column.to_numpy()) for name, column in zip(names, stored.columns, strict=True)}
    return Table(np.arange(1, stored.num_rows + 1), cells, dict(zip(names, stored.column_names, strict=True)))


def as_cells(values: Sequence[object] | Array) -> Array:
    """Numbers stay numbers. All else becomes text, and None an empty cell."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iuf":
        return values
    return np.array(["" if value is None else str(value).strip() for value in values], dtype=TEXT)


def categories(cells: Array) -> tuple[list[str], Array]:
    """The different texts in alphabetical order, whatever their letter case, and each cell's place among them."""
    texts = cells.tolist()
    folds = {text: normalize("NFKC", text).casefold() for text in set(texts)}
    spelt = {folds[text]: normalize("NFC", text) for text in sorted(folds, reverse=True)}
    places = {folded: i for i, folded in enumerate(sorted(spelt))}
    codes = {text: places[folded] for text, folded in folds.items()}
    return [spelt[folded] for folded in places], np.fromiter(map(codes.__getitem__, texts), np.int64, len(texts))
