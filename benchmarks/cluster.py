"""A check on a local Dask cluster of two workers, beside one process. Each has one thread.

    python benchmarks/cluster.py DATA MODEL EXPECT

The serial share is the time of the run in one process that is not spent in pieces that workers would take.
"""

import sys
import time
from unittest.mock import patch

import torch
from distributed import Client, LocalCluster

import gnnvet
from gnnvet.work import Work


def main(folder, trained, expect):
    torch.set_num_threads(1)
    model = gnnvet.load_model(trained)
    data = gnnvet.load_data(folder, model=model)

    def timed(scheduler=None):
        start = time.perf_counter()
        report = gnnvet.check(model, data, expect=expect, all_graphs=True, scheduler=scheduler)
        return time.perf_counter() - start, report.to_dict()

    pieces, depth, plain = [], [], Work.map

    def recorded(self, function, context, arguments, *more, **named):
        depth.append(start := time.perf_counter())
        results = plain(self, function, context, arguments, *more, **named)
        depth.pop()
        pieces.extend([] if depth else [(len(arguments), time.perf_counter() - start)])
        return results

    with patch.object(Work, "map", recorded):
        alone, expected = timed()
    serial = alone - sum(seconds for _, seconds in pieces)
    print(f"One process: {alone:.1f} s, of which {serial / alone:.0%} is serial.")
    for count in (2, 4, 8, 16):
        least = serial + sum(seconds / n * -(-n // count) for n, seconds in pieces if n)
        print(f"Estimate for {count} workers, with pieces of equal length: {alone / least:.2f} times as fast.")
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster, Client(cluster) as client:
        for state in ("new", "warm"):
            seconds, report = timed(client)
            print(f"Two {state} workers: {seconds:.1f} s, {alone / seconds:.2f} times as fast.", end=" ")
            print("The same report." if report == expected else "ANOTHER REPORT.")


if __name__ == "__main__":
    main(*sys.argv[1:])
