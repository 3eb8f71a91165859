"""The fragmentation functions into an analysis' hadrons."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from partonic.analysis.schema import Generator
from partonic.errors import InputError
from partonic.sets import kkp
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble, load_ensemble
from partonic.sets.error_types import stated_errors
from partonic.sets.hadrons import HOW_TO_STATE, conjugates, described_hadrons, hadron_keys
from partonic.sets.qcd import CONJUGATE, SLOTS

CHARGED_PIONS = frozenset(kkp.CHARGED_PIONS)
NEUTRAL_PION = frozenset({111})
OPTION = "--fragmentation-errors"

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
    """The set as it is stored, and the hadrons whose sum it describes. Its `info` names them."""
    name, stated = settings.fragmentation, settings.fragmentation_hadrons
    built_in = {"KKP": "NLO" if nlo else "LO", "KKP-LO": "LO", "KKP-NLO": "NLO"}.get(name.upper())
    if built_in:
        if stated not in (None, kkp.CHARGED_PIONS, hadrons):
            raise InputError(f"KKP follows objects.hadron.pdg_ids. Leave out {HOW_TO_STATE}")
        if errors is not None and stated_errors(errors, OPTION).combine:
            raise InputError(f"KKP has no error members. Leave out {OPTION}")
        density = kkp.kkp(built_in, hadrons)
        return Ensemble(density.name, density, info=hadron_keys(hadrons)), hadrons
    ensemble = load_ensemble(name, errors, option=OPTION)
    if ensemble.central.has_proton_valence:
        raise InputError(f"{name}: holds a proton's PDFs. Give it as pdf, not as fragmentation")
    described = described_hadrons(ensemble.central, ensemble.info, stated)
    return replace(ensemble, info={**ensemble.info, **hadron_keys(described)}), described


def for_hadrons(density: Density, described: Iterable[int], wanted: Iterable[int]) -> Density:
    """The sum over `wanted`, by charge conjugation and by π⁰ = (π⁺ + π⁻)/2 where need be."""
    summed = frozenset(described)
    conjugate = frozenset(conjugates(summed))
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
            f"{sorted(missing)} does not follow. Change objects.hadron.pdg_ids, or give a "
            "fragmentation set for them"
        )
    return replace(density, values=total)
