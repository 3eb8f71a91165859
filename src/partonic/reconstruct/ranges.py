"""The ranges that hold a fitted model's observables and predictions."""

from collections.abc import Sequence

import numpy as np

from partonic.analysis.description import Analysis
from partonic.numeric import Bools, Floats
from partonic.reconstruct import polynomials
from partonic.reconstruct.arrays import apply_formulas
from partonic.reconstruct.state import State, clip_columns


def singular_floors(analysis: Analysis) -> Floats:
    """By observable, the value up to which signed weights cancel only in sums."""
    limits = analysis.singular_limits
    return np.array([limits.get(name, -np.inf) for name in analysis.observables])


def is_singular(X: Floats, analysis: Analysis) -> Bools:
    return np.asarray((singular_floors(analysis) >= X).any(axis=1))


def scaled_within_training(X: Floats, analysis: Analysis, state: State) -> Floats:
    """Held at the edge of the training range, beyond which a polynomial runs wild."""
    return polynomials.scaled(clip_columns(X, state.resolved), analysis)


def stand_in_of(X: Floats, analysis: Analysis) -> Floats:
    values = apply_formulas({"singular_stand_in": analysis.stand_in}, X, analysis)
    return np.clip(values[:, 0], -1, 1)


def scaled_with_stand_in(X: Floats, analysis: Analysis, state: State) -> Floats:
    """Below its floor an observable is held constant, so there its stand-in takes its row."""
    u = scaled_within_training(X, analysis, state)
    for name, floor in state.floors.items():
        row = list(analysis.observables).index(name)
        below = X[:, row] <= floor
        u[row, below] = stand_in_of(clip_columns(X[below], state.resolved), analysis)
    return u


def within_training(X: Floats, state: State) -> Bools:
    """By pair and observable, whether training covered the value."""
    return np.asarray(clip_columns(X, [*state.ranges.values()]) == X)


def physical_spans(analysis: Analysis) -> list[tuple[float, float]]:
    """What each target's predictions are clipped to."""
    # The lower limit is open. This close to it, a value stays inside even as a float32.
    limits = (target.limits for target in analysis.targets.values())
    return [(lower + 1e-30, upper) for lower, upper in limits]


def strictly_inside(values: Floats, spans: Sequence[tuple[float, float]]) -> Bools:
    lower, upper = np.transpose(spans)
    return np.asarray(((lower < values) & (values < upper)).all(axis=1))
