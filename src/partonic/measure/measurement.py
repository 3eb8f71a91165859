"""A finished measurement, as users read it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from partonic.analysis.beams import Beams
from partonic.histograms.spectrum import Spectrum
from partonic.measure.checks import Review
from partonic.measure.response import Response
from partonic.measure.settings import UnfoldSettings
from partonic.numeric import Floats


@dataclass(frozen=True, eq=False)
class Measurement:
    """What `measure_spectrum` returns."""

    spectrum: Spectrum
    """The result at particle level."""
    detector_level: Spectrum
    """The data without their background, in the same unit. Compare a folded prediction with it."""
    response: Response
    """The simulation's `Response`."""
    settings: UnfoldSettings
    """With the `strength` that was used."""
    review: Review
    """It has the `closure`, `stress` and `refolded` tests, and the texts of any `cautions`."""
    data: Floats
    background: Floats
    beams: Beams
    inputs: Mapping[str, Mapping[str, Any]]
    of_generator: Mapping[str, bool]
    """By variation, whether it changed the particle level too."""
    definition: Mapping[str, Any] = field(default_factory=dict)
    """The selection at particle level and the model, as the spectrum's file records them."""
    paths: tuple[Path, ...] = ()
    """The files that were written."""

    def summary(self) -> dict[str, Any]:
        """Give the result and its report.

        Returns
        -------
        dict
            What `partonic measure --json` prints.
        """
        response = self.response
        by_bin = ("efficiency", "fake_share", "purity", "stability")
        levels = self.of_generator.items()
        return self.spectrum.summary() | {
            "beams": self.beams.model_dump(),
            **self.definition,
            "method": self.settings.method,
            "strength": self.settings.strength,
            "data": self.data.tolist(),
            "background": self.background.tolist(),
            "response": response.matrix.tolist(),
            **{name: getattr(response, name).tolist() for name in by_bin},
            **self.review.summary(),
            "levels": {name: "generator" if both else "detector" for name, both in levels},
            "samples": self.inputs,
            "outputs": [str(path) for path in self.paths],
        }
