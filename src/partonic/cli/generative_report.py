"""Prints what `learn` and `sample` did."""

from partonic.cli.printing import Summary, measured, print_input, print_outputs, print_table


def print_learned(learned: Summary) -> None:
    print(
        f"Trained the {learned['method']} on {learned['rows']:,} rows. The weights sum to "
        f"{measured(learned['sum_weights'], learned['sum_weights_error'])}"
    )
    print_input(learned)
    if closure := learned.get("closure"):
        _print_closure(closure)
    else:
        print(f"\nOn {learned['held_out']:,} held-out rows, as model (truth):")
    rows = [
        [
            name,
            f"{item['triangular']:.2g} ({item['noise']:.2g})",
            *(
                f"{item[key]['model']:.5g} ({item[key]['truth']:.5g})"
                for key in ("median", "width")
            ),
            *(f"{ratio:.2f}" for ratio in item["tails"].values()),
        ]
        for name, item in learned["spectra"].items()
    ]
    header = [
        "Observable",
        "Triangular (noise)",
        "Median",
        "Interquartile",
        "Low tail",
        "High tail",
    ]
    print_table(header, rows)
    if posteriors := learned["posteriors"]:
        rows = [
            [
                name,
                *(measured(item["coverage"][k], item["coverage_error"][k]) for k in ("68%", "95%")),
                " ".join(f"{left:4.0%}" for left in item["prior_left"]),
            ]
            for name, item in posteriors.items()
        ]
        print()
        print_table(["Posterior", "68% covers", "95% covers", "Prior left, 0-3 iterations"], rows)
    print(f"\nClassifier's AUC: {measured(learned['auc'], learned['auc_error'])}")
    if negative := learned["negative"]:
        print(f"Negative part: {_negative(negative)}")
    for failure in learned["failures"]:
        print(f"FAILED: {failure}")
    if not learned["failures"]:
        print("The model passed its checks")
    print_outputs(learned)


def _print_closure(closure: Summary) -> None:
    shown = {
        key: measured(closure[key], closure[f"{key}_error"])
        for key in ("purity", "efficiency", "total")
    }
    print(f"\nHeld-out events: purity {shown['purity']}, efficiency {shown['efficiency']}")
    print(f"Corrected total over the true one: {shown['total']}")
    print(
        f"Truth with an efficiency below {closure['least_efficiency']:.2g}, which is not corrected "
        f"in full: {closure['unseen']:.1%}"
    )
    print("\nThe corrected spectra, as model (whole truth):")


def _negative(part: Summary) -> str:
    if not part["region"]:
        return "none found"
    spans = (
        f"{name} {lower:.4g} to {upper:.4g}" for name, (lower, upper) in part["region"].items()
    )
    return f"{measured(part['share'], part['error'])} of the total, at {', '.join(spans)}"


def print_drawn(drawn: Summary) -> None:
    outside = drawn["out_of_range"]
    print(
        f"Drew {drawn['rows']:,} rows"
        + bool(outside) * f"; {outside:,} measured rows lie outside the training range"
    )
    print_outputs(drawn)
