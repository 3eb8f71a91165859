"""Unfolds a signal, and follows each of its errors and each of the response's to the result."""

from typing import NamedTuple

import numpy as np

from partonic.errors import InputError
from partonic.measure import regularisation, reweighting
from partonic.measure.estimates import (
    ALTERNATIVE,
    PRIOR,
    SIMULATION,
    Estimate,
    one_sided,
    with_empty_bins,
)
from partonic.measure.response import Response
from partonic.measure.settings import UnfoldSettings
from partonic.measure.simulation import Simulated
from partonic.measure.support import Binned, used_bins
from partonic.measure.unfolder import Unfolder
from partonic.numeric import Floats


class Unfolded(NamedTuple):
    unfolder: Unfolder
    signal: Estimate
    """At detector level."""
    result: Estimate


def correct(
    signal: Estimate,
    data: Floats,
    simulated: Simulated,
    alternative: Response | None,
    settings: UnfoldSettings,
) -> Unfolded:
    """`data` still have their background."""
    response = simulated.response
    signal, to_unfold = with_empty_bins(signal, data, response)
    binned = Binned(response, data, signal.values, to_unfold.covariance)
    used = used_bins(binned, settings.least_stability)
    unfolder = Unfolder(response, used, to_unfold, settings.method)
    if settings.method == "bayes" and (negative := signal.values[used.detector] < 0).any():
        raise InputError(
            f"the bin {response.layout.name_of(used.detector[negative][0])} is negative after its "
            "background, which bayes cannot unfold. Widen it, or use --method least-squares"
        )
    factors = regularisation.smooth_factors(unfolder)
    strength, is_found = settings.strength, True
    if strength is None:
        strength, is_found = regularisation.chosen_strength(unfolder, factors)
    if not is_found:
        or_method = " or --method least-squares" * (settings.method == "bayes")
        raise InputError(
            "no regularisation leaves a small bias, since the detector cannot tell some bins "
            f"apart. Use wider bins{or_method}. To go on as it is, set --strength"
        )
    unfolder = unfolder.with_strength(strength)

    values = unfolder()
    by_signal, by_cells = regularisation.for_errors(unfolder, factors).derivatives()
    covariances = {
        name: (by_signal @ matrix @ by_signal.T, marks)
        for name, (matrix, marks) in signal.covariances.items()
    }
    covariances[SIMULATION] = response.covariance_of(by_cells), response.inputs
    varied = {}
    for group in dict.fromkeys([*response.varied, *signal.varied]):
        # A variation moves the response and a simulated background together.
        cells, signals = (
            members[group].T if group in members else [None] * group.size
            for members in (response.varied, signal.varied)
        )
        both = zip(cells, signals, strict=True)
        members = [
            _with_other(unfolder, *member, f"the variation {group.name!r}") for member in both
        ]
        varied[group] = np.column_stack(members)
    like_data = reweighting.reweighted(unfolder, simulated.moments, factors)
    varied[one_sided(PRIOR)] = (values + reweighting.bias(unfolder, like_data))[:, np.newaxis]
    if alternative:
        other = _with_other(unfolder, alternative.cells, None, "the alternative simulation")
        varied[one_sided(ALTERNATIVE)] = other[:, np.newaxis]
    return Unfolded(unfolder, signal, Estimate(values, covariances, varied))


def _with_other(unfolder: Unfolder, cells: Floats | None, data: Floats | None, name: str) -> Floats:
    if cells is None:
        return unfolder(data=data)
    if not unfolder.can_use(cells):
        raise InputError(f"{name} leaves some bins without reconstructed pairs. Use wider bins")
    # The penalty has the scale of the central weights, and would act otherwise on another.
    central, own = (unfolder.equations(item).matched.sum() for item in (None, cells))
    return unfolder(cells * (central / own), data)
