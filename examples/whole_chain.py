"""From an ntuple to an updated fragmentation set, on the built-in sample.

    pip install ".[nlo]"
    python examples/whole_chain.py FOLDER [--fragmentation SET --fragmentation-hadrons 211]

The data are Pythia's events behind a toy detector. Without a set of your own, the set that is
updated has made-up errors. So this shows the steps, and its result means nothing for nature.
"""

import argparse
import runpy
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from illustrative_set import write_illustrative_set

DETECTOR = """extends = "rhic"

[input.branches]
Particle = "Reco"
"""
SPECTRUM = "-m model.json -x reco_z --bins 0.2,0.3,0.4,0.5,0.65,0.8"


def run(command: str) -> None:
    print(f"\n$ partonic {command}", flush=True)
    if subprocess.call([sys.executable, "-m", "partonic", *shlex.split(command), "--force"]):
        sys.exit(1)


def chain(sets: str, points: str) -> None:
    run("fit simulation.root -c rhic -o model.json")
    run(
        f"measure data.root --simulation simulation.root -c detector.toml --truth rhic {SPECTRUM} "
        "--luminosity 4 -o measured"
    )
    run(f"tabulate nlo -c rhic {SPECTRUM} -n {points} -o reco_z.table")
    # Pythia's rate is that of leading order, and about half of that at NLO. So only shapes count.
    run(f"compare reco_z.table measured/spectrum.json --shape {sets} -o compared")
    run(f"constrain reco_z.table measured/spectrum.json --shape {sets} -o constrained")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--fragmentation", help="a set with error members, by name or folder")
    parser.add_argument("--points", default="1e6", help="of the NLO calculation")
    arguments, further_options = parser.parse_known_args()
    own = arguments.fragmentation
    own = str(Path(own).resolve()) if own and Path(own).exists() else own
    practice_files = Path(__file__).resolve().with_name("smeared_ntuples.py")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    with chdir(arguments.folder):
        if not Path("data.root").exists():
            runpy.run_path(str(practice_files))
        Path("detector.toml").write_text(DETECTOR)
        prior = own or str(write_illustrative_set(Path("ILLUSTRATIVE_pions")))
        chain(shlex.join(["--fragmentation", prior, *further_options]), arguments.points)
    if not own:
        print("\nThe errors of ILLUSTRATIVE_pions are made up, and so are those of its update.")
