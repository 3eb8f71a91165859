"""Reads an RNTuple's plain numeric fields straight from their pages.

uproot finds the pages, but would read a whole cluster of them for any range of entries. The layout
is that of ROOT's tree/ntuple/doc/BinaryFormatSpecification.md.
"""

from dataclasses import dataclass
from typing import Any, Self

import awkward as ak
import numpy as np
import xxhash
from numpy.typing import NDArray
from uproot import const

from partonic.numeric import Bools, Bytes, Ints, compiled, offsets_of
from partonic.read.root.fetching import expand, fetch, overlapping
from partonic.read.root.workarounds import align_late_columns
from partonic.read.table import as_array

_CHECKSUM = 8


@dataclass(frozen=True)
class PagedColumn:
    """Where the pages of one column lie, through all clusters."""

    page_starts: Ints
    cluster_starts: Ints
    positions: Ints
    sizes: Ints
    has_checksum: Bools
    kind: int

    @classmethod
    def of(cls, ntuple: Any, form: Any) -> Self | None:
        """None for bits, packed floats, counts, and columns that some clusters lack."""
        number = form.form_key.removeprefix("column-")
        if form.parameters or not number.isdigit():
            return None
        record, clusters = ntuple.column_records[int(number)], ntuple.page_link_list
        if record.first_element_index or any(record.idx >= len(item) for item in clusters):
            return None
        parts = [cluster[record.idx] for cluster in clusters]
        is_packed = record.nbits % 8 or record.type in const.rntuple_custom_float_types
        if is_packed or any(part.suppressed for part in parts):
            return None
        pages = [page for part in parts for page in part.pages]
        # A larger page is stored in pieces.
        if any(page.locator.num_bytes + _CHECKSUM > _largest(ntuple) for page in pages):
            return None
        page_starts = offsets_of(np.array([page.num_elements for page in pages], np.int64))
        return cls(
            page_starts,
            page_starts[offsets_of(np.array([len(part.pages) for part in parts], np.int64))],
            np.array([page.locator.offset for page in pages], np.int64),
            np.array([page.locator.num_bytes for page in pages], np.int64),
            np.array([page.has_checksum for page in pages], bool),
            record.type,
        )

    @property
    def dtype(self) -> np.dtype[Any]:
        name: str = const.rntuple_col_num_to_dtype_dict[self.kind]
        return np.dtype(name)

    def read(self, descriptor: int, start: int, stop: int) -> NDArray[Any]:
        if not 0 <= start <= stop <= self.page_starts[-1]:
            raise ValueError("a column lacks some of its elements")
        first, last = overlapping(self.page_starts, start, stop)
        sizes, elements = self.sizes[first:last], self.page_starts[first : last + 1]
        places = offsets_of(sizes + _CHECKSUM * self.has_checksum[first:last])
        stored, ends = fetch(descriptor, self.positions[first:last], places), places[:-1] + sizes
        for begin, end, after in zip(places[:-1], ends, places[1:], strict=True):
            if end < after and xxhash.xxh3_64(stored[begin:end].data).digest() != bytes(
                stored[end:after][::-1]
            ):
                raise ValueError("a page's checksum fails")
        starts, dtype = elements - elements[0], self.dtype
        contents = expand(stored, places[:-1], ends, starts * dtype.itemsize)
        numbers = contents.view(f"u{dtype.itemsize}")
        if self.kind in const.rntuple_split_types:
            numbers = np.empty_like(numbers)
            zigzag, delta = const.rntuple_zigzag_types, const.rntuple_delta_types
            _decode(contents, starts, numbers, self.kind in zigzag, self.kind in delta)
        return numbers.view(dtype)[start - elements[0] : stop - elements[0]]


def _largest(ntuple: Any) -> float:
    return ntuple.member("fMaxKeySize") or np.inf


@dataclass(frozen=True)
class Pages:
    """The columns of a field that holds one number, or one list of them, per entry."""

    numbers: PagedColumn
    ends: PagedColumn | None
    """Where each entry's list ends, counted from its cluster's first number."""

    @classmethod
    def of(cls, field: Any) -> Self | None:
        """None for any other field, which uproot reads."""
        align_late_columns(field)
        (form, path), lists = field.to_akform(), []
        while isinstance(form, ak.forms.ListOffsetForm | ak.forms.RecordForm) and (
            form.is_list or path
        ):
            if form.is_list:
                lists.append(form)
                form = form.content
            else:
                form, path = form.content(path[0]), path[1:]
        if not isinstance(form, ak.forms.NumpyForm) or lists[1:]:
            return None
        numbers = PagedColumn.of(field.ntuple, form)
        ends = PagedColumn.of(field.ntuple, lists[0]) if lists else None
        if numbers is None or (lists and ends is None):
            return None
        clusters = [cluster.num_first_entry for cluster in field.ntuple.cluster_summaries]
        whole = (ends or numbers).cluster_starts.tolist() == [*clusters, field.ntuple.num_entries]
        return cls(numbers, ends) if whole else None

    @property
    def first_entries(self) -> Ints:
        return (self.ends or self.numbers).page_starts

    @property
    def uncompressed_bytes(self) -> int:
        columns = filter(None, (self.numbers, self.ends))
        return sum(int(column.page_starts[-1]) * column.dtype.itemsize for column in columns)

    def read(self, descriptor: int, start: int, stop: int) -> ak.Array:
        if self.ends is None:
            return as_array(self.numbers.read(descriptor, start, stop))
        if start == stop:
            return as_array(np.empty(0, self.numbers.dtype), np.zeros(1, np.int64))
        # The entry before tells where the first list begins.
        first = max(start - 1, 0)
        ends = self.ends.read(descriptor, first, stop).astype(np.int64, copy=False)
        offsets = _offsets(ends, first, self.ends.cluster_starts, self.numbers.cluster_starts)
        offsets = offsets[start - first :]
        numbers = self.numbers.read(descriptor, int(offsets[0]), int(offsets[-1]))
        return as_array(numbers, offsets - offsets[0])


@compiled
def _offsets(ends: Ints, first: int, first_entries: Ints, first_numbers: Ints) -> Ints:
    """A 0, and then the lists' ends counted from the column's first number."""
    offsets, cluster, faults = np.zeros(len(ends) + 1, np.int64), 0, False
    for row in range(len(ends)):
        while first + row >= first_entries[cluster + 1]:
            cluster += 1
        end = offsets[row + 1] = first_numbers[cluster] + ends[row]
        faults |= (ends[row] < 0) | (end < offsets[row]) | (end > first_numbers[cluster + 1])
        if first + row + 1 == first_entries[cluster + 1]:
            faults |= end != first_numbers[cluster + 1]
    if faults:
        raise ValueError("a field's lists do not match its numbers")
    return offsets


@compiled
def _decode(
    contents: Bytes, starts: Ints, numbers: NDArray[Any], zigzag: bool, delta: bool
) -> None:
    """A split page has all its numbers' lowest bytes, then all their next ones, and so on."""
    width = np.iinfo(numbers.dtype).bits // 8
    for page in range(len(starts) - 1):
        source, target = contents[starts[page] * width :], numbers[starts[page] : starts[page + 1]]
        count = len(target)
        for index in range(count):
            value = np.uint64(0)
            for byte in range(width):
                value |= np.uint64(source[np.uint64(byte * count + index)]) << np.uint64(8 * byte)
            target[index] = value
        if zigzag:
            for index in range(count):
                target[index] = (target[index] >> np.uint8(1)) ^ -(target[index] & np.uint8(1))
        if delta:
            total = np.uint64(0)
            for index in range(count):
                total += target[index]
                target[index] = total
