"""Finds and reads LHAPDF6 sets (the format `lhagrid1`)."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution
from itertools import pairwise
from pathlib import Path

import numpy as np

from partonic.errors import InputError, nearest
from partonic.generate.fixed_order.densities import Density
from partonic.generate.fixed_order.qcd import GLUON, PARTONS, SLOTS
from partonic.numeric import Floats

FORCED_FLOORS = {"1": 0.0, "2": 1e-10}


def load_set(name: str) -> Density:
    """Load `SET` or `SET/MEMBER`, where SET is a folder or the name of an installed set."""
    path = _find(name)
    try:
        _, *blocks = re.split(r"^\s*---\s*$", path.read_text(encoding="utf-8"), flags=re.MULTILINE)
        if blocks.pop().strip():
            raise ValueError("it does not end with ---")
        xs, qs, values = zip(*map(_read_block, blocks), strict=True)
        if any(not np.array_equal(x, xs[0]) for x in xs):
            raise ValueError("its blocks have different knots in x")
        if any(not np.isclose(low[-1], high[0]) for low, high in pairwise(qs)):
            raise ValueError("its blocks do not join in Q")
    except (ValueError, IndexError, OSError) as error:
        raise InputError(f"{path}: is not a whole LHAPDF6 grid ({error}). Fetch it again") from None
    q = np.concatenate([qs[0], *([low[-1], *high[1:]] for low, high in pairwise(qs))])
    density = Density.on_grid(name, xs[0], q, np.concatenate(values, axis=1))

    info = path.with_name(f"{path.stem[:-5]}.info")
    text = info.read_text(encoding="utf-8", errors="replace") if info.exists() else ""
    forced = re.search(r"^\s*ForcePositive:\s*([12])", text, flags=re.MULTILINE)
    return replace(density, floor=FORCED_FLOORS[forced[1]]) if forced else density


def _read_block(text: str) -> tuple[Floats, Floats, Floats]:
    x_line, q_line, partons_line, table = text.strip().split("\n", 3)
    x, q = np.array(x_line.split(), dtype=float), np.array(q_line.split(), dtype=float)
    partons = [int(word) or PARTONS[GLUON] for word in partons_line.split()]
    columns = np.array(table.split(), dtype=float).reshape(len(x), len(q), len(partons))
    for knots in (x, q):
        if len(knots) < 2 or knots[0] <= 0 or not np.all(np.diff(knots) > 0):
            raise ValueError("its knots must be positive and rising")
    if not np.isfinite(columns).all():
        raise ValueError("it holds values that are not finite")
    values = np.zeros((len(x), len(q), SLOTS))
    for column, parton in enumerate(partons):
        if parton in PARTONS:
            values[..., PARTONS.index(parton)] = columns[..., column]
    return x, q, values


def _find(name: str) -> Path:
    head, _, tail = name.rpartition("/")
    has_member = tail.isdigit() and not Path(name).expanduser().is_dir()
    set_name, member = (head, int(tail)) if has_member else (name, 0)
    folder = Path(set_name).expanduser()
    stem = folder.resolve().name if folder.is_dir() else set_name
    file_name = f"{stem}_{member:04d}.dat"
    places = _search_path()
    candidates = [folder / file_name, *(place / set_name / file_name for place in places)]
    candidates += [place / file_name for place in places]  # Pythia keeps its sets in one folder
    if folder.is_dir():  # it may have been renamed
        candidates[1:] = sorted(folder.glob(f"*_{member:04d}.dat"))
    for candidate in candidates:
        if candidate.is_file():
            return candidate
    known = {
        path.stem[:-5]
        for place in places
        for pattern in ("*_0000.dat", "*/*_0000.dat")
        for path in place.glob(pattern)
    }
    raise InputError(
        f"{name}: no such LHAPDF6 set or member. Give its folder, or add the folder above it to "
        f"LHAPDF_DATA_PATH. {nearest(set_name, sorted(known))}"
    )


def _search_path() -> list[Path]:
    listed = os.pathsep.join(os.environ.get(name, "") for name in ("LHAPDF_DATA_PATH", "LHAPATH"))
    places = [Path(entry) for entry in listed.split(os.pathsep) if entry]
    places.append(Path(sys.prefix, "share", "LHAPDF"))
    with suppress(PackageNotFoundError):
        files = distribution("pythia8mc").files or []
        places += {Path(file.locate()).parent for file in files if file.parent.name == "pdfdata"}
    return places
