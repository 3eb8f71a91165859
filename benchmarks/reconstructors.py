"""Compares the default with the published methods.

python benchmarks/reconstructors.py closure [POINTS]    cells' closure on independent NLO events
python benchmarks/reconstructors.py speed [NTUPLE]      beside scikit-learn's 5 × 300 MLP
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import partonic
from partonic import MLP, Correction, Generated, Kernel, Linear

TARGETS = ("x1", "z")


def candidates(points):
    """Each also tunes its own penalty, width or number of epochs."""
    for cut in (1, 3):
        options = {"points": points, "min_significance": cut}
        yield from (Linear(basis=b, **options) for b in ("general", "physical", "lo-inspired"))
        yield from (Kernel(basis=b, **options) for b in ("observables", "physical"))
        yield MLP(**options)


def closure(points="4e6"):
    """The published methods are judged by their best setting on the test sample itself."""
    with tempfile.TemporaryDirectory() as folder:
        grid = Path(folder, "grid.root")
        partonic.fill_grid(Generated("nlo", float(points), seed=1), "rhic", grid)
        models = {"default": partonic.fit(Generated("nlo", float(points), seed=1), "rhic")}
        for kind in ("centres", "centroids"):
            for item in candidates(kind):
                name = f"{item.method}, {kind}, {item.min_significance}σ"
                models[name] = partonic.fit(grid, "rhic", method=item)
    evaluation = partonic.evaluate(Generated("nlo", float(points) / 2, seed=2), [*models.values()])
    for name, method in zip(["leading-order", *models], evaluation.methods, strict=True):
        found = [evaluation.closure(method, target) for target in TARGETS]
        both = zip(TARGETS, found, strict=True)
        print(f"{name:40}", *(f"{t} {c.rms:.4f} ± {c.rms_error:.4f}" for t, c in both), sep="  ")


def timed(function, *arguments, **options):
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def speed(ntuple=None):
    """Arrays in memory, all three targets, and an impatient stopping rule that favours the MLP."""
    analysis = partonic.load_analysis("rhic")
    pairs = partonic.select(ntuple or partonic.demo_sample(), analysis)
    X, y = (
        np.array([pairs[n] for n in names]).T for names in (analysis.observables, analysis.targets)
    )
    weight, many = np.asarray(pairs.weight), np.resize(X, (500_000, X.shape[1]))
    ours, theirs = (
        Correction(analysis),
        MLPRegressor(
            hidden_layer_sizes=(300,) * 5, random_state=0, early_stopping=True, n_iter_no_change=2
        ),
    )
    Correction(analysis).fit(X[:100], y[:100]).predict(X)  # loads the compiled loops
    scaler = StandardScaler().fit(X)
    scaled = scaler.transform(X), StandardScaler().fit_transform(y), weight / weight.mean()
    times = {
        f"Fit {len(X):,} pairs": (timed(ours.fit, X, y, weight), timed(theirs.fit, *scaled)),
        f"Predict {len(many):,} pairs": (
            timed(ours.predict, many),
            timed(theirs.predict, scaler.transform(many)),
        ),
    }
    for job, (own, other) in times.items():
        print(f"{job}: {own:.3g} s against {other:.3g} s, {other / own:.0f} times as fast")
    print(f"The MLP took {theirs.n_iter_} epochs")


if __name__ == "__main__":
    {"closure": closure, "speed": speed}[sys.argv[1]](*sys.argv[2:])
