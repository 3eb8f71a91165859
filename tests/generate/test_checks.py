"""Runs that would give a wrong number are refused, and each cure works."""

import pytest
from builders import rhic

import partonic
from partonic import Generated, InputError
from partonic.generate.fixed_order import sampler
from partonic.read.need import Need


def total(analysis, order="lo", points=2000):
    return partonic.fill_grid(Generated(order, points), analysis).cutflow.pairs.sum_weights


@pytest.mark.parametrize(
    ("settings", "lowest_hadron", "message", "key"),
    [
        ({}, 0.1, r"cross section lies outside the range of KKP-LO \(0.05 ≤ z", "set_range"),
        (
            {"scale": "hadron_pt"},
            2,
            "weight_scale_half lies outside the range of NNPDF",
            "set_range",
        ),
        ({"scale": 150}, 2, "100% of the cross section .* Q ≤ 100 GeV", "set_range"),
        ({"scale_factors": {"renormalisation": 0.1}}, 2, "range of αs", "set_range"),
        ({"pdf": "GKG18_DPDF_FitA_LO", "scale": 10}, 2, "valence quarks", "proton_pdf"),
        ({"pdf": "NNPDF31_lo_as_0130"}, 2, "Set alpha_s = 0.13 ", "pdf_coupling"),
    ],
)
def test_each_check_has_a_key(settings, lowest_hadron, message, key):
    objects = {"hadron": {"pt": [lowest_hadron, 15]}}
    with pytest.raises(InputError, match=f"{message}.*{key} = false"):
        total(rhic(generator=settings, objects=objects))
    assert total(rhic(generator=settings | {"checks": {key: False}}, objects=objects)) > 0


def test_kkps_protons_are_refused_where_they_turn_negative():
    def protons(scale):
        objects = {
            "hadron": {"pdg_ids": [2212, -2212], "pt": [0.75, 1]},
            "photon": {"pt": [13, 15]},
        }
        return rhic(generator={"scale": scale}, objects=objects)

    with pytest.raises(InputError, match=r"range of KKP-LO .* but not z < 0.079 with Q > 61 GeV"):
        total(protons(95))
    assert total(protons(30)) > 0


def test_a_sets_own_coupling_is_accepted():
    """At the Z's mass the Born term goes with αs(MZ) itself."""
    settings = {"pdf": "NNPDF31_lo_as_0130", "scale": 91.1876}
    own, other = (
        total({"extends": "isolated-photon", "generator": settings | more}, points=20_000)
        for more in ({"alpha_s": 0.13}, {"checks": {"pdf_coupling": False}})
    )
    assert own / other == pytest.approx(0.13 / 0.118, rel=1e-4)


def test_a_negative_cross_section(tmp_path, monkeypatch):
    narrow = {"cuts": {"narrow": "delta_phi(photon_phi, hadron_phi) > 3.1"}}
    with pytest.raises(InputError, match="cross section is negative.*positive_total = false"):
        total(rhic(**narrow), "nlo")
    assert total(rhic(**narrow, generator={"checks": {"positive_total": False}}), "nlo") < 0
    # A long run can resolve what the adaptation could not.
    monkeypatch.setattr(sampler, "check_positive", lambda *_: None)
    with pytest.raises(InputError, match="cross section is negative"):
        partonic.generate_events("nlo", rhic(**narrow), tmp_path / "a.root", points=20_000)
    assert not list(tmp_path.iterdir())


def test_checks_do_not_keep_runs_from_pooling(tmp_path):
    unchecked = rhic(generator={"checks": {"set_range": False}})
    runs = [
        partonic.generate_events("lo", config, tmp_path / f"{seed}.root", points=500, seed=seed)
        for seed, config in enumerate(("rhic", unchecked))
    ]
    for config in ("rhic", unchecked):
        pooled = partonic.fill_grid(sorted(tmp_path.iterdir()), config).cutflow.pairs
        assert pooled.sum_weights == pytest.approx(sum(run.cross_section for run in runs) / 2)


@pytest.mark.parametrize(
    ("preset", "settings"), [("lhc", "fc94841327021a51"), ("isolated-photon", "d6331fd2316a406a")]
)
def test_runs_still_pool_with_those_of_version_0_1(preset, settings):
    source = Generated("nlo", 1).open(partonic.load_analysis(preset), Need.WEIGHTS)
    assert source.run.settings == settings
