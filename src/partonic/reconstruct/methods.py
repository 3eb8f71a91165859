"""The estimators that `--method` names."""

from typing import Any

from sklearn.base import clone, is_regressor

from partonic.analysis.description import Analysis
from partonic.errors import InputError, nearest
from partonic.reconstruct.base import Reconstructor
from partonic.reconstruct.bases import BASES
from partonic.reconstruct.correction import Correction
from partonic.reconstruct.formulas import Formulas
from partonic.reconstruct.kernel import Kernel
from partonic.reconstruct.linear import Linear
from partonic.reconstruct.mlp import MLP
from partonic.reconstruct.plugged import Plugged
from partonic.reconstruct.points import PointsReconstructor

DEFAULT_METHOD = "correction"


def make_estimator(method: Any, analysis: Analysis, points: str | None = None) -> Reconstructor:
    """An unfitted estimator for the analysis, from a name or any scikit-learn regressor."""
    if isinstance(method, str):
        named = {DEFAULT_METHOD: Correction(), "linear": Linear(), "kernel": Kernel(), "mlp": MLP()}
        named |= {f"linear-{basis}": Linear(basis=basis) for basis in BASES}
        named |= {f"kernel-{basis}": Kernel(basis=basis) for basis in BASES}
        named = {name: Formulas(name=name) for name in analysis.formulas} | named
        if method not in named:
            raise InputError(f"there is no method {method!r}. {nearest(method, named)}")
        estimator = named[method]
    elif isinstance(method, Reconstructor):
        estimator = clone(method)
    elif not isinstance(method, type) and hasattr(method, "get_params") and is_regressor(method):
        estimator = Plugged(method)
    else:
        raise InputError(
            f"a method is a name or a regressor's instance, not {type(method).__name__}"
        )
    if points is not None:
        if not isinstance(estimator, PointsReconstructor):
            raise InputError(f"{estimator.method} trains on all pairs, so --points does not apply")
        estimator.set_params(points=points)
    estimator.set_params(analysis=analysis)
    return estimator.prepare(analysis)
