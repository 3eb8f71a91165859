"""Evens out weights that vary widely, so that a network sees the rows with tiny ones too."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from partonic.numeric import Floats

# The standard deviation of log |w| above which some rows would hardly be drawn.
UNEVEN = 1.0


def typical_weight(inputs: Floats, weight: Floats) -> Floats:
    """The size of the weights around each row, or 1 if they are even enough."""
    logs = np.log(np.abs(weight))
    if logs.std() < UNEVEN:
        return np.ones(len(weight))
    trees = HistGradientBoostingRegressor(
        min_samples_leaf=200, early_stopping=False, random_state=0
    )
    return np.asarray(np.exp(trees.fit(inputs, logs).predict(inputs)))
