"""Runs gnnvet on a case, and holds what it says against the truth."""

import re
import time

import numpy as np
from scipy.stats import mannwhitneyu

import gnnvet
from gnnvet.arrays import cheapest
from gnnvet.graphs.facts import Codec
from gnnvet.graphs.predicates import vocabulary
from gnnvet.ilp.matching import Matcher
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.rules import Kind
from gnnvet.validation.branches import expected_relevance
from gnnvet.validation.concepts import bind
from gnnvet.validation.facets import facets
from gnnvet.validation.screening import parts
from zoo.cases import cases
from zoo.worlds import WORLDS


def run_group(only, baselines, key):
    if key[1] == "trained" and not re.search(only, f"{key[0]}/trained"):
        return []
    return [row for case in cases(*key) if re.search(only, case.name) for row in run_case(case, key[-1], baselines)]


def run_case(case, seed, baselines=True):
    """A row for each question, and one for discovery."""
    built, row = case.build(), {"case": case.name, "family": case.family, "seed": seed}
    if built is None:
        return [row | {"kind": "dropped"}]
    (model, graphs), world = built, WORLDS[case.world]()
    data, rows = gnnvet.load_data(graphs, schema=world.schema), []
    for question in case.questions:
        concept, start = gnnvet.Concept("asked", question.rule, question.supports), time.perf_counter()
        report = gnnvet.check(model, data, **{question.role: concept}, seed=seed)
        found = report["asked"]
        answer = {"kind": "verdict", "rule": question.rule, "role": question.role, "truth": sorted(question.truth)}
        answer |= {"verdict": found.verdict.value, "seconds": time.perf_counter() - start, "note": found.note}
        answer["conditions"] = [(c.verdict.value, c.effect and c.effect.value) for c in found.conditions]
        answer["discoveries"] = [discovery.rule for discovery in report.discoveries]
        rows.append(row | answer | (_baselines(model, data, concept, report, seed) if baselines else {}))
    start = time.perf_counter()
    discoveries = gnnvet.check(model, data, seed=seed).discoveries
    row |= {"kind": "discovery", "seconds": time.perf_counter() - start, "discoveries": [d.rule for d in discoveries]}
    return [*rows, row | _Judge(case, world, data, seed).judge(discoveries)]


def _baselines(model, data, concept, report, seed):
    """What relevance alone says: the paper's agreement of the rankings, and the AUC of the concept's parts."""
    try:
        relevance = gnnvet.explain(model, data, seed=seed).normalised()
    except gnnvet.InputError:
        return {"auc": None, "ranking": None}
    codec = Codec(data.graphs, data.with_classes(3 if relevance.targets.max() > 1 else 2))
    matcher = Matcher(codec.facts)
    wanted = expected_relevance(codec, matcher, [bind(concept, matcher)], relevance.targets)
    holders = np.bincount(data.graphs.node_graph, wanted.nodes) > 0
    inside = np.concatenate([holders[data.graphs.node_graph], holders[data.graphs.edge_graph]])
    scores, marked = (np.concatenate([r.nodes, r.edges])[inside] for r in (relevance, wanted))
    parts, rest = scores[marked > 0], scores[marked == 0]
    auc = mannwhitneyu(parts, rest).statistic / len(parts) / len(rest) if len(parts) and len(rest) else None
    if not report.findings.comparisons:
        report = gnnvet.check(None, data, relevance=relevance, expect=concept, seed=seed)
    agreements = [c.ranking_agreement.value for c in report.findings.comparisons if c.ranking_agreement]
    return {"auc": auc, "ranking": max(agreements, default=None)}


class _Judge:
    """A discovery is a true concept if it holds in the same graphs: of the data, and of fresh ones with any motifs.
    It is a part of one if it holds in the data's graphs when each is cut down to one match of that concept."""

    def __init__(self, case, world, data, seed):
        rng, self.case = np.random.default_rng([seed, 2]), case
        fresh = world.draw(
            rng, [[world.motifs[i] for i in rng.integers(len(world.motifs), size=2)] for _ in range(600)]
        )
        graphs = gnnvet.load_data([g.update({"y": 0}) for g in (*gnnvet.to_pyg(data), *fresh)]).graphs
        self.matcher, self.words = Matcher(Codec(graphs, data.fitted).facts), vocabulary(data.fitted)
        self.own = len(data)
        self.truths = [parse_rule(text, self.words) for text in case.uses if text != "graph_size"]

    def judge(self, discoveries):
        first = [part for discovery in discoveries[:3] for part in (discovery, *self._parts(discovery))]
        found = [any(self._same(part, text) for part in first) for text in self.case.uses]
        return {"found": found, "false": [d.rule for d in discoveries if not all(map(self._justified, self._parts(d)))]}

    def _parts(self, discovery):
        """A conjunction of concepts on separate nodes stands for each of them."""
        rule = discovery.prolog and parse_rule(discovery.rule, self.words)
        return (
            [discovery.model_copy(update={"rule": str(part)}) for part in parts(rule)]
            if rule and rule.variables
            else [discovery]
        )

    def _same(self, discovery, text):
        if discovery.prolog is None or text == "graph_size":
            return discovery.rule == text
        one, other = (self.matcher.present(parse_rule(rule, self.words)) for rule in (discovery.rule, text))
        return bool((one & other).sum() >= 0.93 * (one | other).sum())

    def _justified(self, discovery):
        read = {name for rule in self.truths for literal in rule.plain() for name in literal.attributes}
        if any(self._same(discovery, text) for text in self.case.uses):
            return True
        if discovery.prolog is None:
            return discovery.attribute in {*read, *self.case.counts} or (
                not discovery.attribute and bool(self.case.counts)
            )
        rule = facets(parse_rule(discovery.rule, self.words))[0].pattern
        if self.case.counts:
            alone = len(rule) == 1 and rule.literals[0].kind in (Kind.VALUE, Kind.EDGE)
            return alone and re.match(r"\w+", str(rule))[0] in self.case.counts
        return any(self._cut_down(facets(truth)[0].pattern).present(rule).mean() > 0.9 for truth in self.truths)

    def _cut_down(self, pattern):
        facts, matches = self.matcher.facts, self.matcher.matches(pattern, limit=1)
        kept = np.zeros(len(facts.node_values), dtype=bool)
        kept[matches.rows] = True
        if any(literal.name == "degree" for literal in pattern.literals):
            kept[facts.ends[kept[facts.ends].any(axis=1)]] = True
        kept[cheapest(facts.node_graph, np.zeros(len(kept)), 1 - matches.counts)] = True
        return Matcher(facts.without_nodes(np.flatnonzero(~kept)).take(matches.graph[matches.graph < self.own]))


def outcome(row):
    return (
        "right"
        if row["verdict"] in row["truth"]
        else "open"
        if row["verdict"] in ("inconclusive", "not_tested")
        else "wrong"
    )
