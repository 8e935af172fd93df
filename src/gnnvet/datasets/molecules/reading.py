"""Molecules from a table with SMILES or from an SDF file, with the features of PyG's ``from_smiles``."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gnnvet.arrays import offsets
from gnnvet.datasets.labels import labelled
from gnnvet.datasets.molecules.layouts import HYBRIDS, PYG
from gnnvet.datasets.tables import Table, as_cells, key
from gnnvet.errors import InputError, needs
from gnnvet.files import require_size
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Schema

with needs("chem", "Molecules"):
    from rdkit import Chem, rdBase
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

__all__ = ["Chem", "Molecules", "as_dataset", "featurised", "parsed", "rdBase", "read_sdf"]

MAX_SMILES = 5000
"""Characters. RDKit takes minutes over much longer ones."""
SCAFFOLD = "scaffold"
_NAMES = ("name", "id", "mol_id", "compound_id", "molecule_id", "compound", "title")
_HYBRIDS = np.array(
    [
        HYBRIDS.index(n) if (n := str(h).lower()) in HYBRIDS else -1 % len(HYBRIDS)
        for _, h in sorted(Chem.HybridizationType.values.items())
    ]
)


class Molecules(NamedTuple):
    table: Table
    """With the column ``smiles``."""
    unit: str = "line"


def read_sdf(path: Path) -> Molecules:
    """Its fields are the columns. A record that does not parse has no SMILES."""
    require_size(path)
    rows = []
    with path.open("rb") as file, rdBase.BlockLogs():
        for mol in Chem.ForwardSDMolSupplier(file, sanitize=False, removeHs=False):
            row = (
                {} if mol is None else {"name": mol.GetProp("_Name"), **{n: mol.GetProp(n) for n in mol.GetPropNames()}}
            )
            if mol is not None and not Chem.SanitizeMol(mol, catchErrors=True):
                Chem.AssignStereochemistry(mol, cleanIt=True)
                row["\0"] = Chem.MolToSmiles(Chem.RemoveHs(mol), canonical=False)
            rows.append(row)
    titles = {key(title): title for row in rows for title in row if title != "\0"}
    cells = {name: as_cells([row.get(title) for row in rows]) for name, title in titles.items()}
    cells["smiles"] = as_cells([row.get("\0") for row in rows])
    return Molecules(Table(np.arange(1, len(rows) + 1), cells, titles | {"smiles": "smiles"}), "record")


def parsed(smiles: str) -> Any:
    """None unless it is a molecule. Text after a space would be taken for a name, and hide a fault."""
    mol = (
        Chem.MolFromSmiles(smiles) if 0 < len(smiles) <= MAX_SMILES and len(smiles.split("|")[0].split()) == 1 else None
    )
    return mol if mol is not None and mol.GetNumAtoms() else None


def featurised(mols: Iterable[Any]) -> GraphSet:
    atoms, bonds, sizes, counts = array("q"), array("q"), [], []
    for mol in mols:
        for a in map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())):
            atoms.extend(
                (a.GetAtomicNum(), a.GetChiralTag(), a.GetTotalDegree(), a.GetFormalCharge(), a.GetTotalNumHs())
            )
            atoms.extend((a.GetNumRadicalElectrons(), a.GetHybridization(), a.GetIsAromatic(), a.IsInRing()))
        for b in map(mol.GetBondWithIdx, range(mol.GetNumBonds())):
            bonds.extend((b.GetBeginAtomIdx(), b.GetEndAtomIdx(), b.GetBondType(), b.GetStereo(), b.GetIsConjugated()))
        sizes.append(mol.GetNumAtoms())
        counts.append(mol.GetNumBonds())
    x, table, node_ptr = np.array(atoms).reshape(-1, 9), np.array(bonds).reshape(-1, 5), offsets(np.array(sizes))
    x[:, 3], x[:, 6] = (x[:, 3] + 5).clip(0), _HYBRIDS[x[:, 6]]
    table[:, 3] = np.where(table[:, 3] < len(PYG.edges["stereo"].values), table[:, 3], 1)
    ends = table[:, :2] + np.repeat(node_ptr[:-1], counts)[:, None]
    both = np.vstack([ends, ends[:, ::-1]])
    order = np.lexsort(both.T[::-1])
    edge_attr = np.tile(table[:, 2:], (2, 1))[order]
    return GraphSet(node_ptr, offsets(2 * np.array(counts)), both[order].T.copy(), {"x": x}, {"edge_attr": edge_attr})


def as_dataset(molecules: Molecules, schema: Schema, name: str) -> Dataset:
    """Rows that do not parse are left out, and named in ``skipped``."""
    table, named = molecules.table, molecules.table.find(*_NAMES)
    texts, good = table.text("smiles").tolist(), np.zeros(len(table), dtype=bool)

    def mols() -> Iterator[Any]:
        for row, mol in enumerate(map(parsed, texts)):
            good[row] = mol is not None
            yield from [mol] * (mol is not None)

    with rdBase.BlockLogs():
        graphs = featurised(mols())
    if not good.any():
        raise InputError(f"none of its {len(table)} {molecules.unit}s holds a molecule that RDKit can read")
    names = np.full(len(table), "") if named is None else table.text(named)
    skipped = [
        f"{molecules.unit} {table.lines[row]}"
        + f" ({names[row]})" * bool(names[row])
        + f": {texts[row][:200]}" * bool(texts[row])
        for row in np.flatnonzero(~good)
    ]
    dataset = labelled(
        graphs,
        table.where(good),
        schema.model_copy(update=dict(PYG.model_dump(include={"noun"}), nodes=PYG.nodes, edges=PYG.edges)),
        name,
    )
    columns = {**dataset.columns, "smiles": table.text("smiles")[good]}
    if key(schema.group) == SCAFFOLD and not table.find(SCAFFOLD):
        columns[SCAFFOLD] = as_cells(
            [MurckoScaffoldSmiles(mol=parsed(text)) or "no ring" for text in columns["smiles"]]
        )
    return replace(dataset, columns=columns, skipped=tuple(skipped), captions=None if named is None else names[good])
