"""Prints the tables of docs/generator-uncertainty.md, and the accuracy on Pythia events.

    python validation/generator_uncertainty.py FOLDER

Models from the built-in sample are scored on Pythia with other showers, tunes and underlying
events. FOLDER keeps the samples and models, and those that it already holds are used again. It
also gets the README's figure, in report/plots, and tests/pipeline/independent_pairs.npz.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import partonic
from partonic import Generated
from partonic.histograms.sums import Sums

PRESETS = ("rhic", "rhic-event")
DIGITS = {"x1": 4, "z": 3}
MEASURES = ["Bias in x1", "RMS in x1", "68% in x1", "Bias in z", "RMS in z"]
NLO_POINTS = 5e5


@dataclass(frozen=True)
class Variation:
    label: str
    settings: tuple[str, ...]
    events_by_seed: dict[int, float]


def shower_scales(factor):
    return tuple(f"{shower}Shower:renormMultFac = {factor}" for shower in ("Time", "Space"))


def screening(pt0):
    """Multi-parton interactions are damped below this pT. Monash has 2.28 GeV."""
    return (f"MultipartonInteractions:pT0Ref = {pt0}",)


VARIATIONS = {
    "mpi": Variation("The default, as in training", (), {101: 1e5, 102: 6e4, 103: 1e5, 104: 2.5e5}),
    "vincia": Variation("Vincia shower", ("PartonShowers:model = 2",), {118: 2e4}),
    "more_radiation": Variation("More radiation", shower_scales(0.25), {115: 3e4}),
    "less_radiation": Variation("Less radiation", shower_scales(4), {116: 3e4}),
    "detroit": Variation("Detroit tune", ("Tune:pp = 33",), {111: 3e4}),
    "a14": Variation("A14 tune", ("Tune:pp = 21",), {117: 3e4}),
    "more_ue": Variation("More underlying event", screening(1.9), {112: 3e4}),
    "less_ue": Variation("Less underlying event", screening(2.7), {113: 3e4}),
    "no_mpi": Variation("No multi-parton interactions", ("PartonLevel:MPI = off",), {114: 5e4}),
}


def sample(folder, name):
    variation = VARIATIONS[name]
    analysis = {"extends": "rhic", "generator": {"pythia": {"settings": variation.settings}}}
    paths = []
    for seed, events in variation.events_by_seed.items():
        paths.append(path := folder / f"{name}_{seed}.root")
        if not path.exists():
            partonic.generate_events("pythia", analysis, path, points=events, seed=seed)
    return paths


def trained(path, inputs, preset):
    if not path.exists():
        partonic.fit(inputs, preset, path)
    return partonic.load_model(path)


def bias_and_rms(model, pairs):
    """From the estimator itself, which does not refuse events unlike those of its training."""
    predicted = dict(zip(model.analysis.targets, model.estimator.predict(pairs).T, strict=True))
    weight = np.asarray(pairs.weight)
    for target, digits in DIGITS.items():
        residual = predicted[target] - np.asarray(pairs[target])
        sums = Sums.fill(np.asarray(pairs.event), weight, [residual, residual**2])
        (bias, bias_error), (mse, mse_error) = sums.mean(0), sums.mean(1)
        yield f"{bias:+.{digits}f} ± {bias_error:.{digits}f}".replace("-", "−")
        yield f"{mse**0.5:.{digits}f} ± {mse_error / (2 * mse**0.5):.{digits}f}"
        if target == "x1":  # a few pairs far in the tail make its RMS noisy
            order = np.argsort(abs(residual))
            share = np.cumsum(weight[order]) / weight.sum()
            yield (
                f"{abs(residual[order][np.argmax(share >= 0.68)]):.4f}" if weight.min() > 0 else "–"
            )


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def print_variations(models, pairs):
    for preset in PRESETS:
        header(f"`{preset}`, applied to", "Pairs", *MEASURES)
        for name, variation in VARIATIONS.items():
            own = pairs[name]
            row(variation.label, f"{len(own):,}", *bias_and_rms(models[preset], own))


def print_methods(title, models, pairs):
    header(title, *MEASURES)
    for name, model in models.items():
        row(name, *bias_and_rms(model, pairs))


def store_for_the_tests(path, model, pairs):
    """Half precision moves the scores by far less than their errors."""
    columns = {name: np.asarray(pairs[name], np.float16) for name in model.analysis.observables}
    others = {name: np.asarray(pairs[name], np.float32) for name in ("z", "weight")}
    np.savez_compressed(path, **columns, **others)


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    built_in = partonic.demo_sample()
    samples = {name: sample(folder, name) for name in VARIATIONS}
    pairs = {name: partonic.select(paths, "rhic-event") for name, paths in samples.items()}
    models = {name: trained(folder / f"{name}.json", built_in, name) for name in PRESETS}
    print_variations(models, pairs)
    store_for_the_tests(folder / "independent_pairs.npz", models["rhic-event"], pairs["mpi"])
    partonic.evaluate(samples["mpi"], folder / "rhic-event.json", folder / "report", force=True)

    both = {
        "leading-order": partonic.fit(built_in, "rhic", method="leading-order"),
        "rhic": models["rhic"],
        "rhic at NLO": trained(folder / "nlo.json", Generated("nlo", NLO_POINTS, seed=1), "rhic"),
    }
    without = trained(folder / "no_mpi.json", samples["no_mpi"], "rhic-event")
    with_sums = {"rhic-event": models["rhic-event"], "rhic-event without MPI": without}
    print_methods("On Pythia events", both | with_sums, pairs["mpi"])
    fixed_order = partonic.select(Generated("nlo", NLO_POINTS, seed=2), "rhic")
    print_methods("On NLO events", both, fixed_order)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
