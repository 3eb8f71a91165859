"""TTrees and RNTuples in ROOT files."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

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
    except Exception as error:  # damaged bytes raise every kind of error in uproot
        cause = " ".join(str(error).split())[:200]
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
        self.columns = dict.fromkeys(tree.keys(full_paths=True))

    def boundaries(self, columns: Collection[str]) -> Sequence[int]:
        entries = self.origin.entries
        with open_root(self.origin.name) as directory:
            tree = directory[self.origin.tree]
            if isinstance(tree, uproot.TTree):
                sizes = {name: tree[name].uncompressed_bytes for name in columns}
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
            # One branch at a time and by name: `arrays` would evaluate the name as Python.
            yield lambda name, start, stop: tree[name].array(entry_start=start, entry_stop=stop)
