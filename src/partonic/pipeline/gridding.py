"""Fills a grid from events, or adds stored grids."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, load_analysis
from partonic.errors import InputError
from partonic.events import Source
from partonic.grid.filling import check_size, fill
from partonic.grid.result import Grid
from partonic.grid.storage import is_grid_file, load_grid, write_grid
from partonic.io.inputs import Input, Inputs, as_list, open_sources
from partonic.io.layout import Need
from partonic.io.outputs import PathLike, staged
from partonic.io.paths import locate
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, sum_over_pairs
from partonic.runner import Runner

log = logging.getLogger(__name__)


def fill_grid(
    inputs: Inputs,
    config: Config,
    output: PathLike | None = None,
    *,
    distributions: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Grid:
    """Select pairs and fill the grid, saving it if `output` is given.

    Inputs that are grid files of this analysis are added instead. With `distributions`, each
    cell also gets its histogram in every target.
    """
    analysis, inputs = load_analysis(config), as_list(inputs)
    outputs = [] if output is None else [Path(output)]
    if paths := grid_files(inputs):
        read = files_read([], config, *paths)
        make = partial(add_grid_files, paths, analysis, distributions)
    else:
        sources = open_sources(inputs, analysis, Need.WEIGHTS, processes=runner.processes)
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
    targets = sources[0].targets
    check_size(analysis, targets, distributions=distributions)
    if missing := [name for name in analysis.targets if name not in targets]:
        log.warning(f"{sources[0].origin.name}: has no truth for {', '.join(missing)}, so no means")
    function = partial(fill, analysis=analysis, distributions=distributions)
    sums, cutflow, provenance = sum_over_pairs(
        function, sources, analysis, runner, "Filling", forkable=True
    )
    return Grid(analysis, targets, cutflow, sums, provenance)


def grid_files(inputs: list[Input]) -> list[str]:
    """The inputs' paths if they are grids, and otherwise none."""
    named = [item for item in inputs if isinstance(item, str | os.PathLike)]
    paths = [location.path for location in locate(named)]
    return paths if len(named) == len(inputs) and is_grid_file(paths[0]) else []


def add_grid_files(paths: list[str], analysis: Analysis, distributions: bool = False) -> Grid:
    total = load_grid(paths[0])
    if distributions and not total.sums.distributions:
        raise InputError(f"{paths[0]}: has no distributions. Fill them from the events")
    if differing := total.analysis.differences(analysis):
        raise InputError(
            f"{paths[0]}: was filled with other {', '.join(differing)}. Give the analysis that "
            "filled it"
        )
    for path in paths[1:]:
        grid = load_grid(path)
        try:
            total += grid
        except InputError as error:
            raise InputError(f"{path}: cannot be added to {paths[0]}: {error}") from None
    return total
