"""The real emission and its local counter-events, per d ln r² dΔy dΔφ/2π.

The subtraction is that of Frixione, Kunszt and Signer (hep-ph/9512328), in the boost-invariant
variables of Kunszt and Soper (Phys. Rev. D46 (1992) 192). The 2 → 2 amplitudes have no
interference between a gluon's helicities, so collinear limits need no azimuthal term.
"""

import math

import numpy as np

from partonic.generate.fixed_order import splitting
from partonic.generate.fixed_order.born import BORN_CHANNELS, CASIMIR_A, CASIMIR_B, CASIMIR_J
from partonic.generate.fixed_order.kinematics import Emission
from partonic.generate.fixed_order.luminosities import QCD_CHANNELS
from partonic.generate.fixed_order.point import NLO, Point
from partonic.generate.fixed_order.real import J, K, real_emission
from partonic.generate.fixed_order.terms import FINAL, FIRST, SECOND, Coefficients, Part, Term
from partonic.numeric import Bools, Floats


def real_term(point: Point, emission: Emission) -> Term:
    (parton_pt, _, _), (kt, _, _) = emission.momenta[J], emission.momenta[K]
    jacobian = (kt * parton_pt / emission.hard.photon_pt) ** 2
    rate = point.rate(emission.invariants[0]) * jacobian / (4 * math.pi)
    squared = Coefficients(NLO, np.arange(QCD_CHANNELS), real_emission(emission.invariants, rate))
    return Term(Part.REAL, emission.fractions, [squared])


def counter_terms(point: Point, emission: Emission) -> list[Term]:
    """One term for each collinear limit, soft end included, and the rest of the soft limit."""
    hard, settings = emission.hard, point.settings
    ratio, delta = emission.ratio, emission.delta_eta
    soft = ratio < settings.soft_cut
    cone = (emission.distance < settings.collinear_cut) / emission.distance**2
    forward = delta > 0
    growth = np.exp(delta)

    def collinear(leg: int, odds: Floats, support: Floats | Bools) -> Term:
        """`odds` is (1 − ζ)/ζ."""
        fraction = np.where(support > 0, hard.fractions[leg] * (1 + odds), 1.0)
        zeta = 1 / (1 + odds)
        kernel = splitting.kernels(zeta, odds * zeta) * (-zeta * support)
        values = splitting.split(kernel, point.correction, leg)
        coefficients = Coefficients(NLO, splitting.SPLIT_CHANNELS[leg], values)
        return Term(Part.COUNTER, point.fractions_with(leg, fraction), [coefficients])

    # The eikonal factors of j with each beam, less what the collinear terms already hold.
    with_first = (growth / emission.separation - 2 * forward - 2 * cone) * soft
    with_second = (1 / (growth * emission.separation) - 2 * ~forward - 2 * cone) * soft
    eikonal = np.outer(with_first, CASIMIR_J + CASIMIR_A - CASIMIR_B) / 2
    eikonal += np.outer(with_second, CASIMIR_J + CASIMIR_B - CASIMIR_A) / 2
    rest = Coefficients(NLO, BORN_CHANNELS, -point.correction * eikonal)
    kt = ratio * hard.photon_pt
    return [
        Term(Part.COUNTER, hard.fractions, [rest]),
        collinear(FIRST, kt * growth / hard.beam_scales[FIRST], soft & forward),
        collinear(SECOND, kt / growth / hard.beam_scales[SECOND], soft & ~forward),
        collinear(FINAL, ratio, cone),
    ]
