"""Posteriors of x1, x2 and z for photon + pion pairs, and their coverage on independent events.

partonic generate pythia -c rhic -n 2.5e5 --seed 104 -o test.root
python examples/generative/photon_pion.py FOLDER data/pythia_rhic_demo.root test.root
"""

import sys
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np
import uproot
from studies import trained

import partonic

INTERVALS = {"68%": ("q16", "q84"), "95%": ("q025", "q975")}


def main(folder: Path, train: str, test: str) -> None:
    model, friend = folder / "photon_pion.json", folder / "photon_pion_quantiles.root"
    trained(model, partial(partonic.learn_unfolding, train, config="rhic"))
    partonic.write_quantiles(model, friend, test, allow_failed=True, force=True)
    pairs = partonic.select(test, "rhic")
    with uproot.open(friend) as file:
        quantiles = file["partonic"].arrays()
    for target in ("x1", "x2", "z"):
        for level, ends in INTERVALS.items():
            lower, upper = (ak.flatten(quantiles[f"Pair_{target}_{end}"]) for end in ends)
            covered = np.average(
                (lower < pairs[target]) & (pairs[target] < upper), weights=pairs.weight
            )
            print(f"{target}: the {level} interval covers {covered:.1%} of {len(pairs):,} pairs")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
