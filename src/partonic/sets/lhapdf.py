"""Finds and reads LHAPDF6 sets (the format `lhagrid1`)."""

import glob
import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import numpy as np

from partonic.analysis.schema import Generator
from partonic.errors import InputError, how_to_install, nearest
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.info import NUMBER, read_keys
from partonic.sets.qcd import GLUON, PARTONS, SLOTS, Z_MASS

FORCED_FLOORS = {"0": -np.inf, "1": 0.0, "2": 1e-10, "false": -np.inf}
# Whether each is cubic, and whether it works in logarithms.
INTERPOLATORS = {
    "logcubic": (True, True),
    "cubic": (True, False),
    "log": (False, True),
    "linear": (False, False),
}
_COMMENT = re.compile(r"#.*")
_SEPARATOR = re.compile(r"\n[ \t]*---[ \t]*$", re.MULTILINE)


def load_set(name: str) -> Density:
    """Load `SET` or `SET/MEMBER`, where SET is a folder or the name of an installed set."""
    path = find_member(name)
    return read_member(name, path, set_keys(path))


def read_member(name: str, path: Path, info: Mapping[str, Any]) -> Density:
    """The member's header overrides `info`."""
    try:
        header, *blocks = _SEPARATOR.split("\n" + _text(path))
        blocks = [_COMMENT.sub("", block) for block in blocks]
        if len(blocks) < 2 or blocks.pop().strip():
            raise ValueError("it does not end with ---")
        x, q, values = _join([_read_block(block) for block in blocks])
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: is not a whole LHAPDF6 grid ({error}). Fetch it again") from None
    own = read_keys(header)
    keys = {"Interpolator": "logcubic", "ForcePositive": 0, **info, **own}
    cubic, logarithmic = _choose(path, keys, "Interpolator", INTERPOLATORS)
    # An interval that is alone between thresholds gives no slopes.
    is_open = np.pad(np.diff(q) > 0, 1)
    alone = is_open[1:-1] & ~is_open[:-2] & ~is_open[2:]
    return replace(
        Density.on_grid(name, x, q, values),
        straight=alone | (not cubic),
        logarithmic=logarithmic,
        floor=_choose(path, keys, "ForcePositive", FORCED_FLOORS),
        alpha_s=_fitted_coupling(path, keys),
        header=own,
    )


def set_keys(member: Path) -> dict[str, Any]:
    """The info file of a member's set. What it leaves open of the values, lhapdf.conf decides."""
    configs = [file for place in _search_path() if (file := place / "lhapdf.conf").is_file()]
    defaults = _file_keys(configs[0]) if configs else {}
    keys = {key: defaults[key] for key in ("Interpolator", "ForcePositive") if key in defaults}
    return keys | _file_keys(member.with_name(f"{member.stem[:-5]}.info"))


def member_files(member: Path) -> dict[int, Path]:
    """All files of a member's set, by rising number."""
    pattern = f"{glob.escape(member.stem[:-4])}{'[0-9]' * 4}.dat"
    return {int(path.stem[-4:]): path for path in sorted(member.parent.glob(pattern))}


def _file_keys(path: Path) -> dict[str, Any]:
    try:
        return read_keys(_text(path)) if path.is_file() else {}
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from None


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _choose[Choice](
    path: Path, keys: dict[str, Any], key: str, choices: dict[str, Choice]
) -> Choice:
    if (stated := str(keys[key])).lower() not in choices:
        raise InputError(
            f"{path}: its {key} is {stated!r}, which is not valid. In the member's "
            f"header or the set's info file, make it one of {', '.join(choices)}"
        )
    return choices[stated.lower()]


def _fitted_coupling(path: Path, keys: dict[str, Any]) -> float | None:
    if isinstance(stated := keys.get("AlphaS_MZ"), int | float):
        # Some sets give it at another scale, which they call MZ.
        mass = _numbers(str(keys.get("MZ", "")))
        return float(stated) if np.allclose(mass, Z_MASS, atol=1) else None
    # Pythia's sets have no info files, but NNPDF's names hold the value.
    named = re.fullmatch(r"NNPDF.*_as_0(\d{3,4})_.*", path.stem)
    return float(f"0.{named[1]}") if named else None


def _numbers(text: str) -> Floats:
    try:
        return np.fromstring(text, sep=" ")
    except ValueError:  # numbers that touch need the slow way
        return np.array(NUMBER.findall(text), dtype=float)


def _read_block(text: str) -> tuple[Floats, Floats, Floats]:
    x, q, partons, table = map(_numbers, re.split(r"\s*\n\s*", text.strip(), maxsplit=3))
    if len(table) != (size := len(x) * len(q) * len(partons)) or not np.isfinite(table).all():
        raise ValueError(f"a block has {np.isfinite(table).sum():,} finite values, not {size:,}")
    columns = table.reshape(len(x), len(q), len(partons))
    values = np.zeros((len(x), len(q), SLOTS))
    for column, parton in enumerate(int(number) or PARTONS[GLUON] for number in partons):
        if parton in PARTONS:
            values[..., PARTONS.index(parton)] = columns[..., column]
    return x, q, values


def _join(blocks: list[tuple[Floats, Floats, Floats]]) -> tuple[Floats, Floats, Floats]:
    """One grid, in which a knot of Q that comes twice is a threshold."""
    xs, qs, tables = zip(*blocks, strict=True)
    x, q = xs[0], np.concatenate(qs)
    if any(not np.array_equal(other, x) for other in xs):
        raise ValueError("its blocks have different knots in x")
    values = np.concatenate(tables, axis=1)
    for join in np.cumsum([len(block_qs) for block_qs in qs[:-1]], dtype=int):
        if np.isclose(q[join], q[join - 1]):
            q[join] = q[join - 1]
    # A knot of x that merely repeats the last, as in CT14qed_proton, has no slope.
    is_new = np.append(True, (np.diff(x) != 0) | np.diff(values, axis=0).any(axis=(1, 2)))
    x, values = x[is_new], values[is_new]
    x_steps, q_steps = np.diff(x), np.diff(q)
    if (
        min(len(x), len(q)) < 2
        or min(x[0], q[0], *x_steps, *q_steps[[0, -1]]) <= 0
        or q_steps.min() < 0
    ):
        raise ValueError("its knots must be positive and rising")
    return x, q, values


def split_member(name: str) -> tuple[str, int | None]:
    """`SET/3` as the set and its member."""
    head, _, tail = name.rpartition("/")
    has_member = tail.isdecimal() and not Path(name).expanduser().is_dir()
    return (head, int(tail)) if has_member else (name, None)


def find_member(name: str) -> Path:
    """The file of `SET/MEMBER`, or of a set's member 0."""
    set_name, member = split_member(name)
    member = member or 0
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
    hint = nearest(set_name, sorted(known))
    if name == Generator().pdf:
        hint = f"Download it from LHAPDF, or get it with Pythia: {how_to_install('generate')}"
    raise InputError(
        f"{name}: no such LHAPDF6 set or member. Give its folder, or add the folder above it to "
        f"LHAPDF_DATA_PATH. {hint}"
    )


def _search_path() -> list[Path]:
    listed = os.pathsep.join(os.environ.get(name, "") for name in ("LHAPDF_DATA_PATH", "LHAPATH"))
    places = [Path(entry) for entry in listed.split(os.pathsep) if entry]
    places.append(Path(sys.prefix, "share", "LHAPDF"))
    with suppress(PackageNotFoundError):
        files = distribution("pythia8mc").files or []
        places += {Path(file.locate()).parent for file in files if file.parent.name == "pdfdata"}
    return places
