"""Whether the intervals of a check hold the true effect as often as they say.

    PYTHONPATH=benchmarks python -m zoo.coverage [REPEATS]

The model adds a gain to its probability where a graph holds the concept. The gain depends on the number of nodes, which
no edit changes, so the true effect is its mean over all graphs of the world that hold the concept.
"""

import sys

import numpy as np
import torch

import gnnvet
from zoo.cases import has
from zoo.models import Fixed
from zoo.worlds import tissue, view_of

GAINS = {
    "equal, 0.06": lambda sizes: 0.06 + 0 * sizes,
    "spread, 0 to 0.6": lambda sizes: (sizes - 18) / 25,
    "rare, 0.7 in one graph of eight": lambda sizes: 0.7 * (sizes % 8 == 0),
}


def coverage(gain, graphs, repeats):
    """The shares of checks whose lower bound, and whose upper bound, holds."""
    world = tissue()
    motif = world["large"]
    population = world.sample(np.random.default_rng(0), (motif,), ((0,), (1,)), 4000)
    view = view_of(population)
    truth = float(gain(view.sizes)[motif.detect(view) > 0].mean())

    def logic(view):
        probability = 0.2 + gain(view.sizes) * has(motif)(view)
        return torch.stack([1 - probability, probability], dim=1)

    held = []
    for seed in range(repeats):
        sample = [population[i] for i in np.random.default_rng(seed).integers(len(population), size=graphs)]
        report = gnnvet.check(
            Fixed(logic),
            sample,
            schema=world.schema,
            expect=gnnvet.Concept("c", motif.rule, 1),
            explainer=[],
            seed=seed,
        )
        held.append((report["c"].effect.low <= truth + 1e-4, truth - 1e-4 <= report["c"].effect.high))
    return np.mean(held, axis=0)


if __name__ == "__main__":
    print("| Gain | Graphs | Lower bound holds | Upper bound holds |\n|---|---|---|---|")
    for name, gain in GAINS.items():
        for graphs in (60, 600):
            shares = coverage(gain, graphs, int(sys.argv[1]) if sys.argv[1:] else 100)
            print(f"| {name} | {graphs} | {shares[0]:.0%} | {shares[1]:.0%} |", flush=True)
