"""Two ways to solve M x = y for the factors x by which data and simulation differ in truth.

M is the simulation's matched weight by detector bin and true bin, and y the data without fakes.
Each method lists its solutions from strong to weak regularisation, with their derivatives.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Protocol

import numpy as np

from partonic.numeric import Floats, Ints

MAX_ITERATIONS = 5000
# Of the curvature's penalty, in units in which 1 weighs about as much as the data.
PENALTIES = np.geomspace(1e4, 1e-8, 61)


class FactorSolution(NamedTuple):
    strength: float
    factors: Floats
    by_data: Floats
    """The factors' derivatives by y."""


class Method(Protocol):
    def path(self, matched: Floats, data: Floats) -> Iterator[FactorSolution]:
        """The strengths that a rule chooses from."""

    def factors(self, matched: Floats, data: Floats, strength: float) -> Floats: ...

    def solve(self, matched: Floats, data: Floats, strength: float) -> FactorSolution: ...

    def by_matched(
        self, matched: Floats, data: Floats, strength: float, rows: Ints, columns: Ints
    ) -> Floats:
        """The factors' derivatives by some elements of M."""


class Bayes:
    """Iterated Bayes (D'Agostini, Nucl. Instrum. Meth. A 362, 487), from the simulation's spectrum.

    The derivatives follow each iteration's prior too, as in arXiv:1105.1160.
    """

    def path(self, matched: Floats, data: Floats) -> Iterator[FactorSolution]:
        by_data = np.zeros(matched.T.shape)
        for count, step in enumerate(islice(self._steps(matched, data), MAX_ITERATIONS), 1):
            by_data = step.by_prior @ by_data + step.by_data
            yield FactorSolution(count, step.after, by_data)

    def factors(self, matched: Floats, data: Floats, strength: float) -> Floats:
        return next(islice(self._steps(matched, data), int(strength) - 1, None)).after

    def solve(self, matched: Floats, data: Floats, strength: float) -> FactorSolution:
        return next(islice(self.path(matched, data), int(strength) - 1, None))

    def by_matched(
        self, matched: Floats, data: Floats, strength: float, rows: Ints, columns: Ints
    ) -> Floats:
        sums = matched.sum(axis=0)
        result, onward = np.zeros((len(sums), len(rows))), np.eye(len(sums))
        for step in reversed(list(islice(self._steps(matched, data), int(strength)))):
            ratios, before = (data / step.folded)[rows], step.before[columns]
            result += onward[:, columns] * ((before * ratios - step.after[columns]) / sums[columns])
            result -= (onward @ step.by_data)[:, rows] * (ratios * before)
            onward = onward @ step.by_prior
        return result

    @staticmethod
    def _steps(matched: Floats, data: Floats) -> Iterator[_Iteration]:
        shares, factors = (matched / matched.sum(axis=0)).T, np.ones(matched.shape[1])
        while True:
            folded = matched @ factors
            folded = np.where(folded == 0, np.inf, folded)  # where the data are empty
            step = _Iteration(matched, shares, data, factors, folded)
            yield step
            factors = step.after


class _Iteration(NamedTuple):
    matched: Floats
    shares: Floats
    """By true bin, how its matched weight is shared among the detector's bins."""
    data: Floats
    before: Floats
    folded: Floats

    @property
    def gain(self) -> Floats:
        return np.asarray(self.shares @ (self.data / self.folded))

    @property
    def after(self) -> Floats:
        return self.before * self.gain

    @property
    def by_data(self) -> Floats:
        return np.asarray(self.before[:, np.newaxis] * self.shares / self.folded)

    @property
    def by_prior(self) -> Floats:
        through_folded = (self.by_data * (self.data / self.folded)) @ self.matched
        return np.asarray(np.diag(self.gain) - through_folded)


@dataclass(frozen=True)
class LeastSquares:
    """Least squares with a penalty on the curvature of the factors (as in arXiv:1205.6201)."""

    variances: Floats
    """Those that y is expected to have. Its own would favour the bins that came out low."""
    curvature: Floats
    """Each row takes one second difference of the factors."""

    def path(self, matched: Floats, data: Floats) -> Iterator[FactorSolution]:
        return (self.solve(matched, data, float(penalty)) for penalty in PENALTIES)

    def factors(self, matched: Floats, data: Floats, strength: float) -> Floats:
        return self.solve(matched, data, strength).factors

    def solve(self, matched: Floats, data: Floats, strength: float) -> FactorSolution:
        by_data = self._inverse(matched, strength) @ (matched.T / self.variances)
        return FactorSolution(strength, by_data @ data, by_data)

    def by_matched(
        self, matched: Floats, data: Floats, strength: float, rows: Ints, columns: Ints
    ) -> Floats:
        _, factors, by_data = self.solve(matched, data, strength)
        residuals = (data - matched @ factors) / self.variances
        direct = self._inverse(matched, strength)[:, columns] * residuals[rows]
        return np.asarray(direct - by_data[:, rows] * factors[columns])

    def _inverse(self, matched: Floats, strength: float) -> Floats:
        normal = (matched.T / self.variances) @ matched
        normal += strength * self.curvature.T @ self.curvature
        # Bins may differ by many orders of magnitude in weight.
        scales = np.outer(*[normal.diagonal() ** -0.5] * 2)
        return np.asarray(np.linalg.pinv(normal * scales, 1e-13, hermitian=True) * scales)
