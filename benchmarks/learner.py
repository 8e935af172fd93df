"""How the learner scales with the number of sub-graphs, and what it does where the search would explode.

    python benchmarks/learner.py

Each row is a process of its own. The time covers packing the examples and learning, but not drawing the sub-graphs.
Molecules need GNNVET_DATA.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

import networkx as nx
import numpy as np

import gnnvet
from gnnvet.arrays import offsets
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.graphs.dataset import Dataset
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.graphset import GraphSet
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import learn, learn_exactly
from gnnvet.ilp.matching import Matcher
from gnnvet.ilp.search import Search
from gnnvet.logic.parse import parse_rule
from gnnvet.validation.subgraphs import sample_subgraphs

PLANTED = {
    "molecules": ("element(A, n), bond(A, B, double), element(B, o)", "element(A, c), edge(A, B), element(B, cl)"),
    "figures": ("same_y(A, B), mirrored_x(A, B), color(A, red)", "shape(A, circle), left_of(A, B), shape(B, square)"),
}


def subgraphs(kind, count, rng):
    """A matcher, and that many different sub-graphs. Molecules are used twice over where they have too few."""
    if kind == "molecules":
        schema = Path(__file__).parent.parent / "examples/mutagenicity/schema.toml"
        dataset = gnnvet.load_data(Path(os.environ["GNNVET_DATA"], "Mutagenicity"), schema=schema)
        graphs = dataset.graphs.take(np.resize(rng.permutation(len(dataset)), count // 120))
    else:
        dataset = as_dataset(generate("symmetry", count // 45), gnnvet.Schema(), "")
        graphs = dataset.graphs
    matcher = Matcher(Codec(graphs, dataset.fitted).facts)
    found = sample_subgraphs(matcher, rng, quota=np.inf)
    return matcher, found.take(np.sort(rng.choice(len(found), count, replace=False)))


def scaling(kind, count, noise):
    rng = np.random.default_rng(0)
    matcher, found = subgraphs(kind, count, rng)
    start = time.perf_counter()
    examples = Examples.of(matcher, Language.of(matcher), *found.members)
    packing = time.perf_counter() - start
    words = vocabulary(matcher.facts.schema)
    truth = np.any([examples.covered(parse_rule(text, words)) for text in PLANTED[kind]], axis=0)
    start, search = time.perf_counter(), Search(examples)
    theory = learn(search, truth ^ (rng.random(count) < noise)) if noise else learn_exactly(search, truth)
    seconds = packing + time.perf_counter() - start
    return (
        seconds,
        f"{len(theory.rules)} rules, {(np.any(theory.covered, axis=0) != truth).sum()} differ from the planted",
    )


def dense(kind, nodes, noise):
    graphs = [nx.gnp_random_graph(nodes, 0.5, seed=seed).to_directed() for seed in range(200)]
    edges = np.concatenate([np.array(graph.edges).T + nodes * i for i, graph in enumerate(graphs)], axis=1)
    edge_ptr = offsets(np.array([graph.size() for graph in graphs]))
    dataset = Dataset(GraphSet(np.arange(201) * nodes, edge_ptr, edges), None)
    matcher, start = Matcher(Codec(dataset.graphs, dataset.fitted).facts), time.perf_counter()
    search = Search(Examples.whole(matcher, Language.of(matcher), np.arange(200)))
    theory = learn(search, np.random.default_rng(0).random(200) < noise)
    return time.perf_counter() - start, theory.stop


def main():
    if sys.argv[1:]:
        kind, count, noise = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
        run = dense if kind == "dense" else scaling
        run(kind, 8 if kind == "dense" else 3000, noise)  # Loads the compiled code.
        seconds, result = run(kind, count, noise)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
        print(f"| {kind} | {count:,} | {noise:.0%} | {seconds:.2f} | {peak:.0f} | {result} |")
        return
    print("| Data | Sub-graphs or nodes | Noise | Seconds | Peak MB | Result |\n|---|---|---|---|---|---|", flush=True)
    kinds = [kind for kind in PLANTED if kind != "molecules" or "GNNVET_DATA" in os.environ]
    rows = [(kind, count, noise) for kind in kinds for noise in (0.05, 0) for count in (10**4, 10**5, 10**6)]
    for row in (*rows, *(("dense", nodes, 0.5) for nodes in (15, 40, 120))):
        subprocess.run([sys.executable, __file__, *map(str, row)], check=True)


if __name__ == "__main__":
    main()
