"""What the scripts here share: their command line, and the file that they write."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np

from partonic.write.outputs import create_root, staged

Columns = dict[str, np.ndarray]


def main(make: Callable[[Path, float], None], description: str | None) -> None:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="earlier samples in it are replaced")
    parser.add_argument("scale", type=float, nargs="?", default=1.0, help="times as many events")
    arguments = parser.parse_args()
    if not arguments.scale > 0:
        parser.error("scale must be above 0")
    make(arguments.folder, arguments.scale)


def write(path: Path, columns: Columns) -> None:
    """A flat TTree `events`, whose `weight` sums to the cross section in pb."""
    with staged([path], force=True) as drafts, create_root(drafts[path]) as file:
        file.mktree("events", {name: values.dtype for name, values in columns.items()})
        file["events"].extend(columns)
    print(f"{path}: {len(columns['weight']):,} rows, weights sum to {columns['weight'].sum():.5g}")
