"""The χ² of data against a prediction, with the covariances of both."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy

from partonic.analysis.variations import TOTAL_ERROR
from partonic.errors import InputError, nearest
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Bools, Floats
from partonic.theory.data import MatchedData

SCALE_ERRORS = ("shifts", "envelope", "none")
SINGULAR = 1e-10
"""An eigenvalue of a correlation matrix below this counts as 0."""


def check_scale_errors(kind: str) -> None:
    if kind not in SCALE_ERRORS:
        raise InputError(f"the scale errors cannot be {kind!r}. {nearest(kind, SCALE_ERRORS)}")


def with_scale_errors(spectrum: Spectrum, kind: str = "shifts") -> Spectrum:
    """Choose how the members of an envelope become a covariance.

    An envelope moves all bins up together, which leaves a spectrum's form no freedom at all. With
    `shifts`, each member's shift counts on its own, as in NNPDF's point prescriptions.
    """
    check_scale_errors(kind)
    varied = {
        group.model_copy(update={"combine": kind}) if group.has_envelope else group: members
        for group, members in spectrum.varied.items()
        if not (group.has_envelope and kind == "none")
    }
    return replace(spectrum, varied=varied)


class ChiSquare(NamedTuple):
    chi2: float
    """Infinite if the residuals differ from 0 in a direction that has no error."""
    ndf: int

    @property
    def p_value(self) -> float:
        return float(scipy.special.chdtrc(self.ndf, self.chi2))


def inverse_of(covariance: Floats) -> tuple[Floats, int]:
    """The pseudo-inverse and the rank. Bins that differ by many decades count alike."""
    errors = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
    sizes, directions = np.linalg.eigh(covariance / np.outer(errors, errors))
    directions = directions[:, sizes > SINGULAR] / errors[:, np.newaxis]
    return directions / sizes[sizes > SINGULAR] @ directions.T, directions.shape[1]


def chi_square(residuals: Floats, covariance: Floats) -> ChiSquare:
    inverse, rank = inverse_of(covariance)
    unexplained = residuals - covariance @ inverse @ residuals
    errors = np.sqrt(covariance.diagonal().clip(0))
    is_explained = (np.abs(unexplained) <= 1e-3 * (errors + np.abs(residuals))).all()
    return ChiSquare(float(residuals @ inverse @ residuals) if is_explained else math.inf, rank)


def conditional_pulls(residuals: Floats, covariance: Floats, kept: Bools) -> Floats:
    """How far each bin lies from what all others lead to expect, by the correlated errors."""
    inverse, _ = inverse_of(covariance * np.outer(kept, kept))
    return _per_error(inverse @ residuals, inverse.diagonal())


@dataclass(frozen=True, eq=False)
class DataAgreement:
    """How well a prediction describes data. The arrays have an entry for each compared bin."""

    data: MatchedData
    theory: Spectrum
    """In the data's bins. Its sources are never matched by name with those of the data."""

    @cached_property
    def residuals(self) -> Floats:
        return self.data.values - self.theory.values

    @cached_property
    def data_covariance(self) -> Floats:
        return self.data.covariance(self.theory.values)

    @cached_property
    def covariance(self) -> Floats:
        return self.data_covariance + self.theory.covariance[TOTAL_ERROR]

    @cached_property
    def with_all_errors(self) -> ChiSquare:
        return self.with_covariance(self.covariance)

    @cached_property
    def with_data_errors(self) -> ChiSquare:
        return self.with_covariance(self.data_covariance)

    def with_covariance(self, covariance: Floats) -> ChiSquare:
        kept = self.data.independent
        return chi_square(self.residuals[kept], covariance[np.ix_(kept, kept)])

    @property
    def ratio(self) -> Floats:
        return self.data.values / np.where(self.theory.values > 0, self.theory.values, np.nan)

    @property
    def pulls(self) -> Floats:
        return _per_error(self.residuals, self.covariance.diagonal())

    @property
    def conditional_pulls(self) -> Floats:
        return conditional_pulls(self.residuals, self.covariance, self.data.independent)

    def summary(self) -> dict[str, Any]:
        whole, alone = self.with_all_errors, self.with_data_errors
        of_data = self.data.covariances(self.theory.values) | {TOTAL_ERROR: self.data_covariance}
        return {
            "chi2": whole.chi2,
            "ndf": whole.ndf,
            "p_value": whole.p_value,
            "chi2_data_errors": alone.chi2,
            "ratio": self.ratio.tolist(),
            "pulls": self.pulls.tolist(),
            "conditional_pulls": self.conditional_pulls.tolist(),
            "data": self.data.summary() | {"covariance": _listed(of_data)},
            "theory": {
                "values": self.theory.values.tolist(),
                "covariance": _listed(self.theory.covariance),
            },
        }


def _per_error(values: Floats, variances: Floats) -> Floats:
    return np.asarray(values / np.sqrt(np.where(variances > 0, variances, np.nan)))


def _listed(matrices: dict[str, Floats]) -> dict[str, Any]:
    return {name: matrix.tolist() for name, matrix in matrices.items()}


def agreement_of(
    data: MatchedData, prediction: Spectrum, scale_errors: str = "shifts"
) -> DataAgreement:
    return DataAgreement(data, with_scale_errors(data.theory(prediction), scale_errors))
