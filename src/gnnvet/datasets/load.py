"""Tells what kind of data a path holds, and reads it."""

from dataclasses import replace
from pathlib import Path

from gnnvet.datasets.graph_files import read_dataset_file
from gnnvet.datasets.kandinsky.folder import class_folders, read_kandinsky
from gnnvet.datasets.plain.assembly import GRAPH, assembled
from gnnvet.datasets.plain.files import NODE_TABLES, graph_column, read_part, read_tables, table_in
from gnnvet.datasets.tables import SUFFIXES, key
from gnnvet.datasets.tu import read_tu, tu_files
from gnnvet.errors import InputError
from gnnvet.files import blamed_on
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.schema import Schema

SMILES = ("smiles", "canonical_smiles", "isomeric_smiles", "smi")
_KINDS = (
    "gnnvet reads a table of molecules or of nodes (.csv, .tsv, .parquet), .sdf, .graphml, and folders: of tables "
    "(nodes, edges, graphs), of GraphML files, in TU format (NAME_A.txt, ...) or Kandinsky (true/ and false/)"
)


def read_dataset(path: str | Path, schema: Schema | None = None, task: int | None = None) -> Dataset:
    place, schema = Path(path), schema or Schema()
    if not place.exists():
        raise InputError(f"{place}: no such {'file' if place.suffix else 'folder'}")
    dataset = _read_folder(place, schema, task) if place.is_dir() else _read_file(place, schema)
    if dataset is None:
        raise InputError(f"{place} is neither of the kinds of data that gnnvet knows. {_KINDS}")
    return dataset


def _read_folder(folder: Path, schema: Schema, task: int | None) -> Dataset | None:
    with blamed_on(folder):
        kandinsky, files = class_folders(folder), sorted(folder.iterdir())
    if kandinsky:
        return read_kandinsky(folder, schema)
    for place in (folder, folder / "raw"):
        if place.is_dir() and tu_files(place):
            return _with_columns(read_tu(place, schema, task), table_in(place, "graphs") if schema.group else None)
    if nodes := table_in(folder, *NODE_TABLES):
        return read_tables(nodes, folder, schema)
    if networks := [path for path in files if path.suffix.lower() == ".graphml" and not path.name.startswith(".")]:
        from gnnvet.datasets.plain.networks import read_graphml

        return read_graphml(networks, folder, schema)
    return None


def _with_columns(dataset: Dataset, path: Path | None) -> Dataset:
    """Beside TU files a table may describe the graphs, which count from 1."""
    if path is None:
        return dataset
    table = read_part(path, [GRAPH], Schema()).table
    with blamed_on(path):
        numbers = table.numbers(GRAPH[0])
        if sorted(numbers - numbers.min(initial=1)) != list(range(len(dataset))):
            raise InputError(f"it must list each of the {len(dataset)} graphs once, by its number")
    table = table.where(numbers.argsort())
    return replace(dataset, columns={title: table.text(name) for name, title in table.titles.items()})


def _read_file(path: Path, schema: Schema) -> Dataset | None:
    suffix = path.suffix.lower()
    if suffix == ".safetensors":
        return read_dataset_file(path, schema)
    if suffix == ".graphml":
        from gnnvet.datasets.plain.networks import read_graphml

        return read_graphml([path], None, schema)
    if suffix not in (*SUFFIXES, ".sdf"):
        return None
    part = None
    if suffix != ".sdf":
        wanted = (*filter(None, [schema.smiles]), *SMILES)
        try:
            part = read_part(path, [("smiles", *wanted, *graph_column(schema))], schema)
        except InputError as error:
            hint = ", for molecules, or graph_id, for nodes; a schema can name others" * str(error).endswith("s smiles")
            raise InputError(f"{error}{hint}") from error
        if key(part.table.titles["smiles"]) not in map(key, wanted):
            return assembled(part._replace(table=part.table.renamed("smiles", GRAPH[0])), None, None, schema, path.stem)
    from gnnvet.datasets.molecules.reading import Molecules, as_dataset, read_sdf

    with blamed_on(path):
        return as_dataset(read_sdf(path) if part is None else Molecules(part.table), schema, path.stem)
