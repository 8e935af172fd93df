"""Aleph as a learner, and the exported tasks. Real Aleph runs where ALEPH_PL names it; a stand-in runs everywhere."""

import os
import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from oracles import matcher_of, random_graphs
from planted import NITRO, SCHEMA, Planted, labelled, molecules

import gnnvet
from gnnvet.ilp.aleph import Aleph, Clause, readings
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.language import Language
from gnnvet.ilp.learner import Stop, union
from gnnvet.ilp.tasks import Task, aleph_files, popper_files
from gnnvet.logic.rules import Kind, Literal
from gnnvet.paper.generator import draw_positions, generate
from gnnvet.paper.profiles import PROFILES
from gnnvet.paper.sweep import Level

real_aleph = pytest.mark.skipif(not os.environ.get("ALEPH_PL"), reason="ALEPH_PL is not set")

STAND_IN = """
% Reads a task as classic Aleph does. It stores an example, and then takes the best clause of two shapes.
:- dynamic '$aleph_global'/2, body/1, seen/2.
set(_, _).
modeh(_, _).
modeb(_, Mode) :- assertz(body(Mode)).
determination(_, _).
read_all(task) :- consult('task.b'), examples('task.f', pos), examples('task.n', neg).
examples(File, Kind) :- read_file_to_terms(File, Terms, []), forall(member(relevant(E), Terms), assertz(seen(Kind, E))).
goal(Nodes, Goal) :- body(Mode), Mode =.. [Name | Types], Name \\== contains, same_length(Types, Nodes),
    Goal =.. [Name | Nodes].
shape(E, (contains(E, A), One)) :- goal([A], One).
shape(E, (contains(E, A), One, Two, Three)) :- goal([A], One), goal([A, B], Two), goal([B], Three).
count(Kind, E, Body, N) :- aggregate_all(count, (seen(Kind, E), once(Body)), N).
induce :-
    seen(pos, First), !,
    assertz('$aleph_global'(theory, theory(1, _, relevant(First), _, _))),
    aggregate_all(max(Score, (relevant(E) :- Body)),
        (shape(E, Body), count(pos, E, Body, P), count(neg, E, Body, N), Score is P - N),
        max(_, Clause)),
    assertz('$aleph_global'(theory, theory(2, _, Clause, _, _))),
    THEN.
"""


@pytest.fixture
def stand_in(prolog, tmp_path, monkeypatch):
    def install(then="true"):
        (tmp_path / "my aleph.pl").write_text(STAND_IN.replace("THEN", then))
        monkeypatch.setenv("ALEPH_PL", str(tmp_path / "my aleph.pl"))

    return install


@pytest.fixture(scope="module")
def single():
    level = Level("single", generate(draw_positions(0), PROFILES["authors"])["single"])
    return level.task(level.relevance, 0.3)


@pytest.mark.parametrize("most", [5, 20], ids=["any pair", "along edges"])
def test_a_clause_covers_here_what_it_covers_in_prolog(prolog, tmp_path, most):
    matcher, rng = matcher_of(random_graphs(0, count=25, most=most)), np.random.default_rng(0)
    examples = Examples.whole(matcher, Language.of(matcher), np.arange(25))
    task = Task(examples, np.arange(25) < 9, np.arange(25))
    names, clauses, expected = list(task.predicates), [], set()
    for number in range(60):
        picked = {
            name: rng.permutation(list("ABC"))[: len(task.predicates[name].variables)].tolist()
            for name in rng.choice(names, 3)
        }
        distinct = (("A", "C"),) * (number % 2)
        literals = [
            *(Literal(Kind.NODE, "node", (v,)) for v in "ABC"),
            *(task.predicates[n].on(*v) for n, v in picked.items()),
        ]
        goals = [f"contains(E, {v})" for v in "ABC"] + [f"{n}({', '.join(v)})" for n, v in picked.items()]
        clauses.append(f"rule({number}, E) :- {', '.join(goals + ['diff(A, C)'] * len(distinct))}.\n")
        covered = union([cover for _, cover in readings(Clause(tuple(literals), distinct), examples)], 25)
        expected |= {f"{number}-e{i}" for i in np.flatnonzero(covered)}
    files = popper_files(task) | {"clauses.pl": ":- style_check(-singleton).\n" + "".join(clauses)}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    goal = "forall((between(0, 59, R), (pos(relevant(E)) ; neg(relevant(E))), once(rule(R, E))), writeln(R-E))"
    assert set(prolog(goal, *(tmp_path / name for name in ("bk.pl", "exs.pl", "clauses.pl")))) == expected
    assert 0.1 < len(expected) / (60 * 25) < 0.9


def test_every_body_predicate_is_declared(single):
    aleph, popper = aleph_files(single), popper_files(single)
    stated = set(re.findall(r"^(\w+)\(", popper["bk.pl"], re.MULTILINE))
    assert stated == set(re.findall(r"body_pred\((\w+)", popper["bias.pl"])) >= {"contains", "diff"}
    for text, pattern in product((aleph["task.b"], aleph["task.pl"]), (r"modeb\(., (\w+)", r"relevant/1, (\w+)/")):
        assert set(re.findall(pattern, text)) == stated
    assert (aleph["task.f"].count("\n"), aleph["task.n"].count("\n")) == (8, 22)
    assert "relevance" not in aleph["task.pl"]


def test_a_stored_example_is_no_rule(stand_in, single):
    stand_in()
    single = replace(single, positive=np.isin(np.arange(30), (0, 9, 12, 13, 14)))
    theory = Aleph.chosen("aleph").learn(single)
    assert (len(theory.rules), theory.stop) == (1, Stop.FINISHED)
    assert theory.uncovered == (single.positive & ~theory.covered[0]).sum() > 0


def test_the_time_limit_keeps_the_rules_so_far(stand_in):
    stand_in(then="repeat, fail")
    level = Level("single", generate(draw_positions(0), PROFILES["authors"])["single"], Aleph.chosen("aleph", 1))
    theory = level.learn(level.relevance, 0.1)
    assert (theory.stop, len(theory.rules) > 0, theory.uncovered) == (Stop.TIME, True, 2)


def test_a_failure_is_reported(stand_in, single, tmp_path):
    stand_in(then="throw(broken)")
    with pytest.raises(gnnvet.InputError, match=r"(?s)Aleph failed.*broken"):
        Aleph.chosen("aleph").learn(single)
    (tmp_path / "my aleph.pl").write_text("fact.\n")
    with pytest.raises(gnnvet.InputError, match="does not define Aleph"):
        Aleph.chosen("aleph").learn(single)


def test_a_missing_aleph_comes_with_advice(prolog, command, monkeypatch, tmp_path):
    monkeypatch.setenv("ALEPH_PL", str(tmp_path / "aleph.pl"))
    for cause in ("not a file", "no swipl on the PATH"):
        run = command("paper", "--learner", "aleph", "--out", tmp_path)
        assert (run.code, cause in run.err, "pack_install(aleph)" in run.err) == (2, True, True)
        monkeypatch.setenv("PATH", str(tmp_path))


def check_with_aleph(**options):
    data = labelled(molecules(200), Planted())
    return gnnvet.check(Planted(), data, schema=SCHEMA, expect=NITRO, learner="aleph", **options)


def test_a_check_with_aleph_and_its_tasks(stand_in, tmp_path):
    stand_in()
    report = check_with_aleph()
    assert (report.passed, report.findings.learner) == (True, "aleph")
    (rules,) = (found.rules for found in report.findings.rules if found.branch == "B")
    assert rules[0].positives > 2 * rules[0].negatives
    report.save(tmp_path, export=["aleph", "popper"])
    assert {path.name for path in tmp_path.glob("*/*-expectations-active/*")} == {
        *("task.b", "task.f", "task.n", "task.pl"),
        *("bk.pl", "exs.pl", "bias.pl"),
    }


@real_aleph
def test_real_aleph_on_the_benchmark(single):
    theory = Aleph.chosen("aleph").learn(single)
    assert (theory.uncovered, np.any(theory.covered, axis=0).tolist()) == (0, single.positive.tolist())


@real_aleph
def test_real_aleph_in_a_check():
    report = check_with_aleph(time_limit=5, explainer="random")
    assert [found.branch for found in report.findings.rules if found.rules] == ["B"]
