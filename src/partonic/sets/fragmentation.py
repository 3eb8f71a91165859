"""The fragmentation functions into an analysis' hadrons."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from partonic.analysis.schema import Generator
from partonic.errors import InputError
from partonic.sets import kkp
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble, load_ensemble
from partonic.sets.qcd import CONJUGATE, SLOTS

CHARGED_PIONS = frozenset({211, -211})
NEUTRAL_PION = frozenset({111})

HARDER_PARTON = Density.on_grid(
    "", np.array([1e-9, 1]), np.array([1e-9, 1e9]), np.ones((2, 2, SLOTS))
)
"""Stands in where there is no hadron: with z = (pTj + pTk) / 2pTj, it picks the harder parton."""


def load_fragmentation(settings: Generator, hadrons: tuple[int, ...], *, nlo: bool) -> Density:
    """The central member's sum over `hadrons`."""
    ensemble, described = fragmentation_set(settings, hadrons, nlo=nlo, errors="none")
    return for_hadrons(ensemble.central, described, hadrons)


def fragmentation_set(
    settings: Generator, hadrons: tuple[int, ...], *, nlo: bool, errors: str | None = None
) -> tuple[Ensemble, tuple[int, ...]]:
    """The set as it is stored, and the hadrons whose sum it describes."""
    name = settings.fragmentation
    built_in = {"KKP": "NLO" if nlo else "LO", "KKP-LO": "LO", "KKP-NLO": "NLO"}.get(name.upper())
    described = settings.fragmentation_hadrons
    if built_in and described not in (None, kkp.HADRONS):
        raise InputError("KKP describes [211, -211]; remove fragmentation_hadrons from [generator]")
    if not built_in and described is None:
        raise InputError(
            f"{name}: a set's files do not say which hadrons it describes, and a wrong guess "
            "doubles or halves the rate. Under [generator], set fragmentation_hadrons = [211] "
            "for π⁺ alone, or [211, -211] for the sum of π⁺ and π⁻"
        )
    if built_in:
        return Ensemble(f"KKP-{built_in}", kkp.kkp(built_in)), kkp.HADRONS
    ensemble = load_ensemble(name, errors, option="--fragmentation-errors")
    if ensemble.central.has_proton_valence:
        raise InputError(f"{name}: holds a proton's PDFs. Give it as pdf, not as fragmentation")
    return ensemble, described


def for_hadrons(density: Density, described: Iterable[int], wanted: Iterable[int]) -> Density:
    """The sum over `wanted`, by charge conjugation and by π⁰ = (π⁺ + π⁻)/2 where need be."""
    summed = frozenset(described)
    conjugate = frozenset(-hadron for hadron in summed)
    known = {conjugate: density.values[..., CONJUGATE], summed: density.values}
    if summed <= CHARGED_PIONS:
        known[NEUTRAL_PION] = np.sum(list(known.values()), axis=0) / 2
    elif summed == NEUTRAL_PION:
        known[CHARGED_PIONS] = 2 * density.values
    missing, total = set(wanted), np.zeros_like(density.values)
    for group, values in known.items():
        if group <= missing:
            missing, total = missing - group, total + values
    if missing:
        raise InputError(
            f"{density.name} describes the sum over the hadrons {sorted(summed)}, from which "
            f"{sorted(missing)} does not follow. Change objects.hadron.pdg_ids, or set "
            "fragmentation under [generator] to a set for them"
        )
    return replace(density, values=total)
