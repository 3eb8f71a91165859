"""Prints the tables of docs/generator-uncertainty.md: python validation/generator_uncertainty.py FOLDER

Models from the built-in sample are scored on Pythia with other showers, tunes and underlying
events. FOLDER keeps the samples and models, and those that it already holds are used again.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import partonic
from partonic import Generated

PRESETS = ("rhic", "rhic-event")
DIGITS = {"x1": 4, "z": 3}


@dataclass(frozen=True)
class Variation:
    label: str
    settings: tuple[str, ...]
    seeds: tuple[int, ...]
    events: int = 50_000
    """For each seed."""


def shower_scales(factor):
    return tuple(f"{shower}Shower:renormMultFac = {factor}" for shower in ("Time", "Space"))


def screening(pt0):
    """Multi-parton interactions are damped below this pT. Monash has 2.28 GeV."""
    return (f"MultipartonInteractions:pT0Ref = {pt0}",)


VARIATIONS = {
    "mpi": Variation("The default, as in training", (), (101, 102), 100_000),
    "vincia": Variation("Vincia shower", ("PartonShowers:model = 2",), (118,)),
    "more_radiation": Variation("More radiation", shower_scales(0.25), (115,)),
    "less_radiation": Variation("Less radiation", shower_scales(4), (116,)),
    "detroit": Variation("Detroit tune", ("Tune:pp = 33",), (111,)),
    "a14": Variation("A14 tune", ("Tune:pp = 21",), (117,)),
    "more_ue": Variation("More underlying event", screening(1.9), (112,)),
    "less_ue": Variation("Less underlying event", screening(2.7), (113,)),
    "no_mpi": Variation("No multi-parton interactions", ("PartonLevel:MPI = off",), (114,)),
}


def sample(folder, name):
    variation = VARIATIONS[name]
    analysis = {"extends": "rhic", "generator": {"pythia": {"settings": variation.settings}}}
    paths = [folder / f"{name}_{seed}.root" for seed in variation.seeds]
    for path, seed in zip(paths, variation.seeds, strict=True):
        if not path.exists():
            partonic.generate_events("pythia", analysis, path, points=variation.events, seed=seed)
    return paths


def model(path, inputs, preset):
    if not path.exists():
        partonic.fit(inputs, preset, path)
    return path


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def bias_and_rms(evaluation, method):
    for target, digits in DIGITS.items():
        score = evaluation.score(method, target)
        yield f"{score.bias:+.{digits}f} ± {score.bias_error:.{digits}f}".replace("-", "−")
        yield f"{score.rms:.{digits}f} ± {score.rms_error:.{digits}f}"


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    measures = [f"{measure} in {target}" for target in DIGITS for measure in ("Bias", "RMS")]
    built_in = partonic.demo_sample()
    models = {name: model(folder / f"{name}.json", built_in, name) for name in PRESETS}
    samples = {name: sample(folder, name) for name in VARIATIONS}
    for preset, path in models.items():
        header(f"`{preset}`, applied to", "Pairs", *measures)
        for name, variation in VARIATIONS.items():
            evaluation = partonic.evaluate(samples[name], path)
            row(variation.label, f"{evaluation.pairs:,}", *bias_and_rms(evaluation, path.stem))

    nlo = model(folder / "nlo.json", Generated("nlo", 1e6, seed=1), "rhic")
    methods = {"leading-order": "Formulas", "rhic": "Trained on Pythia", "nlo": "Trained at NLO"}
    header("Truth", "Method", *measures)
    for truth, inputs in (("Pythia", samples["mpi"]), ("NLO", Generated("nlo", 1e6, seed=2))):
        evaluation = partonic.evaluate(inputs, [models["rhic"], nlo])
        for method, label in methods.items():
            row(truth, label, *bias_and_rms(evaluation, method))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
