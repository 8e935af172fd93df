"""Random graphs and rules, and what a rule means on them, in networkx and plain Python."""

import math
import operator
import re
from itertools import combinations

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st
from networkx.algorithms.isomorphism import GraphMatcher
from planted import both_ways
from torch_geometric.data import Data

import gnnvet
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.fitting import fit_schema
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule

COLORS, BONDS = ["red", "green", "blue"], ["thin", "thick"]
SCHEMA = gnnvet.Schema(
    nodes={"color": COLORS, "size": "number", "x": {"mirror": 0.5}, "y": {"mirror": 0.5}},
    edges={"bond": BONDS, "length": "number"},
    near=0.35,
)
WORDS = vocabulary(SCHEMA)
_OPERATORS = {">=": operator.ge, ">": operator.gt, "<": operator.lt, "<=": operator.le, "==": operator.eq}


def random_graphs(seed, count=8, most=8):
    rng, graphs = np.random.default_rng(seed), []
    for _ in range(count):
        graph = nx.gnp_random_graph(
            int(rng.integers(1, most + 1)), rng.choice([0.25, 0.4, 0.7]), seed=int(rng.integers(1e6))
        )
        for node in graph:
            size, x, y = (rng.choice([0.1, 0.3, 0.5, 0.7, 0.9], 3)).tolist()
            graph.add_node(node, color=COLORS[rng.integers(3)], size=size, x=x, y=y)
        for edge in graph.edges:
            graph.add_edge(*edge, bond=BONDS[rng.integers(2)], length=int(rng.integers(1, 4)))
        graphs.append(graph)
    return graphs


def as_data(graph):
    x = [[*(n["color"] == c for c in COLORS), n["size"], n["x"], n["y"]] for _, n in sorted(graph.nodes(data=True))]
    edges = [[*(e["bond"] == b for b in BONDS), e["length"]] for *_, e in graph.edges(data=True)]
    return Data(
        x=torch.tensor(x), edge_index=both_ways(graph.edges), edge_attr=torch.tensor(edges * 2).float().reshape(-1, 3)
    )


def codec_of(data, schema=SCHEMA):
    dataset = gnnvet.load_data(data, schema=schema)
    return Codec(dataset.graphs, fit_schema(dataset.schema, dataset.graphs))


def matcher_of(graphs):
    return Matcher(codec_of(map(as_data, graphs)).facts)


def as_networkx(facts):
    """Facts under SCHEMA, as graphs."""
    graphs = [nx.Graph() for _ in range(len(facts))]
    for node, (graph, (color, size, x, y)) in enumerate(zip(facts.node_graph, facts.node_values.tolist(), strict=True)):
        graphs[graph].add_node(node, color=COLORS[int(color)], size=size, x=x, y=y)
    for (a, b), (bond, length) in zip(facts.ends.tolist(), facts.link_values.tolist(), strict=True):
        if a != b:
            assert not graphs[facts.node_graph[a]].has_edge(a, b)
            graphs[facts.node_graph[a]].add_edge(a, b, bond=BONDS[int(bond)], length=length)
    return graphs


_ON_ONE = [
    *(f"color({{}}, {color})" for color in COLORS),
    *(f"size({{}}) {op} {value}" for op in _OPERATORS for value in (0.3, 0.7)),
    *(f"degree({{}}) {op} 2" for op in _OPERATORS),
    *(f"in_ring({{}}, {size})" for size in (3, 4, 5)),
]
_ON_EDGES = ["edge({}, {})", "bond({}, {}, thin)", "bond({}, {}, thick)", "length({}, {}) >= 2", "length({}, {}) < 3"]
_RELATIONS = "same_color same_size same_x same_y mirrored_x mirrored_y left_of right_of up_of down_of near"
_ON_TWO = _ON_EDGES * 3 + [f"{name}({{}}, {{}})" for name in _RELATIONS.split()]


def rule_texts(variables="ABCD", most=4):
    literal = st.builds(
        lambda form, names: form.format(*names), st.sampled_from(_ON_ONE + _ON_TWO), st.permutations(variables)
    )
    return st.lists(literal, min_size=1, max_size=most).map(", ".join)


def rules(variables="ABCD", most=4):
    return rule_texts(variables, most).map(lambda text: parse_rule(text, WORDS))


def holds(graph, text, binding):
    """Whether the text of one literal is true."""
    name, inside, op, number = re.fullmatch(r"(\w+)\((.*)\) ?(\S*) ?(\S*)", text).groups()
    arguments = inside.split(", ")
    nodes = [binding[argument] for argument in arguments if argument in binding]
    a, b = graph.nodes[nodes[0]], graph.nodes[nodes[-1]]
    if name in ("edge", "bond", "length"):
        a = graph.get_edge_data(*nodes)
        if a is None or name == "edge":
            return a is not None
    if op:
        return _OPERATORS[op](graph.degree[nodes[0]] if name == "degree" else a[name], float(number))
    if name in ("color", "bond"):
        return a[name] == arguments[-1]
    if name == "in_ring":
        size = int(arguments[-1])
        return any(len(ring) == size and nodes[0] in ring for ring in nx.chordless_cycles(graph, size))
    kind, _, attribute = name.partition("_")
    if kind == "same":
        return a[attribute] == b[attribute]
    if kind == "mirrored":
        return math.isclose(a[attribute] + b[attribute], 1)
    return {
        "left_of": a["x"] < b["x"],
        "right_of": a["x"] > b["x"],
        "up_of": a["y"] > b["y"],
        "down_of": a["y"] < b["y"],
        "near": math.dist((a["x"], a["y"]), (b["x"], b["y"])) <= 0.35,
    }[name]


def matches(graph, rule):
    """All matches: networkx finds the places of the rule's edges, and each literal is then checked on its own."""
    pattern = nx.empty_graph(rule.variables)
    pattern.add_edges_from(literal.variables for literal in rule.literals if literal.name in ("edge", "bond", "length"))
    bindings = (
        {v: node for node, v in found.items()} for found in GraphMatcher(graph, pattern).subgraph_monomorphisms_iter()
    )
    fitting = (binding for binding in bindings if all(holds(graph, str(lit), binding) for lit in rule.literals))
    return {tuple(binding[v] for v in rule.variables) for binding in fitting}


def connected_sets(graph, size):
    return {nodes for nodes in combinations(sorted(graph), size) if nx.is_connected(graph.subgraph(nodes))}
