"""The linear part of a model, which is solved exactly and not left to a network."""

from typing import Any, Self

import numpy as np

from partonic.analysis.table import Table
from partonic.numeric import Floats
from partonic.reconstruct.state import Array

RIDGE = 1e-8


class Whitening(Table):
    """values = offset + conditions · slopes + white · mixing"""

    offset: Array
    slopes: Array
    mixing: Array

    @classmethod
    def fit(cls, values: Floats, conditions: Floats, weight: Floats, *, rotate: bool) -> Self:
        """Without `rotate`, the values keep their correlations."""
        share = (weight / weight.sum())[:, np.newaxis]
        features = np.column_stack([np.ones(len(values)), conditions])
        products = features.T @ (share * features) + RIDGE * np.eye(features.shape[1])
        solution = np.linalg.solve(products, features.T @ (share * values))
        residuals = values - features @ solution
        covariance = residuals.T @ (share * residuals) + RIDGE * np.eye(values.shape[1])
        mixing = np.linalg.cholesky(covariance).T if rotate else np.diag(np.diag(covariance) ** 0.5)
        return cls(offset=solution[0], slopes=solution[1:], mixing=mixing)

    def whiten(self, values: Floats, conditions: Floats) -> Floats:
        residuals = values - self.offset - conditions @ self.slopes
        return np.asarray(residuals @ np.linalg.inv(self.mixing))

    def restore(self, white: Any, conditions: Any) -> Any:
        return self.offset + conditions @ self.slopes + white @ self.mixing
