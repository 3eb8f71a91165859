"""Turns a group's fitted shifts into the few polynomials that a model stores."""

import numpy as np

from partonic.analysis.variations import Group
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.regression import design
from partonic.reconstruct.state import Polynomial

# Directions are dropped while this share of the pairs keeps its sum in quadrature this precisely.
SHARE, PRECISION = 0.99, 1e-3
PROBED_POINTS = 2000


def stored_shifts(group: Group, coefficients: Floats, points: Floats) -> tuple[Polynomial, ...]:
    """From coefficients by term and column. Each is limited to its values at `points`.

    Those have a row for each scaled observable, and are in random order.
    """
    highest = np.flatnonzero(coefficients.any(axis=1)).max(initial=0)
    degree = polynomials.degree_of(len(points), int(highest) + 1)
    coefficients = coefficients[: polynomials.count_terms(len(points), degree)]
    if group.combine != "envelope" and coefficients.shape[1] > 1:
        probes = points[:, :PROBED_POINTS]
        coefficients = coefficients @ _leading_directions(design(probes, degree) @ coefficients)
    lower, upper = np.full((2, coefficients.shape[1]), [[np.inf], [-np.inf]])
    for _, terms in polynomials.monomials(points, degree):
        values = coefficients.T @ terms
        lower, upper = np.minimum(lower, values.min(axis=1)), np.maximum(upper, values.max(axis=1))
    return tuple(
        Polynomial(coefficients=tuple(np.trim_zeros(column, "b")) or (0.0,), limits=(low, high))
        for column, low, high in zip(coefficients.T, lower, upper, strict=True)
    )


def _leading_directions(values: Floats) -> Floats:
    """Orthonormal mixtures of the columns. All of them together keep each row's length."""
    lengths = np.linalg.norm(values, axis=1)
    if not lengths.any():
        return np.eye(values.shape[1], 1)
    rows = values[lengths > 0] / lengths[lengths > 0, np.newaxis]
    directions = np.linalg.svd(rows, full_matrices=False)[2].T
    kept = np.sqrt(np.cumsum((rows @ directions) ** 2, axis=1))
    too_few = np.quantile(kept, 1 - SHARE, axis=0) < 1 - PRECISION
    return directions[:, : np.count_nonzero(too_few) + 1]
