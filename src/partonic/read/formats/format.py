"""What a recognised format knows beyond its columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from partonic.errors import InputError
from partonic.events.layout import Likeness, Normalisation
from partonic.read.formats.declared import DeclaredGroup
from partonic.read.guessing.glimpse import Glimpse
from partonic.read.table import ColumnTable


class UnknownScale(InputError):
    """A file's weights are right among themselves, but their overall factor is not known."""


class StatedBeams(NamedTuple):
    ids: tuple[int, int]
    """The first runs along +z."""
    energies: tuple[float, float]


@dataclass(frozen=True)
class Format:
    """All that is particular to a format. Each module of this folder fills in one for a file."""

    name: str = ""
    """For messages and saved files. It is empty for a plain table, and decides nothing else."""
    branches: Mapping[str, str] = field(default_factory=dict)
    """The file's names for native ones. The user's mapping comes first."""
    one_entry_per_event: bool = False
    in_gev: bool = False
    """Whether the columns are in GeV whatever the analysis says."""
    beams: StatedBeams | None = None
    estimate_beams: Callable[[Glimpse], StatedBeams | None] = lambda glimpse: None
    """For `init`, where the file states no beams but its entries tell them."""
    usual_sqrt_s: float | None = None
    """What `init` proposes where nothing tells the beams."""
    final_ids: frozenset[int] | None = None
    """At parton level: the ids in the final state."""
    pruned_record: str = ""
    """How the columns begin of a list that never holds the whole final state."""
    collections: str = ""
    """In words, some that can serve in the pruned list's place."""
    whole_record: str = ""
    """How the columns begin of a list that holds it, unless someone has pruned it."""
    weights: tuple[str, ...] = ()
    """The further columns that `normalisation` knows as weights."""
    normalisation: Callable[[str], Normalisation | None] = lambda weight_branch: None
    """The file's own, for the branch that serves as the weight. None if it adds as stored."""
    likeness: Callable[[], Likeness | None] = lambda: None
    check_weights: Callable[[Mapping[str, str]], None] = lambda branches: None
    """Refuses a choice of weights that the file shows to be wrong, however they are normalised."""
    variations: Callable[[Glimpse], list[DeclaredGroup]] = lambda glimpse: []
    """For `init`, the groups of varied weights that the file declares."""
    total_events: Callable[[], float | None] = lambda: None
    """How many were generated, if the file may be a skim and records that."""
    total_weight: Callable[[str], float] | None = None
    """The sum of a weight branch before any skim, where that may differ from the entries' sum."""

    def prunes(self, column: str) -> bool:
        return bool(self.pruned_record) and column.startswith(self.pruned_record)


PLAIN = Format()


class Opened(NamedTuple):
    table: ColumnTable
    format: Format = PLAIN
