"""The bins of one observable or target."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from partonic.analysis.expressions import check_variables, parse_key
from partonic.analysis.schema import Quantity
from partonic.numeric import Floats

DEFAULT_BINS = 40


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    edges: Floats
    log: bool
    label: str
    latex: str
    unit: str

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def centres(self) -> Floats:
        lower, upper = self.edges[:-1], self.edges[1:]
        return np.sqrt(lower * upper) if self.log else (lower + upper) / 2

    def to_hist(self, *, flow: bool) -> Any:
        import hist  # slow to import, and only results need it

        label = f"{self.label} [{self.unit}]" if self.unit else self.label
        lower, upper = self.edges[0], self.edges[-1]
        if np.array_equal(self.edges, np.linspace(lower, upper, len(self.edges))):
            return hist.axis.Regular(
                len(self), lower, upper, name=self.name, label=label, flow=flow
            )
        return hist.axis.Variable(self.edges, name=self.name, label=label, flow=flow)


def axis_of(key: str, name: str, quantity: Quantity, values: Mapping[str, float]) -> Axis:
    if quantity.range is None:
        edges = np.array(quantity.edges)
    else:
        ends = [parse_key(f"{key}.range", text, values) for text in quantity.range]
        for end in ends:
            check_variables(f"{key}.range", end, list(values))
        lower, upper = (float(end({}, 1)[0]) for end in ends)
        if not (0 if quantity.log else -math.inf) < lower < upper < math.inf:
            raise ValueError(
                f"{key}.range is [{lower}, {upper}], from {list(quantity.range)}. "
                f"Set it to a finite, rising{', positive' if quantity.log else ''} range, and "
                "check that the cuts and sqrt_s are in GeV"
            )
        spacing = np.geomspace if quantity.log else np.linspace
        edges = spacing(lower, upper, (quantity.bins or DEFAULT_BINS) + 1)
    if not np.all(np.diff(edges) > 0) or (quantity.log and edges[0] <= 0):
        raise ValueError(f"{key}.edges must rise, and be positive with log = true")
    return Axis(name, edges, quantity.log, quantity.label or name, quantity.latex, quantity.unit)
