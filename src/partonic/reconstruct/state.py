"""What a fit learns, as plain validated data."""

from typing import Annotated

from pydantic import AfterValidator, Field

from partonic.analysis.tables import Finite, NonNegative, Table
from partonic.reconstruct.polynomials import MAX_TERMS


def _check_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the lower end is above the upper")
    return span


Span = Annotated[tuple[Finite, Finite], AfterValidator(_check_order)]


class Polynomial(Table):
    """Coefficients in the order of `polynomials.terms`. Its value is clipped to `limits`."""

    coefficients: Annotated[tuple[Finite, ...], Field(min_length=1, max_length=MAX_TERMS)]
    limits: Span


class Resolution(Table):
    """The resolution is rms · exp(shape / 2), and undefined without an rms."""

    rms: NonNegative | None
    shape: Polynomial = Polynomial(coefficients=(0.0,), limits=(0.0, 0.0))


class State(Table):
    ranges: dict[str, Span]
    """What training covered of each observable."""
    corrections: dict[str, Polynomial] = Field(default_factory=dict)
    resolutions: dict[str, Resolution] = Field(default_factory=dict)
