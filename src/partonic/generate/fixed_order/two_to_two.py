"""The terms with 2 → 2 kinematics: Born, one loop, and the integrals of the counter-events."""

import math

import numpy as np

from partonic.generate.fixed_order import splitting
from partonic.generate.fixed_order.born import (
    BORN_CHANNELS,
    CASIMIR_J,
    CASIMIRS,
    COMPTON_COLOUR,
    GAMMAS,
)
from partonic.generate.fixed_order.luminosities import AQ_Q, QA_Q
from partonic.generate.fixed_order.point import LO, NLO, QED, Point
from partonic.generate.fixed_order.terms import (
    FINAL,
    LEGS,
    RENORMALISATION,
    SCALE_OF_LEG,
    Coefficients,
    Part,
    Term,
)
from partonic.numeric import Floats
from partonic.sets.qcd import GAMMA_GLUON

# Closer to ζ = 1, a plus-distribution's two halves cancel to rounding.
SMALLEST_REST = 1e-9


def born_term(point: Point) -> Term:
    return Term(Part.BORN, point.hard.fractions, [Coefficients(LO, BORN_CHANNELS, point.born)])


def qed_term(point: Point) -> Term:
    values = point.born[:, :2] * (COMPTON_COLOUR / point.settings.alpha_inverse)
    return Term(Part.QED, point.hard.fractions, [Coefficients(QED, np.array([QA_Q, AQ_Q]), values)])


def integrated_counter_terms(point: Point) -> tuple[float, Floats, Floats]:
    """What multiplies the Born term at the central scales, in the form of `Born.loop`."""
    log_mu = point.log_scales[RENORMALISATION]
    log_cone = 2 * math.log(point.settings.collinear_cut)
    log_soft = 2 * np.log(point.settings.soft_cut * point.hard.photon_pt)[:, np.newaxis]
    single = CASIMIR_J * log_cone
    finite = single * (log_mu - log_soft - log_cone / 2)
    for leg in LEGS:
        logarithm = log_mu - 2 * np.log(_leg_scale(point, leg))[:, np.newaxis]
        single = single + GAMMAS[leg] + CASIMIRS[leg] * logarithm
        finite = finite + CASIMIRS[leg] * logarithm**2 / 2
        finite = finite + GAMMAS[leg] * (log_mu - point.log_scale_of(leg))
    return float(CASIMIRS[:, 0].sum()), single, finite


def virtual_term(point: Point) -> Term:
    """The loop and the integrated counter-events, whose poles cancel."""
    finite = point.hard.born.loop(point.log_scales[RENORMALISATION][:, 0])[2]
    # Their sum goes as β0 ln μR² − Σ γ ln μF², where β0 is the gluon's γ.
    slopes = {RENORMALISATION: np.array(GAMMA_GLUON)} | _by_scale(list(-GAMMAS))
    return _like_born(Part.VIRTUAL, point, finite + integrated_counter_terms(point)[2], slopes)


def collinear_terms(point: Point, u: Floats) -> list[Term]:
    """The MS-bar remainders, each a plus-distribution in ζ from x to 1, and their endpoints."""
    hard, terms, endpoint, slopes = point.hard, [], np.zeros(()), []
    for leg in LEGS:
        x = np.minimum(hard.fractions[leg], 1 - SMALLEST_REST)  # beyond, the densities vanish
        log_zeta = u**2 * np.log(x)
        zeta, rest = np.exp(log_zeta), -np.expm1(log_zeta)
        measure = np.where(rest > SMALLEST_REST, -2 * u * np.log(x) * zeta / rest, 0.0)

        scale, log_mu = _leg_scale(point, leg), point.log_scale_of(leg)[:, 0]
        if leg == FINAL:
            largest_kt = scale * zeta * rest
        else:
            largest_kt = np.minimum(scale * rest / zeta, point.settings.soft_cut * hard.photon_pt)
        four = measure * splitting.kernels(zeta, rest)
        central = four * (2 * np.log(largest_kt) - log_mu)
        central -= measure * splitting.epsilon_kernels(zeta, rest)
        channels = splitting.SPLIT_CHANNELS[leg]
        coefficients = [
            Coefficients(order, channels, splitting.split(kernel, point.correction, leg))
            for order, kernel in (
                (NLO, central),
                (NLO._replace(logarithm=SCALE_OF_LEG[leg]), -four),
            )
        ]
        fractions = point.fractions_with(leg, hard.fractions[leg] / zeta)
        terms.append(Term(Part.COLLINEAR, fractions, coefficients))

        log_scale, log_end = 2 * np.log(scale) - log_mu, np.log1p(-x)
        # The subtraction at this ζ, and its integral from 0 to x.
        factor = log_end * (log_end + log_scale) - measure * (2 * np.log(rest) + log_scale)
        endpoint = endpoint + np.outer(factor, 2 * CASIMIRS[leg])
        slopes.append(np.outer(measure - log_end, 2 * CASIMIRS[leg]))
    return [*terms, _like_born(Part.COLLINEAR, point, endpoint, _by_scale(slopes))]


def _by_scale(by_leg: list[Floats]) -> dict[int, Floats]:
    sums: dict[int, Floats] = {}
    for scale, values in zip(SCALE_OF_LEG, by_leg, strict=True):
        sums[scale] = sums.get(scale, 0) + values
    return sums


def _like_born(part: Part, point: Point, central: Floats, slopes: dict[int, Floats]) -> Term:
    """The Born term times αs/2π and a factor, which has `slopes` in the scales' logarithms."""
    coefficients = [
        Coefficients(NLO._replace(logarithm=scale), BORN_CHANNELS, point.correction * factor)
        for scale, factor in ((None, central), *slopes.items())
    ]
    return Term(part, point.hard.fractions, coefficients)


def _leg_scale(point: Point, leg: int) -> Floats:
    """A soft counter-event on this leg reaches kT = (1 − ζ) × this."""
    if leg == FINAL:
        return point.settings.collinear_cut * point.hard.photon_pt
    return point.hard.beam_scales[leg]
