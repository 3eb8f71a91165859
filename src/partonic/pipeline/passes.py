"""What every pass over the input shares: the selection, and its checks at the end."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config, files_of
from partonic.analysis.triggers import Selection
from partonic.errors import InputError
from partonic.events.layout import Events, Source
from partonic.events.provenance import Provenance
from partonic.events.samples.pools import pools_of
from partonic.histograms.nested_sums import Uncorrected, for_trials
from partonic.parallel.forks import fork_safe, is_fork_safe
from partonic.parallel.runner import Runner
from partonic.parallel.work import add
from partonic.pipeline.torn_events import EdgeCheck
from partonic.read.checks.verdict import judge
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs
from partonic.selection.rechunking import rechunked
from partonic.write.outputs import PathLike

log = logging.getLogger(__name__)


DEFAULT_RUNNER = Runner()
PAIRS_PER_CHUNK = 100_000
NUMBERS_PER_PAIR = 40
"""About what a pass holds for one pair. Each varied weight adds one, so chunks get shorter."""


def sum_over_pairs[Result](
    function: Callable[[Pairs], Result],
    sources: Sequence[Source],
    analysis: Analysis,
    runner: Runner,
    label: str,
    pairs_per_chunk: int = PAIRS_PER_CHUNK,
    triggers: Selection | None = None,
    edges: EdgeCheck | None = None,
) -> tuple[Result, CutFlow, Provenance]:
    """Select the pairs, and add up what `function` makes of each chunk of them.

    It needs `edges` if it fills other bins than those of the analysis' observables.
    """
    check = edges or EdgeCheck(analysis, [analysis.axes[name] for name in analysis.observables])
    groups = sources[0].origin.variations
    numbers = sum(group.size * (NUMBERS_PER_PAIR if group.selects_again else 1) for group in groups)
    pairs_per_chunk = pairs_per_chunk * NUMBERS_PER_PAIR // (NUMBERS_PER_PAIR + numbers)

    def process(chunks: Iterator[Events]) -> tuple[Result, CutFlow, Uncorrected]:
        flows: list[CutFlow] = []
        tears = []

        def select(events: Events) -> tuple[Pairs, int]:
            pairs, cutflow = select_pairs(events, analysis, triggers)
            flows.append(cutflow)
            tears.append(check.count(events, pairs))
            return pairs, len(events)

        total = reduce(add, map(function, rechunked(map(select, chunks), pairs_per_chunk)))
        return total, reduce(add, flows), Uncorrected(torn=reduce(add, tears))

    if is_fork_safe(function):
        fork_safe(process)
    total, cutflow, found = sum_over_pools(process, sources, runner, label)
    provenance = Provenance.now(source.origin for source in sources)
    review(cutflow, provenance)
    check.judge(provenance.name, *found["torn"])
    return total, cutflow.after_preselection(provenance.inputs), provenance


def sum_over_pools[Result](
    process: Callable[[Iterator[Events]], Result],
    sources: Sequence[Source],
    runner: Runner,
    label: str,
) -> Result:
    """Each pool of trials has its own mean, and so its own correction to the variances."""
    origins = [source.origin for source in sources]
    counted = [(list(pool.files), pool.trials) for pool in pools_of(origins) if pool.trials]
    others = sorted({*range(len(sources))}.difference(*(files for files, _ in counted)))
    sums = (
        for_trials(runner.sum(process, [sources[at] for at in files], label), trials)
        for files, trials in [*counted, (others, None)]
        if files
    )
    return reduce(add, sums)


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
    judge(cutflow.evidence, provenance.name)
    if cutflow.skipped:
        log.warning(f"{provenance.name}: skipped {cutflow.skipped:,} entries of invalid events")
    if not cutflow.pairs.count:
        log.warning(f"{provenance.name}: no pair is selected: {cutflow.why_empty()}")


def files_read(sources: Sequence[Source], config: Config | None, *others: Any) -> list[PathLike]:
    """The paths that no output may replace: the sources', the config's, and any among `others`."""
    paths = [item for item in others if isinstance(item, str | os.PathLike)]
    data_sets = {source.origin.sample.data_set for source in sources if source.origin.sample}
    return [*(source.origin.name for source in sources), *data_sets, *files_of(config), *paths]
