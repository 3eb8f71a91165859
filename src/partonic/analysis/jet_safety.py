"""Whether the partons of our fixed-order calculation can serve an analysis with jets."""

import math

from partonic.analysis.description import Analysis
from partonic.analysis.schema import PhysicsObject

PHOTON_ID = 22
PARTON_IDS = frozenset({21, *range(-5, 0), *range(1, 6)})


def has_jets(analysis: Analysis) -> bool:
    return any(item.jets for item in analysis.objects.values())


def find_fault(analysis: Analysis, order: str) -> str | None:
    """What would give a wrong number, and its cure, in words."""
    jets = {name: item for name, item in analysis.objects.items() if item.jets}
    if len(jets) > 1:
        return (
            "the calculation is for a photon and one jet, and has a second jet at leading order at "
            "best. Remove all but one from [objects], or use pythia"
        )
    if analysis.sums:
        return "the calculation has no particles to sum over. Remove [sums], or use pythia"
    return next(filter(None, (_fault_of(*jet, order != "lo") for jet in jets.items())), None)


def _fault_of(name: str, jet: PhysicsObject, has_emissions: bool) -> str | None:
    if jet.pdg_ids and not set(jet.pdg_ids) >= PARTON_IDS:
        return (
            f"the calculation sums over all partons, so the {name} must cluster them all. Remove "
            f"pdg_ids from [objects.{name}]"
        )
    clusters_photon = not jet.pdg_ids or PHOTON_ID in jet.pdg_ids
    if clusters_photon and jet.take == "leading" and "photon" not in jet.away_from:
        return (
            f"the photon makes a jet too, which is as hard as its recoil. Under [objects.{name}], "
            "set away_from = { photon = 0.5 }"
        )
    # The harder parton is always over π/2 from the photon.
    keeps_harder = (jet.pt[1], jet.eta_windows) == (math.inf, ((-math.inf, math.inf),))
    keeps_harder &= jet.away_from.get("photon", 0) <= math.pi / 2
    if has_emissions and jet.pt[0] <= 0 and not (keeps_harder and jet.take == "leading"):
        return (
            f"a parton could be the {name} however soft it is, which is not infrared safe. Give "
            f"[objects.{name}] a lower pt above 0"
        )
    return None
