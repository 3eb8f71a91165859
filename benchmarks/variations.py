"""Times variations beside a plain pass and RDataFrame: python benchmarks/variations.py FOLDER

It needs what rdataframe.py needs.
"""

import json
import math
import subprocess
import sys

from rdataframe import CORES, OPTIONS, PARTONIC, race, report
from samples import Samples

FILES, TIMES = 20, 10
WEIGHTS = 'pdf = { weights = "weight * pdf", combine = "replicas" }\n'
SHIFTS = """\
energy = { up = { photon_pt = "1.01 * photon_pt" }, down = { photon_pt = "0.99 * photon_pt" } }
"""
# Prints the seconds that decoding the weights' branch alone takes, with partonic's own reader.
READING = """
import sys, time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from partonic.numeric.allocator import keep_freed_memory
from partonic.read.root.files import open_root
from partonic.read.root.tables import RootTable

def read(table, start, stop):
    with table.reader() as reader:
        reader("pdf", start, stop)

keep_freed_memory(own_process=True)
chunks = []
for path in sys.argv[2:]:
    with open_root(path) as directory:
        table = RootTable(path, directory, "events")
    chunks += [(table, *ends) for ends in pairwise(table.boundaries(["pdf"]))]
read(*chunks[0])
start = time.perf_counter()
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(read, *zip(*chunks)))
print(time.perf_counter() - start)
"""


def inputs_with_weights(samples):
    def write(folder):
        folder.mkdir()
        for path in samples.copies("tenfold", samples.pythia, FILES, TIMES):
            subprocess.check_call([samples.program("add_weights"), path, folder / path.name])

    return sorted(samples.made("weights", write).glob("*.root"))


def config(samples, name, variations):
    path = samples.folder / f"{name}.toml"
    path.write_text(f'extends = "rhic"\n[variations]\n{variations}')
    return path


def spectrum(samples, pattern, analysis):
    output = samples.folder / "spectrum.png"
    arguments = [pattern, "-c", analysis, "-x", "hadron_pt", "-o", output]
    return [*PARTONIC, "plot", "spectrum", *arguments, *OPTIONS]


def check(ours, theirs):
    [curve] = json.loads(ours.output)["curves"].values()
    expected = dict(line.split() for line in theirs.output.splitlines())
    found = {"nominal": curve["values"]}
    for name, variation in curve["variations"].items():
        for label, values in variation["members"].items():
            found[f"{name}:{int(label) - 1 if label.isdigit() else label}"] = values
    for key, total in expected.items():
        # RDataFrame rounds a shifted pT to single precision.
        if not math.isclose(sum(found[key]), float(total), rel_tol=1e-5):
            sys.exit(f"{key} sums to {sum(found[key])}, against {total}")


if __name__ == "__main__":
    samples = Samples(sys.argv[1])
    files = inputs_with_weights(samples)
    pattern, grid = files[0].with_name("*.root"), samples.folder / "grid.root"
    analyses = [
        "rhic",
        config(samples, "weights", WEIGHTS),
        config(samples, "all", WEIGHTS + SHIFTS),
    ]
    reading = float(race([sys.executable, "-c", READING, CORES, *files])[0].output)
    print(f"decoding the weights {reading:.1f} s")
    commands = {
        "plot": [spectrum(samples, pattern, analysis) for analysis in analyses[:2]],
        "grid": [[*PARTONIC, "grid", *files, "-c", c, "-o", grid, *OPTIONS] for c in analyses[:2]],
    }
    for name, both in commands.items():
        plain, varied = race(*both)
        cost = (varied.seconds - reading) / plain.seconds
        print(f"{name} plain {plain}   100 weights {varied}   {cost:.2f} times, beyond decoding")
    for pattern in ("?.root", "*.root"):
        some = sorted(files[0].parent.glob(pattern))
        ours, theirs = race(
            spectrum(samples, files[0].with_name(pattern), analyses[2]),
            [samples.program("varied"), CORES, *some],
        )
        check(ours, theirs)
        report(f"{len(some)} files", "RDataFrame", ours, theirs)
    [small] = race(spectrum(samples, files[0].with_name("[01].root"), analyses[2]))
    print(f"{'2 files':13} partonic {small}")
