"""DSS14, updated with PHENIX's yields of charged hadrons opposite a photon (arXiv:1006.1347).

    python validation/constraint_phenix.py MEASUREMENTS TABLES SETS -o FOLDER

The first two are as for measurements.py, and SETS is as for constraint_binning.py.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

from constraint_binning import DSS, JAM
from measurements import phenix_200

import partonic

VARIANTS = {
    "default": ({}, {}),
    "systematic errors independent between bins": ({"correlation": 0.0}, {}),
    "xE above 0.2": ({"range": (0.2, 2)}, {}),
    "shapes": ({"shape": True}, {}),
    "photons below 9 GeV": ({}, {}),
    "kaons and protons exact": ({}, {"remainder_error": 0.0}),
    "kaons and protons within 100%": ({}, {"remainder_error": 1.0}),
    "T² = 10": ({}, {"tolerance_squared": 10}),
}
"""What each changes in the data, and in the settings."""
SHOWN = {"u + ubar": (2, -2), "g": (21,)}
Z = (0.3, 0.6)


def report(name: str, result: partonic.Constraint) -> None:
    found = result.summary()
    print(
        f"{name}: chi2 {result.chi2_before:.1f} -> {result.chi2_after:.1f} for {result.ndf}, p = "
        f"{found['p_value']:.2g}, penalty {found['penalty']:.1f}, as in compare "
        f"{found['chi2_compare']:.1f}, parameters {found['constrained_parameters']:.1f}"
    )
    for item in found["measurements"] if name == "default" else ():
        print(f"  {Path(item['name']).name}: {item['chi2_before']:.1f} -> {item['chi2_after']:.1f}")
    print("  pulls:", ", ".join(f"{key} {size:.1f}" for key, size in found["source_pulls"].items()))
    for flavour, partons in SHOWN.items():
        band = result.band(partons, Z, 5.0)
        for z, old, old_error, new, error in zip(Z, *band.values(), strict=True):
            print(
                f"  {flavour}({z}): {new / old:.3f} +- {error / old:.3f}, was {old_error / old:.3f}"
            )
    for caution in result.cautions:
        print(f"  CAUTION: {caution}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    for name in ("measurements", "tables", "sets"):
        parser.add_argument(name, type=Path)
    parser.add_argument("-o", "--output", type=Path, help="the folder for the default's result")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    cases = list(phenix_200(arguments.measurements))
    tables = [case.table(arguments.tables, partonic.Runner()) for case in cases]
    for name, (of_data, settings) in VARIANTS.items():
        pairs = [(t, replace(case.data, **of_data)) for t, case in zip(tables, cases, strict=True)]
        result = partonic.constrain(
            pairs[:2] if name == "photons below 9 GeV" else pairs,
            arguments.output if name == "default" else None,
            pdf=arguments.sets / JAM,
            fragmentation=arguments.sets / DSS,
            fragmentation_hadrons=[211],
            fragmentation_errors="hessian",
            settings=partonic.UpdateSettings(update="fragmentation", remainder="KKP", **settings),
            force=True,
        )
        report(name, result)


if __name__ == "__main__":
    main()
