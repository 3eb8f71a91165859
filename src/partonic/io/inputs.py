"""Opens inputs as sources, checking all of them before any is read."""

import logging
import os
from collections.abc import Iterable, Mapping
from typing import Protocol, TypeAlias, runtime_checkable

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest
from partonic.events import Source
from partonic.io.generated import Scaled, pooling_shares, read_run
from partonic.io.layout import Need, find_layout
from partonic.io.memory import ArrayTable
from partonic.io.paths import Location, locate
from partonic.io.root import RootTable, open_root, tree_names
from partonic.io.source import TableSource

log = logging.getLogger(__name__)

GRID_KEY = "partonic_grid"


@runtime_checkable
class Opens(Protocol):
    """An input that makes its own source, as a generator does."""

    def open(self, analysis: Analysis, need: Need) -> Source: ...


Input: TypeAlias = str | os.PathLike[str] | ak.Array | Opens
Inputs: TypeAlias = Input | Iterable[Input]


def as_list(inputs: Inputs) -> list[Input]:
    items = (
        [inputs]
        if isinstance(inputs, str | ak.Array) or not isinstance(inputs, Iterable)
        else list(inputs)
    )
    if isinstance(inputs, Mapping):
        raise InputError("an input is a path or an awkward array; wrap the dict in awkward.Array")
    if not items:
        raise InputError("no input was given")
    return items


def open_sources(inputs: Inputs, analysis: Analysis, need: Need) -> list[Source]:
    sources: list[Source] = []
    for item in as_list(inputs):
        if isinstance(item, str | os.PathLike):
            sources += [_open_file(location, analysis, need) for location in locate([item])]
        elif isinstance(item, ak.Array):
            table = ArrayTable(item)
            sources.append(TableSource(table, find_layout(table, analysis, need), analysis))
        elif isinstance(item, Opens):
            sources.append(item.open(analysis, need))
        else:
            raise InputError(f"an input is a path or an awkward array, not {type(item).__name__}")
    _refuse_repeats(sources)
    _refuse_mixtures(sources)
    if not sources[0].origin.weight_branch:
        return sources
    shares = zip(sources, pooling_shares([[source.origin] for source in sources]), strict=True)
    return [source if share == 1 else Scaled(source, share) for source, share in shares]


def _open_file(location: Location, analysis: Analysis, need: Need) -> TableSource:
    path, wanted = location.path, location.tree or analysis.input.tree
    with open_root(path) as directory:
        if GRID_KEY in directory:
            raise InputError(f"{path}: is a grid, but events are needed. Give the ntuple")
        names = tree_names(directory)
        if not names:
            raise InputError(f"{path}: holds no TTree or RNTuple. Give an ntuple")
        if wanted is not None:
            wanted = wanted.strip("/")
            if wanted.partition(";")[0] not in names:
                raise InputError(f"{path}: has no tree {wanted!r}. {nearest(wanted, names)}")
            names = [wanted]
        tables = [RootTable(path, directory, name) for name in names]
        table = tables[0] if len(tables) == 1 else _only_fitting(tables, analysis)
        run = read_run(directory, table.origin, analysis)
    return TableSource(table, find_layout(table, analysis, need), analysis, run)


def _only_fitting(tables: list[RootTable], analysis: Analysis) -> RootTable:
    """Judged without truth or weights, so that every stage picks the same tree."""
    path, fitting, faults = tables[0].origin.name, [], []
    for table in tables:
        try:
            find_layout(table, analysis, Need.NOTHING)
            fitting.append(table)
        except InputError as fault:
            faults.append(str(fault))
    if not fitting:
        raise InputError(f"{path}: none of its trees fits the analysis.\n" + "\n".join(faults[:5]))
    if len(fitting) > 1:
        names = [table.origin.tree for table in fitting]
        raise InputError(
            f"{path}: several trees fit: {', '.join(names)}. Choose one, as in '{path}:{names[0]}'"
        )
    return fitting[0]


def _refuse_repeats(sources: list[Source]) -> None:
    places, copies = set(), []
    contents: dict[tuple[str, str], str] = {}
    for origin in (source.origin for source in sources if source.origin.tree):
        tree = origin.tree.partition(";")[0]
        place = (os.path.abspath(origin.name), tree)  # noqa: PTH100 - a link counts as a copy
        if place in places:
            raise InputError(f"{origin.name}: is given twice, and would count twice. Give it once")
        places.add(place)
        if (original := contents.setdefault((origin.uuid, tree), origin.name)) != origin.name:
            copies.append(f"{origin.name} is a copy of {original}")
    # Repeating a sample under other names is how one builds a large test input.
    if copies:
        more = f", and {len(copies) - 1} more inputs are copies" if copies[1:] else ""
        log.warning(f"{copies[0]}{more}. Each counts again")


def _refuse_mixtures(sources: list[Source]) -> None:
    def contents(source: Source) -> set[str]:
        return {
            *source.targets,
            *source.origin.varied_weights,
            *(["weight"] if source.origin.weight_branch else []),
        }

    first, *others = sources
    for other in others:
        for name in sorted(contents(first) ^ contents(other)):
            has, lacks = (first, other) if name in contents(first) else (other, first)
            raise InputError(
                f"{lacks.origin.name}: has no {name}, but {has.origin.name} has. "
                "They cannot be summed; give them separately"
            )
