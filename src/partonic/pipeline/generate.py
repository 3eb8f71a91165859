"""Makes an ntuple."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import awkward as ak

from partonic.analysis.loading import Config, load_analysis
from partonic.analysis.schema import Input
from partonic.events.provenance import Provenance
from partonic.generate.objects import check_positive
from partonic.generate.source import Generated
from partonic.histograms.trials import error_of_total
from partonic.parallel.runner import Runner
from partonic.parallel.work import Chunk, add
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read
from partonic.pipeline.torn_events import EdgeCheck, Tears
from partonic.read.formats.generator_record import KEY, TREE, RunHeader
from partonic.read.need import Need
from partonic.selection.cutflow import Tally
from partonic.selection.pairs import select_pairs
from partonic.write.outputs import PathLike, create_root, staged
from partonic.write.trees import write_tree

# With no more than these, the error is itself too uncertain to judge the total by.
FEW_PAIRS = 100


@dataclass(frozen=True)
class Ntuple:
    """What `generate_events` wrote. The cross section is that of the selected pairs, in pb."""

    generator: str
    seed: int
    points: int
    entries: int
    pairs: int
    cross_section: float
    cross_section_error: float
    remark: str = ""
    """How the events differ from what the analysis asks for, such as in their isolation."""

    def summary(self) -> dict[str, Any]:
        return dict(vars(self))


def generate_events(
    generator: str,
    config: Config,
    output: PathLike,
    *,
    points: float,
    seed: int = 1,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Ntuple:
    """Generate events and write them to a ROOT file.

    Parameters
    ----------
    generator, points, seed
        As for `Generated`.
    config
        The analysis, which sets the beams, the cuts and the generator's settings.
    output
        The ROOT file to write.
    force
        Whether to replace outputs that exist.
    runner
        The `Runner` that does the work.

    Returns
    -------
    Ntuple
        It has the counts `points`, `entries` and `pairs`, and the selected pairs' `cross_section`
        and `cross_section_error` in pb.

    Raises
    ------
    InputError
        If the generator is not installed or cannot make this analysis' events, the cross section
        comes out clearly negative, or the output cannot be written.
    """
    request = Generated(generator, points, seed)
    # `input` describes the user's own files, and has no say in ours.
    given = load_analysis(config)
    analysis = given.model_copy(update={"input": Input(), "variations": {}})
    entries, total = 0, Tally(count=0, sum_weights=0.0, variance=0.0)
    # The file lacks the rows that fail the cuts, so it is too late to check these as it is read.
    check, tears = EdgeCheck(given), []

    def process(chunk: Chunk) -> tuple[ak.Array, Tally, Tears]:
        table = source.table(chunk.start, chunk.stop)
        pairs, cutflow = select_pairs(events := source.events(table), analysis)
        kept = table if source.engine.keeps_rejected_events else table[pairs.entry]
        return kept, cutflow.pairs, check.count(events, pairs)

    def keep_totals(
        results: Iterator[tuple[int, tuple[ak.Array, Tally, Tears]]],
    ) -> Iterator[ak.Array]:
        nonlocal entries, total
        for _, (table, tally, torn) in results:
            tears.append(torn)
            entries, total = entries + len(table), total + tally
            yield table

    with (
        staged([Path(output)], force=force, inputs=files_read([], config)) as drafts,
        create_root(drafts[Path(output)]) as directory,
    ):
        source = request.open(analysis, Need.WEIGHTS)
        with runner.map_unread(process, [source], "Generating") as results:
            write_tree(directory, TREE, keep_totals(results))
        check.judge(source.origin.name, *reduce(add, tears))
        run = source.run
        error = error_of_total(total.sum_weights, total.variance, run.points)
        if total.count > FEW_PAIRS:
            check_positive(total.sum_weights, error, analysis.generator)
        directory[KEY] = RunHeader(
            run=run,
            entries=entries,
            cross_section=total.sum_weights,
            cross_section_error=error,
            analysis=analysis,
            provenance=Provenance.now([]),
        ).model_dump_json()
    return Ntuple(
        generator, run.seed, run.points, entries, total.count, total.sum_weights, error, run.remark
    )
