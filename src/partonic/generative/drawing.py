"""Opens a generative model with its data, and makes the rows of its draws chunk by chunk."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import awkward as ak
import numpy as np

from partonic.analysis.loading import Config
from partonic.errors import InputError, require_extra, whole_number
from partonic.events.layout import Source
from partonic.events.provenance import Provenance
from partonic.generative.matched_rows import Level
from partonic.generative.prior import UnfoldedRows
from partonic.generative.reading import MEASURED, PRIOR_GROUP
from partonic.generative.sample import Draws, Sample
from partonic.generative.settings import random_stream
from partonic.numeric import MAX_SEED, Bools, Floats
from partonic.parallel.runner import Runner
from partonic.parallel.threads import thread_pool
from partonic.pipeline.select import Selected, selected
from partonic.read.drawn import FORMAT_VERSION, DrawRecord, Learning
from partonic.read.inputs import Inputs
from partonic.read.need import Need
from partonic.write.friend import pair_lists
from partonic.write.outputs import PathLike, Written

if TYPE_CHECKING:
    from partonic.generative.model import GenerativeModel

log = logging.getLogger(__name__)

type GenerativeLike = GenerativeModel | PathLike

MAX_EVENTS = 10**10
MAX_DRAWS = 10_000
FURTHER_DRAWS = 3
SELECTING_TABLES = ("objects", "cuts")
QUANTILES = {"q025": 0.025, "q16": 0.16, "q50": 0.5, "q84": 0.84, "q975": 0.975}


@dataclass(frozen=True)
class Drawn(Written):
    """What `write_sample` or `write_quantiles` wrote."""

    rows: int
    out_of_range: int
    """The measured rows beyond what training covered."""
    failures: tuple[str, ...]


def load_generative(path: PathLike) -> "GenerativeModel":
    """Open a generative model's file. It holds only data, so loading it runs no code.

    Parameters
    ----------
    path
        A file that a `learn_` function wrote.

    Returns
    -------
    GenerativeModel
        A model for `sample`. Its `failures` say which checks it did not pass.

    Raises
    ------
    InputError
        If the extra `generative` is missing, or the file holds no generative model, is damaged or
        edited, or has a newer format.
    """
    require_extra("generative", "a generative model")
    from partonic.generative.model import read_generative

    return read_generative(path)


class MeasuredChunk(NamedTuple):
    chunk: Selected
    given: Floats
    in_range: Bools


class Drawing:
    def __init__(
        self,
        model: GenerativeLike,
        data: Inputs | None,
        config: Config | None,
        seed: int,
        runner: Runner,
        need: Need = Need.WEIGHTS,
        *,
        allow_failed: bool,
    ) -> None:
        if isinstance(model, str | os.PathLike):
            self.model, self.name = load_generative(model), os.fspath(model)
        elif hasattr(model, "ensemble"):
            self.model, self.name = model, "the model"
        else:
            raise InputError(
                f"expected a model from learn, or its file, not {type(model).__name__}"
            )
        self.space, self.given = self.model.ensemble.space, self.model.ensemble.given.names
        if self.given and data is None:
            raise InputError(f"{self.name}: is an unfolding. Give the data to unfold")
        if not self.given and (data is not None or config is not None):
            raise InputError(f"{self.name}: is no unfolding, and reads nothing. Give only -n")
        self.seed, self.runner = whole_number("seed", seed, 0, MAX_SEED), runner
        self.random, self.counts = random_stream(self.seed, "sample"), Counter[str]()
        self.sources: list[Source] = []
        if data is not None:
            # This loads scikit-learn, for which new events need not wait.
            from partonic.pipeline.models import analysis_for, explaining_names

            reading = self.model.reading.without(() if self.model.truth else self.space.names)
            self.analysis = analysis_for(reading, config, self.given)
            reading = reading.model_copy(update={"analysis": self.analysis})
            with explaining_names(config):
                if self.model.truth and need.is_summed:
                    self._check_selection()
                    side = Level(reading, self.given).reader(runner).open_data(data)
                    self.sources, self.analysis = list(side.sources), side.analysis
                else:
                    self.sources = reading.open(data, self.given, need)
        if self.model.failures and not allow_failed:
            raise InputError(
                f"{self.name} {self.model.verdict}. Learn it again with more events or --steps, "
                "or with the flow. To draw from it as it is, add --allow-failed"
            )
        self.model.warn_of_failures(self.name)

    def _check_selection(self) -> None:
        differing = self.analysis.differences(self.model.reading.analysis)
        if tables := [table for table in differing if table in SELECTING_TABLES]:
            raise InputError(
                f"{self.name}: its efficiency holds only for the selection that it was trained "
                f"with, and -c changes the {' and '.join(tables)}. Give -c only an [input] table, "
                "and cut on the drawn rows instead"
            )

    def record(self, sources: Sequence[Source]) -> dict[str, Any]:
        model = self.model.model_dump(include=set(Learning.model_fields))
        provenance = Provenance.now(source.origin for source in sources)
        return {"provenance": provenance, "seed": self.seed, "model": model}

    def sample_record(self) -> str:
        """With what `plot` needs to read the rows, once they are drawn."""
        analysis = self.analysis if self.sources else self.model.reading.analysis
        record = self.record(self.sources)
        if self.model.truth:
            analysis, record["variations"] = self.model.truth.analysis, [PRIOR_GROUP]
        return DrawRecord(
            **record,
            format_version=FORMAT_VERSION,
            rows=self.counts["rows"],
            analysis=analysis if self.model.reading.selects else None,
            resonances=self.space.resonances,
        ).model_dump_json(indent=2)

    def drawn(self, paths: list[Path]) -> Drawn:
        return Drawn(paths, self.counts["rows"], self.counts["outside"], self.model.failures)

    def chunks(self) -> Iterator[MeasuredChunk]:
        for chunk in selected(self.sources, self.analysis, self.runner, "Unfolding"):
            given = self.model.reading.table(chunk.pairs, self.given)
            in_range = self.model.in_range(given)
            self.counts["measured"] += len(given)
            self.counts["outside"] += int(np.sum(~in_range))
            yield MeasuredChunk(chunk, given, in_range)
        if self.counts["outside"] > 0.01 * self.counts["measured"]:
            log.warning(
                f"{self.sources[0].origin.name}: {self.counts['outside']:,} of "
                f"{self.counts['measured']:,} rows lie outside the range of the training, where "
                "the model knows nothing. Check the units and the cuts"
            )

    def rows(self, events: float | None, draws: int) -> Iterator[ak.Array]:
        if (events is None) != bool(self.given) or (draws != 1 and not self.given):
            needs = "--draws for each row, not -n" if self.given else "-n, and no --draws"
            raise InputError(f"{self.name}: takes {needs}")
        if events is None:
            chunks = self._unfolded(whole_number("draws", draws, 1, MAX_DRAWS))
        else:
            chunks = self._generated(whole_number("the number of events", events, 1, MAX_EVENTS))
        for drawn, others in chunks:
            self.counts["rows"] += len(drawn.values)
            if self.model.ensemble.members[1:]:
                others["member"] = drawn.member.astype(np.int32)
            columns = self.space.branches(drawn.values) | others
            yield ak.zip({name: np.ascontiguousarray(item) for name, item in columns.items()})

    def _generated(self, events: int) -> Iterator[tuple[Draws, dict[str, Any]]]:
        with thread_pool(self.runner.cores) as pool:
            # Enough chunks ahead to keep the threads busy while a basket is written.
            mapper = partial(pool.map, buffersize=self.runner.cores + 4)
            for drawn in self.model.ensemble.events(events, self.random, mapper):
                yield drawn, {"weight": np.full(len(drawn.values), self.model.total / events)}

    def _unfolded(self, draws: int) -> Iterator[tuple[Draws, dict[str, Any]]]:
        names = [MEASURED + name for name in self.given] if self.model.truth else self.given
        correct = self._corrector()
        for (*_, pairs), given, _ in self.chunks():
            columns: dict[str, Any] = dict(zip(names, given.T, strict=True))
            columns |= {"weight": pairs.weight / draws, "event": pairs.event, "entry": pairs.entry}
            for rows, drawn in self.model.ensemble.unfold(given, draws, self.random):
                others = {name: item[rows].repeat(draws) for name, item in columns.items()}
                if correct:
                    others |= correct(given[rows], drawn, others["weight"])
                yield drawn, others

    def _corrector(self) -> Callable[[Floats, Draws, Floats], dict[str, Floats]] | None:
        """It takes a pass of its own, since the prior's variation depends on all of the data."""
        ensemble, prior = self.model.ensemble, self.model.prior
        if not prior:
            return None
        random = random_stream(self.seed, "prior")

        def unfolded() -> Iterator[UnfoldedRows]:
            for *_, pairs in selected(self.sources, self.analysis, self.runner, "Comparing"):
                given = self.model.reading.table(pairs, self.given)
                measured = Sample(given[:, :0], given, pairs.weight, pairs.event)
                yield from ensemble.without_fakes(measured, random)

        change = prior.change(self.space, unfolded())

        def correct(given: Floats, drawn: Draws, weight: Floats) -> dict[str, Floats]:
            draws = len(weight) // max(len(given), 1)
            purity, efficiency = ensemble.shares(given.repeat(draws, axis=0), drawn)
            weight = weight * purity / efficiency
            further = ensemble.unfolded(given, FURTHER_DRAWS, random)
            varied = weight * change.factors(drawn.values, further, len(given))
            columns = {"weight": weight, "purity": purity, "efficiency": efficiency}
            return columns | {PRIOR_GROUP.members[0]: varied}

        return correct

    def quantiles(self, measured: MeasuredChunk, draws: int) -> ak.Array:
        (_, entries, pairs), given, in_range = measured
        parts: dict[str, list[Floats]] = {}
        for _, drawn in self.model.ensemble.unfold(given, draws, self.random):
            for name, values in self.space.observables(drawn.values).items():
                # With Weibull's rule, an interval covers what it says for any number of draws.
                levels = np.quantile(
                    values.reshape(-1, draws), list(QUANTILES.values()), axis=1, method="weibull"
                )
                for label, level in zip(QUANTILES, levels, strict=True):
                    parts.setdefault(f"{name}_{label}", []).append(level)
        columns = [(name, np.concatenate(items)) for name, items in parts.items()]
        if self.model.truth:
            columns.append(("purity", self.model.ensemble.purity(given)))
        self.counts["rows"] += len(pairs)
        entry = pairs.entry - entries.start
        return pair_lists([*columns, ("inRange", in_range)], pairs.indices, entry, len(entries))
