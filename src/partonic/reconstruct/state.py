"""What a fit learns, as plain validated data."""

import base64
from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field, PlainSerializer, PlainValidator

from partonic.analysis.table import Finite, NonNegative, Table
from partonic.analysis.variations import Group
from partonic.numeric import Floats
from partonic.reconstruct.polynomials import MAX_TERMS


def _check_order(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("the lower end is above the upper")
    return span


def _to_array(value: Any) -> Floats:
    if isinstance(value, dict):
        value = np.frombuffer(base64.b64decode(value["float64"]), "<f8").reshape(value["shape"])
    array = np.array(value, dtype=np.float64)
    if not np.isfinite(array).all():
        raise ValueError("an array holds values that are not finite")
    return array


def _from_array(array: Floats) -> dict[str, Any]:
    return {
        "shape": array.shape,
        "float64": base64.b64encode(array.astype("<f8").tobytes()).decode(),
    }


Span = Annotated[tuple[Finite, Finite], AfterValidator(_check_order)]
Array = Annotated[Floats, PlainValidator(_to_array), PlainSerializer(_from_array)]


def clip_columns(values: Floats, spans: Sequence[tuple[float, float]]) -> Floats:
    lower, upper = np.transpose(spans)
    return np.asarray(np.clip(values, lower, upper))


class Polynomial(Table):
    """Coefficients in the order of `polynomials.terms`. Its value is clipped to `limits`."""

    coefficients: Annotated[tuple[Finite, ...], Field(min_length=1, max_length=MAX_TERMS)]
    limits: Span

    @classmethod
    def of(cls, coefficients: Floats, values: Floats) -> Polynomial:
        """Limited to the values that it took in training."""
        return cls(coefficients=tuple(coefficients), limits=(values.min(), values.max()))


ZERO = Polynomial(coefficients=(0.0,), limits=(0.0, 0.0))

Shifts = dict[str, tuple[Polynomial, ...]]
"""By variation, the prediction's relative shifts. An envelope takes the largest in size, and every
other rule adds them in quadrature. A variation that is missing is undefined. Shifts of momenta are
polynomials in the variables of `ranges.scaled_with_stand_in`."""


class Uncertainty(Table):
    """Of one target. A number that the training data leave undefined is None."""

    rms: NonNegative | None = None
    shape: Polynomial = ZERO
    """The resolution is rms · exp(shape / 2)."""
    shifts: Shifts = {}
    statistical: NonNegative | None = None
    """The RMS by which predictions would move with another training sample of this size."""
    sides: tuple[Uncertainty, Uncertainty] | None = None
    """What holds instead for pairs up to an observable's floor, and for those above it."""


class State(Table):
    ranges: dict[str, Span]
    """What training covered of each observable."""
    floors: dict[str, Finite] = {}
    """The values below which signed weights did not resolve an observable."""
    uncertainties: dict[str, Uncertainty]
    variations: tuple[Group, ...] = ()
    """Those of the training events."""
    absolute_shifts: tuple[str, ...] = ()
    """The targets whose shifts are not relative, since their predictions have both signs."""

    def side(self, *, above: bool) -> list[Uncertainty]:
        """By target, the uncertainties on one side of the floor."""
        return [item.sides[above] if item.sides else item for item in self.uncertainties.values()]

    @property
    def has_sides(self) -> bool:
        return any(item.sides for item in self.uncertainties.values())

    @property
    def resolved(self) -> list[tuple[float, float]]:
        """Beyond these spans of the observables, every fitted function is constant."""
        return [
            (min(max(lower, self.floors.get(name, lower)), upper), upper)
            for name, (lower, upper) in self.ranges.items()
        ]
