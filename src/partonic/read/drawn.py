"""Reads the rows that `sample` drew from a generative model, as plain columns."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ValidationError

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression, Node, parse
from partonic.analysis.variations import Group
from partonic.errors import InputError, explain, nearest
from partonic.events.layout import Events, Screen
from partonic.events.provenance import Provenance, check_format
from partonic.events.varied_weights import VariedWeights, WeightTerm
from partonic.numeric import Columns, starts_of_runs
from partonic.read.data_sets import Listed
from partonic.read.formats.generator_record import TREE
from partonic.read.recognition import text_reader
from partonic.read.root.files import open_root
from partonic.read.root.tables import RootTable
from partonic.read.table import Reader

RECORD_KEY = "partonic_sample"
FORMAT_VERSION = 2
PROBED_ROWS = 100_000
_POLAR = {
    "pt": "hypot({0}_px, {0}_py)",
    "eta": "asinh({0}_pz / hypot({0}_px, {0}_py))",
    "phi": "atan2({0}_py, {0}_px)",
}


class Learning(BaseModel):
    """What a record keeps of the model."""

    task: str
    settings: dict[str, Any]
    provenance: Provenance
    subtracted: Provenance | None = None
    failures: tuple[str, ...]


class DrawRecord(BaseModel):
    """Format 1 states no format, and ends with `model`."""

    format: Literal["partonic-sample"] = "partonic-sample"
    format_version: int = 1
    provenance: Provenance
    """Of the measured events, which only an unfolding has."""
    seed: int
    model: Learning
    rows: int | None = None
    analysis: Analysis | None = None
    """What selected the training events, or the measured ones, if it has beams and objects."""
    resonances: dict[str, tuple[str, ...]] = {}
    variations: tuple[Group, ...] = ()
    """Each of their members is a branch."""

    @property
    def weighed_like(self) -> Provenance:
        """The events whose weight the rows share."""
        return self.provenance if self.provenance.inputs else self.model.provenance

    @property
    def unit(self) -> str:
        unit, subtracted = self.weighed_like.unit, self.model.subtracted
        return unit if not subtracted or subtracted.unit == unit else ""

    @property
    def normalisation(self) -> str:
        events = self.weighed_like
        return f"drawn rows that share the weight of {events.name} ({events.normalisation})"


class DrawnFile:
    def __init__(self, table: RootTable, record: DrawRecord) -> None:
        self.table, self.record, self.name = table, record, table.origin.name
        if record.rows is not None and table.origin.entries > record.rows:
            raise InputError(
                f"{self.name}: has {table.origin.entries:,} rows, but sample wrote "
                f"{record.rows:,}. Merged samples would count their weight twice. Draw one larger "
                "sample instead"
            )

    @classmethod
    def among(cls, files: Sequence[Listed]) -> Self | None:
        """None unless `sample` wrote the first file. A data set says itself how to read it."""
        path, tree = files[0].location
        if files[0].sample or tree not in (None, TREE) or text_reader(path):
            return None
        with open_root(path) as directory:
            if RECORD_KEY not in directory or TREE not in directory:
                return None
            table, text = RootTable(path, directory, TREE), str(directory[RECORD_KEY])
        if files[1:]:
            raise InputError(
                f"{path}: is a drawn sample, which has the whole weight by itself, so it cannot be "
                "pooled with other files. Give it alone, or draw one larger sample"
            )
        return cls(table, _record(path, text))

    def definitions(self, analysis: Analysis) -> dict[str, Node]:
        """Every variable that it has or that follows from its columns, in terms of those."""
        known: dict[str, Node] = {name: name for name in self.table.columns}
        texts = {
            f"{name[:-3]}_{field}": text.format(name[:-3])
            for name in self.table.columns
            if name.endswith("_px")
            for field, text in _POLAR.items()
        }
        for name, parts in self.record.resonances.items():
            e, *momentum = (
                "({})**2".format(" + ".join(f"{part}_{field}" for part in parts))
                for field in ("e", "px", "py", "pz")
            )
            texts[f"{name}_mass"] = f"sqrt(max({e} - {' - '.join(momentum)}, 0))"
        choices = [
            *texts.items(),
            *((name, item.expression or name) for name, item in analysis.observables.items()),
            *((name, text) for name, item in analysis.targets.items() for text in item.truth or ()),
        ]
        for name, text in choices:
            expression = parse(text, known | analysis.values)
            if name not in known and {*expression.variables} <= self.table.columns.keys():
                known[name] = expression.root
        return known

    def usual_range(
        self, expression: Expression, analysis: Analysis, *, positive: bool | None
    ) -> tuple[float, float] | None:
        """Round ends that hold nearly all of the first rows."""
        source = DrawnSource(self, analysis, expression.variables)
        events = source.read(0, min(PROBED_ROWS, self.table.origin.entries))
        values = expression(events.columns, len(events))
        values = values[np.isfinite(values) & (values > (0 if positive else -np.inf))]
        lower, upper = np.quantile(values, [0.001, 0.999]) if len(values) else (0, 0)
        if not lower < upper:
            return None
        step = 10 ** np.floor(np.log10((upper - lower) / 4))
        rounded = np.floor(lower / step) * step
        return float(lower if positive else rounded), float(np.ceil(upper / step) * step)


class DrawnSource:
    """Unlike an ntuple's, one of its events may have any number of rows."""

    targets = ()
    generated = None

    def __init__(self, file: DrawnFile, analysis: Analysis, variables: Collection[str]) -> None:
        known = file.definitions(analysis)
        for name in (name for name in variables if name not in known):
            raise InputError(
                f"{file.name}: has no {name}, since its model did not learn that. "
                f"{nearest(name, known)}"
            )
        self._table = file.table
        self._variables: Mapping[str, Expression] = {k: Expression(known[k]) for k in variables}
        stored = (name for item in self._variables.values() for name in item.variables)
        groups = file.record.variations
        self._members = [name for group in groups for name in group.members]
        self._columns = list(dict.fromkeys(["weight", *self._members, *stored]))
        self._has_events = "event" in file.table.columns
        facts = {"weight_branch": "weight", "variations": groups}
        self.origin = file.table.origin.model_copy(update=facts)
        read = [*self._columns, *["event"] * self._has_events]
        self._boundaries = file.table.boundaries(read) if self.origin.entries else ()

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        entries = self.origin.entries
        ends = [*range(0, entries, chunk_size), entries] if chunk_size else self._boundaries
        return list(pairwise(ends)) or [(0, 0)]

    def read(self, start: int, stop: int) -> Events:
        with self._table.reader() as read:
            event = np.arange(stop - start)
            if self._has_events:
                start, stop = self._next_event(read, start), self._next_event(read, stop)
                event = np.cumsum(starts_of_runs(np.asarray(read("event", start, stop)))) - 1
            stored: Columns = {
                name: np.asarray(read(name, start, stop), np.float64) for name in self._columns
            }
        rows = stop - start
        columns = {name: np.array(item(stored, rows)) for name, item in self._variables.items()}
        screen = Screen(self.origin.name, start, rows, skip=False)
        weight, further = stored["weight"], tuple(columns)
        terms = (WeightTerm(Expression(k), 1, {k: stored[k]}, {}, False) for k in self._members)
        events = Events(
            None, columns, weight, event, {}, {}, screen, first_entry=start, further=further
        )
        return replace(events, varied=VariedWeights(self.origin.variations, tuple(terms)))

    def _next_event(self, read: Reader, entry: int) -> int:
        """The first entry from here on that begins an event."""
        reach = 64
        while 0 < entry < self.origin.entries:
            stop = min(entry + reach, self.origin.entries)
            changes = np.flatnonzero(np.diff(np.asarray(read("event", entry - 1, stop))))
            if len(changes):
                return entry + int(changes[0])
            entry, reach = stop, 4 * reach
        return entry


def _record(path: str, text: str) -> DrawRecord:
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or "format" in document:
            check_format(document, path, "sample", FORMAT_VERSION)
        return DrawRecord.model_validate(document)
    except (json.JSONDecodeError, ValidationError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path}: its record is damaged ({cause}). Draw it again") from None
