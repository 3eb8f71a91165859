"""What every pass over the input shares: the selection, and its checks at the end."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, files_of
from partonic.errors import InputError
from partonic.events import Events, Source
from partonic.grid.trials import about_mean
from partonic.io.outputs import PathLike
from partonic.io.pooling import trials_of
from partonic.provenance import Provenance
from partonic.runner import Runner
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs
from partonic.selection.portions import in_portions
from partonic.work import Result, add

log = logging.getLogger(__name__)


DEFAULT_RUNNER = Runner()
PORTION = 100_000


def sum_over_pairs(
    function: Callable[[Pairs], Result],
    sources: Sequence[Source],
    analysis: Analysis,
    runner: Runner,
    label: str,
    *,
    portion: int = PORTION,
    forkable: bool = False,
) -> tuple[Result, CutFlow, Provenance]:
    """Select each chunk's pairs, and add up what `function` makes of each `portion` or so."""

    def process(chunks: Iterator[Events]) -> tuple[Result, CutFlow]:
        flows: list[CutFlow] = []

        def select(events: Events) -> tuple[Pairs, int]:
            pairs, cutflow = select_pairs(events, analysis)
            flows.append(cutflow)
            return pairs, len(events)

        total = reduce(add, map(function, in_portions(map(select, chunks), portion)))
        return total, reduce(add, flows)

    # Each pool of trials has its own mean, and so its own correction to the variances.
    pools: dict[str, list[Source]] = {}
    for source in sources:
        stated = source.origin.normalisation
        pools.setdefault(stated.pool if stated and stated.trials else "", []).append(source)
    sums = (
        about_mean(
            runner.sum_bundles(process, pool, label, forkable=forkable),
            trials_of([item.origin for item in pool]),
        )
        for pool in pools.values()
    )
    total, cutflow = reduce(add, sums)
    provenance = Provenance.now(source.origin for source in sources)
    review(cutflow, provenance)
    return total, cutflow, provenance


def review(cutflow: CutFlow, provenance: Provenance) -> None:
    for what, skipped, total in (
        ("entries", cutflow.skipped, cutflow.entries),
        ("pairs", cutflow.skipped_pairs, cutflow.skipped_pairs + cutflow.pairs.count),
    ):
        if 2 * skipped > total:
            raise InputError(
                f"{provenance.name}: {skipped:,} of {total:,} {what} are invalid, too many to "
                'skip. Remove invalid = "skip" from [input] to see the cause'
            )
    if cutflow.skipped:
        log.warning(f"{provenance.name}: skipped {cutflow.skipped:,} entries of invalid events")
    if not cutflow.pairs.count:
        log.warning(f"{provenance.name}: no pair is selected: {cutflow.why_empty()}")


def files_read(sources: Sequence[Source], config: Config | None, *others: Any) -> list[PathLike]:
    """The paths that no output may replace: the sources', the config's, and any among `others`."""
    paths = [item for item in others if isinstance(item, str | os.PathLike)]
    return [*(source.origin.name for source in sources), *files_of(config), *paths]
