"""The process: an isolated photon, alone or with a hadron or a jet."""

import math
from dataclasses import replace

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.jet_safety import has_jets
from partonic.errors import InputError
from partonic.generate.fixed_order import two_to_three, two_to_two
from partonic.generate.fixed_order.checks import check_jet
from partonic.generate.fixed_order.kinematics import Hard
from partonic.generate.fixed_order.luminosities import luminosities
from partonic.generate.fixed_order.partons import parton_columns
from partonic.generate.fixed_order.phase_space import (
    BEAMS,
    BORN,
    DIMENSIONS,
    ENERGY,
    MAPS,
    PARTON,
    POLAR,
    PhaseSpace,
)
from partonic.generate.fixed_order.photon_isolation import PhotonIsolation
from partonic.generate.fixed_order.point import Point
from partonic.generate.fixed_order.real import J, K
from partonic.generate.fixed_order.terms import PointBatch, Term
from partonic.generate.objects import photon_and_hadron
from partonic.numeric import Columns, Floats, Ints

# Closer to a singularity, an emission and its counter-events cancel, and all are left out.
SMALLEST_RATIO = 1e-8
SMALLEST_DISTANCE = 1e-5


class PhotonProduction:
    dimensions = DIMENSIONS
    luminosities = staticmethod(luminosities)

    def __init__(self, order: str, analysis: Analysis) -> None:
        photon, hadron = photon_and_hadron(analysis)
        self._analysis, self._with_qed = analysis, order == "nlo+qed"
        self.cone = None
        if order != "lo":
            self.cone = PhotonIsolation.of(photon.isolation, analysis.generator.inner_cone)
        self.further_weights = self.cone.varied_weights if self.cone else ()
        self.remark = self.cone.description if self.cone else ""
        self.maps = len(MAPS) if self.cone else BORN + 1
        self.phase_space = PhaseSpace(
            analysis.beams.sqrt_s, photon, hadron, analysis.beams.rapidity
        )
        self._has_jet = has_jets(analysis)
        if self._has_jet:
            check_jet(analysis, order)
        if photon.isolation and photon.isolation.radius >= math.pi / 2:
            raise InputError("a fixed-order calculation needs an isolation radius below π/2")
        if hadron and (hadron.isolation or hadron.take != "all" or hadron.pt[0] <= 0):
            raise InputError(
                "a fragmentation function counts every hadron above a threshold. In "
                'objects.hadron, set take = "all", a lower pt above 0, and no isolation'
            )

    def batches(self, u: Floats, choice: Ints, volume: Floats) -> list[PointBatch]:
        born, emitting = np.flatnonzero(choice == BORN), np.flatnonzero(choice != BORN)
        batches = [self._two_to_two(born, u[:, born], volume[born])]
        if self.cone:
            drawn = emitting, u[:, emitting], choice[emitting], volume[emitting]
            batches.append(self._two_to_three(*drawn, self.cone))
        return batches

    def emphasis(self, rows: Columns) -> tuple[Floats, list[Floats]]:
        """High pT counts for more, so that the grid's far cells fill too."""
        quantities = [np.log(rows[name]) for name in ("x1", "x2", "z") if name in rows]
        if "hadron_phi" in rows:
            quantities.append(rows["hadron_phi"] - rows["photon_phi"])
        return rows["photon_pt"] * rows.get("hadron_pt", 1.0), quantities

    def near_singularities(
        self, rng: np.random.Generator, points: int, distance: float
    ) -> tuple[Floats, Ints]:
        u = rng.uniform(0.01, 0.99, (DIMENSIONS, points))
        is_soft = np.arange(points) % 2 == 0
        u[ENERGY, is_soft], u[POLAR, ~is_soft] = 1.5 * math.sqrt(distance), distance
        return u, np.where(is_soft, BEAMS, PARTON)

    def ranges(self) -> tuple[list[float], tuple[float, float]]:
        # Most numbers lie at an end of their axis, where the extremes are.
        u = np.random.default_rng(0).uniform(-1, 2, (DIMENSIONS, 20_000)).clip(1e-12, 1 - 1e-12)
        hard, _ = self.phase_space.two_to_two(u)
        scale, sqrt_s = self._point(hard).scale, self.phase_space.sqrt_s
        # No recoil takes less from a beam than the photon does alone.
        least = [hard.photon_pt * np.exp(sign * hard.photon_eta) / sqrt_s for sign in (1, -1)]
        if hard.hadron_pt is not None:
            least.append(2 * hard.hadron_pt / sqrt_s)
        return [float(item.min()) for item in least], (float(scale.min()), float(scale.max()))

    def _two_to_two(self, event: Ints, u: Floats, volume: Floats) -> PointBatch:
        hard, size = self.phase_space.two_to_two(u)
        point = self._point(hard)
        terms = [two_to_two.born_term(point)]
        if self.cone:
            terms += [two_to_two.virtual_term(point), *two_to_two.collinear_terms(point, u[ENERGY])]
        if self._with_qed:
            terms.append(two_to_two.qed_term(point))
        return self._batch(event, size * volume, point, terms)

    def _two_to_three(
        self, event: Ints, u: Floats, choice: Ints, volume: Floats, cone: PhotonIsolation
    ) -> PointBatch:
        emission, size = self.phase_space.two_to_three(u, choice, cone.sampled)
        point, passes = self._point(emission.hard), cone.passes(emission)
        real = replace(two_to_three.real_term(point, emission), passes=passes)
        if emission.hard.hadron_pt is not None:
            real = replace(real, columns={"hadron_phi": emission.momenta[J][2]})
        if self._has_jet:
            momenta = emission.momenta[J], emission.momenta[K]
            real = replace(real, columns=parton_columns(*momenta, self.phase_space.rapidity))
        singular = (emission.ratio < SMALLEST_RATIO) | (emission.distance < SMALLEST_DISTANCE)
        # Where isolation removes the emission, its counter-events remain however soft it is.
        kept = ~(singular & passes[0])
        terms = [real, *two_to_three.counter_terms(point, emission)]
        return self._batch(event, kept * size * volume, point, terms)

    def _point(self, hard: Hard) -> Point:
        scale = self._analysis.scale_expression(self._measured(hard), len(hard.photon_pt))
        if not np.all(np.isfinite(scale) & (scale > 0)):
            raise InputError("generator.scale must be positive and finite for every event")
        return Point(self._analysis.generator, hard, scale)

    def _measured(self, hard: Hard) -> Columns:
        """What an emission shares with its counter-events, in the frame of the analysis."""
        shift = self.phase_space.rapidity
        columns = {"photon_pt": hard.photon_pt, "photon_eta": hard.photon_eta + shift}
        if hard.hadron_pt is not None:
            columns |= {"hadron_pt": hard.hadron_pt, "hadron_eta": hard.parton_eta + shift}
        return columns

    def _batch(self, event: Ints, volume: Floats, point: Point, terms: list[Term]) -> PointBatch:
        hard, opposite = point.hard, np.full(len(event), math.pi)
        columns = self._measured(hard) | {"photon_phi": np.zeros(len(event))}
        if hard.hadron_pt is not None:
            columns["hadron_phi"] = opposite
        if self._has_jet:
            recoil = hard.photon_pt, hard.parton_eta, opposite
            columns |= parton_columns(recoil, None, self.phase_space.rapidity)
        return PointBatch(event, volume, point.scale, columns, terms)
