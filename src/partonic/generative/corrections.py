"""The purity and the efficiency, which take an unfolding's draws to the particle level."""

from typing import Self

import numpy as np

from partonic.analysis.table import Positive, Table
from partonic.generative.flow import features
from partonic.generative.sample import Sample
from partonic.generative.signs import Classifier, classify, classify_signs, positive_share
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.generative.uneven import typical_weight
from partonic.numeric import Floats
from partonic.reconstruct.state import Array

LEAST_EFFICIENCY = 0.05
"""As a share of the mean efficiency. Below it, single draws would outweigh all the others."""
EDGE_ROWS = 30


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

    @classmethod
    def fit(cls, trainer: Trainer, space: Space, pairs: Sample, matched: Floats) -> Self:
        """The values of `pairs` are in `space`. `matched` is 0 for a pair without a partner."""
        inputs, mean = features(space, pairs.values), matched.sum() / pairs.weight.sum()
        whole, part = np.abs(pairs.weight), np.abs(matched) / mean
        size = (whole + part) / typical_weight(inputs, np.where(whole > 0, whole, part))
        if pairs.signed:
            # Pairs with and without a partner need not cancel alike.
            flagged = np.column_stack([inputs, matched != 0])
            signed = np.copysign(size, pairs.weight)
            signs = classify_signs(trainer, flagged, signed, pairs.event)
            size *= positive_share(signs.net_share(flagged), signed)
        classifier = classify(trainer, inputs, part / (whole + part), size, pairs.event)
        edge = min(EDGE_ROWS / len(inputs), 0.05)
        spans = np.quantile(inputs, [edge, 1 - edge], axis=0)
        ratios = np.exp(classifier.log_ratio(inputs.clip(*spans)))
        # The training leaves the total a little off, and the rows themselves give it exactly.
        scale = float(matched.sum() / (pairs.weight @ ratios))
        return cls(
            mean=mean, scale=scale if scale > 0 else mean, classifier=classifier, spans=spans
        )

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
