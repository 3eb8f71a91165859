"""The choices that decide a training."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from partonic.analysis.schema import NonNegative, Table

Task = Literal["events", "difference", "unfolding"]


class LearnSettings(Table):
    """How a generative model is trained."""

    method: Literal["flow", "gan"] = "flow"
    steps: Annotated[int, Field(ge=1, le=10**8)] | None = None
    """Per network. By default they follow the size of the problem."""
    seed: Annotated[int, Field(ge=0)] = 1
    holdout: Annotated[float, Field(gt=0, le=0.9)] = 0.1
    """The share of the events that only the report sees."""
    ensemble: Annotated[int, Field(ge=1, le=20)] = 1
    """Above 1, each member trains on its own bootstrap replica of the events."""
    mmd: NonNegative = 1.0
    """The GAN's λ_G, the weight of the resonances' maximum mean discrepancy."""
    iterations: Annotated[int, Field(ge=1, le=20)] = 2
    """Of an unfolding's reweighting, if it is given data."""
    kernel: Literal["breit-wigner", "gaussian"] = "breit-wigner"


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Not NumPy's stream of that seed: a toy made from it would be split by its own values."""
    return np.random.default_rng([seed, *purpose.encode()])
