"""Turns uniform numbers into the weighted rows of an analysis' cross section."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np

from partonic.analysis.description import Analysis
from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.errors import InputError
from partonic.generate.fixed_order import two_to_three, two_to_two
from partonic.generate.fixed_order.checks import check_pdf
from partonic.generate.fixed_order.kinematics import Emission, Hard
from partonic.generate.fixed_order.phase_space import BORN, CHANNELS, ENERGY, PhaseSpace
from partonic.generate.fixed_order.photon_isolation import PhotonIsolation
from partonic.generate.fixed_order.terms import FINAL, AtScales, Term, Theory
from partonic.generate.objects import photon_and_hadron
from partonic.numeric import Bools, Columns, Floats, Ints
from partonic.sets.fragmentation import HARDER_PARTON, load_fragmentation
from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import CONJUGATE, PHOTON, StrongCoupling

# Closer to a singularity, an emission and its counter-events cancel, and all are left out.
SMALLEST_RATIO = 1e-8
SMALLEST_DISTANCE = 1e-5


class Calculation:
    def __init__(self, order: str, analysis: Analysis) -> None:
        photon, hadron = photon_and_hadron(analysis)
        settings = analysis.generator
        self.analysis, self.with_qed = analysis, order == "nlo+qed"
        self.cone = None
        if order != "lo":
            self.cone = PhotonIsolation.of(photon.isolation, settings.inner_cone)
        self.weights = ("weight", *SCALE_WEIGHTS, *(self.cone.varied_weights if self.cone else ()))
        self.channels = CHANNELS if self.cone else CHANNELS[: BORN + 1]
        self.phase_space = PhaseSpace(analysis.beams.sqrt_s, photon, hadron)
        if photon.isolation and photon.isolation.radius >= math.pi / 2:
            raise InputError("a fixed-order calculation needs an isolation radius below π/2")
        if hadron and (hadron.isolation or hadron.take != "all" or hadron.pt[0] <= 0):
            raise InputError(
                "a fragmentation function counts every hadron above a threshold. In "
                'objects.hadron, set take = "all", a lower pt above 0, and no isolation'
            )

        proton = load_set(settings.pdf)
        check_pdf(proton, settings)
        if self.with_qed and not proton.values[..., PHOTON].any():
            raise InputError(f"{settings.pdf}: has no photon density, which nlo+qed needs")
        beams = {"p": proton, "pbar": replace(proton, values=proton.values[..., CONJUGATE].copy())}
        first, second = (beams[name] for name in analysis.beams.particles)
        final = HARDER_PARTON
        if hadron:
            final = load_fragmentation(settings, hadron.pdg_ids, nlo=self.cone is not None)
        factors = settings.scale_factors
        self.theory = Theory(
            (first, second, final),
            1 / settings.alpha_inverse,
            StrongCoupling(settings.alpha_s),
            (factors.renormalisation, factors.factorisation, factors.fragmentation),
            settings.soft_cut,
            settings.collinear_cut,
        )

    def rows(self, u: Floats, channel: Ints, volume: Floats) -> Columns:
        """A pair table, with the photon at azimuth 0. `event` is the point's place in `u`.

        `volume` is the share of each channel's unit cube that a point stands for.
        """
        born, emitting = np.flatnonzero(channel == BORN), np.flatnonzero(channel != BORN)
        hard, size = self.phase_space.two_to_two(u[:, born])
        terms = self._two_to_two(hard, u[ENERGY, born])
        tables = [_table(born, hard, terms, size * volume[born], self.weights)]
        if self.cone:
            emission, size = self.phase_space.two_to_three(
                u[:, emitting], channel[emitting], self.cone.sampled
            )
            terms, kept = self._two_to_three(emission, self.cone)
            tables.append(
                _table(emitting, emission.hard, terms, kept * size * volume[emitting], self.weights)
            )
        order = np.argsort(np.concatenate([table["event"] for table in tables]), kind="stable")
        return {name: np.concatenate([t[name] for t in tables]).take(order) for name in tables[0]}

    def scale(self, columns: Columns) -> Floats:
        scale = self.analysis.scale_expression(columns, len(columns["photon_pt"]))
        if not np.all(np.isfinite(scale) & (scale > 0)):
            raise InputError("generator.scale must be positive and finite for every event")
        return scale

    def _two_to_two(self, hard: Hard, u: Floats) -> list[Term]:
        point = AtScales(self.theory, hard, self.scale(_shared_columns(hard)))
        terms = [two_to_two.born_term(point)]
        if self.cone:
            terms += [two_to_two.virtual_term(point), *two_to_two.collinear_terms(point, u)]
        return [*terms, two_to_two.qed_term(point)] if self.with_qed else terms

    def _two_to_three(self, emission: Emission, cone: PhotonIsolation) -> tuple[list[Term], Bools]:
        point = AtScales(self.theory, emission.hard, self.scale(_shared_columns(emission.hard)))
        isolated, *with_other_cones = cone.passes(emission)
        real = two_to_three.real_term(point, emission)
        varied = [np.where(passes, real.weight[:, 0], 0.0) for passes in with_other_cones]
        real.weight[~isolated] = 0.0
        real = replace(real, with_other_cones=varied)
        singular = (emission.ratio < SMALLEST_RATIO) | (emission.distance < SMALLEST_DISTANCE)
        # Where isolation removes the emission, its counter-events remain however soft it is.
        return [real, *two_to_three.counter_terms(point, emission)], ~(singular & isolated)


def _shared_columns(hard: Hard) -> Columns:
    columns = {"photon_pt": hard.photon_pt, "photon_eta": hard.photon_eta}
    if hard.hadron_pt is not None:
        columns |= {"hadron_pt": hard.hadron_pt, "hadron_eta": hard.parton_eta}
    return columns


def _table(
    event: Ints, hard: Hard, terms: list[Term], volume: Floats, names: Sequence[str]
) -> Columns:
    """The rows that have any weight, term after term."""
    pieces = []
    for term in terms:
        weights = [*term.weight.T, *term.with_other_cones]
        rows = np.flatnonzero(reduce(or_, (weight != 0 for weight in weights)) & (volume > 0))
        weights += weights[:1] * (len(names) - len(weights))
        columns = _shared_columns(hard) | dict(zip(("x1", "x2"), term.fractions, strict=False))
        if hard.hadron_pt is not None:
            columns["hadron_phi"] = np.broadcast_to(term.hadron_phi, len(event))
            columns["z"] = term.fractions[FINAL]
        piece = {name: values[rows] for name, values in (columns | {"event": event}).items()}
        piece |= zip(
            names, np.array([weight[rows] for weight in weights]) * volume[rows], strict=True
        )
        pieces.append(piece | {"part": np.full(len(rows), term.part, dtype=np.int32)})
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
