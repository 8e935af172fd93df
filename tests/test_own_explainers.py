"""Explainers that users bring, ours inside PyG, and the comparison of several."""

import numpy as np
import pytest
import torch
from planted import NITRO, SCHEMA, THIO, N, O, Planted, S, labelled, molecules
from snapshots import state
from test_explainers import Network
from torch_geometric.data import Batch
from torch_geometric.explain import (
    AttentionExplainer,
    CaptumExplainer,
    Explainer,
    Explanation,
    GNNExplainer,
    PGExplainer,
)
from torch_geometric.nn import GATConv, GraphConv

import gnnvet
from gnnvet.explainers.run import EXPLAINERS
from gnnvet.graphs.links import Links
from gnnvet.validation.subgraphs import SubGraphs, totals

GRAPHS = labelled(molecules(160), Planted())
CONFIG = {"mode": "multiclass_classification", "task_level": "graph", "return_type": "raw"}
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("algorithm", [GNNExplainer(epochs=3), PGExplainer(epochs=1), AttentionExplainer()])
def test_pygs_algorithms_leave_no_trace(algorithm):
    model = Network(GATConv)
    before = state(model), list(vars(algorithm).items())
    found = gnnvet.explain(model, GRAPHS[:3], explainer=algorithm)
    assert (found.source, found.edges.std() > 0) == (type(algorithm).__name__, True)
    assert (state(model), list(vars(algorithm).items())) == before


def test_captum_through_pyg_equals_ours_also_after_pygs_gnnexplainer():
    model, graph = Network(GraphConv), GRAPHS[0]
    ours = gnnvet.explain(
        lambda x, edge_index, batch: model(x, edge_index, batch).diff(), [graph], explainer="saliency"
    )
    Explainer(model, GNNExplainer(epochs=1), "model", CONFIG, edge_mask_type="object")(graph.x, graph.edge_index)

    def evidence(x, edge_index, batch):
        return model(x, edge_index, batch).diff() * (2 * ours[0].target - 1)

    theirs = gnnvet.explain(evidence, [graph], explainer=CaptumExplainer("Saliency"))
    np.testing.assert_allclose(theirs.edges, ours.edges, atol=1e-6)
    np.testing.assert_allclose(theirs.features, ours.features, atol=1e-6)


@pytest.mark.parametrize("name", EXPLAINERS)
def test_ours_in_pygs_explainer(name):
    model, batch = Network(GraphConv), Batch.from_data_list(GRAPHS[:3])
    options = {"epochs": 2} if name in ("gnnexplainer", "pgexplainer", "motifexplainer", "xgnn") else {}
    explainer = Explainer(
        model, gnnvet.PyGAlgorithm(name, **options), "model", CONFIG, node_mask_type="object", edge_mask_type="object"
    )
    found = explainer(batch.x, batch.edge_index, batch=batch.batch, index=1)
    plain = [type(graph)(x=graph.x, edge_index=graph.edge_index) for graph in GRAPHS[:3]]
    wanted = gnnvet.explain(model, plain, explainer=name, options=options)[1]
    np.testing.assert_allclose(found.node_mask[batch.batch == 1, 0], wanted.nodes, atol=1e-6)
    np.testing.assert_allclose(found.edge_mask[batch.batch[batch.edge_index[0]] == 1], wanted.edges, atol=1e-6)
    assert not found.node_mask[batch.batch != 1].any()


def bonds(graph, first, second):
    ends = graph.x[graph.edge_index].argmax(dim=2).sort(dim=0).values.T
    return (ends == torch.tensor(sorted((first, second)))).all(dim=1) * graph.edge_attr[:, 1]


def nitro_edges(model, graph):
    return Explanation(edge_mask=bonds(graph, N, O))


def thio_edges(model, graph, target):
    return {"edge_mask": bonds(graph, 0, S) * target}


KINDS = {
    "edges": lambda g: nitro_edges(None, g),
    "walks": lambda g: {"walks": {(a, a, b): 1 for a, b in g.edge_index[:, bonds(g, N, O) > 0].T.tolist()}},
    "attributes": lambda g: Explanation(node_mask=torch.eye(5)[[N]]),
}


@pytest.mark.parametrize("kind", KINDS)
def test_relevance_of_any_kind_reaches_the_rules_and_the_report(kind):
    found = gnnvet.check(None, GRAPHS, schema=SCHEMA, relevance=list(map(KINDS[kind], GRAPHS))).findings
    best = next(rules for rules in found.rules if rules.supports == "active").rules[0].rule
    assert (best == "element(A, n)") if kind == "attributes" else ("double" in best and ", o)" in best)
    shown = {share.name for own in found.highlights for share in (*own.attributes, *own.walks)}
    assert shown == {"edges": set(), "walks": {"n → o", "o → n"}, "attributes": {"element n"}}[kind]


def test_a_subgraph_has_the_walks_that_stay_inside_it():
    graphs = gnnvet.load_data(GRAPHS[:1]).graphs
    walks = {(0, 1, 0): 1, (1, 2): 0.5, (2, 1, 0, 3): 0.25, (0, 1, 2, 3, 4): 0.125}
    relevance = gnnvet.explain(Planted(), GRAPHS[:1], explainer=lambda model, graph: {"walks": walks})
    nodes = np.array([[0, -1, -1, -1], [0, 1, -1, -1], [0, 1, 2, -1], [0, 1, 2, 3]])
    subgraphs = SubGraphs(np.zeros(4, dtype=int), nodes, np.full((4, 6), -1))
    assert totals(subgraphs, relevance, Links.of(graphs)).tolist() == [0, 1, 1.5, 1.75]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"relevance": [nitro_edges(None, GRAPHS[0])]}, "1 explanations, but 160 graphs"),
        ({"relevance": [nitro_edges(None, GRAPHS[0])] * 160}, r"explanation 1 \(counting from 0\): it has"),
        ({"explainer": lambda model, graph: 1 / 0}, r"on graph 0 \(counting from 0\): ZeroDivisionError"),
        ({"explainer": lambda model, graph: graph.x}, "must be a PyG Explanation or a dict"),
        ({"explainer": lambda model, graph: {"node_mask": graph.x / 0}}, "NaN or infinity"),
        ({"explainer": 3}, "not int"),
    ],
)
def test_bad_explainers(options, says):
    with pytest.raises(gnnvet.InputError, match=says):
        gnnvet.check(Planted(), GRAPHS, schema=SCHEMA, **options)


class Weighted(Planted):
    """With weights, so that they can be randomised."""

    def __init__(self):
        super().__init__()
        self.mix = torch.nn.Linear(5, 5, bias=False)
        torch.nn.init.eye_(self.mix.weight)

    def forward(self, x, edge_index, edge_attr, batch):
        return super().forward(self.mix(x), edge_index, edge_attr, batch)


def test_the_comparison_tells_the_model_from_the_explainer(tmp_path, browser):
    explainers = [
        "occlusion",
        nitro_edges,
        "test_own_explainers:thio_edges",
        "random",
        gnnvet.PyGAlgorithm("xgnn", epochs=8),
    ]
    sound = gnnvet.check(Weighted(), GRAPHS, schema=SCHEMA, expect=NITRO, explainer=explainers)
    occlusion, nitro, thio, random, _ = sound.findings.explainers
    assert [e.wrong for e in (occlusion, nitro, thio, random)] == ["neither", "neither", "explainer", "explainer"]
    assert occlusion.faithfulness.low > 0 > random.faithfulness.low
    assert (nitro.confirmed > 0, thio.confirmed, thio.rules > 0, random.rules) == (True, 0, True, 0)
    assert (nitro.across_seeds, nitro.with_random_weights, nitro.surviving) == (1, 1, nitro.rules)
    assert (occlusion.surviving, abs(random.across_seeds) < 0.1) == (0, True)
    assert occlusion.with_others["nitro_edges"] > 0.5 > abs(occlusion.with_others["random"])
    candidates = [
        rule for found in sound.findings.prototypes if found.supports == "active" for rule in found.candidates
    ]
    assert any(all(word in rule for word in (", n)", "double", ", o)")) for rule in candidates)

    wrong = gnnvet.check(Planted(), GRAPHS, schema=SCHEMA, expect=THIO, explainer=["occlusion", thio_edges])
    assert [e.wrong for e in wrong.findings.explainers] == ["model", "both"]

    sound.save(tmp_path)
    page = browser(tmp_path / "report.html")
    assert page.locator("#explainers ~ div tr", has_text="The explainer is wrong").count() == 2
    assert page.locator("#prototypes ~ .columns svg").count() == 6
