"""Three differences, with the flow and the subtraction GAN, beside bin-by-bin subtraction.

python examples/generative/samples/differences.py FOLDER
python examples/generative/subtraction.py FOLDER

An error is the RMS over 50 bins of (result − reference) / (the bin-by-bin standard error), after
the known noise of the reference and of the generated events is taken out.
"""

import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from studies import COLOURS, ratio_panels, read, style, trained

import partonic

EVENTS = 3_000_000
BINS = 50
METHODS = ("flow", "gan")


class Case(NamedTuple):
    samples: tuple[str, ...]
    """The base, and what is subtracted from it."""
    ranges: dict[str, tuple[float, float]]


CASES = {
    "toy": Case(("toy_base", "toy_subtracted"), {"x": (10, 200)}),
    "dilepton": Case(
        ("dilepton_base", "dilepton_subtracted"),
        {"electron_energy": (10, 310), "electron_pt": (10, 60)},
    ),
    "real_emission": Case(("real_emission",), {"photon_pt": (5, 15), "hadron_pt": (2, 12)}),
}


def histogram(sample, column, edges):
    """Sums and their variances by events."""
    bins, event = np.digitize(sample[column], edges), np.arange(len(sample[column]))
    event = np.unique(sample["event"], return_inverse=True)[1] if "event" in sample else event
    cells, which = np.unique(event * (BINS + 2) + bins, return_inverse=True)
    sums = np.bincount(which, sample["weight"])
    return np.array([np.bincount(cells % (BINS + 2), w, BINS + 2)[1:-1] for w in (sums, sums**2)])


def subtracted(paths, column, edges):
    base, *minus = (histogram(read(path), column, edges) for path in paths)
    return base + sum(item * [[-1], [1]] for item in minus)


def study(folder: Path, name: str, case: Case):
    """Per column: its edges, the reference, and each result with its variance."""
    paths = [folder / f"{sample}.root" for sample in case.samples]
    generated = {}
    for method in METHODS:
        learn = partial(
            partonic.learn_difference,
            paths[0],
            paths[1:] or None,
            columns=list(case.ranges),
            settings=partonic.LearnSettings(method=method),
        )
        trained(model := folder / f"{name}_{method}.json", learn)
        events = partonic.sample(model, events=EVENTS, allow_failed=True)
        generated[method] = {field: events[field].to_numpy() for field in events.fields}
    for column, span in case.ranges.items():
        edges = np.linspace(*span, BINS + 1)
        reference = np.array([0.1 * np.diff(edges), np.zeros(BINS)])
        if name != "toy":
            references = [path.with_stem(f"{path.stem}_reference") for path in paths]
            reference = subtracted(references, column, edges)
        results = {"bin by bin": subtracted(paths, column, edges)}
        results |= {key: histogram(events, column, edges) for key, events in generated.items()}
        yield column, edges, reference, results


def main(folder: Path) -> None:
    spectra = [item for name, case in CASES.items() for item in study(folder, name, case)]
    with style():
        figure, grid = ratio_panels(len(spectra))
        for (upper, lower), (column, edges, (truth, noise), results) in zip(
            grid, spectra, strict=True
        ):
            unit = results["bin by bin"][1]
            for colour, (method, (values, variance)) in zip(COLOURS, results.items(), strict=False):
                known = noise + (variance if method in METHODS else 0)
                error = np.sqrt(max(np.mean(((values - truth) ** 2 - known) / unit), 0))
                off = np.abs(values - truth).sum() / truth.sum()
                print(
                    f"{column}, {method}: error {error:.2f}, Σ|difference| {off:.1%} of the total"
                )
                look = {"baseline": None, "color": colour, "linewidth": 1.3}
                upper.stairs(values / np.diff(edges), edges, label=method, **look)
                lower.stairs((values - truth) / np.sqrt(unit), edges, **look)
            upper.set(ylabel="Weight per unit", xlim=edges[[0, -1]], ylim=(0, None))
            lower.set(xlabel=column, ylabel="Pull", ylim=(-4, 4))
        grid[0, 0].legend(loc="lower center")
        figure.savefig(folder / "subtraction.png", dpi=70)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
