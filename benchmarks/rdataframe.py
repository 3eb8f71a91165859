"""Times whole processes beside RDataFrame: python benchmarks/rdataframe.py FOLDER [CASE...]

It needs ROOT with its compiler on the PATH, PARTONIC_REFERENCE_DATA, and 10 GB in FOLDER.
Each figure is the median of REPEATS runs.
"""

import json
import math
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from statistics import median_low

import awkward as ak
import uproot
from agreement import check_same_grid
from samples import PEERS, Samples

CORES = "2"
REPEATS = int(os.environ.get("REPEATS", "3"))
PARTONIC = [sys.executable, "-m", "partonic"]
# A small process in between, since a child's peak memory starts from its parent's.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.check_call(sys.argv[1:])
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print("", time.perf_counter() - start, peak, file=sys.stderr)
"""
OPTIONS = ["--json", "--force", "--workers", CORES]


@dataclass(frozen=True, order=True)
class Timing:
    seconds: float
    megabytes: float
    output: str

    def __str__(self):
        return f"{self.seconds:6.1f} s {self.megabytes:5.0f} MB"


def timed(command):
    done = subprocess.run(
        [sys.executable, "-c", STOPWATCH, *command], capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return Timing(seconds, kilobytes / 1024, done.stdout)


def race(*commands):
    """Each one's median, of runs that are taken in turns."""
    rounds = [[timed(command) for command in commands] for _ in range(REPEATS)]
    return [median_low(timings) for timings in zip(*rounds, strict=True)]


def report(name, peer, ours, theirs):
    ratio = theirs.seconds / ours.seconds
    print(
        f"{name:13} partonic {ours}   {peer:10} {theirs}   {ratio:5.2f} times as fast", flush=True
    )


def check(ours, theirs):
    found, (pairs, weight) = json.loads(ours.output), theirs.output.split()[-2:]
    if found["pairs"] != int(pairs) or not math.isclose(
        found["sum_weights"], float(weight), rel_tol=1e-8
    ):
        sys.exit(f"{found['pairs']} pairs of {found['sum_weights']}, against {pairs} of {weight}")


def grid(samples, name):
    program, make = samples.cases()[name]
    inputs = make()
    ours_file, their_file = (samples.folder / own for own in ("grid.root", "peer.root"))
    peers = {"bare": [samples.program(program), CORES, *inputs]}
    if program == "rdataframe_peer":
        peers["same job"] = [samples.program("whole_grid"), CORES, their_file, *inputs]
    for path in inputs:  # into the page cache
        shutil.copyfile(path, os.devnull)
    command = [*PARTONIC, "grid", *inputs, "-c", "rhic", "-o", ours_file, *OPTIONS]
    ours, *others = race(command, *peers.values())
    for peer, theirs in zip(peers, others, strict=True):
        check(ours, theirs)
        report(name, peer, ours, theirs)
    if "same job" in peers:
        check_same_grid(ours_file, their_file)


def columnar(samples):
    inputs = samples.cases()["copies"][1]()
    command = [*PARTONIC, "grid", *inputs, "-c", "rhic", "-o", samples.folder / "grid.root"]
    ours, theirs = race([*command, *OPTIONS], [sys.executable, PEERS / "columnar.py", *inputs])
    check(ours, theirs)
    report("copies", "awkward", ours, theirs)


def predict(samples):
    model, inputs = samples.model(), samples.cases()["one-file"][1]()
    paths = [samples.folder / name for name in ("friend.root", "snapshot.root")]
    ours, theirs = race(
        [*PARTONIC, "predict", *inputs, "-m", model, "-o", paths[0], *OPTIONS],
        [samples.program("snapshot"), CORES, paths[1], *inputs],
    )
    # With threads, Snapshot shuffles the entries, so only sums can be compared.
    sums = [
        sum(ak.sum(part.Pair_z) for part in uproot.iterate({path: "partonic"}, ["Pair_z"]))
        for path in paths
    ]
    if not math.isclose(*sums, rel_tol=1e-9):
        sys.exit(f"the predictions of z sum to {sums}")
    report("predict", "RDataFrame", ours, theirs)


def scaling(samples):
    model, output = samples.model(), samples.folder / "scaling"
    files = samples.cases()["copies"][1]()
    for command in (["grid", "-c", "rhic"], ["fit", "-c", "rhic"], ["predict", "-m", model]):
        small, large = race(
            *(
                [
                    *PARTONIC,
                    *command,
                    *files[:copies],
                    *OPTIONS,
                    "-o",
                    f"{output}-{command[0]}",
                ]
                for copies in (20, 200)
            )
        )
        print(f"{command[0]:13} 20 files {small}   200 files  {large}", flush=True)
    print(f"{'--help':13} {race([*PARTONIC, '--help'])[0].seconds:.2f} s")


if __name__ == "__main__":
    samples = Samples(sys.argv[1])
    others = {"columnar": columnar, "predict": predict, "scaling": scaling}
    for name in sys.argv[2:] or [*samples.cases(), *others]:
        others[name](samples) if name in others else grid(samples, name)
