"""Times `tabulate` beside a plain run, and `compare` beside a run for each member.

    python benchmarks/tables.py FOLDER FOLDER_OF_THE_SETS [POINTS]

The second folder holds JAM20-SIDIS_PDF_proton_nlo and DSS14_NLO_Pip.
"""

import sys
from pathlib import Path

from rdataframe import OPTIONS, PARTONIC, race

VARIABLE = ["-x", "-cos_dphi * hadron_pt / photon_pt", "--bins", "30", "--range", "0.1", "1"]
RUNS = 41 + 57 + 7 - 2  # the central value is among all three


def main(folder, sets, points="1e7"):
    folder, sets = Path(folder), Path(sets)
    table = folder / "benchmark.table"
    generated = f"generate:nlo,n={points}"
    to_figure = ["-o", folder / "plain.png", *OPTIONS]
    ours, plain = race(
        [
            *PARTONIC,
            "tabulate",
            "nlo",
            "-c",
            "rhic",
            *VARIABLE,
            "-n",
            points,
            "-o",
            table,
            *OPTIONS,
        ],
        [*PARTONIC, "plot", "spectrum", generated, "-c", "rhic", *VARIABLE, *to_figure],
    )
    print(f"tabulate {ours}   plain {plain}   {ours.seconds / plain.seconds:.2f} times")
    print(f"The table has {table.stat().st_size / 1e6:.0f} MB")
    options = ["--pdf", sets / "JAM20-SIDIS_PDF_proton_nlo", "--fragmentation-hadrons", "211"]
    options += ["--fragmentation", sets / "DSS14_NLO_Pip", "--fragmentation-errors", "hessian"]
    [compare] = race([*PARTONIC, "compare", table, *options, "--json"])
    print(f"compare {compare}   {RUNS * plain.seconds / compare.seconds:.0f} times as fast as runs")


if __name__ == "__main__":
    main(*sys.argv[1:])
