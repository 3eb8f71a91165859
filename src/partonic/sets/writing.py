"""Writes a set in the format of LHAPDF6."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from partonic.analysis.schema import Generator
from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble
from partonic.sets.error_types import LHAPDF_RULES, ONE_SIGMA
from partonic.sets.info import keys_text
from partonic.sets.lhapdf import FORCED_FLOORS, INTERPOLATORS, member_files
from partonic.sets.qcd import PARTONS, Z_MASS
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

# These would pass the new set off as its parent.
NOT_INHERITED = ("SetDesc", "SetIndex", "Authors", "Note", "ErrorConfLevel")


def write_set(
    folder: Path,
    ensemble: Ensemble,
    description: str,
    *,
    force: bool = False,
    inputs: Iterable[PathLike] = (),
) -> list[Path]:
    """Write a set that is named after the folder, and return its files."""
    paths = set_files(folder, ensemble)
    with staged(paths, force=force, inputs=inputs) as drafts:
        for path, text in zip(paths, set_texts(ensemble, description), strict=True):
            drafts[path].write_text(text, encoding="utf-8", newline="\n")
    if force:  # the set that was replaced may have been larger
        for stale in set(member_files(paths[1]).values()) - set(paths):
            stale.unlink()
    return paths


def set_files(folder: Path, ensemble: Ensemble) -> list[Path]:
    """The info file, and then those of the members."""
    name, size = folder.resolve().name, len(ensemble.members) + 1
    return [folder / f"{name}.info", *(folder / f"{name}_{k:04d}.dat" for k in range(size))]


def set_texts(ensemble: Ensemble, description: str) -> Iterator[str]:
    """The content of each of the `set_files`."""
    densities = (ensemble.central, *ensemble.members)
    if not all(np.isfinite(density.values).all() for density in densities):
        raise InputError(f"{ensemble.name}: has values that are not finite, and cannot be written")
    inherited = ensemble.info.get("Flavors")
    listed = [code or 21 for code in inherited] if isinstance(inherited, list) else []
    if lost := [code for code in listed if code not in PARTONS]:
        log.warning("%s: the partons %s are not written", ensemble.name, lost)
    partons = sorted(
        parton
        for slot, parton in enumerate(PARTONS)
        if parton in listed or any(density.values[..., slot].any() for density in densities)
    )
    yield keys_text(_info(ensemble, description, partons))
    yield _member_text(ensemble.central, "central", partons)
    for member in ensemble.members:
        yield _member_text(
            member, "replica" if ensemble.combine == "replicas" else "error", partons
        )


def _info(ensemble: Ensemble, description: str, partons: list[int]) -> dict[str, Any]:
    central, rule = ensemble.central, ensemble.combine or "replicas"
    x, q = _knots(central)
    keys: dict[str, Any] = {"SetDesc": " ".join(description.split())}
    if central.has_proton_valence:
        keys["Particle"] = 2212
    if "AlphaS_Type" not in ensemble.info:
        keys |= _coupling(central.alpha_s or Generator().alpha_s)
    keys |= {key: value for key, value in ensemble.info.items() if key not in NOT_INHERITED}
    keys |= {
        "Format": "lhagrid1",
        "DataVersion": 1,
        "NumMembers": len(ensemble.members) + 1,
        "Flavors": partons,
        "ErrorType": next(word for word, meant in LHAPDF_RULES.items() if meant == rule),
        **({} if rule == "replicas" else {"ErrorConfLevel": ensemble.confidence or ONE_SIGMA}),
        "XMin": x[0],
        "XMax": x[-1],
        "QMin": q[0],
        "QMax": q[-1],
    }
    return keys | _interpolation(central)


def _coupling(at_z_mass: float) -> dict[str, Any]:
    """Our own running. LHAPDF loads no set without one, and wants its reference in both ways."""
    return {
        "AlphaS_Type": "ode",
        "AlphaS_OrderQCD": 2,
        **dict.fromkeys(("MZ", "AlphaS_MassReference"), Z_MASS),
        **dict.fromkeys(("AlphaS_MZ", "AlphaS_Reference"), at_z_mass),
    }


def _interpolation(density: Density) -> dict[str, Any]:
    kind = not density.straight.all(), density.logarithmic
    floor = next(word for word, value in FORCED_FLOORS.items() if value == density.floor)
    return {
        "Interpolator": next(word for word, meant in INTERPOLATORS.items() if meant == kind),
        "ForcePositive": int(floor),
    }


def _knots(density: Density) -> tuple[Floats, Floats]:
    """Rounded, so that the way through the logarithm leaves no trace."""
    x, q = (
        np.array([float(f"{knot:.13g}") for knot in np.exp(logarithms)])
        for logarithms in (density.log_x, density.log_q2 / 2)
    )
    return x, q


def _member_text(density: Density, kind: str, partons: list[int]) -> str:
    x, q = _knots(density)
    values = density.values[1:-1, 1:-1][..., [PARTONS.index(parton) for parton in partons]]
    header = {"PdfType": kind, "Format": "lhagrid1"}
    header |= {key: value for key, value in density.header.items() if key.startswith("AlphaS")}
    parts = [keys_text(header | _interpolation(density))]
    for block in np.split(np.arange(len(q)), np.flatnonzero(np.diff(q) == 0) + 1):
        axes = "".join(" ".join(map(str, axis)) + "\n" for axis in (x, q[block], partons))
        parts.append(axes + _rows_text(values[:, block].reshape(-1, len(partons))))
    return "---\n".join([*parts, ""])


def _rows_text(rows: Floats) -> str:
    """Each number as `% .9e`. Python's own formatting takes seconds for a whole set."""
    sizes = np.abs(rows) * (np.abs(rows) >= 1e-99)
    # The factor moves on to the next exponent where the digits would round up to 10.
    exponents = np.floor(np.log10(np.where(sizes > 0, sizes, 1) * (1 + 6e-11))).astype(np.int64)
    digits = np.rint(sizes * 10.0 ** (9 - exponents)).astype(np.int64)
    text = np.tile(np.frombuffer(b" 0.000000000e+00 ", np.uint8), (*rows.shape, 1))
    for number, places in ((digits, [1, *range(3, 12)]), (np.abs(exponents), [14, 15])):
        for place in reversed(places):
            text[..., place] += (number % 10).astype(np.uint8)
            number //= 10
    text[rows < 0, 0], text[exponents < 0, 13], text[:, -1, -1] = b"--\n"
    return text.tobytes().decode()
