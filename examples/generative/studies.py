"""What the studies share. Each reads its samples from a folder, and writes there too."""

import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import uproot
from matplotlib.figure import Figure

from partonic.plots.style import COLOURS, style

__all__ = ["COLOURS", "ratio_panels", "read", "style", "trained"]


def trained(model: Path, learn: Callable[[Path], object]) -> dict:
    """The model's report. A model that is there already is not trained again."""
    if not model.exists():
        start = time.process_time()
        learn(model)
        print(f"{model.name}: {(time.process_time() - start) / 60:.1f} CPU min with its report")
    return json.loads((model.parent / f"{model.stem}_report/report.json").read_text())


def read(path: Path) -> dict[str, np.ndarray]:
    with uproot.open(path) as file:
        return file["events"].arrays(library="np")


def ratio_panels(columns: int) -> tuple[Figure, np.ndarray]:
    """A spectrum's axes above its ratio's, for each column."""
    figure = Figure(figsize=(4.2 * columns, 4.6), layout="constrained")
    return figure, figure.subplots(2, columns, sharex="col", height_ratios=(2.5, 1)).T
