"""Measures what predict refuses and passes, for docs/validity.md.

    python validation/validity.py pythia TRAIN TEST OTHER
    python validation/validity.py nlo TEST

TRAIN and TEST are independent Pythia samples with the same settings. OTHER has multi-parton
interactions if they have none, and the reverse. The tests run the same checks on fewer events.
"""

import logging
import sys
from functools import partial

import awkward as ak
import numpy as np
import variations as vary

import partonic

RUNNER = partonic.Runner(workers=1)
SAMPLES = 50
SIZES = (3, 10, 30, 100, 300, 1000, 2500)
SPECTRA = {
    "Nothing": vary.unchanged,
    "Unweighted, as data are": vary.unweighted,
    "Weights left out": vary.without_weights,
    "A photon trigger that turns on at 8 GeV": vary.photon_trigger,
    "A photon above 10 GeV": vary.photon_threshold,
    "A pion above 4 GeV": vary.hadron_threshold,
    "A jet trigger that turns on at 8 GeV": vary.jet_trigger,
    "PDFs times x^0.3, by weights": vary.harder_pdfs,
    "PDFs times x^-0.3, by dropping events": vary.softer_pdfs,
    "PDFs that differ between the beams": vary.unequal_pdfs,
}
CHIEF_MISMATCHES = {
    "Tracks, smeared by 3% and 90% efficient, and no neutral hadrons": vary.tracks,
    "Particles within an eta of 0.35": vary.narrower,
}
DETECTORS = CHIEF_MISMATCHES | {
    "Particles within 0.5": partial(vary.narrower, eta=0.5),
    "Particles within 0.7": partial(vary.narrower, eta=0.7),
    "Particles above 1 GeV": partial(vary.higher_threshold, pt=1.0),
    "Charged particles smeared by 10%, and nothing lost": vary.smeared,
}


def verdict(distance):
    return "refused" if distance["mismatch"] else "warned" if distance["differs"] else "passed"


def judged(model, events):
    """What predict says of these events, and the true bias by target in units of the resolution."""
    predicted = partonic.predict(events, model, allow_mismatch=True, runner=RUNNER)
    pairs, bias = partonic.select(events, model.analysis, runner=RUNNER), {}
    for name in model.analysis.targets:
        value, resolution = (ak.flatten(predicted[key]) for key in (name, f"{name}_err"))
        mean = partial(np.average, weights=pairs.weight.to_numpy())
        bias[name] = (
            mean((value - pairs[name]).to_numpy()) / mean(resolution.to_numpy() ** 2) ** 0.5
        )
    return predicted.attrs["distance"], bias, pairs


def bias_from_true_pt(model, events, width, rng):
    """The presets' true z uses the measured pT. This is the bias if it did not."""
    pairs = partonic.select(vary.smeared(events, rng, width), model.analysis, runner=RUNNER)
    truth = events.Particle.pt[pairs.entry, pairs.hadron_index] / events.parton_pt[pairs.entry]
    mean = partial(np.average, weights=pairs.weight.to_numpy())
    resolution = mean(model.estimator.resolution(pairs)[:, 2] ** 2) ** 0.5
    return mean(model.estimator.predict(pairs)[:, 2] - truth.to_numpy()) / resolution


def stretch(pairs, size, rng):
    """A random run of rows with about this many events. Events are independent, so it is fair."""
    starts = np.flatnonzero(np.diff(pairs.event.to_numpy(), prepend=-1, append=-1))
    first = rng.integers(max(len(starts) - size, 1))
    return pairs[starts[first] : starts[min(first + size, len(starts) - 1)]]


def refusals(estimator, pairs, size, rng, samples=SAMPLES):
    return sum(estimator.distance(stretch(pairs, size, rng)).mismatch for _ in range(samples))


def fair_samples(config, training, test, sizes, rng):
    """Each size of training is drawn five times, and meets a fifth of the samples of each size."""
    print(f"\nOf {SAMPLES} fair samples, {config} refuses; by events in training and in the sample")
    print("training", *SIZES, "whole (of 5)", sep="\t")
    for size in sizes:
        found = np.zeros(len(SIZES) + 1, dtype=int)
        for _ in range(5):
            drawn = stretch(training, size, rng)
            estimator = partonic.Correction(config).fit(drawn, drawn)
            found[:-1] += [refusals(estimator, test, n, rng, SAMPLES // 5) for n in SIZES]
            found[-1] += estimator.distance(test).mismatch
        print(size, *found, sep="\t", flush=True)


def print_row(name, model, events):
    distance, bias, pairs = judged(model, events)
    shift = distance["shift"]
    numbers = [bias["x1"], bias["z"], shift.get("x1", np.nan), shift.get("z", np.nan)]
    shown = " | ".join(f"{number:+.2f}" for number in numbers)
    unexplained = f"{distance['unexplained']:.2f} ± {distance['unexplained_error']:.2f}"
    print(f"| {name} | {shown} | {unexplained} | {verdict(distance)} |", flush=True)
    return pairs


def pythia(training, test, other):
    rng, events = np.random.default_rng(1), vary.read(test)
    model = partonic.fit(training, "rhic-event", runner=RUNNER)
    print("| Change | Bias in x1 | in z | Shift of x1 | of z | Distance | Verdict |")
    inputs = {
        name: print_row(name, model, change(events, rng))
        for name, change in (SPECTRA | DETECTORS).items()
    }
    inputs["OTHER"] = print_row("OTHER", model, other)
    print(f"\nOf {SAMPLES} samples, the whole model refuses; by events in the sample")
    print(*SIZES, sep="\t")
    for name in ("Nothing", *CHIEF_MISMATCHES, "OTHER"):
        print(*(refusals(model.estimator, inputs[name], n, rng) for n in SIZES), name, sep="\t")
    for width in (0.03, 0.1):
        bias = bias_from_true_pt(model, events, width, rng)
        print(f"Smeared by {width:.0%}, with z from the true pT: a bias in z of {bias:+.2f}")
    fair = inputs["Nothing"]
    print(f"Outside the range: {1 - model.estimator.in_range(fair).mean():.2%} of TEST")
    pairs = partonic.select(training, "rhic-event", runner=RUNNER)
    for config in ("rhic-event", "rhic"):
        fair_samples(config, pairs, fair, (100, 300, 1500), rng)


def nlo(showered):
    rng = np.random.default_rng(1)
    training, test = (partonic.Generated("nlo", 300_000, seed) for seed in (1, 2))
    model = partonic.fit(training, "rhic", runner=RUNNER)
    print("| Input | Bias in x1 | in z | Shift of x1 | of z | Distance | Verdict |")
    fair = print_row("NLO", model, test)
    # As arrays, the events do not say where they come from.
    pairs = print_row("Pythia", model, vary.read(showered))
    print(f"\nOf {SAMPLES} samples, the whole model refuses; by events in the sample")
    print(*SIZES, sep="\t")
    for name, own in (("NLO", fair), ("Pythia", pairs)):
        print(*(refusals(model.estimator, own, n, rng) for n in SIZES), name, sep="\t")
    print(f"Outside the range: {1 - model.estimator.in_range(fair).mean():.2%} of NLO rows")
    pairs = partonic.select(training, "rhic", runner=RUNNER)
    fair_samples("rhic", pairs, fair, (3000, 30_000), rng)


if __name__ == "__main__":
    logging.getLogger("partonic").setLevel(logging.ERROR)
    {"pythia": pythia, "nlo": nlo}[sys.argv[1]](*sys.argv[2:])
