"""The terms with 2 → 2 kinematics: Born, one loop, and the integrals of the counter-events."""

import math

import numpy as np

from partonic.generate.fixed_order import splitting
from partonic.generate.fixed_order.born import CASIMIR_J, CASIMIRS, GAMMAS, compton_luminosities
from partonic.generate.fixed_order.terms import FINAL, LEGS, VARIATIONS, AtScales, Part, Term
from partonic.numeric import Floats
from partonic.sets.qcd import GAMMA_QUARK

# Closer to ζ = 1, a plus-distribution's two halves cancel to rounding.
SMALLEST_REST = 1e-9


def born_term(point: AtScales) -> Term:
    return Term(Part.BORN, point.hard.fractions, point.born(point.born_luminosities))


def qed_term(point: AtScales) -> Term:
    weight = point.born(compton_luminosities(*point.born_densities))
    return Term(Part.QED, point.hard.fractions, weight * point.theory.alpha / point.alpha_s)


def integrated_counter_terms(point: AtScales) -> tuple[float, Floats, Floats]:
    """What multiplies the Born term at the central scales, in the form of `Born.loop`."""
    log_mu = point.log_renormalisation[:, :1]
    log_cone = 2 * math.log(point.theory.collinear_cut)
    log_soft = 2 * np.log(point.theory.soft_cut * point.hard.photon_pt)[:, np.newaxis]
    single = CASIMIR_J * log_cone
    finite = single * (log_mu - log_soft - log_cone / 2)
    for leg in LEGS:
        logarithm = log_mu - 2 * np.log(_leg_scale(point, leg))[:, np.newaxis]
        single = single + GAMMAS[leg] + CASIMIRS[leg] * logarithm
        finite = finite + CASIMIRS[leg] * logarithm**2 / 2
        finite = finite + GAMMAS[leg] * (log_mu - point.log_factorisation[leg][:, :1])
    return float(CASIMIRS[:, 0].sum()), single, finite


def virtual_term(point: AtScales) -> Term:
    """The loop and the integrated counter-events, whose poles cancel."""
    finite = point.hard.born.loop(point.log_renormalisation[:, 0])[2]
    central = point.born(point.born_luminosities, finite + integrated_counter_terms(point)[2])
    # The sum goes as β0 ln μR² − Σ γ ln μF², where β0 is the gluon's γ, so the quarks' remain.
    varied = -2 * GAMMA_QUARK * 2 * np.log(VARIATIONS) * point.born(point.born_luminosities)
    weight = (central + varied) * point.alpha_s / (2 * math.pi)
    return Term(Part.VIRTUAL, point.hard.fractions, weight)


def collinear_terms(point: AtScales, u: Floats) -> list[Term]:
    """The MS-bar remainders, each a plus-distribution in ζ from x to 1, and their endpoints."""
    hard, coupling = point.hard, point.alpha_s / (2 * math.pi)
    terms, endpoint = [], 0.0
    for leg in LEGS:
        x = np.minimum(hard.fractions[leg], 1 - SMALLEST_REST)  # beyond, the densities vanish
        log_zeta = u**2 * np.log(x)
        zeta, rest = np.exp(log_zeta), -np.expm1(log_zeta)
        measure = np.where(rest > SMALLEST_REST, -2 * u * np.log(x) * zeta / rest, 0.0)[
            :, np.newaxis
        ]

        scale = _leg_scale(point, leg)
        if leg == FINAL:
            largest_kt = scale * zeta * rest
        else:
            largest_kt = np.minimum(scale * rest / zeta, point.theory.soft_cut * hard.photon_pt)
        fraction = hard.fractions[leg] / zeta
        density = point.density(leg, fraction)
        four, epsilon = (
            point.born_with(leg, splitting.split(kernels(zeta, rest), density, leg != FINAL))
            for kernels in (splitting.kernels, splitting.epsilon_kernels)
        )
        log_mu = point.log_factorisation[leg]
        weight = measure * (four * (2 * np.log(largest_kt)[:, np.newaxis] - log_mu) - epsilon)
        terms.append(Term(Part.COLLINEAR, point.fractions_with(leg, fraction), coupling * weight))

        log_scale = 2 * np.log(scale)[:, np.newaxis] - log_mu
        log_rest, log_end = np.log(rest)[:, np.newaxis], np.log1p(-x)[:, np.newaxis]
        # The subtraction at this ζ, and its integral from 0 to x.
        factor = log_end * (log_end + log_scale) - measure * (2 * log_rest + log_scale)
        endpoint += factor * point.born(point.born_luminosities, 2 * CASIMIRS[leg])
    return [*terms, Term(Part.COLLINEAR, hard.fractions, coupling * endpoint)]


def _leg_scale(point: AtScales, leg: int) -> Floats:
    """A soft counter-event on this leg reaches kT = (1 − ζ) × this."""
    if leg == FINAL:
        return point.theory.collinear_cut * point.hard.photon_pt
    return point.hard.beam_scales[leg]
