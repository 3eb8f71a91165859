import math

import cones_and_jets
import numpy as np
import pytest
from builders import rhic

import partonic
from partonic.generate.fixed_order.calculation import Calculation
from partonic.generate.fixed_order.phase_space import DIMENSIONS, PHOTON
from partonic.generate.fixed_order.real import GAMMA, K

CONE = {"kind": "fixed-cone", "radius": 0.4, "constant": 0.5, "fraction": 0.1}
ANALYSIS = rhic(objects={"photon": {"isolation": CONE}}, generator={"scale": "photon_pt"})


def test_each_inner_cone_agrees_with_a_plain_loop():
    process, points = Calculation("nlo", partonic.load_analysis(ANALYSIS)).process, 3000
    u, cone = np.random.default_rng(1).random((DIMENSIONS, points)), process.cone
    emission, _ = process.phase_space.two_to_three(u, np.full(points, PHOTON), cone.sampled)
    photons, partons = (np.transpose(emission.momenta[index]) for index in (GAMMA, K))

    def passes(photon, parton, inner):
        r = math.hypot(photon[1] - parton[1], math.remainder(photon[2] - parton[2], 2 * math.pi))
        smooth = 0.1 * photon[0] * (math.sin(r / 2) / math.sin(inner / 2)) ** 4
        return r > 0.4 or (parton[0] < 0.5 + 0.1 * photon[0] and (r > inner or parton[0] <= smooth))

    found = cone.passes(emission)
    for verdicts, inner in zip(found, (0.1, 0.05, 0.2), strict=True):
        expected = [passes(*both, inner) for both in zip(photons, partons, strict=True)]
        assert verdicts.tolist() == expected
    assert found[1].sum() > found[0].sum() > found[2].sum() > 0


def test_a_file_says_that_it_is_hybrid_and_varies_its_inner_cone(tmp_path):
    path = tmp_path / "nlo.root"
    assert "R = 0.1" in partonic.generate_events("nlo", ANALYSIS, path, points=40_000).remark
    grid = partonic.fill_grid(path, ANALYSIS)
    assert "hybrid isolation" in grid.summary()["normalisation"]
    total = grid.spectrum("z").total()
    assert total.sources == ("statistical", "scale", "inner_cone")
    narrow, wide = total.members("inner_cone").values()
    assert 1.1 * total.values > narrow > total.values > wide > 0.9 * total.values
    other = ANALYSIS | {"generator": {"inner_cone": {"radius": 0.05}}}
    with pytest.raises(partonic.InputError, match="another inner_cone"):
        partonic.fill_grid(path, other)


def test_a_cone_with_a_constant_follows_from_mcfms_for_any_counter_events():
    name = "2 GeV, R = 0.7"  # which lowers MCFM's total by 12%
    for item in cones_and_jets.other_cones(60_000, {name: cones_and_jets.CONES[name]}):
        assert abs(item.pull) < 3, item
        assert item.error < 0.015 * item.reference
