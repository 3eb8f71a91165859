import math

import numpy as np
import pytest
from builders import rhic

from partonic import Analysis, InputError, load_analysis
from partonic.histograms.sums import bin_index


@pytest.mark.parametrize(
    ("preset", "sqrt_s", "beams", "eta"),
    [("rhic", 500, "p", 0.35), ("lhc", 13000, "p", 2.5), ("tevatron", 1960, "pbar", 2.5)],
)
def test_presets(preset, sqrt_s, beams, eta):
    analysis = load_analysis(preset)
    assert (analysis.beams.sqrt_s, analysis.beams.particles) == (sqrt_s, ("p", beams))
    assert [(len(axis), *axis.edges[[0, -1]]) for axis in analysis.grid_axes] == [
        (10, 5, 15),
        (10, 2, 15),
        (5, -eta, eta),
        (5, -eta, eta),
        (6, -1, pytest.approx(math.cos(2))),
    ]
    assert Analysis.model_validate_json(analysis.model_dump_json()) == analysis


def test_edges_follow_the_cuts():
    changes = rhic(objects={"photon": {"pt": [10, 30]}}, constants={"min_delta_phi": 2.5})
    axes = load_analysis(changes).axes
    assert axes["photon_pt"].edges.tolist() == list(range(10, 32, 2))
    assert axes["hadron_pt"].edges[[0, -1]].tolist() == [2, 30]
    assert axes["cos_dphi"].edges[-1] == pytest.approx(math.cos(2.5))


def test_tables_merge_key_by_key():
    photon = load_analysis(rhic(objects={"photon": {"isolation": {"radius": 0.7}}})).objects[
        "photon"
    ]
    assert (photon.isolation.radius, photon.isolation.exponent, photon.pt) == (0.7, 4, (5, 15))


def test_a_new_kind_replaces_its_table():
    cone = {"kind": "fixed-cone", "radius": 0.3, "fraction": 0.1}
    isolation = (
        load_analysis(rhic(objects={"photon": {"isolation": cone}})).objects["photon"].isolation
    )
    assert (isolation.kind, isolation.fraction, isolation.constant) == ("fixed-cone", 0.1, 0)


def test_false_removes():
    analysis = load_analysis(
        rhic(objects={"photon": {"isolation": False}}, targets={"z": False, "x1": {"log": False}})
    )
    assert analysis.objects["photon"].isolation is None
    assert list(analysis.targets) == ["x1", "x2"]
    assert not analysis.axes["x1"].log


def test_edges_replace_inherited_bins():
    analysis = load_analysis(rhic(observables={"photon_pt": {"edges": [5, 7, 15]}}))
    assert analysis.grid_axes[0].edges.tolist() == [5, 7, 15]


def test_extends_is_relative_to_the_file(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "rhic"\n[beams]\nsqrt_s = 200\n')
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/mine.toml").write_text('extends = "../base.toml"\n[input]\nunits = "MeV"\n')
    analysis = load_analysis(tmp_path / "sub/mine.toml")
    assert (analysis.beams.sqrt_s, analysis.input.units) == (200, "MeV")


def test_a_file_as_people_save_it(tmp_path):
    clean = 'extends = "rhic"\n[input]\nunits = "MeV"\n[objects.photon]\npt = [6.0, 15.0]\n'
    typed = clean.replace("MeV", "mev").replace(".0", "").replace("\n", "\r\n")
    (tmp_path / "clean.toml").write_text(clean)
    (tmp_path / "typed.toml").write_bytes(typed.encode("utf-8-sig"))
    assert load_analysis(tmp_path / "typed.toml") == load_analysis(tmp_path / "clean.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[beam]\nsqrt_s = 1", "unknown key 'beam'. Did you mean 'beams'"),
        ("[beams]\nsqrts = 1", "beams: unknown key 'sqrts'. Did you mean 'sqrt_s'"),
        ("[beams]\nsqrt_s = '500'", "beams.sqrt_s: .*number, not '500'"),
        ("[beams]\nsqrt_s = nan", "finite"),
        ("[objects.photon]\nisolation.radus = 1", "Did you mean 'radius'"),
        ("[objects.photon]\nisolation = {kind = 'cone', radius = 1}", "fixed-cone"),
        ("[objects.photon]\npt = [15, 5]", "objects.photon.pt: the lower end"),
        ("[objects.photon]\npt = [nan, 5]", "objects.photon.pt: the lower end"),
        ("[objects.photon]\neta = 0.35", r"expected \[lower, upper\]"),
        ("[objects.photon]\npt = [5, inf]", r"observables.photon_pt.range is \[5.0, inf\]"),
        ("[objects.foton]\npt = [6, 9]", "objects.foton.* Did you mean 'photon'"),
        ("[cuts]\nawayside = false", "cuts.awayside.* Did you mean 'away_side'"),
        ("[observables.photonpt]\nbins = 4", "Did you mean 'photon_pt'"),
        ("[constants]\nmin_dphi = 2.5", "no expression uses it. Did you mean 'min_delta_phi'"),
        ("[constants]\nsqrt_s = 200", "already has a meaning"),
        ("[input]\nunits = 'TeV'", "'TeV' is not a choice"),
        ("[input]\nbranches.wieght = 'w'", "Did you mean 'weight'"),
        ("[input]\nbranches.x1 = false", "only event, the weights"),
        ("[cuts]\nhard = 'photon_pt >'", "cuts.hard: cannot read"),
        ("[targets.z]\nformulas.azimuthal = 'cos_phi'", "Did you mean 'cos_dphi'"),
        ("[observables.photon_pt]\nexpression = 'log(photon_pt)'", "object's variable"),
        ("[observables.a]\nexpression = '-cos_dphi'\nrange = [0, 1]", "uses the observable"),
        ("[observables.photon_pt]\nedges = [5, 9, 7]", "must rise"),
        ("[observables]\nphoton_pt.bins = 1000\nhadron_pt.bins = 1000", "above the limit"),
        ("[beams", "not valid TOML"),
    ],
)
def test_faults_name_the_file_and_the_cause(tmp_path, text, message):
    path = tmp_path / "mine.toml"
    path.write_text(f'extends = "rhic"\n{text}\n')
    with pytest.raises(InputError, match=f"mine.toml: .*{message}"):
        load_analysis(path)


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'rhic'"):
        load_analysis("RHIC")
    path = tmp_path / "a.toml"
    path.write_text('extends = "a.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_analysis(path)
    path.write_text('extends = "rhic"', encoding="utf-16")
    with pytest.raises(InputError, match="UTF-8"):
        load_analysis(path)


def test_differences_ignore_spelling_and_input():
    base = load_analysis("rhic")
    same = rhic(
        input={"units": "MeV"},
        cuts={"away_side": "delta_phi(photon_phi,hadron_phi)>2"},
        objects={"hadron": {"pdg_ids": [-211, 211]}},
        targets={"z": {"latex": "z_h"}},
    )
    assert base.differences(load_analysis(same)) == []
    assert "beams" in base.differences(load_analysis(rhic(beams={"sqrt_s": 200})))


def test_outermost_edges_are_inside():
    axis = load_analysis("rhic").axes["photon_pt"]
    assert bin_index(axis, np.array([4.9, 5, 6, 15, 15.1])).tolist() == [0, 1, 2, 10, 11]


def test_numbers_and_choices_as_people_type_them():
    typed = rhic(
        objects={"photon": {"pdg_ids": [22.0], "isolation": {"kind": "Frixione", "epsilon": 1}}},
        observables={"photon_pt": {"bins": 10.0}},
    )
    assert load_analysis(typed) == load_analysis("rhic")
    with pytest.raises(InputError, match="bins: .*integer"):
        load_analysis(rhic(observables={"photon_pt": {"bins": 2.5}}))


def test_an_ntuple_is_no_analysis_file(tmp_path):
    (tmp_path / "a.lhe").write_text("0" * 1_000_001)
    with pytest.raises(InputError, match="is no analysis file"):
        load_analysis(tmp_path / "a.lhe")
