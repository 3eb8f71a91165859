"""A measurement, with what its file does not say about it."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, Protocol, runtime_checkable

from partonic.errors import InputError
from partonic.histograms.spectrum import Spectrum
from partonic.write.spectra import SpectrumLike

UNNAMED = "the data"


@runtime_checkable
class MeasurementLike(Protocol):
    """A `Measurement`, whose own module would take a second to import."""

    @property
    def spectrum(self) -> Spectrum: ...

    def summary(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Data:
    """A measurement to set beside a table, and how to read it.

    Parameters
    ----------
    source
        A `Measurement`, a `Spectrum`, its JSON file or its dict, or a HEPData table as YAML, YODA
        or a `.tar.gz`. `FILE:NAME` chooses among several tables.
    column
        Which column of a HEPData table to take: its number from 1, or a part of its heading.
    quantity
        What the values of a HEPData table are, if its heading does not say so: `"integral"`,
        `"differential"`, `"per-rapidity"`, `"invariant"`, `"yield"` or `"yield-integral"`.
    unit
        The unit of a cross section, such as `"nb"`, if the file does not state it.
    factor
        Multiplies the values and their errors, as for a table that was scaled for a figure.
    rapidity_width
        What the cross section was divided by. The default is the width of the table's acceptance.
    at_centres
        Whether a HEPData table has the values at the bins' centres, and not their averages.
    full_circle
        Whether Δφ runs around the whole circle. That is assumed if a bin lies outside 0 to π.
    correlation
        How the bins of a HEPData table share each systematic error, from 0 to 1: one number, or a
        number for each error's label, in which `*` stands for any text. The default is 1.
    normalisation_error
        A relative error of all bins together that the file leaves out, such as the luminosity's.
    range
        Only the bins between these two values of the first variable are compared.
    leave_out
        The numbers of bins that are not compared, counting from 1 in the file's order.
    shape
        Whether to divide data and theory by their own sums over the compared bins.
    check
        Whether to refuse data that record other beams, variables or models than the table, or a
        unit that does not fit their quantity.

    Raises
    ------
    InputError
        If the source is of another type, or a number is out of range.
    """

    source: SpectrumLike | MeasurementLike
    _: KW_ONLY
    column: int | str | None = None
    quantity: str | None = None
    unit: str | None = None
    factor: float = 1.0
    rapidity_width: float | None = None
    at_centres: bool = False
    full_circle: bool = False
    correlation: float | Mapping[str, float] | None = None
    normalisation_error: float = 0.0
    range: tuple[float, float] | None = None
    leave_out: Sequence[int] = ()
    shape: bool = False
    check: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.source, MeasurementLike | Spectrum | Mapping | str | os.PathLike):
            raise InputError(
                f"expected a spectrum or a file as data, not {type(self.source).__name__}"
            )
        for name, value in (("factor", self.factor), ("rapidity width", self.rapidity_width)):
            if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
                raise InputError(f"the {name} must be a positive number, not {value!r}")
        if not (isinstance(self.normalisation_error, Real) and 0 <= self.normalisation_error < 1):
            raise InputError(
                f"the normalisation error is a fraction below 1, not {self.normalisation_error!r}. "
                "Write 10% as 0.1"
            )
        for value in self.correlations.values():
            if not (isinstance(value, Real) and 0 <= value <= 1):
                raise InputError(f"a correlation must lie between 0 and 1, not {value!r}")
        if self.range is not None and not (len(self.range) == 2 and self.range[0] < self.range[1]):
            raise InputError(f"the range needs a lower and an upper end, not {self.range}")

    @property
    def name(self) -> str:
        """What messages call it."""
        return os.fspath(self.source) if isinstance(self.source, str | os.PathLike) else UNNAMED

    @property
    def correlations(self) -> Mapping[str | None, float]:
        """By pattern. None stands for every systematic error."""
        if isinstance(self.correlation, Mapping):
            return dict(self.correlation.items())
        return {} if self.correlation is None else {None: self.correlation}


type DataLike = Data | SpectrumLike | MeasurementLike


def as_data(given: DataLike) -> Data:
    return given if isinstance(given, Data) else Data(given)
