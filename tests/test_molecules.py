"""Molecules, with RDKit and PyG as the oracles."""

import json

import numpy as np
import pytest
import torch
from own_featuriser import smiles
from rdkit import Chem
from torch_geometric.data import Batch, Data
from torch_geometric.utils import from_rdmol, from_smiles

import gnnvet
from gnnvet.datasets.molecules.smarts import rule_of, smarts_of
from gnnvet.gnn.pyg import to_pyg
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule
from gnnvet.validation.attempts import Workshop, best_attempts
from gnnvet.validation.breaking import Breaker
from gnnvet.validation.edits import Donors, edits_for
from gnnvet.validation.facets import Facet

SMILES = smiles(200)
GRAPHS = [from_smiles(text) for text in SMILES]
BENZENE = gnnvet.Concept.from_smarts("benzene", "c1ccccc1", supports=1)


def table(path, rows, header="name,smiles,active"):
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


@pytest.fixture
def csv(tmp_path):
    return table(tmp_path / "mols.csv", (f"m{i},{text},{i % 2}" for i, text in enumerate(SMILES)))


def matcher_of(dataset):
    return Matcher(Codec(dataset.graphs, dataset.fitted).facts)


def test_a_table_gives_the_features_of_pyg(csv):
    ours, theirs = (Batch.from_data_list(graphs) for graphs in (gnnvet.to_pyg(csv), GRAPHS))
    assert all(torch.equal(ours[key], theirs[key]) for key in ("x", "edge_index", "edge_attr"))


def test_rows_that_do_not_parse_are_named(tmp_path, command):
    rows = [f"m{i},{text},{i % 2}" for i, text in enumerate(SMILES[:40])]
    path = table(tmp_path / "mols.csv", [*rows[:3], "five bonds,C(C)(C)(C)(C)C,1", *rows[3:], "blank,,0", "cut,CC O,1"])
    with pytest.warns(UserWarning, match=r"3 rows .* line 5 \(five bonds\); line 43 \(blank\); line 44 \(cut\)"):
        assert gnnvet.load_data(path, label="active").labels.tolist() == [0, 1] * 20
    run = command("rules", path, "--label", "Active", "--out", tmp_path / "out")
    assert "line 5 (five bonds)" in run.out
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert report["data"]["skipped"][0] == "line 5 (five bonds): C(C)(C)(C)(C)C"
    assert report["class_rules"]["score"] == 1


def test_sdf(tmp_path):
    with Chem.SDWriter(tmp_path / "mols.sdf") as writer:
        for i, text in enumerate([*SMILES[:30], "C(C)(C)(C)(C)C"]):
            mol = Chem.MolFromSmiles(text, sanitize=i < 30)
            mol.SetProp("_Name", f"m{i}")
            mol.SetProp("Class", "Toxic" if i % 2 else "safe")
            writer.SetKekulize(i < 30)
            writer.write(mol)
    with pytest.warns(UserWarning, match=r"record 31 \(m30\)"):
        dataset = gnnvet.load_data(tmp_path / "mols.sdf")
    assert (dataset.schema.classes, dataset.labels.tolist()) == (("safe", "Toxic"), [0, 1] * 15)
    assert list(map(Chem.CanonSmiles, dataset.columns["smiles"])) == list(map(Chem.CanonSmiles, SMILES[:30]))


def as_ogb(graph):
    """OGB's codes, from the lists in its documentation."""
    x, bonds = graph.x.clone(), graph.edge_attr.clone()
    x[:, 0], x[:, 6] = x[:, 0] - 1, torch.tensor([5, 5, 0, 1, 2, 3, 4, 5])[x[:, 6]]
    bonds[:, 0], bonds[:, 1] = (bonds[:, 0] - 1).clamp(max=3), torch.tensor([0, 5, 1, 2, 3, 4])[bonds[:, 1]]
    return Data(x=x, edge_index=graph.edge_index, edge_attr=bonds)


PATTERNS = """c1ccccc1 [N+](=O)[O-] [CX3](=O)[OX2H1] [OH] [NH2,NH3] [#7;R] [F,Cl,Br] C(=O)N cc c-c *~[#8] [!#6;!#1]=*
[nH] [N;!H0] C#N [C;D3]-,=[#8] a:a-A [#6]!-[#6] [CH2][CH2] [O-].[F] [+] [!R]-c S(=O)=O [!C;!c] [C&H3,O] [CH3]C P"""


def agree(patterns, mols, dataset):
    matcher = matcher_of(dataset)
    for smarts in patterns:
        query = Chem.MolFromSmarts(smarts)
        wanted = [len(mol.GetSubstructMatches(query, uniquify=False, maxMatches=4096)) for mol in mols]
        assert (smarts, matcher.matches(rule_of(smarts, matcher)).counts.tolist()) == (smarts, wanted)


@pytest.mark.parametrize("form", ["pyg", "ogb", "with hydrogens"])
def test_smarts_match_as_in_rdkit(form):
    graphs = {"pyg": GRAPHS, "ogb": list(map(as_ogb, GRAPHS))}.get(form) or [from_smiles(s, True) for s in SMILES]
    mols = [(Chem.AddHs if form == "with hydrogens" else Chem.Mol)(Chem.MolFromSmiles(text)) for text in SMILES]
    agree(PATTERNS.split(), mols, gnnvet.load_data(graphs))


def test_smarts_match_as_in_rdkit_on_bbbp(public_data):
    with pytest.warns(UserWarning, match="11 rows"):
        dataset = gnnvet.load_data(public_data / "BBBP/BBBP.csv", label="p_np")
    assert len(dataset.skipped) == 11
    agree(PATTERNS.split(), list(map(Chem.MolFromSmiles, dataset.columns["smiles"])), dataset)


@pytest.mark.parametrize(
    ("smarts", "says"),
    [("[$(CO)]", "recursive"), ("[r5]", "smallest ring"), ("C@C", "ring bonds"), ("[13C]", "isotopes"),
     ("[C@H](F)Cl", "stereochemistry"), ("C(", "not valid SMARTS"), ("[R2]", "number of rings"),
     ("[D{2-}]", "ExplicitDegree")],
)  # fmt: skip
def test_other_smarts_is_refused_by_name(smarts, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.Concept.from_smarts("c", smarts)


@pytest.mark.parametrize(
    "text",
    ["element(A, n), charge(A) >= 1, bond(A, B, double)", "aromatic(A, yes), hydrogens(A) < 1, degree(B) >= 3",
     "in_ring(A, 5), element(A, c), element(B, f)", "ring(A, no), connections(A) == 3"],
)  # fmt: skip
def test_a_rule_as_smarts_holds_in_the_same_molecules(text):
    matcher = matcher_of(dataset := gnnvet.load_data(GRAPHS))
    rule = parse_rule(text, vocabulary(dataset.fitted))
    wanted = [Chem.MolFromSmiles(s).HasSubstructMatch(Chem.MolFromSmarts(smarts_of(rule))) for s in SMILES]
    assert matcher.present(rule).tolist() == wanted
    assert any(wanted)


def test_edited_molecules_are_valid_and_have_rdkits_features():
    dataset, rng = gnnvet.load_data(GRAPHS), np.random.default_rng(0)
    codec, valid, same = Codec(dataset.graphs, dataset.fitted), [], []
    workshop, matcher = Workshop(Donors(codec.facts), dataset.plausible), Matcher(codec.facts)
    unedited = codec.encode(dataset.mend(codec.facts)[0])
    assert np.array_equal(unedited.nodes["x"], dataset.graphs.nodes["x"])
    assert np.array_equal(unedited.edges["edge_attr"], dataset.graphs.edges["edge_attr"])
    for smarts in ("c1ccccc1", "C(=O)[OH]", "[nH]"):
        rule = rule_of(smarts, matcher)
        holders = Matcher(codec.facts.take(np.flatnonzero(matcher.present(rule))[:8]))
        for literal, edit in (
            (lit, edit) for lit in rule.literals[:5] for edit in edits_for(lit, rule, dataset.fitted)
        ):
            for edited in best_attempts(holders, Breaker(workshop, Facet.of(rule), literal, edit, []), rng)[1][:2]:
                mended, sound = dataset.mend(edited) if len(edited) else (edited, [])
                for graph in to_pyg(codec.encode(mended.take(np.flatnonzero(sound)))):
                    mol = as_mol(graph)
                    valid.append(mol is not None)
                    if mol is not None:
                        theirs = from_rdmol(mol)
                        same.append((theirs.x[:, 2:] == graph.x[:, 2:]).float().mean(dim=0).numpy())
    assert (len(valid) > 300, np.mean(valid) > 0.98) == (True, True)
    assert np.mean(same, axis=0).min() > 0.98


def as_mol(graph):
    mol = Chem.RWMol()
    for element, _, _, charge, hydrogens, *_ in graph.x.tolist():
        atom = mol.GetAtomWithIdx(mol.AddAtom(Chem.Atom(element)))
        atom.SetFormalCharge(charge - 5)
        atom.SetNumExplicitHs(hydrogens)
    for (a, b), kind in zip(graph.edge_index.T.tolist(), graph.edge_attr[:, 0].tolist(), strict=True):
        if a < b:
            mol.AddBond(a, b, Chem.BondType.values[kind])
    return None if Chem.SanitizeMol(mol, catchErrors=True) else mol


def any_aromatic(data):
    return 12 * torch.zeros(data.num_graphs).index_add(0, data.batch, data.x[:, 7].float()).clamp(max=1) - 6


def test_a_model_that_takes_any_aromatic_ring_only_partly_uses_benzene():
    graphs = [as_ogb(graph) for graph, text in zip(GRAPHS, SMILES, strict=True) if text.count("1") <= 2]
    report = gnnvet.check(any_aromatic, graphs * 2, expect=BENZENE, explainer=[])
    verdicts = {condition.literal.split("(")[0]: condition.verdict for condition in report["benzene"].conditions}
    assert (report["benzene"].verdict, verdicts) == ("partly_used", {"bond": "used", "element": "unused"})


def test_an_own_featuriser_and_weights_from_the_command_line(csv, tmp_path, command, browser):
    torch.save({"head.weight": torch.tensor([[0.0, 12]]), "head.bias": torch.tensor([-6.0])}, tmp_path / "w.pt")
    (tmp_path / "expect.toml").write_text('[forbid.chlorine]\nsmarts = "Cl"\n[forbid.ketone]\nsmarts = "C=O"')
    own = ["--model", "own_featuriser:Model", "--weights", tmp_path / "w.pt", "--featurize", "own_featuriser:featurize"]
    run = command("check", csv, "--label", "active", *own, "--expect", tmp_path / "expect.toml", "--out", tmp_path)
    *forbidden, found = json.loads((tmp_path / "report.json").read_text())["concepts"]
    assert [concept["verdict"] for concept in forbidden] == ["unused", "unused"], run.out
    held = [Chem.MolFromSmiles(text).HasSubstructMatch(Chem.MolFromSmarts(found["smarts"])) for text in SMILES]
    assert held == [False, True] * 100
    assert browser(tmp_path / "report.html").locator("#concept-2 image").count() == 4


@pytest.mark.parametrize(
    ("featurize", "says"),
    [
        (lambda text: 1 / 0, "failed on .*ZeroDivisionError"),
        (lambda text: text, "must return a PyG Data, not str"),
        (lambda text: Data(x=torch.ones(2, 1)), "gives 2 nodes"),
        (
            lambda text: Data(x=(g := from_smiles(text)).x[:, :2], edge_index=g.num_nodes - 1 - g.edge_index),
            "order of atoms",
        ),
    ],
)
def test_bad_featurisers(csv, featurize, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.load_data(csv, featurize=featurize)


def test_scaffolds_stay_on_one_side(csv):
    dataset = gnnvet.load_data(csv, label="active", group="scaffold")
    model = gnnvet.train(dataset, epochs=1, hidden=4)
    seen = np.array([mark in model.trained_on for mark in dataset.graphs.fingerprints()])
    scaffolds = dataset.columns["scaffold"]
    assert 0 < seen.mean() < 1
    assert set(scaffolds[seen]).isdisjoint(scaffolds[~seen])
