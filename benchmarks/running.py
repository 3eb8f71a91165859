"""Times `partonic run` beside an earlier commit: python benchmarks/running.py FOLDER COMMIT

It runs the presets `rhic` and `rhic-event` on the Pythia training sample, and prints both
versions' scores on the held-out pairs. The earlier commit needs its own dependencies installed, and
the script needs PARTONIC_REFERENCE_DATA.
"""

import json
import sys

from rdataframe import OPTIONS, PARTONIC, race, report, timed
from samples import Samples

import partonic

PRESETS = ("rhic", "rhic-event")


def scores(timing):
    found = json.loads(timing.output)["evaluate"]["scores"]["correction"]
    return "   ".join(
        f"{target}: RMS {score['rms']:.4g}, pull width {score['pull_width']:.3f}"
        for target, score in found.items()
    )


def main(folder, commit):
    samples = Samples(folder)
    sources = {"now": samples.source(), commit: samples.source(commit)}

    def commands(events, preset):
        for name, source in sources.items():
            options = "-c", preset, "-o", samples.folder / f"run_{name}_{events.stem}", *OPTIONS
            yield ["env", f"PYTHONPATH={source}", *PARTONIC, "run", events, *options]

    for command in commands(partonic.demo_sample(), "rhic-event"):  # compiles the loops
        timed(command)
    for preset in PRESETS:
        timings = race(*commands(samples.reference / "samples/pythia_rhic_train.root", preset))
        report(preset, commit, *timings)
        for name, timing in zip(sources, timings, strict=True):
            print(f"  {name:8} {scores(timing)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
