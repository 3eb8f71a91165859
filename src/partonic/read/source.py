"""Reads a table's columns into whole, checked events in GeV."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import MOMENTUM_SUFFIXES, PARTICLE, POLAR
from partonic.errors import InputError
from partonic.events.layout import Events, Origin, Particles, Screen, beyond_the_beams, entries_of
from partonic.events.placeholders import COMMON, PLACEHOLDER
from partonic.numeric import (
    Columns,
    Ints,
    starts_of_runs,
)
from partonic.read.buffers import are_finite, lies_within, list_offsets, plain_numbers
from partonic.read.checks.chunk_checks import ChunkChecks
from partonic.read.checks.values import angles_in_use, check_radians, placeholder_weights
from partonic.read.checks.variations import check_reach
from partonic.read.mapping.matching import Layout
from partonic.read.need import STORED_WEIGHT
from partonic.read.shifts import Shifter
from partonic.read.table import ColumnTable, Reader
from partonic.read.varied_weights import read_varied_weights

MAX_ROWS_PER_EVENT = 1000
MAX_PARTICLES = 1_000_000
SUSPICIOUS_ROWS = 50
USUAL_ROWS = 16
PROCESS_COLUMN = "process "
"""The column of the process' number, where each is normalised alone. No variable has a space."""

Angles = dict[str, tuple[float, float]]


class TableSource:
    def __init__(
        self,
        table: ColumnTable,
        layout: Layout,
        analysis: Analysis,
        origin: Origin | None = None,
        chunk_checks: ChunkChecks | None = None,
        generated: Analysis | None = None,
    ) -> None:
        """Without `chunk_checks`, the values are known to be what they seem."""
        self.generated = generated
        self.origin, self.chunk_checks = origin or table.origin, chunk_checks
        self.targets = tuple(layout.truth)
        self.layout = layout
        self._table = table
        self._analysis = analysis
        # Asked now, while the file is still open.
        columns = dict.fromkeys([*layout.branches.values(), *layout.variations.columns])
        self._boundaries = table.boundaries(columns) if self.origin.entries else ()

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        entries = self.origin.entries
        if entries == 0:
            return [(0, 0)]
        if chunk_size is not None:
            return list(pairwise([*range(0, entries, chunk_size), entries]))
        return list(pairwise(self._boundaries))

    def read(self, start: int, stop: int) -> Events:
        branches, need = self.layout.branches, self.layout.need
        with self._table.reader() as read:
            start, stop, event, numbers = self._whole_events(read, start, stop)
            arrays = {
                name: read(branch, start, stop)
                for name, branch in branches.items()
                if name != "event" or name in need.measured(self._analysis)
            }
            stored = {branches[name]: array for name, array in arrays.items()}
            stored |= {
                column: read(column, start, stop)
                for column in self.layout.variations.columns
                if column not in stored
            }
        screen = Screen(
            self.origin.name, start, stop - start, skip=self._analysis.input.invalid == "skip"
        )
        angles: Angles = {}
        collections = {
            prefix: self._collection(
                prefix, {k: arrays.pop(k) for k in keys}, start, screen, angles
            )
            for prefix, keys in self.layout.collections.items()
        }
        particles = collections.pop(PARTICLE, None)
        columns = {
            name: self._numbers(name, array).astype(np.float64, copy=False)
            for name, array in arrays.items()
        }
        self._prepare(columns, self.layout.flat_objects, screen.require, angles)
        weight = columns.get("weight", np.ones(stop - start))
        checks = self.chunk_checks and self.chunk_checks.enabled
        if checks and checks.angles:
            check_radians(self.origin.name, angles, branches)
        is_checked = checks and checks.placeholders and "weight" in columns
        if is_checked and (absent := placeholder_weights(weight, event)) is not None:
            screen.require(~absent, weight, f"branch {branches['weight']!r}", PLACEHOLDER)
        events = Events(
            particles,
            columns,
            weight,
            event,
            self.layout.truth,
            branches,
            screen,
            collections,
            start,
            numbers,
            further=need.variables,
        )
        return self._with_variations(events, stored) if self.layout.variations.groups else events

    def _with_variations(self, events: Events, stored: dict[str, ak.Array]) -> Events:
        plan, analysis = self.layout.variations, self._analysis
        shifter = Shifter(events, stored.__getitem__, analysis, in_mev=self.layout.in_mev)
        shifted = tuple(map(shifter, plan.shifts))
        selects = self.layout.need.variations == "all"
        if self.generated and selects:
            for shift, version in zip(plan.shifts, shifted, strict=True):
                check_reach(shift, version, events, self.generated, analysis)
        varied = read_varied_weights(plan, stored.__getitem__, events.weight, events.screen)
        return replace(
            events,
            varied=varied,
            shifted=shifted,
            shifts_select_again=selects,
            shifts_follow_pairs=self.layout.need.truth == "required",
        )

    def _whole_events(
        self, read: Reader, start: int, stop: int
    ) -> tuple[int, int, Ints, NDArray[Any] | None]:
        """Move both ends forward to the next first row of an event.

        Also count the events, and give the file's own numbers for them.
        """
        if "event" not in self.layout.branches or start == stop:
            return start, stop, np.arange(stop - start), None
        branch = self.layout.branches["event"]
        known = self._table.event_starts if branch == "event" else ()
        first = start if start in known else max(start - 1, 0)
        for reach in (0,) if stop in known else (USUAL_ROWS, MAX_ROWS_PER_EVENT + 1):
            last = min(stop + reach, self.origin.entries)
            numbers = self._numbers("event", read(branch, first, last))
            if (numbers[stop - first :] != numbers[stop - first - 1]).any():
                break
        if numbers.dtype.kind == "f":
            self._check_float_event_numbers(numbers, first)
        beginnings = np.append(first + np.flatnonzero(starts_of_runs(numbers)), last)
        rows = np.diff(beginnings)
        if rows.max() > MAX_ROWS_PER_EVENT:
            entry = beginnings[np.argmax(rows > MAX_ROWS_PER_EVENT)]
            raise InputError(
                f"{self.origin.name}: branch {branch!r} stays at {numbers[entry - first]} for "
                f"over {MAX_ROWS_PER_EVENT:,} entries from entry {entry}, so it cannot number "
                "events. Under [input], set branches.event to the right branch, or to false if "
                "every entry is its own event"
            )
        if start == 0 and rows[0] == self.origin.entries > SUSPICIOUS_ROWS:
            raise InputError(
                f"{self.origin.name}: branch {branch!r} never changes, so the whole file would be "
                "one event. Under [input], set branches.event to the right branch, or to false if "
                "every entry is its own event"
            )
        begin, end = np.searchsorted(beginnings, [start, stop])
        event = np.arange(end - begin)
        if beginnings[end] - beginnings[begin] > len(event):
            event = np.repeat(event, rows[begin:end])
        start, stop = int(beginnings[begin]), int(beginnings[end])
        return start, stop, event, numbers[start - first : stop - first]

    def _check_float_event_numbers(self, numbers: NDArray[Any], first_entry: int) -> None:
        exact = np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
        if not exact.all():
            position = np.argmin(exact)
            raise InputError(
                f"{self.origin.name}: branch {self.layout.branches['event']!r} is "
                f"{numbers[position]} in entry {first_entry + position}, which as {numbers.dtype} "
                "cannot tell events apart. Store it as an integer, or set branches.event = false "
                "under [input] if every entry is its own event"
            )

    def _collection(
        self, prefix: str, arrays: dict[str, ak.Array], start: int, screen: Screen, angles: Angles
    ) -> Particles:
        branches = self.layout.branches
        if prefix != PARTICLE and all(array.ndim == 1 for array in arrays.values()):
            arrays = {name: array[:, np.newaxis] for name, array in arrays.items()}
        fields = {name: self._numbers(name, array, depth=2) for name, array in arrays.items()}
        first, *others = arrays
        offsets = list_offsets(arrays[first])
        screen.limit(
            np.diff(offsets), MAX_PARTICLES, f"members in {branches[first]!r}", "Thin the record"
        )
        for name in others:
            unequal = np.flatnonzero(list_offsets(arrays[name])[1:] != offsets[1:])
            if len(unequal):
                raise InputError(
                    f"{self.origin.name}: branches {branches[first]!r} and {branches[name]!r} "
                    f"differ in length in entry {start + unequal[0]}. They must belong to one "
                    "collection"
                )
        require = partial(screen.require, entry_of=partial(entries_of, offsets))
        if (status := f"{prefix}_status") in fields:
            # Blanked and not removed, so that indices still point into the file's collection.
            final = fields[status] == 1
            fields = {name: np.where(final, values, 0) for name, values in fields.items()}
        self._prepare(fields, (prefix,), require, angles)
        extras = {name.removeprefix(f"{prefix}_"): values for name, values in fields.items()}
        momentum = [extras.pop(field) for field in POLAR]
        precision = np.result_type(np.float32, *momentum)
        pt, eta, phi = (values.astype(precision, copy=False) for values in momentum)
        identified, identity = "pdgId" in extras, self.layout.identities[prefix]
        ids = extras.pop("pdgId") if identified else np.zeros(len(pt), dtype=np.int64)
        return Particles(offsets, pt, eta, phi, ids, identity, extras, identified)

    def _numbers(self, name: str, array: ak.Array, depth: int = 1) -> NDArray[Any]:
        """The numbers in a branch that must hold one, or one list of them, per entry."""
        if (numbers := plain_numbers(array.layout, depth)) is not None:
            return numbers
        expected = "a list of numbers" if depth == 2 else "one number"
        content = array.type.content
        if isinstance(content, ak.types.OptionType) and not ak.any(ak.is_none(array)):
            return self._numbers(name, ak.drop_none(array, axis=0), depth)
        if depth == 1 and array.ndim == 2 and ak.all(ak.num(array) == 1):
            depth = 2  # a list that always has one member, as frameworks store weights
        if depth == 2 and isinstance(content, ak.types.ListType | ak.types.RegularType):
            content, depth = content.content, 1
        if depth == 1 and isinstance(content, ak.types.NumpyType | ak.types.UnknownType):
            is_text = content.parameter("__array__") in ("char", "byte")
            if not is_text:
                return np.asarray(ak.to_numpy(ak.flatten(array) if array.ndim > 1 else array))
        raise InputError(
            f"{self.origin.name}: branch {self.layout.branches[name]!r} holds "
            f"{array.type.content}, but {name} must be {expected} per entry. Check branches "
            "under [input]"
        )

    def _prepare(
        self, columns: Columns, collections: Sequence[str], require: Any, angles: Angles
    ) -> None:
        """Check the values, convert to GeV, and give every collection pt, eta and phi.

        The range of each one's φ goes into `angles`.
        """
        branches, analysis, need = self.layout.branches, self._analysis, self.layout.need
        if need.absent_objects and PARTICLE not in collections:
            _blank_absent(columns, collections)
        # Truth is checked once a pair is selected: rejected entries may hold placeholders.
        measured = {*need.measured(analysis), *analysis.object_variables}
        late = self.layout.truth_variables - measured | {STORED_WEIGHT}
        if need.plain_columns:
            late |= {*analysis.observables, *need.variables}
        for name, values in columns.items():
            is_checked = name not in late and values.dtype.kind == "f"
            if is_checked and not are_finite(values):
                require(np.isfinite(values), values, f"branch {branches[name]!r}", "not finite")
            if self.layout.in_mev and name.endswith(MOMENTUM_SUFFIXES):
                columns[name] = np.divide(values, 1000, dtype=np.float64)
        for prefix in collections:
            if f"{prefix}_pt" in columns:
                what = f"branch {branches[f'{prefix}_pt']!r}"
            else:
                what = f"pT from {branches[f'{prefix}_px']!r} and {branches[f'{prefix}_py']!r}"
                polar = to_polar(*(columns[f"{prefix}_p{axis}"] for axis in "xyz"))
                columns |= {f"{prefix}_{field}": values for field, values in polar.items()}
            pt, beam = columns[f"{prefix}_pt"], analysis.beams.sqrt_s / 2
            if not lies_within(pt, 0, beam):
                require(pt >= 0, pt, what, "but pT cannot be negative")
                require(pt <= beam, pt, what, beyond_the_beams(beam))
            checks = self.chunk_checks and self.chunk_checks.enabled
            if checks and (span := angles_in_use(columns, prefix, branches, checks, require)):
                angles[prefix] = span


def _blank_absent(columns: Columns, objects: Sequence[str]) -> None:
    """Set all to 0 where one of the objects is absent, so that it fails the cut on its pT."""
    is_absent = np.zeros((), bool)
    for name in objects:
        values = columns.get(f"{name}_pt")
        if values is None:
            px, py = columns[f"{name}_px"], columns[f"{name}_py"]
            values = np.where((px == py) | np.isnan(px), px, 1)
        if not (values > 0).all():
            # Any other negative pT may carry a charge, and is refused.
            is_round = (values == np.rint(values)) | np.isin(-values.astype(np.float32), COMMON)
            is_mark = is_round & (values <= 0)
            is_absent = is_absent | is_mark | np.isnan(values)
    if is_absent.any():
        for name in columns.keys() - {"weight", PROCESS_COLUMN}:
            columns[name] = np.where(is_absent, columns[name].dtype.type(0), columns[name])


def to_polar(px: NDArray[Any], py: NDArray[Any], pz: NDArray[Any]) -> Columns:
    """pT, η and φ in float64. Along the beam, η is infinite."""
    pt = np.hypot(px, py, dtype=np.float64)
    with np.errstate(all="ignore"):
        eta = np.where(pz == 0, 0.0, np.arcsinh(pz / pt))
    return {"pt": pt, "eta": eta, "phi": np.arctan2(py, px, dtype=np.float64)}
