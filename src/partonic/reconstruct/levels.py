"""Tells fixed-order events from showered or measured ones, since x and z differ between them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from partonic.analysis.description import Analysis
from partonic.events.layout import Origin
from partonic.numeric import Bools, Floats

Level = Literal["lo", "nlo", "showered"]
"""`showered` includes measured events."""

_GENERATORS: dict[str, Level] = {"pythia": "showered", "lo": "lo", "nlo": "nlo", "nlo+qed": "nlo"}
_FORMATS: dict[str, Level] = {
    "BlackHat/Sherpa": "nlo",
    "Delphes": "showered",
    "NanoAOD": "showered",
}
# At NLO most pairs of the singular region lie on its edge, so this many hardly all miss it.
ENOUGH_PAIRS = 20
# Showered events come within rounding of the edge far more rarely than this.
RARE = 0.02


def stated_level(origins: Iterable[Origin]) -> Level | None:
    """What the inputs' generator or format says, if they all say the same."""
    found = {
        _GENERATORS.get(item.run.generator) if item.run else _FORMATS.get(item.format)
        for item in origins
    }
    return found.pop() if len(found) == 1 else None


def on_edge(X: Floats, analysis: Analysis) -> Bools:
    """Where the singular observable is at its lowest, as for 2 → 2 events and counter-events."""
    [name] = analysis.singular_limits
    values = X[:, list(analysis.observables).index(name)]
    return np.asarray(np.abs(values - analysis.axes[name].edges[0]) < 1e-9)


@dataclass(frozen=True)
class EdgeCount:
    """The pairs in the singular region, and those of them that lie on its edge."""

    singular: int = 0
    on_edge: int = 0

    @classmethod
    def of(cls, X: Floats, analysis: Analysis) -> Self:
        for name, limit in analysis.singular_limits.items():
            below = X[:, list(analysis.observables).index(name)] <= limit
            return cls(int(below.sum()), int((below & on_edge(X, analysis)).sum()))
        return cls()

    def __add__(self, other: Self) -> Self:
        return type(self)(self.singular + other.singular, self.on_edge + other.on_edge)

    @property
    def level(self) -> Level | None:
        """None if the pairs are too few to tell."""
        off_edge = self.singular - self.on_edge
        if off_edge >= ENOUGH_PAIRS and self.on_edge <= RARE * self.singular:
            return "showered"
        if self.on_edge >= max(ENOUGH_PAIRS, self.singular / 10):
            return "nlo" if off_edge > RARE * self.singular else "lo"
        return None
