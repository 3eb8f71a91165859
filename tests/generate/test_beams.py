"""Unequal beams, a set for each beam, and windows in |η|."""

import math
from dataclasses import replace

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import at, rhic
from event_files import total

import partonic
from partonic import Generated, InputError, load_analysis
from partonic.analysis.schema import Generator
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.phase_space import DIMENSIONS
from partonic.sets.ensemble import load_ensemble
from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import PARTONS
from partonic.sets.writing import write_set

SHIFT = math.log(2)
POINTS = 2000


def boosted(**tables):
    """The preset, seen from a frame in which its beams have 500 and 125 GeV."""
    window = {"eta": [SHIFT - 0.35, SHIFT + 0.35]}
    objects = {"photon": window, "hadron": window}
    return rhic(beams={"energies": [500, 125]}, objects=objects, **tables)


def calculated(order, tables):
    calculation, rng = Calculation(order, load_analysis(tables)), np.random.default_rng(1)
    u, choice = (
        rng.random((DIMENSIONS, POINTS)),
        rng.integers(calculation.process.maps, size=POINTS),
    )
    return calculation.rows(u, choice, np.ones(POINTS)).columns


@pytest.fixture(scope="module")
def lead(tmp_path_factory):
    """The default set, as the average of 82 protons and 126 neutrons."""
    ensemble = load_ensemble(f"{Generator().pdf}/0")
    proton = ensemble.central.values
    swapped = [PARTONS.index({1: 2, 2: 1, -1: -2, -2: -1}.get(code, code)) for code in PARTONS]
    values = proton.copy()
    values[..., : len(PARTONS)] = (
        82 * proton[..., : len(PARTONS)] + 126 * proton[..., swapped]
    ) / 208
    folder = tmp_path_factory.mktemp("sets") / "lead"
    write_set(folder, replace(ensemble, central=replace(ensemble.central, values=values)), "Pb")
    return str(folder)


def test_a_boost_changes_nothing_but_the_rapidities():
    at_rest, moving = calculated("nlo", "rhic"), calculated("nlo", boosted())
    assert set(at_rest["part"]) == {0, 1, 2, 3, 4}
    for name, values in at_rest.items():
        expected = values + SHIFT * name.endswith("_eta")
        np.testing.assert_allclose(moving[name], expected, rtol=1e-7, err_msg=name)


def test_a_boosted_file_has_the_same_total_and_its_formulas_hold(tmp_path):
    made = partonic.generate_events("lo", boosted(), path := tmp_path / "lo.root", points=POINTS)
    assert made.cross_section == pytest.approx(total(Generated("lo", POINTS), "rhic")[0], rel=1e-6)
    pairs = partonic.select(path, boosted())
    for name, formula in load_analysis(boosted()).formulas["leading-order"].items():
        columns = {key: pairs[key].to_numpy() for key in formula.variables}
        np.testing.assert_allclose(formula(columns, len(pairs)), pairs[name], rtol=1e-9)
    with pytest.raises(InputError, match="its beams are p p at 500 on 125 GeV"):
        partonic.select(path, "rhic")


def test_a_nuclear_beam_against_the_born_formula(lead):
    beams = {"particles": ["p", "Pb"]}
    photons = {"extends": "isolated-photon", "generator": {"scale": 10}}
    protons = calculated("lo", photons)
    nuclear = calculated(
        "lo", photons | {"beams": beams, "generator": {"scale": 10, "second_pdf": lead}}
    )
    first, second = (at(load_set(Generator().pdf), protons[x], 10.0) for x in ("x1", "x2"))
    neutron = second | {1: second[2], 2: second[1], -1: second[-2], -2: second[-1]}
    # −t/s and −u/s, where t is between the first beam and the photon.
    t = protons["photon_pt"] * np.exp(-protons["photon_eta"]) / (500 * protons["x2"])
    u = 1 - t

    def born(a, b):
        return sum(
            (1 if q % 2 else 4)
            * (
                8 / 9 * (t / u + u / t) * a[q] * b[-q]
                + (t + 1 / t) / 3 * a[q] * b[21]
                + (u + 1 / u) / 3 * a[21] * b[q]
            )
            for q in (*range(-5, 0), *range(1, 6))
        )

    expected = (82 + 126 * born(first, neutron) / born(first, second)) / 208
    np.testing.assert_allclose(nuclear["weight"] / protons["weight"], expected, rtol=1e-5)
    assert expected.min() < 0.8


def test_each_beam_needs_its_own_kind_of_set(lead):
    def refused(message, particles, generator="lo", **settings):
        with pytest.raises(InputError, match=message):
            total(
                Generated(generator, 10), rhic(beams={"particles": particles}, generator=settings)
            )

    refused("1.39 u and 1.61 d .* set second_pdf", ["p", "Pb"])
    refused("of a proton. .* set second_pdf", ["Pb", "p"], pdf=lead)
    refused("of a proton. .* set pdf", ["p", "Pb"], pdf=lead, second_pdf=lead)
    refused("Pythia has no nuclear PDFs", ["p", "Pb"], "pythia", second_pdf=lead)


def test_only_the_windows_are_sampled_and_they_add_up():
    def run(**window):
        return calculated("lo", {"extends": "isolated-photon", "objects": {"photon": window}})

    windows = run(abs_eta=[[0, 0.5], [1.5, 2]])
    eta = windows["photon_eta"]
    assert np.all((abs(eta) <= 0.5) | (abs(eta) >= 1.5) & (abs(eta) <= 2))
    for lower, upper in ((-2, -1.5), (-0.5, 0.5), (1.5, 2)):
        found = windows["weight"][(eta >= lower) & (eta <= upper)]
        alone = run(eta=[lower, upper])["weight"]
        error = math.hypot(np.linalg.norm(found), np.linalg.norm(alone))
        assert abs(found.sum() - alone.sum()) < 3 * error < 0.3 * alone.sum()


def test_pythia_makes_the_same_events_in_a_moving_frame(tmp_path):
    def events(name, tables):
        settings = {"generator": {"pythia": {"settings": ["PartonLevel:MPI = off"]}}}
        path = tmp_path / f"{name}.root"
        partonic.generate_events("pythia", tables | settings, path, points=150)
        return uproot.open({path: "events"}).arrays()

    photons, ring = {"extends": "isolated-photon"}, [0.1, 0.35]
    at_rest = events("rest", photons)
    moving = {
        "beams": {"energies": [500, 125]},
        "objects": {"photon": boosted()["objects"]["photon"]},
    }
    moving = events("moving", photons | moving)
    assert len(at_rest) > 10
    for name in ("event", "weight", "x1", "x2"):
        np.testing.assert_allclose(moving[name], at_rest[name], rtol=1e-6)
    is_photon = at_rest.Particle_pdgId == 22
    steps = ak.flatten((moving.Particle_eta - at_rest.Particle_eta)[is_photon])
    np.testing.assert_allclose(steps, SHIFT, atol=1e-5)
    windowed = events("ring", photons | {"objects": {"photon": {"abs_eta": ring}}})
    eta = abs(windowed.Particle_eta[(windowed.Particle_pdgId == 22) & (windowed.Particle_pt >= 5)])
    assert len(eta) > 5
    assert ak.all(ak.any((eta >= ring[0]) & (eta <= ring[1]), axis=1))
