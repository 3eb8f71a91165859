"""Writes a fragmentation set with MADE-UP errors, on which to practise `constrain`.

    python examples/illustrative_set.py FOLDER

Only a set with error members can be updated, and KKP has none. So this takes KKP's charged pions
and invents six members. They are NOT the uncertainty of KKP, and they ignore the evolution in Q.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from partonic.sets.ensemble import Ensemble
from partonic.sets.hadrons import hadron_keys
from partonic.sets.kkp import CHARGED_PIONS, kkp
from partonic.sets.qcd import PARTONS
from partonic.sets.writing import write_set

DESCRIPTION = (
    "ILLUSTRATION ONLY. KKP at NLO with made-up errors, which are not the uncertainty of KKP: all "
    "quarks by 15% and the gluon by 30%, each times 1, 2z - 1 and (2z - 1)^2."
)


def write_illustrative_set(folder: Path) -> Path:
    central = kkp("NLO", CHARGED_PIONS)
    place = np.pad(2 * np.exp(central.log_x) - 1, 1)[:, np.newaxis, np.newaxis]
    is_gluon = np.array(PARTONS) == 21
    members = tuple(
        replace(central, values=central.values * (1 + size * place**power))
        for size in (0.15 * ~is_gluon, 0.3 * is_gluon)
        for power in range(3)
    )
    info = hadron_keys(CHARGED_PIONS)
    ensemble = Ensemble(folder.name, central, members, "symmetric-hessian", info=info)
    write_set(folder, ensemble, DESCRIPTION, force=True)
    return folder


if __name__ == "__main__":
    write_illustrative_set(Path(sys.argv[1]))
