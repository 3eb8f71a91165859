"""TTrees and RNTuples in ROOT files."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import awkward as ak
import uproot

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.numeric import Ints
from partonic.read.paths import anchored, is_url
from partonic.read.root.baskets import Baskets, Encoding
from partonic.read.root.files import blaming, open_root
from partonic.read.root.outline import outline_of
from partonic.read.root.packed_floats import Undecodable
from partonic.read.root.pages import Pages
from partonic.read.root.workarounds import align_late_columns, check_flushed, member_of, read_branch
from partonic.read.table import Reader

COORDINATES = {
    "PtEtaPhi": ("fPt", "fEta", "fPhi"),
    "CylindricalEta3D": ("fRho", "fEta", "fPhi"),
    "PxPyPz": ("fX", "fY", "fZ"),
    "Cartesian3D": ("fX", "fY", "fZ"),
}
UPROOT_ONLY = "PARTONIC_UPROOT_ONLY"
"""The variable that switches off our own, faster readers of baskets and pages."""
HEADER_BYTES = 100  # they hold the file's UUID and size
CHUNK_BYTES = 8_000_000
LONGEST_CHUNK = 10
"""How many times longer a chunk may get, so that long baskets are decompressed only once."""
# The pages of different columns end at different entries, so a chunk must span several.
RNTUPLE_CHUNK_BYTES = 32_000_000
RNTUPLE_CHUNK_ENTRIES = 50_000

type _Columns = dict[str, tuple[str, tuple[str, ...]]]
"""By name: the branch, and the fields that lead to a member inside it."""


@dataclass
class _Types:
    """What uproot has found out about the trees that have one signature."""

    columns: _Columns | None = None
    encodings: dict[str, Encoding] = field(default_factory=dict)


@lru_cache(maxsize=16)
def _types_of(signature: bytes) -> _Types:
    return _Types()


class _Extent(NamedTuple):
    """A branch's or field's size, and the entries at which its records begin."""

    uncompressed_bytes: int
    first_entries: Sequence[int] | Ints


class RootTable:
    """One tree's metadata. It holds no open file, so any worker can read from it."""

    event_starts = ()

    def __init__(self, path: str, directory: Any, name: str) -> None:
        self._path = anchored(path)
        self._reads_directly = not is_url(self._path) and not os.environ.get(UPROOT_ONLY)
        if self._reads_directly and (outline := outline_of(directory, name)):
            entries, weight, types = outline.entries, outline.weight, _types_of(outline.signature)
        else:
            tree, types = directory[name], _Types()
            entries = tree.num_entries
            weight = tree.member("fWeight") if isinstance(tree, uproot.TTree) else 1.0
        self.columns = types.columns = types.columns or _columns_of(directory[name])
        self.origin = Origin(
            name=path, tree=name, uuid=directory.file.hex_uuid, entries=entries, tree_weight=weight
        )
        self._header = bytes(directory.file.source.chunk(0, HEADER_BYTES).raw_data)
        self._records: dict[str, Baskets | Pages | None] = {}

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        """Also notes where these columns' data lie, so that reading them needs no metadata."""
        entries, names = self.origin.entries, dict.fromkeys(self.columns[c][0] for c in columns)
        with open_root(self._path) as directory:
            extents = [self._extent(directory, name) for name in names]
            known = [*filter(None, extents)]
            size = max(sum(item.uncompressed_bytes for item in known), 1)
            if len(known) < len(extents):  # uproot reads whole clusters
                clusters = directory[self.origin.tree].cluster_summaries
                stops: Iterable[int] = [cluster.num_first_entry for cluster in clusters]
                step: float = RNTUPLE_CHUNK_ENTRIES
            elif isinstance(known[0], Pages):
                stops = max(known, key=lambda item: item.uncompressed_bytes).first_entries
                step = entries * RNTUPLE_CHUNK_BYTES / size
            else:
                step = entries * CHUNK_BYTES / size
                stops = _leading(known, entries, step).first_entries
        boundaries = [0]
        for stop in map(int, stops):
            if boundaries[-1] + step <= stop < entries:
                boundaries.append(stop)
        return [*boundaries, entries]

    def _extent(self, directory: Any, name: str) -> Baskets | Pages | _Extent | None:
        with self._decoding(name):
            if records := self._located(lambda: directory, name):
                return records
        if not isinstance(tree := directory[self.origin.tree], uproot.TTree):
            return None
        check_flushed(self.origin.name, tree[name])
        return _Extent(tree[name].uncompressed_bytes, tree[name].entry_offsets)

    def _located(self, directory: Callable[[], Any], name: str) -> Baskets | Pages | None:
        """None if it is left to uproot."""
        if self._reads_directly and name not in self._records:
            self._records[name] = _locate(directory(), self.origin.tree, name)
        return self._records.get(name)

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        with blaming(self._path), ExitStack() as stack:

            @cache
            def descriptor() -> int:
                file = stack.enter_context(Path(self._path).open("rb", buffering=0))
                self._check_unchanged(file.read(HEADER_BYTES))
                return file.fileno()

            @cache
            def directory() -> Any:
                opened = stack.enter_context(open_root(self._path))
                self._check_unchanged(bytes(opened.file.source.chunk(0, HEADER_BYTES).raw_data))
                return opened

            @lru_cache(maxsize=1)  # the members of one branch are read in a row
            def whole(branch: str, start: int, stop: int) -> ak.Array:
                records = self._located(directory, branch)
                if records and (array := records.read(descriptor(), start, stop)) is not None:
                    return array
                tree = directory()[self.origin.tree]
                if tree[branch].num_entries != tree.num_entries:
                    raise InputError(
                        f"{self.origin.name}: branch {branch!r} has {tree[branch].num_entries:,} "
                        f"entries, but its tree has {tree.num_entries:,}. Write the tree again"
                    )
                # One branch at a time and by name: `arrays` would evaluate the name as Python.
                if isinstance(tree, uproot.TTree):
                    check_flushed(self.origin.name, tree[branch])
                    return read_branch(tree[branch], start, stop)
                align_late_columns(tree[branch])
                return tree[branch].array(entry_start=start, entry_stop=stop)

            def read(name: str, start: int, stop: int) -> ak.Array:
                branch, fields = self.columns[name]
                with self._decoding(branch):
                    return member_of(whole(branch, start, stop), fields)

            yield read

    @contextmanager
    def _decoding(self, branch: str) -> Iterator[None]:
        try:
            yield
        except uproot.DeserializationError, NotImplementedError:
            raise InputError(
                f"{self.origin.name}: cannot be read: uproot fails to decode branch "
                f"{branch!r}. If it holds objects, write it again split (split level 99)"
            ) from None
        except Undecodable as contents:
            raise InputError(
                f"{self.origin.name}: cannot be read: branch {branch!r} holds {contents}. Write "
                "them as Float_t or Double_t, in a branch of their own"
            ) from None

    def _check_unchanged(self, header: bytes) -> None:
        if header != self._header:
            raise InputError(
                f"{self.origin.name}: has changed since it was opened. Wait until it is written"
            )


def _locate(directory: Any, tree_name: str, name: str) -> Baskets | Pages | None:
    if (outline := outline_of(directory, tree_name)) is None:
        tree = directory[tree_name]
        return (Baskets.of if isinstance(tree, uproot.TTree) else Pages.of)(tree[name])
    known = _types_of(outline.signature).encodings
    encoding = known.get(name) or Encoding.of(directory[tree_name][name])
    if encoding and not encoding.packing:  # a range may be stated outside the tree
        known[name] = encoding
    return encoding and Baskets.listed(outline.baskets(name), encoding, outline.entries)


def _columns_of(tree: Any) -> _Columns:
    return {
        ".".join((path, *fields)): (path, fields)
        for path, branch in tree.items(full_paths=True)
        for fields in (isinstance(tree, uproot.TTree) and _members(branch)) or [()]
    }


def _members(branch: Any) -> list[tuple[str, ...]]:
    """The fields of a leaf list such as "pt/F:eta:phi", or the momentum of unsplit vectors."""
    leaves = branch.member("fLeaves")
    if len(leaves) > 1:
        return [(leaf.member("fName"),) for leaf in leaves]
    if branch.classname == "TBranch" or branch.branches:
        return []
    kind = branch.typename
    if "TLorentzVector" in kind or "TVector3" in kind:
        within, names = ("fP",) if "TLorentzVector" in kind else (), ("fX", "fY", "fZ")
    elif found := [names for system, names in COORDINATES.items() if f"Math::{system}" in kind]:
        within, names = ("fCoordinates",) if "Vector" in kind else (), found[0]
    else:
        return []
    return [(*within, name) for name in names]


def _leading(branches: Collection[Any], entries: int, step: float) -> Any:
    """The branch whose baskets the chunks follow. It is the largest, unless that wastes much."""

    def span(branch: Any) -> float:
        return entries / max(len(branch.first_entries) - 1, 1)

    def work(leader: Any) -> float:
        """The bytes to decompress, where a basket counts once for each chunk that it reaches."""
        length = max(step, span(leader), 1.0)
        return sum(item.uncompressed_bytes * max(span(item) / length, 1.0) for item in branches)

    largest = max(branches, key=lambda item: item.uncompressed_bytes)
    affordable = (item for item in branches if span(item) <= LONGEST_CHUNK * step)
    best = min(affordable, key=lambda item: (work(item), span(item)), default=largest)
    return best if work(largest) > 1.3 * work(best) else largest
