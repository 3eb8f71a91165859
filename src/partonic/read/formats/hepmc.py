"""HepMC3 and HepMC2 text, in GeV or MeV."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.numeric import Floats, Ints
from partonic.read.formats.declared import DeclaredGroup, StoredWeight, WeightValues
from partonic.read.formats.event_record import (
    PARTICLE_COLUMNS,
    PARTON_PT,
    TEXT_RECORD,
    hard_parton_pt,
    stated_beams,
    text_columns,
    with_named_weights,
)
from partonic.read.formats.format import Format, Opened
from partonic.read.formats.hepmc_run import HepmcRun, nominal_weight, refuse_unclear_nominal
from partonic.read.formats.weight_groups import groups_among
from partonic.read.formats.weight_labels import read_label
from partonic.read.guessing.glimpse import Glimpse
from partonic.read.text.fields import Text, per_entry
from partonic.read.text.tables import Parsed, Scan

SIGNATURE = b"HepMC::"
VERSIONS = {b"Asciiv3": 3, b"IO_GenEvent": 2}
TRUTH = ("x1", "x2", PARTON_PT)

_LISTING = re.compile(rb"HepMC::(\w+)-START_EVENT_LISTING")
_FIRST_EVENT = re.compile(rb"\n(?=E |HepMC::\w+-END_EVENT_LISTING)")

_Fields = tuple[Ints, Ints, int | Ints]
"""Some lines, the entry of each, and the words before their numbers."""


def open_file(path: str, energies: tuple[float, float], needs_closing: bool) -> Opened:
    """Its events hold their own x1 and x2, so the `energies` are not needed."""
    with Scan(path, needs_closing=needs_closing) as scan:
        header = scan.header(_FIRST_EVENT, b"HepMC::...-END_EVENT_LISTING")
        listing = _LISTING.search(header)
        if not listing or listing[1] not in VERSIONS:
            raise InputError(
                f"{path}: is neither HepMC3's Asciiv3 nor HepMC2's IO_GenEvent. Convert it to one"
            )
        parser, run = HepmcParser(path, VERSIONS[listing[1]]), HepmcRun(path)
        closing = b"HepMC::%s-END_EVENT_LISTING" % listing[1]
        first, event_starts = b"", []
        for text in scan.texts(lambda text: text.rfind(b"\nE ") + 1, closing, b"\nE "):
            if not first:
                first, parser = text, _with_first_event(parser, header, text.partition(b"\nE ")[0])
            numbers, *others = parser.survey(text, scan.entries)
            # Consecutive events of one number belong together, as in NLO output.
            if not run.numbers or numbers[:1].tolist() != [run.numbers[1]]:
                event_starts.append(scan.entries)
            run.add(numbers, *others)
            scan.count(len(numbers))

    column = parser(first, 0)
    # What none of the first events has, the file does not offer.
    offered = [name for name in TRUTH if (column(name).to_numpy() > 0).any()]
    offered += ["weight", *parser.names] if parser.weights or run.statements else []
    table = scan.table((*PARTICLE_COLUMNS, "event", *offered), parser, event_starts)
    beams = None
    if scan.entries and parser.has_units:
        beams = stated_beams(*(column(f"Particle_{name}")[0] for name in ("status", "pdgId", "pz")))
    branches, nominal = dict(TEXT_RECORD), nominal_weight(parser.names)
    if nominal and nominal not in ("event", *TRUTH):
        branches["weight"] = nominal
    format = Format(
        f"HepMC{parser.version}",
        branches,
        in_gev=parser.has_units,
        beams=beams,
        weights=parser.names,
        normalisation=partial(run.normalisation, table, bool(nominal or not parser.names)),
        likeness=run.likeness,
        check_weights=lambda read: refuse_unclear_nominal(path, parser.names, read.get("weight")),
        variations=partial(_declared_by_names, parser.names, branches.get("weight", "weight")),
    )
    return Opened(table, format)


def _declared_by_names(names: Sequence[str], central: str, glimpse: Glimpse) -> list[DeclaredGroup]:
    labels = [read_label(StoredWeight(name), name) for name in names]
    return groups_among(labels, WeightValues(glimpse, central))


def _with_first_event(parser: HepmcParser, header: bytes, event: bytes) -> HepmcParser:
    """A parser that knows the units and weights which every event must have."""
    names: list[bytes] = []
    if parser.version == 3:
        line = re.search(rb"\nW (.*)", event)
        weights = len(line[1].split()) if line else 0
        if line := re.search(rb"\nW (.*)", header):
            # Older writers part the names by spaces, which newer ones allow within a name.
            names = line[1].strip().split(rb"\|")
            names = line[1].split() if not names[1:] and weights != 1 else names
    else:
        words = event.partition(b"\n")[0].split()[11:]
        weights = max(len(words) - 2 - int(words[0]), 0) if words and words[0].isdigit() else 0
        if line := re.search(rb"\nN (.*)", event):
            names = re.findall(rb'"([^"]*)"', line[1])
    decoded = tuple(name.decode(errors="replace") for name in names)
    return replace(parser, names=decoded, weights=len(names) or weights, has_units=b"\nU " in event)


class _Lines:
    """One chunk's lines, by the letter that begins them."""

    def __init__(self, text: Text, version: int) -> None:
        self.text = text
        self._keys = np.where(text.bytes[text.lines + 1] == ord(" "), text.bytes[text.lines], 0)
        self.events: Ints = text.lines[self._keys == ord("E")]
        self.weights: _Fields
        if version == 3:
            self.weights = *self.of("W"), 1
            self.pdf, self.stated = (
                self._attribute("GenPdfInfo"),
                self._attribute("GenCrossSection"),
            )
        else:
            seeds = text.whole(text.fields(self.events, 1, skip=11)[:, 0], None, "its first line")
            self.weights = self.events, np.arange(len(self.events)), 13 + seeds
            self.pdf, self.stated = (*self.of("F"), 1), (*self.of("C"), 1)

    def of(self, key: str) -> tuple[Ints, Ints]:
        """The lines of one kind, and the entry of each."""
        starts = self.text.lines[self._keys == ord(key)]
        return starts, np.searchsorted(self.events, starts, side="right") - 1

    def _attribute(self, name: str) -> _Fields:
        starts, entry = self.of("A")
        for shift, letter in enumerate(f"A 0 {name} ".encode()):
            matches = self.text.bytes[starts + shift] == letter
            starts, entry = starts[matches], entry[matches]
        return starts, entry, 3

    def numbers(self, fields: _Fields, count: int, skip: int = 0) -> Floats:
        """For each entry, with NaN where it has none."""
        starts, entry, before = fields
        return per_entry(len(self.events), entry, self.text.fields(starts, count, before + skip))

    def event_numbers(self) -> Ints:
        return self.text.whole(self.text.fields(self.events, 1, skip=1)[:, 0], None, "its number")


@dataclass(frozen=True)
class HepmcParser:
    path: str
    version: int
    names: tuple[str, ...] = ()
    weights: int = 0
    has_units: bool = True

    @cached_property
    def nominal(self) -> int:
        name = nominal_weight(self.names)
        return self.names.index(name) if name else 0

    def survey(self, raw: bytes, first_entry: int) -> tuple[Ints, Floats, Floats, Floats]:
        """Each entry's number, weight, stated cross section with its error, and incoming ids."""
        lines = _Lines(Text(self.path, raw, first_entry), self.version)
        starts, entry, before = lines.weights
        counts = np.zeros(len(lines.events), np.int64)
        counts[entry] = lines.text.words(starts) - before
        fault = f"it has not the {self.weights} weight(s) that the file declares"
        lines.text.require(counts == self.weights, None, fault)
        stated = lines.numbers(lines.stated, 2)
        if self.nominal:  # HepMC3 may state one for each weight, after the numbers of events
            of_nominal = lines.numbers(lines.stated, 2, 2 + 2 * self.nominal)
            stated = np.where(of_nominal[:, :1] > 0, of_nominal, stated)
        weight = self._weight(lines, self.nominal)
        return lines.event_numbers(), weight, stated, lines.numbers(lines.pdf, 2)

    def __call__(self, raw: bytes, first_entry: int) -> Parsed:
        text = Text(self.path, raw, first_entry)
        lines = _Lines(text, self.version)
        entries, (starts, entry) = len(lines.events), lines.of("P")
        counts = np.bincount(entry, minlength=entries)
        declared: NDArray[Any]
        if self.version == 3:
            declared = text.fields(lines.events, 1, skip=3)[:, 0]
        else:
            vertices, owner = lines.of("V")
            declared = np.bincount(owner, text.fields(vertices, 2, skip=7).sum(axis=1), entries)
            wanted = text.fields(lines.events, 1, skip=8)[:, 0]
            has_all = np.bincount(owner, minlength=entries) >= wanted
            text.require(has_all, None, "it has not as many vertices as it declares")
        text.require(declared == counts, None, "it has not as many particles as it declares")

        particle = text.fields(starts, 7, skip=self.version)  # HepMC3 also names a parent
        ids = text.whole(particle[:, 0], entry, "a particle's id")
        status = text.whole(particle[:, 6], entry, "a particle's status")
        px, py, pz = particle.T[1:4] / self._per_gev(text, entries, *lines.of("U"))[entry]
        x1, x2 = lines.numbers(lines.pdf, 2, skip=2).T
        numbers = {
            "event": lines.event_numbers(),
            "x1": x1,
            "x2": x2,
            PARTON_PT: hard_parton_pt(counts, status, ids, np.sqrt(px * px + py * py)),
            "weight": self._weight(lines, self.nominal),
        }
        columns = text_columns(counts, (ids, status, px, py, pz), numbers)
        return with_named_weights(columns, partial(self._named_weights, lines))

    def _named_weights(self, lines: _Lines) -> dict[str, Floats]:
        weights = lines.numbers(lines.weights, len(self.names)).T
        return dict(reversed([*zip(self.names, weights, strict=True)]))

    def _weight(self, lines: _Lines, index: int) -> Floats:
        if not self.weights:
            return np.ones(len(lines.events))
        return lines.numbers(lines.weights, 1, index)[:, 0]

    def _per_gev(self, text: Text, entries: int, starts: Ints, entry: Ints) -> Floats:
        if not self.has_units:
            return np.ones(entries)
        letter = text.bytes[starts + 2]
        units = np.select([letter == ord("G"), letter == ord("M")], [1.0, 1000.0], np.nan)
        per_gev = per_entry(entries, entry, units)
        text.require(np.isfinite(per_gev), None, "its units are neither GEV nor MEV")
        return per_gev
