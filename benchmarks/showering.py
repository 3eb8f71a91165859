"""Times Pythia beside earlier commits: python benchmarks/showering.py FOLDER EVENTS COMMIT...

Each version makes REPEATS `rhic` samples with multi-parton interactions, in turns and on one
worker. The figure is the effective number of events, (Σw)²/Σw² of the selected pairs summed by
event, per CPU second of the whole command. Then the spectra are compared with each commit's and
with those of the built-in sample. An earlier commit needs its own dependencies installed, and the
script needs PARTONIC_REFERENCE_DATA.
"""

import os
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from rdataframe import REPEATS
from samples import Samples
from scipy.stats import chi2

import partonic
from partonic import Variable

# It stores the same particles as the built-in sample, which matters for the isolation.
ANALYSIS = """extends = "rhic"
[generator.pythia]
settings = ["PartonLevel:MPI = on"]
particle_pt_min = 0.2
particle_eta_max = 1.2
"""
SPECTRA = {
    "photon pT": Variable("photon_pt", [5, 6, 7, 8, 10, 12, 15]),
    "hadron pT": Variable("hadron_pt", [2, 2.3, 2.7, 3.2, 4, 5, 7, 30]),
    "z": Variable("z", [0, 0.25, 0.32, 0.4, 0.5, 0.65, 3]),
    "Δφ": Variable("delta_phi(photon_phi, hadron_phi)", [2, 2.5, 2.75, 2.9, 3, 3.08, 3.15]),
    "other particles' pT": Variable("total", [0, 6, 8, 10, 13, 17, 100]),
    "multiplicity": Variable("multiplicity", [0, 8.5, 12.5, 16.5, 22.5, 200]),
}


def cpu_seconds(source, *arguments):
    before = sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, "-m", "partonic", "generate", "pythia", *map(str, arguments)],
        env=os.environ | {"PYTHONPATH": str(source)},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return sum(os.times()[2:4]) - before


def pairs_of(files):
    return partonic.fill_grid(files, "rhic").cutflow.pairs


def effective_events(files):
    pairs = pairs_of(files)
    return pairs.sum_weights**2 / pairs.variance


def agreement(one, other):
    """Of two independent spectra, with the correlations between their bins."""
    difference = one.values - other.values
    covariance = one.covariance["statistical"] + other.covariance["statistical"]
    value = difference @ np.linalg.solve(covariance, difference)
    return f"χ² = {value:.1f} / {len(difference)}, p = {chi2.sf(value, len(difference)):.2f}"


def compare(samples):
    spectra = {}
    for name, files in samples.items():
        pairs = pairs_of(files)
        print(f"{name}: {pairs.sum_weights:.0f} ± {pairs.error:.0f} pb")
        spectra[name] = partonic.fill_spectra(files, "rhic-event", SPECTRA)
    ours = spectra.pop("checkout")
    for name, theirs in spectra.items():
        for key in SPECTRA:
            print(f"{key} against {name}: {agreement(ours[key], theirs[key])}")


def main(folder, events, *commits):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (analysis := folder / "analysis.toml").write_text(ANALYSIS)
    source_of = Samples(folder).source
    sources = {"checkout": source_of()} | {name: source_of(name) for name in commits}
    samples, rates, seconds = ({name: [] for name in sources} for _ in range(3))
    seed = 200  # no two runs share a seed, nor does one with the built-in sample
    for source in sources.values():  # compiles, if that has not happened yet
        cpu_seconds(source, "-c", analysis, "-n", 100, "-o", folder / "trial.root", "--force")
    for _ in range(REPEATS):
        for name, source in sources.items():
            seed += 1
            path = folder / f"{name}_{seed}.root"
            options = "-n", events, "--seed", seed, "--workers", 1, "-o", path, "--force"
            spent = cpu_seconds(source, "-c", analysis, *options)
            effective = effective_events(path)
            print(f"{name}: {effective:.0f} effective events in {spent:.1f} CPU s", flush=True)
            samples[name].append(path)
            seconds[name].append(spent)
            rates[name].append(effective / spent)
    for name in sources:
        # A rare heavy event lowers the figure, and the median of short runs tends to miss it.
        pooled = effective_events(samples[name]) / sum(seconds[name])
        print(f"{name}: median {statistics.median(rates[name]):.1f}, pooled {pooled:.1f} per CPU s")
    for name in commits:
        ratio = statistics.median(rates["checkout"]) / statistics.median(rates[name])
        print(f"The median is {ratio:.2f} times that of {name}")
    compare(samples | {"built-in sample": partonic.demo_sample()})


if __name__ == "__main__":
    main(*sys.argv[1:])
