"""The factors with which two results add, where each is already pooled in itself."""

import math
from collections.abc import Sequence

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.events.samples.pools import FilePool, factors_of, pools_of
from partonic.events.samples.refusals import check_samples

_ORDER = "Add the grids of each part first, or fill one grid from all files"


def result_shares(first: Sequence[Origin], second: Sequence[Origin]) -> tuple[float, float]:
    check_samples(both := [*first, *second])
    for pool in _shared_pools(first, second):
        mine = {key: origin for key, origin in pool.files.items() if key < len(first)}
        theirs = {key: origin for key, origin in pool.files.items() if key not in mine}
        one, other = (FilePool(files).process_factors().keys() for files in (mine, theirs))
        if one != other:
            raise InputError("they hold different processes of one sample. Fill one grid from all")
    together = factors_of(both)
    return _share(first, together, 0), _share(second, together, len(first))


def shared_trials(first: Sequence[Origin], second: Sequence[Origin]) -> list[float | None]:
    """The trials of each and of their sum if they are one pool that counts them, or else Nones."""
    if not any(pool.trials for pool in _shared_pools(first, second)):
        return [None] * 3
    pools = [pools_of(origins) for origins in (first, second, [*first, *second])]
    if pools[-1][1:]:
        raise InputError(f"one of them holds several parts, and the other one of those. {_ORDER}")
    return [pool.trials for (pool,) in pools]


def _shared_pools(first: Sequence[Origin], second: Sequence[Origin]) -> list[FilePool]:
    pools = pools_of([*first, *second])
    return [pool for pool in pools if min(pool.files) < len(first) <= max(pool.files)]


def _share(origins: Sequence[Origin], together: dict[int, float], offset: int) -> float:
    changes = [together[offset + key] / old for key, old in factors_of(origins).items() if old]
    if not all(math.isclose(change, changes[0], rel_tol=1e-9) for change in changes):
        raise InputError(
            f"one of them holds several samples or parts, and the other one of those. {_ORDER}"
        )
    return changes[0] if changes else 0.0
