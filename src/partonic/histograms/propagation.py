"""Covariances that follow a spectrum through sums, merged bins and ratios, to first order.

A spectrum keeps the covariance C of the sums that it came from, and its derivatives J by them. Its
own covariance is J C Jᵀ. Two spectra that share a C are correlated through it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy  # which loads scipy.sparse on first use, so that filling a grid does not wait for it

from partonic.errors import InputError
from partonic.numeric import Floats

type Matrix = Any
"""A NumPy array, or a sparse array of SciPy."""


@dataclass(frozen=True, eq=False)
class Fluctuation:
    source: str
    """Its name among the spectrum's covariances."""
    matrix: Floats
    """C, or only its diagonal where the correlations are not known."""
    derivatives: Matrix
    inputs: frozenset[str] = frozenset()
    """Marks of what fluctuates. Two with a mark in common are not independent."""

    @classmethod
    def of(cls, source: str, matrix: Floats, inputs: Iterable[str] = ()) -> Self:
        return cls(
            source, matrix, scipy.sparse.eye_array(len(matrix), format="csr"), frozenset(inputs)
        )

    @property
    def has_correlations(self) -> bool:
        return self.matrix.ndim == 2

    def through(self, operator: Matrix) -> Self:
        return replace(self, derivatives=operator @ self.derivatives)

    def covariance(self) -> Floats:
        matrix = np.asarray(self.derivatives @ (self.derivatives @ self.matrix).T)
        return np.asarray((matrix + matrix.T) / 2)

    def variances(self) -> Floats:
        """NaN for a bin that rests on several sums whose correlations are not known."""
        return np.maximum(self.signed_variances(), 0)

    def signed_variances(self) -> Floats:
        """Rounding can leave a source negative, and only the sum of all is then right."""
        slopes = self.derivatives
        if self.has_correlations:
            return np.asarray((slopes * (slopes @ self.matrix)).sum(axis=1))
        mixes = (slopes != 0) @ (self.matrix > 0).astype(int) > 1
        return np.where(mixes, np.nan, (slopes * slopes) @ self.matrix)


def added(first: Iterable[Fluctuation], second: Iterable[Fluctuation]) -> tuple[Fluctuation, ...]:
    """Those of the sum of two spectra."""
    mine, theirs = ({id(item.matrix): item for item in items} for items in (first, second))
    for key, other in theirs.items():
        if key in mine:
            mine[key] = replace(other, derivatives=mine[key].derivatives + other.derivatives)
        elif any(item.inputs & other.inputs for item in mine.values()):
            raise InputError(
                f"the {other.source} errors of the two spectra have a common origin, such as the "
                "same events, but their correlation is not known. Fill them together, with "
                "fill_spectra"
            )
    return tuple((theirs | mine).values())


def diagonal(factors: Floats) -> Matrix:
    """Multiplies each bin by its factor, or by 0 where that is undefined."""
    return scipy.sparse.diags_array(np.where(np.isfinite(factors), factors, 0.0), format="csr")


def merging(destinations: Any, size: int) -> Matrix:
    """Adds each bin to its destination among `size` new bins, or drops it for a negative one."""
    kept = np.flatnonzero(destinations >= 0)
    places = destinations[kept], kept
    return scipy.sparse.csr_array((np.ones(len(kept)), places), shape=(size, len(destinations)))
