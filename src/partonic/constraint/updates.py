"""Profiling and reweighting, as pure functions of arrays.

A set is its centre plus Σ bₖ hₖ, where the hₖ are independent shifts of one standard deviation. So
before any data the coordinates b have the mean 0 and the covariance 1. An update gives both anew.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from partonic.numeric import Floats

# Below this, the weights of all replicas but the best would vanish in rounding, and the errors too.
LEAST_LOG_WEIGHT = -25.0
NEGLIGIBLE_VARIANCE = 1e-14
LEAST_STRENGTH = 0.1
"""The data do not see a direction whose variance they would lower by less than about 1%."""


@dataclass(frozen=True, eq=False)
class Update:
    shift: Floats
    """The new centre, in the old coordinates."""
    directions: Floats
    """A column for each new shift of one standard deviation. The most tightened comes first."""
    weights: Floats | None = None
    """Those of the replicas, if they were reweighted. They sum to 1."""

    @property
    def widths(self) -> Floats:
        """The new error along each direction, over the old one."""
        return np.asarray(np.linalg.norm(self.directions, axis=0))

    @property
    def shifts(self) -> Floats:
        """How far the centre has moved along each direction, in old standard deviations."""
        return self.shift @ self.directions / self.widths

    @property
    def constrained(self) -> float:
        """How many of the set's parameters the data determine, counting fractions."""
        return max(len(self.shift) - float(np.square(self.directions).sum()), 0.0)

    @property
    def effective_replicas(self) -> float | None:
        """(Σw)² / Σw²."""
        return None if self.weights is None else float(1 / (self.weights @ self.weights))


def profile(residuals: Floats, slopes: Floats, tolerance_squared: float) -> Update:
    """Minimise |residuals − slopes · b|² + T² |b|², as in arXiv:1402.6623.

    Both are whitened, so that their errors are independent and 1, and `slopes` has a row for each
    bin. The new errors lie where that sum has risen by T².
    """
    tolerance = np.sqrt(tolerance_squared)
    left, values, right = np.linalg.svd(slopes / tolerance)
    strengths, pulls = np.zeros((2, len(right)))
    strengths[: len(values)] = values
    pulls[: len(values)] = (left.T @ residuals / tolerance)[: len(values)]
    variances = 1 / (1 + strengths**2)
    return Update(right.T @ (strengths * pulls * variances), right.T * np.sqrt(variances))


def reweight(chi2: Floats, coordinates: Floats, tolerance_squared: float) -> Update:
    """The mean and covariance of replicas, one in each row, with the weights exp(−χ² / 2T²)."""
    weights = np.exp(np.maximum((chi2.min() - chi2) / (2 * tolerance_squared), LEAST_LOG_WEIGHT))
    weights /= weights.sum()
    mean = weights @ coordinates
    # For equal weights, the divisor makes this the sample covariance with N − 1.
    shares = weights / (weights @ (1 - weights))
    spread = (coordinates - mean) * np.sqrt(shares)[:, np.newaxis]
    _, widths, directions = np.linalg.svd(spread, full_matrices=False)
    kept = np.flatnonzero(widths**2 > NEGLIGIBLE_VARIANCE)[::-1]
    return Update(mean, directions[kept].T * widths[kept], weights)


def seen_part(update: Update, slopes: Floats, tolerance_squared: float) -> Update:
    """A reweighting in only those directions that the data see, from the whitened slopes.

    In all N − 1 coordinates, N replicas are the corners of a simplex. The length of the shift and
    the sum of the variances then depend on the weights alone, whatever the data say.
    """
    _, strengths, right = np.linalg.svd(slopes / np.sqrt(tolerance_squared), full_matrices=False)
    seen = right[: max(np.count_nonzero(strengths > LEAST_STRENGTH), 1)]
    axes, widths, _ = np.linalg.svd(seen @ update.directions, full_matrices=False)
    return Update(seen @ update.shift, (axes * widths)[:, ::-1], update.weights)


def replica_coordinates(count: int) -> Floats:
    """A row for each replica, with the mean 0 and the sample covariance 1.

    For any quantity f of the replicas, the shifts h = f · coordinates / (count − 1) are a Hessian
    set with the same covariance, and f = mean + coordinates · h.
    """
    return np.asarray(linalg.helmert(count).T * np.sqrt(count - 1))
