"""The uncertainties that a fitted model states for each pair."""

from collections.abc import Callable, Sequence

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.variations import Group
from partonic.numeric import Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.ranges import is_singular, scaled_with_stand_in, scaled_within_training
from partonic.reconstruct.state import Polynomial, State, Uncertainty, clip_columns

# An envelope may have hundreds of members, so they are evaluated for this many pairs at a time.
BLOCK_ROWS = 8192


def resolution(X: Floats, analysis: Analysis, state: State) -> Floats:
    """By pair and target, the expected RMS of prediction − truth."""

    def on_side(fitted: list[Uncertainty], pairs: Floats) -> Floats:
        rms = np.array([item.rms for item in fitted], dtype=np.float64)
        scaled = scaled_within_training(pairs, analysis, state)
        return rms * np.exp(_evaluate([item.shape for item in fitted], scaled) / 2)

    return _by_side(on_side, X, analysis, state)


def variation_errors(
    X: Floats, prediction: Floats, analysis: Analysis, state: State
) -> dict[str, Floats]:
    """For each variation, the size of its shift by pair and target."""
    if not state.variations:
        return {}

    def on_side(fitted: list[Uncertainty], pairs: Floats) -> Floats:
        scaled = {
            kind: (scaled_with_stand_in if kind else scaled_within_training)(pairs, analysis, state)
            for kind in {group.selects_again for group in state.variations}
        }
        sizes = [
            _combined(group, item, scaled[group.selects_again])
            for group in state.variations
            for item in fitted
        ]
        return np.transpose(sizes)

    is_absolute = [target in state.absolute_shifts for target in analysis.targets]
    unit = np.where(is_absolute, 1.0, np.abs(prediction))
    by_group = np.hsplit(_by_side(on_side, X, analysis, state), len(state.variations))
    return {group.name: size * unit for group, size in zip(state.variations, by_group, strict=True)}


def size_of(group: Group, shifts: Floats) -> Floats:
    """Of each row: the largest shift of an envelope, or else the sum in quadrature."""
    return np.asarray(np.linalg.norm(shifts, np.inf if group.combine == "envelope" else 2, axis=1))


def _combined(group: Group, fitted: Uncertainty, scaled: Floats) -> Floats:
    size = np.full(scaled.shape[1], np.nan)
    if shifts := fitted.shifts.get(group.name):
        for start in range(0, len(size), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            size[block] = size_of(group, _evaluate(shifts, scaled[:, block]))
    return size


def _by_side(
    on_side: Callable[[list[Uncertainty], Floats], Floats],
    X: Floats,
    analysis: Analysis,
    state: State,
) -> Floats:
    """Pairs in a singular region have uncertainties that were fitted there."""
    if not state.has_sides:
        return on_side(state.side(above=True), X)
    singular = is_singular(X, analysis)
    below = on_side(state.side(above=False), X[singular])
    above = on_side(state.side(above=True), X[~singular])
    values = np.empty((len(X), below.shape[1]))
    values[singular], values[~singular] = below, above
    return values


def _evaluate(fitted: Sequence[Polynomial], scaled: Floats) -> Floats:
    values = polynomials.evaluate(scaled, [item.coefficients for item in fitted])
    return clip_columns(values, [item.limits for item in fitted])
