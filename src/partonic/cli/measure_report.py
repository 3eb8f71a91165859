"""Prints the summaries of `measure` and `fold`."""

import math
from itertools import pairwise, product
from typing import Any

from partonic.cli.printing import Summary, measured, number_text, print_outputs, print_table

_BY_BIN = {
    "Efficiency": "efficiency",
    "Fakes": "fake_share",
    "Purity": "purity",
    "Stability": "stability",
}


def print_measure(result: Summary) -> None:
    for role, sample in result["samples"].items():
        true = f", and {sample['truth']['pairs']:,} true ones" if "truth" in sample else ""
        print(f"{role.capitalize()}: {sample['pairs']:,} pairs{true}; {sample['normalisation']}")
    rows = [
        [name, *(number_text(result[key][at]) for key in ("data", "background"))]
        + [_percent(result[key][at], 0) for key in _BY_BIN.values()]
        for at, name in enumerate(_bins(result))
    ]
    print()
    print_table([_variables(result), "Data", "Background", *_BY_BIN], rows)
    strength = "iterations" if result["method"] == "bayes" else "penalty"
    print(f"\nUnfolded by {result['method']}, with {strength} = {result['strength']:.3g}")
    print_spectrum(result)
    for level, moved in (("generator", "both levels"), ("detector", "the detector level alone")):
        if names := [name for name, found in result["levels"].items() if found == level]:
            print(f"Variations of {moved}: {', '.join(names)}")
    if closure := result["closure"]:
        print(f"Closure on a split sample: chi2 = {closure['chi2']:.1f} for {closure['ndf']} bins")
    biases = [
        abs(bias) for tilt in result["stress"]["bias"] for bias in tilt if math.isfinite(bias)
    ]
    print(
        f"Stress test, truth tilted by {result['stress']['tilt']:.0%}: bias up to {max(biases):.1%}"
    )
    refolded = result["refolded"]
    print(f"Refolded against the data: chi2 = {refolded['chi2']:.2g} for {refolded['ndf']} bins")
    print_outputs(result)


def print_fold(result: Summary) -> None:
    print_spectrum(result)
    print_outputs(result)


def print_spectrum(spectrum: Summary) -> None:
    """Each bin's integral, and its relative error from each source."""
    covariance, values = spectrum["covariance"], _flat(spectrum["values"])
    rows = []
    for at, (name, value) in enumerate(zip(_bins(spectrum), values, strict=True)):
        errors = {
            source: math.sqrt(max(matrix[at][at], 0)) for source, matrix in covariance.items()
        }
        relative = (error / abs(value) if value else math.nan for error in errors.values())
        rows.append([name, measured(value, errors["total"]), *(_percent(e, 1) for e in relative)])
    unit = f" [{spectrum['unit']}]" if spectrum["unit"] else ""
    print_table([_variables(spectrum), f"In the bin{unit}", *covariance], rows)


def _variables(spectrum: Summary) -> str:
    return ", ".join(axis["label"] for axis in spectrum["axes"])


def _bins(spectrum: Summary) -> list[str]:
    by_axis = spectrum["edges"] if len(spectrum["axes"]) > 1 else [spectrum["edges"]]
    spans = ([f"{lower:.4g} to {upper:.4g}" for lower, upper in pairwise(e)] for e in by_axis)
    return [", ".join(names) for names in product(*spans)]


def _flat(values: list[Any]) -> list[float]:
    return [item for row in values for item in (row if isinstance(row, list) else [row])]


def _percent(share: float, digits: int) -> str:
    return f"{share:.{digits}%}" if math.isfinite(share) else "-"
