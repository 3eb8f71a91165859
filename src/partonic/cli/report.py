"""Prints the stages' summaries for people. Plain text, so that a log keeps every digit."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

Summary = dict[str, Any]

_SAMPLES = {
    "independent": "pairs that no fit saw",
    "held-out": "held-out pairs",
    "training": "pairs, TRAINING EVENTS among them",
}
MAX_LISTED_OUTPUTS = 20


def print_json(summary: Summary) -> None:
    from partonic.io.json_text import json_text  # keeps --help quick

    print(json_text(summary), end="")


def print_init(draft: Summary) -> None:
    for item in draft["unresolved"]:
        print(f"To do: {item}")
    _print_outputs(draft)


def print_grid(grid: Summary) -> None:
    rows = [[step["step"], f"{step['entries']:,}", _weight(step)] for step in grid["cutflow"]]
    outside = grid["outside"]
    rows.append(["pairs", f"{grid['pairs']:,}", _weight(grid)])
    rows.append(["pairs outside the grid", f"{outside['pairs']:,}", _weight(outside)])
    _print_table(["Cut flow", "Count", "Weight"], rows)
    if "pair table" in grid["layouts"]:
        print("A pair table's objects are taken to be isolated already")
    _print_input(grid)
    print(
        f"Grid: {grid['filled_cells']:,} of {grid['cells']:,} cells filled, "
        f"{grid['negative_cells']:,} negative"
    )
    for target, mean in grid["mean"].items():
        print(f"Mean {target}: {_measured(mean, grid['mean_error'][target])}")
    _print_outputs(grid)


def print_fit(fit: Summary) -> None:
    _print_model(fit)
    rows = [
        [name, _number(rms), _number(fit["statistical_error"][name])]
        for name, rms in fit["rms"].items()
    ]
    _print_table(["Target", "Expected RMS", "Model's stat. error"], rows)
    _print_input(fit)
    _print_outputs(fit)


def _print_model(fit: Summary) -> None:
    print(f"Fitted {fit['method']} on {fit['pairs']:,} pairs")
    for name, value in fit["details"].items():
        if name == "formulas":
            for target, formula in value.items():
                print(textwrap.fill(f"{target} = {formula}", 100, subsequent_indent="    "))
        elif name != "coefficients":
            if isinstance(value, dict):
                value = ", ".join(f"{target} {number:.3g}" for target, number in value.items())
            print(f"{name.replace('_', ' ').capitalize()}: {value}")


def print_predict(friends: Summary) -> None:
    print(
        f"Predicted {friends['pairs']:,} pairs in {friends['entries']:,} entries; "
        f"{friends['out_of_range']:,} outside the training range"
    )
    _print_outputs(friends)


def print_export(export: Summary) -> None:
    _print_outputs(export)


def print_evaluate(evaluation: Summary) -> None:
    _print_scores(evaluation)
    _print_input(evaluation)
    _print_outputs(evaluation)


def print_run(run: Summary) -> None:
    print_grid(run["grid"])
    print()
    _print_model(run["fit"])
    _print_scores(run["evaluate"])
    print()
    if run["predict"]:
        print_predict(run["predict"] | {"outputs": []})
    _print_outputs(run)


def print_generate(sample: Summary) -> None:
    print(
        f"Sampled {sample['points']:,} points ({sample['generator']}, seed {sample['seed']}): "
        f"{sample['entries']:,} entries, {sample['pairs']:,} selected pairs"
    )
    print(f"Cross section: {_measured(sample['cross_section'], sample['cross_section_error'])} pb")
    _print_outputs(sample)


def _print_scores(evaluation: Summary) -> None:
    print(
        f"Scores of prediction - truth on {evaluation['pairs']:,} {_SAMPLES[evaluation['sample']]}"
    )
    scores = evaluation["scores"]
    rows = [
        [
            target,
            method,
            _measured(score["rms"], score["rms_error"])
            if score["mse"] >= 0
            else f"undefined (mean square {score['mse']:.3g})",
            _measured(score["bias"], score["bias_error"]),
            f"{score['pull_width']:.2f}" if math.isfinite(score["pull_width"]) else "-",
            _measured(score["closure"], score["closure_error"]) if score["closure"] >= 0 else "-",
            f"{score['statistical_error']:.2g}" if score["statistical_error"] >= 0 else "-",
        ]
        for target in next(reversed(scores.values()))
        for method in scores
        if (score := scores[method].get(target))
    ]
    _print_table(
        ["Target", "Method", "RMS", "Bias", "Pull width", "Cell closure", "Model stat."],
        rows,
        text_columns=2,
    )


def _print_input(summary: Summary) -> None:
    print(f"Normalisation: {summary['normalisation']}")
    if summary.get("skipped"):
        print(f"Skipped: {summary['skipped']:,} entries of invalid events")


def _print_outputs(summary: Summary) -> None:
    outputs = summary.get("outputs", [])
    for path in outputs[:MAX_LISTED_OUTPUTS]:
        print(f"Wrote {path}")
    if len(outputs) > MAX_LISTED_OUTPUTS:
        print(f"and {len(outputs) - MAX_LISTED_OUTPUTS:,} more files")


def _print_table(header: list[str], rows: Sequence[list[str]], text_columns: int = 1) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells))


def _weight(tally: Summary) -> str:
    return _measured(tally["sum_weights"], tally["sum_weights_error"])


def _measured(value: float, error: float) -> str:
    """The value down to the error's second digit."""
    if not (math.isfinite(value) and 0 < error < math.inf):
        return _number(value)
    decimals = max(1 - math.floor(math.log10(error)), 0)
    if decimals > 8:
        return f"{value:.5g} +- {error:.2g}"
    return f"{value:.{decimals}f} +- {error:.{decimals}f}"


def _number(value: float | None) -> str:
    return f"{value:.4g}" if value is not None and math.isfinite(value) else "undefined"
