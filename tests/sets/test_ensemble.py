from pathlib import Path

import numpy as np
import pytest
from builders import at

from partonic import InputError
from partonic.sets.ensemble import load_ensemble
from partonic.sets.info import read_keys
from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import PARTONS

RULES = {"replicas": "replicas", "hessian": "hessian", "symmhessian": "symmetric-hessian"}


def inner(density):
    return density.values[1:-1, 1:-1]


@pytest.mark.parametrize("kind", RULES)
@pytest.mark.parametrize(("count", "parameters"), [(2, 8), (6, 1), (30, 8)])
def test_honest_sets(toys, caplog, kind, count, parameters):
    members = toys.members(kind, count, parameters)
    if (kind, count) == ("replicas", 2):  # two about their mean would be a pair
        members = toys.members("symmhessian", count)
    ensemble = load_ensemble(toys.write(members, ErrorType=kind))
    group = ensemble.group("pdf")
    assert (group.combine, group.size, group.confidence) == (RULES[kind], count, None)
    ours = [inner(item) for item in (ensemble.central, *ensemble.members)]
    np.testing.assert_allclose(ours, members, rtol=1e-7)
    assert not caplog.text


@pytest.mark.parametrize(
    ("kind", "claim", "header", "reason"),
    [
        ("hessian", "replicas", "", "lie in pairs"),
        ("hessian", "symmhessian", "", "lie in pairs"),
        ("replicas", "hessian", "", "do not lie in pairs"),
        ("replicas", "symmhessian", "", "member 0 is the mean"),
        ("symmhessian", "hessian", "", "do not lie in pairs"),
        ("symmhessian", "replicas", "PdfType: error", "say PdfType: error"),
        ("hessian", "unknown", "", "its ErrorType is 'unknown'"),
        ("hessian", None, "", "no ErrorType"),
    ],
)
def test_members_that_contradict_their_type(toys, kind, claim, header, reason):
    name = toys.write(toys.members(kind, 30), header, ErrorType=claim)
    with pytest.raises(InputError, match=f"{reason}.* --pdf-errors: replicas, hessian"):
        load_ensemble(name, option="--pdf-errors")
    assert load_ensemble(name, RULES[kind]).combine == RULES[kind]
    assert load_ensemble(name, "none").group("pdf") is None


def test_the_users_word_holds_with_a_warning(toys, caplog):
    name = toys.write(toys.members("hessian", 30), ErrorType="hessian", ErrorConfLevel=90)
    ensemble = load_ensemble(name, "replicas")
    assert (ensemble.combine, ensemble.confidence) == ("replicas", None)
    assert "although its 30 error members lie in pairs" in caplog.text


def test_an_odd_count_is_not_hessian(toys):
    name = toys.write(toys.members("symmhessian", 5), ErrorType="hessian")
    for errors in (None, "hessian"):
        with pytest.raises(InputError, match="come in pairs, but it has 5"):
            load_ensemble(name, errors)


@pytest.mark.parametrize(("suffix", "extra"), [("+as", 2), ("+$as", 1), ("+as+mc*mb", 6)])
def test_members_that_vary_a_parameter_are_no_errors(toys, suffix, extra):
    """The counts are those of LHAPDF 6.5.6."""
    members = toys.members("hessian", 4)
    name = toys.write(members + [2 * members[0]] * extra, ErrorType=f"hessian{suffix}")
    assert len(load_ensemble(name).members) == len(load_ensemble(name, "hessian").members) == 4


@pytest.mark.parametrize(
    ("level", "errors", "expected"),
    [
        (90, None, 90),
        (90, "hessian", 90),
        (90, "Hessian@95%", 95),
        (68.268949, None, None),
        (-1, None, None),
    ],
)
def test_confidence(toys, level, errors, expected):
    name = toys.write(toys.members("hessian", 2), ErrorType="hessian", ErrorConfLevel=level)
    assert load_ensemble(name, errors).confidence == expected


@pytest.mark.parametrize("errors", ["", "envelope", "replicas@90", "hessian@0.9", "hessian@"])
def test_unknown_words(errors):
    with pytest.raises(InputError, match="errors cannot be .* hessian@90"):
        load_ensemble("any", errors)


def test_missing_files(toys, caplog):
    replicas, hessian = (toys.write(toys.members(k, 8), ErrorType=k) for k in list(RULES)[:2])
    for name in (replicas, hessian):
        next(Path(name).glob("*_0003.dat")).unlink()
    assert len(load_ensemble(replicas).members) == 7
    assert "7 of its 8 error members" in caplog.text
    with pytest.raises(InputError, match="7 of its 8 error members, so its uncertainty would be"):
        load_ensemble(hessian)
    assert not load_ensemble(
        toys.write([toys.hadron()], NumMembers=57, ErrorType="hessian")
    ).members
    assert "uncertainty is left out" in caplog.text


def test_single_members(toys, caplog):
    members = toys.members("hessian", 4)
    name = toys.write(members, ErrorType="replicas")
    for number in (0, 3):
        single = load_ensemble(f"{name}/{number}")
        np.testing.assert_allclose(inner(single.central), members[number], rtol=1e-7)
        assert single.group("pdf") is None
    bare = load_ensemble("NNPDF31_lo_as_0130")
    assert (bare.members, bare.central.alpha_s, caplog.text) == ((), 0.13, "")
    with pytest.raises(InputError, match="is a single member"):
        load_ensemble(f"{name}/3", "hessian")


def test_swapped_flavours_are_put_back(toys, caplog):
    members = toys.members("hessian", 8)
    order = [PARTONS.index(-code if abs(code) == 1 else code) for code in PARTONS]
    swapped = [item[..., order] if k in (1, 2, 7) else item for k, item in enumerate(members)]
    name = toys.write(swapped, ErrorType="hessian")
    np.testing.assert_allclose([*map(inner, load_ensemble(name).members)], members[1:], rtol=1e-7)
    np.testing.assert_allclose(inner(load_ensemble(f"{name}/7").central), members[7], rtol=1e-7)
    assert "d and anti-d swapped" in caplog.text


def test_a_difference_of_open_sign_is_not_a_swap(toys, caplog):
    members = [toys.hadron(valence=(-0.4, 0.4, s)) for s in (0.2, -0.2, 0.5, 0.03, 0.3, -0.1)]
    ensemble = load_ensemble(toys.write(members, ErrorType="replicas"))
    np.testing.assert_allclose([*map(inner, ensemble.members)], members[1:], rtol=1e-7)
    assert not caplog.text


def test_info_files_as_they_are_published(toys):
    text = (
        "SetDesc: 'It''s long;\n  mem: 0 is # central'\n Authors: A,\n   B # and C\nNote:\n"
        'Flavors:\n- -1\n- 21\nAlphaS_Qs: [1e-1,\n  2.0E+000 , ]\nErrorType:\t"hessian"\n'
        "Particle: h+"
    )
    assert read_keys(text) == {
        "SetDesc": "It's long; mem: 0 is # central",
        "Authors": "A, B",
        "Flavors": [-1, 21],
        "AlphaS_Qs": [0.1, 2.0],
        "ErrorType": "hessian",
        "Particle": "h+",
    }
    name = toys.write(toys.members("hessian", 2), ErrorType="hessian", ErrorConfLevel=90)
    for path in Path(name).iterdir():
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    ensemble = load_ensemble(name)
    assert (ensemble.info["NumMembers"], ensemble.confidence) == (3, 90)


def test_dss14(reference, caplog):
    name = str(reference / "public/DSS14_NLO_Pip")
    with pytest.raises(InputError, match="'replicas', but its 56 error members lie in pairs"):
        load_ensemble(name)
    ensemble = load_ensemble(name, "hessian")
    assert "states no confidence level" in caplog.text
    # π⁺ holds an anti-d. The values are the first line of member 1, which has them swapped.
    assert at(load_set(f"{name}/1"), 0.05, 1.0)[1] == pytest.approx(0.61625)
    for member in (ensemble.members[0], load_ensemble(f"{name}/1").central):
        assert at(member, 0.05, 1.0)[-1] == pytest.approx(0.61625)
    for member in (*ensemble.members, load_ensemble(f"{name}/17").central):
        assert at(member, 0.4, 10.0)[-1] > at(member, 0.4, 10.0)[1]


def test_jams_proton(reference, caplog):
    name = str(reference / "public/JAM20-SIDIS_PDF_proton_nlo")
    ensemble = load_ensemble(name)
    assert (ensemble.combine, len(ensemble.members)) == ("replicas", 40)
    assert ensemble.central.digest == load_set(name).digest
    assert "member 0 is labelled a replica" in caplog.text
    assert "swapped" not in caplog.text
