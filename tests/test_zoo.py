"""A quick slice of the zoo in benchmarks/, and its detectors against networkx."""

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms.isomorphism import GraphMatcher
from zoo.cases import cases
from zoo.scoring import outcome, run_case
from zoo.worlds import networks, view_of

SLICE = [
    ("figures", "particular", "every"),
    ("figures", "particular", "blind to y"),
    ("molecules", "particular", "overlap"),
    ("molecules", "fixed", "count"),
    ("networks", "fixed", "absence"),
    ("networks", "fixed", "graph size"),
    ("networks", "particular", "overlap"),
    ("tissue", "particular", "threshold"),
    ("tissue", "fixed", "either, both at once"),
    ("tissue", "fixed", "untrained"),
]


@pytest.mark.parametrize(("world", "kind", "family"), SLICE)
@pytest.mark.slow
def test_a_slice(world, kind, family, request):
    if world == "molecules":
        request.getfixturevalue("public_data")
    *verdicts, discovery = run_case(next(c for c in cases(world, kind, 0, 0) if c.family == family), 0, baselines=False)
    assert {outcome(row) for row in verdicts} == {"right"}
    assert (all(discovery["found"]), discovery["false"]) == (True, [])


def test_the_detectors_count_what_networkx_does():
    world, rng = networks(), np.random.default_rng(0)
    graphs = world.draw(rng, [rng.choice(world.motifs, 2) for _ in range(25)])
    for motif in (motif for motif in world.motifs if motif.name != "hub"):
        search = (
            GraphMatcher.subgraph_isomorphisms_iter
            if motif.name == "house"
            else GraphMatcher.subgraph_monomorphisms_iter
        )
        symmetries = len(list(search(GraphMatcher(motif.plant, motif.plant))))
        found = [
            len(list(search(GraphMatcher(nx.Graph(g.edge_index.T.tolist()), motif.plant)))) / symmetries for g in graphs
        ]
        assert motif.detect(view_of(graphs)).tolist() == found != [0] * 25
