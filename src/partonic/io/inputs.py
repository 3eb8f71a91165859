"""Opens inputs as sources, checking all of them before any is read."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.analysis.tables import Generator
from partonic.errors import InputError, NameMismatch
from partonic.events import Events, Origin, Run, Source
from partonic.forks import forked_map
from partonic.io.derived import with_expressions
from partonic.io.doubts import check_counter_events, check_units
from partonic.io.format import Opened
from partonic.io.generated import read_run
from partonic.io.layout import Need, find_layout
from partonic.io.memory import is_frame, table_of
from partonic.io.paths import Location, is_url, locate
from partonic.io.pooling import normalisation_of, normalised
from partonic.io.recognition import open_text, open_trees, recognise, refuse_several
from partonic.io.root import share_root
from partonic.io.source import TableSource
from partonic.io.suitability import check_final_state, check_suitable
from partonic.io.weights import check_varied_weights

log = logging.getLogger(__name__)

FILES_AT_ONCE = 8
_KINDS = "an input is a path, an awkward array or a pandas data frame"


@runtime_checkable
class Opens(Protocol):
    """An input that makes its own source, as a generator does."""

    def open(self, analysis: Analysis, need: Need) -> Source: ...


Input: TypeAlias = str | os.PathLike[str] | ak.Array | Opens
Inputs: TypeAlias = Input | Iterable[Input]


def as_list(inputs: Inputs) -> list[Input]:
    is_one = isinstance(inputs, str | ak.Array) or is_frame(inputs)
    items: list[Any] = list(inputs) if isinstance(inputs, Iterable) and not is_one else [inputs]
    if isinstance(inputs, Mapping):
        raise InputError(f"{_KINDS}; wrap the dict in awkward.Array")
    if not items:
        raise InputError("no input was given")
    return items


def open_sources(
    inputs: Inputs, analysis: Analysis, need: Need, *, of_model: bool = False, processes: int = 1
) -> list[Source]:
    """The `[generator]` table of a model describes its training events, and binds no file."""
    for_files = analysis.model_copy(update={"generator": Generator()}) if of_model else analysis
    items = [
        found
        for item in as_list(inputs)
        for found in (locate([item]) if isinstance(item, str | os.PathLike) else [item])
    ]
    locations = [item for item in items if isinstance(item, Location)]
    files = iter(_open_files(locations, for_files, need, processes))
    sources: list[Source] = []
    for item in items:
        if isinstance(item, Location):
            sources.append(next(files))
        elif isinstance(item, ak.Array) or is_frame(item):
            sources.append(table_source(recognise(table_of(item)), analysis, need))
        elif isinstance(item, Opens):
            sources.append(item.open(analysis, need))
        else:
            raise InputError(f"{_KINDS}, not {type(item).__name__}")
    _warn_of_missing_ids(sources)
    sources = _fill_in_empty_texts(sources, need)
    _refuse_repeats(sources)
    _refuse_mixtures(sources)
    return normalised(sources)


def table_source(
    opened: Opened, analysis: Analysis, need: Need, run: Run | None = None
) -> TableSource:
    table, format = opened = with_expressions(opened, analysis)
    check_suitable(table.origin.name, format, analysis)
    layout = find_layout(table, analysis, need, format)
    check_final_state(table, layout.branches, layout.collections)
    normalisation = None
    if need is not Need.NOTHING:
        weight, event = layout.branches.get("weight"), layout.branches.get("event")
        format.check_weights(layout.branches)
        check_varied_weights(table, layout.branches, analysis.input.branches)
        normalisation = normalisation_of(opened, weight, event, analysis.input)
    facts = {"run": run, "format": format.name, "normalisation": normalisation}
    source = TableSource(table, layout, analysis, **facts)
    if not format.checked_after_cuts:  # plain columns are learned in any unit, and need no events
        check_units(table, layout, analysis)
        if need is not Need.NOTHING and "event" not in analysis.input.branches:
            check_counter_events(table, layout.branches)
    return source


def _open_files(
    locations: list[Location], analysis: Analysis, need: Need, processes: int
) -> list[TableSource]:
    """uproot parses a tree's metadata in Python, so threads would not help."""

    def open_all(group: list[Location]) -> list[TableSource]:
        return [_open_file(location, analysis, need) for location in group]

    if any(is_url(location.path) for location in locations):
        processes = 1  # a connection would not survive a fork
    starts = range(0, len(locations), FILES_AT_ONCE)
    groups = [locations[start : start + FILES_AT_ONCE] for start in starts]
    with forked_map(open_all, groups, processes) as opened:
        return [source for group in opened for source in group]


def _open_file(location: Location, analysis: Analysis, need: Need) -> TableSource:
    if text := open_text(location, analysis.beams.sqrt_s):
        return table_source(text, analysis, need if text.table.origin.entries else Need.NOTHING)
    with share_root(location.path) as directory:
        trees = open_trees(location.path, directory, location.tree or analysis.input.tree)
        opened = trees[0] if len(trees) == 1 else _only_fitting(trees, analysis)
        run = read_run(directory, opened.table.origin, analysis)
        return table_source(opened, analysis, need, run)


def _only_fitting(trees: list[Opened], analysis: Analysis) -> Opened:
    """Judged without truth or weights, so that every stage picks the same tree."""
    path, fitting, faults = trees[0].table.origin.name, [], []
    for opened in trees:
        try:
            table, format = with_expressions(opened, analysis)
            find_layout(table, analysis, Need.NOTHING, format)
            fitting.append(opened)
        except InputError as fault:
            faults.append(str(fault))
    # Of a known format's file, only its main tree has a fault worth telling.
    fitting = fitting or [opened for opened in trees if opened.format.name][:1]
    if not fitting:
        raise NameMismatch(
            f"{path}: none of its trees fits the analysis.\n" + "\n".join(faults[:5])
        )
    refuse_several(fitting)
    return fitting[0]


@dataclass(frozen=True)
class _Empty:
    """No entries, in the shape of another source's."""

    origin: Origin
    like: Source

    @property
    def targets(self) -> tuple[str, ...]:
        return self.like.targets

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def read(self, start: int, stop: int) -> Events:
        return self.like.read(0, 0)


def _fill_in_empty_texts(sources: list[Source], need: Need) -> list[Source]:
    """Without an event, a text file cannot show which weights and truth it would hold."""

    def is_blank(origin: Origin) -> bool:
        return bool(origin.uuid) and not origin.tree and not origin.entries

    like = next((source for source in sources if not is_blank(source.origin)), None)
    if like is None:
        if need is Need.TRUTH:
            raise InputError(f"{sources[0].origin.name}: holds no events. Give a file with some")
        return sources
    weights = like.origin.model_dump(include={"weight_branch", "varied_weights"})
    return [
        _Empty(source.origin.model_copy(update=weights), like)
        if is_blank(source.origin)
        else source
        for source in sources
    ]


def _warn_of_missing_ids(sources: list[Source]) -> None:
    tables = (source for source in sources if isinstance(source, TableSource))
    if source := next((item for item in tables if item.layout.without_ids), None):
        for name in source.layout.without_ids:
            log.warning(
                f"{source.origin.name}: the {name}'s collection has no ids, so pdg_ids is not "
                f"applied and every member counts. Under [input], set branches.{name}_pdgId to "
                "its ids, or to false if that is meant"
            )


def _refuse_repeats(sources: list[Source]) -> None:
    places, copies = set(), []
    contents: dict[tuple[str, str], str] = {}
    for origin in (source.origin for source in sources if source.origin.uuid):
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
