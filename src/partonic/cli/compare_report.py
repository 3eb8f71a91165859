"""Prints the summary of `compare`."""

import math
from collections import Counter
from typing import Any

from partonic.cli.measure_report import print_spectrum
from partonic.cli.printing import Summary, measured, number_text, print_outputs, print_table


def print_comparison(result: Summary) -> None:
    print(f"Order {result['order']}, {result['points']:,} points, alpha_s = {result['alpha_s']:g}")
    for role, item in result["sets"].items():
        errors = (
            f"{item['members']} members as {item['combine']}" if item["members"] else "no errors"
        )
        print(f"{role}: {item['name']}, with {errors}")
    if result["remark"]:
        print(f"Calculated with {result['remark']}")
    print()
    print_spectrum(result)
    if "chi2" in result:
        _print_agreement(result)
    print_outputs(result)


def _print_agreement(result: Summary) -> None:
    data, theory = result["data"], result["theory"]
    rows = [
        [
            str(number),
            _bin(data["bins"][at]),
            *(_with_error(item, at) for item in (data, theory)),
            number_text(round(result["ratio"][at], 3)),
            *(_signed(result[key][at]) for key in ("pulls", "conditional_pulls")),
        ]
        for at, number in enumerate(data["numbers"])
    ]
    read_as = f", read as '{data['quantity']}'" if data["quantity"] else ""
    print(f"\nData: {data['name']}{read_as}. In each bin [{data['unit']}]:")
    print_table(["", "Bin", "Data", "Theory", "Ratio", "Pull", "Given the rest"], rows, 2)
    for value, count in Counter(data["assumed_correlations"].values()).items():
        names = [name for name, item in data["assumed_correlations"].items() if item == value]
        listed = ", ".join(names) if count < 5 else f"{count} errors"
        print(f"Assumed correlation between bins of {value:g}: {listed}")
    print(
        f"chi2 = {result['chi2']:.1f} for ndf = {result['ndf']} (p = {result['p_value']:.2g}), "
        f"with all errors and the scales as '{result['scale_errors']}'"
    )
    print(f"chi2 = {result['chi2_data_errors']:.1f} with the data's errors alone")


def _bin(edges: list[Any]) -> str:
    spans = edges if isinstance(edges[0], list) else [edges]
    return ", ".join(f"{lower:.4g} to {upper:.4g}" for lower, upper in spans)


def _with_error(spectrum: Summary, at: int) -> str:
    variance = spectrum["covariance"]["total"][at][at]
    return measured(spectrum["values"][at], math.sqrt(max(variance, 0)))


def _signed(pull: float) -> str:
    return f"{pull:+.1f}" if math.isfinite(pull) else "-"
