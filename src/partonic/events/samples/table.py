"""The samples of a result, with their shares of it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from partonic.errors import printable
from partonic.events.layout import Origin
from partonic.events.samples.pools import samples_of


def sample_table(
    origins: Sequence[Origin], weights: Mapping[int, tuple[float, float]]
) -> list[dict[str, Any]]:
    """A row for each pool, from the weight of each input's entries and of its pairs.

    A weight that is not known is NaN.
    """
    rows = []
    for sample in samples_of(origins):
        for pool in sample.pools:
            file_weights = [weights.get(position, (math.nan, math.nan)) for position in pool.files]
            entries, pairs = map(math.fsum, zip(*file_weights, strict=True))
            rows.append(
                {
                    "name": printable(sample.name_of(pool)),
                    "files": len(pool.files),
                    "entries": sum(origin.entries for origin in pool.files.values()),
                    "cross_section": entries,
                    "in_pb": pool.in_pb,
                    "sum_weights": pairs,
                    "rule": pool.rule(),
                }
            )
    total = math.fsum(row["sum_weights"] for row in rows)  # type: ignore[misc]
    return [row | {"share": row["sum_weights"] / total if total else math.nan} for row in rows]  # type: ignore[operator]
