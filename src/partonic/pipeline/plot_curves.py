"""The curves or panels of a figure: which input, analysis and variable each one has."""

import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from operator import getitem
from pathlib import Path
from typing import Any

from partonic.analysis.loading import Config
from partonic.analysis.variations import STATISTICAL
from partonic.errors import InputError
from partonic.generate.source import Generated
from partonic.grid.result import Grid
from partonic.histograms.normalising import check_normalisation, normalised
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.variables import Variable, joint_axis
from partonic.parallel.runner import Runner
from partonic.pipeline.models import ModelLike
from partonic.pipeline.spectra import Dataset, Filled, check_model_use
from partonic.plots import style as styles
from partonic.read.inputs import Inputs, as_list
from partonic.reconstruct.model import Model

log = logging.getLogger(__name__)

MAX_CURVES = 12
type Configs = Config | Sequence[Config] | None
type Models = ModelLike | Sequence[ModelLike] | None
Curves = dict[str, dict[str, Any]]
"""What went into each curve or panel, by its label."""


class CurveSet:
    """Those that differ only in their variable share a pass."""

    def __init__(
        self,
        inputs: Inputs | Grid,
        config: Configs,
        model: Models,
        labels: Sequence[str],
        variables: Sequence[Sequence[Variable]],
    ) -> None:
        items = [inputs] if isinstance(inputs, Grid) else as_list(inputs)
        lists: list[Sequence[Any]] = [items, listed(config), listed(model), variables]
        count = max(map(len, lists))
        if count > MAX_CURVES:
            raise InputError(
                f"a figure has at most {MAX_CURVES} curves or panels, and each input makes one. "
                "To pool files, put their glob in quotes"
            )
        if any(len(given) not in (1, count) for given in lists) or len(labels) not in (0, count):
            raise InputError(
                f"there are {count} curves or panels. Give one input, config, model and variable "
                "for all, or one for each, and a label for each or for none"
            )
        places = [[index % len(given) for given in lists] for index in range(count)]
        names = [
            ", ".join(
                _name(choices[i], i) for choices, i in zip(lists, place, strict=True) if choices[1:]
            )
            for place in places
        ]
        self.labels = list(labels or names)
        if len(set(self.labels)) < count:
            raise InputError(f"some of the labels {self.labels} are alike. Give each its --label")
        keys = [tuple(place[:-1]) for place in places]
        samples = {
            key: Dataset(*map(getitem, lists[:-1], key, strict=True)) for key in dict.fromkeys(keys)
        }
        self._samples = [samples[key] for key in keys]
        self._variables = [variables[place[-1]] for place in places]
        shown = zip(self._samples, self._variables, strict=True)
        check_model_use(
            [(sample, item) for sample, curve_variables in shown for item in curve_variables]
        )
        self._axes = [item.axis(self._samples[0].analysis) for item in variables[0]]
        if len({curve_variables[0].expression for curve_variables in variables}) > 1:
            self._label_all()
        beams = {sample.analysis.beams for sample in self._samples}
        self.note = styles.collision(beams.pop()) if len(beams) == 1 else ""

    def _label_all(self) -> None:
        """An axis that shows several variables names them all, unless it was given a label."""
        [first], [axis] = self._variables[0], self._axes
        if first.label is None:
            texts = dict.fromkeys(variables[0].expression for variables in self._variables)
            analysis, edges = self._samples[0].analysis, list(axis.edges)
            others = [Variable(text, edges, log=False).axis(analysis) for text in texts][1:]
            joint = joint_axis([axis, *others])
            self._axes = [joint if first.unit is None else replace(joint, unit=first.unit)]

    def fill(self, runner: Runner, normalise: str) -> tuple[dict[str, Spectrum], Curves]:
        per_trigger, is_map = check_normalisation(normalise).per_trigger, bool(self._axes[1:])
        filled: dict[int, tuple[Spectrum, Filled]] = {}
        for sample in dict.fromkeys(self._samples):
            mine = [index for index, item in enumerate(self._samples) if item is sample]
            requests = [
                list(zip(self._variables[index], self._axes, strict=True)) for index in mine
            ]
            # A map shows no errors, and may have too many bins for a matrix.
            with_errors = per_trigger or not is_map
            result = sample.fill(requests, runner, per_trigger=per_trigger, with_errors=with_errors)
            filled |= {i: (binned, result) for i, binned in zip(mine, result.spectra, strict=True)}
        histograms, curves = {}, {}
        for index, name in enumerate(self.labels):
            histograms[name], result = filled[index]
            if result.pairs.count and not histograms[name].errors(STATISTICAL).any():
                log.warning(f"{name or 'the figure'}: no pair lies in the bins. Give another range")
            curves[name] = result.pairs.summary("pairs") | {
                "outside": histograms[name].outside,
                "normalisation": result.provenance.normalisation,
            }
            if total := result.triggers:
                error = float(total.errors(STATISTICAL))
                curves[name] |= {"triggers": float(total.values), "triggers_error": error}
            if not is_map:
                curves[name] |= normalised(histograms[name], normalise).summary()
        return histograms, curves


def listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _name(item: Any, index: int) -> str:
    """A default label."""
    match item:
        case Generated(generator=generator):
            return generator.upper().replace("PYTHIA", "Pythia")
        case str() | os.PathLike():
            return Path(item).stem
        case Model(method=method):
            return method
        case (Variable(expression=expression), *_):
            return str(expression)
    return f"sample {index + 1}"
