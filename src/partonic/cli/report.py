"""Prints the stages' summaries for people."""

import math
import textwrap

from partonic.cli.printing import (
    Summary,
    measured,
    number_text,
    print_input,
    print_outputs,
    print_table,
    weight_text,
)

_SAMPLES = {
    "independent": "pairs that no fit saw",
    "held-out": "held-out pairs",
    "training": "pairs, TRAINING EVENTS among them",
}
_LEVELS = {"lo": "leading-order", "nlo": "NLO", "showered": "showered or measured"}
_TRUTHS = {
    "hard-process": "that of the hard process",
    "nlo-pdf-arguments": "the arguments of the PDFs at NLO, so the model is not for data",
}


def print_init(draft: Summary) -> None:
    for item in draft["unresolved"]:
        print(f"To do: {item}")
    print_outputs(draft)


def print_grid(grid: Summary) -> None:
    rows = [[step["step"], f"{step['entries']:,}", weight_text(step)] for step in grid["cutflow"]]
    outside = grid["outside"]
    rows.append(["pairs", f"{grid['pairs']:,}", weight_text(grid)])
    rows.append(["pairs outside the grid", f"{outside['pairs']:,}", weight_text(outside)])
    print_table(["Cut flow", "Count", "Weight"], rows)
    if "pair table" in grid["layouts"]:
        print("A pair table's objects are taken to be isolated and identified already")
    if any(math.isnan(step["sum_weights"]) for step in grid["cutflow"]):
        print("The generator stored only events with all objects, so earlier steps have no weight")
    print()
    _print_variations(grid["variations"])
    _print_samples(grid["samples"])
    print_input(grid)
    print(
        f"Grid: {grid['filled_cells']:,} of {grid['cells']:,} cells filled, "
        f"{grid['negative_cells']:,} negative"
    )
    for target, mean in grid["mean"].items():
        print(f"Mean {target}: {measured(mean, grid['mean_error'][target])}")
    print_outputs(grid)


def _print_variations(variations: Summary) -> None:
    rows = [
        [
            name,
            item["combine"],
            f"{len(item['sum_weights']):,}",
            f"-{item['below']:.3g}",
            f"+{item['above']:.3g}",
        ]
        for name, item in variations.items()
    ]
    if rows:
        header = ["Variation of the pairs' weight", "Rule", "Members", "Below", "Above"]
        print_table(header, rows, text_columns=2)
        print()


def _print_samples(samples: list[Summary]) -> None:
    rows = [
        [
            sample["name"],
            f"{sample['files']:,}",
            f"{sample['entries']:,}",
            _known(sample["cross_section"], ".6g", " pb" * sample["in_pb"]),
            _known(sample["sum_weights"], ".6g", " pb" * sample["in_pb"]),
            _known(sample["share"], ".1%"),
        ]
        for sample in samples
    ]
    print_table(["Sample", "Files", "Entries", "Weight of entries", "Of pairs", "Share"], rows)


def _known(value: float, form: str, unit: str = "") -> str:
    return "-" if math.isnan(value) else f"{value:{form}}{unit}"


def print_fit(fit: Summary) -> None:
    _print_model(fit)
    rows = [
        [name, number_text(rms), number_text(fit["statistical_error"][name])]
        for name, rms in fit["rms"].items()
    ]
    print_table(["Target", "Expected RMS", "Model's stat. error"], rows)
    print_input(fit)
    print_outputs(fit)


def _print_model(fit: Summary) -> None:
    print(f"Fitted {fit['method']} on {fit['pairs']:,} pairs")
    if fit["truth"] in _TRUTHS:
        print(f"Truth: {_TRUTHS[fit['truth']]}")
    if groups := [f"{name} ({item['combine']})" for name, item in fit["variations"].items()]:
        print(textwrap.fill(f"Variations: {', '.join(groups)}", 100, subsequent_indent="    "))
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
    if friends["distance"]:
        _print_distance(friends["distance"])
    print_outputs(friends)


def _print_distance(distance: Summary) -> None:
    if distance["trained_on"] and distance["applied_to"]:
        trained, applied = (_LEVELS[distance[key]] for key in ("trained_on", "applied_to"))
        print(f"The model was trained on {trained} events, and these are {applied}")
    if not distance["pairs"]:
        print("No distance from the training events: that needs sums over enough events' particles")
        return
    shifts = (
        f"{name} {measured(value, distance['shift_error'][name])}"
        for name, value in distance["shift"].items()
    )
    print(
        "Distance from the training events, apart from their spectrum: "
        f"{measured(distance['unexplained'], distance['unexplained_error'])} standard deviations"
    )
    kind = "Expected bias" if distance["differs"] or distance["biased"] else "Shift of the spectrum"
    print(f"{kind}, in units of the resolution: {', '.join(shifts)}")


def print_evaluate(evaluation: Summary) -> None:
    _print_scores(evaluation)
    print_input(evaluation)
    print_outputs(evaluation)


def print_run(run: Summary) -> None:
    print_grid(run["grid"])
    print()
    _print_model(run["fit"])
    _print_scores(run["evaluate"])
    print()
    if run["predict"]:
        print_predict(run["predict"] | {"outputs": []})
    print_outputs(run)


def print_generate(sample: Summary) -> None:
    print(
        f"Sampled {sample['points']:,} points ({sample['generator']}, seed {sample['seed']}): "
        f"{sample['entries']:,} entries, {sample['pairs']:,} selected pairs"
    )
    print(f"Cross section: {measured(sample['cross_section'], sample['cross_section_error'])} pb")
    if sample["remark"]:
        print(f"Calculated as {sample['remark']}")
    print_outputs(sample)


def _print_scores(evaluation: Summary) -> None:
    print(
        f"Scores of prediction - truth on {evaluation['pairs']:,} {_SAMPLES[evaluation['sample']]}"
    )
    scores = evaluation["scores"]
    rows = [
        [
            target,
            method,
            measured(score["rms"], score["rms_error"])
            if score["mse"] >= 0
            else f"undefined (mean square {score['mse']:.3g})",
            measured(score["bias"], score["bias_error"]),
            f"{score['pull_width']:.2f}" if math.isfinite(score["pull_width"]) else "-",
            measured(score["closure"], score["closure_error"]) if score["closure"] >= 0 else "-",
            f"{score['statistical_error']:.2g}" if score["statistical_error"] >= 0 else "-",
        ]
        for target in next(reversed(scores.values()))
        for method in scores
        if (score := scores[method].get(target))
    ]
    print_table(
        ["Target", "Method", "RMS", "Bias", "Pull width", "Cell closure", "Model stat."],
        rows,
        text_columns=2,
    )
    if not any(
        score["closure_weight_share"]
        for by_target in scores.values()
        for score in by_target.values()
    ):
        from partonic.evaluation.result import CLOSURE_EVENTS  # keeps --help quick

        print(
            f"No cell closure: no cell of the grid has {CLOSURE_EVENTS} effective events among "
            "these pairs. It needs more events, or fewer bins"
        )
