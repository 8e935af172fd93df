from collections import Counter
from io import BytesIO
from itertools import combinations
from math import dist

import numpy as np
import pytest
import torch
from folders import write_tu
from PIL import Image
from planted import Planted, labelled, molecules
from scipy.stats import chi2_contingency, ks_2samp
from torch_geometric.data import Data
from torch_geometric.io import read_tu_data
from torch_geometric.utils import coalesce

import gnnvet
from gnnvet.datasets.kandinsky.figures import COLORS, as_dataset
from gnnvet.datasets.kandinsky.folder import folder_files
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.datasets.kandinsky.render import render
from gnnvet.datasets.kandinsky.symmetry import CONDITIONS
from gnnvet.datasets.relevance_files import read_relevance, write_relevance
from gnnvet.files import write_files
from gnnvet.graphs.fitting import fit_schema

FIGURES = generate("symmetry", 1000, seed=1)
GRAPHS = labelled(molecules(30), Planted())


def failed_conditions(a, b):
    met = {"y": a.y == b.y, "x": round(a.x + b.x, 3) == 1, "shape": a.shape == b.shape, "color": a.color == b.color}
    return [name for name, holds in (met | {"size": a.size == b.size}).items() if not holds]


def test_objects_neither_overlap_nor_leave_the_frame():
    for figure in (figure for part in FIGURES.values() for figure in part):
        assert all(t.size / 2 <= place <= 1 - t.size / 2 for t in figure for place in (t.x, t.y))
        assert all(dist((a.x, a.y), (b.x, b.y)) > (a.size + b.size) / 2 for a, b in combinations(figure, 2))


def test_only_true_figures_have_mirror_pairs_and_counterfactuals_break_each_condition_in_turn():
    for name, figures in FIGURES.items():
        for i, figure in enumerate(figures):
            failed = [failed_conditions(a, b) for a, b in combinations(figure, 2)]
            assert failed.count([]) == (len(figure) // 2 if name == "true" else 0)
            assert name != "counterfactual" or failed.count([CONDITIONS[i % 5]]) >= len(figure) // 2


@pytest.mark.parametrize(
    "statistic",
    [
        len,
        lambda figure: tuple(sorted(Counter(t.color for t in figure).values())),
        lambda figure: tuple(sorted(Counter(t.shape for t in figure).values())),
        lambda figure: len({t.size for t in figure}),
        lambda figure: any(t.color == "red" for t in figure),
        lambda figure: (figure[0].shape, figure[0].size > 0.15),
    ],
)
def test_no_count_tells_the_classes_apart(statistic):
    tallies = [Counter(map(statistic, figures)) for figures in FIGURES.values()]
    assert chi2_contingency([[tally[key] for key in sum(tallies, Counter())] for tally in tallies]).pvalue > 0.001


@pytest.mark.parametrize("attribute", ["x", "y", "size"])
@pytest.mark.parametrize("other", ["false", "counterfactual"])
def test_no_single_object_tells_the_classes_apart(attribute, other):
    samples = ([getattr(t, attribute) for figure in FIGURES[name] for t in figure] for name in ("true", other))
    assert ks_2samp(*samples).statistic < 0.04


def test_a_shortcut_is_in_the_true_class_alone():
    for name, figures in generate("symmetry", 50, shortcut="red").items():
        assert {any(t.color == "red" for t in figure) for figure in figures} == {name == "true"}


def test_the_generator_is_seeded():
    assert generate("symmetry", 5, seed=1)["true"] == FIGURES["true"][:5] != generate("symmetry", 5, seed=2)["true"]


def test_pictures_show_each_object_in_its_place():
    for figure in FIGURES["false"][:10]:
        image = Image.open(BytesIO(render(figure)))
        assert [image.getpixel((t.x * 224, t.y * 224)) for t in figure] == [COLORS[t.color] for t in figure]


def test_a_kandinsky_folder_is_read_back(tmp_path):
    figures = {name: part[:12] for name, part in FIGURES.items()}
    write_files(tmp_path, folder_files(figures, images=False))
    read, made = gnnvet.load_data(tmp_path), as_dataset(figures, gnnvet.Schema(), "")
    assert read.graphs.fingerprints() == made.graphs.fingerprints()
    assert [read.schema.classes[label] for label in read.labels] == ["true"] * 12 + ["false"] * 24
    graph, (a, b) = gnnvet.to_pyg(read)[0], figures["true"][0][:2]
    assert graph.x[0, 6:].tolist() == pytest.approx([a.size, a.x, a.y])
    assert graph.edge_attr[0, [0, 1, 6]].tolist() == pytest.approx(
        [abs(a.x - b.x), abs(a.y - b.y), float(a.color == b.color)], abs=1e-6
    )


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff,Color,Shape,Size,Position\r\n0,"(255, 0, 0)",Circle,0.15,"(0.2, 0.35)"\r\n',
        'My figure\n\n;colour;shape;size;position\n;;;;\n0;(255, 0, 0);CIRCLE;0,15;"(0,2; 0,35)"\n',
        "position\tsize\tshape\tcolor\tnote\n(0.2,0.35)\t0.15\t circle \tRed\n\n",
    ],
)
def test_a_figure_as_people_save_it(tmp_path, text):
    write_files(tmp_path, {"True/figure.CSV": text})
    assert gnnvet.to_pyg(tmp_path)[0].x.tolist() == [pytest.approx([1, 0, 0, 1, 0, 0, 0.15, 0.2, 0.35])]


def test_figures_that_come_back_from_pyg_can_still_be_rebuilt():
    dataset = as_dataset({name: part[:3] for name, part in FIGURES.items()}, gnnvet.Schema(), "")
    graphs = gnnvet.to_pyg(dataset)
    assert gnnvet.load_data(graphs, schema=dataset.schema).rebuild is not None
    graphs[0].edge_attr += 1
    assert gnnvet.load_data(graphs, schema=dataset.schema).rebuild is None


def test_a_misspelt_shape_is_no_new_shape(tmp_path):
    write_files(tmp_path, {"true/figure.csv": 'color,shape,size,position\nred,cirle,0.1,"(0.2, 0.3)"'})
    with pytest.raises(gnnvet.InputError, match="did you mean 'circle'"):
        gnnvet.load_data(tmp_path)


@pytest.mark.parametrize(
    "text", ["1.5, 2\n-3, 4.25\n", "1,5;2;\n;;\n-3;4,25;\n", "1,5\t2\n-3\t4,25", "1.5 2\n\n-3  4.25"]
)
def test_tu_attributes_as_people_save_them(tmp_path, text):
    write_files(tmp_path, {"T_A.txt": "1,2", "T_graph_indicator.txt": "1\n1", "T_node_attributes.txt": text})
    assert gnnvet.to_pyg(tmp_path)[0].x.tolist() == [[1.5, 2], [-3, 4.25]]


def test_a_tu_folder_gives_pygs_graphs(tmp_path):
    write_tu(tmp_path, GRAPHS)
    nodes = sum(graph.num_nodes for graph in GRAPHS)
    np.savetxt(tmp_path / "M_node_attributes.txt", np.random.default_rng(0).random((nodes, 2)), delimiter=", ")
    theirs, slices, _ = read_tu_data(str(tmp_path), "M")
    for i, ours in enumerate(gnnvet.to_pyg(tmp_path)):
        edges = slice(*slices["edge_index"][i : i + 2])
        edge_index, edge_attr = coalesce(ours.edge_index, ours.edge_attr)
        assert torch.equal(ours.x, theirs.x[slice(*slices["x"][i : i + 2])])
        assert torch.equal(edge_index, theirs.edge_index[:, edges])
        assert torch.equal(edge_attr, theirs.edge_attr[edges])
        assert ours.y == theirs.y[i]


def test_tu_codes_may_start_at_one_and_files_may_come_from_windows(tmp_path):
    clean = gnnvet.load_data(write_tu(tmp_path, GRAPHS), schema=tmp_path / "schema.toml")
    for name, change in (("node_labels", lambda code: code + 1), ("graph_labels", lambda code: 2 * code - 1)):
        path = tmp_path / f"M_{name}.txt"
        path.write_bytes(
            "\ufeff{}\r\n\r\n".format("\r\n".join(str(change(int(c))) for c in path.read_text().split())).encode()
        )
    odd = gnnvet.load_data(tmp_path, schema=tmp_path / "schema.toml")
    assert (odd.graphs.fingerprints(), odd.labels.tolist()) == (clean.graphs.fingerprints(), clean.labels.tolist())


@pytest.mark.parametrize("name", ["scores.safetensors", "scores.csv", "scores.tsv"])
def test_relevance_is_read_back(tmp_path, name):
    graphs, relevance = gnnvet.load_data(GRAPHS), gnnvet.explain(Planted(), GRAPHS)
    write_relevance(relevance, graphs, tmp_path / name)
    read = read_relevance(tmp_path / name, graphs)
    np.testing.assert_allclose(read.nodes, relevance.nodes, rtol=1e-6)
    np.testing.assert_allclose(read.edges, relevance.edges, rtol=1e-6)
    with pytest.raises(gnnvet.InputError, match=r"other graphs|has no node"):
        read_relevance(tmp_path / name, gnnvet.load_data(GRAPHS[::-1]))


def test_an_edge_listed_once_scores_both_directions(tmp_path):
    graphs = gnnvet.load_data([Data(x=torch.ones(3, 1), edge_index=torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]))] * 2)
    (tmp_path / "w.csv").write_text("Weights\nGraph ID;Source;Target;Weight\n2;5;4;-0,5\n1;1;2;1\n1;2;1;2\n")
    assert read_relevance(tmp_path / "w.csv", graphs).edges.tolist() == [1, 2, 0, 0, -0.5, -0.5, 0, 0]


def test_unnamed_features_get_a_schema_with_tolerances_from_their_precision():
    rng = np.random.default_rng(0)
    x = np.column_stack([np.eye(3)[rng.integers(3, size=50)], rng.random(50).round(2), rng.integers(9, size=50)])
    data = Data(x=torch.tensor(x).float(), pos=torch.tensor(rng.uniform(-5, 5, (50, 2))).float())
    nodes = fit_schema(gnnvet.Schema(), gnnvet.load_data([data]).graphs).nodes
    assert [(name, a.type, a.tolerance, a.mirror) for name, a in nodes.items()] == [
        ("type", "category", None, None),
        ("feature3", "number", 0.005, None),
        ("feature4", "number", 0.5, None),
        ("x", "number", 0.01, 0),
        ("y", "number", 0.01, 0),
    ]
