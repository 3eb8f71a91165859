"""Fills the curves or panels of a figure in the same bins, and says what went into each."""

import logging
import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from partonic.analysis.axes import Axis
from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.errors import InputError
from partonic.histograms.normalising import check_normalisation, normalised
from partonic.histograms.spectrum import RATIO, Spectrum
from partonic.histograms.variables import Variable, joint_axis
from partonic.parallel.runner import Runner
from partonic.pipeline.plot_choices import CurveChoice
from partonic.pipeline.plot_saved import SavedCurve
from partonic.pipeline.spectra import Dataset, check_model_use
from partonic.plots import style as styles
from partonic.read.drawn_selection import NO_ANALYSIS

log = logging.getLogger(__name__)

Curves = dict[str, dict[str, Any]]
"""What went into each curve or panel, by its label."""


class CurveSet:
    """Those that differ only in their variables and conditions share a pass."""

    def __init__(self, choices: Sequence[CurveChoice]) -> None:
        self.labels = [choice.label for choice in choices]
        self._choices = {choice.label: choice for choice in choices}
        dimensions = len(choices[0].variables)
        found = {choice.label: SavedCurve.of(choice.input, dimensions) for choice in choices}
        self._saved = {label: saved for label, saved in found.items() if saved}
        self._datasets = _datasets([choice for choice in choices if not found[choice.label]])
        self._check_saved()
        self._variables = {
            label: [self._completed(*item) for item in enumerate(self._choices[label].variables)]
            for label in self._datasets
        }
        self._check_models()
        self._axes = [self._axis(position) for position in range(dimensions)]
        self.has_own_bins = bool(self._saved) or any(v.has_own_bins for v in choices[0].variables)

    @property
    def note(self) -> str:
        """What all curves have in common."""
        analyses = [dataset.analysis for dataset in self._datasets.values()]
        beams = {analysis.beams for analysis in analyses if analysis is not NO_ANALYSIS}
        conditions = {choice.where for choice in self._choices.values()}
        parts = [styles.collision(beams.pop())] if len(beams) == 1 else []
        parts += [styles.as_text(text) for text in conditions if text and len(conditions) == 1]
        return ", ".join(parts)

    def _check_saved(self) -> None:
        for label, saved in self._saved.items():
            choice = self._choices[label]
            if choice.where:
                raise InputError(
                    f"{saved.name}: is a finished spectrum, which no condition can cut. Give one "
                    "--where for each input, with none for this one"
                )
            asked = [variable.expression.strip() for variable in choice.variables]
            shown = [saved.expression(position) for position in range(len(asked))]
            differs = any(a and b and a != b for a, b in zip(asked, shown, strict=True))
            is_swapped = asked[1:] and asked == shown[::-1]
            if differs and (is_swapped or not self._datasets):
                raise InputError(
                    f"{saved.name}: shows {' and '.join(shown)}, not {' and '.join(asked)}. Leave "
                    "out -x and -y"
                )

    def _completed(self, position: int, variable: Variable) -> Variable:
        """Without an expression, it is that of the first saved spectrum."""
        named = (saved.expression(position) for saved in self._saved.values())
        if not (expression := variable.expression or next(filter(None, named), "")):
            raise InputError(f"say which variable to plot, with -{'xy'[position]}")
        return replace(variable, expression=expression)

    def _check_models(self) -> None:
        for label, dataset in self._datasets.items():
            if self._choices[label].model is None:
                for variable in filter(dataset.is_predicted, self._variables[label]):
                    curve = f"the curve {label!r}" if label else "the figure"
                    raise InputError(
                        f"{curve} has no model, but uses a prediction in "
                        f"{variable.where or variable.expression}. Give it one with -m MODEL"
                    )
        by_model: dict[Hashable, list[tuple[Dataset, Variable]]] = {}
        for label, choice in self._choices.items():
            if choice.model is not None:
                uses = [(self._datasets[label], v) for v in self._variables.get(label, ())]
                by_model.setdefault(_identity(choice.model), []).extend(uses)
        for uses in by_model.values():
            if not uses:
                raise InputError("a saved spectrum needs no model. Leave out -m, or give it none")
            check_model_use(uses)

    def _axis(self, position: int) -> Axis:
        """The bins are the first curve's own, or else those of the first saved spectrum."""
        asked = self._choices[self.labels[0]].variables[position]
        for saved in [*self._saved.values()][:1]:
            asked = saved.with_its_bins(asked, position)
        if not self._datasets:
            stored = saved.spectrum.axes[position]
            given = replace(asked, expression="x").axis(NO_ANALYSIS)
            unnamed = not saved.expression(position) and asked.expression
            axis = replace(stored, edges=given.edges, log=given.log)
            return _labelled(replace(axis, label=unnamed) if unnamed else axis, asked)
        label, dataset = next(iter(self._datasets.items()))
        own = replace(asked, expression=self._variables[label][position].expression)
        first = dataset.axis(own, beside=self._datasets.values())
        others = {axis.name: axis for axis in self._own_axes(position, first).values()}
        others.pop(first.name, None)
        # An axis that shows several variables names them all, unless it was given a label.
        if not others or asked.label is not None:
            return first
        return _labelled(joint_axis([first, *others.values()]), asked)

    def _own_axes(self, position: int, bins: Axis) -> dict[str, Axis]:
        """Each curve's own name and symbol, on these bins."""
        axes, edges = {}, bins.edges.tolist()
        for label, dataset in self._datasets.items():
            own = replace(self._variables[label][position], bins=edges, range=None, log=bins.log)
            axes[label] = own.axis(dataset.analysis)
        for label, saved in self._saved.items():
            if saved.expression(position):
                axes[label] = replace(saved.spectrum.axes[position], edges=bins.edges, log=bins.log)
        return axes

    def as_its_own(self, label: str, spectrum: Spectrum) -> Spectrum:
        """Named after its own variables, where the figure's axes name those of all curves."""
        axes = (self._own_axes(*item).get(label, item[1]) for item in enumerate(self._axes))
        return replace(spectrum, axes=tuple(axes))

    def fill(
        self, runner: Runner, normalise: str, *, with_errors: bool = True
    ) -> tuple[dict[str, Spectrum], Curves]:
        """The spectra are not normalised yet, except by their triggers."""
        per_trigger = check_normalisation(normalise).per_trigger
        with_errors |= per_trigger
        spectra: dict[str, Spectrum] = {}
        curves: Curves = {}
        for label, saved in self._saved.items():
            spectra[label] = replace(
                saved.on(self._axes, per_trigger=per_trigger), axes=tuple(self._axes)
            )
            totals = dict.fromkeys(("pairs", "sum_weights", "sum_weights_error"))
            curves[label] = totals | {"normalisation": f"as it is in {saved.name}"}
        for dataset in dict.fromkeys(self._datasets.values()):
            labels = [label for label, item in self._datasets.items() if item is dataset]
            requests = [list(zip(self._variables[k], self._axes, strict=True)) for k in labels]
            filled = dataset.fill(
                requests, runner, per_trigger=per_trigger, with_errors=with_errors
            )
            for label, spectrum, pairs in zip(labels, filled.spectra, filled.pairs, strict=True):
                if filled.selected and not spectrum.errors(STATISTICAL).any():
                    cure = "range or condition" if self._choices[label].where else "range"
                    log.warning(
                        f"{label or 'the figure'}: no pair lies in the bins. Give another {cure}"
                    )
                spectra[label] = spectrum
                curves[label] = pairs.summary("pairs") | {"normalisation": filled.normalisation}
                if total := filled.triggers:
                    error = float(total.errors(STATISTICAL))
                    curves[label] |= {"triggers": float(total.values), "triggers_error": error}
        for label, spectrum in spectra.items():
            curves[label] |= {"where": self._choices[label].where, "outside": spectrum.outside}
            analysis = self._datasets[label].analysis if label in self._datasets else NO_ANALYSIS
            curves[label]["beams"] = (
                None if analysis is NO_ANALYSIS else analysis.beams.model_dump()
            )
            curves[label] |= _total(spectrum) if with_errors else {}
            if not self._axes[1:]:
                curves[label] |= self.as_its_own(label, normalised(spectrum, normalise)).summary()
        if check_normalisation(normalise).of_total:
            self._warn_of_other_totals(spectra)
        return {k: spectra[k] for k in self.labels}, {k: curves[k] for k in self.labels}

    def _warn_of_other_totals(self, spectra: dict[str, Spectrum]) -> None:
        spilling = [
            k for k, item in spectra.items() if abs(item.outside) > 0.01 * item.values.sum()
        ]
        for saved in self._saved.values():
            if spilling and not saved.spectrum.outside:
                log.warning(
                    f"{saved.name}: has nothing outside its bins, but the total of {spilling[0]!r} "
                    "counts what is, so their shapes have different totals. Cut to the bins' range "
                    "with --where"
                )


def compare_units(spectra: dict[str, Spectrum], normalise: str, *, allowed: bool) -> None:
    """Weights of unknown unit may match any other, as a simulation does its data."""
    by_unit = {item.unit: name for name, item in spectra.items()}
    if check_normalisation(normalise).of_total or allowed or len(by_unit) < 2:
        return
    if {"pb", "pairs"} <= by_unit.keys():
        raise InputError(
            f"{by_unit['pb']!r} is in pb and {by_unit['pairs']!r} counts pairs, so one scale "
            "cannot compare them. Use --normalise shape, or give the latter its cross_section "
            "under [input]. To draw them as they are, add --mixed-units"
        )
    if len(known := [f"{name!r} has the unit {u!r}" for u, name in by_unit.items() if u]) > 1:
        raise InputError(
            f"{' and '.join(known)}, so one scale cannot compare them. Choose the --normalise that "
            "the spectrum was saved with. To draw them as they are, add --mixed-units"
        )
    log.warning("The inputs' weights may differ in unit. For shapes, use --normalise shape")


def _datasets(choices: Sequence[CurveChoice]) -> dict[str, Dataset]:
    """A curve with no model takes the analysis of another's, unless it has its own config."""
    opened: dict[Hashable, Dataset] = {}
    datasets = {}
    for choice in choices:
        config, model = choice.config, choice.model
        lenders = [item for item in choices if item.model is not None]
        lenders = [item for item in lenders if config is None or item.config is config]
        if model is None and lenders:
            model = next((item for item in lenders if item.input is choice.input), lenders[0]).model
        key = tuple(map(_identity, (choice.input, config, model)))
        if key not in opened:
            opened[key] = Dataset(choice.input, config, model)
        datasets[choice.label] = opened[key]
    return datasets


def _identity(item: Any) -> Hashable:
    return os.fspath(item) if isinstance(item, str | os.PathLike) else id(item)


def _labelled(axis: Axis, variable: Variable) -> Axis:
    axis = axis if variable.label is None else replace(axis, label=variable.label, latex="")
    return axis if variable.unit is None else replace(axis, unit=variable.unit)


def _total(spectrum: Spectrum) -> dict[str, Any]:
    """With what falls in no bin, and its errors by source."""
    if spectrum.unit == RATIO or not spectrum.has_correlations:
        return {}
    total = spectrum.total()
    size = abs(float(total.values)) or np.nan
    errors = {name: float(total.errors(name)) / size for name in (*total.sources, TOTAL_ERROR)}
    return {"total": float(total.values), "relative_errors": errors}
