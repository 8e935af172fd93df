"""Every explainer on Kandinsky symmetry and on Mutagenicity: AUC against the ground truth, confirmed rules, time.

python benchmarks/explainer_table.py MUTAGENICITY [SEED]
"""

import sys
from pathlib import Path

from explainers import timed
from marks import auc, marked_mutagens, mirror_pairs

import gnnvet
from gnnvet.datasets.kandinsky.figures import as_dataset
from gnnvet.datasets.kandinsky.generate import generate
from gnnvet.explainers.run import EXPLAINERS

EXAMPLES = Path(__file__).parent.parent / "examples"


def table(dataset, graphs, marks, example, arch, seed):
    model = gnnvet.train(dataset, arch=arch, seed=seed)
    seconds, report = timed(
        gnnvet.check, model, dataset, expect=EXAMPLES / example / "expect.toml", explainer=EXPLAINERS, seed=seed
    )
    report.save(f"out/explainers/{example}")
    print(f"{example}: accuracy {model.scores['test']:.1%}, {report.outcome}, {seconds:.0f} s; {len(graphs)} graphs")
    for found in report.findings.explainers:
        seconds, relevance = timed(gnnvet.explain, model, graphs, explainer=found.source, seed=seed)
        cells = (f"{auc(relevance.edges, marks):.2f}", f"{found.confirmed} of {found.rules}", f"{seconds:.1f}")
        print(f"| `{found.source}` | {' | '.join(cells)} |", flush=True)


def main(mutagenicity, seed=0):
    figures = as_dataset(generate("symmetry", 1000, seed=int(seed)), gnnvet.Schema(), "symmetry")
    table(figures, *mirror_pairs(figures), "kandinsky", "gine", int(seed))
    molecules = gnnvet.load_data(mutagenicity, schema=EXAMPLES / "mutagenicity/schema.toml")
    table(molecules, *marked_mutagens(mutagenicity, molecules.schema), "mutagenicity", "gcn", int(seed))


if __name__ == "__main__":
    main(*sys.argv[1:])
