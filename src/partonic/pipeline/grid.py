"""Fills a grid from events, or adds stored grids."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from partonic.analysis import schema as tables
from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.events.layout import Membership, Origin, Source
from partonic.events.samples.pools import factors_of, given_cross_section, pools_of, samples_of
from partonic.grid.filling import check_size, fill, grid_targets
from partonic.grid.result import Grid
from partonic.grid.storage import is_grid_file, load_grid, write_grid
from partonic.parallel.forks import fork_safe
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.read.checks.repeats import thinned
from partonic.read.data_sets import Listed, listed_files
from partonic.read.inputs import Input, Inputs, as_list, open_sources
from partonic.read.need import Need
from partonic.write.outputs import PathLike, staged

log = logging.getLogger(__name__)

Named = tuple[str, Grid]
"""A sum of grids, with the path of the first."""


def fill_grid(
    inputs: Inputs,
    config: Config,
    output: PathLike | None = None,
    *,
    distributions: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Grid:
    """Select pairs and sum them in the cells of the analysis' grid.

    Parameters
    ----------
    inputs
        The events, as for `select`. Grid files of this analysis are added instead.
    config
        The analysis, in any form that `load_analysis` takes.
    output
        The ROOT file to save the grid in, if any.
    distributions
        Whether each cell also gets a histogram of every target.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Grid
        The filled grid.

    Raises
    ------
    InputError
        If an input is refused, the analysis has no grid or too large a one, the grid files cannot
        be added, or the output cannot be written.
    """
    analysis, inputs = load_analysis(config), as_list(inputs)
    outputs = [] if output is None else [Path(output)]
    if grids := grid_files(inputs, analysis.input):
        read = files_read([], config, *paths_of(grids))
        make = partial(add_grid_files, grids, analysis, distributions)
    else:
        sources = open_sources(inputs, analysis, Need.WEIGHTS.with_variations, runner=runner)
        read = files_read(sources, config)
        make = partial(_fill, sources, analysis, distributions, runner)
    with staged(outputs, force=force, inputs=read) as drafts:
        grid = make()
        for draft in drafts.values():
            write_grid(grid, draft)
    return grid


def _fill(
    sources: Sequence[Source], analysis: Analysis, distributions: bool, runner: Runner
) -> Grid:
    targets = grid_targets(analysis, sources[0].targets)
    variations = sources[0].origin.variations
    check_size(analysis, targets, variations, distributions=distributions)
    if missing := [name for name in analysis.targets if name not in sources[0].targets]:
        log.warning(f"{sources[0].origin.name}: has no truth for {', '.join(missing)}, so no means")
    function = fork_safe(partial(fill, analysis=analysis, distributions=distributions))
    sums, cutflow, provenance = sum_over_pairs(function, sources, analysis, runner, "Filling")
    return Grid(analysis, targets, cutflow, sums, provenance, variations)


def grid_files(inputs: list[Input], settings: tables.Input) -> list[Listed]:
    """The inputs if they are grids, and otherwise none."""
    named = [item for item in inputs if isinstance(item, str | os.PathLike)]
    files = [file for item in named for file in listed_files(item, settings)]
    return files if len(named) == len(inputs) and is_grid_file(files[0].location.path) else []


def paths_of(files: list[Listed]) -> list[str]:
    data_sets = {file.sample.data_set for file in files if file.sample}
    return [*(file.location.path for file in files), *data_sets]


def check_variations(grid: Grid, analysis: Analysis, path: str) -> None:
    """A grid cannot follow a change in `[variations]`, so those asked for must be its own."""
    held = {group.name for group in grid.variations}
    for name, variation in analysis.variations.items() if grid.cutflow.entries else ():
        if name not in held or grid.analysis.variations.get(name) != variation:
            fault = "was filled with another definition of" if name in held else "lacks"
            raise InputError(
                f"{path}: {fault} the variation {name!r}. Fill it again from the events, or give "
                "the analysis that filled it"
            )


def add_grid_files(files: list[Listed], analysis: Analysis, distributions: bool = False) -> Grid:
    def load(file: Listed) -> Grid:
        grid = _as_listed(load_grid(path := file.location.path), file, alone=not files[1:])
        if distributions and not grid.sums.distributions:
            raise InputError(f"{path}: has no distributions. Fill them from the events")
        if differing := grid.analysis.differences(analysis):
            raise InputError(
                f"{path}: was filled with other {', '.join(differing)}. Give the analysis that "
                "filled it"
            )
        check_variations(grid, analysis, path)
        return grid

    # Within pools and samples first, since a sum of several cannot be scaled for one of them.
    parts = _added(((file.location.path, load(file)) for file in files), pools_of)
    [(_, total)] = _added(_added(parts, samples_of), lambda origins: [origins])
    return total


def _added(grids: Iterable[Named], groups_of: Callable[[Sequence[Origin]], Sized]) -> list[Named]:
    """Adds each grid to the first earlier sum with which it shares a group of inputs."""
    sums: list[Named] = []
    for name, grid in grids:
        grid_inputs = grid.provenance.inputs
        for index, (first, total) in enumerate(sums):
            before = total.provenance.inputs
            if len(groups_of(before + grid_inputs)) < len(groups_of(before)) + len(
                groups_of(grid_inputs)
            ):
                try:
                    sums[index] = first, total + grid
                except InputError as error:
                    raise InputError(f"{name}: cannot be added to {first}: {error}") from None
                break
        else:
            sums.append((name, grid))
    return sums


def _as_listed(grid: Grid, file: Listed, *, alone: bool) -> Grid:
    """With the sample that a data set or `combine` puts the grid's inputs in."""
    path, settings, origins = file.location.path, file.settings, grid.provenance.inputs
    filled_with = {given_cross_section(origin) for origin in origins}
    if (
        settings.cross_section
        and filled_with != {settings.cross_section}
        and (alone or file.sample)
    ):
        raise InputError(
            f"{path}: was not filled with the cross_section {settings.cross_section:g}, and a grid "
            "cannot be scaled to it afterwards. Fill it from the events, or remove that key"
        )
    changes: dict[str, Any] = {} if settings.combine == "auto" else {"likeness": None}
    is_one_pool = len(pools_of(origins)) == 1
    if settings.combine == "add" and is_one_pool and (file.sample or not origins[0].sample):
        changes["sample"] = Membership(
            name=path, data_set=file.sample.data_set if file.sample else ""
        )
    elif file.sample:
        changes["sample"] = file.sample
    relisted = tuple(origin.model_copy(update=changes) for origin in origins)
    before, after = factors_of(origins), factors_of(relisted)
    if not all(math.isclose(before[key], after[key]) for key in before):
        raise InputError(
            f"{path}: holds several samples, so it cannot be part of one. List it alone"
        )
    if not settings.checks.repeated_events:
        grid = replace(grid, marks=thinned([], path))
    return replace(grid, provenance=grid.provenance.model_copy(update={"inputs": relisted}))
