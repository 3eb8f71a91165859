"""The bins of one observable or target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from partonic.numeric import Floats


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
