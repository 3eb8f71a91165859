"""A generator's run as a source of events."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol

import awkward as ak
import numpy as np

from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest, require_extra, whole_number
from partonic.events.layout import Events, Origin, Run
from partonic.numeric import MAX_SEED
from partonic.read.formats.format import Opened
from partonic.read.formats.generator_record import check_coverage
from partonic.read.mapping.derived import with_expressions
from partonic.read.mapping.matching import find_layout
from partonic.read.memory import ArrayTable
from partonic.read.need import Need
from partonic.read.source import TableSource
from partonic.read.table import ColumnTable

GENERATORS = ("pythia", "lo", "nlo", "nlo+qed")
MAX_POINTS = 10**11


class Engine(Protocol):
    block: int
    """Points per chunk. Each chunk has its own random stream, whichever worker runs it."""
    keeps_rejected_events: bool
    """Whether a file keeps entries that the analysis' isolation and cuts reject."""
    remark: str
    """How its events differ from what the analysis asks for, if they do."""

    @property
    def columns(self) -> Sequence[str]: ...

    @property
    def physics(self) -> Any:
        """All that decides the cross section, apart from the cuts."""

    def sample(
        self, rng: np.random.Generator, points: int, first_event: int, total: int
    ) -> ak.Array:
        """One chunk of a run of `total` points, weighted in pb."""


@dataclass(frozen=True)
class Generated:
    """An input whose events are generated as they are read, and never written to disk.

    Parameters
    ----------
    generator
        One of `"pythia"`, `"lo"`, `"nlo"` and `"nlo+qed"`. The analysis sets its beams and cuts.
    points
        How many phase-space points, or Pythia events, to generate before any cut. It may be written
        like `1e6`.
    seed
        The random seed. One seed gives the same events on any number of workers.

    Raises
    ------
    InputError
        If the generator is unknown, `points` is not a whole number from 1 to 10¹¹, or `seed` is not
        one from 0 to 2⁶³ − 1.
    """

    generator: str
    points: float
    seed: int = 1

    def __post_init__(self) -> None:
        if self.generator not in GENERATORS:
            hint = nearest(self.generator, GENERATORS)
            raise InputError(f"there is no generator {self.generator!r}. {hint}")
        whole_number("points", self.points, 1, MAX_POINTS)
        whole_number("seed", self.seed, 0, MAX_SEED)

    def open(self, analysis: Analysis, need: Need) -> GeneratedSource:
        return GeneratedSource(self, analysis, need)


class GeneratedSource:
    def __init__(
        self, request: Generated, analysis: Analysis, need: Need, generated: Analysis | None = None
    ) -> None:
        """The events are made for `generated`, if that is wider than the `analysis`."""
        self._analysis, self.generated = analysis, generated or analysis
        points, seed = int(request.points), int(request.seed)
        name = f"generate:{request.generator},n={points},seed={seed}"
        check_coverage(name, self.generated, analysis, request.generator)
        try:
            self.engine = _engine(request.generator, self.generated)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        settings = hashlib.sha256(repr(self.engine.physics).encode()).hexdigest()[:16]
        self.run = Run(
            generator=request.generator,
            seed=seed,
            points=points,
            settings=settings,
            remark=self.engine.remark,
        )
        empty = self._columns(ak.Array({column: [] for column in self.engine.columns}), name)
        self._layout = find_layout(empty, analysis, need)
        self.targets = tuple(self._layout.truth)
        self.origin = Origin(name=name, entries=points, run=self.run, **self._layout.facts)

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        """Ranges of points. They are fixed, so that the events depend on the seed alone."""
        return list(pairwise([*range(0, self.run.points, self.engine.block), self.run.points]))

    def random_stream(self, start: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.run.seed, spawn_key=[start]))

    def table(self, start: int, stop: int) -> ak.Array:
        return self.engine.sample(self.random_stream(start), stop - start, start, self.run.points)

    def _columns(self, table: ak.Array, name: str) -> ColumnTable:
        return with_expressions(Opened(ArrayTable(table, name)), self._analysis).table

    def events(self, table: ak.Array) -> Events:
        columns = self._columns(table, self.origin.name)
        source = TableSource(columns, self._layout, self._analysis, generated=self.generated)
        return source.read(0, len(table))

    def read(self, start: int, stop: int) -> Events:
        return self.events(self.table(start, stop))


def _engine(generator: str, analysis: Analysis) -> Engine:
    if generator == "pythia":
        require_extra("generate", "this generator")
        from partonic.generate.pythia import PythiaEngine

        return PythiaEngine(analysis)
    require_extra("nlo", "this generator")
    from partonic.generate.fixed_order.generator import FixedOrder

    return FixedOrder(generator, analysis)
