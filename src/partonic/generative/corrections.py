"""The purity and the efficiency, which take an unfolding's draws to the particle level."""

import numpy as np

from partonic.analysis.table import Positive, Table
from partonic.generative.classifier import Classifier
from partonic.generative.flow import features
from partonic.generative.space import Space
from partonic.numeric import Floats
from partonic.reconstruct.state import Array

LEAST_EFFICIENCY = 0.05
"""As a share of the mean efficiency. Below it, single draws would outweigh all the others."""


class MatchedShare(Table):
    """The weight of the matched pairs over that of all pairs of one level, around each row.

    It is a ratio of densities and not a probability, since a detector's factors may exceed 1.
    """

    mean: Positive
    scale: Positive
    classifier: Classifier
    spans: Array
    """Beyond these each input has too few rows. A draw that has crossed a cut gets the value at
    their edge, since the network would extrapolate to nearly 0 there."""

    def __call__(self, space: Space, rows: Floats) -> Floats:
        inputs = features(space, rows).clip(*self.spans)
        return np.asarray(self.scale * np.exp(self.classifier.log_ratio(inputs)))


class MatchedShares(Table):
    """Of both levels."""

    of_detected: MatchedShare
    of_true: MatchedShare

    def purity(self, given: Space, rows: Floats) -> Floats:
        """The chance that a measured pair is no fake."""
        return np.minimum(self.of_detected(given, rows), 1)

    @property
    def least_efficiency(self) -> float:
        return LEAST_EFFICIENCY * self.of_true.mean

    def efficiency(self, space: Space, values: Floats) -> Floats:
        return np.maximum(self.of_true(space, values), self.least_efficiency)
