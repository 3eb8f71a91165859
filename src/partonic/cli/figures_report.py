"""Prints the summary of `plot`."""

import math

from partonic.cli.printing import (
    Summary,
    measured,
    number_text,
    print_outputs,
    print_table,
    weight_text,
)


def print_plot(plot: Summary) -> None:
    curves = plot["curves"]
    if curves:
        _print_totals(curves)
    for name, curve in curves.items():
        print(f"Normalisation{name and f' of {name}'}: {curve['normalisation']}")
    _print_errors({name: curve for name, curve in curves.items() if "relative_errors" in curve})
    print_outputs(plot)


def _print_totals(curves: Summary) -> None:
    has_triggers = any("triggers" in curve for curve in curves.values())
    rows = []
    for name, curve in curves.items():
        row = [name or "all", "-", "-"]
        if curve["pairs"] is not None:
            row[1:] = f"{curve['pairs']:,}", weight_text(curve)
        if "triggers" in curve:
            row.append(measured(curve["triggers"], curve["triggers_error"]))
        elif has_triggers:
            row.append("-")
        rows.append([*row, number_text(curve["outside"])])
    last = ["Triggers' weight", "Yield outside the bins"] if has_triggers else ["Outside the bins"]
    print_table(["Input", "Pairs", "Weight", *last], rows)


def _print_errors(curves: Summary) -> None:
    """A column for each curve, and a row for each source."""
    if not curves:
        return
    errors = [curve["relative_errors"] for curve in curves.values()]
    sources = dict.fromkeys(name for item in errors for name in item if name != "total")
    is_yield = any("triggers" in curve for curve in curves.values())
    rows = [
        [
            "Yield per trigger" if is_yield else "Sum",
            *(f"{c['total']:.6g}" for c in curves.values()),
        ]
    ]
    for source in (*sources, "total"):
        rows.append(
            [f"  {source} error", *(_percent(item.get(source, math.nan)) for item in errors)]
        )
    print()
    print_table(["In and outside the bins", *(name or "all" for name in curves)], rows)
    print()


def _percent(share: float) -> str:
    if not math.isfinite(share):
        return "-"
    return f"{share:.1%}" if share >= 0.01 or not share else f"{100 * share:#.2g}%"
