"""p p → t t̄ → six quarks at 13 TeV, with Breit-Wigner tops and Ws and no cuts.

ttbar.root has t → b W⁺ → b q1 q2 and t̄ → bbar W⁻ → bbar q3 q4. The Ws decay to the first generation
alone: q1 = u, q2 = d̄, q3 = d and q4 = ū. The b quarks weigh 4.8 GeV and the others are massless.
"""

import math
from pathlib import Path

from hard_process import generate
from sample_files import main, write

EVENTS = 400_000
PARTICLES = {"b": (5,), "q1": (2,), "q2": (-1,), "bbar": (-5,), "q3": (1,), "q4": (-2,)}
SETTINGS = (
    "Top:gg2ttbar = on",
    "Top:qqbar2ttbar = on",
    "6:onMode = off",
    "6:onIfMatch = 24 5",
    "24:onMode = off",
    "24:onIfMatch = 2 1",
    "1:m0 = 0",
    "2:m0 = 0",
    "5:m0 = 4.8",
)


def make(folder: Path, scale: float = 1.0) -> None:
    write(folder / "ttbar.root", generate(SETTINGS, PARTICLES, math.ceil(EVENTS * scale), seed=1))


if __name__ == "__main__":
    main(make, __doc__)
