"""Finds and reads LHAPDF6 sets (the format `lhagrid1`)."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import numpy as np

from partonic.analysis.schema import Generator
from partonic.errors import InputError, how_to_install, nearest
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.qcd import GLUON, PARTONS, SLOTS, Z_MASS

FORCED_FLOORS = {"0": -np.inf, "1": 0.0, "2": 1e-10, "false": -np.inf}
# Whether each is cubic, and whether it works in logarithms.
INTERPOLATORS = {
    "logcubic": (True, True),
    "cubic": (True, False),
    "log": (False, True),
    "linear": (False, False),
}
# Numbers need no space between them, and CT14qed_proton has some without.
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_COMMENT = re.compile(r"#.*")
_ENTRY = re.compile(r"^[ \t]*(\w+)[ \t]*:[ \t]*[\"']?([^\s\"'#]+)", re.MULTILINE)


def load_set(name: str) -> Density:
    """Load `SET` or `SET/MEMBER`, where SET is a folder or the name of an installed set."""
    path = _find(name)
    try:
        text = _COMMENT.sub("", _text(path))
        header, *blocks = re.split(r"^[ \t]*---[ \t]*$", text, flags=re.MULTILINE)
        if len(blocks) < 2 or blocks.pop().strip():
            raise ValueError("it does not end with ---")
        x, q, values = _join([_read_block(block) for block in blocks])
        keys = _keys(path, header)
    except (ValueError, OSError) as error:
        raise InputError(f"{path}: is not a whole LHAPDF6 grid ({error}). Fetch it again") from None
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
    )


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _keys(path: Path, header: str) -> dict[str, str]:
    """A member's header overrides the set's info file, and that overrides lhapdf.conf."""
    configs = [file for place in _search_path() if (file := place / "lhapdf.conf").is_file()]
    files = [*configs[:1], path.with_name(f"{path.stem[:-5]}.info")]
    keys = {"Interpolator": "logcubic", "ForcePositive": "0"}
    for text in (*(_text(file) for file in files if file.is_file()), header):
        keys.update(_ENTRY.findall(text))
    return keys


def _choose[Choice](
    path: Path, keys: dict[str, str], key: str, choices: dict[str, Choice]
) -> Choice:
    if keys[key].lower() not in choices:
        raise InputError(
            f"{path}: its {key} is {keys[key]!r}, which is not valid. In the member's "
            f"header or the set's info file, make it one of {', '.join(choices)}"
        )
    return choices[keys[key].lower()]


def _fitted_coupling(path: Path, keys: dict[str, str]) -> float | None:
    if _NUMBER.fullmatch(stated := keys.get("AlphaS_MZ", "")):
        # Some sets give it at another scale, which they call MZ.
        mass = _numbers(keys.get("MZ", ""))
        return float(stated) if np.allclose(mass, Z_MASS, atol=1) else None
    # Pythia's sets have no info files, but NNPDF's names hold the value.
    named = re.fullmatch(r"NNPDF.*_as_0(\d{3,4})_.*", path.stem)
    return float(f"0.{named[1]}") if named else None


def _numbers(text: str) -> Floats:
    return np.array(_NUMBER.findall(text), dtype=float)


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
