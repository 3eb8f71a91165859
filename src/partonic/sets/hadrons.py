"""Which hadrons a fragmentation set describes. Its numbers must agree with any label."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.sets import kkp
from partonic.sets.densities import Density
from partonic.sets.qcd import PARTONS

log = logging.getLogger(__name__)

type Hadrons = tuple[int, ...]

POSITIVE_HADRONS = (211, 321, 2212)
# The sign of D(q) − D(q̄) at large z for d, u and s, or None where fits may differ.
VALENCE: dict[Hadrons, tuple[int | None, ...]] = {
    (111,): (0, 0, 0),
    (211,): (-1, 1, 0),
    (321,): (0, 1, -1),
    (2212,): (1, 1, 0),
    POSITIVE_HADRONS: (None, 1, -1),
}
# Of [D(q) − D(q̄)] / [D(q) + D(q̄)]. Valence quarks have 0.25 to 0.9 in DSS14 and JAM20.
SYMMETRIC, VALENCE_LIKE = 0.01, 0.1
# DSS14 and JAM20 are within 16% of KKP, so this tells a factor of two. Baryons are known less well.
MESON_FACTOR, BARYON_FACTOR = 1.5, 3.0
Z, SCALE = np.linspace(0.2, 0.7, 11), 10.0
HOW_TO_STATE = "fragmentation_hadrons under [generator], or --fragmentation-hadrons"


def conjugates(hadrons: Iterable[int]) -> Hadrons:
    """The antiparticles. K⁰S, K⁰L and mesons of a quark with its own antiquark are their own."""
    return tuple(
        sorted(
            code if code in (130, 310) or _is_quarkonium(code) else -code for code in set(hadrons)
        )
    )


def _is_quarkonium(code: int) -> bool:
    return 0 < code < 1000 and code // 100 == code // 10 % 10


def hadron_keys(hadrons: Hadrons) -> dict[str, Any]:
    """The keys of an info file that say so. LHAPDF's `Particle` alone cannot name a sum."""
    first = max(hadrons)
    is_unidentified = {abs(code) for code in hadrons} == set(POSITIVE_HADRONS)
    particle = ("h+" if first > 0 else "h-") if is_unidentified else first
    return {"Particle": particle, "Hadrons": list(hadrons)}


def described_hadrons(density: Density, info: Mapping[str, Any], stated: Hadrons | None) -> Hadrons:
    """The hadrons whose sum the set describes. `stated` is the user's word, if there is one."""
    own = _own_hadrons(density, info)
    hadrons = stated or own
    if not hadrons:
        label = "its info file has no Particle"
        if "Particle" in info:
            label = f"its numbers do not confirm its Particle: {info['Particle']}"
        raise InputError(
            f"{density.name}: {label}, and a wrong guess of its hadrons doubles or halves the "
            f"rate. State them with {HOW_TO_STATE}: [211] for π⁺ alone, say, or [211, -211] for "
            "the sum of π⁺ and π⁻"
        )
    if own and own != hadrons:
        raise InputError(
            f"{density.name}: describes {list(own)} by its info file, not {list(hadrons)}. Leave "
            f"out {HOW_TO_STATE}, or correct that file. The analysis' hadrons follow from the set's"
        )
    if fault := _charge_fault(density, hadrons):
        raise InputError(
            f"{density.name}: cannot describe {list(hadrons)}, since {fault}. Correct "
            f"{HOW_TO_STATE}"
        )
    if not _has_usual_size(density, hadrons) and (size := _size(density, hadrons)):
        log.warning(
            "%s: gives %.2g times as many hadrons as KKP does for %s. Check that it describes "
            "their sum",
            density.name,
            size,
            list(hadrons),
        )
    return hadrons


def _own_hadrons(density: Density, info: Mapping[str, Any]) -> Hadrons | None:
    """What the info file says, if that is believable."""
    listed = info.get("Hadrons")
    if isinstance(listed, list) and listed and all(isinstance(code, int) for code in listed):
        return tuple(sorted(set(listed)))
    asymmetry = _asymmetry(density)
    signs = np.sign(asymmetry) * (abs(asymmetry) > VALENCE_LIKE)
    for hadrons, valence in _valences().items():
        is_named = hadron_keys(hadrons)["Particle"] == info.get("Particle")
        fits = all(sign in (None, found) for sign, found in zip(valence, signs, strict=True))
        if is_named and fits and _has_usual_size(density, hadrons):
            return hadrons
    return None


def _charge_fault(density: Density, hadrons: Hadrons) -> str:
    asymmetry = _asymmetry(density)
    is_symmetric = abs(asymmetry).max() < SYMMETRIC
    if hadrons == conjugates(hadrons):
        return "" if is_symmetric else "its quarks differ from its antiquarks, as for one charge"
    if is_symmetric:
        if not _has_usual_size(density, hadrons):
            return "its quarks equal its antiquarks, as for the sum of both charges"
        log.warning("%s: is the mean of both charges, and cannot tell them apart", density.name)
    for sign, found, letter in zip(_valences().get(hadrons, ()), asymmetry, "dus", strict=False):
        if sign and sign * found < -VALENCE_LIKE:
            return f"it favours {letter if found > 0 else f'anti-{letter}'} quarks"
    return ""


def _valences() -> dict[Hadrons, tuple[int | None, ...]]:
    return VALENCE | {
        conjugates(hadrons): tuple(sign and -sign for sign in signs)
        for hadrons, signs in VALENCE.items()
    }


def _light_quarks(density: Density) -> tuple[Floats, Floats]:
    """The momentum that d, u and s give to hard hadrons, and that of their antiquarks."""
    sums = density.table(Z, [SCALE]).sum(axis=(0, 1))
    quarks, antiquarks = (sums[[PARTONS.index(sign * q) for q in (1, 2, 3)]] for sign in (1, -1))
    return quarks, antiquarks


def _asymmetry(density: Density) -> Floats:
    quarks, antiquarks = _light_quarks(density)
    both = abs(quarks) + abs(antiquarks)
    return np.asarray((quarks - antiquarks) / np.where(both > 0, both, 1))


def _size(density: Density, hadrons: Hadrons) -> float | None:
    """Its light quarks' yield over that of KKP, if KKP has those hadrons."""
    both = {*hadrons, *conjugates(hadrons)}
    try:
        usual = [Z * kkp.summed_form("NLO", quark, Z, np.array(SCALE), both) for quark in "dus"]
    except InputError:
        return None
    charges = 2 if hadrons == conjugates(hadrons) else 1
    return float(np.sum(_light_quarks(density)) / charges / np.sum(usual))


def _has_usual_size(density: Density, hadrons: Hadrons) -> bool:
    factor = BARYON_FACTOR if min(map(abs, hadrons)) > 1000 else MESON_FACTOR
    size = _size(density, hadrons)
    return size is not None and 1 / factor < size < factor
