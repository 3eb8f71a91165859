"""What goes into an estimator's fit, and what comes out of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from partonic.analysis.mirror import Mirror
from partonic.numeric import Floats

Summary = dict[str, Any]
"""All that a fit needs to know of some pairs, in bounded memory. Its members add.

Where only some pairs have a truth, the caller adds a `Reservoir` of them all as "selected".
Where the pairs have variations, it adds a `Reservoir` of `VariedBatch` as "varied".
"""


@dataclass(frozen=True)
class Extent:
    """The least and greatest value of each column."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values.min(axis=0, initial=np.inf), values.max(axis=0, initial=-np.inf))

    def __add__(self, other: Self) -> Self:
        return type(self)(np.minimum(self.lower, other.lower), np.maximum(self.upper, other.upper))

    def with_image(self, columns: Sequence[int], signs: Sequence[int] | int = 1) -> Self:
        return self + self.of(np.array([self.lower, self.upper])[:, columns] * np.array(signs))

    def spans(self) -> list[tuple[float, float]]:
        return list(zip(self.lower.tolist(), self.upper.tolist(), strict=True))


@dataclass(frozen=True)
class Fit:
    parameters: Any
    covered: Extent
    replicas: Sequence[Any] | None = ()
    """Parameters refitted on other data. Each strays by the statistical error over `inflation`.

    There are none if nothing is learned, and it is None if the events are too few to refit.
    """
    inflation: float = 1.0
    validated: bool = False
    """Whether it can overfit, and so kept some events apart."""
    mirror: Mirror | None = None
    """The symmetry that its predictions have, and that its uncertainties then get."""
