"""When an updated set cannot be trusted."""

import logging
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri

from partonic.analysis.variations import STATISTICAL
from partonic.constraint.fitting import SetFit
from partonic.constraint.flavours import SINGLE, drawn_edges, fraction_name
from partonic.constraint.history import inherited_cautions
from partonic.constraint.joint import data_name
from partonic.theory.agreement import agreement_of
from partonic.theory.compare_cautions import cautions_of
from partonic.theory.prediction import FRAGMENTATION

log = logging.getLogger(__name__)

LEAST_REPLICAS = 20
"""With fewer, the new errors are themselves uncertain by more than 16%."""
REPLICAS_PER_PARAMETER = 8
LEAST_P_VALUE = 0.01
THREE_SIGMA = 0.0027
MOST_NONLINEARITY = 1.0
"""A χ². It is the size of the fit's own error."""
COUPLING_ROUNDING = 5e-4
"""αs(MZ) is commonly given to three digits."""
VISIBLE = 1e-3
"""Below this share of its peak, a density's sign does not count."""


def find_cautions(fit: SetFit) -> list[str]:
    of_fit = (_of_replicas, _of_shifts, _of_chi2, _of_linearity, _of_signs, _of_tables)
    checks = (inherited_cautions, _of_coupling, *of_fit)
    return list(dict.fromkeys(caution for check in checks for caution in check(fit)))


def _of_coupling(fit: SetFit) -> Iterator[str]:
    theory = fit.theory
    if theory.role == FRAGMENTATION or not (fitted := theory.basis.ensemble.central.alpha_s):
        return
    for used in theory.couplings:
        if abs(used - fitted) > COUPLING_ROUNDING:
            yield (
                f"{theory.basis.name} was fitted with αs(MZ) = {fitted:g}, which the new set still "
                f"states, but the update used {used:g}. Give --alpha-s {fitted:g}"
            )


def _of_replicas(fit: SetFit) -> Iterator[str]:
    update, count = fit.update, len(fit.theory.basis.ensemble.members)
    if (effective := update.effective_replicas) is not None:
        if effective < LEAST_REPLICAS:
            yield (
                f"Only {effective:.1f} effective replicas are left of {count}, and at least "
                f"{LEAST_REPLICAS} are needed. Use a set with more replicas, or --method profiling"
            )
    elif fit.theory.basis.has_replicas and update.constrained * REPLICAS_PER_PARAMETER > count:
        yield (
            f"The data determine {update.constrained:.1f} parameters, for which {count} replicas "
            "give too little freedom, so the new errors may be too small. Use more replicas"
        )


def _is_far(shift: float, parameters: float) -> bool:
    """Each parameter that the data determine is expected to move by one standard deviation."""
    return bool(shift**2 > chdtri(max(parameters, 1), THREE_SIGMA))


def _of_shifts(fit: SetFit) -> Iterator[str]:
    update = fit.seen_update
    # A mean of few replicas also moves by chance.
    by_chance = len(update.shift) / (update.effective_replicas or np.inf)
    if _is_far(shift := float(np.linalg.norm(update.shift)), update.constrained + by_chance):
        yield (
            f"The set has moved by {shift:.1f} of its standard deviations, far outside what its "
            "members describe. The data contradict the set, or an error is missing"
        )
    for name, pull in fit.source_pulls().items():
        whitened = fit.whitening @ fit.theory_covariances[name] @ fit.whitening.T
        if _is_far(pull, whitened.trace()):
            yield (
                f"The theory's error {name!r} is pulled by {pull:.1f} standard deviations, so it "
                "may be too small, or hide a disagreement"
            )


def _of_chi2(fit: SetFit) -> Iterator[str]:
    for chi2, when in (
        (fit.chi2(fit.after), "after the update"),
        (fit.chi2_with_set(fit.before), "with the old set's errors"),
    ):
        if (chance := chdtrc(fit.ndf, chi2)) < LEAST_P_VALUE:
            yield (
                f"The χ² {when} is {chi2:.1f} for {fit.ndf} bins (p = {chance:.1g}). The theory "
                "does not describe the data within the stated errors, so the new errors are too "
                "small"
            )
            return


def _of_linearity(fit: SetFit) -> Iterator[str]:
    if fit.nonlinearity > MOST_NONLINEARITY:
        yield (
            f"The linear approximation fails: the real prediction with the new set is a χ² of "
            f"{fit.nonlinearity:.1f} away from it. The new centre is therefore not the best fit"
        )


def _of_signs(fit: SetFit) -> Iterator[str]:
    theory = fit.theory
    x = drawn_edges(theory.role, theory.basis.centre)
    old = theory.basis.at(x, theory.scale)
    found = []
    for name, flavour in SINGLE.items():
        own = old.summed(flavour.partons)
        least = VISIBLE * own.centre.max()
        turned = x[(own.centre > least) & (own.after(fit.update).centre < 0)]
        if len(turned):
            found.append(f"{name} from {fraction_name(theory.role)} = {turned[0]:.2g}")
    if found:
        yield f"Densities have become negative at Q = {theory.scale:g} GeV: {', '.join(found)}"


def _of_tables(fit: SetFit) -> Iterator[str]:
    for part, calculation in zip(fit.data.parts, fit.theory.calculations, strict=True):
        agreement, name = agreement_of(part, calculation.prediction), data_name(part)
        variances = np.diag(sum(part.additive.values(), np.zeros((len(part.values),) * 2)))
        errors = np.sqrt(np.where(variances > 0, variances, np.inf))
        if (noise := (agreement.theory.errors(STATISTICAL) / errors).max()) > 1:
            text = f"{name}: The table's Monte Carlo errors are up to {noise:.1f} times the data's"
            if fit.has_table_errors:  # the result is then right, but weaker than it could be
                log.warning(f"{text}, which weakens the update. Tabulate more points")
            else:
                yield f"{text}, and such noise can pass for sensitivity. Tabulate more points"
        smooth = replace(agreement, theory=agreement.theory.without(STATISTICAL))
        for text in cautions_of(calculation.prediction, calculation.outside, smooth):
            yield f"{name}: {text}"
