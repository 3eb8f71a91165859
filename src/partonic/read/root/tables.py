"""TTrees and RNTuples in ROOT files."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import awkward as ak
import uproot

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.paths import anchored, is_url
from partonic.read.root.baskets import Baskets
from partonic.read.root.packed_floats import Undecodable
from partonic.read.root.pages import Pages
from partonic.read.root.recovery import recover
from partonic.read.root.workarounds import align_late_columns, check_flushed, member_of, read_branch
from partonic.read.table import Reader
from partonic.read.text.streams import reading

TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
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

_SHARED: ContextVar[tuple[str, Any] | None] = ContextVar("open ROOT file", default=None)


@contextmanager
def open_root(path: str) -> Iterator[Any]:
    """Open a ROOT file. Whatever fails while it is read is reported as that file's fault."""
    if (shared := _SHARED.get()) and shared[0] == anchored(path):
        yield shared[1]
        return
    with _blaming(path), _open(path) as file:
        if file.fEND > file.source.num_bytes:
            raise InputError(
                f"{path}: the file is cut short, at {file.source.num_bytes:,} of "
                f"{file.fEND:,} bytes. Copy it or make it again"
            )
        directory = file.root_directory
        yield directory if directory.fSeekKeys else recover(anchored(path), file)


def _blaming(path: str) -> AbstractContextManager[None]:
    return reading(path, " as a ROOT file", "a complete, undamaged ROOT file")


@contextmanager
def share_root(path: str) -> Iterator[Any]:
    """Let every `open_root` within use one open file, since a wide tree takes long to open."""
    with open_root(path) as directory:
        token = _SHARED.set((anchored(path), directory))
        try:
            yield directory
        finally:
            _SHARED.reset(token)


def _open(path: str) -> Any:
    # Not uproot.open, which would take a colon in the path for the start of a tree's name.
    try:
        if is_url(path):
            return uproot.ReadOnlyFile(path, array_cache=None)
        return uproot.ReadOnlyFile(Path(path), array_cache=None, handler=uproot.MemmapSource)
    except ValueError as error:
        if not str(error).startswith("not a ROOT file"):
            raise
        raise InputError(
            f"{path}: is not a ROOT file, nor LHE or HepMC text. Give one of those"
        ) from None


def tree_names(directory: Any) -> list[str]:
    classes = directory.classnames(cycle=False)
    return [name for name, classname in classes.items() if classname in TREE_CLASSES]


class RootTable:
    """One tree's metadata. It holds no open file, so any worker can read from it."""

    event_starts = ()

    def __init__(self, path: str, directory: Any, name: str) -> None:
        tree, self._path = directory[name], anchored(path)
        self.origin = Origin(
            name=path,
            tree=name,
            uuid=directory.file.hex_uuid,
            entries=tree.num_entries,
            tree_weight=tree.member("fWeight") if isinstance(tree, uproot.TTree) else 1.0,
        )
        self._header = bytes(directory.file.source.chunk(0, HEADER_BYTES).raw_data)
        self._records: dict[str, Baskets | Pages | None] = {}
        # By name: the branch, and the fields that lead to a member inside it.
        self.columns: dict[str, tuple[str, tuple[str, ...]]] = {}
        for path_in_tree, branch in tree.items(full_paths=True):
            members = _members(branch) if isinstance(tree, uproot.TTree) else []
            for fields in members or [()]:
                self.columns[".".join((path_in_tree, *fields))] = path_in_tree, fields

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        """Also notes where these columns' data lie, so that reading them needs no metadata."""
        entries, names = self.origin.entries, [self.columns[name][0] for name in columns]
        with open_root(self._path) as directory:
            tree = directory[self.origin.tree]
            branches = {name: tree[name] for name in names}
            is_ttree = isinstance(tree, uproot.TTree)
            for branch in branches.values() if is_ttree else ():
                check_flushed(self.origin.name, branch)
            if not is_url(self._path) and not os.environ.get(UPROOT_ONLY):
                find = Baskets.of if is_ttree else Pages.of
                for name, item in branches.items():
                    with self._decoding(name):
                        self._records[name] = find(item)
            pages = [
                item for name in branches if isinstance(item := self._records.get(name), Pages)
            ]
            if is_ttree:
                size = sum(item.uncompressed_bytes for item in branches.values())
                step = entries * CHUNK_BYTES / max(size, 1)
                stops = _leading(branches.values(), entries, step).entry_offsets
            elif len(pages) == len(branches):
                stops = max(pages, key=lambda item: item.uncompressed_bytes).first_entries.tolist()
                size = sum(item.uncompressed_bytes for item in pages)
                step = entries * RNTUPLE_CHUNK_BYTES / max(size, 1)
            else:  # uproot reads whole clusters
                stops = [cluster.num_first_entry for cluster in tree.cluster_summaries]
                step = RNTUPLE_CHUNK_ENTRIES
        boundaries = [0]
        for stop in stops:
            if boundaries[-1] + step <= stop < entries:
                boundaries.append(int(stop))
        return [*boundaries, entries]

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        with _blaming(self._path), ExitStack() as stack:

            @cache
            def descriptor() -> int:
                file = stack.enter_context(Path(self._path).open("rb", buffering=0))
                self._check_unchanged(file.read(HEADER_BYTES))
                return file.fileno()

            @cache
            def open_tree() -> Any:
                directory = stack.enter_context(open_root(self._path))
                self._check_unchanged(bytes(directory.file.source.chunk(0, HEADER_BYTES).raw_data))
                return directory[self.origin.tree]

            @lru_cache(maxsize=1)  # the members of one branch are read in a row
            def whole(branch: str, start: int, stop: int) -> ak.Array:
                records = self._records.get(branch)
                if records and (array := records.read(descriptor(), start, stop)) is not None:
                    return array
                tree = open_tree()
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
        return entries / max(int(branch.num_baskets), 1)

    def work(leader: Any) -> float:
        """The bytes to decompress, where a basket counts once for each chunk that it reaches."""
        length = max(step, span(leader), 1.0)
        return sum(item.uncompressed_bytes * max(span(item) / length, 1.0) for item in branches)

    largest = max(branches, key=lambda item: item.uncompressed_bytes)
    affordable = (item for item in branches if span(item) <= LONGEST_CHUNK * step)
    best = min(affordable, key=lambda item: (work(item), span(item)), default=largest)
    return best if work(largest) > 1.3 * work(best) else largest
