"""Which input, analysis, model, variables and label each curve or panel of a figure has."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from partonic.analysis.loading import Config
from partonic.errors import InputError
from partonic.generate.source import Generated
from partonic.grid.result import Grid
from partonic.histograms.spectrum import Spectrum
from partonic.histograms.variables import Variable
from partonic.pipeline.models import ModelLike
from partonic.read.inputs import Input, as_list
from partonic.reconstruct.model import Model

MAX_CURVES = 12
type Plotted = Input | Grid | Spectrum
type Configs = Config | Sequence[Config | None] | None
type Models = ModelLike | Sequence[ModelLike | None] | None
type Conditions = str | Sequence[str | None] | None


class CurveChoice(NamedTuple):
    label: str
    input: Any
    config: Config | None
    model: ModelLike | None
    variables: tuple[Variable, ...]

    @property
    def where(self) -> str | None:
        return _all_of([variable.where for variable in self.variables])


def choose(
    inputs: Plotted | Sequence[Plotted],
    config: Configs,
    model: Models,
    variables: Sequence[tuple[Variable, ...]],
    where: Conditions,
    labels: Sequence[str],
) -> list[CurveChoice]:
    """Each list has one item for all, or one for each. Default labels name what differs."""
    items = as_list(inputs)
    lists = [items, listed(config), listed(model), variables, listed(where)]
    count = max(map(len, lists))
    if count > MAX_CURVES:
        raise InputError(
            f"a figure has at most {MAX_CURVES} curves or panels, and each input makes one. "
            "To pool files, put their glob in quotes"
        )
    if any(len(given) not in (1, count) for given in lists) or len(labels) not in (0, count):
        raise InputError(
            f"there are {count} curves or panels. Give one input, config, model, variable and "
            "condition for all, or one for each, and a label for each or for none"
        )
    choices = []
    for index in range(count):
        item, own_config, own_model, (x, *y), condition = (of[index % len(of)] for of in lists)
        shown = replace(x, where=_all_of([x.where, condition])), *y
        choices.append(CurveChoice("", item, own_config, own_model, shown))
    names = list(labels) or [_label(index, choices, lists[:3]) for index in range(count)]
    if len(set(names)) < count:
        raise InputError(f"some of the labels {names} are alike. Give each its --label")
    return [choice._replace(label=name) for choice, name in zip(choices, names, strict=True)]


def listed(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _all_of(conditions: Sequence[str | None]) -> str | None:
    given = [text for text in conditions if text is not None]
    return " and ".join(f"({text})" for text in given) if given[1:] else next(iter(given), None)


def _label(index: int, choices: Sequence[CurveChoice], lists: Sequence[Sequence[Any]]) -> str:
    parts = [_name(given[index], index) for given in lists if given[1:]]
    if len({choice.variables[0].expression for choice in choices}) > 1:
        parts.append(choices[index].variables[0].expression)
    if len({choice.where for choice in choices}) > 1:
        parts.append(choices[index].where or "all" * (not any(parts)))
    return ", ".join(filter(None, parts)) or f"sample {index + 1}" * bool(parts)


def _name(item: Any, index: int) -> str:
    match item:
        case None:
            return ""
        case Generated(generator=generator):
            return generator.upper().replace("PYTHIA", "Pythia")
        case str() | os.PathLike():
            return Path(item).stem
        case Model(method=method):
            return method
    return f"sample {index + 1}"
