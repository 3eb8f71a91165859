"""Finds what uproot would drop or change if it wrote a file's contents anew."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from partonic.write.friend import COLLECTION, PROVENANCE_KEY

FOLDER_CLASSES = ("TDirectory", "TDirectoryFile")
# These are copied byte for byte, and hold no class that the copy would not describe.
_PLAIN_CLASS = re.compile(r"TObjString|TNamed|TParameter<.*>")
_HISTOGRAM_CLASS = re.compile(r"TH[123][CSIFD]|TProfile([23]D)?")
# A histogram's bytes hold offsets from the start of its key, and keys beyond this are longer.
_SHORT_KEYS_END = 2_000_000_000
_NUMBER_LEAF = re.compile(r"TLeaf[OBSILFD]")
_ATTACHMENTS = {
    "fAliases": "aliases",
    "fFriends": "friends",
    "fUserInfo": "user info",
    "fTreeIndex": "index",
    "fBranchRef": "references",
}


def find_obstacles(directory: Any, extended_tree: str) -> Iterator[str]:
    """Each thing by its name, with the reason in brackets."""
    path, _, cycle = extended_tree.partition(";")
    if cycle and int(cycle) != directory.key(path).fCycle:
        yield f"{extended_tree!r} (not the tree's latest cycle)"
    cycles = Counter(name.rpartition(";")[0] for name in directory.iterkeys())
    for name in cycles:
        key = directory.key(name)
        if name == PROVENANCE_KEY:
            yield f"{name!r} (the predictions need that name)"
        elif key.fClassName == "TTree":  # its earlier cycles are only backups
            yield from _in_tree(directory[name], name, extended=name == path)
        elif cycles[name] > 1:
            yield f"{name!r} (stored in {cycles[name]} cycles)"
        elif _HISTOGRAM_CLASS.fullmatch(key.fClassName):
            if key.fSeekKey > _SHORT_KEYS_END:
                yield f"{name!r} (a histogram beyond the file's first 2 GB)"
            elif len(directory[name].member("fFunctions")):
                yield f"{name!r} (a histogram with functions attached)"
        elif key.fClassName not in FOLDER_CLASSES and not _PLAIN_CLASS.fullmatch(key.fClassName):
            yield f"{name!r} ({key.fClassName})"


def _in_tree(tree: Any, name: str, *, extended: bool) -> Iterator[str]:
    uses = Counter(branch.name for branch in tree.branches)
    for branch in tree.branches:
        is_ours = re.fullmatch(f"n?{COLLECTION}|{COLLECTION}_.*", branch.name)
        if extended and is_ours:
            yield f"branch {branch.name!r} of {name!r} (the predictions need that name)"
        elif uses[branch.name] > 1:
            yield f"branch {branch.name!r} of {name!r} (the name is used twice)"
        elif fault := _fault(branch, tree.num_entries):
            yield f"branch {branch.name!r} of {name!r} ({fault})"
    for member, what in _ATTACHMENTS.items():
        attached = tree.member(member)
        if attached is not None and (attached.classname != "TList" or len(attached)):
            yield f"the {what} of {name!r}"
    if not uses:
        yield f"{name!r} (a tree without branches)"


def _fault(branch: Any, entries: int) -> str | None:
    if branch.classname != "TBranch" or branch.branches:
        return str(branch.member("fClassName", none_if_missing=True) or branch.classname)
    leaves = branch.member("fLeaves")
    if len(leaves) != 1:
        return "a leaf list"
    [leaf] = leaves
    counter = leaf.member("fLeafCount")
    if not _NUMBER_LEAF.fullmatch(leaf.classname):
        return f"a {leaf.classname}"
    if leaf.member("fName") != branch.name:
        return f"its leaf is named {leaf.member('fName')!r}"
    if counter is not None and (counter.classname != "TLeafI" or counter.member("fIsUnsigned")):
        return f"its counter {counter.member('fName')!r} is not an Int_t"
    if not re.fullmatch(re.escape(leaf.member("fTitle")) + r"(/\w)?", branch.title):
        return "its title holds a description"
    if branch.num_entries != entries:
        return f"{branch.num_entries:,} entries instead of {entries:,}"
    return None
