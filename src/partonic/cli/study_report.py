"""Prints the summary of `study`."""

import math
from pathlib import Path

from partonic.cli.printing import (
    Summary,
    measured,
    print_table,
)

_SCALES = ("scale_half", "scale_double")
_SLOPES = ("slope", "slope_at_points")
_MEASURES = ("rms", "bias", "closure")


def print_study(study: Summary) -> None:
    print(f"{study['points']:,} points a run, seed {study['seed']}\n")
    rows = [
        [
            setup,
            order,
            measured(totals["cross_section"], totals["cross_section_error"]),
            *(f"{totals[key] / totals['cross_section'] - 1:+.1%}" for key in _SCALES),
            ", ".join(f"{name} {_short(peak)}" for name, peak in totals.get("peaks", {}).items()),
        ]
        for setup, orders in study["setups"].items()
        for order, totals in orders.items()
    ]
    header = ["Set-up", "Order", "Cross section [pb]", "Scales x 1/2", "x 2", "Peaks"]
    print_table(header, rows, text_columns=2)
    _print_methods(study["reconstruction"])
    if study["phenix"]:
        print("\nThe slope b of exp(-b xE) at 200 GeV")
        rows = [
            [name, *(measured(slopes[key]["value"], slopes[key]["error"]) for key in _SLOPES)]
            for name, slopes in study["phenix"].items()
        ]
        print_table(["", "Photons of 5-15 GeV", "5-7 GeV, at PHENIX's points"], rows)
    first, *figures = study["outputs"]
    print(f"\nWrote {first}, and {len(figures) // 3} figures under {Path(first).parent}")


def _print_methods(found: Summary) -> None:
    print(
        f"\nScores on {found['pairs']:,} independent pairs, and at the centres of "
        f"{found['cells']:,} held-out cells with {found['cells_weight_share']:.0%} of the weight"
    )
    rows = []
    for target, noise in found["cells_noise"].items():
        for method, scores in found["scores"].items():
            if score := scores.get(target):
                spread = score.get("scale_spread", math.nan)
                rows.append(
                    [
                        target,
                        method,
                        *(measured(score[key], score[f"{key}_error"]) for key in _MEASURES),
                        _short(score.get("rms_at_centres", math.nan)),
                        f"{spread:.1%}" if spread > 0 else "-",
                    ]
                )
        rows.append([target, "(the cells' own noise)", "", "", "", _short(noise), ""])
    header = ["Target", "Method", "RMS", "Bias", "Cell closure", "RMS at centres", "Scale spread"]
    print_table(header, rows, text_columns=2)


def _short(value: float) -> str:
    return f"{value:#.2g}" if math.isfinite(value) else "-"
