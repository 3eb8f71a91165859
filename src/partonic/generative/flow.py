"""The default model: a normalising flow between each column's own distribution and a normal.

Data become decay coordinates, then normal column by column, then white, then normal once more.
The network learns the dependence that is left.
"""

from typing import Literal

import numpy as np
from pydantic import NonNegativeInt

from partonic.analysis.table import Table
from partonic.generative.decays import to_coordinates, to_rows
from partonic.generative.marginal import Marginal, Marginals, dimensions, from_normals, to_normals
from partonic.generative.networks import TrainedNetwork
from partonic.generative.space import Space
from partonic.generative.whitening import Whitening
from partonic.numeric import Bools, Floats


def features(given: Space, rows: Floats) -> Floats:
    """Decay coordinates, and the pT and η on which a detector's resolution depends."""
    extra = [
        values for name, values in given.observables(rows).items() if name not in given.columns
    ]
    return np.column_stack([to_coordinates(given, rows), *extra[len(given.resonances) :]])


class Flow(Table):
    kind: Literal["flow"] = "flow"
    marginals: Marginals
    conditions: Marginals
    whitening: Whitening
    residuals: Marginals
    network: TrainedNetwork | None
    """A single column without conditions needs none."""
    calibration: dict[NonNegativeInt, Marginal] = {}
    """Undoes what the network changed in these coordinates' own distribution."""

    @property
    def noise(self) -> int:
        """How many normal numbers make one row."""
        return dimensions(self.residuals)

    def normals(self, noise: Floats, inputs: Floats) -> Floats:
        """Before the calibration."""
        white = self.network(np.column_stack([noise, inputs])) if self.network else noise
        return np.asarray(self.whitening.restore(from_normals(self.residuals, white), inputs))

    def generate(
        self, space: Space, given: Space, rows: Floats, noise: Floats
    ) -> tuple[Floats, Bools]:
        """A draw for each of the given `rows`, and which of them to keep."""
        inputs = to_normals(self.conditions, features(given, rows))
        coordinates = from_normals(self.marginals, self.normals(noise, inputs), self.calibration)
        return to_rows(space, coordinates), np.ones(len(inputs), bool)
