"""Writes a TTree chunk by chunk."""

from collections.abc import Iterable, Mapping
from typing import Any

import awkward as ak

# uproot writes a basket per call, and ROOT reads small baskets slowly.
BASKET_ENTRIES = 100_000
BASKET_BYTES = 32_000_000


def write_tree(
    directory: Any,
    name: str,
    chunks: Iterable[ak.Array],
    *,
    title: str = "",
    counters: Mapping[str, str] | None = None,
) -> None:
    """Write records. A field of jagged records `A` becomes the branches `nA` and `A_member`.

    `counters` gives other names than `nA`. At least one chunk must come, for its type.
    """
    tree = None
    waiting: list[ak.Array] = []
    entries = size = 0

    def flush() -> None:
        if tree is not None and entries:
            joined = ak.concatenate(waiting)
            tree.extend({field: joined[field] for field in joined.fields})

    for chunk in chunks:
        if tree is None:
            # mktree, because assigning to the file would write an RNTuple.
            tree = directory.mktree(
                name,
                {key: chunk[key].type.content for key in chunk.fields},
                title=title,
                counter_name=lambda field: (counters or {}).get(field, f"n{field}"),
            )
        waiting.append(chunk)
        entries, size = entries + len(chunk), size + chunk.nbytes
        if entries >= BASKET_ENTRIES or size >= BASKET_BYTES:
            flush()
            waiting, entries, size = [], 0, 0
    flush()
