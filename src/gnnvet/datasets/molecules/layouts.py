"""The nine integer columns for atoms and the three for bonds, as PyG's ``from_smiles`` and as OGB fill them."""

from collections.abc import Sequence

import numpy as np

from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Attribute, Schema

_SYMBOLS = """h he li be b c n o f ne na mg al si p s cl ar k ca sc ti v cr mn fe co ni cu zn ga ge as se br kr rb
sr y zr nb mo tc ru rh pd ag cd in sn sb te i xe cs ba la ce pr nd pm sm eu gd tb dy ho er tm yb lu hf ta w re os ir
pt au hg tl pb bi po at rn fr ra ac th pa u np pu am cm bk cf es fm md no lr rf db sg bh hs mt ds rg cn nh fl mc lv
ts og"""
_PYG_BONDS = """unspecified single double triple quadruple quintuple hextuple one_and_a_half two_and_a_half
three_and_a_half four_and_a_half five_and_a_half aromatic ionic hydrogen three_center dative_one dative dative_l
dative_r other zero"""
ELEMENTS = ("dummy", *_SYMBOLS.split())
"""By atomic number."""
BONDS = tuple(_PYG_BONDS.split())
"""In the order of RDKit's bond types."""
HYBRIDS = ("unspecified", "s", "sp", "sp2", "sp3", "sp3d", "sp3d2", "other")
_CHIRAL = (
    "none",
    "clockwise",
    "anticlockwise",
    "other",
    "tetrahedral",
    "allene",
    "planar",
    "bipyramidal",
    "octahedral",
)


def _layout(*values: Sequence[str]) -> Schema:
    elements, chiral, hybrids, bonds, stereo = (Attribute(type="code", values=tuple(names)) for names in values)
    count, flag = Attribute(decimals=0), Attribute(type="code", values=("no", "yes"))

    def derived(attribute: Attribute) -> Attribute:
        return attribute.model_copy(update={"derived": True})

    nodes = {
        "element": elements,
        "chirality": chiral,
        "connections": derived(count),
        "charge": Attribute(decimals=0, offset=-5),
        "hydrogens": count,
        "radicals": derived(count),
        "hybridization": derived(hybrids),
        "aromatic": flag,
        "ring": derived(flag),
    }
    return Schema(
        nodes=nodes, edges={"bond": bonds, "stereo": derived(stereo), "conjugated": derived(flag)}, noun="atom"
    )


PYG = _layout(ELEMENTS, _CHIRAL, HYBRIDS, BONDS, ("none", "any", "z", "e", "cis", "trans"))
OGB = _layout(
    (*ELEMENTS[1:], "dummy"),
    (*_CHIRAL[:4], "unknown"),
    HYBRIDS[2:],
    ("single", "double", "triple", "aromatic", "other"),
    ("none", "z", "e", "cis", "trans", "any"),
)


def layout_of(graphs: GraphSet) -> Schema | None:
    """Known by the shapes, and by the column that counts each atom's neighbours and hydrogens."""
    x, bonds = graphs.nodes.get("x"), graphs.edges.get("edge_attr")
    if x is None or bonds is None or (x.shape[1:], bonds.shape[1:]) != ((9,), (3,)) or not len(bonds):
        return None
    neighbours = np.bincount(graphs.edge_index[0], minlength=len(x))
    if (x[:, 2] == neighbours + x[:, 4]).mean() < 0.95 or (x[:, 3] == 5).mean() < 0.5 or x[:, 7:].max() > 1:
        return None
    return OGB if (bonds[:, 0] == 0).mean() > 0.01 and bonds[:, 0].max() < 5 else PYG


def is_chemical(schema: Schema) -> bool:
    """Whether nodes are atoms. Other layouts than these two qualify too, such as that of a TU data set."""
    named = schema.nodes.get("element"), schema.edges.get("bond")
    return all(a is not None and a.categorical for a in named) and "c" in map(str.lower, schema.nodes["element"].values)
