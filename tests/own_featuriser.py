"""A chemist's own featuriser and model, and molecules made of fragments."""

import numpy as np
import torch
from rdkit import Chem
from torch_geometric.data import Data
from torch_geometric.nn import global_add_pool

HEADS = ["C", "CC(C)", "c1ccncc1", "C1CCCCC1", "c1ccsc1", "ClC", "FC(F)(F)", "N#C", "C=C", "c1cc[nH]c1", "CS", "BrC"]
LINKS = ["C", "CC", "COC", "CNC", "C(=O)C", "C(C)", "[C@H](F)C", "C/C=C/C", "C(=O)NC", "CS(=O)(=O)C"]
OTHER_CORES = ["c1ccc(cn1)", "C1CCC(CC1)", "C"]
TAILS = ["C", "O", "N", "C(=O)O", "C(=O)[O-]", "[N+](=O)[O-]", "[NH3+]", "Cl", "c1ccc2occc2n1", "[2H]"]


def smiles(count, seed=0):
    """Every other one has a benzene ring."""
    rng = np.random.default_rng(seed)
    return [
        "".join(map(rng.choice, (HEADS, LINKS, ["c1ccc(cc1)"] if i % 2 else OTHER_CORES, LINKS, TAILS)))
        for i in range(count)
    ]


def featurize(mol):
    """Among its features is what RDKit works out from the whole molecule."""
    inside = {atom for match in mol.GetSubstructMatches(Chem.MolFromSmarts("c1ccccc1")) for atom in match}
    x = [[atom.GetMass() / 100, atom.GetIdx() in inside] for atom in mol.GetAtoms()]
    return Data(x=torch.tensor(x), edge_index=torch.tensor(np.array(Chem.GetAdjacencyMatrix(mol).nonzero())))


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(2, 1)

    def forward(self, data):
        return self.head(global_add_pool(data.x, data.batch).clamp(max=1))
