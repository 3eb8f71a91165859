"""Refuses to count triggers in a file that keeps only those with a partner above some pT.

Without a skim, some triggers have no candidate for a partner, or the hardest candidate's pT thins
out towards its lowest value. After a skim it begins with an edge, wherever the analysis cuts.
"""

from collections.abc import Mapping

import numpy as np

from partonic.errors import InputError
from partonic.events.evidence import SOFTEST_EVENTS, Place, Softest

TAIL = 10
"""The lowest of so many equal parts of the events is compared with the next."""
FEWEST_IN_TAIL = 30
MOST_WIDENING = 1.5
"""In ln pT, the lowest part spans as much as the next at an edge, and over twice that in a tail."""
ROUNDING = 0.005


def refuse_skim(partners: Mapping[tuple[Place, str], Softest], name: str) -> None:
    """`name` stands for all inputs. A small one is judged only together with the others."""
    pooled: dict[str, Softest] = {}
    for (place, partner), softest in partners.items():
        pooled[partner] = pooled[partner] + softest if partner in pooled else softest
        if softest.events >= TAIL * SOFTEST_EVENTS // 2:
            _refuse_edge(place.name, partner, softest)
    for partner, softest in pooled.items():
        _refuse_edge(name, partner, softest)


def _refuse_edge(name: str, partner: str, softest: Softest) -> None:
    part = min(softest.events // TAIL, SOFTEST_EVENTS // 2)
    for pt in softest.pt if part >= FEWEST_IN_TAIL else ():
        if pt[0] > 0:
            lowest, following = np.diff(np.log(pt[[0, part - 1, 2 * part - 1]]))
            if lowest <= MOST_WIDENING * following + ROUNDING:
                raise InputError(
                    f"{name}: was skimmed for pairs, since every trigger has a {partner} of at "
                    f"least {pt[0]:.3g} GeV, and many have one just above that. The triggers "
                    "without one are missing, so a yield per trigger would be too high. Give every "
                    "event that has a trigger. If none is missing, set checks.all_triggers = false "
                    "under [input]"
                )
