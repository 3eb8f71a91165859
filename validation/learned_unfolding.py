"""Prints the table of docs/generative-studies.md on unfolding with efficiency and fakes.

    python validation/learned_unfolding.py FOLDER RESOLUTION [TILT]

A flow learns the toy detector of the tests, and unfolds pseudo-experiments whose spectrum of
hadrons is tilted by up to 30% against the simulation's. FOLDER keeps the model for the next run.
With TILT, only that one is tried, and the prior is first reweighted to further data that have it.
"""

import sys
from pathlib import Path

import numpy as np

import partonic

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from toy_detector import DETECTOR, EDGES, TRUTH, toy_events

SIMULATED, MEASURED, EXPERIMENTS, REFERENCE = 400_000, 30_000, 20, 3_000_000


def spectrum(rows, weight="weight"):
    """The sums by bin of the hadron's pT, and their errors by events."""
    event, pt, weights = (np.asarray(rows[name]) for name in ("event", "hadron_pt", weight))
    edges = [np.arange(event.max() + 2), EDGES]
    by_event = np.histogram2d(event, pt, edges, weights=weights)[0]
    return by_event.sum(axis=0), np.linalg.norm(by_event, axis=0)


def percent(values):
    return " ".join(f"{100 * value:5.1f}" for value in values)


def main(folder, resolution, reweighted_to=None):
    model = folder / f"model_{resolution}_{reweighted_to}.json"
    if not model.exists():
        partonic.learn_unfolding(
            toy_events(SIMULATED, 0, resolution=resolution),
            model,
            columns="hadron_pt,photon_pt",
            data=reweighted_to and toy_events(SIMULATED, 100, reweighted_to, resolution),
            config=DETECTOR,
            truth=TRUTH,
        )
    for position, tilt in enumerate([reweighted_to] if reweighted_to else [-0.3, 0.0, 0.3]):
        truth = spectrum(partonic.select(toy_events(REFERENCE, 1, tilt), TRUTH))[0]
        truth *= MEASURED / REFERENCE
        found = []
        for seed in 2 + EXPERIMENTS * position + np.arange(EXPERIMENTS):
            data = toy_events(MEASURED, seed, tilt, resolution)
            rows = partonic.sample(model, data, draws=4, seed=int(seed))
            found.append([*spectrum(rows), spectrum(rows, "weight_prior_up")[0]])
        values, errors, varied = np.moveaxis(found, 1, 0)
        with_prior = np.hypot(errors, varied - values)
        print(f"Tilt {tilt:+.0%}: the total is {values.mean(axis=0).sum() / truth.sum():.3f}")
        print("  bias by bin [%]   ", percent(values.mean(axis=0) / truth - 1))
        print("  estimated bias    ", percent((values - varied).mean(axis=0) / truth))
        print("  statistical error ", percent(errors.mean(axis=0) / truth))
        for name, error in (("statistical", errors), ("with the prior", with_prior)):
            pulls = np.abs(values - truth) / error
            covered = f"{np.mean(pulls < 1):.0%} within one error, {np.mean(pulls < 2):.0%} in two"
            print(f"  {name}: {covered}", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(float, sys.argv[2:]))
