"""A drawing of a molecule as a chemist would make it, by RDKit."""

import re
from base64 import b64encode
from typing import Any

from rdkit import Chem, rdBase
from rdkit.Chem.Draw import rdMolDraw2D

from gnnvet.datasets.molecules.layouts import BONDS, ELEMENTS
from gnnvet.validation.results import Drawing, DrawnEdge

_MATCH, _CHANGED = (1.0, 0.8, 0.5), (0.65, 0.8, 1.0)


def _molecule(drawing: Drawing) -> Any:
    mol = Chem.RWMol()
    for node in drawing.nodes:
        element = str(node.values["element"]).lower()
        atom = Chem.Atom(ELEMENTS.index(element) if element in ELEMENTS else 0)
        atom.SetFormalCharge(int(node.values.get("charge", 0)))
        atom.SetNumExplicitHs(int(node.values.get("hydrogens", 0)))
        atom.SetNoImplicit(True)
        atom.SetProp("atomNote", node.variable)
        mol.AddAtom(atom)
    for edge in _bonds(drawing):
        kind = str(edge.values["bond"]).lower()
        mol.AddBond(*edge.ends, Chem.BondType.values[BONDS.index(kind) if kind in BONDS else 0])
    mol.UpdatePropertyCache(strict=False)
    kekulised = Chem.RWMol(mol)
    fine = not Chem.SanitizeMol(kekulised, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_KEKULIZE, catchErrors=True)
    return rdMolDraw2D.PrepareMolForDrawing(kekulised if fine else mol, kekulize=False, addChiralHs=False)


def _bonds(drawing: Drawing) -> list[DrawnEdge]:
    return [edge for edge in drawing.edges if "bond" in edge.values]


def skeleton(drawing: Drawing, like: Drawing) -> str:
    """An SVG picture as a data URL. An edited or cropped molecule need not be valid."""
    atoms = {i: _MATCH if n.variable else _CHANGED for i, n in enumerate(drawing.nodes) if n.variable or n.changed}
    bonds = {i: _MATCH if e.matched else _CHANGED for i, e in enumerate(_bonds(drawing)) if e.matched or e.changed}
    with rdBase.BlockLogs():
        mol, canvas = _molecule(drawing), rdMolDraw2D.MolDraw2DSVG(260, 260)
        if like is not drawing and {edge.ends for edge in drawing.edges} <= {edge.ends for edge in like.edges}:
            mol.GetConformer().SetPositions(_molecule(like).GetConformer().GetPositions())
        canvas.drawOptions().prepareMolsBeforeDrawing = False
        canvas.drawOptions().annotationFontScale, canvas.drawOptions().minFontSize = 0.8, 11
        canvas.DrawMolecule(mol, list(atoms), list(bonds), atoms, bonds)
        canvas.FinishDrawing()
    text = re.sub(r" class='[^']*'|(?<=\d\.\d)\d+", "", canvas.GetDrawingText())
    return f"data:image/svg+xml;base64,{b64encode(text.encode()).decode()}"
