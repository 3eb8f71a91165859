"""Times 10⁶ draws from a flow beside an earlier commit: python benchmarks/drawing.py FOLDER COMMIT

The flow has the six quarks of t t̄. The earlier commit trains it, so that both can read it, and
needs its own dependencies installed. The script needs PARTONIC_REFERENCE_DATA, and 2 GB in FOLDER.
Each figure is the median of REPEATS runs.
"""

import sys

import numpy as np
import uproot
from rdataframe import OPTIONS, PARTONIC, race, report, timed
from samples import Samples

PARTICLES = (
    "q1=Particle[-6],q2=Particle[-5],b=Particle[-4]:4.7,"
    "q3=Particle[-3],q4=Particle[-2],bbar=Particle[-1]:4.7"
)
RESONANCES = "Wp=q1+q2,Wm=q3+q4,top=b+Wp,antitop=bbar+Wm"
COMPARED_ROWS = 100_000


def first_rows(path):
    with uproot.open(path) as file:
        columns = file["events"].arrays(entry_stop=COMPARED_ROWS, library="np")
    return np.array([columns[name] for name in sorted(columns)])


if __name__ == "__main__":
    samples, commit = Samples(sys.argv[1]), sys.argv[2]
    versions = [["env", f"PYTHONPATH={samples.source(version)}"] for version in (None, commit)]
    events = samples.reference / "samples/ttbar_hadronic_13TeV_LO.lhe.gz"
    learn = ["learn", "events", events, "--particles", PARTICLES, "--resonances", RESONANCES]
    learn = [*versions[1], *PARTONIC, *learn, "--steps", "600", "--workers", "1", "-o"]
    model = samples.made(f"flow_{commit}.json", lambda path: timed([*learn, path]))
    outputs = [samples.folder / name for name in ("draws.root", "earlier_draws.root")]

    def sample(side, count):
        options = ["-n", count, "-o", outputs[side], *OPTIONS]
        return [*versions[side], *PARTONIC, "sample", model, *options]

    timed(sample(0, "1"))  # compiles the loops
    report("10⁶ draws", commit, *race(sample(0, "1e6"), sample(1, "1e6")))
    differences = np.abs(first_rows(outputs[0]) - first_rows(outputs[1]))
    print(f"The draws differ by {np.median(differences):.1g} GeV, at most {differences.max():.1g}")
    print(f"10⁷ draws, once: {timed(sample(0, '1e7'))}")
