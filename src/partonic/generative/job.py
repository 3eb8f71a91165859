"""Trains a generative model, checks it on held-out events, and writes both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from partonic.analysis.loading import Config, files_of
from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.events.provenance import Provenance
from partonic.generative.checkpoints import Checkpoints
from partonic.generative.figures import learned_figures, write_learned_figures
from partonic.generative.fitting import Fitter
from partonic.generative.levels import BothLevels
from partonic.generative.matched_rows import Level, MatchedInputs
from partonic.generative.model import GenerativeModel, given_measures, probes_of
from partonic.generative.reading import Reading, Wanted, plan_levels, plan_reading
from partonic.generative.report import Report, assess, negative_part
from partonic.generative.rows import read_sample
from partonic.generative.sample import Sample
from partonic.generative.settings import LearnSettings, Task, random_stream
from partonic.generative.training import Trainer
from partonic.parallel.progress import progress_bar
from partonic.parallel.runner import Runner
from partonic.pipeline.passes import files_read
from partonic.plots.files import figure_paths
from partonic.read.inputs import Inputs
from partonic.write.json_text import json_text
from partonic.write.outputs import PathLike, staged

LEAST_TRAINING_EVENTS = 100
LEAST_HELD_OUT_EVENTS = 20


@dataclass(frozen=True)
class Learned:
    model: GenerativeModel
    report: Report
    rows: int
    """Those that it was trained on."""
    total_error: float
    paths: tuple[Path, ...]

    def summary(self) -> dict[str, Any]:
        sides = self.model.provenance, self.model.subtracted
        return {
            "task": self.model.task,
            "method": self.model.settings.method,
            "rows": self.rows,
            "sum_weights": self.model.total,
            "sum_weights_error": self.total_error,
            "normalisation": "; minus ".join(side.normalisation for side in sides if side),
            **self.report.summary(),
            "outputs": [str(path) for path in self.paths],
        }


class LearningJob:
    def __init__(
        self,
        task: Task,
        wanted: Wanted,
        given: Wanted | None,
        config: Config | None,
        settings: LearnSettings,
        runner: Runner,
        truth: Config | None = None,
    ) -> None:
        self.task, self.config, self.settings, self.runner = task, config, settings, runner
        self.truth: Reading | None = None
        if given is None or truth is None:
            self.reading, self.space, self.given = plan_reading(wanted, given, config)
        else:
            planned = plan_levels(wanted, given, config, truth)
            self.reading, self.truth, self.space, self.given = planned
        self.truth_files = files_of(truth)
        if settings.method == "flow" and (overlap := self.space.overlap):
            raise InputError(
                f"the resonances {' and '.join(overlap)} share a particle, but neither decays "
                "into the other. Drop one of them, or use the GAN"
            )

    def run(
        self,
        inputs: Inputs,
        output: PathLike | None,
        *,
        minus: Inputs | None = None,
        data: Inputs | None = None,
        force: bool,
    ) -> Learned:
        reading, values, given = self.reading, self.space.names, self.given.names
        levels = self._open_levels(inputs)
        sources = levels.sources if levels else reading.open(inputs, [*values, *given])
        subtracted = [] if minus is None else reading.open(minus, values)
        for_data, measured = (reading, ()) if data is None else self._open_data(data)
        provenance = Provenance.now(source.origin for source in sources)
        other = Provenance.now(source.origin for source in subtracted) if subtracted else None
        if other and (
            other.weighted != provenance.weighted or reading.analysis.input.cross_section
        ):
            raise InputError(
                f"{provenance.name} and {other.name}: only one sample has weights, or both are "
                "scaled to one cross_section. Give each a weight that sums to its own"
            )
        paths, checkpoints = [], Checkpoints()
        if output is not None:
            path = Path(output)
            folder = path.parent / f"{path.stem}_report"
            figures = learned_figures(len(values) + len(given), is_unfolding=bool(given))
            paths = [path, folder / "report.json", *figure_paths(folder, figures)]
            checkpoints = Checkpoints(path.parent / f"{path.stem}_checkpoints")
        protected = files_read([*sources, *subtracted, *measured], self.config, *self.truth_files)
        with staged(paths, force=force, inputs=protected) as drafts:
            both = levels.read() if levels else None
            sample = (
                both.matched if both else read_sample(sources, reading, values, given, self.runner)
            )
            if subtracted:
                second = read_sample(subtracted, reading, values, given, self.runner)
                sample += second.weighted(-second.weight)
            target = read_sample(measured, for_data, (), given, self.runner) if measured else None
            if target is not None and (target.signed or not len(target)):
                raise InputError(
                    f"{measured[0].origin.name}: reweighting needs data with events, and no "
                    "negative weights. Give such data, or none"
                )
            with threadpool_limits(self.runner.workers):
                model, report, rows = self._learn(
                    sample, both, target, provenance, other, checkpoints
                )
            learned = Learned(model, report, rows, sample.total[1], tuple(paths))
            if paths:
                model.write(drafts[path])
                drafts[paths[1]].write_text(json_text(learned.summary()), encoding="utf-8")
                write_learned_figures(report, figures, folder, drafts)
        checkpoints.clear()
        model.warn_of_failures("the model")
        return learned

    def _open_levels(self, inputs: Inputs) -> MatchedInputs | None:
        if not self.truth:
            return None
        levels = Level(self.reading, self.given.names), Level(self.truth, self.space.names)
        return MatchedInputs(inputs, *levels, self.settings.match_radius, self.runner)

    def _open_data(self, data: Inputs) -> tuple[Reading, Sequence[Source]]:
        reading = self.reading.without(() if self.truth else self.space.names)
        if not self.truth:
            return reading, reading.open(data, self.given.names)
        side = Level(reading, self.given.names).reader(self.runner).open_data(data)
        return reading.model_copy(update={"analysis": side.analysis}), side.sources

    def _learn(
        self,
        sample: Sample,
        both: BothLevels | None,
        data: Sample | None,
        provenance: Provenance,
        subtracted: Provenance | None,
        checkpoints: Checkpoints,
    ) -> tuple[GenerativeModel, Report, int]:
        settings, random = self.settings, random_stream(self.settings.seed, "learn")
        parts = both.split(settings.holdout, random) if both else None
        training, held_out = (
            [part.matched for part in parts] if parts else sample.split(settings.holdout, random)
        )
        self._check(sample, training, held_out, provenance.name)
        for part in parts or ():
            _check_totals(part, provenance.name)
        bar = progress_bar(shown=self.runner.progress)
        fitter = Fitter(
            self.task, self.space, self.given, Trainer(settings, random, checkpoints, bar)
        )
        with bar:
            signs = fitter.signs(training)
            if parts:
                parts = parts if data is None else fitter.levels_towards(data, *parts, signs)
                ensemble = fitter.corrected_ensemble(parts[0], signs, settings.ensemble)
                held_out = parts[1].matched
            else:
                if data is not None:
                    training, held_out = fitter.towards(data, training, held_out, signs)
                ensemble = fitter.ensemble(training, signs, settings.ensemble)
        negative = None
        if signs:
            negative = negative_part(self.space, held_out, fitter.net_share(signs, held_out))
        report = assess(ensemble, held_out, negative, random, parts[1] if parts else None)
        measures = given_measures(self.given, (parts[0].detected if parts else training).given)
        model = GenerativeModel(
            task=self.task,
            settings=settings,
            reading=self.reading,
            provenance=provenance,
            subtracted=subtracted,
            total=sample.total[0],
            failures=tuple(report.failures),
            given_ranges=np.stack([measures.min(axis=0), measures.max(axis=0)]),
            ensemble=ensemble,
            probes=probes_of(ensemble),
            truth=self.truth,
            prior=fitter.prior_response(ensemble, parts[0]) if parts else None,
        )
        return model, report, len(training)

    def _check(self, sample: Sample, training: Sample, held_out: Sample, name: str) -> None:
        total, error = sample.total
        if len(sample) and total <= 0:
            raise InputError(
                f"{name}: the weights sum to {total:.4g} ± {error:.2g}, and positive events need "
                "a positive total. Check the weights, and which sample is subtracted"
            )
        for part, least, role in (
            (training, LEAST_TRAINING_EVENTS, "train on"),
            (held_out, LEAST_HELD_OUT_EVENTS, "hold out"),
        ):
            effective = part.effective_events if part.total[0] > 0 else 0
            if effective < least:
                raise InputError(
                    f"{name}: leaves {effective:.0f} effective events, (Σw)² / Σw², to {role}, and "
                    f"{least} are needed. Give more events"
                )
        if self.task == "unfolding" and training.effective_rows < LEAST_TRAINING_EVENTS:
            raise InputError(
                f"{name}: its weights cancel to {total / np.abs(sample.weight).sum():.2g} of Σ|w| "
                "between rows that differ, as a fixed-order calculation's do, so no probabilities "
                "of the truth can be learned from them. Train on showered events, such as "
                "generate:pythia. For the mean truth of a calculation, use 'partonic run'"
            )
        if self.task == "difference" and not training.signed:
            raise InputError(
                f"{name}: has no negative weights. Give a sample to subtract, or use learn events"
            )
        for what, rows in (("columns", training.values), ("given columns", training.given)):
            if rows.size and not np.ptp(rows, axis=0).any():
                raise InputError(f"{name}: the {what} never change. Name others")


def _check_totals(rows: BothLevels, name: str) -> None:
    for level, pairs in (("detector", rows.detected), ("particle", rows.true)):
        if pairs.weight.sum() <= 0:
            raise InputError(
                f"{name}: its weights at {level} level have no positive sum, in the training or "
                "the held-out events. Check the weights, or give more events"
            )
