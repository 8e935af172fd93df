"""Four kinds of graph, each with concepts that can be planted in it and detected."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path

import networkx as nx
import numpy as np
import torch
from torch.nn.functional import one_hot
from torch_geometric.data import Batch, Data

import gnnvet
from gnnvet.datasets.kandinsky.figures import COLORS, SHAPES, Object, as_dataset
from gnnvet.datasets.kandinsky.placing import clear
from zoo.models import View, cliques, houses, rings


@dataclass(frozen=True)
class Motif:
    name: str
    rule: str
    detect: Callable
    """How often each graph of a view holds it."""
    plant: object
    """What the world needs to put it into a graph."""


@dataclass(frozen=True)
class World:
    name: str
    schema: gnnvet.Schema
    motifs: tuple[Motif, ...]
    draw: Callable
    """Gives a graph for each list of motifs to plant. Others may occur by chance."""
    tally: Callable
    """A number for each graph that depends only on how many nodes and edges of each kind it has."""

    def __getitem__(self, name):
        return next(motif for motif in self.motifs if motif.name == name)

    def sample(self, rng, motifs, cells, each):
        """For each cell, ``each`` graphs in which the motifs occur that often: 0, 1 or more, 2 or more."""
        graphs = []
        for cell in cells:
            found = []
            for _ in range(60):
                drawn = self.draw(rng, [[m for m, n in zip(motifs, cell, strict=True) for _ in range(n)]] * each)
                view = view_of(drawn)
                fits = [
                    (count >= n) if n else (count == 0)
                    for count, n in zip((m.detect(view) for m in motifs), cell, strict=True)
                ]
                found += [graph for graph, fit in zip(drawn, torch.stack(fits).all(dim=0), strict=True) if fit]
                if len(found) >= each:
                    break
            graphs += found[:each]
        return [graphs[i] for i in rng.permutation(len(graphs))]


def view_of(graphs):
    batch = Batch.from_data_list(graphs)
    return View(batch.x, batch.edge_index, batch.edge_attr, batch.batch)


def _both_ways(edges):
    index = torch.tensor(np.array(edges), dtype=torch.long).reshape(-1, 2).T
    return torch.cat([index, index.flip(0)], dim=1)


def _edges(graph):
    return ", ".join(f"edge({'ABCDEF'[a]}, {'ABCDEF'[b]})" for a, b in graph.edges)


def networks():
    """Trees without features, with shapes hung on them. Some have a longer ring."""

    def draw(rng, plants):
        graphs = []
        for motifs in plants:
            count = int(rng.integers(14, 26))
            edges = [(int(rng.integers(max(0, i - 4), i)), i) for i in range(1, count)]
            others = [nx.cycle_graph(int(rng.integers(6, 9)))] * (rng.random() < 0.5)
            fillers = [nx.path_graph(int(rng.integers(3, 6))) for _ in range(2 - len(motifs))]
            for shape in (*(motif.plant for motif in motifs), *others, *fillers):
                edges += [(int(rng.integers(14)), count + int(rng.integers(len(shape))))]
                edges += [(count + a, count + b) for a, b in shape.edges]
                count += len(shape)
            graphs.append(Data(x=torch.ones(count, 1), edge_index=_both_ways(edges)))
        return graphs

    house = nx.house_graph()
    gaps = ", ".join(f"not(edge({'ABCDE'[a]}, {'ABCDE'[b]}))" for a, b in nx.non_edges(house))
    motifs = (
        *(Motif(f"ring{n}", _edges(nx.cycle_graph(n)), rings(n), nx.cycle_graph(n)) for n in (3, 4, 5)),
        Motif(
            "hub", "degree(A) >= 7", lambda v: v.total(v.incoming(torch.ones(len(v.source))) > 6.5), nx.star_graph(7)
        ),
        Motif("clique", _edges(nx.complete_graph(4)), cliques, nx.complete_graph(4)),
        Motif("house", f"{_edges(house)}, {gaps}", houses, house),
    )
    return World("networks", gnnvet.Schema(), motifs, draw, lambda v: v.pairs(torch.ones(len(v.source))) / 2 - v.sizes)


ELEMENTS = ["c", "o", "cl", "h", "n", "f", "br", "s", "p", "i", "na", "k", "li", "ca"]
BONDS = ["single", "double", "triple"]


def chain(*parts):
    """A path of elements and bonds, such as ("n", "double", "o"). Its ends differ, so its atoms do."""
    atoms, bonds = [ELEMENTS.index(part) for part in parts[::2]], [BONDS.index(part) for part in parts[1::2]]

    def detect(view):
        reached = view.x[:, atoms[0]]
        for bond, atom in zip(bonds, atoms[1:], strict=True):
            reached = view.incoming(reached[view.source] * view.edge_attr[:, bond]) * view.x[:, atom]
        return view.total(reached)

    literals = [f"element({'ABC'[i]}, {name})" for i, name in enumerate(parts[::2])]
    literals += [f"bond({'ABC'[i]}, {'ABC'[i + 1]}, {name})" for i, name in enumerate(parts[1::2])]
    return Motif("_".join(parts), ", ".join(literals), detect, (atoms, bonds))


@cache
def molecules():
    """Molecules of Mutagenicity, with a group in the place of a hydrogen."""
    schema = gnnvet.Schema(nodes={"element": ELEMENTS}, edges={"bond": BONDS})
    real = gnnvet.to_pyg(Path(os.environ["GNNVET_DATA"], "Mutagenicity"), schema=schema)
    real = [graph for graph in real if graph.num_nodes <= 50 and graph.x[:, 3].sum() >= 5]

    def draw(rng, plants):
        graphs = []
        for motifs in plants:
            graph = real[rng.integers(len(real))]
            atoms, edges, bonds = graph.x.argmax(dim=1).tolist(), [], []
            for place, motif in zip(rng.permutation(np.flatnonzero(np.array(atoms) == 3)), motifs, strict=False):
                group, joints = motif.plant
                nodes = [int(place), *range(len(atoms), len(atoms) + len(joints))]
                atoms[place] = group[0]
                atoms += group[1:]
                edges += pairwise(nodes)
                bonds += joints
            graphs.append(
                Data(
                    x=one_hot(torch.tensor(atoms), len(ELEMENTS)).float(),
                    edge_index=torch.cat([graph.edge_index, _both_ways(edges)], dim=1),
                    edge_attr=torch.cat([graph.edge_attr, one_hot(torch.tensor(bonds * 2).long(), 3).float()]),
                )
            )
        return graphs

    paths = (
        "n double o",
        "c double o",
        "c triple n",
        "cl",
        "s double o",
        "o single h",
        "c double n single h",
        "c single br",
    )
    motifs = tuple(chain(*path.split()) for path in paths)
    return World(
        "molecules", schema, motifs, draw, lambda v: v.total(v.x[:, 1] + v.x[:, 4]) + v.pairs(v.edge_attr[:, 1]) / 2
    )


def _shared(view, columns):
    return (view.x[view.source, columns] - view.x[view.target, columns]).abs().sum(dim=1) < 1e-4


def mirrored(view, *ignored):
    """For each edge, whether its ends are mirror images, but for the ignored attributes."""
    spans = {"shape": slice(0, 3), "color": slice(3, 6), "size": slice(6, 7), "y": slice(8, 9)}
    across = (view.x[view.source, 7] + view.x[view.target, 7] - 1).abs() < 1e-4
    return torch.stack([across, *(_shared(view, span) for name, span in spans.items() if name not in ignored)]).all(
        dim=0
    )


def figures():
    """Kandinsky figures of five objects, or more if more are planted."""

    def thing(rng, **given):
        looks = {
            "shape": rng.choice(SHAPES, p=(0.45, 0.45, 0.1)),
            "color": rng.choice(list(COLORS), p=(0.1, 0.45, 0.45)),
        }
        x, y = rng.uniform(0.1, 0.9, 2).round(3).tolist()
        return Object(
            **{name: str(value) for name, value in looks.items()}, size=round(rng.uniform(0.06, 0.16), 3), x=x, y=y
        )._replace(**given)

    def pair(rng):
        one = thing(rng)
        return [one, one._replace(x=round(1 - one.x, 3))]

    def level(rng):
        one = thing(rng, shape="circle")
        return [one, thing(rng, shape="square", y=one.y)]

    def draw(rng, plants):
        drawn = []
        for motifs in plants:
            objects, waiting = [], [motif.plant for motif in motifs]
            while waiting or len(objects) < 5:
                new = waiting[0](rng) if waiting else [thing(rng)]
                if clear([*objects, *new]):
                    objects, waiting = objects + new, waiting[1:]
            drawn.append(tuple(objects[i] for i in rng.permutation(len(objects))))
        return gnnvet.to_pyg(as_dataset({"true": drawn}, schema, ""))

    schema = as_dataset({"true": [(Object("circle", "red", 0.1, 0.5, 0.5),)]}, gnnvet.Schema(), "").schema
    motifs = (
        Motif(
            "mirror_pair",
            "same_y(A, B), mirrored_x(A, B), same_shape(A, B), same_color(A, B), same_size(A, B)",
            lambda v: v.pairs(mirrored(v)) / 2,
            pair,
        ),
        Motif("red", "color(A, red)", lambda v: v.total(v.x[:, 3]), lambda rng: [thing(rng, color="red")]),
        Motif(
            "blue_triangle",
            "shape(A, triangle), color(A, blue)",
            lambda v: v.total(v.x[:, 2] * v.x[:, 5]),
            lambda rng: [thing(rng, shape="triangle", color="blue")],
        ),
        Motif(
            "large",
            "size(A) >= 0.17",
            lambda v: v.total(v.x[:, 6] > 0.1699),
            lambda rng: [thing(rng, size=round(rng.uniform(0.17, 0.2), 3))],
        ),
        Motif(
            "level",
            "shape(A, circle), same_y(A, B), shape(B, square)",
            lambda v: v.pairs(v.x[v.source, 0] * v.x[v.target, 1] * _shared(v, slice(8, 9))),
            level,
        ),
    )
    return World(
        "figures", schema.model_copy(update={"classes": ()}), motifs, draw, lambda v: v.total(v.x[:, 0] + v.x[:, 5])
    )


def tissue():
    """Cells of three kinds with two measurements, each joined to its two nearest."""
    kinds = ["stromal", "tumour", "immune"]

    def draw(rng, plants):
        graphs = []
        for motifs in plants:
            count = int(rng.integers(18, 34))
            points = rng.random((count, 2))
            nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(axis=1)[:, 1:3]
            edges = sorted({(min(a, b), max(a, b)) for a in range(count) for b in nearest[a].tolist()})
            cells = np.column_stack(
                [rng.choice(3, count, p=(0.8, 0.1, 0.1)), rng.uniform(20, 81, count), rng.uniform(0.19, 1, count)]
            )
            for motif, edge in zip(motifs, rng.permutation(edges), strict=False):
                for cell, values in zip(edge, motif.plant(rng), strict=False):
                    cells[cell, list(values)] = list(values.values())
            x = np.column_stack([np.eye(3)[cells[:, 0].astype(int)], cells[:, 1].round(), cells[:, 2].round(2)])
            graphs.append(Data(x=torch.tensor(x, dtype=torch.float32), edge_index=_both_ways(edges)))
        return graphs

    motifs = (
        Motif("large", "area(A) >= 82", lambda v: v.total(v.x[:, 3] > 81.5), lambda rng: [{1: rng.uniform(82, 120)}]),
        Motif(
            "faint", "stain(A) < 0.19", lambda v: v.total(v.x[:, 4] < 0.185), lambda rng: [{2: rng.uniform(0, 0.18)}]
        ),
        Motif(
            "contact",
            "kind(A, tumour), edge(A, B), kind(B, immune)",
            lambda v: v.pairs(v.x[v.source, 1] * v.x[v.target, 2]),
            lambda rng: [{0: 1}, {0: 2}],
        ),
        Motif(
            "dark_tumour",
            "kind(A, tumour), stain(A) >= 0.8",
            lambda v: v.total(v.x[:, 1] * (v.x[:, 4] > 0.795)),
            lambda rng: [{0: 1, 2: rng.uniform(0.8, 1)}],
        ),
    )
    schema = gnnvet.Schema(nodes={"kind": kinds, "area": "number", "stain": "number"}, noun="cell")
    return World("tissue", schema, motifs, draw, lambda v: v.total(v.x[:, 1] + v.x[:, 2]))


WORLDS = {"figures": figures, "molecules": molecules, "networks": networks, "tissue": tissue}
_NESTED = {
    frozenset(pair)
    for pair in (("house", "ring3"), ("house", "ring4"), ("house", "ring5"), ("clique", "ring3"), ("clique", "ring4"))
}


def independent_pairs(world):
    """The pairs of motifs of which neither contains the other."""
    return [pair for pair in combinations(world.motifs, 2) if frozenset(m.name for m in pair) not in _NESTED]
