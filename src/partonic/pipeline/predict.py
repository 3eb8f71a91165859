"""Applies a model, giving one list of pairs per input entry."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeVar

import awkward as ak

from partonic.analysis.description import Analysis
from partonic.analysis.loading import Config
from partonic.events.layout import Events, Source
from partonic.events.provenance import Provenance
from partonic.parallel.runner import Runner
from partonic.parallel.work import add
from partonic.pipeline.models import ModelLike, analysis_for, as_model, open_for_model
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, review
from partonic.read.inputs import Inputs
from partonic.read.need import Need
from partonic.reconstruct.model import Model
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs
from partonic.write.copy import check_copyable, write_copy
from partonic.write.friend import friend_outputs, pair_lists, write_friend
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, Written, staged

Extra = TypeVar("Extra")


@dataclass(frozen=True)
class Friends(Written):
    """What `write_predictions` wrote."""

    entries: int
    skipped: int
    pairs: int
    out_of_range: int


def predict(
    inputs: Inputs,
    model: ModelLike,
    config: Config | None = None,
    *,
    runner: Runner = DEFAULT_RUNNER,
) -> ak.Array:
    """The predictions in memory: per entry, a list of records with the friend tree's fields."""
    model = as_model(model)
    analysis = analysis_for(model, config)
    sources = open_for_model(inputs, analysis, Need.NOTHING, config, runner)

    def process(events: Events) -> tuple[ak.Array, CutFlow]:
        pairs, cutflow = select_pairs(events, analysis)
        return _branches(model, pairs, len(events)), cutflow

    with runner.map(process, sources, "Predicting") as results:
        arrays, cutflows = zip(*(result for _, result in results), strict=True)
    review(reduce(add, cutflows), Provenance.now(source.origin for source in sources))
    return ak.concatenate(arrays)


def write_predictions(
    inputs: Inputs,
    model: ModelLike,
    output: PathLike,
    config: Config | None = None,
    *,
    copy: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Friends:
    """Write a friend tree or, with `copy`, a copy of the input whose tree has the new branches.

    For several inputs, `output` is a folder with one file each.
    """
    loaded = as_model(model)
    analysis = analysis_for(loaded, config)
    sources = open_for_model(inputs, analysis, Need.NOTHING, config, runner)
    if copy:
        for source in sources:
            check_copyable(source.origin)
    paths = friend_outputs([source.origin for source in sources], output)
    with staged(paths, force=force, inputs=files_read(sources, config, model)) as drafts:
        friends, cutflow, _ = write_friends(
            sources, loaded, analysis, drafts, runner, len, copy=copy
        )
        review(cutflow, Provenance.now(source.origin for source in sources))
    return friends


def write_friends(
    sources: Sequence[Source],
    model: Model,
    analysis: Analysis,
    drafts: dict[Path, Path],
    runner: Runner,
    also_sum: Callable[[Pairs], Extra],
    *,
    copy: bool = False,
) -> tuple[Friends, CutFlow, Extra]:
    """Write a draft per source. `also_sum` lets another stage share the pass."""

    def process(events: Events) -> tuple[ak.Array, tuple[CutFlow, int, Extra]]:
        pairs, cutflow = select_pairs(events, analysis)
        branches = _branches(model, pairs, len(events))
        return branches, (cutflow, len(pairs) - int(ak.sum(branches.inRange)), also_sum(pairs))

    total = None

    def keep_totals(results: Iterator[tuple[int, Any]]) -> Iterator[ak.Array]:
        nonlocal total
        for _, (branches, sums) in results:
            total = sums if total is None else add(total, sums)
            yield branches

    with runner.map(process, sources, "Predicting") as results:
        by_source = groupby(results, itemgetter(0))
        for (position, chunks), draft in zip(by_source, drafts.values(), strict=True):
            origin = sources[position].origin
            # The macros take the first input in this record for the friend's own.
            record = {
                "provenance": Provenance.now([origin]),
                "analysis": analysis,
                "model": {"method": model.method, "provenance": model.provenance},
            }
            if copy:
                write_copy(draft, origin, keep_totals(chunks), json_text(record))
            else:
                write_friend(draft, origin, keep_totals(chunks), json_text(record))
    assert total is not None  # every source has a chunk
    cutflow, out_of_range, extra = total
    counts = cutflow.entries, cutflow.skipped, cutflow.pairs.count, out_of_range
    return Friends(list(drafts), *counts), cutflow, extra


def _branches(model: Model, pairs: Pairs, entries: int) -> ak.Array:
    estimator, X, targets = model.estimator, pairs.X(model.analysis), model.analysis.targets
    columns: list[tuple[str, Any]] = [
        *zip(targets, estimator.predict(X).T, strict=True),
        *zip((f"{name}_err" for name in targets), estimator.resolution(X).T, strict=True),
        ("inRange", estimator.in_range(X)),
    ]
    if estimator.has_scale_spread:
        names = (f"{name}_scaleErr" for name in targets)
        columns += zip(names, estimator.scale_spread(X).T, strict=True)
    return pair_lists(columns, pairs.indices, pairs.entry, entries)
