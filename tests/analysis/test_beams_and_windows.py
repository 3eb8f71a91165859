import math

import awkward as ak
import numpy as np
import pytest
from builders import particle_list, rhic, rows
from event_files import DATA, born, lhe_event, lhe_text, save

import partonic
from partonic import Analysis, InputError, load_analysis
from partonic.analysis.coverage import find_gap
from partonic.analysis.mirror import find_mirror
from partonic.plots.style import collision

P_PB = {"particles": ["p", "Pb"], "energies": [6500, 2563]}
CRACK = [[0, 1.37], [1.56, 2.37]]


def photon(**keys):
    return rhic(objects={"photon": keys})


def test_an_analysis_without_the_later_keys_is_saved_and_understood_as_before():
    saved = load_analysis(rhic(beams={"energies": [250, 250]})).model_dump_json()
    assert saved == load_analysis("rhic").model_dump_json()
    assert not any(key in saved for key in ("energies", "abs_eta", "away_from", "second_pdf"))
    earlier = saved.replace("sqrt_s_1", "sqrt_s").replace("sqrt_s_2", "sqrt_s")
    assert Analysis.model_validate_json(earlier).differences(load_analysis("rhic")) == []


def test_the_later_keys_survive_saving():
    tables = photon(abs_eta=CRACK) | {"beams": P_PB, "generator": {"second_pdf": "lead"}}
    analysis = load_analysis(tables)
    again = Analysis.model_validate_json(analysis.model_dump_json())
    assert again.model_dump() == analysis.model_dump()
    assert load_analysis({}, base=analysis).differences(analysis) == []
    assert again.beams.sqrt_s == pytest.approx(8163.21)
    assert "8.163 TeV per nucleon pair" in collision(again.beams)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (rhic(beams={"energies": [100, 400], "sqrt_s": 500}), "collide at 400 GeV"),
        (rhic(beams={"energies": [100, 0]}), "two positive numbers"),
        (rhic(beams={"energies": 100}), "two positive numbers"),
        (rhic(beams={"particles": ["p", "Pd"]}), "not a choice"),
        (photon(abs_eta=[-1, 1]), "must rise from 0"),
        (photon(abs_eta=[[0, 2], [1, 3]]), "must rise from 0"),
        (photon(abs_eta=1.37), "expected .lower, upper"),
        (photon(abs_eta=[1, 2], eta=[-0.5, 0.5]), "nothing lies in both"),
        (photon(away_from={"hadron": 0.5}), "no earlier object"),
        (
            rhic(beams=P_PB, targets={"x1": {"formulas": {"own": "photon_pt / sqrt_s"}}}),
            "write sqrt_s_1",
        ),
    ],
)
def test_bad_beams_and_windows_are_refused(tables, message):
    with pytest.raises(InputError, match=message):
        load_analysis(tables)


def test_a_window_replaces_the_inherited_one():
    def windows(keys, base=None):
        return load_analysis({"objects": {"photon": keys}}, base=base).objects["photon"].eta_windows

    preset, ring = load_analysis("rhic"), load_analysis(photon(abs_eta=[0.6, 1.37]))
    assert windows({"abs_eta": [0.6, 1.37]}, preset) == ((-1.37, -0.6), (0.6, 1.37))
    assert windows({"eta": [-2, 1]}, ring) == ((-2, 1),)
    assert windows({"abs_eta": [0, 1]}, ring) == ((-1, 1),)
    assert windows({"abs_eta": CRACK, "eta": [-1, 2]}, preset) == ((-1, 1.37), (1.56, 2))
    assert ring.axes["photon_eta"].edges[[0, -1]].tolist() == [-1.37, 1.37]


def test_windows_select_in_tables_and_before_the_leading_one_is_taken():
    eta = np.array([-2.4, -2.37, -1.5, -1.37, 0.0, 1.4, 1.56, 2.5])
    table = ak.Array(rows(len(eta)) | {"photon_eta": eta})
    selected = partonic.select(table, photon(abs_eta=CRACK))
    assert selected.photon_eta.tolist() == [-2.37, -1.37, 0.0, 1.56]
    event = [(12, 1.45, 0, 22), (9, -2.0, 0, 22), (4, 0, 3, 211)]
    selected = partonic.select(ak.Array(particle_list([event])), photon(abs_eta=CRACK))
    assert selected.photon_pt.tolist() == [9]


def test_generated_windows_cover_only_what_lies_inside_them():
    def gap(**keys):
        return find_gap(load_analysis(photon(abs_eta=CRACK)), load_analysis(photon(**keys)), "nlo")

    assert gap(abs_eta=[0.6, 1.37]) is gap(eta=[1.6, 2]) is None
    assert "[-1.37, 1.37] and [1.56, 2.37] only" in gap(eta=[-2, 2])
    assert gap(abs_eta=[1.3, 1.6])


@pytest.mark.parametrize(
    ("tables", "is_mirrored"),
    [
        (photon(abs_eta=CRACK), True),
        (rhic(beams={"particles": ["Au", "Au"]}), True),
        (rhic(beams={"particles": ["d", "Au"]}), False),
        (rhic(beams={"energies": [100, 400]}), False),
        (rhic(generator={"second_pdf": "other"}), False),
    ],
)
def test_only_like_beams_mirror_each_other(tables, is_mirrored):
    assert (find_mirror(load_analysis(tables)) is not None) == is_mirrored


def test_a_file_must_have_the_energies_and_its_truth_is_that_of_the_formulas(tmp_path):
    def file(beams):
        events = [lhe_event(1, born(pt=pt)) for pt in np.linspace(6, 12, 20)]
        return save(tmp_path / "a.lhe", lhe_text(events, 1, beams=beams))

    def jets(**beams):
        return load_analysis({"extends": str(DATA / "photon_jet.toml"), "beams": beams})

    analysis = jets(energies=[400, 100], particles=["p", "Pb"])
    for stated in ("2212 2212 400 100", "2212 1000822080 400 100", "0 0 0 0"):
        pairs = partonic.select(file(stated), analysis)
        assert pairs.x2[0] == pytest.approx(6 * (math.exp(-0.1) + math.exp(0.2)) / 200)
        for name, formula in analysis.formulas["leading-order"].items():
            columns = {key: pairs[key].to_numpy() for key in formula.variables}
            np.testing.assert_allclose(formula(columns, len(pairs)), pairs[name], rtol=1e-6)
    with pytest.raises(InputError, match=r"Set energies = \[100, 400\]"):
        partonic.select(file("2212 2212 100 400"), analysis)
    with pytest.raises(InputError, match="whole Pb nucleus"):
        partonic.select(file("2212 1000822080 400 20800"), analysis)
    with pytest.raises(InputError, match=r"Set energies = \[400, 100\]"):
        partonic.fit(file("2212 2212 400 100"), jets(sqrt_s=400))
    partonic.init_analysis(file("2212 2212 400 100"), draft := tmp_path / "draft.toml")
    assert load_analysis(draft).beams.energies == (400, 100)
