"""TTrees and RNTuples in ROOT files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import awkward as ak
import uproot

from partonic.errors import InputError
from partonic.events import Origin
from partonic.io.table import Reader

TREE_CLASSES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
CHUNK_BYTES = 8_000_000
RNTUPLE_CHUNK_ENTRIES = 50_000


def is_url(path: str) -> bool:
    return "://" in path


@contextmanager
def open_root(path: str) -> Iterator[Any]:
    """Open a ROOT file. Whatever fails while it is read is reported as that file's fault."""
    try:
        with _open(path) as file:
            if file.fEND > file.source.num_bytes:
                raise InputError(
                    f"{path}: the file is cut short, at {file.source.num_bytes:,} of "
                    f"{file.fEND:,} bytes. Copy it or make it again"
                )
            yield file.root_directory
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file. Check the path") from None
    except Exception as error:  # damaged bytes raise every kind of error in uproot
        cause = " ".join(str(error).split())[:200]
        if cause.startswith("not a ROOT file"):
            raise InputError(f"{path}: is not a ROOT file. Give a TTree or an RNTuple") from None
        raise InputError(
            f"{path}: cannot be read as a ROOT file ({type(error).__name__}: {cause}). "
            "Check that it is a complete, undamaged ROOT file"
        ) from error


def _open(path: str) -> Any:
    # Not uproot.open, which would take a colon in the path for the start of a tree's name.
    if is_url(path):
        return uproot.ReadOnlyFile(path, array_cache=None)
    return uproot.ReadOnlyFile(Path(path), array_cache=None, handler=uproot.MemmapSource)


def tree_names(directory: Any) -> list[str]:
    classes = directory.classnames(cycle=False)
    return [name for name, classname in classes.items() if classname in TREE_CLASSES]


class RootTable:
    """One tree's metadata. It holds no open file, so any worker can read from it."""

    def __init__(self, path: str, directory: Any, name: str) -> None:
        tree = directory[name]
        self.origin = Origin(
            name=path, tree=name, uuid=directory.file.hex_uuid, entries=tree.num_entries
        )
        # By name: the branch and, in a leaf list such as "pt/F:eta:phi", the leaf.
        self.columns: dict[str, tuple[str, str | None]] = {}
        for path_in_tree, branch in tree.items(full_paths=True):
            leaves = branch.member("fLeaves") if isinstance(tree, uproot.TTree) else ()
            names = [leaf.member("fName") for leaf in leaves] if len(leaves) > 1 else []
            members = {f"{path_in_tree}.{leaf}": (path_in_tree, leaf) for leaf in names}
            self.columns |= members or {path_in_tree: (path_in_tree, None)}

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        entries = self.origin.entries
        with open_root(self.origin.name) as directory:
            tree = directory[self.origin.tree]
            if isinstance(tree, uproot.TTree):
                branches = [self.columns[name][0] for name in columns]
                sizes = {name: tree[name].uncompressed_bytes for name in branches}
                stops = tree[max(sizes, key=sizes.__getitem__)].entry_offsets
                step = entries * CHUNK_BYTES / max(sum(sizes.values()), 1)
            else:
                stops = [cluster.num_first_entry for cluster in tree.cluster_summaries]
                step = RNTUPLE_CHUNK_ENTRIES
        boundaries = [0]
        for stop in stops:
            if boundaries[-1] + step <= stop < entries:
                boundaries.append(int(stop))
        return [*boundaries, entries]

    @contextmanager
    def reader(self) -> Iterator[Reader]:
        with open_root(self.origin.name) as directory:
            tree = directory[self.origin.tree]

            def read(name: str, start: int, stop: int) -> ak.Array:
                branch, leaf = self.columns[name]
                if tree[branch].num_entries != tree.num_entries:
                    raise InputError(
                        f"{self.origin.name}: branch {branch!r} has {tree[branch].num_entries:,} "
                        f"entries, but its tree has {tree.num_entries:,}. Write the tree again"
                    )
                # One branch at a time and by name: `arrays` would evaluate the name as Python.
                array = tree[branch].array(entry_start=start, entry_stop=stop)
                return array if leaf is None else array[leaf]

            yield read
