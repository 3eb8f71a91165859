"""All that a study has found."""

from dataclasses import dataclass
from typing import Any

from partonic.study.distributions import Distributions
from partonic.study.phenix import Phenix
from partonic.study.reconstruction import Reconstruction


@dataclass(frozen=True)
class Findings:
    points: int
    seed: int
    setups: dict[str, Distributions]
    reconstruction: Reconstruction
    """For the first set-up."""
    phenix: Phenix | None
    runs: dict[str, str]
    """The folder of each run, inside the study's."""

    def summary(self) -> dict[str, Any]:
        return {
            "points": self.points,
            "seed": self.seed,
            "setups": {
                name: distributions.summary() for name, distributions in self.setups.items()
            },
            "reconstruction": self.reconstruction.summary(),
            "phenix": self.phenix and self.phenix.summary(),
            "runs": self.runs,
        }
