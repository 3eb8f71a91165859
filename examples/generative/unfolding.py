"""Z W → ℓℓ jj from a smearing back to partons, with the flow and the fully conditional GAN.

python examples/generative/samples/dibosons.py FOLDER
python examples/generative/unfolding.py FOLDER [SEED [METHOD...]]
"""

import sys
from functools import partial
from pathlib import Path

import awkward as ak
import numpy as np
from studies import COLOURS, ratio_panels, read, style, trained

import partonic

METHODS = ("flow", "gan")
TRUE, MEASURED = ("lp", "lm", "q1", "q2"), ("mlp", "mlm", "j1", "j2")
DRAWS = 10
BULK = np.linspace(0.05, 0.95, 11)
PRIME_MASS = 1300.0
SHOWN = {"leading quark pT": (0, 120), "W mass": (65, 95)}


def observables(events, particles):
    momenta = np.array([[events[f"{name}_p{axis}"] for axis in "xyz"] for name in particles])

    def mass(members):
        energy = np.linalg.norm(members, axis=1).sum(axis=0)
        return np.sqrt(energy**2 - np.sum(members.sum(axis=0) ** 2, axis=0))

    pt = np.hypot(momenta[:, 0], momenta[:, 1])
    return {
        "leading quark pT": pt[2],
        "second quark pT": pt[3],
        "lepton pT": pt[0],
        "leading quark η": np.arcsinh(momenta[2, 2] / pt[2]),
        "Z mass": mass(momenta[:2]),
        "W mass": mass(momenta[2:]),
        "ZW mass": mass(momenta),
    }


def unfolded(model, events, draws):
    rows = partonic.sample(model, ak.Array(events), draws=draws, allow_failed=True)
    return observables({field: rows[field].to_numpy() for field in rows.fields}, TRUE)


def verdict(report):
    covered = [item["coverage"]["68%"] for item in report["posteriors"].values()]
    return (
        f"{'; '.join(report['failures']) or 'passed'}. The AUC is {report['auc']:.3f}, and the "
        f"68% intervals cover {min(covered):.1%} to {max(covered):.1%}"
    )


def main(folder: Path, seed: str = "1", *methods: str) -> None:
    test, prime = read(folder / "zw_test.root"), read(folder / "zw_prime.root")
    jets = observables(test, MEASURED)
    first, second = jets["leading quark pT"], jets["second quark pT"]
    inside = (first > 40) & (first < 70) & (second > 30) & (second < 50)
    print(f"The slice holds {inside.mean():.0%} of the events")
    sliced = {name: values[inside] for name, values in test.items()}
    curves = {
        title: [observables(events, particles) for events in (sliced, test, prime)]
        for title, particles in (("partons", TRUE), ("smeared", MEASURED))
    }
    for method in methods or METHODS:
        learn = partial(
            partonic.learn_unfolding,
            folder / "zw.root",
            given_particles=MEASURED,
            particles=TRUE,
            resonances="Z=lp+lm,W=q1+q2",
            settings=partonic.LearnSettings(method=method, seed=int(seed)),
        )
        report = trained(model := folder / f"zw_{method}_{seed}.json", learn)
        print(f"{method}: {verdict(report)}")
        parts = (sliced, DRAWS), (test, 1), (prime, 1)
        curves[method] = [unfolded(model, *part) for part in parts]
    for title, (result, _, signal) in list(curves.items())[1:]:
        print(f"{title}: the largest deviation in ten bins that hold the central 90% of the slice")
        for name, truth in curves["partons"][0].items():
            counts = np.histogram(result[name], np.quantile(truth, BULK))[0]
            print(f"  {name}: {np.abs(counts / len(result[name]) / np.diff(BULK) - 1).max():.1%}")
        median = np.median(signal["ZW mass"])
        print(f"  The W′ has a median mass of {median:.0f} GeV, {median / PRIME_MASS - 1:+.1%}")
    with style():
        draw(curves, test["weight"][0], prime["weight"][0]).savefig(
            folder / "unfolding.png", dpi=80
        )


def draw(curves, test_weight, prime_weight):
    figure, grid = ratio_panels(len(SHOWN) + 1)
    masses = np.linspace(800, 1700, 31)
    for colour, (title, (sliced, test, prime)) in zip(COLOURS, curves.items(), strict=False):
        spectra = []
        for name, span in SHOWN.items():
            counts, edges = np.histogram(sliced[name], 30, span)
            spectra.append((f"{name} in the slice", counts / len(sliced[name]), edges))
        parts = (test, test_weight), (prime, prime_weight)
        mixed = sum(weight * np.histogram(item["ZW mass"], masses)[0] for item, weight in parts)
        spectra.append(("ZW mass with the W'", 1000 * mixed, masses))
        if title == "partons":
            truths = [np.where(values > 0, values, np.nan) for _, values, _ in spectra]
        for (upper, lower), (name, values, edges), truth in zip(grid, spectra, truths, strict=True):
            look = {"baseline": None, "color": colour, "linewidth": 1.4}
            upper.stairs(values, edges, label=title, **look)
            lower.stairs(values / truth, edges, **look)
            upper.set(xlim=edges[[0, -1]], ylabel="Share per bin")
            lower.set(xlabel=f"{name} [GeV]", ylabel="Ratio", ylim=(0.7, 1.3))
    upper.set(yscale="log", ylabel="σ per bin [fb]")
    lower.set_ylim(0, 2)
    grid[0, 0].legend()
    return figure


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
