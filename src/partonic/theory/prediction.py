"""A table's prediction for given sets, with the uncertainties of the theory."""

from dataclasses import replace
from itertools import product

import numpy as np

from partonic.analysis.variations import SCALE, scale_group, stretches
from partonic.generate.fixed_order.calculation import for_beam
from partonic.generate.fixed_order.terms import FINAL, FIRST, SCALE_OF_LEG, SECOND
from partonic.generate.fixed_order.weights import VARIATIONS, Theory
from partonic.histograms.propagation import Fluctuation, diagonal
from partonic.histograms.spectrum import PER_TRIGGER, Spectrum
from partonic.numeric import Floats
from partonic.sets.densities import Density
from partonic.sets.ensemble import Ensemble
from partonic.sets.fragmentation import HARDER_PARTON, for_hadrons
from partonic.sets.qcd import StrongCoupling
from partonic.theory.choice import Sets
from partonic.theory.convolution import AtNodes, at_nodes, convolve, convolve_pieces, leg_at_nodes
from partonic.theory.table import TheoryTable

INTERPOLATION = "interpolation"
PDF, SECOND_PDF, FRAGMENTATION = "pdf", "second_pdf", "fragmentation"


def scale_points(*, fragmentation_scale: bool = False) -> dict[str, tuple[float, ...]]:
    """By label, the factors of μR, μF and μfrag, of which no two differ by more than 2."""
    points = {}
    for factors in product(sorted(VARIATIONS), repeat=3 if fragmentation_scale else 2):
        if max(factors) <= 2 * min(factors) and set(factors) != {1}:
            names = zip(("R", "F", "D"), factors, strict=False)
            label = "_".join(f"{name}{factor:g}" for name, factor in names)
            points[label] = (*factors, factors[1])[:3]
    return points


def predict_spectrum(
    table: TheoryTable, sets: Sets, *, fragmentation_scale: bool = False, with_scales: bool = True
) -> Spectrum:
    """In pb or per trigger. With `fragmentation_scale`, μfrag is varied apart from μF."""
    apart = fragmentation_scale and bool(sets.fragmentation)
    scales = scale_points(fragmentation_scale=apart) if with_scales else {}
    spectrum = _cross_section(table, sets, scales)
    if not table.triggers:
        return spectrum
    triggers = _cross_section(table.triggers, sets, scales).total()
    return replace(spectrum / triggers, unit=PER_TRIGGER)


def outside_shares(table: TheoryTable, sets: Sets) -> dict[str, Floats]:
    """By set, the share of each bin that rests on nodes beyond the set's range."""
    evaluator = _Evaluator(table, sets)
    central, theory = evaluator.central, evaluator.theory
    scales, *fractions = table.interpolation.nodes
    inputs = [central]
    for _, legs in evaluator.roles.values():
        densities = list(central.densities)
        for leg in legs:
            own, factor = theory.densities[leg], theory.factors[SCALE_OF_LEG[leg]]
            inside = own.covers(fractions[leg], factor * scales[:, np.newaxis])
            densities[leg] = densities[leg] * inside[..., np.newaxis]
        inputs.append(replace(central, densities=tuple(densities)))
    whole, *parts = convolve(table.interpolation, inputs)[table.direct_spectrum.inside].T
    shares = np.abs(whole - parts) / np.where(whole == 0, np.inf, np.abs(whole))
    return dict(zip(evaluator.roles, shares, strict=True))


def typical_scale(table: TheoryTable, sets: Sets) -> float:
    """The geometric mean of the scale in the bins, weighted by the cross section, in GeV."""
    central, scales = _Evaluator(table, sets).central, table.interpolation.nodes[0]
    first, *others = central.densities
    weighted = replace(central, densities=(first * np.log(scales)[:, None, None], *others))
    values = convolve(table.interpolation, [central, weighted])[table.direct_spectrum.inside]
    total, moment = values.sum(axis=0)
    return float(np.exp(np.clip(moment / total, *np.log(scales[[0, -1]]))))


class _Evaluator:
    def __init__(self, table: TheoryTable, sets: Sets) -> None:
        self._table, self._sets = table, sets
        self.roles: dict[str, tuple[Ensemble, tuple[int, ...]]] = {PDF: (sets.pdf, (FIRST, SECOND))}
        """By source of error, the set and the legs that it serves."""
        if sets.second_pdf:
            self.roles = {PDF: (sets.pdf, (FIRST,)), SECOND_PDF: (sets.second_pdf, (SECOND,))}
        if sets.fragmentation and "hadron" in table.analysis.objects:
            self.roles[FRAGMENTATION] = sets.fragmentation, (FINAL,)
        factors = tuple(factor for _, factor in table.analysis.generator.scale_factors)
        self.theory = Theory((HARDER_PARTON,) * 3, StrongCoupling(sets.alpha_s), factors)
        for ensemble, legs in self.roles.values():
            self.theory = self._theory_with(ensemble.central, legs)
        self.central = at_nodes(table.interpolation, self.theory)

    def with_member(self, density: Density, legs: tuple[int, ...]) -> AtNodes:
        theory, densities = self._theory_with(density, legs), list(self.central.densities)
        for leg in legs:
            densities[leg] = leg_at_nodes(self._table.interpolation, theory, leg)
        return replace(self.central, densities=tuple(densities))

    def _theory_with(self, density: Density, legs: tuple[int, ...]) -> Theory:
        densities = list(self.theory.densities)
        for leg in legs:
            densities[leg] = self._on_leg(density, leg)
        return replace(self.theory, densities=tuple(densities))

    def _on_leg(self, density: Density, leg: int) -> Density:
        analysis = self._table.analysis
        if leg == FINAL:
            wanted = analysis.objects["hadron"].pdg_ids
            return for_hadrons(density, self._sets.fragmentation_hadrons, wanted)
        return for_beam(density, analysis.beams.particles[leg])


def _cross_section(
    table: TheoryTable, sets: Sets, scales: dict[str, tuple[float, ...]]
) -> Spectrum:
    evaluator = _Evaluator(table, sets)
    varied_scales = [
        at_nodes(table.interpolation, evaluator.theory, item) for item in scales.values()
    ]
    members = {scale_group(scales): varied_scales} if scales else {}
    for name, (ensemble, legs) in evaluator.roles.items():
        if group := ensemble.group(name):
            members[group] = [evaluator.with_member(member, legs) for member in ensemble.members]
    values = convolve(table.interpolation, [item for items in members.values() for item in items])
    pieces = convolve_pieces(table.interpolation, evaluator.central)
    central = pieces.sum(axis=1)
    varied = {group: values[:, stretch] for group, stretch in stretches(members)}

    # What only the event weights know grows with the pieces of its bin. Their sum would not do as
    # a measure of that, since it may cancel.
    before = np.abs(table.pieces).sum(axis=1)
    growth = np.abs(pieces).sum(axis=1) / np.where(before > 0, before, np.inf)
    direct = table.direct_spectrum.without(SCALE).mapped(diagonal(growth))
    for group, others in direct.varied.items():
        varied[group] = others + (central - direct.contents)[:, np.newaxis]
    deviations = np.diag((growth * table.interpolation_error) ** 2)
    errors = (*direct.fluctuations, Fluctuation.of(INTERPOLATION, deviations))
    return Spectrum(table.axes, central, errors, varied, "pb")
