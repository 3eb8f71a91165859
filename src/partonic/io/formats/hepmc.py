"""HepMC3 and HepMC2 text, in GeV or MeV."""

import re
from dataclasses import dataclass, replace
from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.io.fields import Text, find_all, per_entry
from partonic.io.format import Format, Opened
from partonic.io.formats.record import (
    PARTICLE_COLUMNS,
    PARTON_PT,
    TEXT_RECORD,
    hard_parton_pt,
    nominal_among,
    stated_beams,
    text_columns,
)
from partonic.io.text import Parsed, Scan
from partonic.numeric import Floats, Ints

VERSIONS = {b"Asciiv3": 3, b"IO_GenEvent": 2}
TRUTH = ("x1", "x2", PARTON_PT)

_LISTING = re.compile(rb"HepMC::(\w+)-START_EVENT_LISTING")
_FIRST_EVENT = re.compile(rb"\n(?=E |HepMC::\w+-END_EVENT_LISTING)")
_NUMBER = re.compile(rb"E +(\S*)")


def open_hepmc(path: str) -> Opened:
    with Scan(path) as scan:
        header = scan.header(_FIRST_EVENT, b"HepMC::...-END_EVENT_LISTING")
        listing = _LISTING.search(header)
        if not listing or listing[1] not in VERSIONS:
            raise InputError(
                f"{path}: is neither HepMC3's Asciiv3 nor HepMC2's IO_GenEvent. Convert it to one"
            )
        parser = HepmcParser(path, VERSIONS[listing[1]])
        closing = b"HepMC::%s-END_EVENT_LISTING" % listing[1]
        first, event_starts, last_number = b"", [], None
        for text in scan.texts(lambda text: text.rfind(b"\nE ") + 1, closing, b"\nE "):
            first = first or text
            # Consecutive events of one number belong together, as in NLO output.
            if _number(text, 0) != last_number:
                event_starts.append(scan.entries)
            last_number = _number(text, text.rfind(b"\nE ") + 1)
            scan.count(
                len(find_all(np.frombuffer(text, np.uint8), b"\nE ")) + text.startswith(b"E ")
            )

    event = first.partition(b"\nE ")[0]
    parser = replace(parser, names=_weight_names(header, event), has_units=b"\nU " in event)
    column = parser(first, 0)
    # What none of the first events has, the file does not offer.
    offered = [name for name in TRUTH if (column(name).to_numpy() > 0).any()]
    offered += ["weight", *parser.names] if np.isfinite(column("weight").to_numpy()).any() else []
    table = scan.table((*PARTICLE_COLUMNS, "event", *offered), parser, event_starts)
    beams = None
    if scan.entries and parser.has_units:
        beams = stated_beams(*(column(f"Particle_{name}")[0] for name in ("status", "pdgId", "pz")))
    branches = dict(TEXT_RECORD)
    if parser.nominal and parser.nominal not in ("event", *TRUTH):
        branches["weight"] = parser.nominal
    format = Format(f"HepMC{parser.version}", branches, in_gev=parser.has_units, beams=beams)
    return Opened(table, format)


def _number(text: bytes, at: int) -> bytes | None:
    match = _NUMBER.match(text, at)
    return match[1] if match else None


def _weight_names(header: bytes, event: bytes) -> tuple[str, ...]:
    names: list[bytes] = []
    if line := re.search(rb"\nW (.*)", header):
        names = line[1].strip().split(rb"\|") if rb"\|" in line[1] else line[1].split()
    elif line := re.search(rb"\nN (.*)", event):
        names = re.findall(rb'"([^"]*)"', line[1])
    return tuple(name.decode(errors="replace") for name in names)


@dataclass(frozen=True)
class HepmcParser:
    path: str
    version: int
    names: tuple[str, ...] = ()
    has_units: bool = True

    @property
    def nominal(self) -> str | None:
        """The weight that is named as the central one, or else the first."""
        return nominal_among(self.names) or next(iter(self.names), None)

    def __call__(self, raw: bytes, first_entry: int) -> Parsed:
        text = Text(self.path, raw, first_entry)
        keys = np.where(text.bytes[text.lines + 1] == ord(" "), text.bytes[text.lines], 0)
        events = text.lines[keys == ord("E")]
        entries = len(events)

        def lines(key: str) -> tuple[Ints, Ints]:
            """The lines of one kind, and the entry of each."""
            starts = text.lines[keys == ord(key)]
            return starts, np.searchsorted(events, starts, side="right") - 1

        starts, entry = lines("P")
        counts = np.bincount(entry, minlength=entries)
        head = text.fields(events, 3, skip=1)
        declared: NDArray[Any]
        weights: tuple[Ints, Ints, int | Ints]  # the lines, their entries, and words to skip
        if self.version == 3:
            declared, weights = head[:, 2], (*lines("W"), 1)
            pdf = text.after(b"\nA 0 GenPdfInfo")
            pdf_lines = pdf, np.searchsorted(events, pdf) - 1, 2
        else:
            vertices, owner = lines("V")
            declared = np.bincount(owner, text.fields(vertices, 2, skip=7).sum(axis=1), entries)
            seeds = text.whole(text.fields(events, 1, skip=11)[:, 0], None, "its first line")
            weights, pdf_lines = (events, np.arange(entries), 13 + seeds), (*lines("F"), 3)
        text.require(declared == counts, None, "it has not as many particles as it declares")

        particle = text.fields(starts, 7, skip=self.version)  # HepMC3 also names a parent
        ids = text.whole(particle[:, 0], entry, "a particle's id")
        status = text.whole(particle[:, 6], entry, "a particle's status")
        px, py, pz = particle.T[1:4] / self._per_gev(text, entries, *lines("U"))[entry]
        x1, x2 = per_entry(entries, pdf_lines[1], text.fields(pdf_lines[0], 2, pdf_lines[2])).T
        numbers = {
            "event": text.whole(head[:, 0], None, "its number"),
            "x1": x1,
            "x2": x2,
            PARTON_PT: hard_parton_pt(counts, status, ids, np.sqrt(px * px + py * py)),
        }
        columns = text_columns(counts, (ids, status, px, py, pz), numbers)

        def weight(index: int) -> ak.Array:
            starts, entry, skip = weights
            return ak.Array(per_entry(entries, entry, text.fields(starts, 1, skip + index)[:, 0]))

        columns["weight"] = weight(self.names.index(self.nominal) if self.nominal else 0)
        return lambda name: columns[name] if name in columns else weight(self.names.index(name))

    def _per_gev(self, text: Text, entries: int, starts: Ints, entry: Ints) -> Floats:
        if not self.has_units:
            return np.ones(entries)
        letter = text.bytes[starts + 2]
        units = np.select([letter == ord("G"), letter == ord("M")], [1.0, 1000.0], np.nan)
        per_gev = per_entry(entries, entry, units)
        text.require(np.isfinite(per_gev), None, "its units are neither GEV nor MEV")
        return per_gev
