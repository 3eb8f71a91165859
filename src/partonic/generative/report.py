"""A model beside held-out events, and the verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from partonic.generative.closure import TotalClosure, corrected
from partonic.generative.decays import to_coordinates
from partonic.generative.levels import BothLevels
from partonic.generative.measures import (
    Column,
    ComparedSpectra,
    Map,
    classifier_auc,
    correlation_maps,
)
from partonic.generative.model import Committee
from partonic.generative.posteriors import STATED_LEVELS, Posterior
from partonic.generative.sample import Sample, quantiles
from partonic.generative.space import Space
from partonic.numeric import Floats

MOST_ROWS = 200_000
GENERATED_PER_ROW = 30
POSTERIOR_ROWS = 10_000
POSTERIOR_DRAWS = 49

# A model fails where it is beyond one of these by more than chance allows.
WORST_AUC = 0.6
WORST_TRIANGULAR = 0.005
WORST_WIDTH = 0.2
WORST_COVERAGE = 0.05
WORST_NEGATIVE = 0.01
WORST_TOTAL = 0.02
WORST_UNSEEN = 0.01
STANDARD_ERRORS = 3
# A check decides nothing if chance alone would excuse a fault as gross as this.
GROSS_AUC = 0.7
GROSS_TRIANGULAR = 0.05
GROSS_WIDTH = 0.4
GROSS_COVERAGE = 0.1
GROSS_NEGATIVE = 0.1
GROSS_TOTAL = 0.2
GROSS_UNSEEN = 0.1
# Classifiers take each row by itself, and with fewer effective ones they find no fault.
LEAST_CLASSIFIED_ROWS = 75
MOST_NAMED_CHECKS = 3


class Check(NamedTuple):
    """Each comparison is written so that a NaN does not pass."""

    name: str
    fault: float
    """How far the model is from the truth."""
    allowed: float
    """The limit, or what chance explains if that is more."""
    gross: float
    finding: str
    """What is wrong if it fails."""

    @property
    def fails(self) -> bool:
        return self.fault > self.allowed

    @property
    def passes(self) -> bool:
        return self.fault <= self.allowed <= self.gross


def _allowed(limit: float, error: float) -> float:
    return float(np.maximum(limit, STANDARD_ERRORS * error))


class Negative(NamedTuple):
    """The held-out weight where the training events' sum is negative, as a share of the total."""

    share: float
    error: float
    region: dict[str, list[float]]
    """Per observable, the range that holds 90% of those rows."""


@dataclass(frozen=True, eq=False)
class Report:
    rows: int
    effective_events: float
    effective_rows: float
    spectra: dict[str, ComparedSpectra]
    maps: list[Map]
    auc: float
    auc_error: float
    posteriors: dict[str, Posterior]
    negative: Negative | None
    closure: TotalClosure | None = None
    """With it, the `spectra` are the corrected ones, as shares of the whole truth."""

    @property
    def triangular(self) -> float:
        """The mean over the spectra."""
        return float(np.mean([spectrum.triangular for spectrum in self.spectra.values()]))

    @property
    def failures(self) -> list[str]:
        """Why the model did not pass: the faults that were found, and the undecided checks."""
        found = [check.finding for check in self._checks() if check.fails]
        if names := self.undecided:
            more = len(names) - MOST_NAMED_CHECKS
            listed = ", ".join(names[:MOST_NAMED_CHECKS]) + (more > 0) * f" and {more} more"
            cure = "Give more events, or a larger --holdout"
            if self.effective_rows < self.effective_events / 100:
                cure = (
                    "The weights cancel too finely, so leave out, or cut on, a column that "
                    "resolves a singular limit"
                )
            found.append(f"the held-out events are too few to check {listed}. {cure}")
        return found

    @property
    def undecided(self) -> list[str]:
        """The checks that found no fault, but could not have found even a gross one."""
        return [check.name for check in self._checks() if not (check.fails or check.passes)]

    def _checks(self) -> Iterator[Check]:
        can_classify = self.effective_rows >= LEAST_CLASSIFIED_ROWS
        if self.closure:
            unseen, error = self.closure.unseen
            yield Check(
                "the unseen truth",
                unseen,
                _allowed(WORST_UNSEEN, error),
                GROSS_UNSEEN,
                f"{unseen:.1%} of the truth lies where the efficiency is below "
                f"{self.closure.least_efficiency:.2g}, and comes out too low. Narrow the truth's "
                "cuts to what the detector sees",
            )
            total, error = self.closure.total
            yield Check(
                "the corrected total",
                abs(total - 1),
                _allowed(WORST_TOTAL, error),
                GROSS_TOTAL,
                f"the corrected total is {total:.3f} of the true one",
            )
        if self.negative:
            share, error, _ = self.negative
            yield Check(
                "the negative part",
                -share,
                _allowed(WORST_NEGATIVE, error),
                GROSS_NEGATIVE if can_classify else 0,
                f"{-share:.1%} of the total is negative, which no positive events can show",
            )
        yield Check(
            "the AUC",
            abs(self.auc - 0.5),
            _allowed(WORST_AUC - 0.5, self.auc_error),
            GROSS_AUC - 0.5 if can_classify else 0,
            f"a classifier tells its events from true ones, with an AUC of {self.auc:.2f}",
        )
        for name, spectrum in self.spectra.items():
            yield Check(
                f"the spectrum of {name}",
                spectrum.triangular,
                WORST_TRIANGULAR + 2 * spectrum.noise,
                GROSS_TRIANGULAR,
                f"{name} has a triangular distance of {spectrum.triangular:.2g}",
            )
            if spectrum.is_peak:
                true, width = spectrum.widths
                # A mass without a width still has its rounding.
                unit = true + 1e-6 * spectrum.medians[0] / WORST_WIDTH
                yield Check(
                    f"the peak in {name}",
                    abs(width - true) / (unit or 1),
                    # A Breit-Wigner's interquartile range has a relative error of π / (2 √n).
                    _allowed(WORST_WIDTH, np.pi / 2 / self.effective_events**0.5),
                    GROSS_WIDTH,
                    f"the peak in {name} is {width:.3g} wide, and should be {true:.3g}",
                )
        for name, posterior in self.posteriors.items():
            for level in STATED_LEVELS:
                covered, error = posterior.at(level)
                yield Check(
                    f"the {level:.0%} interval of {name}",
                    abs(covered - level),
                    _allowed(WORST_COVERAGE, error),
                    GROSS_COVERAGE,
                    f"the {level:.0%} interval of {name} covers {covered:.0%}",
                )

    def summary(self) -> dict[str, Any]:
        return {
            "held_out": self.rows,
            "failures": self.failures,
            "undecided": self.undecided,
            "auc": self.auc,
            "auc_error": self.auc_error,
            "triangular": self.triangular,
            "spectra": {name: item.summary() for name, item in self.spectra.items()},
            "correlations": [
                {"of": item.names, "truth": item.correlations[0], "model": item.correlations[1]}
                for item in self.maps
            ],
            "posteriors": {name: item.summary() for name, item in self.posteriors.items()},
            "negative": self.negative and self.negative._asdict(),
            **({"closure": self.closure.summary()} if self.closure else {}),
        }


def assess(
    ensemble: Committee,
    truth: Sample,
    negative: Negative | None,
    random: np.random.Generator,
    levels: BothLevels | None = None,
) -> Report:
    """With `levels`, `truth` has their matched pairs, on which the posteriors are checked."""
    space, given, truth = ensemble.space, ensemble.given, truth.at_most(MOST_ROWS, random)
    per_row = min(GENERATED_PER_ROW, -(-MOST_ROWS // len(truth)))
    model, posteriors = _generated(ensemble, truth, per_row, random), {}
    if given.names:
        posteriors = _posteriors(ensemble, truth.at_most(POSTERIOR_ROWS, random), random)
    closure = None
    if levels is None:
        spectra = _spectra(
            ensemble, truth, model, lambda one, stream: _generated(one, truth, per_row, stream)
        )
    else:
        levels = levels.at_most(MOST_ROWS, random)
        detected = levels.detected
        result = corrected(ensemble, detected, per_row, random)
        closure = TotalClosure.check(ensemble, levels, result)
        spectra = _spectra(
            ensemble,
            levels.true,
            result,
            lambda one, stream: corrected(one, detected, per_row, stream),
        )
    true, generated = (_columns(space, item, item.values) for item in (truth, model))
    true_given, generated_given = (
        {f"given {k}" if k in true else k: v for k, v in _columns(given, item, item.given).items()}
        for item in (truth, model)
    )
    maps = correlation_maps(true | true_given, generated | generated_given, len(true))
    # One row for each true one, or the trees could tell the samples by their repeated conditions.
    auc = _auc(space, given, truth, model[::per_row] if given.names else model[: len(truth)])
    sizes = len(truth), truth.effective_events, truth.effective_rows
    return Report(*sizes, spectra, maps, *auc, posteriors, negative, closure)


def _spectra(
    ensemble: Committee,
    truth: Sample,
    model: Sample,
    draw: Callable[[Committee, np.random.Generator], Sample],
) -> dict[str, ComparedSpectra]:
    """A model that predicts the total keeps it. `draw` gives a member's rows."""
    space, size = ensemble.space, len(ensemble.members)
    total = truth.weight.sum() if ensemble.corrections else None
    # The members share their random numbers, so that they differ by their training alone.
    alone = (draw(ensemble.alone(k), np.random.default_rng(0)) for k in range(size) if size > 1)
    true, generated, *members = (
        _columns(space, item, item.values, total) for item in (truth, model, *alone)
    )
    peaks = {f"{name}_mass" for name in space.resonances}
    return {
        name: ComparedSpectra.compare(
            true[name],
            generated[name],
            [item[name] for item in members],
            is_peak=name in peaks,
            is_paired=bool(ensemble.given.names),
        )
        for name in true
    }


def _generated(
    ensemble: Committee, truth: Sample, per_row: int, random: np.random.Generator
) -> Sample:
    if ensemble.given.names:
        return truth.repeated(per_row, ensemble.unfolded(truth.given, per_row, random))
    rows = per_row * len(truth)
    values = np.concatenate([chunk.values for chunk in ensemble.events(rows, random)])
    return Sample(values, np.empty((rows, 0)), np.ones(rows), np.arange(rows))


def negative_part(space: Space, held_out: Sample, net_share: Floats) -> Negative:
    part, total = held_out[net_share < 0], held_out.total[0]
    if not len(part):
        return Negative(0.0, 0.0, {})
    size, levels = np.abs(part.weight), np.array([0.05, 0.95])
    region = {
        k: quantiles(v, size, levels).tolist() for k, v in space.observables(part.values).items()
    }
    return Negative(part.total[0] / total, part.total[1] / total, region)


def _columns(
    space: Space, sample: Sample, rows: Floats, total: float | None = None
) -> dict[str, Column]:
    weight = sample.weight / (total or sample.weight.sum())
    return {k: Column(v, weight, sample.event) for k, v in space.observables(rows).items()}


def _posteriors(
    ensemble: Committee, truth: Sample, random: np.random.Generator
) -> dict[str, Posterior]:
    drawn = ensemble.space.observables(ensemble.unfolded(truth.given, POSTERIOR_DRAWS, random))
    return {
        name: Posterior.check(column, drawn[name].reshape(len(truth), -1), random)
        for name, column in _columns(ensemble.space, truth, truth.values).items()
    }


def _auc(space: Space, given: Space, truth: Sample, model: Sample) -> tuple[float, float]:
    """The trees see every observable, and the decay coordinates, which show broken constraints."""
    both = truth + model
    columns = []
    for side, rows in ((space, both.values), (given, both.given)):
        columns += [
            *side.observables(rows).values(),
            *to_coordinates(side, rows).T[len(side.columns) :],
        ]
    features = np.split(np.transpose(columns), [len(truth)])
    one, other = (
        Sample(values, item.given, item.weight, item.event)
        for values, item in zip(features, (truth, model), strict=True)
    )
    return classifier_auc(one, other)
