"""Prints the summary of `export` for a spectrum or a table."""

from partonic.cli.printing import Summary, print_outputs, print_table


def print_submission(submission: Summary) -> None:
    rows = [[table["name"], table["quantity"], table["unit"]] for table in submission["tables"]]
    print_table(["Table", "Quantity", "Unit"], rows, text_columns=3)
    print("HEPData's validator accepts these tables.")
    print_outputs(submission)


def print_grids(grids: Summary) -> None:
    print(*grids["usage"], sep="\n")
    print_outputs(grids)
