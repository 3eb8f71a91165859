"""How the calculation isolates its photon, so that it needs no fragmentation into photons.

A fixed cone is applied together with a small smooth cone inside it. That is hybrid isolation
(arXiv:1611.07226, arXiv:1904.01044).
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from partonic.analysis.schema import FixedCone, Frixione, InnerCone
from partonic.analysis.variations import BUILT_IN, INNER_CONE
from partonic.errors import InputError
from partonic.events.layout import Particles
from partonic.generate.fixed_order.kinematics import Emission
from partonic.generate.fixed_order.real import GAMMA, J, K
from partonic.numeric import Bools
from partonic.selection.isolation import is_isolated

LEAST_EXPONENT = 0.25
RADIUS_FACTORS = (0.5, 2.0)
"""Of the inner cone, for the members of its variation."""


@dataclass(frozen=True)
class PhotonIsolation:
    smooth: Frixione
    fixed: FixedCone | None = None

    @classmethod
    def of(cls, isolation: Frixione | FixedCone | None, inner: InnerCone) -> Self:
        if isolation is None or getattr(isolation, "exponent", LEAST_EXPONENT) < LEAST_EXPONENT:
            raise InputError(
                'at NLO the photon needs isolation of kind "fixed-cone", or "frixione" with an '
                f"exponent of at least {LEAST_EXPONENT}, since the calculation has no "
                "fragmentation into photons"
            )
        if isinstance(isolation, Frixione):
            return cls(isolation)
        if max(RADIUS_FACTORS) * inner.radius > isolation.radius:
            raise InputError(
                f"the fixed cone's radius of {isolation.radius:g} leaves no room to vary the inner "
                f"cone. Under [generator], set inner_cone.radius = {isolation.radius / 2:g} or less"
            )
        return cls(Frixione(kind="frixione", **inner.model_dump()), isolation)

    @property
    def varied_weights(self) -> tuple[str, ...]:
        return BUILT_IN[INNER_CONE].members if self.fixed else ()

    @property
    def description(self) -> str:
        """Empty unless it differs from what the analysis asks for."""
        cone = self.smooth
        inner = f"R = {cone.radius:g}, epsilon = {cone.epsilon:g}, n = {cone.exponent:g}"
        return f"hybrid isolation, with a smooth cone of {inner} in the fixed one" * bool(
            self.fixed
        )

    @property
    def sampled(self) -> Frixione:
        """The smooth cone's limit, continued as far as the photon's singularity is felt."""
        if not self.fixed:
            return self.smooth
        growth = (self.fixed.radius / self.smooth.radius) ** (2 * self.smooth.exponent)
        wider = {"radius": self.fixed.radius, "epsilon": self.smooth.epsilon * growth}
        return self.smooth.model_copy(update=wider)

    def passes(self, emission: Emission) -> list[Bools]:
        """For the central weight, and then for each of the `varied_weights`."""
        momenta = [emission.momenta[n] for n in (GAMMA, J, K)]
        pt, eta, phi = (np.stack(values, axis=1).ravel() for values in zip(*momenta, strict=True))
        offsets = np.arange(0, len(pt) + 1, 3)
        partons = Particles(offsets, pt, eta, phi, np.zeros(len(pt), dtype=np.int32))

        def passing(cone: Frixione | FixedCone) -> Bools:
            return is_isolated(partons, np.arange(len(offsets) - 1), offsets[:-1], cone)

        if not self.fixed:
            return [passing(self.smooth)]
        outer, radii = passing(self.fixed), self.smooth.radius * np.array([1, *RADIUS_FACTORS])
        return [outer & passing(self.smooth.model_copy(update={"radius": r})) for r in radii]
