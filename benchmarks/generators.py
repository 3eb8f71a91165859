"""Times the NLO generator: python benchmarks/generators.py [POINTS]"""

import resource
import sys
import time

import partonic
from partonic import Generated, Runner

PHOTON = {"extends": "isolated-photon", "generator": {"scale": 10}}
PRECISION = 0.005

partonic.fill_grid(Generated("nlo", 100), "rhic")  # compiles, if that has not happened yet

points, error, start = 25_000, 1.0, time.process_time()
while error > PRECISION:
    points *= 2
    pairs = partonic.fill_grid(Generated("nlo", points), PHOTON, runner=Runner(1)).cutflow.pairs
    error = pairs.error / pairs.sum_weights
print(
    f"Isolated photon: {pairs.sum_weights:.0f} pb ± {error:.2%} from {points:,} points in "
    f"{time.process_time() - start:.1f} CPU s, with adaptation and all shorter tries"
)

points = float(sys.argv[1]) if sys.argv[1:] else 3e7
start = time.perf_counter()
partonic.fill_grid(Generated("nlo", points), "rhic", runner=Runner(2))
seconds = time.perf_counter() - start
print(
    f"Photon + pion into the grid: {points:,.0f} points in {seconds:.0f} s on two cores, or 10⁹ in "
    f"{1e9 / points * seconds / 60:.0f} min; peak memory "
    f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
)
