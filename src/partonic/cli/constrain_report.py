"""Prints the summaries of `constrain` and `project`."""

from partonic.cli.printing import Summary, print_outputs, print_table

SHOWN_FLAVOURS = ("g", "u+ubar", "d+dbar", "s+sbar")


def print_constraint(result: Summary) -> None:
    for role, item in result["sets"].items():
        errors = f"{item['members']} members as {item['combine']}" * bool(item["members"])
        updated = f", updated by {result['method']}" * (role == result["update"])
        print(f"{role}: {item['name']}, with {errors or 'no errors'}{updated}")
    for item in result["remainders"]:
        print(f"remainder: {item['name']} for {item['hadrons']}, within {item['error']:.0%}")
    couplings = {f"{item['alpha_s']:g}": None for item in result["measurements"]}
    print(f"alpha_s(MZ): {', '.join(couplings)}")
    for remark in {item["remark"]: None for item in result["measurements"] if item["remark"]}:
        print(remark)
    print(*result["omissions"], result["tolerance"], "", sep="\n")
    (_print_plan if result["projection"] else _print_fit)(result)
    if result["effective_replicas"] is not None:
        print(f"Effective replicas: {result['effective_replicas']:.1f}")
    print(f"The data determine {result['constrained_parameters']:.1f} of the set's parameters")
    _print_densities(result["densities"], has_moved=not result["projection"])
    if result["cautions"]:
        print("\nThis result cannot be trusted as it is:")
        for caution in result["cautions"]:
            print(f"- {caution}")
    print_outputs(result)


def _print_fit(result: Summary) -> None:
    rows = [
        [item["name"], str(len(item["values"]))]
        + [f"{item[key]:.1f}" for key in ("chi2_before", "chi2_after")]
        for item in result["measurements"]
    ]
    if len(rows) > 1:
        print_table(["Each alone", "Bins", "chi2 before", "chi2 after"], rows)
    print(
        f"chi2 = {result['chi2_before']:.1f} before and {result['chi2_after']:.1f} after, for ndf "
        f"= {result['ndf']} (p = {result['p_value']:.2g}), with all errors but the set's own"
    )
    print(f"chi2 = {result['chi2_compare']:.1f} with the old set's errors too, as in compare")
    print(f"Penalty for the set's shift: {result['penalty']:.1f}")
    if pulls := [f"{name} {pull:.1f}" for name, pull in result["source_pulls"].items()]:
        print(f"Pulls of the theory's errors: {', '.join(pulls)}")


def _print_plan(result: Summary) -> None:
    plan = result["projection"]
    luminosities = ", ".join(f"{amount:g}" for amount in plan["luminosity"])
    print(
        f"Pseudo-data in {result['ndf']} bins, for {luminosities} /pb at an efficiency of "
        f"{plan['efficiency']:g}, with errors of {plan['systematic']:.1%} in each bin and "
        f"{plan['normalisation_error']:.1%} in common"
    )
    if plan["bins_left_out"]:
        print(f"Bins left out, since they expect too few pairs: {plan['bins_left_out']}")


def _print_densities(densities: Summary, *, has_moved: bool) -> None:
    def cell(bands: Summary, at: int) -> str:
        if not (old := bands["before"][at]) > 0:
            return "-"
        before, after = (100 * bands[f"{when}_error"][at] / old for when in ("before", "after"))
        shift = f"{100 * (bands['after'][at] / old - 1):+.1f} " * has_moved
        return f"{shift}{after:.1f} ({before:.1f})"

    print(
        f"\nAt Q = {densities['scale']:g} GeV, in percent of the old value: "
        f"{'the shift, ' * has_moved}the new error (and the old one)"
    )
    rows = [
        [f"{point:g}", *(cell(densities["flavours"][name], at) for name in SHOWN_FLAVOURS)]
        for at, point in enumerate(densities["points"])
    ]
    print_table([densities["variable"], *SHOWN_FLAVOURS], rows)
