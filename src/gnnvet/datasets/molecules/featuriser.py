"""Molecules with a user's own features. Rules see atoms and bonds, and the featuriser runs after each edit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gnnvet.arrays import Array, columns, group, ranks
from gnnvet.datasets.molecules.layouts import PYG, layout_of
from gnnvet.datasets.molecules.reading import Chem, featurised, parsed, rdBase
from gnnvet.errors import InputError
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Facts
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.schema import Attribute

ATOMS, BONDS = "gnnvet_atoms", "gnnvet_edge_bonds"
"""The fields that hold what rules read, beside the user's own."""
_REMEMBERED = 50_000

Collect = Callable[[Sequence[Any]], GraphSet]
"""Makes graphs of what a featuriser returned."""


@dataclass(eq=False)
class _Featuriser:
    function: Callable[[Any], Any]
    collect: Collect
    smiles: list[str]
    takes_mol: bool = False
    hydrogens: bool = False
    """Whether it makes nodes of them."""
    _made: dict[str, Any] = field(default_factory=dict)

    def one(self, smiles: str) -> Any:
        return self.function(parsed(smiles) if self.takes_mol else smiles)

    def originals(self) -> GraphSet:
        """It takes a SMILES string or, failing that, an RDKit molecule."""
        made: list[Any] = []
        faults = []
        while len(made) < len(self.smiles):
            try:
                made.append(self.one(self.smiles[len(made)]))
            except Exception as error:
                faults.append(f"{type(error).__name__}: {error}")
                if made or self.takes_mol:
                    cause = faults[-1 if made else 0]
                    raise InputError(f"the featuriser failed on {self.smiles[len(made)]}: {cause}") from error
                self.takes_mol = True
        return self.collect(made)

    def mol(self, smiles: str) -> Any:
        mol = parsed(smiles)
        return Chem.AddHs(mol) if self.hydrogens else mol

    def edited(self, smiles: Array, original: Facts, facts: Facts) -> tuple[GraphSet | None, Array]:
        """The graphs of the molecules that are valid, and which those are."""
        if len(self._made) > _REMEMBERED:
            self._made.clear()
        with rdBase.BlockLogs():
            texts = _as_smiles(lambda graph: self.mol(smiles[graph]), original, facts)
            for text in {text for text in texts if text not in self._made}:
                try:
                    self._made[text] = self.one(text) if parsed(text) else None
                except Exception:  # A molecule that the user's featuriser refuses is no valid edit.
                    self._made[text] = None
        made = [self._made[text] for text in texts]
        valid = [graph for graph in made if graph is not None]
        return self.collect(valid) if valid else None, np.array([graph is not None for graph in made])


def _as_smiles(mol_of: Callable[[int], Any], original: Facts, facts: Facts) -> list[str]:
    """Only the differences are applied to each molecule, so that its stereochemistry stays. Empty if it is invalid."""
    local = facts.node_origin - original.node_ptr[facts.graph_origin[facts.node_graph]]
    sizes = original.sizes[facts.graph_origin]
    # Atoms that were grafted on come after the molecule's own. They follow the first that is out of order or range.
    stray = (
        (local < 0)
        | (local >= sizes[facts.node_graph])
        | ((np.diff(local, prepend=-1) <= 0) & (ranks(facts.node_graph) > 0))
    )
    after = np.cumsum(stray) - np.append(0, np.cumsum(stray))[facts.node_ptr[facts.node_graph]] > 0
    local[after] = sizes[facts.node_graph[after]] + ranks(facts.node_graph[after])
    names = ("element", "charge", "hydrogens", "aromatic", "chirality")
    atoms, before = (np.column_stack([f.values(name) for name in names]).astype(np.int64) for f in (facts, original))
    changed = (
        (atoms != before[facts.node_origin]).any(axis=1)
        | after
        | (facts.degrees != original.degrees[facts.node_origin])
    )
    was = original.take(facts.graph_origin)
    new, old = _bonds(facts, local), _bonds(was, was.node_origin - original.node_ptr[was.graph_origin[was.node_graph]])
    texts = []
    for i, graph in enumerate(facts.graph_origin.tolist()):
        mol, nodes = Chem.RWMol(mol_of(graph)), np.arange(*facts.node_ptr[i : i + 2])
        for _ in nodes[after[nodes]]:
            mol.AddAtom(Chem.Atom(0))
        for a, b, _ in old[i] - new[i]:
            mol.RemoveBond(a, b)
        for a, b, kind in sorted(new[i] - old[i]):
            mol.AddBond(a, b, Chem.BondType.values[kind])
        for node in nodes[changed[nodes]]:
            element, charge, hydrogens, aromatic, chirality = atoms[node].tolist()
            atom = mol.GetAtomWithIdx(int(local[node]))
            atom.SetAtomicNum(element)
            atom.SetFormalCharge(charge)
            atom.SetNoImplicit(True)
            atom.SetNumExplicitHs(hydrogens)
            atom.SetIsAromatic(bool(aromatic))
            atom.SetChiralTag(Chem.ChiralType.values[chirality])
        for gone in sorted(set(range(mol.GetNumAtoms())) - set(local[nodes].tolist()), reverse=True):
            mol.RemoveAtom(gone)
        texts.append("" if Chem.SanitizeMol(mol, catchErrors=True) else Chem.MolToSmiles(mol, canonical=False))
    return texts


def _bonds(facts: Facts, local: Array) -> list[set[tuple[int, ...]]]:
    rows = np.column_stack([np.sort(local[facts.ends], axis=1), facts.values("bond")]).astype(np.int64)[facts.visible]
    order, ptr = group(facts.link_graph[facts.visible], len(facts))
    return [set(map(tuple, part.tolist())) for part in np.split(rows[order], ptr[1:-1])]


def with_featuriser(dataset: Dataset, function: Callable[[Any], Any], collect: Collect) -> Dataset:
    """Where it gives the columns of PyG or of OGB, it is needed only once: edits keep those up to date themselves."""
    featuriser = _Featuriser(function, collect, dataset.columns["smiles"].tolist())
    own, facts = featuriser.originals(), dataset.graphs
    if (layout := layout_of(own)) is not None and own.nodes.keys() == {"x"} and not own.extras:
        schema = dataset.schema.model_copy(update={"nodes": layout.nodes, "edges": layout.edges})
        return replace(dataset, graphs=own, schema=schema)
    if (own.sizes > facts.sizes).any():
        featuriser.hydrogens = True
        facts = featurised(map(featuriser.mol, featuriser.smiles))
    if (wrong := own.sizes != facts.sizes).any():
        i = int(wrong.argmax())
        raise InputError(
            f"the featuriser gives {own.sizes[i]} nodes for the {facts.sizes[i]} atoms of {featuriser.smiles[i]}"
        )
    known, wanted = (graphs.edge_index.T @ [own.node_ptr[-1], 1] for graphs in (facts, own))
    loops, bonded = own.edge_index[0] == own.edge_index[1], np.isin(wanted, known)
    if (stray := ~(bonded | loops)).any() or not (
        np.isin(known, [*wanted, *own.edge_index.T @ [1, own.node_ptr[-1]]])
    ).all():
        culprit = f" for {featuriser.smiles[own.edge_graph[stray.argmax()]]}" * bool(stray.any())
        raise InputError(f"the featuriser must keep RDKit's order of atoms, and join just the bonded ones{culprit}")
    bonds = np.vstack([facts.edges["edge_attr"], [0, 0, 0]])[np.where(bonded, np.searchsorted(known, wanted), -1)]
    graphs = replace(own, nodes={**own.nodes, ATOMS: facts.nodes["x"]}, edges={**own.edges, BONDS: bonds})
    nodes = {name: attribute.model_copy(update={"source": ATOMS}) for name, attribute in PYG.nodes.items()}
    edges = {name: attribute.model_copy(update={"source": BONDS}) for name, attribute in PYG.edges.items()}
    for attributes, fields, default, name in (
        (nodes, own.nodes, "x", "features"),
        (edges, own.edges, "edge_attr", "edge_features"),
    ):
        if default in fields:
            attributes[name] = Attribute(type="opaque", columns=columns(fields[default]).shape[1])
    schema = dataset.schema.model_copy(update={"nodes": nodes, "edges": edges})
    return replace(dataset, graphs=graphs, schema=schema, featurize=featuriser.edited, code=(function,))
