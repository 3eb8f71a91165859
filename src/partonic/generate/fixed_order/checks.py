"""Refuses sets, jets and scales with which the calculation would give a wrong number."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from partonic.analysis.beams import NUCLEI, valence_of
from partonic.analysis.coverage import required_objects
from partonic.analysis.description import Analysis
from partonic.analysis.mapping import SCALE_WEIGHTS
from partonic.analysis.schema import Generator
from partonic.analysis.triggers import objects_in
from partonic.errors import InputError
from partonic.generate.fixed_order.terms import FINAL, FIRST, SECOND
from partonic.generate.fixed_order.weights import VARIATIONS, Theory
from partonic.numeric import Bools, Columns, Floats
from partonic.sets.densities import Density
from partonic.sets.qcd import PHOTON

log = logging.getLogger(__name__)

# The value on the edge is a fair guess close by, so the error is a fraction of this share.
OUTSIDE_SHARE = 0.03
COUPLING_TOLERANCE = 0.01
VALENCE_TOLERANCE = 0.3
EQUAL_CUTS = 0.05


def check_pdfs(
    sets: Sequence[Density], particles: Sequence[str], settings: Generator, order: str
) -> None:
    """The sets of both beams, as they are stored."""
    for density, particle, key in zip(sets, particles, ("pdf", "second_pdf"), strict=True):
        _check_pdf(density, settings, particle, key)
        if order == "nlo+qed" and not density.values[..., PHOTON].any():
            raise InputError(f"{density.name}: has no photon density, which nlo+qed needs")


def _check_pdf(density: Density, settings: Generator, particle: str, key: str) -> None:
    """`key` is the setting that chooses this beam's set."""
    up, down = valence_of(particle)
    has_valence = np.allclose(density.valence, [up, down], rtol=0, atol=VALENCE_TOLERANCE)
    if settings.checks.proton_pdf and not has_valence:
        wanted = "two u and one d valence quarks of a proton"
        cure = "a proton's set, which also serves antiprotons"
        if particle in NUCLEI:
            wanted = f"{up:.2f} u and {down:.2f} d valence quarks per nucleon of {particle}"
            cure = "a set of the whole nucleus per nucleon, and not of a free or bound proton"
        raise InputError(
            f"{density.name}: lacks the {wanted}. Under [generator], set {key} to {cure}. For "
            "another beam on purpose, set proton_pdf = false under [generator.checks]"
        )
    fitted, used = density.alpha_s, settings.alpha_s
    unchosen = settings.checks.pdf_coupling and used == Generator().alpha_s
    if fitted and unchosen and abs(fitted / used - 1) > COUPLING_TOLERANCE:
        raise InputError(
            f"{density.name}: was fitted with αs(MZ) = {fitted:g}, but the calculation would use "
            f"{used:g}. Set alpha_s = {fitted:g} under [generator], or pdf_coupling = false under "
            "[generator.checks]"
        )


def check_jet(analysis: Analysis, order: str) -> None:
    """The definition of the jet is checked as the events are read."""
    if "hadron" in required_objects(analysis):
        raise InputError(
            "the calculation has a hadron or a jet beside the photon, but not both. Remove one "
            "from [objects], or use pythia"
        )
    name, jet = list(analysis.objects.items())[1]
    if objects_in(analysis.scale_expression, analysis) - {"photon"}:
        raise InputError(
            f"generator.scale cannot depend on the {name}, since an emission shares its scale with "
            'counter-events that have another jet. Set scale = "photon_pt", or a multiple of it'
        )
    lowest = analysis.objects["photon"].pt[0]
    if order != "lo" and math.isclose(jet.pt[0], lowest, rel_tol=EQUAL_CUTS):
        log.warning(
            f"the photon and the {name} have nearly the same lower pt. Soft emissions then decide "
            f"what passes, and NLO is unreliable near {lowest:g} GeV. Set the cuts further apart"
        )


def check_ranges(rows: Columns, scale: Floats, theory: Theory, settings: Generator) -> None:
    """Little of the cross section may lie where a set or αs is held at its value on the edge."""
    if not settings.checks.set_range:
        return
    first, second = theory.densities[FIRST], theory.densities[SECOND]
    sets = [(first, "x", [rows["x1"], rows["x2"]], theory.factors[1])]
    if settings.second_pdf:
        beams = (first, "x1"), (second, "x2")
        sets = [(density, name, [rows[name]], theory.factors[1]) for density, name in beams]
    if "z" in rows:
        sets.append((theory.densities[FINAL], "z", [rows["z"]], theory.factors[2]))
    for variation, column in zip(VARIATIONS, ("weight", *SCALE_WEIGHTS), strict=True):
        for density, name, fractions, factor in sets:
            inside = density.covers(np.array(fractions), scale * variation * factor).all(axis=0)
            _check_share(rows, column, ~inside, f"{density.name} ({density.range_in_words(name)})")
        _check_share(rows, column, scale * variation * theory.factors[0] < 1, "αs (Q ≥ 1 GeV)")


def _check_share(rows: Columns, column: str, outside: Bools, what: str) -> None:
    share = abs(rows[column][outside].sum() / rows[column].sum())
    if share > OUTSIDE_SHARE:
        raise InputError(
            f"about {share:.0%} of {'the cross section' if column == 'weight' else column} lies "
            f"outside the range of {what}. Change the cuts, or the scale or the set under "
            "[generator]. To use the value on the edge there, set set_range = false under "
            "[generator.checks]"
        )
