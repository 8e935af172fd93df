"""Tells what kind of data a path holds, and reads it."""

from pathlib import Path

from gnnvet.datasets.kandinsky.folder import class_folders, read_kandinsky
from gnnvet.datasets.tu import read_tu, tu_files
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema


def read_dataset(path: str | Path, schema: Schema | None = None, task: int | None = None) -> Dataset:
    folder, schema = Path(path), schema or Schema()
    if not folder.exists():
        raise InputError(f"{folder}: no such folder")
    if folder.is_dir():
        with blamed_on(folder):
            kandinsky = class_folders(folder)
        if kandinsky:
            return read_kandinsky(folder, schema)
        for place in (folder, folder / "raw"):
            if place.is_dir() and tu_files(place):
                return read_tu(place, schema, task)
    raise InputError(
        f"{folder} is neither a TU folder (NAME_A.txt, NAME_graph_indicator.txt, ...) "
        "nor a Kandinsky folder (true/ and false/ with a CSV file for each figure)"
    )
