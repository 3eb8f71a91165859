"""What a saved file records of its making, and the check of its format's version."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.events.samples.pools import pools_of, samples_of
from partonic.version import __version__


class Provenance(BaseModel, frozen=True):
    created: str
    partonic: str
    inputs: tuple[Origin, ...]

    @classmethod
    def now(cls, inputs: Iterable[Origin]) -> Self:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        return cls(created=created, partonic=__version__, inputs=tuple(inputs))

    @property
    def name(self) -> str:
        """The inputs in a few words, for messages."""
        first, *others = self.inputs
        return f"{first.name} and {len(others)} more" if others else first.name

    def shared_input(self, other: Provenance) -> Origin | None:
        """A tree, or a generator's random stream, that both were made from."""

        def identity(origin: Origin) -> object:
            return origin.stream or origin.identity

        mine = {identity(origin) for origin in self.inputs} - {None}
        return next((item for item in other.inputs if identity(item) in mine), None)

    @property
    def weighted(self) -> bool:
        return any(origin.weighted for origin in self.inputs)

    @property
    def in_pb(self) -> bool:
        """Whether every input says so itself, or was given its cross section."""
        pools = pools_of(self.inputs)
        return bool(pools) and all(pool.in_pb for pool in pools)

    @property
    def unit(self) -> str:
        """Of the weights: `pb`, `pairs` if every pair counts 1, or nothing if it is unknown."""
        if not self.weighted:
            return "pairs"
        return "pb" if self.in_pb else ""

    @property
    def normalisation(self) -> str:
        """How the inputs' weights were pooled, in words."""
        if not self.weighted:
            return "no weights, so every entry counts 1"
        branches = sorted({repr(item.weight_branch) for item in self.inputs if item.weight_branch})
        weights = f"of branch {', '.join(branches)}" if branches else "of 1"
        rules = dict.fromkeys(sample.rule() for sample in samples_of(self.inputs))
        remarks = dict.fromkeys(item.run.remark for item in self.inputs if item.run)
        pooling = f"weights {weights}, {'; plus '.join(rules) or 'added as stored'}"
        return "; ".join(filter(None, (pooling, *remarks)))


def check_format(document: Any, path: str, kind: str, newest: int) -> None:
    """Refuse a JSON document that is not a `kind` of file that this version reads."""
    if not isinstance(document, dict) or document.get("format") != f"partonic-{kind}":
        raise InputError(f"{path}: is not a partonic {kind} file")
    found = document.get("format_version")
    if type(found) is not int or found < 1:
        raise InputError(f"{path}: is damaged, with no valid format version. Make it again")
    if found > newest:
        raise InputError(
            f"{path}: has the newer {kind} format {found}, and this partonic reads up to "
            f"{newest}. Upgrade partonic"
        )
