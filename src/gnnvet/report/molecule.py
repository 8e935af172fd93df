"""A drawing of a molecule as a chemist would make it, by RDKit."""

from base64 import b64encode

from rdkit import Chem, rdBase
from rdkit.Chem.Draw import rdMolDraw2D

from gnnvet.datasets.molecules.layouts import BONDS, ELEMENTS
from gnnvet.validation.results import Drawing

_MATCH = (1.0, 0.8, 0.5)


def skeleton(drawing: Drawing) -> str:
    """An SVG picture as a data URL. An edited or cropped molecule need not be valid."""
    mol = Chem.RWMol()
    for node in drawing.nodes:
        element = str(node.values["element"]).lower()
        atom = Chem.Atom(ELEMENTS.index(element) if element in ELEMENTS else 0)
        atom.SetFormalCharge(int(node.values.get("charge", 0)))
        atom.SetNumExplicitHs(int(node.values.get("hydrogens", 0)))
        atom.SetNoImplicit(True)
        atom.SetProp("atomNote", node.variable)
        mol.AddAtom(atom)
    edges = [edge for edge in drawing.edges if "bond" in edge.values]
    for edge in edges:
        kind = str(edge.values["bond"]).lower()
        mol.AddBond(*edge.ends, Chem.BondType.values[BONDS.index(kind) if kind in BONDS else 0])
    atoms = [i for i, node in enumerate(drawing.nodes) if node.variable or node.changed]
    bonds = [i for i, edge in enumerate(edges) if edge.matched or edge.changed]
    with rdBase.BlockLogs():
        mol.UpdatePropertyCache(strict=False)
        kekulised = Chem.RWMol(mol)
        fine = not Chem.SanitizeMol(kekulised, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_KEKULIZE, catchErrors=True)
        canvas = rdMolDraw2D.MolDraw2DSVG(260, 260)
        canvas.drawOptions().prepareMolsBeforeDrawing = False
        canvas.drawOptions().annotationFontScale = 0.7
        shown = rdMolDraw2D.PrepareMolForDrawing(kekulised if fine else mol, kekulize=False, addChiralHs=False)
        canvas.DrawMolecule(shown, atoms, bonds, dict.fromkeys(atoms, _MATCH), dict.fromkeys(bonds, _MATCH))
        canvas.FinishDrawing()
    return f"data:image/svg+xml;base64,{b64encode(canvas.GetDrawingText().encode()).decode()}"
