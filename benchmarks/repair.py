"""Accuracy on fresh graphs before and after repair. Needs GNNVET_DATA.

python benchmarks/repair.py [SEED]
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from rdkit import Chem
from torch_geometric.data import Batch
from torch_geometric.utils import from_smiles

import gnnvet
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import MIRROR_PAIR, generate
from gnnvet.demo import RECIPES

PAIR = gnnvet.Concept("mirror_pair", MIRROR_PAIR, "true", necessary=True)


def accuracy(model, graphs):
    batch = Batch.from_data_list(gnnvet.to_pyg(graphs))
    with torch.no_grad():
        return (
            (model(batch.x, batch.edge_index, batch.edge_attr, batch.batch).argmax(dim=1) == batch.y)
            .float()
            .mean()
            .item()
        )


def figures(count, seed, **options):
    return as_dataset(generate("symmetry", count, seed=seed, **options), gnnvet.Schema(), "figures")


def measure(name, model, data, fresh, seed, **concepts):
    start = time.perf_counter()
    better = gnnvet.repair(model, data, seed=seed, **concepts)
    seconds, outcome = time.perf_counter() - start, gnnvet.check(better, fresh[-1], **concepts).outcome
    scores = [f"{accuracy(model, part):.1%} to {accuracy(better, part):.1%}" for part in fresh]
    print(f"| {name} | {'; '.join(scores)} | {outcome} | {seconds:.0f} |", flush=True)


def _sites(smiles):
    return [a.GetIdx() for a in Chem.MolFromSmiles(smiles).GetAtoms() if a.GetSymbol() == "C" and a.GetNumImplicitHs()]


def with_group(smiles, group, rng):
    """With the group in the place of a hydrogen on a carbon."""
    mol = Chem.MolFromSmiles(smiles)
    both = Chem.RWMol(Chem.CombineMols(mol, Chem.MolFromSmiles(group)))
    both.AddBond(int(rng.choice(_sites(smiles))), mol.GetNumAtoms(), Chem.BondType.SINGLE)
    return Chem.MolToSmiles(both)


def planted(data, group, smarts, seed):
    """Molecules of the benzene set. In training all with a benzene ring get the group, and no others."""
    molecules, rng = gnnvet.load_data(data / "benzene/benzene_smiles.csv"), np.random.default_rng(seed)
    rows = zip(molecules.columns["smiles"].tolist(), molecules.labels.tolist(), strict=True)
    query = Chem.MolFromSmarts(smarts)
    rows = [row for row in rows if not Chem.MolFromSmiles(row[0]).HasSubstructMatch(query) and _sites(row[0])][:5000]

    def graphs(part, marked):
        return [
            from_smiles(with_group(s, group, rng) if marked(y) else s).update({"y": torch.tensor([y])}) for s, y in part
        ]

    clean, biased = (graphs(rows[:3000], marked) for marked in (lambda y: False, bool))
    fresh = [graphs(rows[3000:], marked) for marked in (lambda y: False, lambda y: rng.random() < 0.5)]
    print(f"Trained without the shortcut: {accuracy(gnnvet.train(clean, seed=seed), fresh[0]):.1%}")
    forbid = gnnvet.Concept.from_smarts("shortcut", smarts)
    measure(f"Molecules with {smarts}", gnnvet.train(biased, seed=seed), biased, fresh, seed, forbid=forbid)


def main(seed=0):
    data, seed, recipe = Path(os.environ["GNNVET_DATA"]), int(seed), RECIPES["shortcut"]
    fresh = [
        figures(500, 100 + seed, classes=classes)
        for classes in (("true", "false"), ("true", "false", "counterfactual"))
    ]
    authors = gnnvet.load_data(data / "kandinsky-symmetry")
    measure("`kandinsky-symmetry`", gnnvet.train(authors, seed=seed), authors, fresh, seed, expect=PAIR)
    red = figures(recipe.figures, seed, shortcut="red")
    model = gnnvet.train(red, epochs=recipe.epochs, hidden=32, layers=2, seed=seed)
    measure(
        "The demo's `shortcut`", model, red, fresh, seed, expect=PAIR, forbid=gnnvet.Concept("red", "color(A, red)")
    )
    planted(data, "C(F)(F)F", "C(F)(F)F", seed)


if __name__ == "__main__":
    main(*sys.argv[1:])
