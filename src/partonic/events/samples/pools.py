"""Sorts files into samples, which add, and within them into pools, which are averaged.

It is a function of the files' origins alone, so stored results combine as their files would.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from partonic.events.layout import Normalisation, Origin
from partonic.events.samples.likeness import surely_differ

LARGEST_STEP = 0.25
"""By which one event changes a run's estimate of its cross section."""
ADDED = "added"
"""The kind of a file that the user has made a pool of its own."""
GIVEN = "given"
"""The kind of a file whose `scale` is the cross section that the user gave."""


@dataclass(frozen=True)
class FilePool:
    """Files that estimate one cross section together, or whose weights add as stored."""

    files: dict[int, Origin]
    """By their position among the inputs."""

    @property
    def first(self) -> Origin:
        return next(iter(self.files.values()))

    @property
    def stated(self) -> list[Normalisation]:
        return [origin.normalisation for origin in self.files.values() if origin.normalisation]

    @property
    def size(self) -> float:
        sizes = [stated.size for stated in self.stated]
        return sizes[0] if self.stated[0].size_is_shared else math.fsum(sizes)

    @property
    def points(self) -> int:
        return sum(origin.run.points for origin in self.files.values() if origin.run)

    @property
    def trials(self) -> float | None:
        """The number of independent trials, if the files count them."""
        return self.size if self.stated and self.stated[0].trials else None

    @property
    def in_pb(self) -> bool:
        return bool(self.points) or any(
            normalisation.unit == "pb" or normalisation.given for normalisation in self.stated
        )

    def process_factors(self) -> dict[int, float]:
        """Where each process has its own mean, what turns the mean over all events into that."""
        events: Counter[int] = Counter()
        for stated in self.stated:
            events.update({process: count for process, (count, _) in stated.processes.items()})
        return {process: self.size / count for process, count in events.items()}

    def runs(self) -> list[list[Origin]]:
        """The files, with the pieces of one run together and in order."""
        pieces = [
            (origin, stated.piece)
            for origin in self.files.values()
            if (stated := origin.normalisation) and stated.piece
        ]
        runs = [[origin] for origin in self.files.values()] if not pieces else []
        open_ends: dict[int, list[Origin]] = {}
        for origin, piece in sorted(pieces, key=lambda item: item[1].first_event):
            run = open_ends.pop(piece.first_event - 1, None)
            before = run[-1].normalisation if run else None
            is_running = piece.running or bool(before and before.piece and before.piece.running)
            goes_on = before and math.isclose(before.scale, piece.opening, rel_tol=LARGEST_STEP)
            if not (run and is_running and goes_on):
                runs.append(run := [])
            run.append(origin)
            open_ends[piece.last_event] = run
        return runs

    def stated_cross_section(self) -> float:
        """Each run's last statement, averaged by the runs' entries."""
        runs = [
            (run[-1].normalisation, sum(origin.entries for origin in run)) for run in self.runs()
        ]
        total = math.fsum(last.scale * entries for last, entries in runs if last)
        return total / sum(entries for _, entries in runs)

    def shares(self) -> dict[int, float]:
        """The factor on each file's weights, apart from a given cross section."""
        if points := self.points:
            return {
                key: origin.run.points / points for key, origin in self.files.items() if origin.run
            }
        if not self.stated:
            return {key: origin.tree_weight for key, origin in self.files.items()}
        size = self.size
        common = self.stated_cross_section() if self.stated[0].piece else None
        return {
            key: origin.tree_weight * (common or origin.normalisation.scale) / size
            for key, origin in self.files.items()
            if origin.normalisation
        }

    def generated_total(self) -> float:
        """What the generator's weights sum to with their `shares`."""
        shares, by_process, terms = self.shares(), self.process_factors(), []
        for key, origin in self.files.items():
            if stated := origin.normalisation:
                weights = (
                    by_process[name] * weight for name, (_, weight) in stated.processes.items()
                )
                terms.append(shares[key] * (math.fsum(weights) if by_process else stated.stored))
        return math.fsum(terms)

    def rule(self) -> str:
        """In words."""
        if self.stated:
            rules = dict.fromkeys(
                normalisation.rule.replace("{size}", f"{self.size:,.10g}")
                for normalisation in self.stated
            )
            rule = " or ".join(rules) + f", pooled over {len(self.files)} files" * (
                len(self.files) > 1
            )
        elif run := self.first.run:
            runs = f"{len(self.files)} {run.generator} run(s)"
            rule = f"in pb, pooled over {runs} of {self.points:,} points"
        elif formats := sorted({origin.format for origin in self.files.values()} - {""}):
            rule = f"added as stored ({', '.join(formats)}), so in pb only if the weights are"
        else:
            rule = "added as stored"
        weight = self.first.tree_weight
        return rule if weight == 1 else f"times the tree's own weight of {weight:g}, {rule}"


@dataclass(frozen=True)
class PooledSample:
    pools: tuple[FilePool, ...]
    """Several for the parts of an NLO calculation, or where the files themselves tell slices."""

    @property
    def first(self) -> Origin:
        return self.pools[0].first

    @property
    def files(self) -> list[Origin]:
        return [origin for pool in self.pools for origin in pool.files.values()]

    def factors(self) -> dict[int, float]:
        """By position, the factor on each file's weights."""
        given = self.first.normalisation.given if self.first.normalisation else None
        overall = given / self.generated_total() if given else 1.0
        return {key: overall * share for pool in self.pools for key, share in pool.shares().items()}

    def generated_total(self) -> float:
        return math.fsum(pool.generated_total() for pool in self.pools)

    def name_of(self, pool: FilePool) -> str:
        files = pool.first.name + f" and {len(pool.files) - 1} more" * (len(pool.files) > 1)
        if not (sample := self.first.sample):
            return files
        return f"{sample.name} ({files})" if self.pools[1:] else sample.name

    def rule(self) -> str:
        rule = "; plus ".join(dict.fromkeys(pool.rule() for pool in self.pools))
        given = self.first.normalisation and self.first.normalisation.given
        return f"{rule}; then all scaled to the given {given:g} pb" if given else rule


def given_cross_section(origin: Origin) -> float | None:
    if not (stated := origin.normalisation):
        return None
    return stated.scale if stated.kind.startswith(GIVEN) else stated.given


def samples_of(origins: Sequence[Origin]) -> list[PooledSample]:
    """A file without entries is left out, unless it counts events that a skim has removed."""
    filled = [
        (position, origin)
        for position, origin in enumerate(origins)
        if origin.entries or origin.run or (origin.normalisation and origin.normalisation.size)
    ]
    samples = _grouped(filled, lambda item: _sample_key(item[1]))
    return [
        PooledSample(tuple(part for group in _grouped(files, _pool_key) for part in _slices(group)))
        for files in samples
    ]


def pools_of(origins: Sequence[Origin]) -> list[FilePool]:
    return [pool for sample in samples_of(origins) for pool in sample.pools]


def factors_of(origins: Sequence[Origin]) -> dict[int, float]:
    return {
        key: factor for sample in samples_of(origins) for key, factor in sample.factors().items()
    }


def _grouped[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _sample_key(origin: Origin) -> Hashable:
    if sample := origin.sample:
        return sample.name, "" if sample.is_named else sample.data_set
    return given_cross_section(origin)


def _pool_key(item: tuple[int, Origin]) -> Hashable:
    position, origin = item
    if stated := origin.normalisation:
        return position if stated.kind == ADDED else stated.pool
    return (origin.tree_weight,)


def _slices(files: list[tuple[int, Origin]]) -> list[FilePool]:
    """Outside a data set, files that state very different cross sections are different slices."""
    values = {
        position: origin.likeness.value
        for position, origin in files
        if origin.normalisation
        and origin.normalisation.piece
        and origin.likeness
        and origin.likeness.value
    }
    if len(values) < len(files) or files[0][1].sample:
        return [FilePool(dict(files))]
    order = sorted(values, key=values.__getitem__)
    slice_of = {order[0]: 0}
    for lower, upper in pairwise(order):
        slice_of[upper] = slice_of[lower] + surely_differ(values[lower], values[upper])
    return [FilePool(dict(group)) for group in _grouped(files, lambda item: slice_of[item[0]])]
