"""What a study runs: its set-ups, its sizes and its methods."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from partonic.analysis.description import LEADING_ORDER, Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError, nearest
from partonic.reconstruct.bases import BASES, has_paper_bases
from partonic.reconstruct.methods import DEFAULT_METHOD

PAPER_SETUPS = ("rhic", "lhc", "tevatron")
SIZES = {"quick": 4_000_000, "full": 100_000_000}
LEAST_POINTS = 20_000
# The share of the first set-up's events whose cells judge the methods.
HOLDOUT = 0.2
# A point costs fifty times more to score with every method than to generate.
SIDE_RUN_SHARE = 0.05


def points_of(size: str | float) -> float:
    if isinstance(size, str) and size not in SIZES:
        try:
            size = float(size)
        except ValueError:
            hint = nearest(str(size), SIZES)
            raise InputError(f"the size {size!r} is no name or number of points. {hint}") from None
    points = SIZES[size] if isinstance(size, str) else size
    if not points >= LEAST_POINTS:
        raise InputError(f"a study needs at least {LEAST_POINTS:,} points a run, not {points:g}")
    return points


def side_points(points: float) -> int:
    """The size of the runs that only score methods or are compared with PHENIX."""
    return max(round(SIDE_RUN_SHARE * points), LEAST_POINTS)


def generator_changes(
    pdf: str | None, fragmentation: str | None, hadrons: Sequence[int]
) -> dict[str, Any]:
    """What replaces the set-ups' own `[generator]` settings."""
    changes: dict[str, Any] = {"pdf": pdf} if pdf else {}
    if hadrons and not fragmentation:
        raise InputError("--fragmentation-hadrons describes a set. Give that with --fragmentation")
    if fragmentation:
        changes |= {"fragmentation": fragmentation, "fragmentation_hadrons": list(hadrons) or None}
    return changes


def load_setups(configs: Sequence[Config], changes: dict[str, Any]) -> dict[str, Analysis]:
    """Each under the name of its preset or file, which also names its outputs."""
    setups: dict[str, Analysis] = {}
    for number, config in enumerate(configs, 1):
        name = Path(config).stem if isinstance(config, str | os.PathLike) else f"setup{number}"
        name = re.sub(r"[^\w-]", "_", name)
        if name in setups:
            raise InputError(f"two set-ups have the name {name}. Rename one of the files")
        # `input` describes the user's own files, and has no say in ours.
        tables = load_analysis(config).model_dump(exclude={"input"}, exclude_none=True)
        setups[name] = load_analysis(tables | {"generator": tables["generator"] | changes})
    return setups


def every_method(analysis: Analysis) -> list[str]:
    """All but the leading-order formulas, which every evaluation has."""
    bases = BASES if has_paper_bases(analysis) else ("observables",)
    formulas = [
        name
        for name, by_target in analysis.formulas.items()
        if name != LEADING_ORDER and len(by_target) == len(analysis.targets)
    ]
    on_bases = [f"{kind}-{basis}" for kind in ("linear", "kernel") for basis in bases]
    return [*formulas, *on_bases, "mlp", DEFAULT_METHOD]


def distinct_targets(analysis: Analysis) -> list[str]:
    """Without x2, which only mirrors x1."""
    names: list[str] = []
    for name, target in analysis.targets.items():
        if target.mirror not in names:
            names.append(name)
    return names


def mirrored_targets(analysis: Analysis) -> list[tuple[str, str]]:
    mirrors = ((name, analysis.targets[name].mirror) for name in distinct_targets(analysis))
    return [
        (name, other)
        for name, other in mirrors
        if other and other in analysis.targets.keys() - {name}
    ]
