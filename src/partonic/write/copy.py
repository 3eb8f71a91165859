"""Writes a ROOT file anew, with the predictions as further branches of its tree."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import Any

import awkward as ak

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.read.root.files import open_root
from partonic.read.root.tables import CHUNK_BYTES
from partonic.read.root.workarounds import read_branch
from partonic.write.copy_obstacles import FOLDER_CLASSES, find_obstacles
from partonic.write.friend import COLLECTION, PROVENANCE_KEY
from partonic.write.outputs import create_root
from partonic.write.trees import write_tree

MAX_NAMED = 12


def check_copyable(origin: Origin) -> None:
    """Refuse an input of which a copy would drop or change anything."""
    friend = "Leave out --copy to get a friend tree"
    if not origin.tree:
        raise InputError(f"{origin.name}: is not a ROOT file, so has no tree to copy. {friend}")
    with open_root(origin.name) as directory:
        # By default, uproot skips a tree's index, friends, user info and references.
        directory.file.options["minimal_ttree_metadata"] = False
        if directory.classname_of(origin.tree) == "ROOT::RNTuple":
            raise InputError(
                f"{origin.name}: {origin.tree!r} is an RNTuple, and --copy needs a TTree. {friend}"
            )
        obstacles = list(find_obstacles(directory, origin.tree))
    if obstacles:
        more = f"; and {len(obstacles) - MAX_NAMED} more" if obstacles[MAX_NAMED:] else ""
        raise InputError(
            f"{origin.name}: --copy cannot carry over {'; '.join(obstacles[:MAX_NAMED])}{more}. "
            f"{friend}, which macros/merge_friend.C can merge into a copy of any tree"
        )


def write_copy(path: Path, origin: Origin, chunks: Iterable[ak.Array], provenance: str) -> None:
    """Copy an input that `check_copyable` accepts. `chunks` have a list of pairs per entry."""
    extended = origin.tree.partition(";")[0]
    # Closed without showing it the error, since `open_root` would blame the input for a full disk.
    with closing(ExitStack()) as stack, create_root(path) as directory:
        source = stack.enter_context(open_root(origin.name))
        classes = source.classnames(cycle=False)
        others = {kind for kind in classes.values() if kind not in ("TTree", *FOLDER_CLASSES)}
        for name in (name for name, kind in classes.items() if kind in FOLDER_CLASSES):
            directory.mkdir(name)
        directory.copy_from(source, filter_classname=others.__contains__, require_matches=False)
        directory[PROVENANCE_KEY] = provenance
        for name in (name for name, kind in classes.items() if kind == "TTree"):
            tree, pieces = source[name], _pieces(origin.name, name)
            if name == extended:
                pieces = _extended(pieces, iter(chunks))
            counters, weight = _counters(tree), tree.member("fWeight")
            write_tree(directory, name, pieces, title=tree.title, counters=counters, weight=weight)


def _counters(tree: Any) -> dict[str, str]:
    """By branch, the one that holds its length."""
    leaves = {item.name: item.member("fLeaves")[0].member("fLeafCount") for item in tree.branches}
    return {name: leaf.member("fName") for name, leaf in leaves.items() if leaf is not None}


def _pieces(file: str, name: str) -> Iterator[ak.Array]:
    """A tree's records, a few megabytes at a time. An empty tree gives one empty piece."""
    with open_root(file) as directory:
        tree = directory[name]
        size = sum(branch.uncompressed_bytes for branch in tree.branches)
        step = max(tree.num_entries * CHUNK_BYTES // max(size, 1), 1)
        for start in range(0, max(tree.num_entries, 1), step):
            stop = start + step
            yield ak.Array({item.name: read_branch(item, start, stop) for item in tree.branches})


def _extended(pieces: Iterable[ak.Array], chunks: Iterator[ak.Array]) -> Iterator[ak.Array]:
    """The pieces with their predictions, whose chunks end at other entries."""
    waiting = [next(chunks)]
    for piece in pieces:
        while sum(map(len, waiting)) < len(piece):
            waiting.append(next(chunks))
        pairs = ak.concatenate(waiting)
        waiting = [pairs[len(piece) :]]
        yield ak.Array(
            {field: piece[field] for field in piece.fields} | {COLLECTION: pairs[: len(piece)]}
        )
    left_over = sum(map(len, chain(waiting, chunks)))
    assert not left_over
