"""Ridge regression that picks its penalty by leaving out one point at a time."""

import numpy as np

from partonic.numeric import Floats

# Per point, for columns of unit size. The weakest leaves an exact relation exact.
PENALTIES = np.logspace(-22, 0, 23)


def fit_ridge(design: Floats, y: Floats, weight: Floats) -> tuple[Floats, float]:
    """The coefficients, and their mean squared error on the points left out."""
    from sklearn.linear_model import RidgeCV  # applying a model does not need it

    if len(y) < 2:
        return np.linalg.lstsq(design, y)[0].astype(np.float64), 0.0
    # Without spare points, weak penalties fit anything and their errors are all rounding.
    penalties = PENALTIES[(1e-10 if len(y) < 2 * design.shape[1] else 0) < PENALTIES]
    ridge = RidgeCV(len(y) * penalties, fit_intercept=False, gcv_mode="svd")
    ridge.fit(design, y, sample_weight=weight)
    return ridge.coef_, -ridge.best_score_
