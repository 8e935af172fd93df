"""Graphs from tables, points, networkx and pictures, also as people really save them."""

import csv
import io

import networkx as nx
import numpy as np
import pyarrow
import pytest
import torch
from folders import write_tu
from own_featuriser import smiles
from PIL import Image
from planted import Planted, labelled, molecules
from pyarrow import parquet
from scipy.spatial import Delaunay, distance_matrix
from torch_geometric.nn import global_add_pool

import gnnvet
from gnnvet.datasets.kandinsky.folder import read_kandinsky
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.datasets.kandinsky.render import render
from gnnvet.datasets.kandinsky.segmentation import segment
from gnnvet.datasets.relevance_files import read_relevance
from gnnvet.graphs.facts import Codec
from gnnvet.ilp.matching import Matcher
from gnnvet.validation.concepts import bind

TYPES = ["Ströma", "T 'helper'", "tumour <b>"]


def tissue(count=24, cells=(8, 14), seed=0):
    """Tables of nodes, edges and graphs. Ill tissue has more cells."""
    rng, nodes, edges, graphs = np.random.default_rng(seed), [], [], []
    for i in range(count):
        size = int(rng.integers(*cells)) + 6 * (i % 2)
        for cell, (x, y, area) in enumerate(rng.uniform(1, 99, (size, 3)).round(2).tolist()):
            nodes.append(
                {
                    "graph_id": f"g{i}",
                    "node_id": cell,
                    "Cell Type": TYPES[rng.integers(3)],
                    "area": area,
                    "x": x,
                    "y": y,
                }
            )
        edges += [{"graph_id": f"g{i}", "source": a, "target": a + 1, "length": a + 0.5} for a in range(size - 1)]
        graphs.append({"graph_id": f"g{i}", "label": ["healthy", "ill"][i % 2], "patient": f"p{i // 4}"})
    return {"nodes": nodes, "edges": edges, "graphs": graphs}


def text_of(rows, separator=","):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), delimiter=separator, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def saved(folder, tables, change=lambda text: text, separator=",", suffix="csv"):
    folder.mkdir(exist_ok=True)
    for name, rows in tables.items():
        (folder / f"{name}.{suffix}").write_bytes(change(text_of(rows, separator)).encode())
    return folder


def content(dataset):
    graphs = dataset.graphs
    arrays = (graphs.edge_index, graphs.node_ptr, *graphs.nodes.values(), *graphs.edges.values(), dataset.labels)
    return [a.tolist() for a in arrays], str(dataset.with_classes(None).to_dict()).upper()


TABLES = tissue()
CHANGED = {
    "ids from 1": {
        "nodes": [row | {"node_id": row["node_id"] + 1} for row in TABLES["nodes"]],
        "edges": [row | {"source": row["source"] + 1, "target": row["target"] + 1} for row in TABLES["edges"]],
    },
    "no ids": {"nodes": [{k: v for k, v in row.items() if k != "node_id"} for row in TABLES["nodes"]]},
    "edges twice": {
        "edges": TABLES["edges"] + [r | {"source": r["target"], "target": r["source"]} for r in TABLES["edges"]]
    },
    "rows out of order": {
        "graphs": TABLES["graphs"][::-1],
        "nodes": sorted(TABLES["nodes"], key=lambda r: r["node_id"]),
    },
}
CHANGED["no ids, from 1"] = CHANGED["ids from 1"] | CHANGED["no ids"]
SAVED = {
    "semicolons and decimal commas": {"separator": ";", "change": lambda text: text.replace(".", ",")},
    "tabs": {"separator": "\t", "suffix": "TSV"},
    "a mark, CRLF and empty rows": {"change": lambda text: "\ufeff" + text.replace("\n", "\r\n,,\r\n\r\n")},
    "capitals and spaces": {"change": lambda text: text.upper().replace(",", " , ")},
    "a title": {"change": lambda text: f"Export of cells, 2 May\n\n{text}"},
}


@pytest.mark.parametrize("form", [*CHANGED, *SAVED, "parquet", "networkx", "GraphML"])
def test_every_form_gives_the_same_graphs(tmp_path, form):
    clean, other = gnnvet.load_data(saved(tmp_path / "clean", TABLES)), tmp_path / "other"
    other.mkdir()
    networks = {row["graph_id"]: nx.Graph(label=row["label"]) for row in TABLES["graphs"]}
    for row in map(dict, TABLES["nodes"]):
        networks[row.pop("graph_id")].add_node(row.pop("node_id"), **row)
    for row in TABLES["edges"]:
        networks[row["graph_id"]].add_edge(row["source"], row["target"], length=row["length"])
    if form == "parquet":
        for name, rows in TABLES.items():
            parquet.write_table(pyarrow.Table.from_pylist(rows), other / f"{name}.parquet")
    elif form == "GraphML":
        for i, graph in enumerate(networks.values()):
            nx.write_graphml(graph, other / f"{i:02}.graphml")
    else:
        saved(other, TABLES | CHANGED.get(form, {}), **SAVED.get(form, {}))
    assert content(gnnvet.load_data(list(networks.values()) if form == "networkx" else other)) == content(clean)
    first, row = gnnvet.to_pyg(clean)[0], TABLES["nodes"][0]
    assert first.x[0].tolist() == pytest.approx([*(1 * (row["Cell Type"] == name) for name in TYPES), row["area"]])
    assert (first.pos[0].tolist(), first.is_undirected()) == (pytest.approx([row["x"], row["y"]]), True)


@pytest.mark.parametrize(
    ("name", "change", "says"),
    [
        ("nodes", lambda rows: [rows[0] | {"area": "big"}, *rows[1:]], "nodes.csv: line 2: area is 'big'"),
        ("nodes", lambda rows: [rows[0] | {"area": "1,200"}, *rows[1:]], "decimals or thousands"),
        ("nodes", lambda rows: [rows[0], *rows], "two nodes have the id '0'"),
        ("edges", lambda rows: [*rows, rows[0] | {"target": 99}], "there is no node '99'"),
        ("edges", lambda rows: [*rows, rows[0] | {"length": 7}], "listed before with other values"),
        ("graphs", lambda rows: rows[1:], "the graph 'g0' has no row"),
        ("graphs", lambda rows: [*rows, rows[0]], "'g0' is listed twice"),
    ],
)
def test_faults_are_named(tmp_path, name, change, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.load_data(saved(tmp_path, TABLES | {name: change(TABLES[name])}))


def test_it_is_refused_when_ids_may_count_from_0_or_1(tmp_path):
    inner = [row for row in TABLES["edges"] if 0 < row["source"] < 5]
    with pytest.raises(gnnvet.InputError, match="from 0 or from 1"):
        gnnvet.load_data(saved(tmp_path, TABLES | CHANGED["no ids"] | {"edges": inner}))


def cells_file(folder, tables):
    graphs = {row["graph_id"]: row for row in tables["graphs"]}
    return saved(folder, {"slides": [row | graphs[row["graph_id"]] for row in tables["nodes"]]}) / "slides.csv"


def test_a_label_with_a_slip_does_not_become_a_feature(tmp_path):
    path = cells_file(tmp_path, TABLES)
    path.write_text(path.read_text().replace("healthy", "healthy.", 1))
    with pytest.raises(gnnvet.InputError, match="line 3: label changes within a graph"):
        gnnvet.load_data(path)


def neighbours(join, points):
    apart = distance_matrix(points, points)
    if join == "delaunay":
        return {
            frozenset((a, b))
            for corners in Delaunay(points).simplices.tolist()
            for a in corners
            for b in corners
            if a != b
        }
    near = apart <= (30 if join == "radius:30" else np.sort(apart, axis=1)[:, [3]])
    return {frozenset(pair) for pair in np.argwhere(near & (apart > 0)).tolist()}


@pytest.mark.parametrize("join", ["knn:3", "radius:30", "delaunay"])
def test_points_are_joined_and_joined_anew_after_a_move(tmp_path, join):
    dataset = gnnvet.load_data(cells_file(tmp_path, TABLES), join=join)
    assert list(dataset.schema.nodes) == ["Cell Type", "area", "x", "y"]
    codec = Codec(dataset.graphs, dataset.fitted)
    moved = codec.facts.with_values("x", np.where(codec.facts.node_origin % 9, codec.facts.values("x"), 0.5))
    for graphs in (dataset.graphs, codec.encode(dataset.mend(moved)[0])):
        for graph in (graphs.take(np.array([i])) for i in range(len(graphs))):
            assert set(map(frozenset, graph.edge_index.T.tolist())) == neighbours(join, graph.nodes["pos"])


def large_tumour_cell(data):
    return 12 * global_add_pool(data.x[:, [2]] * (data.x[:, [3]] > 85), data.batch).clamp(max=1) - 6


def test_names_survive_and_the_data_alone_is_judged_first(tmp_path, prolog, browser):
    report = gnnvet.check(large_tumour_cell, cells_file(tmp_path, tissue(240)), explainer=[])
    report.save(tmp_path, facts=True)
    found, (size, *_) = report.discoveries[0], report.findings.data.predictors
    assert ("'Cell Type'(A, 'tumour <b>')" in found.rule, "area(A) >= 8" in found.rule) == (True, True)
    goal = f"aggregate_all(count, (example(G, graph), once('{found.name}'(G))), N), writeln(N)"
    assert prolog(goal, tmp_path / "rules.pl", tmp_path / "facts.pl") == [str(found.matches)]
    assert (size.name, size.supports, size.threshold, size.auc) == ("graph_size", "ill", 14, 1)
    assert {"area", "x"}.isdisjoint(p.name for p in report.findings.data.predictors if "mean" in p.english)
    page = browser(tmp_path / "report.html")
    assert "tumour <b>" in page.locator("#concept-0").inner_text()
    assert page.locator("#predictors").bounding_box()["y"] < page.locator("#concept-0").bounding_box()["y"]


def test_few_groups_confirm_no_discovery(tmp_path):
    tables = tissue(240)
    tables["graphs"] = [row | {"patient": i // 40} for i, row in enumerate(tables["graphs"])]
    report = gnnvet.check(large_tumour_cell, cells_file(tmp_path, tables), groups="Patient", explainer=[])
    assert (report.findings.data.groups, report.discoveries[0].verdict) == (6, "inconclusive")
    assert "3 test groups are too few" in report.discoveries[0].note


@pytest.mark.parametrize("kind", ["tables", "cells", "figures", "TU", "molecules"])
def test_what_init_writes_gives_the_same_data_and_its_examples_work(tmp_path, command, kind):

    data = {"tables": saved, "cells": cells_file}.get(kind, lambda folder, _: folder)(tmp_path / "data", TABLES)
    if kind == "figures":
        command("generate", "symmetry", "--out", data, "--count", 8, "--no-images")
    elif kind == "TU":
        data = write_tu(data, labelled(molecules(20), Planted()))
    elif kind == "molecules":
        data = saved(data, {"mols": [{"SMILES": s, "label": i % 2} for i, s in enumerate(smiles(20))]}) / "mols.csv"
    (tmp_path / "out").mkdir()
    run = command("init", data, "--out", tmp_path / "out")
    schema, expect = tmp_path / "out/schema.toml", tmp_path / "out/expect.toml"
    assert content(gnnvet.load_data(data, schema=schema)) == content(gnnvet.load_data(data))
    assert gnnvet.Expectations.load(expect) == gnnvet.Expectations()
    expect.write_text(expect.read_text().split("# Conditions")[0].split("\n", 1)[1].replace("# ", ""))
    listed = [
        gnnvet.Concept(str(i), line[2:].split("  ")[0]) for i, line in enumerate(run.out.splitlines()) if line[0] == " "
    ]
    relevance = gnnvet.explain(lambda data: torch.zeros(data.num_graphs), data, explainer="random")
    report = gnnvet.check(None, data, expect=expect, forbid=listed, relevance=relevance)
    assert (len(report.concepts) > 6, report["1"].matches > 0) == (True, True)
    assert "Kept your" in command("init", data, "--out", tmp_path / "out").out
    assert expect.read_text().startswith("format")


def test_a_relevance_table_has_the_ids_of_the_data(tmp_path, command):
    data = saved(tmp_path / "data", TABLES)
    command("train", data, "--epochs", 1, "--out", tmp_path / "model")
    command("explain", data, "--model", tmp_path / "model", "--explainer", "saliency", "--out", tmp_path / "scores.csv")
    assert (tmp_path / "scores.csv").read_text().splitlines()[1].startswith("g0,0,,,")
    wanted = gnnvet.explain(gnnvet.load_model(tmp_path / "model"), data, explainer="saliency")
    read = read_relevance(tmp_path / "scores.csv", gnnvet.load_data(data))
    np.testing.assert_allclose([*read.nodes, *read.edges], [*wanted.nodes, *wanted.edges], rtol=1e-6)


def test_limits_refuse_before_the_work(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(1_100_000_000)
    with pytest.raises(gnnvet.InputError, match="the limit is 1,000 MB"):
        gnnvet.load_data(tmp_path / "huge.csv")
    (tmp_path / "heap.csv").write_text("graph,x,y\n" + "".join(f"1,{i % 150},{i // 150}\n" for i in range(15_000)))
    with pytest.raises(gnnvet.InputError, match="more than 100,000,000 edges"):
        gnnvet.load_data(tmp_path / "heap.csv", join="radius:999")
    Image.new("1", (6000, 6000)).save(tmp_path / "wide.png")
    with pytest.raises(gnnvet.InputError, match="more than 25,000,000 pixels"):
        segment(tmp_path / "wide.png")


@pytest.mark.parametrize(("side", "grey"), [(200, 215), (420, 90), (1700, 255)])
def test_pictures_of_any_size_and_grey(tmp_path, side, grey):
    for figure in generate("symmetry", 1)["false"] + generate("red", 1)["true"]:
        pixels = np.asarray(Image.open(io.BytesIO(render(figure, side))), dtype=float)
        background = pixels.min(axis=2, keepdims=True) / 215
        Image.fromarray((pixels + background * (grey - 215)).round().astype(np.uint8)).save(tmp_path / "figure.png")
        found = segment(tmp_path / "figure.png")[0]
        assert len(found) == len(figure)
        for thing in figure:
            seen = min(found, key=lambda other: np.hypot(other.x - thing.x, other.y - thing.y))
            assert (seen[:2], np.hypot(seen.x - thing.x, seen.y - thing.y) < 1.5 / 200) == (thing[:2], True)


def test_the_papers_pictures_give_its_tables(public_data, tmp_path):
    for path in (public_data / "kandinsky-symmetry").glob("*/*.png"):
        (tmp_path / path.parent.name).mkdir(exist_ok=True)
        (tmp_path / path.parent.name / path.name).symlink_to(path)
    pictures, tables = (
        read_kandinsky(folder, gnnvet.Schema()) for folder in (tmp_path, public_data / "kandinsky-symmetry")
    )
    for seen, wanted in zip(gnnvet.to_pyg(pictures), gnnvet.to_pyg(tables), strict=True):
        apart, nearest = torch.cdist(wanted.x[:, -2:], seen.x[:, -2:]).min(dim=1)
        assert (seen.num_nodes, apart.max() < 1.5 / 224) == (wanted.num_nodes, True)
        assert torch.equal(seen.x[nearest, :6], wanted.x[:, :6])
    mirrored = gnnvet.Concept("all", "every(A, same_y(A, B), mirrored_x(A, B), same_size(A, B))")
    matcher = Matcher(Codec(pictures.graphs, pictures.fitted).facts)
    assert matcher.present(bind(mirrored, matcher).rule).tolist() == (pictures.labels == 1).tolist()


@pytest.mark.parametrize(("pattern", "wanted"), [("onered", "a red object"), ("onetriangle", "a triangle")])
def test_rules_from_pictures_alone(public_data, pattern, wanted):
    rules = gnnvet.learn_rules(public_data / "kandinsky-images" / pattern)
    assert ([rule.english for rule in rules], rules.score) == ([f"there is {wanted}"], 1)
