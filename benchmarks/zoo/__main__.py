"""How often gnnvet is right. Molecules need GNNVET_DATA.

PYTHONPATH=benchmarks python -m zoo --seeds 0 1 [--only REGEX] [--rows FILE]
"""

import argparse
import json
import os
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from zoo.cases import groups
from zoo.scoring import outcome, run_group
from zoo.worlds import WORLDS


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.1%})"


def baseline(rows, key):
    """A threshold on a score can only say used or unused. It gets the threshold that suits it best in hindsight."""
    scores = np.array([-np.inf if row[key] is None else row[key] for row in rows])
    used, unused = (np.array([verdict in row["truth"] for row in rows]) for verdict in ("used", "unused"))
    cut = max(np.unique(scores[np.isfinite(scores)]), key=lambda cut: np.where(scores >= cut, used, unused).sum())
    right, known = np.where(scores >= cut, used, unused), np.isfinite(scores)
    counts = ((right & known).sum(), (~right & known).sum(), (~known).sum())
    return [*(share(n, len(rows)) for n in counts), share((unused & (scores >= cut)).sum(), unused.sum())]


def report(rows, baselines):
    verdicts, found = ([row for row in rows if row["kind"] == kind] for kind in ("verdict", "discovery"))
    for row in verdicts:
        if outcome(row) != "right":
            print(
                outcome(row),
                row["seed"],
                row["case"],
                row["role"],
                row["rule"],
                row["truth"],
                row["verdict"],
                row["conditions"],
                row["discoveries"],
            )
    for row in found:
        if not all(row["found"]) or row["false"]:
            print(
                "false" if row["false"] else "missed",
                row["seed"],
                row["case"],
                row["found"],
                row["discoveries"],
                row["false"],
            )
    print("\n| Verdict from | Right | Wrong | Open | Unused, called used |\n|---|---|---|---|---|")
    counts, unused = Counter(map(outcome, verdicts)), [row for row in verdicts if "unused" in row["truth"]]
    cells = [share(counts[kind], len(verdicts)) for kind in ("right", "wrong", "open")]
    print(
        "| gnnvet |", " | ".join(cells), "|", share(sum(row["verdict"] == "used" for row in unused), len(unused)), "|"
    )
    for name, key in (("The ranking alone", "ranking"), ("Relevance AUC alone", "auc")) * baselines:
        print(f"| {name} |", " | ".join(baseline(verdicts, key)), "|")
    by_family = defaultdict(Counter)
    for row in verdicts:
        by_family[row["family"]].update([outcome(row), "all"])
    print("\nRight, by family:", "; ".join(f"{name} {c['right']}/{c['all']}" for name, c in by_family.items()))
    hits = list(chain.from_iterable(row["found"] for row in found))
    print("True concepts among the first three discoveries:", share(sum(hits), len(hits)))
    print("Checks that confirm an unused concept:", share(sum(bool(row["false"]) for row in found), len(found)))
    print("Models dropped, as their behaviour could not be established:", sum(row["kind"] == "dropped" for row in rows))
    print(f"Median check: {np.median([row['seconds'] for row in verdicts + found]):.1f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--only", default="", help="a pattern for the names of the cases")
    parser.add_argument("--rows", type=Path, help="a file for every result, as JSON")
    parser.add_argument("--baselines", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    worlds = [name for name in WORLDS if name != "molecules" or "GNNVET_DATA" in os.environ]
    keys = sorted((key for seed in options.seeds for key in groups(seed, worlds)), key=lambda key: key[1])
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_workers=len(os.sched_getaffinity(0))) as pool:
        rows = list(chain.from_iterable(pool.map(partial(run_group, options.only, options.baselines), keys)))
    if options.rows:
        options.rows.write_text(json.dumps(rows, indent=1))
    report(rows, options.baselines)


if __name__ == "__main__":
    main()
