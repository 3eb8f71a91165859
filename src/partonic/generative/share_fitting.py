"""The training of a purity or an efficiency."""

import numpy as np

from partonic.generative.corrections import MatchedShare
from partonic.generative.flow import features
from partonic.generative.sample import Sample
from partonic.generative.signs import classify, classify_signs, positive_share
from partonic.generative.space import Space
from partonic.generative.training import Trainer
from partonic.generative.uneven import typical_weight
from partonic.numeric import Floats

EDGE_ROWS = 30


def fit_share(trainer: Trainer, space: Space, pairs: Sample, matched: Floats) -> MatchedShare:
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
    return MatchedShare(
        mean=mean, scale=scale if scale > 0 else mean, classifier=classifier, spans=spans
    )
