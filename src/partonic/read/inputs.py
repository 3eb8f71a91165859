"""Opens inputs as sources, checking all of them before any is read."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.analysis.loading import from_tables
from partonic.analysis.schema import Generator
from partonic.analysis.variations import mismatch
from partonic.errors import InputError, NameMismatch
from partonic.events.layout import Events, Membership, Origin, Source
from partonic.parallel.forks import fork_safe
from partonic.parallel.runner import Runner
from partonic.read.checks.planning import plan_chunk_checks
from partonic.read.checks.suitability import check_equal_beams, check_suitable
from partonic.read.data_sets import Listed, listed_files
from partonic.read.formats.format import Opened
from partonic.read.formats.generator_record import RunHeader, read_run
from partonic.read.mapping.derived import with_expressions
from partonic.read.mapping.matching import find_layout
from partonic.read.mapping.variations import ListsUnknown
from partonic.read.memory import is_frame, table_of
from partonic.read.need import Need
from partonic.read.normalisation import pooling_fields
from partonic.read.pooled import pool_sources
from partonic.read.recognition import open_text, open_trees, recognise, refuse_several
from partonic.read.root.files import share_root
from partonic.read.source import PROCESS_COLUMN, TableSource

_ONE_WORKER = Runner(workers=1)
_KINDS = "an input is a path, an awkward array or a pandas data frame"


@runtime_checkable
class Opens(Protocol):
    """An input that makes its own source, as a generator does."""

    def open(self, analysis: Analysis, need: Need) -> Source: ...


type Input = str | os.PathLike[str] | ak.Array | Opens
type Inputs = Input | Iterable[Input]
type Adapter = Callable[[Opened], Opened]


def as_list(inputs: Inputs) -> list[Input]:
    is_one = isinstance(inputs, str | ak.Array) or is_frame(inputs)
    items: list[Any] = list(inputs) if isinstance(inputs, Iterable) and not is_one else [inputs]
    if isinstance(inputs, Mapping):
        raise InputError(f"{_KINDS}; wrap the dict in awkward.Array")
    if not items:
        raise InputError("no input was given")
    return items


def open_sources(
    inputs: Inputs,
    analysis: Analysis,
    need: Need,
    *,
    of_model: bool = False,
    runner: Runner = _ONE_WORKER,
    opener: Callable[[Any, Analysis, Need], TableSource] | None = None,
) -> list[Source]:
    """The `[generator]` table of a model describes its training events, and binds no file.

    An `opener` takes the place of the usual one, for a `Listed` file or a table in memory.
    """
    for_files = analysis.model_copy(update={"generator": Generator()}) if of_model else analysis
    items = [
        found
        for item in as_list(inputs)
        for found in (
            listed_files(item, analysis.input) if isinstance(item, str | os.PathLike) else [item]
        )
    ]
    opener = opener or open_table
    listed = [item for item in items if isinstance(item, Listed)]
    by_sample = {listing.sample: listing for listing in listed}
    analyses = {
        sample: _with_sample_input(listing, for_files, need)
        for sample, listing in by_sample.items()
    }
    open_file = fork_safe(lambda listing: opener(listing, analyses[listing.sample], need))
    files = iter(
        runner.open_files(open_file, listed, [listing.location.path for listing in listed])
    )
    sources: list[Source] = []
    for item in items:
        if isinstance(item, Listed):
            sources.append(next(files))
        elif isinstance(item, ak.Array) or is_frame(item):
            sources.append(opener(item, analysis, need))
        elif isinstance(item, Opens):
            sources.append(item.open(analysis, need))
        else:
            raise InputError(f"{_KINDS}, not {type(item).__name__}")
    _refuse_repeats(sources)
    sources = _fill_in_empty_files(sources, need)
    _refuse_mixtures(sources)
    return pool_sources(sources, weighted=need.is_summed)


def _with_sample_input(file: Listed, analysis: Analysis, need: Need) -> Analysis:
    if not (sample := file.sample):
        return analysis
    tables = analysis.model_dump(exclude_none=True) | {"input": file.settings}
    further = [*need.variables, *analysis.input.branches]
    return from_tables(tables, f"{sample.data_set}: sample {sample.name!r}", further)


def _table_source(
    opened: Opened,
    analysis: Analysis,
    need: Need,
    record: RunHeader | None = None,
    sample: Membership | None = None,
) -> TableSource:
    table, format = opened = with_expressions(opened, analysis)
    check_suitable(table.origin.name, format, analysis)
    if need.truth == "required" or not need.is_summed:
        check_equal_beams(table.origin.name, format.beams, analysis)
    try:
        layout = find_layout(table, analysis, need, format)
    except ListsUnknown:
        if table.origin.entries:
            raise
        layout = find_layout(table, analysis, replace(need, variations="none"), format)
    run = record and record.run
    facts = layout.facts | {"run": run, "format": format.name, "sample": sample, "tree_weight": 1.0}
    if need.is_summed:
        weight, event = layout.branches.get("weight"), layout.branches.get("event")
        format.check_weights(layout.branches | layout.variations.stored_weights)
        facts |= pooling_fields(opened, weight, event, analysis.input)
    origin = table.origin.model_copy(update=facts)
    if origin.normalisation and origin.normalisation.processes:
        process = {PROCESS_COLUMN: PROCESS_COLUMN.strip()}
        layout = replace(layout, branches=layout.branches | process)
    chunk_checks = plan_chunk_checks(opened, origin, layout, analysis)
    return TableSource(
        table, layout, analysis, origin, chunk_checks, record.analysis if record else None
    )


def open_table(
    item: Any, analysis: Analysis, need: Need, adapt: Adapter = lambda opened: opened
) -> TableSource:
    """A `Listed` file or a table in memory. `adapt` may change or refuse what is found in it."""
    if not isinstance(item, Listed):
        return _table_source(adapt(recognise(table_of(item))), analysis, need)
    location, needs_closing = item.location, analysis.input.checks.closing_line
    # For plain columns the beams are unknown, so a file that states none has no x1 and x2.
    energies = (math.nan, math.nan) if need.plain_columns else analysis.beams.each_energy
    if text := open_text(location, energies, needs_closing=needs_closing):
        need = need if text.table.origin.entries else need.variables_alone
        return _table_source(adapt(text), analysis, need, sample=item.sample)
    with share_root(location.path) as directory:
        trees = open_trees(location.path, directory, location.tree or analysis.input.tree)
        opened = _only_fitting(trees, analysis, need, adapt) if trees[1:] else trees[0]
        record = read_run(directory, opened.table.origin, None if need.plain_columns else analysis)
        return _table_source(adapt(opened), analysis, need, record, item.sample)


def _only_fitting(trees: list[Opened], analysis: Analysis, need: Need, adapt: Adapter) -> Opened:
    """Judged without truth or weights, so that every stage picks the same tree."""
    path, fitting, faults = trees[0].table.origin.name, [], []
    for opened in trees:
        try:
            table, format = with_expressions(adapt(opened), analysis)
            find_layout(table, analysis, need.variables_alone, format)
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

    @property
    def generated(self) -> Analysis | None:
        return self.like.generated

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def read(self, start: int, stop: int) -> Events:
        return self.like.read(0, 0)


def _fill_in_empty_files(sources: list[Source], need: Need) -> list[Source]:
    """Without an event, text cannot show its weights and truth, nor a tree its lists' lengths."""

    def is_blank(origin: Origin) -> bool:
        return bool(origin.uuid) and not origin.tree and not origin.entries

    shaped = [source for source in sources if not is_blank(source.origin)]
    if not shaped:
        if need.truth == "required":
            raise InputError(f"{sources[0].origin.name}: holds no events. Give a file with some")
        return sources
    like = next((source for source in shaped if source.origin.entries), shaped[0])

    def filled_in(source: Source) -> Source:
        origin, shape = source.origin, {"variations": like.origin.variations}
        if is_blank(origin):
            weight = {"weight_branch": like.origin.weight_branch}
            return _Empty(origin.model_copy(update=shape | weight), like)
        if not origin.entries and not origin.variations and like.origin.variations:
            return _Empty(origin.model_copy(update=shape), like)
        return source

    return list(map(filled_in, sources))


def _refuse_repeats(sources: list[Source]) -> None:
    """Whole files. The pass finds events that different files share."""
    places: set[tuple[str, str]] = set()
    originals: dict[object, Origin] = {}
    for source in (source for source in sources if source.origin.uuid):
        origin = source.origin
        place = (os.path.abspath(origin.name), origin.tree.partition(";")[0])  # noqa: PTH100
        if place in places:
            raise InputError(f"{origin.name}: is given twice, and would count twice. Give it once")
        places.add(place)
        is_checked = (
            isinstance(source, TableSource)
            and source.chunk_checks
            and source.chunk_checks.seeks_repeats
        )
        original = originals.setdefault(origin.identity, origin)
        if is_checked and origin.identity and origin.entries and original is not origin:
            raise InputError(
                f"{origin.name}: is a copy of {original.name} or a link to it, so the same events "
                "would count twice. Give one of them. If it is meant, set checks.repeated_events "
                "= false under [input]"
            )


def _refuse_mixtures(sources: list[Source]) -> None:
    def contents(source: Source, other: Source) -> set[str]:
        origin = source.origin
        has_weight = origin.weight_branch and origin.sample == other.origin.sample
        return {*source.targets, *(["weight"] if has_weight else [])}

    first_of_sample: dict[Membership | None, Source] = {}
    for source in sources:
        for first in (sources[0], first_of_sample.setdefault(source.origin.sample, source)):
            for name in sorted(contents(first, source) ^ contents(source, first)):
                has, lacks = (first, source) if name in contents(first, source) else (source, first)
                raise InputError(
                    f"{lacks.origin.name}: has no {name}, but {has.origin.name} has. "
                    "They cannot be summed; give them separately"
                )
        if fault := mismatch(sources[0].origin.variations, source.origin.variations):
            raise InputError(
                f"{source.origin.name}: cannot be summed with {sources[0].origin.name}, since "
                f"{fault}. Give them separately, or leave that variation out"
            )
