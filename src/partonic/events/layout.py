"""The one layout in which every source delivers events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, PositiveInt, WrapValidator, model_validator

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.variations import Group, scale_group
from partonic.errors import InputError, printable
from partonic.events.evidence import NO_EVIDENCE, UNPLACED, Evidence, Place
from partonic.events.varied_weights import NO_VARIED_WEIGHTS, VariedWeights
from partonic.numeric import AnyFloats, Bools, Floats, Ints

# A name that is not UTF-8 holds surrogates, which JSON cannot.
FileName = Annotated[
    str,
    WrapValidator(lambda name, check: name if isinstance(name, str) else check(name)),
    PlainSerializer(printable, when_used="json"),
]


@dataclass(frozen=True)
class Particles:
    """The buffers of a jagged array: entry i holds particles offsets[i] to offsets[i + 1].

    Momenta keep the file's precision, to spare a copy. Calculate with them in float64.
    """

    offsets: Ints
    pt: AnyFloats
    eta: AnyFloats
    phi: AnyFloats
    pdg_id: Ints
    name: str = ""
    """Objects from collections of one name never take the same member."""
    extras: Mapping[str, Floats] = field(default_factory=dict)
    """Further numbers per member, such as a track's `charge`."""
    identified: bool = True
    """False where the members have no ids, so that every one is a candidate."""

    def values(self, name: str) -> NDArray[Any] | None:
        """A field by the name that expressions use."""
        built_in = {"pt": self.pt, "eta": self.eta, "phi": self.phi, "pdgId": self.pdg_id}
        return (built_in | dict(self.extras)).get(name)


def entries_of(offsets: Ints, positions: Ints) -> Ints:
    """The entry that holds each position of a flattened jagged array."""
    return np.searchsorted(offsets, positions, side="right") - 1


def beyond_the_beams(beam: float) -> str:
    return (
        f"which exceeds the beams' momentum of {beam:g} GeV. If the file is in MeV, set "
        'units = "MeV" under [input]; otherwise check sqrt_s under [beams]'
    )


class Screen:
    """Refuses a chunk's invalid entries or, if the analysis says so, marks them to be skipped."""

    def __init__(self, source: str, first_entry: int, entries: int, *, skip: bool) -> None:
        self.invalid: Bools = np.zeros(entries, dtype=bool)
        self.source = source
        self._first_entry = first_entry
        self._skip = skip

    def require(
        self,
        good: Bools,
        values: NDArray[Any],
        what: str,
        problem: str,
        entry_of: Callable[[Ints], Ints] = lambda positions: positions,
    ) -> None:
        if good.all():
            return
        positions = np.flatnonzero(~good)
        entries = entry_of(positions)
        if not self._skip:
            raise InputError(
                f"{self.source}: {what} is {values[positions[0]]:.6g} in entry "
                f"{self._first_entry + entries[0]}, {problem}. To leave out and count such "
                'events, set invalid = "skip" under [input]'
            )
        self.invalid[entries] = True

    def limit(self, counts: NDArray[Any], most: int, what: str, cure: str) -> None:
        """Refuse an entry that has too much of something. Skipping it would bias the sample."""
        if counts.max(initial=0) > most:
            entry = int(np.argmax(counts > most))
            raise InputError(
                f"{self.source}: entry {self._first_entry + entry} has {int(counts[entry]):,} "
                f"{what}, above the limit of {most:,}. {cure}"
            )


@dataclass(frozen=True)
class Events:
    """Consecutive entries that hold whole events, in GeV."""

    particles: Particles | None
    """None for a pair table, whose objects are among the columns."""
    columns: Mapping[str, Floats]
    weight: Floats
    event: Ints
    """Counts the chunk's events from 0. Rows of one event share a number."""
    truth: Mapping[str, Expression]
    """How each available target follows from the objects and columns."""
    branches: Mapping[str, str]
    """The file's names for the columns, for messages."""
    screen: Screen
    collections: Mapping[str, Particles] = field(default_factory=dict)
    """By object, for those that have their own collection and are not among `particles`."""
    first_entry: int = 0
    numbers: NDArray[Any] | None = None
    """The file's own event number of each entry, if it has them."""
    place: Place = UNPLACED
    evidence: Evidence = NO_EVIDENCE
    """What the checks of the input have found in these entries."""
    further: tuple[str, ...] = ()
    """The variables that were asked for beside the observables."""
    varied: VariedWeights = NO_VARIED_WEIGHTS
    shifted: tuple[Events, ...] = ()
    """The same entries, for each member of the variations that shift momenta."""
    shifts_select_again: bool = False
    shifts_follow_pairs: bool = False
    """Whether the pairs' own observables are wanted with the shifted momenta, as in training."""

    def __len__(self) -> int:
        return len(self.weight)

    def scaled(self, factor: Floats) -> Events:
        """With every weight of each entry multiplied by its factor."""
        weight, varied = self.weight * factor, self.varied.scaled(factor)
        shifted = tuple(item.scaled(factor) for item in self.shifted)
        return replace(self, weight=weight, varied=varied, shifted=shifted)


class Run(BaseModel, frozen=True):
    """One run of one of our generators."""

    generator: str
    seed: int
    points: PositiveInt
    settings: str
    """A digest of all that decides the cross section, apart from the cuts."""
    remark: str = ""
    """How its events differ from what the analysis asked for, such as in their isolation."""


class Piece(BaseModel, frozen=True):
    """Where a file lies within a run that states its cross section as it goes."""

    first_event: int
    last_event: int
    opening: float
    """The file's first statement."""
    running: bool
    """Whether the statement changes within the file."""


class Expectation(BaseModel, frozen=True):
    """A cross section that the mean of a pool's weights must agree with, and one file's sums."""

    cross_section: tuple[float, float]
    weight: float
    squares: float
    size: float
    stated_by: str = "the file"


class Normalisation(BaseModel, frozen=True):
    """How a file's weights become a cross section: w · scale / (its pool's total size).

    So the files of one pool are averaged by their size, and different pools add.
    """

    kind: str
    """Only files of one kind can be in one sample."""
    rule: str
    """In words, with `{size}` for the pool's size."""
    size: float
    scale: float = 1.0
    unit: Literal["pb", "fraction", ""] = ""
    pool: str = ""
    """With `trials`, it has a letter for each part of a calculation that the file holds."""
    trials: bool = False
    """Whether `size` counts independent trials, whose mean has the error of a mean."""
    size_is_shared: bool = False
    """Whether `size` is that of the whole pool already."""
    processes: dict[int, tuple[int, float]] = {}
    """Where each process has its own mean: its events, and the sum of their weights."""
    expectation: Expectation | None = None
    piece: Piece | None = None
    """Given where `scale` is the cross section that the file states."""
    given: float | None = None
    """The cross section to which one last factor scales all pools of the sample together."""
    stored: float = 0.0
    """With `given`: the sum of the generator's weights as the file stores them."""


class Likeness(BaseModel, frozen=True):
    """What the files of one sample must have in common."""

    value: tuple[float, float] | None = None
    """A number and its error."""
    what: str = "cross sections (pb)"
    events: int = 0
    """The events that `value` is the mean of, or 0 if the file states it."""
    channels: dict[str, dict[int, int]] = {}
    """For some ways of sorting events into kinds, how many there are of each kind."""


class Membership(BaseModel, frozen=True):
    """The sample that a data set puts a file in."""

    name: FileName
    data_set: FileName
    is_named: bool = False
    """A name that the user chose means the same sample in every data set."""


class Origin(BaseModel, frozen=True):
    """Where events came from, as saved files record it."""

    name: FileName
    tree: str = ""
    uuid: str = ""
    entries: int
    layout: str = ""
    weight_branch: str | None = None
    variations: tuple[Group, ...] = ()
    """Those that were read."""
    run: Run | None = None
    format: str = ""
    normalisation: Normalisation | None = None
    """None where weights add as stored, or are pooled by `run`."""
    tree_weight: float = 1.0
    likeness: Likeness | None = None
    """None also where the user has said how files combine."""
    sample: Membership | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_first_format(cls, data: Any) -> Any:
        """Grids and models of format 1 state no unit, and keep the likeness as `total`.

        The table lists the kinds that were ever saved so, and a new format needs no line in it.
        """
        stated = data.get("normalisation") if isinstance(data, dict) else None
        if not isinstance(stated, dict) or "unit" in stated:
            return data
        units = {"LHE": "pb", "BlackHat": "pb", "given": "pb", "NanoAOD": "fraction"}
        return data | {
            "normalisation": stated | {"unit": units.get(str(stated.get("kind")), "")},
            "likeness": stated.get("total") and {"value": stated["total"]},
        }

    @model_validator(mode="before")
    @classmethod
    def _from_scale_weights(cls, data: Any) -> Any:
        """Before format 3, the only variation was that of the scales, listed by its weights."""
        names = data.get("varied_weights") if isinstance(data, dict) else None
        if not isinstance(names, list) or not names:
            return data
        return data | {"variations": [scale_group(str(name).split("_")[-1] for name in names)]}

    @property
    def identity(self) -> tuple[str, str, int, float] | None:
        """What copies of a file share. ROOT's reproducible files all have the null UUID."""
        if not self.uuid.strip("0-"):
            return None
        return self.uuid, self.tree.partition(";")[0], self.entries, self.tree_weight

    @property
    def stream(self) -> tuple[str, str, int] | None:
        """What runs with the same random numbers share."""
        return (self.run.generator, self.run.settings, self.run.seed) if self.run else None

    @property
    def weighted(self) -> bool:
        return bool(self.weight_branch or self.normalisation) or self.tree_weight != 1


class Source(Protocol):
    """Delivers events in chunks that can be read in any order."""

    @property
    def origin(self) -> Origin: ...

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets whose truth it holds."""

    @property
    def generated(self) -> Analysis | None:
        """The analysis for which one of our generators made the events, if one did."""

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        """Ranges of entries that cover the source. There is at least one, which may be empty."""

    def read(self, start: int, stop: int) -> Events:
        """The events whose first row lies in the range."""
