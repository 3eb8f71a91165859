"""Writes a TTree chunk by chunk."""

from collections.abc import Iterable, Mapping
from typing import Any

import awkward as ak
import uproot

# uproot writes a basket per call, and ROOT reads small baskets slowly.
BASKET_ENTRIES = 100_000
BASKET_BYTES = 32_000_000
# A tree's record ends with four pointers: to its index, friends, user info and references.
_NO_ATTACHMENTS = bytes(16)


def write_tree(
    directory: Any,
    name: str,
    chunks: Iterable[ak.Array],
    *,
    title: str = "",
    counters: Mapping[str, str] | None = None,
    weight: float = 1.0,
    index: bytes | None = None,
) -> None:
    """Write records. A field of jagged records `A` becomes the branches `nA` and `A_member`.

    `counters` gives other names than `nA`, `weight` is that of `TTree::SetWeight`, and `index` is
    a TTreeIndex as a tree stores it. At least one chunk must come, for its type.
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
    if weight != 1:
        _set_weight(tree, weight)
    if index is not None:
        _set_index(tree, index)


# uproot has no public way to set either of these.
def _set_weight(tree: Any, weight: float) -> None:
    tree._cascading._metadata["fWeight"] = weight
    tree._cascading.write_updates(tree.file.sink)


def _set_index(tree: Any, index: bytes) -> None:
    """Write a finished tree's record again, with the index in place of its null pointer."""
    written, sink = tree._cascading, tree.file.sink
    key = written._key
    record = sink.read(key.seek_location + key.num_bytes, key.uncompressed_bytes)
    assert record.endswith(_NO_ATTACHMENTS)
    size = int.from_bytes(record[:4]) + len(index) - 4
    record = size.to_bytes(4) + record[4 : -len(_NO_ATTACHMENTS)] + index + _NO_ATTACHMENTS[4:]
    stored = uproot.compression.compress(record, tree.file.compression)
    written._directory.add_object(
        sink, "TTree", written._name, written._title, stored, len(record), replaces=key, big=True
    )
