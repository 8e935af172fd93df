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
from gnnvet.graphs.schema import Attribute, Schema
from gnnvet.progress import Track, silent

_COLUMNS = ("color", "shape", "size", "position")
_PIXELS = {"size": 2.2, "x": 1.6, "y": 1.1}
_COLOR_NAMES = {rgb: name for name, rgb in COLORS.items()}


def class_folders(folder: Path) -> dict[str, Path]:
    found = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    return {name: found[name] for name in CLASSES if name in found}


def read_kandinsky(folder: Path, schema: Schema) -> Dataset:
    """From the tables or, where there are none, from the pictures."""
    places = class_folders(folder)
    figures = {name: list(map(_read_figure, _files(place, ".csv"))) for name, place in places.items()}
    if not any(figures.values()):
        figures, schema = _read_pictures({name: _files(place, ".png") for name, place in places.items()}, schema)
    with blamed_on(folder):
        if empty := [name for name, part in figures.items() if not part and _files(places[name], ".png")]:
            raise InputError(f"{empty[0]} has only pictures, but other classes have tables; give all the same")
        if not any(figures.values()):
            raise InputError("its class folders hold no CSV file and no PNG file")
        return as_dataset(figures, schema, folder.resolve().name)


def _read_pictures(paths: Mapping[str, Sequence[Path]], schema: Schema) -> tuple[dict[str, list[Figure]], Schema]:
    """Tolerances that the schema does not give allow for the pixels of the smallest picture."""
    figures: dict[str, list[Figure]] = {name: [] for name in paths}
    sides = []
    for name, path in ((name, path) for name, part in paths.items() for path in part):
        from gnnvet.datasets.kandinsky.segmentation import segment

        with blamed_on(path):
            figure, side = segment(path)
        figures[name].append(figure)
        sides.append(side)
    nodes = dict(schema.nodes)
    for name, pixels in _PIXELS.items() if sides else ():
        given = nodes.get(name, Attribute())
        tolerance = round(pixels / min(sides), 4) if given.tolerance is None else given.tolerance
        nodes[name] = Attribute.model_validate(given.model_dump(exclude_unset=True) | {"tolerance": tolerance})
    return figures, schema.model_copy(update={"nodes": nodes})


def _files(folder: Path, suffix: str) -> list[Path]:
    """In the order of their numbers."""
    paths = [path for path in folder.iterdir() if path.suffix.lower() == suffix and not path.name.startswith(".")]
    return sorted(paths, key=lambda path: ([int(digits) for digits in re.findall(r"\d+", path.name)], path.name))


def _read_figure(path: Path) -> Figure:
    with blamed_on(path):
        table = read_table(path, _COLUMNS)
        if not 0 < len(table.lines) <= MAX_OBJECTS:
            raise InputError(f"it has {len(table.lines)} objects; a figure has 1 to {MAX_OBJECTS}")
        objects = []
        for line, color, shape, size, position in zip(
            table.lines, *(table.cells[c].tolist() for c in _COLUMNS), strict=True
        ):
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
