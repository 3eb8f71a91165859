"""What a saved file records of its making, and the check of its format's version."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from partonic.errors import InputError
from partonic.events import Normalisation, Origin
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

    def shared_input(self, other: "Provenance") -> Origin | None:
        """A tree, or a generator's random stream, that both were made from."""

        def identity(origin: Origin) -> object:
            if run := origin.run:
                return run.generator, run.settings, run.seed
            return (origin.uuid, origin.tree) if origin.uuid else None

        mine = {identity(origin) for origin in self.inputs} - {None}
        return next((item for item in other.inputs if identity(item) in mine), None)

    @property
    def weighted(self) -> bool:
        return any(origin.weight_branch or origin.normalisation for origin in self.inputs)

    @property
    def normalisation(self) -> str:
        """How the inputs' weights were pooled, in words."""
        if not self.weighted:
            return "no weights, so every entry counts 1"
        branches = sorted({repr(item.weight_branch) for item in self.inputs if item.weight_branch})
        runs = [origin.run for origin in self.inputs if origin.run]
        formats = sorted({origin.format for origin in self.inputs} - {""})
        pooling = "added as stored"
        if pools := pools_of(self.inputs):
            pooling = "; plus ".join(_describe(pool) for pool in pools.values())
            if given := next(iter(pools.values()))[0].given:
                pooling += f"; then all scaled to the given {given:g} pb"
        elif formats:
            pooling += f" ({', '.join(formats)}), so in pb only if the weights are"
        elif runs:
            points = sum(run.points for run in runs)
            pooling = (
                f"in pb, pooled over {len(runs)} {runs[0].generator} run(s) of {points:,} points"
            )
        weights = f"of branch {', '.join(branches)}" if branches else "of 1"
        return f"weights {weights}, {pooling}"


def pools_of(origins: Iterable[Origin]) -> dict[str, list[Normalisation]]:
    """The normalisations by pool, without those of empty files."""
    pools: dict[str, list[Normalisation]] = {}
    for origin in origins:
        if (stated := origin.normalisation) and (stated.size or origin.entries):
            pools.setdefault(stated.pool, []).append(stated)
    return pools


def size_of(pool: Iterable[Normalisation]) -> float:
    return sum(member.size for member in pool)


def _describe(pool: list[Normalisation]) -> str:
    rules = dict.fromkeys(item.rule.replace("{size}", f"{size_of(pool):,.10g}") for item in pool)
    return " or ".join(rules) + (f", pooled over {len(pool)} files" if pool[1:] else "")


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
