"""SWI-Prolog runs the exported programs, and must cover exactly what gnnvet says."""

from collections import Counter

import numpy as np
from hypothesis import given, settings
from oracles import WORDS, matcher_of, random_graphs, rules
from planted import NITRO, SCHEMA, THIO, Planted, labelled, molecules

import gnnvet
from gnnvet.logic.parse import parse_rule
from gnnvet.logic.rules import ALIGNMENTS
from gnnvet.validation.evidence import Evidence


def assert_same_coverage(prolog, folder, findings):
    """Compares the counts in a report, for graphs and for sub-graphs, with SWI-Prolog's."""
    expected = Counter({f"{c['name']} graph": c["matches"] for c in findings["concepts"] if c["prolog"]})
    goals = [(c["name"], "graph", "graph") for c in findings["concepts"] if c["prolog"]]
    for found in findings["rules"]:
        for rule in found["rules"]:
            for side, count in (("more", rule["positives"]), ("less", rule["negatives"])):
                expected[f"{rule['name']} {side}"] = count
                goals.append((rule["name"], f"{side}('{found['source']}', '{found['supports']}')", side))
    goal = ", ".join(
        f"forall((example(G, {kind}), once('{name}'(G))), writeln('{name} {side}'))" for name, kind, side in goals
    )
    assert Counter(prolog(goal, folder / "rules.pl", folder / "facts.pl")) == +expected
    assert any(side == "more" for *_, side in goals)


def test_random_rules_cover_the_same_graphs(prolog, tmp_path):
    collected = {}

    @settings(max_examples=300)
    @given(rules("ABGV", 4))
    def collect(rule):
        collected[f"r{len(collected)}"] = rule

    collect()
    for text in (*(f"{name}(A, B), color(A, red)" for name in ALIGNMENTS), "node(A), node(B), color(C, red)"):
        collected[f"r{len(collected)}"] = parse_rule(text, WORDS)
    matcher = matcher_of(random_graphs(5, count=25))
    evidence = Evidence(matcher, collected, [], np.zeros(0))
    (tmp_path / "rules.pl").write_text(evidence.rules_program())
    (tmp_path / "facts.pl").write_text(evidence.facts_program())
    goal = "forall((between(0, 316, I), atom_concat(r, I, R), example(G, graph), once(call(R, G))), writeln(R-G))"
    expected = {f"{name}-g{i}" for name, rule in collected.items() for i in np.flatnonzero(matcher.present(rule))}
    assert set(prolog(goal, tmp_path / "rules.pl", tmp_path / "facts.pl")) == expected
    assert 0.1 < len(expected) / (300 * 25) < 0.9


def test_a_reports_counts_are_swi_prologs(prolog, tmp_path):
    report = gnnvet.check(Planted(), labelled(molecules(), Planted()), schema=SCHEMA, expect=[NITRO, THIO])
    report.save(tmp_path, facts=True)
    assert_same_coverage(prolog, tmp_path, report.to_dict())
    assert prolog("\\+ nitro(_), writeln(loaded)", tmp_path / "rules.pl") == ["loaded"]


def test_names_stay_text(prolog, tmp_path):
    odd = "o'). :- writeln(ran). % é\n\\"
    schema = gnnvet.Schema(
        nodes={"length": ["C", odd, "dynamic", "1", "-"]}, edges={"bond type": ["a b", "="]}, classes=["No", odd]
    )
    rule = "length(A, 1), 'bond type'(A, B, '='), length(B, \"{}\")".format(odd.replace("\\", "\\\\"))
    concepts = [gnnvet.Concept("atom", rule, odd), gnnvet.Concept(odd, "length(A, '-')")]
    report = gnnvet.check(Planted(), labelled(molecules(100), Planted()), schema=schema, expect=concepts)
    report.save(tmp_path, facts=True)
    goal = "aggregate_all(count, (example(G, graph), once(call(user:atom, G))), N), writeln(N)"
    assert prolog(goal, tmp_path / "rules.pl", tmp_path / "facts.pl") == ["50"] == [str(report["atom"].matches)]
