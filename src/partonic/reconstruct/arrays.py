"""An analysis' observables and targets as matrices, from what scikit-learn callers pass."""

from typing import Any

import awkward as ak
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from partonic.analysis.description import Analysis
from partonic.analysis.expressions import Expression
from partonic.analysis.loading import load_analysis
from partonic.errors import InputError
from partonic.numeric import Floats


def by_name(values: Any, names: list[str]) -> Any:
    """The named columns of an awkward array or a data frame. Other arrays stay as they are."""
    if not (fields := _fields(values)):
        return values
    if missing := [name for name in names if name not in fields]:
        raise InputError(f"the table lacks the columns {', '.join(missing)}")
    return np.array([np.asarray(values[name]) for name in names]).T


def carried(name: str, X: Any, y: Any) -> Any:
    """A column that X or y holds beside the observables and targets, or None."""
    found = [np.asarray(table[name]) for table in (X, y) if name in _fields(table)]
    if found[1:] and not np.array_equal(found[0], found[1], equal_nan=found[0].dtype.kind == "f"):
        raise InputError(
            f"X and y differ in their column {name}. Give the same pairs as both, in the same "
            "order, or drop the column from one"
        )
    return found[0] if found else None


def _fields(values: Any) -> list[Any]:
    return list(values.fields if isinstance(values, ak.Array) else getattr(values, "columns", ()))


def check_width(matrix: Floats, names: list[str]) -> Floats:
    if matrix.shape[1] != len(names):
        raise InputError(f"expected the columns {', '.join(names)}, but got {matrix.shape[1]}")
    return matrix


def plain_analysis(X: Floats, targets: int) -> Analysis:
    """An analysis for plain arrays: the columns f0, f1, ... and t0, t1, ..., with no physics."""
    spans = zip(X.min(axis=0).tolist(), X.max(axis=0).tolist(), strict=True)
    observables = {
        f"f{column}": {"range": [lower, max(upper, lower + 1e-6 * max(abs(lower), 1e-9))]}
        for column, (lower, upper) in enumerate(spans)
    }
    named = {f"t{column}": {"range": [0, 1]} for column in range(targets)}
    return load_analysis({"beams": {"sqrt_s": 1}, "observables": observables, "targets": named})


def apply_formulas(formulas: dict[str, Expression], X: Floats, analysis: Analysis) -> Floats:
    """One column per formula."""
    columns = dict(zip(analysis.observables, X.T, strict=True))
    values = np.array([formula(columns, len(X)) for formula in formulas.values()]).T
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        where = ", ".join(f"{name} = {column[row]:.6g}" for name, column in columns.items())
        raise InputError(
            f"the formula for {list(formulas)[column]} is not finite at {where}. Change the "
            "formula, or cut such pairs"
        )
    return values


def check_weights(sample_weight: ArrayLike | None, rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(rows)
    weight = check_array(sample_weight, dtype=np.float64, ensure_2d=False)
    if weight.ndim != 1:
        raise InputError("sample_weight must hold one number per row")
    return np.asarray(weight)
