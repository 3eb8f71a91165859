"""The uncertainties that a fitted model states for each pair."""

from collections.abc import Callable, Sequence

import numpy as np

from partonic.analysis.description import Analysis
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.ranges import is_singular, scaled_within_training
from partonic.reconstruct.state import Polynomial, State, Uncertainty, clip_columns


def resolution(X: Floats, analysis: Analysis, state: State) -> Floats:
    """By pair and target, the expected RMS of prediction − truth."""

    def on_side(fitted: list[Uncertainty], scaled: Floats) -> Floats:
        rms = np.array([item.rms for item in fitted], dtype=np.float64)
        return rms * np.exp(_evaluate([item.shape for item in fitted], scaled) / 2)

    return _by_side(on_side, X, analysis, state)


def relative_scale_spread(X: Floats, analysis: Analysis, state: State) -> Floats:
    """By pair and target, the largest relative shift among the scale variations."""

    def on_side(fitted: list[Uncertainty], scaled: Floats) -> Floats:
        shifts = [
            np.abs(_evaluate(item.scale_shifts, scaled)).max(axis=1)
            if item.scale_shifts
            else np.full(scaled.shape[1], np.nan)
            for item in fitted
        ]
        return np.transpose(shifts)

    return _by_side(on_side, X, analysis, state)


def _by_side(
    on_side: Callable[[list[Uncertainty], Floats], Floats],
    X: Floats,
    analysis: Analysis,
    state: State,
) -> Floats:
    """Pairs in a singular region have uncertainties that were fitted there."""
    if not state.has_sides:
        return on_side(state.side(above=True), scaled_within_training(X, analysis, state))
    values, below = np.empty((len(X), len(state.uncertainties))), is_singular(X, analysis)
    for above, rows in ((False, below), (True, ~below)):
        scaled = scaled_within_training(X[rows], analysis, state)
        values[rows] = on_side(state.side(above=above), scaled)
    return values


def _evaluate(fitted: Sequence[Polynomial], scaled: Floats) -> Floats:
    values = polynomials.evaluate(scaled, [item.coefficients for item in fitted])
    return clip_columns(values, [item.limits for item in fitted])
