"""The update of a set with data, and the χ² before and after it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partonic.analysis.variations import STATISTICAL, TOTAL_ERROR
from partonic.constraint.joint import JointData
from partonic.constraint.predictions import JointTheory
from partonic.constraint.settings import PROFILING, REWEIGHTING, UpdateSettings
from partonic.constraint.updates import Update, profile, reweight, seen_part
from partonic.errors import InputError
from partonic.histograms.spectrum import Spectrum
from partonic.numeric import Floats
from partonic.theory.agreement import chi_square, conditional_pulls, inverse_of, with_scale_errors
from partonic.theory.prediction import INTERPOLATION

TABLE_ERRORS = (STATISTICAL, INTERPOLATION)


@dataclass(frozen=True, eq=False)
class SetFit:
    """One covariance serves every χ². It has all errors but those of the updated set.

    Errors that multiply the theory are taken at the old set's prediction, and then held fixed. If
    they followed the fit, a higher prediction would gain from its larger errors.
    """

    theory: JointTheory
    data: JointData
    settings: UpdateSettings
    has_table_errors: bool = True

    @cached_property
    def method(self) -> str:
        basis = self.theory.basis
        if self.settings.method == REWEIGHTING and not basis.has_replicas:
            raise InputError(
                f"{basis.name} is a Hessian set, with no replicas to reweight. Leave out --method"
            )
        return self.settings.method or (REWEIGHTING if basis.has_replicas else PROFILING)

    @cached_property
    def prediction(self) -> Spectrum:
        """With the old set, as `compare` gives it."""
        joint = self.data.theory(self.theory.predictions)
        for values in (
            joint.values[:, np.newaxis],
            *(m[joint.inside] for m in joint.varied.values()),
        ):
            if (undefined := ~np.isfinite(values).all(axis=1)).any():
                raise InputError(
                    f"the prediction is undefined in {self.data.named(undefined)}. Make the table "
                    "with more points, or use --leave-out"
                )
        return with_scale_errors(joint, self.settings.scale_errors)

    def members(self, source: str) -> Floats:
        """The prediction by bin and member of a set."""
        return np.column_stack(list(self.prediction.members(source).values()))

    @cached_property
    def slopes(self) -> Floats:
        """By bin and coordinate of the updated set."""
        return self.theory.basis.shifts_of(self.prediction.values, self.members(self.theory.role))

    @cached_property
    def data_covariances(self) -> Mapping[str, Floats]:
        return self.data.covariances(self.prediction.values)

    @property
    def data_errors(self) -> Floats:
        variances = (matrix.diagonal() for matrix in self.data_covariances.values())
        return np.asarray(np.sqrt(sum(variances, np.zeros(len(self.data.values)))))

    @cached_property
    def theory_covariances(self) -> Mapping[str, Floats]:
        left_out = (TOTAL_ERROR, self.theory.role, *(() if self.has_table_errors else TABLE_ERRORS))
        matrices = self.prediction.covariance.items()
        return {name: item for name, item in matrices if name not in left_out and item.any()}

    @cached_property
    def covariance(self) -> Floats:
        matrices = (*self.data_covariances.values(), *self.theory_covariances.values())
        return sum(matrices, np.zeros((len(self.data.values),) * 2))

    @cached_property
    def whitening(self) -> Floats:
        """Turns residuals into independent ones with the error 1."""
        kept = self.data.independent
        matrix = self.covariance[np.ix_(kept, kept)]
        if inverse_of(matrix)[1] < len(matrix):
            where = self.data.named(self.covariance.diagonal() <= 0) or "some sum of the bins"
            raise InputError(
                f"there is no error in {where}, which would then fix the set exactly. Give the "
                "data's errors in full, or use --leave-out"
            )
        errors = np.sqrt(matrix.diagonal())
        factor = np.linalg.cholesky(matrix / np.outer(errors, errors))
        return np.asarray(np.linalg.solve(factor, np.eye(len(kept))[kept] / errors[:, np.newaxis]))

    @property
    def ndf(self) -> int:
        """The set's parameters are not subtracted, since each has its own penalty."""
        return len(self.whitening)

    def distance(self, difference: Floats) -> float:
        """The χ² of a difference in all bins."""
        return float(np.square(self.whitening @ difference).sum())

    def chi2(self, theory: Floats) -> float:
        return self.distance(self.data.values - theory)

    def chi2_alone(self, theory: Floats, stretch: slice) -> float:
        """Of one measurement, as if there were no others."""
        kept = np.arange(len(theory))[stretch][self.data.independent[stretch]]
        residuals = (self.data.values - theory)[kept]
        return chi_square(residuals, self.covariance[np.ix_(kept, kept)]).chi2

    def chi2_with_set(self, theory: Floats) -> float:
        """With the old set's errors in the covariance too."""
        residuals = self.whitening @ (self.data.values - theory)
        slopes = self.whitening @ self.slopes
        return float(residuals @ np.linalg.solve(np.eye(self.ndf) + slopes @ slopes.T, residuals))

    @cached_property
    def before(self) -> Floats:
        return self.data.theory(self.theory.at_centre).values

    @cached_property
    def update(self) -> Update:
        tolerance = self.settings.tolerance_squared
        if self.method == REWEIGHTING:
            chi2 = np.array([self.chi2(member) for member in self.members(self.theory.role).T])
            return reweight(chi2, self.theory.basis.coordinates, tolerance)
        residuals = self.whitening @ (self.data.values - self.before)
        return profile(residuals, self.whitening @ self.slopes, tolerance)

    @cached_property
    def seen_update(self) -> Update:
        """To judge the update by. For replicas, it has other coordinates than the set."""
        if self.method == PROFILING:
            return self.update
        return seen_part(self.update, self.whitening @ self.slopes, self.settings.tolerance_squared)

    @cached_property
    def after(self) -> Floats:
        """The real prediction with the new central member, which takes nothing as linear."""
        return self.data.theory(self.theory.at(self.theory.basis.moved(self.update.shift))).values

    @property
    def nonlinearity(self) -> float:
        """The χ² between the real and the linear prediction."""
        return self.distance(self.after - self.before - self.slopes @ self.update.shift)

    def source_pulls(self) -> dict[str, float]:
        """By how many standard deviations each of the theory's errors moves to meet the data."""
        forces = self.whitening.T @ (self.whitening @ (self.data.values - self.after))
        matrices = self.theory_covariances.items()
        return {name: abs(float(forces @ item @ forces)) ** 0.5 for name, item in matrices}

    def pulls(self, theory: Floats) -> Floats:
        return conditional_pulls(self.data.values - theory, self.covariance, self.data.independent)
