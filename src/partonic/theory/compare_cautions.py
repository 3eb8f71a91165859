"""When a prediction or a χ² means less than it seems to."""

from collections.abc import Iterator, Mapping

import numpy as np

from partonic.analysis.variations import STATISTICAL
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Bools, Floats
from partonic.theory.agreement import DataAgreement
from partonic.theory.data_bins import bin_text, bins_of

MOST_OUTSIDE = 0.03
MOST_NOISE = 0.5
"""Monte Carlo errors above this share of the data's lower the χ² by more than a fifth."""
FAR_OFF = 5
MOST_LISTED = 4


def cautions_of(
    prediction: Spectrum, outside: Mapping[str, Floats], agreement: DataAgreement | None
) -> Iterator[str]:
    """With data, only the compared bins count."""
    bins, values = bins_of(prediction.axes), prediction.values.ravel()
    shares = np.eye(len(bins))
    if agreement:
        bins, shares = agreement.data.bins, agreement.data.shares
    sizes = shares * np.abs(values)
    for role, by_bin in outside.items():
        beyond = sizes @ np.nan_to_num(by_bin.ravel()) / sizes.sum(axis=1).clip(1e-300)
        if (is_beyond := beyond > MOST_OUTSIDE).any():
            yield (
                f"Up to {beyond.max():.0%} of the prediction rests on x, z or Q beyond the grid of "
                f"the {role} set, in {_listed(bins, is_beyond)}. Use another set, or other bins"
            )
    if (is_empty := shares @ values <= 0).any() and (agreement or (values < 0).any()):
        yield (
            f"The prediction is not positive in {_listed(bins, is_empty)}. Check the table's cuts, "
            "or use more points or wider bins"
        )
    if agreement:
        yield from _of_agreement(agreement)


def _of_agreement(agreement: DataAgreement) -> Iterator[str]:
    data, theory = agreement.data, agreement.theory
    # What a bin's error has in common with the others does not hide noise.
    errors = np.sqrt(agreement.data_covariance.diagonal())
    if STATISTICAL in data.additive:
        errors = np.sqrt(data.additive[STATISTICAL].diagonal())
    if (is_noisy := theory.errors(STATISTICAL) > MOST_NOISE * errors).any():
        yield (
            "The table's Monte Carlo errors are over half of the data's statistical ones in "
            f"{_listed(data.bins, is_noisy)}, which lowers the χ². Tabulate more points"
        )
    measured, predicted = data.values.sum(), theory.values.sum()
    if predicted > 0 and not 1 / FAR_OFF < measured / predicted < FAR_OFF:
        yield (
            f"The data sum to {measured / predicted:.3g} times the prediction. Check their unit "
            "and quantity, and the table's cuts"
        )


def _listed(bins: Floats, chosen: Bools) -> str:
    count = int(chosen.sum())
    texts = [bin_text(edges) for edges in bins[chosen][:MOST_LISTED]] + ["..."] * (
        count > MOST_LISTED
    )
    return f"{count} bin{'s' * (count > 1)} ({', '.join(texts)})"
