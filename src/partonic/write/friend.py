"""Writes predictions as a TTree that ROOT can attach with AddFriend."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from partonic.errors import InputError
from partonic.events.layout import Origin
from partonic.numeric import Ints
from partonic.write.entry_index import index_for
from partonic.write.outputs import PathLike, create_root
from partonic.write.trees import write_tree

TREE = "partonic"
COLLECTION = "Pair"
PROVENANCE_KEY = f"{TREE}_provenance"
ALTERNATIVES = "model"
"""The name that the distance to alternative models takes in place of a variation's."""


def error_branch(target: str, variation: str) -> str:
    return f"{target}_{variation}Err"


def check_variation_names(targets: Collection[str], variations: Iterable[str]) -> None:
    """Refuse a variation whose branch would have the name of another."""
    taken = {target: f"the target {target}" for target in targets}
    taken |= {error_branch(target, ALTERNATIVES): "alternative models" for target in targets}
    for name in variations:
        for branch in (error_branch(target, name) for target in targets):
            if branch in taken:
                raise InputError(
                    f"the variation {name!r} would give the branch {COLLECTION}_{branch}, which is "
                    f"that of {taken[branch]}. Give it another name under [variations]"
                )
            taken[branch] = f"the variation {name!r}"


def pair_lists(
    columns: Iterable[tuple[str, Any]], indices: Mapping[str, Ints], entry: Ints, entries: int
) -> ak.Array:
    """Per entry, a list of its pairs, with these columns and their objects' indices."""
    named = [*columns, *((f"{name}Idx", index.astype(np.int32)) for name, index in indices.items())]
    fields = {name: np.ascontiguousarray(values) for name, values in named}
    if len(fields) < len(named):
        raise InputError("a target's name repeats another branch of the friend tree; rename it")
    return ak.unflatten(ak.zip(fields), np.bincount(entry, minlength=entries))


def write_friend(path: Path, origin: Origin, chunks: Iterable[ak.Array], provenance: str) -> None:
    """Write jagged records, one list per entry of `origin`."""
    index = index_for(origin)
    with create_root(path) as directory:
        directory[PROVENANCE_KEY] = provenance
        write_tree(
            directory, TREE, (ak.Array({COLLECTION: chunk}) for chunk in chunks), index=index
        )


def friend_outputs(origins: Sequence[Origin], output: PathLike) -> list[Path]:
    """The output itself or, for several inputs or a folder, a file in it for each input."""
    is_folder = origins[1:] or Path(output).is_dir() or os.fspath(output).endswith(os.sep)
    return friend_paths(origins, Path(output)) if is_folder else [Path(output)]


def friend_paths(origins: Sequence[Origin], folder: Path) -> list[Path]:
    """One file in `folder` per input, named after it, and after its folders and tree if need be."""
    # The friend of a.lhe.gz is a ROOT file, and is named as one.
    paths = [Path(item.name + ("" if item.tree else ".root")).absolute() for item in origins]
    common = os.path.commonpath([path.parent for path in paths])
    with_folders = ["_".join(path.relative_to(common).parts) for path in paths]
    with_trees = [
        f"{origin.tree.replace('/', '_')}_{name}"
        for origin, name in zip(origins, with_folders, strict=True)
    ]
    for names in ([path.name for path in paths], with_folders, with_trees):
        if len({name.lower() for name in names}) == len(names):
            return [folder / name for name in names]
    raise InputError(f"{folder}: the inputs' names are too alike to name a file after each")
