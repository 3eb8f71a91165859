"""Les Houches event files (hep-ph/0609017), with event groups and named weights."""

import re
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from partonic.analysis.beams import BEAM_TOLERANCE
from partonic.errors import InputError
from partonic.numeric import Floats, Ints, starts_of_runs
from partonic.read.formats.event_record import (
    PARTICLE_COLUMNS,
    TEXT_RECORD,
    text_columns,
    with_named_weights,
)
from partonic.read.formats.format import Format, Opened, StatedBeams
from partonic.read.formats.lhe_labels import declared_in_header
from partonic.read.formats.lhe_totals import FINAL, INCOMING, TRIALS, Totals
from partonic.read.formats.lhe_weights import XWGTUP, Init, LheWeights
from partonic.read.text.fields import Text, find_all, per_entry
from partonic.read.text.tables import Parsed, Scan

SIGNATURE = b"<LesHouchesEvents"
CLOSING = b"</LesHouchesEvents"
EVENT_COLUMNS = ("process", "weight", "scale", "alpha_qed", "alpha_s")
COLUMNS = (*PARTICLE_COLUMNS, *EVENT_COLUMNS, XWGTUP, "event")

_QUOTED = re.compile(rb"<!--.*?-->|<!\[CDATA\[.*?]]>", re.DOTALL)
# All up to the first </init> that stands outside comments and CDATA.
_HEADER = re.compile(
    rb"\A(?>(?:[^<]+|%s|<(?!!--|!\[CDATA\[|/init\s*>))*)</init\s*>" % _QUOTED.pattern, re.DOTALL
)
_EVENT_END = re.compile(rb"</event\s*>")
_INIT = re.compile(rb"<init(?:\s[^>]*)?>")
_COMMENT = re.compile(rb"<!--.*?-->", re.DOTALL)
_TRIALS = re.compile(
    rb"<event(?:group)?\s(?:[^>]*?\s)?(?:n?trials|ntries)\s*=\s*['\"]\s*(\d+\.?\d*(?:[eE][-+]?\d+)?)"
)
_WEIGHT_ID = re.compile(rb"<wgt\s[^>]*?\bid\s*=\s*['\"]([^'\"]*)")
_WEIGHT_LIST = re.compile(rb"<weights>([^<]*)")


def open_file(path: str, energies: tuple[float, float], needs_closing: bool) -> Opened:
    """The `energies` serve for x1 and x2 if the file states no beams."""
    with Scan(path, needs_closing=needs_closing) as scan:
        header = scan.header(_HEADER, CLOSING)
        init = _read_init(path, header)
        energies = init.beams.energies if init.beams else energies
        parser = LheParser(path, energies)
        totals, final_ids, has_x = Totals(), set(), False
        for text in scan.texts(_whole_groups, CLOSING, b"</event"):
            if not scan.entries:
                parser = LheParser(path, energies, *_weight_names(header, text))
            column = parser(text, scan.entries)
            event = column("event").to_numpy()
            totals += Totals.of(column, starts_of_runs(event))
            ids, status = (column(name).layout.content.data for name in PARTICLE_COLUMNS[:2])
            final_ids |= set(np.unique(ids[status == FINAL]).tolist())
            has_x |= bool(np.isfinite(column("x1").to_numpy()).any())
            scan.count(len(event))
        columns = (*COLUMNS, *(("x1", "x2") if has_x else ()), *parser.names)
        table = scan.table(columns, parser, [chunk.first_entry for chunk in scan.chunks])
    if _is_placeholder(init, totals):
        init = init._replace(cross_section=(0.0, 0.0))
    weights = LheWeights(table, parser.names, init, totals)
    format = Format(
        "LHE",
        TEXT_RECORD,
        in_gev=True,
        beams=init.beams,
        final_ids=frozenset(final_ids),
        weights=(XWGTUP, *parser.names),
        normalisation=weights.normalisation,
        likeness=weights.likeness,
        check_weights=weights.check,
        variations=partial(declared_in_header, _COMMENT.sub(b"", header), parser.names),
    )
    return Opened(table, format)


def _is_placeholder(init: Init, totals: Totals) -> bool:
    """Sherpa gives each process 1 ± 1 pb. With trials, the events need no such statement."""
    stated = list(init.processes.values()) or [init.cross_section]
    return all(value == 1 and (error == 1 or totals.trials) for value, error in stated)


def _numbers(text: bytes) -> list[float]:
    return [float(word) for word in text.upper().replace(b"D", b"E").split()]


def _read_init(path: str, header: bytes) -> Init:
    try:
        bare = _QUOTED.sub(b"", header)
        body = bare[max(match.end() for match in _INIT.finditer(bare)) :].partition(b"<")[0]
        lines = [line.partition(b"#")[0] for line in body.splitlines()]
        first, *rest = (line for line in lines if line.strip())
        numbers = _numbers(b" ".join(first.split()[:10]))
        (id1, id2, energy1, energy2), (strategy, count) = numbers[:4], numbers[8:]
        rows = [_numbers(line) for line in rest[: abs(int(count))]]
        sections, errors = np.array([row[:2] for row in rows]).reshape(abs(int(count)), 2).T
        processes = {int(row[3]): (row[0], row[1]) for row in rows if row[3:]}
        beams = StatedBeams((int(id1), int(id2)), (energy1, energy2))
        stated = (float(sections.sum()), float(np.sqrt(np.sum(errors**2))))
        return Init(
            beams if min(beams.energies) > 0 else None, abs(int(strategy)), stated, processes
        )
    except ValueError, OverflowError:
        raise InputError(f"{path}: its <init> block is damaged. Make the file again") from None


def _whole_groups(text: bytes) -> int:
    """The length of the text that holds only whole events, groups and comments."""
    end = len(text)
    while (last := text.rfind(b"</event", 0, end)) >= 0:
        if not (tag := _EVENT_END.match(text, last)):
            end = last
            continue
        end = tag.end()
        comment = text.rfind(b"<!--", 0, end) if b"!" in text else -1
        if comment < 0 or text.find(b"-->", comment, end) >= 0:
            group = text.rfind(b"<eventgroup", 0, end)
            return group if group >= 0 and text.find(b"</eventgroup", group, end) < 0 else end
        end = comment
    return 0


def _weight_names(header: bytes, text: bytes) -> tuple[tuple[str, ...], bool]:
    """The first event's further weights, and whether they stand in a list without names."""
    event = text.partition(b"</event")[0]
    names = _WEIGHT_ID.findall(event)
    listed = None if names else _WEIGHT_LIST.search(event)
    if listed:
        tags = (rb"<weight\s[^>]*?\bid", rb"<weightinfo\s[^>]*?\bname")
        declared = (re.findall(tag + rb"\s*=\s*['\"]([^'\"]*)", header) for tag in tags)
        names = next((item for item in declared if len(item) == len(listed[1].split())), [])
    return tuple(name.decode(errors="replace") for name in names), bool(listed)


@dataclass(frozen=True)
class LheParser:
    path: str
    energies: tuple[float, float]
    names: tuple[str, ...] = ()
    listed: bool = False

    def __call__(self, raw: bytes, first_entry: int) -> Parsed:
        text = Text(self.path, _COMMENT.sub(b"", raw) if b"!" in raw else raw, first_entry)
        starts = text.after(b"<event", rb"(?:\s[^>]*)?>\s*(?:#.*\s*)*")
        stops, filled = text.after(b"</event", rb"\s*>"), text.filled_lines()
        closed = np.searchsorted(starts, stops)
        text.require(closed == np.arange(len(stops)) + 1, None, "its tags do not match")
        text.require(np.arange(len(starts)) < len(stops), None, "it has no closing tag")

        head = text.fields(starts, 1 + len(EVENT_COLUMNS))
        counts = text.whole(head[:, 0], None, "the number of particles")
        line = np.searchsorted(filled, starts, side="right")
        room = np.searchsorted(filled, stops) - line
        text.require((counts >= 0) & (counts <= room), None, "it has too few particles")
        entry = np.repeat(np.arange(len(starts)), counts)
        lines = filled[np.arange(len(entry)) + (line - np.cumsum(counts) + counts)[entry]]
        labels, momenta = text.fields(lines, 2), text.fields(lines, 4, skip=6)
        ids = text.whole(labels[:, 0], entry, "a particle's id")
        status = text.whole(labels[:, 1], entry, "a particle's status")

        numbers = dict(zip(EVENT_COLUMNS, head.T[1:], strict=True))
        numbers |= self._fractions(
            len(starts), entry[status == INCOMING], momenta[status == INCOMING]
        )
        numbers[XWGTUP] = numbers["weight"]
        numbers[TRIALS] = _trials(text, starts)
        numbers["event"] = first_entry + _first_of_group(text, starts)
        columns = text_columns(counts, (ids, status, *momenta.T[:3]), numbers)
        return with_named_weights(columns, partial(self._named_weights, text, starts))

    def _fractions(self, entries: int, entry: Ints, momenta: Floats) -> dict[str, Floats]:
        """The light-cone fractions (E ± pz) / 2E_beam of the incoming pair."""
        paired = np.bincount(entry, minlength=entries)[entry] == 2
        pz, energy = (momenta[paired, column].reshape(-1, 2) for column in (2, 3))
        fractions = {}
        for name, sign, beam in zip(("x1", "x2"), (1, -1), self.energies, strict=True):
            x = (energy + sign * pz).max(axis=1) / 2 / beam
            # `<init>` may give the beams' energies with fewer digits than the events do.
            x[(x > 1) & (x < 1 + BEAM_TOLERANCE)] = 1
            fractions[name] = per_entry(entries, entry[paired][::2], x)
        return fractions

    def _named_weights(self, text: Text, starts: Ints) -> dict[str, Floats]:
        """With NaN where an event lacks one."""
        size = len(self.names)
        weights = np.full((size, len(starts) + 1), np.nan)  # the first is before all events
        if self.listed:
            lists = [m for m in _WEIGHT_LIST.finditer(text.raw) if len(m[1].split()) == size]
            # A list may run over several lines, so each is put on one.
            joined = Text(self.path, b"\n".join(m[1].replace(b"\n", b" ") for m in lists), 0)
            owner = np.searchsorted(starts, [match.start() for match in lists])
            weights[:, owner] = joined.fields(joined.lines[: len(lists)], size).T
        else:
            at, position = _weight_tags(text, self.names)
            weights[position, np.searchsorted(starts, at)] = text.next_numbers(at)
        return dict(reversed([*zip(self.names, weights[:, 1:], strict=True)]))


def _weight_tags(text: Text, names: tuple[str, ...]) -> tuple[Ints, Ints]:
    """Where each `<wgt>` of these names ends, and the position of its name."""

    @cache  # every event repeats the same few tags
    def position_of(tag: bytes) -> int:
        name = (match := _WEIGHT_ID.match(tag)) and match[1].decode(errors="replace")
        return names.index(name) if name in names else -1

    opens = find_all(text.bytes, b"<wgt")
    closes = np.append(find_all(text.bytes, b">") + 1, len(text.raw))
    ends = closes[np.searchsorted(closes, opens, side="right")]
    tags = map(text.raw.__getitem__, map(slice, opens.tolist(), ends.tolist(), strict=True))
    position = np.fromiter(map(position_of, tags), np.int64, len(opens))
    return ends[position >= 0], position[position >= 0]


def _trials(text: Text, starts: Ints) -> Floats:
    """The tries that each event took, where its tag or its group's says so, and otherwise NaN."""
    matches = list(_TRIALS.finditer(text.raw)) if b"tri" in text.raw else []
    entry = np.searchsorted(starts, np.array([match.end() for match in matches], np.int64))
    values = np.array([float(match[1]) for match in matches])
    return per_entry(len(starts) + 1, entry, values)[:-1]


def _first_of_group(text: Text, starts: Ints) -> Ints:
    """For each event, the first event of its `<eventgroup>`, or itself if it is in none."""
    opens, closes = text.after(b"<eventgroup"), text.after(b"</eventgroup")
    opened = np.searchsorted(opens, starts)
    depth = opened - np.searchsorted(closes, starts)
    balanced = (depth == 0) | (depth == 1)
    balanced[-1:] &= len(opens) == len(closes)
    text.require(balanced, None, "its <eventgroup> tags do not match")
    first_events = np.append(0, np.searchsorted(starts, opens))
    return np.where(depth == 1, first_events[opened], np.arange(len(starts)))
