"""The paper's sweep with the embedded learner and with Aleph, in one run.

    python benchmarks/aleph.py path/to/aleph.pl [BENCHMARK_DIR]

BENCHMARK_DIR is kandinsky-benchmark in GNNVET_DATA by default. Times are CPU seconds; Aleph's leave out its loading.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from gnnvet.ilp.aleph import Aleph, readings
from gnnvet.ilp.learner import union
from gnnvet.logic.rules import Rule
from gnnvet.paper.benchmark import THRESHOLDS
from gnnvet.paper.files import read_benchmark
from gnnvet.paper.sweep import Level


def command_seconds(folder, **environment):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "gnnvet", "paper", folder, "--out", out]
        subprocess.run(command, stdout=subprocess.DEVNULL, env=os.environ | environment, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def embedded(benchmark):
    levels = [Level(name, subgraphs) for name, subgraphs in benchmark.items()]
    return [(level, t, level.learn(level.relevance, t)) for level in levels for t in THRESHOLDS]


def bare_length(literals):
    """A head, the conditions, and each node that has none. Neither contains nor diff is counted otherwise."""
    rule = Rule(tuple(literals))
    return 1 + len(rule.conditions()) + len(rule.variables) - len(rule.conditions().variables)


def to_reach(theory, wanted):
    """The theory's rules, best first, until they cover so many examples."""
    left, covered = list(zip(theory.rules, theory.covered, strict=True)), np.False_
    while left and covered.sum() < wanted:
        rule, cover = left.pop(int(np.argmax([(cover & ~covered).sum() for _, cover in left])))
        covered = covered | cover
        yield rule


def main():
    os.environ["ALEPH_PL"] = sys.argv[1]
    folder = Path(sys.argv[2] if sys.argv[2:] else Path(os.environ["GNNVET_DATA"], "kandinsky-benchmark"))
    aleph, benchmark = Aleph.chosen("aleph", time_limit=600), read_benchmark(folder)
    embedded(benchmark)
    start = time.process_time()
    theories = embedded(benchmark)
    ours, theirs, equal = Counter(seconds=time.process_time() - start), Counter(), Counter()
    worse = longer = 0
    for level, threshold, theory in theories:
        if (task := level.task(level.relevance, threshold)) is None:
            continue
        answer = aleph.ask(task)
        covers = [cover for clause in answer.clauses for _, cover in readings(clause, task.examples)]
        covered = union(covers, len(task.positive))
        enough = list(to_reach(theory, (covered & task.positive).sum()))
        for total, rules, cover in (
            (ours, theory.rules, level.covered(theory)),
            (theirs, answer.clauses, covered),
            (equal, enough, covered),
        ):
            total.update(rules=len(rules), literals=sum(bare_length(rule.literals) for rule in rules))
            total.update(uncovered=(task.positive & ~cover).sum(), negatives=(~task.positive & cover).sum())
        theirs.update(
            seconds=answer.seconds, written=sum(1 + len(c.literals) + len(c.distinct) for c in answer.clauses)
        )
        worse += theory.uncovered > (task.positive & ~covered).sum()
        longer += sum(bare_length(r.literals) for r in enough) > sum(bare_length(c.literals) for c in answer.clauses)
    with tempfile.TemporaryDirectory() as cache:
        first, later = (command_seconds(folder, NUMBA_CACHE_DIR=cache) for _ in range(2))

    print("| Learner | CPU s | Uncovered | Negatives | Rules | Literals |\n|---|---|---|---|---|---|")
    for name, total in (("Aleph", theirs), ("gnnvet", ours)):
        print("| {} | {seconds:.2f} | {uncovered} | {negatives} | {rules} | {literals} |".format(name, **total))
    print("| gnnvet, as far as Aleph covers | | | | {rules} | {literals} |".format(**equal))
    print(f"Aleph's clauses have {theirs['written']} literals with contains and diff.")
    print(f"Splits where gnnvet covers less: {worse}; where it needs more literals to cover as much: {longer}.")
    print(f"Learning is {theirs['seconds'] / ours['seconds']:.0f} times as fast as Aleph.")
    print(f"The whole command takes {later:.2f} s, 1/{theirs['seconds'] / later:.0f} of Aleph's learning.")
    print(f"Its first run spends another {first - later:.1f} s on compiling.")


if __name__ == "__main__":
    main()
