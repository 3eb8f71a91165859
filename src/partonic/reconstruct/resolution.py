"""Fits the expected squared error v of a reconstructor as a function of the observables.

ln v is a polynomial, so v is positive. It minimises Σw (d²/v + ln v) over the residuals d,
whose minimum has v = ⟨d²⟩ whatever their distribution. Where signed weights leave that sum
without a minimum, the degree is lowered.
"""

import numpy as np

from partonic.numeric import Floats, Ints
from partonic.reconstruct import polynomials
from partonic.reconstruct.least_squares import NormalEquations
from partonic.reconstruct.sampling import FOLDS
from partonic.reconstruct.state import Polynomial, Resolution

DEGREE = 2
ITERATIONS = 50
# With signed weights, the mean square must exceed this many of its standard errors.
SIGNIFICANCE = 4


def fit_resolution(u: Floats, residual: Floats, weight: Floats, fold: Ints) -> Resolution:
    total, squares = weight.sum(), weight @ residual**2
    error = np.sqrt(FOLDS) * np.bincount(fold, weight * residual**2, FOLDS).std(ddof=1)
    if total <= 0 or squares < SIGNIFICANCE * error * (weight < 0).any():
        return Resolution(rms=None)
    rms = float(np.sqrt(squares / total))
    if rms == 0:
        return Resolution(rms=0.0)
    relative = (residual / rms) ** 2
    most = polynomials.affordable_degree(len(u), DEGREE)
    equations = NormalEquations.of(u, relative[:, np.newaxis], weight, fold, most)
    [(significant, _)] = equations.solve()
    basis, degrees = equations.orthonormal_basis()
    values = basis @ np.hstack([block for _, block in polynomials.monomials(u, most)])
    for degree in range(significant, 0, -1):
        used = degrees <= degree
        solution = _minimise(values[used], relative, weight)
        if solution is not None:
            shape = solution @ values[used]
            coefficients = (solution @ basis[used])[equations.degrees <= degree].tolist()
            limits = shape.min(), shape.max()
            return Resolution(rms=rms, shape=Polynomial(coefficients=coefficients, limits=limits))
    return Resolution(rms=rms)


def _minimise(values: Floats, squares: Floats, weight: Floats) -> Floats | None:
    """Newton's method, with steps that change ln v by at most 1."""
    solution = np.zeros(len(values))
    for _ in range(ITERATIONS):
        pulls = weight * squares * np.exp(-(solution @ values))
        hessian = (values * pulls) @ values.T
        if np.linalg.eigvalsh(hessian)[0] < 1e-9:
            return None
        step = np.linalg.solve(hessian, values @ (pulls - weight))
        change = np.abs(step @ values).max()
        solution += step / max(change, 1.0)
        if change < 1e-6:
            return solution
    return None
