"""Aleph (Srinivasan 2007) as the learner, through SWI-Prolog.

Only its clauses are taken from it. What they cover is worked out here, since Aleph counts the examples that it merely
stored as covered.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from gnnvet.arrays import Array
from gnnvet.errors import InputError, unknown
from gnnvet.files import write_files
from gnnvet.ilp.examples import Examples
from gnnvet.ilp.learner import Stop, Theory, union
from gnnvet.ilp.tasks import Task, aleph_files
from gnnvet.logic.rules import Kind, Literal, Rule

LEARNERS = ("embedded", "aleph")
TIME_LIMIT = 60.0
_GRACE = 60
"""Seconds that SWI-Prolog gets beyond the time limit, to load the task."""
_ADVICE = (
    "Aleph is free for academic use only, so gnnvet does not include it. Install its pack with "
    'swipl -g "pack_install(aleph)" -t halt, or set ALEPH_PL to the path of your aleph.pl'
)


class Clause(NamedTuple):
    """A rule as Prolog reads it: two variables may be one node, unless a literal or ``distinct`` pairs them."""

    literals: tuple[Literal, ...]
    distinct: tuple[tuple[str, ...], ...] = ()


class Answer(NamedTuple):
    clauses: list[Clause]
    finished: bool
    seconds: float
    """Aleph's CPU time, without loading."""


@dataclass(frozen=True)
class Aleph:
    swipl: str
    source: str
    time_limit: float
    """Seconds for each task."""

    @classmethod
    def chosen(cls, learner: str, time_limit: float = TIME_LIMIT) -> "Aleph | None":
        """None for the embedded learner. A missing Aleph is refused here, before any long work."""
        if str(learner).lower() not in LEARNERS:
            raise InputError(unknown("learner", str(learner), LEARNERS))
        if not (isinstance(time_limit, Real) and 0 < float(time_limit) <= 1e6):
            raise InputError(f"the time limit is {time_limit!r}, but must be above 0 and at most 1,000,000 seconds")
        if learner.lower() == "embedded":
            return None
        swipl, named = shutil.which("swipl"), os.environ.get("ALEPH_PL")
        if swipl is None:
            raise InputError(
                f"Aleph needs SWI-Prolog, but there is no swipl on the PATH; see swi-prolog.org. {_ADVICE}"
            )
        if named and not Path(named).expanduser().is_file():
            raise InputError(f"ALEPH_PL is {named}, which is not a file. {_ADVICE}")
        probe = [swipl, "-q", "-g", "(exists_source(library(aleph)) -> halt ; halt(1))"]
        if not named and subprocess.run(probe, stdin=subprocess.DEVNULL, capture_output=True, check=False).returncode:
            raise InputError(f"Aleph was not found. {_ADVICE}")
        return cls(swipl, str(Path(named).expanduser().resolve()) if named else "pack", float(time_limit))

    def ask(self, task: Task) -> Answer:
        """The task must have examples of both classes."""
        command = [
            self.swipl,
            "-q",
            str(Path(__file__).with_name("run_aleph.pl")),
            "--",
            self.source,
            str(self.time_limit),
        ]
        with TemporaryDirectory(prefix="gnnvet-") as folder:
            write_files(Path(folder), aleph_files(task))
            try:
                done = subprocess.run(
                    command,
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    errors="replace",
                    timeout=self.time_limit + _GRACE,
                    check=False,
                )
            except subprocess.TimeoutExpired:
                return Answer([], False, self.time_limit)
            if done.returncode == 4:
                raise InputError(f"ALEPH_PL is {self.source}, which does not define Aleph. {_ADVICE}")
            if not Path(folder, "theory.json").exists():
                raise InputError(f"Aleph failed with exit code {done.returncode}: {done.stderr.strip()[-600:]}")
            result = json.loads(Path(folder, "theory.json").read_bytes())
        clauses = [_clause(goals, task.predicates) for goals in result["clauses"] if goals]
        return Answer(clauses, result["finished"], result["seconds"])

    def learn(self, task: Task) -> Theory:
        answer, wanted = self.ask(task), np.zeros_like(task.positive)
        wanted[task.index] = task.positive[task.index]
        found = dict(reading for clause in answer.clauses for reading in readings(clause, task.examples))
        return Theory.of(list(found.items()), wanted, Stop.FINISHED if answer.finished else Stop.TIME)


def _clause(goals: Sequence[Sequence[Any]], predicates: Mapping[str, Literal]) -> Clause:
    literals, distinct = [], []
    for name, *numbers in goals:
        variables = tuple(f"V{number}" for number in numbers)
        if name == "diff":
            distinct.append(variables)
        else:
            literals.append(
                Literal(Kind.NODE, "node", variables[1:]) if name == "contains" else predicates[name].on(*variables)
            )
    return Clause(tuple(literals), tuple(distinct))


def readings(clause: Clause, examples: Examples) -> list[tuple[Rule, Array]]:
    """Rules over distinct nodes, with their covers, that together cover just what the clause does."""
    apart = [*clause.distinct, *(literal.variables for literal in clause.literals if not literal.unary)]
    covers = {}
    for names in _merges(Rule(clause.literals).variables):
        if all(names[a] != names[b] for a, b in apart):
            rule = _merged(clause, names, examples)
            covers[rule] = examples.covered(rule)
    found: list[tuple[Rule, Array]] = []
    for rule, cover in sorted(covers.items(), key=lambda item: (-item[1].sum(), len(item[0]))):
        if (cover & ~union([earlier for _, earlier in found], examples.count)).any():
            found.append((rule, cover))
    return found


def _merges(variables: Sequence[str]) -> Iterator[dict[str, str]]:
    """Every way to let some of the variables be one."""
    if not variables:
        yield {}
        return
    for names in _merges(variables[:-1]):
        for name in dict.fromkeys([variables[-1], *names.values()]):
            yield {**names, variables[-1]: name}


def _merged(clause: Clause, names: Mapping[str, str], examples: Examples) -> Rule:
    literals = list(dict.fromkeys(literal.renamed(names) for literal in clause.literals))
    if not examples.language.all_pairs:
        # In such examples a relation is a fact only where there is an edge.
        joined = {frozenset(literal.variables) for literal in literals if literal.on_edge}
        loose = {
            frozenset(lit.variables): lit for lit in literals if lit.relation and frozenset(lit.variables) not in joined
        }
        literals += [Literal(Kind.EDGE, "edge", literal.variables) for literal in loose.values()]
    described = Rule(tuple(literals)).conditions()
    bare = [literal for literal in literals if literal.variables[0] not in described.variables]
    return Rule((*described.literals, *bare)).tidy()
