"""Applies a model, giving one list of pairs per input entry."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np

from partonic.analysis.loading import Config
from partonic.events.layout import Events, Source
from partonic.events.provenance import Provenance
from partonic.numeric import Floats
from partonic.parallel.runner import Runner
from partonic.parallel.work import add
from partonic.pipeline.matching import Matcher
from partonic.pipeline.models import (
    ModelLike,
    analysis_for_all,
    as_models,
    name_models,
    open_for_model,
)
from partonic.pipeline.passes import DEFAULT_RUNNER, files_read, review
from partonic.read.inputs import Inputs
from partonic.reconstruct.domain import Distance, Tallies
from partonic.selection.cutflow import CutFlow
from partonic.selection.pairs import Pairs, select_pairs
from partonic.write.copy import check_copyable, write_copy
from partonic.write.friend import (
    ALTERNATIVES,
    error_branch,
    friend_outputs,
    pair_lists,
    write_friend,
)
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, Written, staged

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Friends(Written):
    """What `write_predictions` wrote."""

    entries: int
    skipped: int
    pairs: int
    out_of_range: int
    distance: Distance | None = None
    """From the model's training events. None for closed formulas and models of format 1."""

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"distance": self.distance and self.distance.summary()}


class Predictor:
    """A model with its alternatives, and the analysis to apply them with."""

    def __init__(
        self,
        model: ModelLike,
        config: Config | None = None,
        alternatives: Sequence[ModelLike] = (),
        *,
        allow_mismatch: bool = False,
    ) -> None:
        named = name_models([model, *alternatives])
        self.model, *self.alternatives = named.values()
        self.analysis = analysis_for_all(named, config)
        self.matcher = Matcher(self.model, self.analysis, allow_mismatch=allow_mismatch)
        if {"hard-process", "nlo-pdf-arguments"} <= {item.truth for item in named.values()}:
            log.warning(
                "Some of the models predict the hard process and some the arguments of the PDFs at "
                "NLO. So modelErr holds a difference of definitions, and not only an uncertainty"
            )

    def __call__(self, events: Events) -> tuple[ak.Array, Pairs, CutFlow, Tallies]:
        """A chunk's branches, and what they came from."""
        pairs, cutflow = select_pairs(events, self.analysis)
        prediction = self.model.estimator.predict(pairs.X(self.model.analysis))
        columns = self._columns(pairs, prediction)
        branches = pair_lists(columns, pairs.indices, pairs.entry, len(events))
        return branches, pairs, cutflow, self.matcher.tally(events, pairs, prediction)

    @property
    def record(self) -> dict[str, Any]:
        """What an output says of its making."""
        nominal, *others = (
            {"method": item.method, "truth": item.truth, "provenance": item.provenance}
            for item in (self.model, *self.alternatives)
        )
        return {"analysis": self.analysis, "model": nominal, "alternatives": others}

    def _columns(self, pairs: Pairs, prediction: Floats) -> list[tuple[str, Any]]:
        def named(branch: Callable[[str], str], values: Floats) -> list[tuple[str, Any]]:
            return list(zip(map(branch, self.model.analysis.targets), values.T, strict=True))

        estimator, X = self.model.estimator, pairs.X(self.model.analysis)
        columns = named(str, prediction) + named("{}_err".format, estimator.resolution(X))
        columns.append(("inRange", estimator.in_range(X, prediction)))
        errors = estimator.variation_errors(X, prediction)
        if self.alternatives:
            others = [item.estimator.predict(pairs.X(item.analysis)) for item in self.alternatives]
            errors[ALTERNATIVES] = np.abs(np.array(others) - prediction).max(axis=0)
        for name, values in errors.items():
            columns += named(partial(error_branch, variation=name), values)
        return columns


def predict(
    inputs: Inputs,
    model: ModelLike,
    config: Config | None = None,
    *,
    alternatives: ModelLike | Sequence[ModelLike] = (),
    allow_mismatch: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> ak.Array:
    """Apply a model, and return its predictions in memory.

    Parameters
    ----------
    inputs
        The events, as for `select`. They need no truth.
    model
        A `Model`, or the path of its file.
    config
        Changes to the model's analysis, such as an `[input]` with these inputs' branch names.
    alternatives
        Models of the same analysis from other generators. Each target's `modelErr` is then the
        largest distance of their predictions from that of `model`.
    allow_mismatch
        Whether to warn, and not refuse, if `model` does not hold for these inputs.
    runner
        The `Runner` that does the work.

    Returns
    -------
    awkward.Array
        For each entry, a list of its pairs with the friend tree's fields, such as `x1`, `x1_err`
        and `inRange`. Its `attrs["distance"]` says how far the inputs are from the training events.

    Raises
    ------
    InputError
        If an input or a model file is refused, or the model does not hold for these inputs or for
        `config`.
    """
    predictor = Predictor(model, config, as_models(alternatives), allow_mismatch=allow_mismatch)
    sources = open_for_model(inputs, predictor.analysis, predictor.matcher.need, config, runner)

    def process(events: Events) -> tuple[ak.Array, CutFlow, Tallies]:
        branches, _, cutflow, tallies = predictor(events)
        return branches, cutflow, tallies

    arrays, cutflows, by_source = [], [], []
    with runner.map(process, sources, "Predicting") as results:
        for _, chunks in groupby(results, itemgetter(0)):
            branches, flows, tallies = zip(*(result for _, result in chunks), strict=True)
            arrays += branches
            cutflows += flows
            by_source.append(reduce(add, tallies))
    distance = _review(predictor, sources, reduce(add, cutflows), by_source)
    return ak.Array(ak.concatenate(arrays), attrs={"distance": distance and distance.summary()})


def write_predictions(
    inputs: Inputs,
    model: ModelLike,
    output: PathLike,
    config: Config | None = None,
    *,
    alternatives: ModelLike | Sequence[ModelLike] = (),
    allow_mismatch: bool = False,
    copy: bool = False,
    force: bool = False,
    runner: Runner = DEFAULT_RUNNER,
) -> Friends:
    """Apply a model, and write its predictions as a friend tree in bounded memory.

    Parameters
    ----------
    inputs, model, config, alternatives, allow_mismatch, runner
        As for `predict`.
    output
        A ROOT file or, for several inputs, a folder that gets one file for each.
    copy
        Whether to write a copy of the input's tree with the new branches, instead of a friend.
    force
        Whether to replace outputs that exist.

    Returns
    -------
    Friends
        It has the `paths`, the counts `entries`, `skipped`, `pairs` and `out_of_range`, and the
        inputs' `distance` from the training events.

    Raises
    ------
    InputError
        As for `predict`, and if an input cannot be copied whole or an output cannot be written.
    """
    others = as_models(alternatives)
    predictor = Predictor(model, config, others, allow_mismatch=allow_mismatch)
    sources = open_for_model(inputs, predictor.analysis, predictor.matcher.need, config, runner)
    if copy:
        for source in sources:
            check_copyable(source.origin)
    paths = friend_outputs([source.origin for source in sources], output)
    with staged(paths, force=force, inputs=files_read(sources, config, model, *others)) as drafts:
        friends, cutflow, tallies, _ = write_friends(
            sources, predictor, drafts, runner, len, copy=copy
        )
        return replace(friends, distance=_review(predictor, sources, cutflow, tallies))


def write_friends[Extra](
    sources: Sequence[Source],
    predictor: Predictor,
    drafts: dict[Path, Path],
    runner: Runner,
    also_sum: Callable[[Pairs], Extra],
    *,
    copy: bool = False,
) -> tuple[Friends, CutFlow, list[Tallies], Extra]:
    """Write a draft per source, and give its tallies. `also_sum` lets a stage share the pass."""

    def process(events: Events) -> tuple[ak.Array, Tallies, tuple[CutFlow, int, Extra]]:
        branches, pairs, cutflow, tallies = predictor(events)
        outside = len(pairs) - int(ak.sum(branches.inRange))
        return branches, tallies, (cutflow, outside, also_sum(pairs))

    total = None
    by_source: dict[int, Tallies] = {}

    def keep_totals(results: Iterator[tuple[int, Any]]) -> Iterator[ak.Array]:
        nonlocal total
        for position, (branches, tallies, sums) in results:
            total = sums if total is None else add(total, sums)
            earlier = by_source.get(position)
            by_source[position] = earlier + tallies if earlier else tallies
            yield branches

    with runner.map(process, sources, "Predicting") as results:
        groups = groupby(results, itemgetter(0))
        for (position, chunks), draft in zip(groups, drafts.values(), strict=True):
            origin = sources[position].origin
            # The macros take the first input in this record for the friend's own.
            record = json_text({"provenance": Provenance.now([origin])} | predictor.record)
            (write_copy if copy else write_friend)(draft, origin, keep_totals(chunks), record)
    assert total is not None  # every source has a chunk
    cutflow, out_of_range, extra = total
    counts = cutflow.entries, cutflow.skipped, cutflow.pairs.count, out_of_range
    return Friends(list(drafts), *counts), cutflow, list(by_source.values()), extra


def _review(
    predictor: Predictor, sources: Sequence[Source], cutflow: CutFlow, tallies: Sequence[Tallies]
) -> Distance | None:
    """Faults of the input come first, since a wrong unit would also show as a distance."""
    origins = [source.origin for source in sources]
    review(cutflow, Provenance.now(origins))
    return predictor.matcher.finish(origins, tallies)
