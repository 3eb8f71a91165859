"""Unpacks Double32_t and Float16_t numbers as ROOT does.

ROOT keeps their range and precision only as text, in a title. uproot misreads that text for arrays
and for some spellings, and then takes the packed integers for floats.
"""

import math
import re
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import awkward as ak
import numpy as np
import uproot
from numpy.typing import NDArray

from partonic.numeric import Bytes, Ints

_PACKED_LEAVES = {"TLeafD32": "f8", "TLeafF16": "f4"}
_PLAIN_LEAVES = {
    "TLeafO": "b1",
    "TLeafB": "i1",
    "TLeafS": "i2",
    "TLeafI": "i4",
    "TLeafL": "i8",
    "TLeafG": "i8",
    "TLeafF": "f4",
    "TLeafD": "f8",
}
# A member's type code adds an offset for a fixed array, and another for a pointer to an array.
_PACKED_MEMBERS = {uproot.const.kDouble32: "f8", uproot.const.kFloat16: "f4"}
_FIXED, _POINTER = uproot.const.kOffsetL, uproot.const.kOffsetP
_IN_COLLECTION = (31, 41)  # the types of branches that hold a member of many objects
_PACKED_VECTOR = re.compile(r"vector<(Double32_t|Float16_t)>")
_HAS_RANGE = 1 << 6
_FLOAT16_BITS, _MOST_MANTISSA_BITS = 12, 14
# ROOT looks for these words in this order, and computes nothing: "3*pi" is π.
_PI_FACTORS = {"2pi": 2.0, "2*pi": 2.0, "twopi": 2.0, "pi/2": 0.5, "pi/4": 0.25, "pi": 1.0}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")


class Undecodable(Exception):
    """A branch whose numbers cannot be told. The message says what it holds."""


class Coding(NamedTuple):
    """How one number is stored: as it is, as steps above a bound, or with a short mantissa."""

    stored: str
    unpacked: str
    lower: float = 0.0
    steps_per_unit: float = 0.0
    mantissa_bits: int = 0

    @classmethod
    def titled(cls, title: str, unpacked: str) -> Self:
        """From `[lower, upper]` or `[lower, upper, bits]`, which may follow one dimension."""
        lower, upper, bits = 0.0, 0.0, 32
        ranges = [text for text in re.findall(r"\[([^\]]*)\]", title)[:2] if "," in text]
        if ranges:
            first, second, *rest = ranges[0].split(",", 2)
            lower, upper = _bound(first), _bound(second)
            stated = re.match(r"\s*\+?\d+", rest[0]) if rest else None
            bits = int(stated[0]) if stated and 2 <= int(stated[0]) <= 32 else 32
        if lower < upper:
            return cls(">u4", unpacked, lower, min(2**bits, 2**32 - 1) / (upper - lower))
        if bits > _MOST_MANTISSA_BITS:
            if lower:
                raise Undecodable(f"packed floats in the empty range [{ranges[0]}]")
            if unpacked == "f8":
                return cls(">f4", unpacked)
            bits = _FLOAT16_BITS
        return cls("u1,>u2", unpacked, mantissa_bits=bits)

    def unpack(self, data: Bytes) -> NDArray[Any]:
        numbers = data.view(self.stored)
        if self.steps_per_unit:
            numbers = numbers / self.steps_per_unit + self.lower
        elif bits := self.mantissa_bits:
            exponent, rest = (numbers[part].astype(np.uint32) for part in ("f0", "f1"))
            sign, mantissa = rest >> (bits + 1) & 1, rest & (2 ** (bits + 1) - 1)
            numbers = (sign << 31 | exponent << 23 | mantissa << (23 - bits)).view(np.float32)
        return numbers.astype(self.unpacked)


def _bound(text: str) -> float:
    text = text.lower().replace(" ", "")
    for word, factor in _PI_FACTORS.items():
        if word in text:
            return factor * (-math.pi if "-" in text else math.pi)
    return float(number[0]) if (number := _NUMBER.match(text.strip())) else 0.0


class Leaf(NamedTuple):
    name: str
    coding: Coding
    shape: tuple[int, ...]

    @property
    def width(self) -> int:
        return np.dtype(self.coding.stored).itemsize * math.prod(self.shape)


@dataclass(frozen=True)
class Packing:
    """A branch with packed floats, as rows of bytes: one row per entry, or a list of them."""

    leaves: tuple[Leaf, ...]
    list_header: int | None
    """The bytes before each entry's list, or None for one row per entry."""

    @classmethod
    def of(cls, branch: Any) -> Self | None:
        """None if it has no packed floats."""
        leaves = list(branch.member("fLeaves"))
        if branch.branches:
            return None
        if not any(map(_packed_type, leaves)):
            if vector := _PACKED_VECTOR.search(_declared_type(branch)):
                raise Undecodable(f"packed floats in a {vector[0]}")
            return None
        counted = any(leaf.member("fLeafCount") is not None for leaf in leaves)
        if leaves[0].classname == "TLeafElement":
            is_pointer = leaves[0].member("fType") > _POINTER
            if is_pointer and branch.member("fType") in _IN_COLLECTION:
                raise Undecodable("packed floats in a list for each object of a collection")
            # A byte before the list tells whether the pointer is set.
            return cls((_member(branch, leaves[0]),), int(is_pointer) if counted else None)
        if counted and leaves[1:]:
            raise Undecodable("packed floats in a leaf list of varying length")
        return cls(tuple(map(_leaf, leaves)), 0 if counted else None)

    @property
    def width(self) -> int:
        return sum(leaf.width for leaf in self.leaves)

    def unpack(self, data: Bytes, offsets: Ints | None) -> ak.Array:
        """`offsets` count rows."""
        rows, fields, start = data.reshape(-1, self.width), [], 0
        for leaf in self.leaves:
            leaf_bytes = np.ascontiguousarray(rows[:, start : start + leaf.width]).reshape(-1)
            fields.append(
                ak.contents.NumpyArray(leaf.coding.unpack(leaf_bytes).reshape(-1, *leaf.shape))
            )
            start += leaf.width
        content = fields[0]
        if fields[1:]:
            content = ak.contents.RecordArray(fields, [leaf.name for leaf in self.leaves])
        if offsets is not None:
            content = ak.contents.ListOffsetArray(ak.index.Index64(offsets), content)
        return ak.Array(content)


def _declared_type(branch: Any) -> str:
    if branch.classname != "TBranchElement":
        return ""
    if branch.top_level:
        return str(branch.member("fClassName"))
    return str(branch.streamer.typename) if branch.streamer is not None else ""


def _packed_type(leaf: Any) -> str | None:
    if leaf.classname != "TLeafElement":
        return _PACKED_LEAVES.get(leaf.classname)
    code = leaf.member("fType")
    return _PACKED_MEMBERS.get(code % _FIXED) if 0 < code < _POINTER + _FIXED else None


def _leaf(leaf: Any) -> Leaf:
    # The title is like "x[n][3]/d[0,1,8]", or in older files only "d[0,1,8]".
    dimensions, *packed = re.split(r"(?:^|/)[df](?=\[[^\]]*,)", leaf.member("fTitle"), maxsplit=1)
    if unpacked := _packed_type(leaf):
        coding = Coding.titled("".join(packed), unpacked)
    elif code := _PLAIN_LEAVES.get(leaf.classname):
        code = code.replace("i", "u") if leaf.member("fIsUnsigned") else code
        coding = Coding(f">{code}", code)
    else:
        raise Undecodable(f"packed floats in a leaf list with a {leaf.classname}")
    shape = tuple(int(size) for size in re.findall(r"\[(\d+)\]", dimensions))
    length = leaf.member("fLen")
    return Leaf(leaf.member("fName"), coding, shape if math.prod(shape) == length else (length,))


def _member(branch: Any, leaf: Any) -> Leaf:
    """The range is the comment on the member, in the file's description of its class."""
    owner, position = str(branch.member("fClassName")), branch.member("fID")
    described = [
        streamer.elements[position]
        for streamer in branch.file.streamers_named(owner)
        if streamer.member("fCheckSum") == branch.member("fCheckSum")
        and 0 <= position < len(streamer.elements)
    ]
    name = branch.name.partition("[")[0].rpartition(".")[2]
    if not described or described[0].name != name:
        raise Undecodable(f"packed floats of the class {owner}, which the file does not describe")
    element, unpacked = described[0], _packed_type(leaf)
    assert unpacked is not None
    title = element.title if element.member("@fBits") & _HAS_RANGE else ""
    shape = tuple(int(size) for size in element.member("fMaxIndex")[: element.member("fArrayDim")])
    return Leaf(name, Coding.titled(title, unpacked), shape)
