"""Reads through uproot, with every way round what that misreads.

Each has a test that fails once uproot has mended its fault. The way round can then go.
"""

import copy
import re
from typing import Any

import awkward as ak
import numpy as np
import uproot
from numpy.typing import NDArray

from partonic.errors import InputError
from partonic.numeric import offsets_of
from partonic.read.root.packed_floats import Packing


def check_flushed(path: str, branch: Any) -> None:
    """uproot misreads a basket with an offset map that was saved inside its tree's metadata."""
    features = branch.member("fIOFeatures", none_if_missing=True)
    if features is None or not features.member("fIOBits") or branch.branches:
        return
    flushed = branch.member("fBasketEntry")[branch.member("fWriteBasket") :][:1]
    if (flushed < branch.num_entries).any():
        raise InputError(
            f"{path}: branch {branch.name!r} uses kGenerateOffsetMap, and was saved before its "
            "baskets were flushed. Make the file again, and end with the tree's Write()"
        )


def align_late_columns(field: Any) -> None:
    """Undo the offset of a field that was added late, if merging has filled in its first entries.

    hadd writes them but keeps the offset. ROOT copes, and uproot would shift every value.
    """
    ntuple = field.ntuple
    late = [record for record in ntuple.column_records if record.first_element_index]
    column_ids = re.findall(r'"column-(\d+)', field.to_akform()[0].to_json()) if late else []
    for record in (record for record in late if str(record.idx) in column_ids):
        parts = [item[record.idx] for item in ntuple.page_link_list if record.idx < len(item)]
        stored = sum(page.num_elements for part in parts for page in part.pages)
        entries = max(ntuple.num_entries, 1)
        surplus = (record.first_element_index + stored) % entries
        if surplus and not any(part.suppressed for part in parts):
            if stored % entries:
                raise ValueError(f"field {field.name!r} does not match its entries, as after hadd")
            record.first_element_index = 0


def member_of(objects: ak.Array, fields: tuple[str, ...]) -> ak.Array:
    """uproot flattens the nested names of some objects, as for no entries at all."""
    flat = "/".join(fields)
    return objects[flat if flat in objects.fields else fields] if fields else objects


def read_branch(branch: Any, start: int, stop: int) -> ak.Array:
    """The entries from `start` up to `stop` of a TTree's branch."""
    if branch.classname == "TBranchObject":  # uproot omits this, and fails on unflushed baskets
        branch._cursor_baskets = branch.bases[0]._cursor_baskets
    if (packing := Packing.of(branch)) is None:
        return _read(branch, branch.interpretation, start, stop)
    rows = uproot.AsDtype(np.dtype((np.uint8, (packing.width,))))
    if packing.list_header is None:
        return packing.unpack(_read(branch, rows, start, stop).to_numpy(), None)
    lists = _read(branch, uproot.AsJagged(rows, packing.list_header), start, stop)
    return packing.unpack(ak.flatten(lists).to_numpy(), offsets_of(ak.num(lists).to_numpy()))


def _read(branch: Any, interpretation: Any, start: int, stop: int) -> ak.Array:
    if isinstance(interpretation, uproot.AsJagged | uproot.AsObjects | uproot.AsStrings):
        interpretation = copy.copy(interpretation)
        interpret = interpretation.basket_array

        def with_offsets(data: Any, _: Any, basket: Any, *others: Any) -> Any:
            return interpret(data, _byte_offsets(basket, interpretation), basket, *others)

        interpretation.basket_array = with_offsets
    return branch.array(interpretation, entry_start=start, entry_stop=stop)


def _byte_offsets(basket: Any, interpretation: Any) -> NDArray[Any] | None:
    """Where a basket's entries begin.

    With ROOT's kGenerateOffsetMap, a basket of arrays leaves that to their counter, and any other
    stores a zero and then the entries' sizes.
    """
    stored, key = basket.byte_offsets, basket.member("fKeylen")
    if stored is not None:
        if stored[0] != -key:  # uproot has taken the key's size from each
            return stored  # type: ignore[no-any-return]
        return np.append(np.cumsum(stored[:-1] + key), basket.border)
    if basket.parent.count_leaf is None or not isinstance(interpretation, uproot.AsJagged):
        return None
    sizes = _counts(basket.parent, *basket.entry_start_stop) * interpretation.content.itemsize
    offsets = offsets_of(sizes + interpretation.header_bytes)
    if offsets[-1] != basket.border:
        raise ValueError(f"a basket of {basket.parent.name!r} does not match its counter")
    return offsets


def _counts(branch: Any, start: int, stop: int) -> NDArray[np.int64]:
    # Not `count_branch`, which for a collection within an object may be the branch itself.
    leaf = branch.count_leaf
    counter = next(
        other
        for other in branch.tree.itervalues()
        if any(other_leaf is leaf for other_leaf in other.member("fLeaves"))
    )
    if counter.branches:  # a split collection, whose own baskets hold its sizes
        counts = _read(counter, uproot.AsDtype(">i4"), start, stop)
    else:
        counts = read_branch(counter, start, stop)
    if counts.fields:
        counts = counts[leaf.member("fName")]
    return np.asarray(counts, np.int64)
