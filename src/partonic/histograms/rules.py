"""How the members of a variation become an uncertainty.

`members` has the group's members along its last axis, and `central` has the other axes.
"""

import math
from statistics import NormalDist

import numpy as np

from partonic.analysis.variations import Group
from partonic.numeric import Floats


def deviations(group: Group, central: Floats, members: Floats) -> Floats:
    """Independent shifts of one standard deviation. With a row per bin, the covariance is D Dᵀ."""
    if group.combine == "replicas":
        about_mean = members - members.mean(axis=-1, keepdims=True)
        return np.asarray(about_mean / np.sqrt(group.size - 1))
    if group.combine == "envelope":
        below, above = band(group, central, members)
        return (below + above)[..., np.newaxis] / 2
    if group.combine == "shifts":
        # NNPDF's point prescriptions. One scale gives 2 members, two give 6, and three give 14.
        scales = math.ceil(math.log2(group.size + 2)) - 1
        return np.asarray((members - central[..., np.newaxis]) * math.sqrt(scales / group.size))
    if group.combine == "symmetric-hessian" or group.size == 1:
        shifts = members - central[..., np.newaxis]
    else:
        shifts = (members[..., 0::2] - members[..., 1::2]) / 2
    return (
        shifts / NormalDist().inv_cdf(0.5 + group.confidence / 200) if group.confidence else shifts
    )


def band(group: Group, central: Floats, members: Floats) -> tuple[Floats, Floats]:
    """How far the uncertainty reaches below and above. Only an envelope is lopsided."""
    if group.has_envelope:
        below, above = central - members.min(axis=-1), members.max(axis=-1) - central
        return np.maximum(below, 0), np.maximum(above, 0)
    size = np.linalg.norm(deviations(group, central, members), axis=-1)
    return size, size
