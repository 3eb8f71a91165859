"""A data set: a TOML file that lists samples, each with its files and its own `[input]` keys."""

import glob
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from partonic.analysis.loading import merge, read_toml
from partonic.analysis.schema import Input
from partonic.errors import InputError, explain, nearest
from partonic.events.layout import Membership
from partonic.read.paths import Location, is_url, locate

_EXAMPLE = 'Each sample is a table [[samples]], with a line such as files = "slice_1/*.root"'
_OWN_KEYS = ("files", "name", "input")


class Listed(NamedTuple):
    """A file, and how to read it."""

    location: Location
    settings: Input
    sample: Membership | None = None


def is_data_set(location: Location) -> bool:
    return location.path.lower().endswith(".toml") and not is_url(location.path)


def listed_files(text: str | os.PathLike[str], shared: Input) -> Iterator[Listed]:
    """The files that a path, a glob or a data set stands for."""
    for location in locate([text]):
        if is_data_set(location):
            yield from _data_set(Path(location.path), shared)
        else:
            yield Listed(location, shared)


def _data_set(path: Path, shared: Input) -> Iterator[Listed]:
    tables = read_toml(path, "data set")
    samples = tables.pop("samples", None)
    if not (samples and isinstance(samples, list) and all(type(item) is dict for item in samples)):
        raise InputError(f"{path}: lists no samples, so it is no data set. {_EXAMPLE}")
    if tables:
        raise InputError(
            f"{path}: the key {min(tables)!r} stands outside [[samples]]. Put what all samples "
            "share under [input] in the analysis file"
        )
    names: set[str] = set()
    for number, sample in enumerate(samples, 1):
        where = f"{path}: sample {number}"
        patterns = sample.get("files")
        patterns = [patterns] if isinstance(patterns, str) else patterns
        settings = _settings(sample, where)
        if not (patterns and isinstance(patterns, list) and all(type(p) is str for p in patterns)):
            raise InputError(f"{where}: files must be a path, a glob or a list of them. {_EXAMPLE}")
        name = str(sample.get("name", patterns[0] + ", ..." * (len(patterns) > 1)))
        if name in names:
            raise InputError(f"{where}: an earlier sample is also called {name!r}. Give it a name")
        names.add(name)
        for key in ("cross_section", "sum_of_weights") if samples[1:] else ():
            if getattr(shared, key) and key not in settings:
                raise InputError(
                    f"{where}: would take the {key} of the analysis file, which cannot hold for "
                    "every sample. Remove it there, and give each sample its own"
                )
        try:
            sample_input = Input.model_validate(
                merge(shared.model_dump(exclude_none=True), settings)
            )
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}") from None
        membership = Membership(name=name, data_set=str(path.resolve()), is_named="name" in sample)
        for location in _locations(patterns, path, where):
            yield Listed(location, sample_input, membership)


def _settings(sample: dict[str, Any], where: str) -> dict[str, Any]:
    """Keys of `[input]` may stand in the sample itself, or in its table `input`."""
    for key in sample.keys() - {*_OWN_KEYS, *Input.model_fields}:
        hint = nearest(key, [*_OWN_KEYS, *Input.model_fields])
        raise InputError(f"{where}: unknown key {key!r}. {hint}")
    direct = {key: value for key, value in sample.items() if key not in _OWN_KEYS}
    nested = sample.get("input", {})
    if not isinstance(nested, dict):
        raise InputError(f"{where}: input must be a table of the keys of [input]")
    if twice := direct.keys() & nested.keys():
        raise InputError(f"{where}: {min(twice)} is given twice, once under input. Keep one")
    return direct | nested


def _locations(patterns: list[str], path: Path, where: str) -> Iterator[Location]:
    for pattern in patterns:
        stays = is_url(pattern) or pattern.startswith("~") or path.parent == Path()
        # The folder's own name is no pattern.
        folder = "" if stays else glob.escape(str(path.parent))
        try:
            locations = locate([os.path.join(folder, pattern)])  # noqa: PTH118 - keeps a URL's //
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        for location in locations:
            if is_data_set(location):
                raise InputError(f"{where}: {location.path} is no file of events. Name only those")
            yield location
