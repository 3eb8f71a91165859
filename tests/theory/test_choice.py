import pytest
import toy_sets

from partonic import InputError, load_analysis
from partonic.theory.choice import choose_sets

OTHER = "NNPDF31_lo_as_0130"


def rhic(**generator):
    analysis = load_analysis("rhic")
    settings = type(analysis.generator).model_validate(generator)
    return analysis.model_copy(update={"generator": settings})


@pytest.mark.parametrize(("order", "name"), [("lo", "KKP-LO"), ("nlo+qed", "KKP-NLO")])
def test_the_analysis_gives_the_defaults(order, name):
    sets = choose_sets(rhic(), order)
    assert (sets.pdf.name, sets.second_pdf) == (rhic().generator.pdf, None)
    assert (sets.fragmentation.name, sets.alpha_s) == (name, 0.118)
    assert sets.fragmentation_hadrons == rhic().objects["hadron"].pdg_ids


@pytest.mark.parametrize(
    ("generator", "given", "expected"),
    [
        ({"alpha_s": 0.12}, {}, 0.12),
        ({"alpha_s": 0.12}, {"pdf": OTHER}, 0.13),
        ({}, {"pdf": OTHER, "alpha_s": 0.118}, 0.118),
        ({"alpha_s": 0.12}, {"pdf": "CT14qed_proton"}, 0.12),  # its file does not say
    ],
)
def test_the_coupling(generator, given, expected):
    assert choose_sets(rhic(**generator), "lo", **given).alpha_s == expected


def test_a_second_pdf_that_is_the_first_moves_with_it():
    assert choose_sets(rhic(), "lo", pdf=OTHER, second_pdf=OTHER).second_pdf is None
    assert choose_sets(rhic(), "lo", pdf=f"{OTHER}/0", second_pdf=OTHER).second_pdf.name == OTHER
    assert choose_sets(rhic(second_pdf="CT14qed_proton"), "lo").second_pdf.name == "CT14qed_proton"


def test_the_analysis_hadrons_belong_to_its_own_set(tmp_path):
    own, other = (toy_sets.write_set(tmp_path / k, toy_sets.quark, toy_sets.gluon) for k in "ab")
    for given in (None, own["fragmentation"]):
        sets = choose_sets(rhic(**own), "lo", fragmentation=given)
        assert sets.fragmentation_hadrons == (-211, 211)
    with pytest.raises(InputError, match="has no Particle"):
        choose_sets(rhic(**own), "lo", fragmentation=other["fragmentation"])
    with pytest.raises(InputError, match="does not follow"):
        choose_sets(rhic(), "lo", fragmentation=tmp_path / "b", fragmentation_hadrons=[321, -321])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"pdf": "GKG18_DPDF_FitA_LO"}, "valence"),
        ({"second_pdf": "GKG18_DPDF_FitA_LO"}, "valence"),
        ({"second_pdf": OTHER}, "was fitted with"),
        ({"fragmentation": OTHER}, "holds a proton's PDFs"),
        ({"alpha_s": 118}, "alpha_s: .* 0.14"),
        ({"pdf_errors": "hesian"}, "--pdf-errors cannot be 'hesian'"),
        ({"second_pdf_errors": "hessian"}, "both beams use one PDF"),
        ({"fragmentation_errors": "hessian"}, "KKP has no error members"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(InputError, match=message):
        choose_sets(rhic(), "lo", **given)


def test_without_a_hadron():
    photons = load_analysis("isolated-photon")
    assert choose_sets(photons, "nlo").fragmentation is None
    with pytest.raises(InputError, match="has no hadron"):
        choose_sets(photons, "nlo", fragmentation="KKP")
