"""Figures on disk in the layout of Finzel et al.: a folder for each class, a CSV and a PNG file for each figure."""

import csv
import re
from collections.abc import Mapping, Sequence
from io import StringIO
from pathlib import Path

from gnnvet.datasets.kandinsky.figures import CLASSES, COLORS, MAX_OBJECTS, Figure, Object, as_dataset
from gnnvet.datasets.kandinsky.render import render
from gnnvet.datasets.tables import number, read_table
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema
from gnnvet.progress import Track, silent

_COLUMNS = ("color", "shape", "size", "position")
_COLOR_NAMES = {rgb: name for name, rgb in COLORS.items()}


def class_folders(folder: Path) -> dict[str, Path]:
    found = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    return {name: found[name] for name in CLASSES if name in found}


def read_kandinsky(folder: Path, schema: Schema) -> Dataset:
    figures = {name: [_read_figure(path) for path in _tables(place)] for name, place in class_folders(folder).items()}
    with blamed_on(folder):
        if not any(figures.values()):
            raise InputError("its class folders hold no CSV file")
        return as_dataset(figures, schema, folder.resolve().name)


def _tables(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    paths = [path for path in folder.iterdir() if path.suffix.lower() == ".csv" and not path.name.startswith(".")]
    return sorted(paths, key=lambda path: ([int(digits) for digits in re.findall(r"\d+", path.name)], path.name))


def _read_figure(path: Path) -> Figure:
    with blamed_on(path):
        table = read_table(path, _COLUMNS)
        if not 0 < len(table.lines) <= MAX_OBJECTS:
            raise InputError(f"it has {len(table.lines)} objects; a figure has 1 to {MAX_OBJECTS}")
        objects = []
        for line, color, shape, size, position in zip(table.lines, *(table.cells[c] for c in _COLUMNS), strict=True):
            with blamed_on(f"line {line}"):
                if not shape:
                    raise InputError("the shape is missing")
                x, y = _tuple(position, "position", "(x, y)")
                objects.append(Object(shape.lower(), _color(color), number(size, "size"), x, y))
    return tuple(objects)


def _tuple(text: str, column: str, form: str) -> list[float]:
    inner = text.strip("()[] ")
    for separator in (r"\s*;\s*", r",\s+", ","):
        parts = re.split(separator, inner)
        if len(parts) == form.count(",") + 1:
            return [number(part, column) for part in parts]
    raise InputError(f"{column} is {text!r}, which is not of the form {form}")


def _color(text: str) -> str:
    if text.isalpha():
        return text.lower()
    red, green, blue = map(int, _tuple(text, "color", "(r, g, b)"))
    return _COLOR_NAMES.get((red, green, blue), f"#{red:02x}{green:02x}{blue:02x}")


def folder_files(
    figures: Mapping[str, Sequence[Figure]], *, images: bool = True, track: Track = silent
) -> dict[str, str | bytes]:
    files: dict[str, str | bytes] = {}
    for name, part in figures.items():
        for i in track(range(len(part)), f"Drawing {name} figures"):
            text = StringIO()
            rows = [(n, COLORS[t.color], t.shape.upper(), t.size, (t.x, t.y)) for n, t in enumerate(part[i])]
            csv.writer(text, lineterminator="\n").writerows([("", *_COLUMNS), *rows])
            files[f"{name}/{name}_content_{i}.csv"] = text.getvalue()
            if images:
                files[f"{name}/{i:06d}.png"] = render(part[i])
    return files
