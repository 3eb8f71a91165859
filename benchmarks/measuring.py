"""Times `measure` beside `grid` on the same files: python benchmarks/measuring.py FOLDER

The events are those of tests/toy_detector.py, a million to a file. It needs the extra `dask`.
"""

import json
import sys
from pathlib import Path

import uproot
from distributed import LocalCluster
from rdataframe import CORES, OPTIONS, PARTONIC, race
from samples import Samples

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from toy_detector import DETECTOR, EDGES, TRUTH, toy_events

FILES, EVENTS, BASKET = 10, 1_000_000, 50_000


def write_toy_file(path, entries, seed, tilt):
    """Tilted events stand for data, and have no truth."""
    events = toy_events(entries, seed, tilt)
    columns = {key: events[key] for key in events.fields if not (tilt and "Gen" in key)}
    with uproot.create(path, compression=uproot.ZSTD(1)) as file:
        tree = file.mktree("events", {k: v.type.content for k, v in columns.items()})
        for start in range(0, entries, BASKET):
            tree.extend({k: v[start : start + BASKET] for k, v in columns.items()})


def toy_files(samples, name, first_seed, tilt):
    def write(folder):
        folder.mkdir()
        for number in range(FILES):
            write_toy_file(folder / f"{number}.root", EVENTS, first_seed + number, tilt)

    return samples.made(name, write)


def as_toml(tables, prefix=""):
    for key, value in tables.items():
        if isinstance(value, dict):
            yield from as_toml(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key} = {json.dumps(value)}\n"


if __name__ == "__main__":
    samples = Samples(sys.argv[1])
    data, simulation = toy_files(samples, "data", 100, 0.3), toy_files(samples, "simulation", 0, 0)
    detector, truth = samples.folder / "detector.toml", samples.folder / "truth.toml"
    detector.write_text("".join(as_toml(DETECTOR)))
    truth.write_text("".join(as_toml(TRUTH)))

    def measure(files, *options):
        inputs = [
            data / files,
            "--simulation",
            simulation / files,
            "-c",
            detector,
            "--truth",
            truth,
        ]
        bins = ["-x", "hadron_pt", "--bins", ",".join(map(str, EDGES))]
        return [*PARTONIC, "measure", *inputs, *bins, "-o", samples.folder / "measured", *options]

    def grid(*options):
        inputs = [data / "*.root", simulation / "*.root", "-c", detector]
        return [*PARTONIC, "grid", *inputs, "-o", samples.folder / "grid.root", *options]

    def report(name, *options):
        ours, plain = race(measure("*.root", *options), grid(*options))
        print(f"{name:8} measure {ours}   grid {plain}   {ours.seconds / plain.seconds:.2f} times")

    report("threads", *OPTIONS)
    print(f"a tenth  measure {race(measure('0.root', *OPTIONS))[0]}")
    with LocalCluster(
        n_workers=int(CORES), threads_per_worker=1, dashboard_address="127.0.0.1:0"
    ) as cluster:
        report("Dask", "--json", "--force", "--scheduler", cluster.scheduler_address)
