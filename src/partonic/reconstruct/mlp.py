"""The multilayer perceptron."""

from typing import Any

from partonic.analysis.loading import Config
from partonic.numeric import Floats
from partonic.reconstruct.network import Network, train_network
from partonic.reconstruct.points import Points, PointsReconstructor

ON_CELLS = (300,) * 5
ON_RAW_POINTS = (200, 200)
Z_ON_RAW_POINTS = (100,)


class MLP(PointsReconstructor):
    """A network of ReLU units for each target, on standardised observables and targets.

    Parameters
    ----------
    analysis, points, min_significance
        As for `Linear`.
    layers
        The number of units in each hidden layer. On cells, the default is five layers of 300. On
        raw points it is two of 200, or one of 100 for z.
    """

    PARAMETERS = dict[str, Network]
    REPLICAS = 1
    MAX_RAW_POINTS = 50_000

    def __init__(
        self,
        analysis: Config | None = None,
        layers: tuple[int, ...] | None = None,
        points: str = "auto",
        min_significance: float = 1.0,
    ) -> None:
        self.analysis = analysis
        self.layers = layers
        self.points = points
        self.min_significance = min_significance

    @property
    def method(self) -> str:
        return "mlp"

    def _learn(self, points: Points, column: int, like: Any = None) -> Network:
        is_z = list(self.analysis_.targets)[column] == "z"
        sizes = ON_CELLS if points.kind != "raw" else Z_ON_RAW_POINTS if is_z else ON_RAW_POINTS
        batch = points.batch
        y, validates = batch.y[:, [column]], batch.fold // 2 == 0
        return train_network(batch.X, y, batch.weight, validates, tuple(self.layers or sizes), 1e-3)

    def _apply(self, X: Floats, target: str, parameters: Network) -> Floats:
        return parameters(X)[:, 0]
