"""Turns weights into cross sections, and pools several inputs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import awkward as ak
import numpy as np

from partonic.analysis.tables import Input
from partonic.errors import InputError
from partonic.events import Events, Normalisation, Origin, Source
from partonic.io.format import Opened, UnknownScale
from partonic.io.generated import run_shares
from partonic.io.table import sweep
from partonic.numeric import starts_of_runs
from partonic.provenance import pools_of, size_of

STANDARD_ERRORS = 5
RELATIVE_SLACK = 0.02
_SEPARATELY = "Give them separately"
_ALONE = "given alone"
"""The kind of a file that cross_section can scale, but not weigh against another file."""


def agree(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two values with their errors may be the same cross section."""
    slack = RELATIVE_SLACK * max(abs(first[0]), abs(second[0]))
    return abs(first[0] - second[0]) <= STANDARD_ERRORS * math.hypot(first[1], second[1]) + slack


def normalisation_of(
    opened: Opened, weight: str | None, event: str | None, settings: Input
) -> Normalisation | None:
    """The file's rule, and on top of it the cross section that the analysis file may give."""
    given = settings.cross_section
    if not given:
        return _rule(opened, weight, event, settings)
    rule = f"scaled from a sum of {{size}} to the given {given:g} pb"
    if weight and (before_skim := opened.format.total_weight):
        if settings.normalisation != "auto" or settings.combine == "add":
            raise InputError(
                f"{opened.table.origin.name}: cross_section scales {opened.format.name} files as "
                "one data set. Remove normalisation and combine from [input]"
            )
        return Normalisation(kind="given", rule=rule, size=before_skim(weight), scale=given)
    try:
        stated, kind = _rule(opened, weight, event, settings), "given"
    except UnknownScale:
        stated, kind = None, _ALONE
    stored = _sum_of(opened, weight)
    if stated is None:
        return Normalisation(kind=kind, rule=rule, size=stored, scale=given)
    return stated.model_copy(update={"given": given, "stored": stored})


def _rule(
    opened: Opened, weight: str | None, event: str | None, settings: Input
) -> Normalisation | None:
    """What the analysis file says of a file's weights, or else what the file says itself."""
    stated = None
    if settings.normalisation == "mean":
        rule = "divided by {size} events, as normalisation asks"
        stated = Normalisation(kind="mean", rule=rule, size=_events_of(opened, event))
    elif settings.normalisation == "auto" and weight:
        stated = opened.format.normalisation(weight)
    if stated is None and settings.combine == "pool":
        events = _events_of(opened, event)
        rule = "each file's summing to the cross section, averaged by their {size} events"
        return Normalisation(kind="sum", rule=rule, size=events, scale=events)
    if stated is None or settings.combine == "auto":
        return stated
    if settings.combine == "pool":
        return stated.model_copy(update={"total": None})
    origin = opened.table.origin
    own_pool = {"pool": f"{origin.name}:{origin.tree}", "kind": "added", "total": None}
    return stated.model_copy(update=own_pool)


def _sum_of(opened: Opened, weight: str | None) -> float:
    if weight is None:
        return opened.table.origin.entries
    chunks = (ak.to_numpy(ak.ravel(values)) for (values,) in sweep(opened.table, [weight]))
    # Weights that are not finite are refused, or skipped, when their entries are read.
    return math.fsum(values[np.isfinite(values)].sum(dtype=np.float64) for values in chunks)


def _events_of(opened: Opened, event: str | None) -> int:
    if event is None:
        return opened.table.origin.entries
    events, last = 0, None
    for (array,) in sweep(opened.table, [event]):
        if len(numbers := ak.to_numpy(ak.ravel(array))):
            events += int(starts_of_runs(numbers).sum()) - int(numbers[0] == last)
            last = numbers[-1]
    return events


def normalised(sources: Sequence[Source]) -> list[Source]:
    """The sources with their weights scaled, so that their sums add."""
    origins = [source.origin for source in sources]
    if _checked_pools(origins):
        factors = _factors(origins)
    elif origins[0].weight_branch:
        factors = run_shares([[origin] for origin in origins])
    else:
        return list(sources)
    pairs = zip(sources, factors, strict=True)
    return [source if factor == 1 else Scaled(source, factor) for source, factor in pairs]


def _factors(origins: Sequence[Origin]) -> list[float]:
    """Each file's share of its pool, times the one factor that meets a given cross section."""
    pools = pools_of(origins)

    def share(stated: Normalisation) -> float:
        return stated.scale / size_of(pools[stated.pool])

    members, overall = [stated for pool in pools.values() for stated in pool], 1.0
    if members and members[0].given:
        total = math.fsum(share(stated) * stated.stored for stated in members)
        _require_positive(origins[0].name, total)
        overall = members[0].given / total
    return [
        overall * share(stated) if (stated := origin.normalisation) and stated.pool in pools else 1
        for origin in origins
    ]


def pooling_shares(first: Sequence[Origin], second: Sequence[Origin]) -> list[float]:
    """The factors with which two results add, where each is already pooled in itself."""
    pools = _checked_pools([*first, *second])
    if not pools:
        return run_shares([first, second])
    groups = pools_of(first), pools_of(second)
    if len(pools) > 1 and groups[0].keys() & groups[1].keys():
        raise InputError(
            "one of them holds several parts, and the other holds one of those again. Add the "
            "grids of each part first, or fill one grid from all files"
        )
    together, shares = _factors([*first, *second]), []
    for group, factors in ((first, together[: len(first)]), (second, together[len(first) :])):
        changes = zip(group, factors, _factors(group), strict=True)
        shares.append(next((new / old for item, new, old in changes if pools_of([item])), 0.0))
    return shares


def trials_of(origins: Sequence[Origin]) -> float | None:
    """The number of independent trials, if the origins are one pool that counts them."""
    pools = list(pools_of(origins).values())
    return size_of(pools[0]) if len(pools) == 1 and pools[0][0].trials else None


def _checked_pools(origins: Sequence[Origin]) -> dict[str, list[Normalisation]]:
    filled = [item for item in origins if item.entries or pools_of([item])]
    stated = [(item.name, item.normalisation) for item in filled if item.normalisation]
    if not stated:
        return {}
    for name, item in stated:
        if item.kind == _ALONE and filled[1:]:
            raise InputError(
                f"{name}: does not tell how its weights compare with another file's, so "
                "cross_section cannot scale them together. Under [input], also set normalisation = "
                '"sum" or "mean", and combine = "add" or "pool"'
            )
    name, first = stated[0]
    for origin in filled:
        if origin.normalisation is None or origin.normalisation.kind != first.kind:
            raise InputError(f"{origin.name}: is not normalised as {name} is. {_SEPARATELY}")
    distinct = {(item.total, item.pool, _given(item)): (name, item) for name, item in stated}
    for (name, one), (other_name, other) in combinations(distinct.values(), 2):
        both = f"{name} and {other_name}"
        if one.total and other.total and not agree(one.total, other.total):
            raise InputError(
                f"{both}: have the cross sections {one.total[0]:.6g} and {other.total[0]:.6g} pb, "
                'so they are not runs of one process. Under [input], set combine = "add" if they '
                'are different processes, or "pool" to average them'
            )
        if _given(one) != _given(other):
            raise InputError(f"{both}: were given different cross sections. {_SEPARATELY}")
        if one.kind == "BlackHat" and one.pool != other.pool and set(one.pool) & set(other.pool):
            raise InputError(
                f"{both}: hold the parts {one.pool} and {other.pool}, which overlap. {_SEPARATELY}"
            )
    pools = pools_of(origins)
    for pool in pools.values():
        _require_positive(stated[0][0], size_of(pool))
    return pools


def _given(stated: Normalisation) -> float | None:
    return stated.scale if stated.kind == "given" else stated.given


def _require_positive(name: str, total: float) -> None:
    if not 0 < total < math.inf:
        raise InputError(
            f"{name}: the weights must be divided by their total, which is {total:g}. Check the "
            'weights, or set normalisation = "sum" and no cross_section under [input]'
        )


@dataclass(frozen=True)
class Scaled:
    """A source whose weights are multiplied by a factor."""

    source: Source
    factor: float

    @property
    def origin(self) -> Origin:
        return self.source.origin

    @property
    def targets(self) -> tuple[str, ...]:
        return self.source.targets

    def chunks(self, chunk_size: int | None) -> Sequence[tuple[int, int]]:
        return self.source.chunks(chunk_size)

    def read(self, start: int, stop: int) -> Events:
        events = self.source.read(start, stop)
        varied = {name: values * self.factor for name, values in events.varied_weights.items()}
        return replace(
            events, weight=events.weight * self.factor, columns={**events.columns, **varied}
        )
