"""Analysis files and presets, and how `extends` merges them."""

import os
import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from partonic.analysis.consistency import check_what_is_read
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import is_optional_branch
from partonic.errors import InputError, explain, nearest

PRESETS = {path.stem: path for path in sorted((Path(__file__).parent / "presets").glob("*.toml"))}

Config = Analysis | str | os.PathLike[str] | Mapping[str, Any]

MAX_FILE_BYTES = 1_000_000
_NEEDED_KEYS = {
    "constants": (),
    "objects": ("pdg_ids", "jets"),
    "sums": ("of",),
    "cuts": (),
    "training_cuts": (),
    "observables": ("range", "edges"),
    "targets": ("range", "edges"),
    "variations": ("weights", "up", "down"),
}
_REPLACES = {
    "edges": ("range", "bins"),
    "range": ("edges",),
    "energies": ("sqrt_s",),
    "eta": ("abs_eta",),
    "abs_eta": ("eta",),
}
"""A key drops these inherited ones, which say the same in another way."""


def load_analysis(
    config: Config, *, base: Analysis | None = None, further: Collection[str] = ()
) -> Analysis:
    """Load an analysis and check it.

    Parameters
    ----------
    config
        A preset's name, the path of an analysis file, a dict with that file's tables, or an
        `Analysis`, which is returned as it is.
    base
        An analysis to start from, without its `[input]` and `[variations]`, if `config` is a file
        or a dict that extends nothing.
    further
        Names of variables that `[input.branches]` may map beside the analysis' own.

    Returns
    -------
    Analysis
        The analysis, with all that it extends merged into it.

    Raises
    ------
    InputError
        If the file cannot be read, or a key, a value or an expression is wrong.

    Examples
    --------
    >>> load_analysis({"extends": "rhic", "beams": {"sqrt_s": 200}}).beams.sqrt_s
    200.0
    """
    if isinstance(config, Analysis):
        return config
    start = base.model_dump(exclude={"input", "variations"}, exclude_none=True) if base else {}
    return from_tables(*read_tables(config, start), further)


def read_tables(config: Config, start: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """A description's tables on top of all that it extends, and its name for messages."""
    if isinstance(config, Analysis):
        return config.model_dump(exclude_none=True), "the analysis"
    if isinstance(config, Mapping):
        return _extend(dict(config), "the analysis", Path(), start, ()), "the analysis"
    return _read(os.fspath(config), Path(), start, ()), os.fspath(config)


def from_tables(tables: dict[str, Any], origin: str, further: Collection[str] = ()) -> Analysis:
    try:
        analysis = Analysis.model_validate(tables)
        check_what_is_read(analysis, further)
    except ValueError as error:
        fault = explain(error) if isinstance(error, ValidationError) else error
        hint = (
            "" if "observables" in tables else '. To build on a preset, begin with extends = "rhic"'
        )
        raise InputError(f"{origin}: {fault}{hint}") from None
    return analysis


def files_of(config: Config | None) -> list[Path]:
    """The files that a valid config is read from: itself and all that it extends."""
    name = config.get("extends") if isinstance(config, Mapping) else config
    files: list[Path] = []
    while isinstance(name, str | os.PathLike):
        files.append(_locate(os.fspath(name), files[-1].parent if files else Path()))
        name = read_toml(files[-1]).get("extends")
    return files


def _locate(name: str, folder: Path) -> Path:
    return PRESETS.get(name) or folder / Path(name).expanduser()


def read_toml(path: Path, kind: str = "analysis file") -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path}: is no {kind}, which has at most {MAX_FILE_BYTES:,} bytes. Give a TOML file"
        )
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save the {kind} as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _read(
    name: str, folder: Path, start: dict[str, Any], chain: tuple[Path, ...]
) -> dict[str, Any]:
    path = _locate(name, folder)
    if path.resolve() in chain:
        raise InputError(f"{path}: it extends itself; remove the loop")
    try:
        tables = read_toml(path)
    except OSError as error:
        where = f"{chain[-1]}: extends " if chain else ""
        raise InputError(
            f"{where}{name!r} is neither a preset nor a readable file ({error.strerror}). "
            f"{nearest(name, PRESETS)}"
        ) from None
    generator = tables.get("generator")
    for key in ("pdf", "second_pdf", "fragmentation") if isinstance(generator, dict) else ():
        # A set's folder, like extends, is relative to the file that names it.
        if generator and (path.parent / str(generator.get(key)).split("/")[0]).is_dir():
            generator[key] = str(path.parent.absolute() / str(generator[key]))
    # A preset is complete, and must not inherit what a model's analysis added.
    start = {} if name in PRESETS else start
    return _extend(tables, str(path), path.parent, start, (*chain, path.resolve()))


def _extend(
    tables: dict[str, Any],
    origin: str,
    folder: Path,
    start: dict[str, Any],
    chain: tuple[Path, ...],
) -> dict[str, Any]:
    parent = tables.pop("extends", None)
    if parent is not None and not isinstance(parent, str):
        raise InputError(f"{origin}: extends must be one preset's name or one path, in quotes")
    if "samples" in tables:
        raise InputError(f"{origin}: lists samples, so it is a data set. Give it as an input")
    for key in tables.keys() - Analysis.model_fields.keys():
        hint = nearest(key, ["extends", *Analysis.model_fields])
        raise InputError(f"{origin}: unknown key {key!r}. {hint}")
    base = start if parent is None else _read(parent, folder, start, chain)
    _refuse_misspelt_names(base, tables, origin)
    return merge(base, tables)


def _refuse_misspelt_names(base: dict[str, Any], tables: dict[str, Any], origin: str) -> None:
    """A name that the base lacks starts something new, so it must be complete."""
    for group, needed in _NEEDED_KEYS.items():
        known, given = base.get(group), tables.get(group)
        if not isinstance(known, dict) or not isinstance(given, Mapping):
            continue
        for name, value in given.items():
            incomplete = isinstance(value, Mapping) and needed and not value.keys() & needed
            incomplete = incomplete and not (group == "objects" and _is_mapped(name, tables))
            if name not in known and (value is False or incomplete):
                fault = f"lacks {' or '.join(needed)}" if incomplete else "cannot be removed"
                hint = nearest(name, known)
                raise InputError(f"{origin}: {group}.{name} is not inherited, and {fault}. {hint}")


def _is_mapped(name: str, tables: dict[str, Any]) -> bool:
    match tables:
        case {"input": {"branches": {**branches}}}:
            return not {name, f"{name}_pt", f"{name}_px"}.isdisjoint(branches)
    return False


def _is_switch(table: str, key: str) -> bool:
    """In these keys false is a value, and removes nothing."""
    return table == "checks" or key in ("log", "tree_weight") or is_optional_branch(key)


def merge(base: dict[str, Any], changes: Mapping[str, Any], table: str = "") -> dict[str, Any]:
    """The tables of `base` with the `changes` of a file that extends it."""
    if str(changes.get("kind", base.get("kind"))).lower() != str(base.get("kind")).lower():
        return dict(changes)
    # Only a list counts, since an observable or a cut may well be named eta.
    given = [key for key, value in changes.items() if isinstance(value, list | tuple)]
    replaced = [other for key in given for other in _REPLACES.get(key, ())]
    merged = {key: value for key, value in base.items() if key not in replaced}
    for key, value in changes.items():
        if value is False and key in merged and not _is_switch(table, key):
            del merged[key]
        elif isinstance(value, Mapping) and isinstance(merged.get(key), dict):
            merged[key] = merge(merged[key], value, key)
        else:
            merged[key] = value
    return merged
