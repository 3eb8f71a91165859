"""The passes of one measurement, from its opened inputs to its result."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partonic.analysis.loading import load_analysis
from partonic.errors import InputError
from partonic.events.layout import Source
from partonic.events.provenance import Provenance
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.histograms.sums import shape_with_flow
from partonic.histograms.variables import as_variable
from partonic.measure.backgrounds import Purity, SimulatedBackground, check_share
from partonic.measure.checks import reviewed
from partonic.measure.correction import correct
from partonic.measure.estimates import (
    OWN_SOURCES,
    Estimate,
    ScaledBackground,
    per_luminosity,
    without_backgrounds,
)
from partonic.measure.matching import shared_objects, variables_of
from partonic.measure.measurement import Measurement
from partonic.measure.observed import Counted, DataCounter, Subtraction, subtract
from partonic.measure.reading import (
    LacksTriggers,
    Reader,
    of_generator,
    open_levels,
    triggers_with,
    weights_of_generator,
)
from partonic.measure.response import CellLayout
from partonic.measure.settings import UnfoldSettings
from partonic.measure.simulation import ResponseFiller, Simulated, fill_response
from partonic.measure.two_selections import Side, of_same_sample
from partonic.pipeline.spectrum_filling import Binner
from partonic.pipeline.triggers import warn_of_skim
from partonic.read.inputs import Inputs

log = logging.getLogger(__name__)

MAX_BINS = 500


@dataclass(frozen=True)
class Exposure:
    """What the corrected counts are divided by."""

    luminosity: float | None
    error: float
    per_trigger: bool

    def __post_init__(self) -> None:
        check_share("the luminosity's error", self.error)
        if self.luminosity is not None and not 0 < self.luminosity < math.inf:
            raise InputError(f"the luminosity must be positive, not {self.luminosity}")
        if self.error and not self.luminosity:
            raise InputError("the luminosity's error needs a luminosity")

    def spectrum(self, estimate: Estimate, layout: CellLayout, unit: str) -> Spectrum:
        if self.per_trigger:
            return estimate.spectrum(layout, PER_TRIGGER)
        if self.luminosity:
            return per_luminosity(estimate, self.luminosity, self.error).spectrum(layout, "pb")
        return estimate.spectrum(layout, unit)


class MeasuringJob:
    """Making one opens and checks all inputs, before any is read."""

    def __init__(
        self,
        detector: Reader,
        truth: Reader,
        exposure: Exposure,
        settings: UnfoldSettings,
        *,
        data: Inputs,
        simulation: Inputs,
        alternative: Inputs | None,
        backgrounds: Sequence[SimulatedBackground],
        purity: Purity | None,
    ) -> None:
        self._detector, self._truth, self._purity = detector, truth, purity
        self._exposure, self._settings, self._runner = exposure, settings, detector.runner
        self._layout = CellLayout(tuple(axis for _, axis in truth.request))
        if self._layout.trigger > MAX_BINS:
            raise InputError(f"a measurement has at most {MAX_BINS} bins, counting the flow bins")
        for name in detector.analysis.variations.keys() & OWN_SOURCES:
            raise InputError(f"a measurement has its own source {name!r}. Rename that variation")
        self._objects = shared_objects(detector.analysis, truth.analysis)
        levels = [replace(r, further=tuple(variables_of(self._objects))) for r in (detector, truth)]
        self._simulation = open_levels(simulation, *levels, varied=True)
        self._alternative: list[Side] = []
        if alternative is not None:
            others = (reader.for_others() for reader in levels)
            self._alternative = open_levels(alternative, *others, varied=False)
        self._data, self._counter = self._open_data(data)
        self._backgrounds = [(item, detector.open_background(item.inputs)) for item in backgrounds]
        self._check_units()

    @property
    def sources(self) -> list[Source]:
        sides = [*self._simulation, *self._alternative, *self._data]
        sides += [side for _, side in self._backgrounds]
        return [source for side in sides for source in side.sources]

    def run(self) -> Measurement:
        layout, exposure = self._layout, self._exposure
        data = self._counter.count(self._data, self._runner, "Data")
        if not data.cutflow.pairs.count:
            raise InputError(f"{data.provenance.name}: no pairs: {data.cutflow.why_empty()}")
        if self._data[0].triggers:
            warn_of_skim(data.provenance.name, data.cutflow, self._detector.analysis)
        simulated = self._response(self._simulation)
        if data.inputs & simulated.response.inputs:
            log.warning(
                "The data are also in the simulation, but their errors count as independent"
            )
        alternative = self._response(self._alternative).response if self._alternative else None
        subtraction = self._subtraction(data)
        backgrounds = [self._background(*item) for item in self._backgrounds]
        signal = without_backgrounds(data, subtraction, backgrounds, exposure.error)
        unfolded = correct(signal, subtraction.data, simulated, alternative, self._settings)
        review = reviewed(unfolded, simulated, subtraction.data)
        for caution in review.cautions:
            log.warning(caution)
        at_detector = CellLayout(tuple(axis for _, axis in self._detector.request))
        analysis = self._detector.analysis
        return Measurement(
            spectrum=exposure.spectrum(unfolded.result, layout, data.provenance.unit),
            detector_level=exposure.spectrum(unfolded.signal, at_detector, data.provenance.unit),
            response=simulated.response,
            settings=replace(self._settings, strength=unfolded.unfolder.strength),
            review=review,
            data=subtraction.data[layout.inside],
            background=(subtraction.data - signal.values)[layout.inside],
            beams=analysis.beams,
            inputs={"data": _facts(data), "simulation": _facts(simulated)},
            of_generator=of_generator([*simulated.response.varied], analysis),
        )

    def _response(self, sides: Sequence[Side]) -> Simulated:
        groups = sides[0].sources[0].origin.variations
        filler = ResponseFiller(
            self._layout,
            self._detector.binner(sides[0]),
            self._truth.binner(sides[1]),
            self._objects,
            self._settings.match_radius,
            weights_of_generator(groups, self._detector.analysis),
        )
        return fill_response(filler, sides, groups, self._runner)

    def _background(self, background: SimulatedBackground, side: Side) -> ScaledBackground:
        counter = DataCounter(self._layout.bins, [self._detector.binner(side)])
        scale = background.scale or self._exposure.luminosity
        assert scale is not None  # `_check_units` has seen to it
        counted = counter.count([side], self._runner, "Background")
        return ScaledBackground(counted, scale, background.error, not background.scale)

    def _open_data(self, inputs: Inputs) -> tuple[list[Side], DataCounter]:
        purity, readers = self._purity, [self._detector]
        variable = as_variable(purity.variable) if purity and purity.variable else None
        if purity and purity.control is not None:
            control = load_analysis(purity.control, base=self._detector.analysis)
            readers.append(replace(self._detector, analysis=control))
        for position, reader in enumerate(readers if purity else ()):
            names = variable.names(reader.analysis) if variable else ()
            further = tuple(name for name in names if name not in reader.analysis.axes)
            has_triggers = reader.triggers or (purity and purity.counts_triggers)
            triggers = triggers_with(reader.analysis, names) if has_triggers else None
            readers[position] = replace(reader, further=further, triggers=triggers)
        try:
            sides = [readers[0].open_data(inputs)]
        except LacksTriggers as fault:  # the simulation has passed, so it is for the purity
            raise InputError(f"{fault}. For the control region, use --purity-of pairs") from None
        for reader in readers[1:]:
            analysis = of_same_sample(reader.analysis, sides[0].analysis, is_measured=True)
            sides.append(replace(reader, analysis=analysis).open(inputs))
        binners = [reader.binner(side) for reader, side in zip(readers, sides, strict=True)]
        if not variable:
            self._check_purities(None)
            return sides, DataCounter(self._layout.bins, binners)
        axis, name = variable.axis(self._detector.analysis), sides[0].sources[0].origin.name
        self._check_purities(len(axis))
        by_class = [Binner([[(variable, axis)]], side.analysis, name) for side in sides]
        return sides, DataCounter(self._layout.bins, binners, by_class, len(axis))

    def _check_purities(self, classes: int | None) -> None:
        if not (purity := self._purity) or (count := len(purity.arrays[0])) == 1:
            return
        if classes is None and (purity.control is not None or self._exposure.per_trigger):
            raise InputError(
                "with a control region or per trigger, several purities need the variable that "
                "they depend on. Name it, as in --purity-x photon_pt --purity-bins 5,7,15"
            )
        if count != (bins := classes or len(self._layout.inside)):
            raise InputError(f"there are {count} purities for {bins} bins. Give one for each")

    def _subtraction(self, data: Counted) -> Subtraction:
        shape = shape_with_flow(self._layout.axes)
        inner = np.arange(len(self._layout.inside)).reshape([size - 2 for size in shape])
        nearest = np.append(np.pad(inner, 1, "edge").ravel(), 0)
        return subtract(self._counter, data.sums.total, self._purity, nearest)

    @cached_property
    def _data_provenance(self) -> Provenance:
        return Provenance.now(source.origin for source in self._data[0].sources)

    def _check_units(self) -> None:
        data = self._data_provenance
        if self._exposure.luminosity and data.in_pb:
            raise InputError(f"{data.name}: its weights are in pb already. Give no luminosity")
        for background, side in self._backgrounds:
            provenance = Provenance.now(source.origin for source in side.sources)
            if not (background.scale or (provenance.in_pb and self._exposure.luminosity)):
                raise InputError(
                    f"{provenance.name}: as a background, it needs a luminosity and a cross "
                    "section, which a data set can give it. Or set --background-scale to the "
                    "factor that turns its weights into the data's"
                )


def _facts(counted: Counted | Simulated) -> dict[str, object]:
    flows = counted.flows if isinstance(counted, Simulated) else [counted.cutflow]
    facts = {"name": counted.provenance.name, "normalisation": counted.provenance.normalisation}
    truth = {"truth": flows[1].summary()} if flows[1:] else {}
    return facts | flows[0].summary() | truth
