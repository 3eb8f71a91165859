"""A trained classifier of rows into a positive and a negative class."""

import numpy as np

from partonic.analysis.table import Table
from partonic.generative.marginal import Marginals, to_normals
from partonic.generative.networks import TrainedNetwork
from partonic.numeric import Floats


class Classifier(Table):
    marginals: Marginals
    network: TrainedNetwork

    def log_ratio(self, features: Floats) -> Floats:
        """The logarithm of the positive rows' density over the negative rows'."""
        return self.network(to_normals(self.marginals, features))[:, 0]

    def net_share(self, features: Floats) -> Floats:
        """Σw / Σ|w| around each row."""
        return np.asarray(np.tanh(self.log_ratio(features) / 2))
