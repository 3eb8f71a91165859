"""The two kinds of background that can be subtracted from the data."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from partonic.analysis.loading import Config
from partonic.errors import InputError
from partonic.histograms.variables import Variable
from partonic.numeric import Floats
from partonic.read.inputs import Inputs


def check_share(name: str, value: float) -> None:
    if not 0 <= value < 1:
        raise InputError(f"{name} is a fraction below 1, such as 0.03 for 3%, and not {value}")


@dataclass(frozen=True)
class SimulatedBackground:
    """Simulated events of another process, which are selected as the data are.

    Parameters
    ----------
    inputs
        The events, as for `select`. A data set can give them their cross sections.
    scale
        What turns their weights into those of the data. By default they must be in pb, and are
        multiplied by the luminosity.
    error
        The relative uncertainty of their normalisation.

    Raises
    ------
    InputError
        If `scale` is not positive, or `error` is not a fraction below 1.
    """

    inputs: Inputs
    scale: float | None = None
    error: float = 0.0

    def __post_init__(self) -> None:
        check_share("a background's error", self.error)
        if self.scale is not None and not 0 < self.scale < math.inf:
            raise InputError(f"a background's scale must be positive, not {self.scale}")


@dataclass(frozen=True)
class Purity:
    """The share of the selected data that is signal, and a region that shows the rest's shape.

    Parameters
    ----------
    values
        One purity, or one for each bin of `variable`.
    errors
        Their absolute uncertainties, which are taken to be fully correlated.
    control
        The analysis of a control region of the same data, such as photons that fail the isolation.
        Without it, the background has the shape of the selected data within each purity's bin.
    variable
        The `Variable` in whose bins the purities are given, such as the photon's pT. The default is
        the measured bins.
    of
        What the purity counts. With `"triggers"`, the control region gives the pairs for each
        false trigger. With `"pairs"`, it gives only their shape. The default is `"triggers"` if
        there is a control region, and otherwise `"pairs"`.

    Raises
    ------
    InputError
        If a purity is not above 0 and at most 1, or the errors are not as many as the purities.
    """

    values: float | Sequence[float]
    errors: float | Sequence[float] = 0.0
    _: KW_ONLY
    control: Config | None = None
    variable: Variable | str | None = None
    of: str | None = None

    def __post_init__(self) -> None:
        values, errors = (np.array(item, np.float64).ravel() for item in (self.values, self.errors))
        if not (len(values) and ((values > 0) & (values <= 1)).all()):
            raise InputError(f"a purity is a fraction above 0 and up to 1, not {self.values}")
        if len(errors) not in (1, len(values)) or not ((errors >= 0) & (errors < 1)).all():
            raise InputError("give the purities one error each, or one for all, from 0 to below 1")
        if self.of not in (None, "triggers", "pairs"):
            raise InputError(f"a purity is of triggers or of pairs, not of {self.of!r}")
        if self.of == "triggers" and self.control is None:
            raise InputError("a purity of triggers needs a control region to give their pairs")

    @property
    def counts_triggers(self) -> bool:
        return self.control is not None and self.of != "pairs"

    @property
    def arrays(self) -> tuple[Floats, Floats]:
        values, errors = np.broadcast_arrays(np.ravel(self.values), np.ravel(self.errors))
        return values.astype(np.float64), errors.astype(np.float64)
