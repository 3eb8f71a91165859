"""Finds an event's final particles without a loop in Python over its whole record."""

from typing import Any

import pythia8mc

# SlowJet's choice of all final particles. The kind and the radius of its jets do not matter.
ALL_FINAL = 1


class FinalParticles:
    """Those within these limits. A loop over the record takes as long as its hadronisation."""

    def __init__(self, pt_min: float, eta_max: float) -> None:
        self._pt_min = pt_min
        # The first step of a jet finder lists them in C++. Nothing is ever clustered.
        self._finder = pythia8mc.SlowJet(1, 1.0, 0.0, eta_max, ALL_FINAL)

    def of(self, event: Any) -> list[Any]:
        """They refer to the event's entries, so use them before it changes."""
        finder = self._finder
        finder.setup(event)
        hard = (k for k in range(finder.sizeOrig()) if finder.pT(k) >= self._pt_min)
        return [event.at(*finder.clusConstituents(k)) for k in hard]
