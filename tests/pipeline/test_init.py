import tomllib

import awkward as ak
import numpy as np
import pytest
from builders import leading_order, particle_list, rows, write_tree
from event_files import Showered, assert_same_pairs, born, lhe_event, lhe_text, save, write_trees

import partonic
from partonic import InputError
from partonic.pipeline.init import init_analysis

SAMPLE = Showered(60, seed=7)


def drafted(path):
    draft = init_analysis(path)
    return tomllib.loads(draft.text), " ".join(draft.unresolved)


def test_the_template_is_the_preset_and_replaces_nothing_unasked(tmp_path):
    path = init_analysis(output=tmp_path / "a.toml").path
    assert partonic.load_analysis(path) == partonic.load_analysis("rhic")
    with pytest.raises(InputError, match="already exists"):
        init_analysis(output=path)
    data = write_tree(tmp_path / "a.root", rows(2))
    with pytest.raises(InputError, match="is an input"):
        init_analysis(data, data, force=True)


def test_names_and_units_are_worked_out(tmp_path):
    lists = {key.replace("Particle", "mc"): v for key, v in particle_list(SAMPLE.events).items()}
    x1, x2, parton_pt, weight = SAMPLE.numbers.values()
    columns = lists | {"mc_pt": 1000 * lists["mc_pt"], "true_parton_pt": 1000 * parton_pt}
    columns |= {"pdf_x1": x1, "pdf_x2": x2, "mcWeight": weight}
    path = write_trees(tmp_path / "a.root", meta={"n": [1]}, truth=columns)
    analysis, unresolved = drafted(path)
    assert_same_pairs(partonic.select(path, analysis), SAMPLE.pairs())
    assert "MeV" in unresolved
    assert "sqrt_s" in unresolved


def test_the_truth_questions_a_guessed_energy(tmp_path):
    table = rows(3) | leading_order(rows(3), sqrt_s=200)
    assert "sqrt_s nearer 200 GeV" in drafted(write_tree(tmp_path / "a.root", table))[1]


def test_a_data_set_or_a_generator_is_refused_as_such(tmp_path):
    (tmp_path / "set.toml").write_text('[[samples]]\nfiles = "a.root"\n')
    with pytest.raises(InputError, match="one file of events"):
        init_analysis(tmp_path / "set.toml")
    with pytest.raises(InputError, match="a file is needed here"):
        init_analysis("generate:nlo,n=1e4")


def test_a_choice_of_weights_is_left_to_the_user(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(3, mcWeight=2.0, pileupWeight=3.0))
    analysis, unresolved = drafted(path)
    assert "weight to one of mcWeight, pileupWeight" in unresolved
    with pytest.raises(InputError, match="set branches.weight"):
        partonic.select(path, analysis)


def test_a_target_without_truth_is_left_out(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(3, z=None))
    analysis, unresolved = drafted(path)
    assert list(partonic.load_analysis(analysis).targets) == ["x1", "x2"]
    assert "No truth was found for the targets z" in unresolved


@pytest.mark.parametrize(("first", "pt", "observable"), [(22, 8, "photon_pt"), (1, 30, "jet1_pt")])
def test_partons_get_an_analysis_without_hadrons(tmp_path, first, pt, observable):
    text = lhe_text([lhe_event(1, born(pt, first=first))], 1, beams="2212 -2212 980 980")
    path = save(tmp_path / "a.lhe", text)
    analysis, unresolved = drafted(path)
    assert partonic.select(path, analysis)[observable].tolist() == pytest.approx([pt])
    assert "No hadrons" in unresolved
    assert "sqrt_s" not in unresolved


def test_a_files_names_stay_text(tmp_path):
    odd = 'é"\\\n[cuts]\nnone = "0 > 1" # \x7f'
    columns = rows(3) | {f"{odd.replace(chr(10), chr(13))}weight": np.full(3, 2.0)}
    path = write_trees(tmp_path / "a\n[b].root", **{odd: columns, "meta": {f"{odd}n": [1]}})
    init_analysis(path, tmp_path / "a.toml")
    draft = (tmp_path / "a.toml").read_text(encoding="utf-8")
    analysis = tomllib.loads(draft.replace("\n# weight = ", "\nweight = "))
    assert partonic.select(path, analysis).weight.tolist() == [2, 2, 2]


def test_an_unknown_layout_is_named(tmp_path):
    analysis, unresolved = drafted(write_tree(tmp_path / "a.root", {"a": [1]}))
    assert partonic.load_analysis(analysis)
    assert "No photon or particle list was found" in unresolved


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"a": [1]}, "neither a particle list"),
        (
            {
                f"GenPart_{name}": ak.Array([[1]])
                for name in ("pt", "eta", "phi", "pdgId", "status")
            },
            "NanoAOD prunes GenPart",
        ),
    ],
)
def test_init_is_advised_by_readers_but_not_by_itself(tmp_path, columns, fault):
    path = write_tree(tmp_path / "a.root", columns)
    with pytest.raises(InputError, match=f"{fault}.*run partonic init"):
        partonic.select(path, "rhic")
    unresolved = drafted(path)[1]
    assert fault in unresolved
    assert "partonic init" not in unresolved


@pytest.mark.parametrize(("name", "branch"), [("weight", "pileupWeight"), ("z", "mc_z")])
def test_a_loose_match_is_left_to_the_user(tmp_path, name, branch):
    path = write_tree(tmp_path / "a.root", rows(3, z=None, **{branch: 0.9}))
    analysis, unresolved = drafted(path)
    assert name not in analysis["input"]["branches"]
    assert f"Set {name} to {branch}, if" in unresolved


@pytest.mark.parametrize("name", ["parton_pt", "true_parton_pt"])
def test_a_loose_match_displaces_no_truth(tmp_path, name):
    path = write_tree(tmp_path / "a.root", rows(1, z=None, mc_z=0.9, **{name: 10.0}))
    assert partonic.select(path, drafted(path)[0]).z.tolist() == [0.4]


@pytest.mark.parametrize("form", ["{owner}{Field}", "{field}_{owner}", "{field}{owner}"])
@pytest.mark.parametrize("as_lists", [False, True])
def test_names_without_a_prefix_are_mapped_one_by_one(tmp_path, form, as_lists):
    table = rows(3)
    expected = partonic.select(ak.Array(table), "rhic")
    for role, owner in (("photon", "gamma"), ("hadron", "pi")):
        for field in ("pt", "eta", "phi"):
            values = table.pop(f"{role}_{field}")
            name = form.format(owner=owner, field=field, Field=field.title())
            table[name] = ak.singletons(values) if as_lists else values
    path = write_tree(tmp_path / "a.root", table)
    assert partonic.select(path, drafted(path)[0]).tolist() == expected.tolist()


def test_a_particle_list_without_a_prefix(tmp_path):
    names = {"pt": "mcPt", "eta": "mcEta", "phi": "mcPhi", "pdgId": "mcPID"}
    lists = {names[key.split("_")[1]]: v for key, v in particle_list(SAMPLE.events).items()}
    truth = dict(zip(("x1", "x2", "parton_pt", "weight"), SAMPLE.numbers.values(), strict=True))
    path = write_trees(tmp_path / "a.root", events=lists | truth)
    assert_same_pairs(partonic.select(path, drafted(path)[0]), SAMPLE.pairs())


def test_an_open_weight_is_noted_once_and_hides_nothing(tmp_path):
    table = rows(3, z=None, mcWeight=2.0, pileupWeight=3.0)
    unresolved = drafted(write_tree(tmp_path / "a.root", table))[1]
    assert unresolved.count("pileupWeight") == 1
    assert "No truth was found for the targets z" in unresolved


def test_accepting_a_loose_match_is_the_only_edit(tmp_path):
    path = write_tree(tmp_path / "a.root", rows(1, z=None, ptHat=10.0))
    text = init_analysis(path).text.replace("\n# parton_pt = ", "\nparton_pt = ")
    assert partonic.select(path, tomllib.loads(text)).z.tolist() == [0.4]


def test_objects_without_a_role_are_named(tmp_path):
    table = {name.replace("hadron", "assoc"): values for name, values in rows(3).items()}
    assert "momentum: assoc" in drafted(write_tree(tmp_path / "a.root", table))[1]


def test_members_of_a_class_are_found_and_a_missing_weight_is_noted(tmp_path):
    pt, eta, phi, ids = particle_list(SAMPLE.events).values()
    x1, x2, parton_pt, weight = SAMPLE.numbers.values()
    columns = {"mPt": pt, "mEta": eta, "mPhi": phi, "mPdg": ids, "mX1": x1, "mX2": x2}
    path = write_tree(tmp_path / "a.root", columns | {"mPartonPt": parton_pt, "factor": weight})
    analysis, unresolved = drafted(path)
    assert "No weight was found" in unresolved
    analysis["input"]["branches"]["weight"] = "factor"
    assert_same_pairs(partonic.select(path, analysis), SAMPLE.pairs())


def test_tracks_without_ids_are_noted(tmp_path, caplog):
    table = {name: np.asarray(values)[:, None].tolist() for name, values in rows(2).items()}
    lists = {name: values for name, values in table.items() if "_" in name}
    assert "pdg_ids is not applied" in drafted(write_tree(tmp_path / "a.root", lists))[1]
    assert not caplog.messages
