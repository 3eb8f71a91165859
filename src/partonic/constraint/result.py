"""An updated set and its report, as users read them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from partonic.constraint.basis import set_name
from partonic.constraint.fitting import SetFit
from partonic.constraint.flavours import FLAVOURS, fraction_name, reported_fractions
from partonic.constraint.joint import data_name
from partonic.errors import InputError
from partonic.numeric import Floats
from partonic.sets.error_types import ONE_SIGMA
from partonic.sets.qcd import PARTONS


@dataclass(frozen=True, eq=False)
class Constraint:
    """What `constrain` and `project` return."""

    fit: SetFit
    cautions: tuple[str, ...]
    """Each reason why the result cannot be trusted."""
    assumptions: dict[str, Any] | None = None
    """For a projection, how its pseudo-data were made."""
    set: Path | None = None
    """The new set's folder, if it was written."""
    paths: tuple[Path, ...] = ()
    """The other files that were written."""

    @property
    def chi2_before(self) -> float:
        """With the old set's centre, and with all errors but that set's own."""
        return self.fit.chi2(self.fit.before)

    @property
    def chi2_after(self) -> float:
        """With the new set's central member, and with the same errors."""
        return self.fit.chi2(self.fit.after)

    @property
    def ndf(self) -> int:
        """The number of compared bins, and one less for each shape."""
        return self.fit.ndf

    def band(
        self, partons: int | Iterable[int], x: ArrayLike, scale: float | None = None
    ) -> dict[str, Floats]:
        """Give x f(x, Q) of the updated set with its 68% error, before and after.

        Parameters
        ----------
        partons
            A PDG code, with 21 for the gluon, or several to sum over.
        x
            The values of x or z.
        scale
            Q in GeV. The default is the typical scale of the tables.

        Returns
        -------
        dict
            The arrays `before`, `before_error`, `after` and `after_error`.

        Raises
        ------
        InputError
            If a parton is unknown, or x or Q lies outside the set's grid.
        """
        theory = self.fit.theory
        codes = list(partons) if isinstance(partons, Iterable) else [partons]
        if not set(codes) <= set(PARTONS):
            raise InputError(f"the partons must be among {list(PARTONS)}, not {codes}")
        x, scale = np.ravel(x).astype(float), theory.scale if scale is None else scale
        grid = theory.basis.centre
        for name, values, knots in (("x", x, grid.log_x), ("Q", np.array(scale), grid.log_q2 / 2)):
            least, most = np.exp(knots[[0, -1]])
            if not np.all((least <= values * (1 + 1e-6)) & (values <= most * (1 + 1e-6))):
                raise InputError(f"{name} must lie in the set's grid, {least:g} to {most:g}")
        return theory.basis.at(x, scale).summed(codes).bands(self.fit.update)

    @cached_property
    def tolerance(self) -> str:
        """What T² means for this set, in words."""
        squared, level = (
            self.fit.settings.tolerance_squared,
            self.fit.theory.basis.ensemble.confidence,
        )
        text = f"Tolerance T^2 = {squared:g} at 68%: "
        if squared == 1:
            text += "the errors of the set and of the data are taken at face value."
        else:
            text += f"the new chi2 is divided by {squared:g}."
        if level:
            sigmas = NormalDist().inv_cdf(0.5 + level / 200)
            text += (
                f" The old members are at {level:g}%, where that is a rise of chi2 by "
                f"{squared * sigmas**2:.3g}. Their shifts were divided by {sigmas:.3f}."
            )
        return f"{text} The new members are at 68%."

    @property
    def omissions(self) -> list[str]:
        """The errors of the theory that the χ² lacks, in words."""
        texts = [
            f"{set_name(item)} has no error members, so its uncertainty is left out."
            for item in self.fit.theory.sets.values()
            if not item.members
        ]
        if self.fit.settings.scale_errors == "none":
            texts.append("The errors of the scales are left out.")
        return texts

    @property
    def description(self) -> str:
        """For the new set's info file. It keeps what its parent says of itself."""
        fit, basis = self.fit, self.fit.theory.basis
        names = ", ".join(data_name(part) for part in fit.data.parts)
        orders = ", ".join({item.table.order.upper(): 0 for item in fit.theory.calculations})
        sentences = [f"{basis.name}, updated by partonic with {fit.method} at {orders}."]
        couplings = " and ".join(f"{value:g}" for value in fit.theory.couplings)
        sentences.append(f"The update used alpha_s(MZ) = {couplings}.")
        if self.assumptions is None:
            sentences.append(
                f"Data: {names}. chi2 = {self.chi2_before:.1f} before and {self.chi2_after:.1f} "
                f"after, for {self.ndf} bins."
            )
        else:
            sentences.insert(0, "PROJECTION from pseudo-data, and not a measurement.")
        sentences.append(self.tolerance)
        sentences += self.omissions
        for remainder in self._remainders():
            sentences.append(
                f"The hadrons {remainder['hadrons']} were taken from {remainder['name']}, with an "
                f"error of {remainder['error']:.0%}."
            )
        sentences += [f"CAUTION: {caution}." for caution in self.cautions]
        if inherited := basis.ensemble.info.get("SetDesc"):
            sentences.append(f"The old set says: {inherited}")
        return " ".join(sentences)

    def summary(self) -> dict[str, Any]:
        """Give the report as plain data.

        Returns
        -------
        dict
            What `partonic constrain --json` prints.
        """
        fit, theory, update = self.fit, self.fit.theory, self.fit.seen_update
        return {
            "set": self.set and str(self.set),
            "update": theory.role,
            "sets": {
                role: {"name": item.name, "members": len(item.members), "combine": item.combine}
                for role, item in theory.sets.items()
            },
            "remainders": self._remainders(),
            "method": fit.method,
            "tolerance_squared": fit.settings.tolerance_squared,
            "tolerance": self.tolerance,
            "confidence": ONE_SIGMA,
            "scale_errors": fit.settings.scale_errors,
            "omissions": self.omissions,
            "chi2_before": self.chi2_before,
            "chi2_after": self.chi2_after,
            "ndf": self.ndf,
            "p_value": float(chdtrc(self.ndf, self.chi2_after)),
            "chi2_compare": fit.chi2_with_set(fit.prediction.values),
            "penalty": fit.settings.tolerance_squared * float(update.shift @ update.shift),
            "nonlinearity": fit.nonlinearity,
            "constrained_parameters": update.constrained,
            "effective_replicas": update.effective_replicas,
            "replica_weights": None if update.weights is None else update.weights.tolist(),
            "directions": {"shifts": update.shifts.tolist(), "widths": update.widths.tolist()},
            "source_pulls": fit.source_pulls(),
            "shared_errors": list(fit.data.shared_errors),
            "measurements": self._measurements(),
            "densities": self._densities(),
            "projection": self.assumptions,
            "trusted": not self.cautions,
            "cautions": list(self.cautions),
            "outputs": [str(path) for path in (*self.paths, self.set) if path],
        }

    def _remainders(self) -> list[dict[str, Any]]:
        found = {
            item.remainder.hadrons: set_name(item.remainder.ensemble)
            for item in self.fit.theory.calculations
            if item.remainder
        }
        error = self.fit.settings.remainder_error
        return [{"name": name, "hadrons": list(ids), "error": error} for ids, name in found.items()]

    def _measurements(self) -> list[dict[str, Any]]:
        fit = self.fit
        by_bin = {
            "errors": fit.data_errors,
            "before": fit.before,
            "before_error": np.linalg.norm(fit.slopes, axis=1),
            "after": fit.after,
            "after_error": np.linalg.norm(fit.slopes @ fit.update.directions, axis=1),
            "pulls_before": fit.pulls(fit.before),
            "pulls_after": fit.pulls(fit.after),
        }
        return [
            part.summary()
            | {"order": item.table.order, "remark": item.table.remark}
            | {"alpha_s": item.sets.alpha_s}
            | {"chi2_before": fit.chi2_alone(fit.before, stretch)}
            | {"chi2_after": fit.chi2_alone(fit.after, stretch)}
            | {key: values[stretch].tolist() for key, values in by_bin.items()}
            for part, stretch, item in zip(
                fit.data.parts, fit.data.stretches, fit.theory.calculations, strict=True
            )
        ]

    def _densities(self) -> dict[str, Any]:
        theory = self.fit.theory
        x = reported_fractions(theory.role, theory.basis.centre)
        whole, flavours = theory.basis.at(x, theory.scale), {}
        for name, flavour in FLAVOURS.items():
            bands = whole.summed(flavour.partons).bands(self.fit.update)
            flavours[name] = {key: values.tolist() for key, values in bands.items()}
        place = {"variable": fraction_name(theory.role), "points": x.tolist()}
        return place | {"scale": theory.scale, "flavours": flavours}
