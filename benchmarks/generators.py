"""Times the generators: python benchmarks/generators.py [POINTS [GENERATOR]]"""

import resource
import sys
import time

from distributed import Client

import partonic
from partonic import Generated, Runner

PHOTON = {"extends": "isolated-photon", "generator": {"scale": 10}}
PRECISION = 0.005


def time_to_precision():
    points, error, start = 25_000, 1.0, time.process_time()
    while error > PRECISION:
        points *= 2
        pairs = partonic.fill_grid(Generated("nlo", points), PHOTON, runner=Runner(1)).cutflow.pairs
        error = pairs.error / pairs.sum_weights
    print(
        f"Isolated photon: {pairs.sum_weights:.0f} pb ± {error:.2%} from {points:,} points in "
        f"{time.process_time() - start:.1f} CPU s, with adaptation and all shorter tries"
    )


def usage():
    """This process's CPU seconds and peak megabytes."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_on_cluster(points="3e7", generator="nlo"):
    points = float(points)
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client:
        start = time.perf_counter()
        grid = partonic.fill_grid(
            Generated(generator, points), "rhic", runner=Runner(scheduler=client)
        )
        minutes = (time.perf_counter() - start) / 60
        processes = {"driver and scheduler": usage()} | client.run(usage)
    pairs = grid.cutflow.pairs
    print(
        f"Photon + pion into the grid: {pairs.sum_weights:.2f} ± {pairs.error:.2f} pb from "
        f"{points:,.0f} {generator} points in {minutes:.1f} min on two Dask workers"
    )
    for name, (seconds, megabytes) in processes.items():
        print(f"  {name}: {seconds / 60:.1f} CPU min, peak memory {megabytes:.0f} MB")


if __name__ == "__main__":
    partonic.fill_grid(Generated("nlo", 100), "rhic")  # compiles, if that has not happened yet
    time_to_precision()
    time_on_cluster(*sys.argv[1:])
