"""The choices that decide a training."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from partonic.analysis.table import NonNegative, Positive, Table
from partonic.measure.matching import DEFAULT_RADIUS

Task = Literal["events", "difference", "unfolding"]


class LearnSettings(Table):
    """The settings of a generative model's training, given by keyword.

    Parameters
    ----------
    method
        `"flow"` for a normalising flow, or `"gan"` for a generative adversarial network.
    steps
        The number of training steps for each network. By default, a flow takes 25 passes over the
        rows, within 1,500 to 8,000 steps, and a GAN takes 30,000 steps.
    seed
        The random seed.
    holdout
        The fraction of events that only the report sees. It is above 0 and at most 0.9.
    ensemble
        The number of members, up to 20. If there are several, each trains on its own bootstrap
        replica of the events.
    mmd
        The weight λ_G of the resonances' maximum mean discrepancy in a GAN's loss.
    iterations
        How often an unfolding that is given `data` is reweighted, up to 20.
    kernel
        The kernel of the maximum mean discrepancy, `"breit-wigner"` or `"gaussian"`.
    match_radius
        For an unfolding with `truth`, the largest distance in η and φ between a reconstructed
        object and its true one.

    Raises
    ------
    ValueError
        If a keyword is unknown, or a value is out of its range.
    """

    method: Literal["flow", "gan"] = "flow"
    steps: Annotated[int, Field(ge=1, le=10**8)] | None = None
    seed: Annotated[int, Field(ge=0)] = 1
    holdout: Annotated[float, Field(gt=0, le=0.9)] = 0.1
    ensemble: Annotated[int, Field(ge=1, le=20)] = 1
    mmd: NonNegative = 1.0
    iterations: Annotated[int, Field(ge=1, le=20)] = 2
    kernel: Literal["breit-wigner", "gaussian"] = "breit-wigner"
    match_radius: Positive = DEFAULT_RADIUS


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Not NumPy's stream of that seed: a toy made from it would be split by its own values."""
    return np.random.default_rng([seed, *purpose.encode()])
