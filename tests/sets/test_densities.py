import numpy as np
import pytest
import toy_sets
from builders import at
from generators import MADGRAPH

from partonic import InputError
from partonic.analysis.schema import Generator
from partonic.sets import kkp
from partonic.sets.fragmentation import load_fragmentation
from partonic.sets.lhapdf import load_set
from partonic.sets.qcd import StrongCoupling


@pytest.fixture(scope="module")
def proton():
    return load_set(Generator().pdf)


def test_the_default_pdf_agrees_with_lhapdf(proton):
    for point in MADGRAPH["xf"]:
        ours = at(proton, point["x"], point["Q"])
        assert {key: ours[int(key)].item() for key in point["xf"]} == pytest.approx(
            point["xf"], 1e-9
        )


def test_a_set_is_held_at_its_edges(proton):
    assert at(proton, 1e-12, 10)[21] == at(proton, 1e-9, 10)[21] > 0
    assert at(proton, 0.1, 0.5)[21] == at(proton, 0.1, 1.65)[21] > 0
    assert at(proton, 0.1, 1e7)[21] == at(proton, 0.1, 1e6)[21] > 0
    assert at(proton, [1, 3], 10)[21].tolist() == [0, 0]


def test_the_coupling():
    scales = np.array([*map(float, MADGRAPH["alpha_s"]), 91.1876])
    expected = [*MADGRAPH["alpha_s"].values(), 0.118]
    assert StrongCoupling(0.118)(np.log(scales**2)) == pytest.approx(expected, rel=5e-5)


@pytest.mark.parametrize(
    ("nlo", "expected"),
    [
        (
            False,
            {
                21: (1.2011, 0.1890),
                1: (0.9415, 0.2529),
                -3: (0.7871, 0.0782),
                4: (0.7886, 0.0835),
                5: (0.4583, 0.0529),
            },
        ),
        (
            True,
            {
                21: (1.0453, 0.1657),
                -2: (0.8469, 0.2170),
                3: (0.6544, 0.0700),
                -4: (0.6744, 0.0652),
                5: (0.4010, 0.0441),
            },
        ),
    ],
)
def test_kkp_gives_its_neutral_pions(nlo, expected):
    z = np.array([0.3, 0.5])
    ours = at(load_fragmentation(Generator(), (111,), nlo=nlo), z, 10.0)
    for parton, values in expected.items():
        assert ours[parton] / z == pytest.approx(values, abs=1e-4)


def test_the_kkp_grid_follows_the_closed_form():
    rng = np.random.default_rng(0)
    z, q = rng.uniform(0.05, 0.95, 2000), np.exp(rng.uniform(np.log(1.5), np.log(100), 2000))
    ours = at(kkp.kkp("NLO"), z, q)
    for parton, flavour in kkp.FLAVOUR_OF.items():
        exact = z * kkp.closed_form("NLO", flavour, z, q) * (q >= kkp.START[flavour])
        np.testing.assert_allclose(ours[parton], exact, rtol=2e-3, atol=1e-7)


def test_charges_follow_from_a_set_for_one_pion(reference):
    folder = str(reference / "public/DSS14_NLO_Pip")
    settings = Generator(fragmentation=folder, fragmentation_hadrons=[211])
    plus, minus, both, neutral = (
        at(load_fragmentation(settings, hadrons, nlo=True), 0.05, 1.0)
        for hadrons in ((211,), (-211,), (-211, 211), (111,))
    )
    # The first line of the set's table.
    assert (plus[2], plus[-2], plus[21]) == pytest.approx((0.62495, 0.05285, 0.1717))
    assert minus[-2] == plus[2]
    assert both[2] == 2 * neutral[2] == plus[2] + minus[2]


def test_sets_that_do_not_describe_the_hadrons(tmp_path):
    toy = toy_sets.write_set(tmp_path / "toy", toy_sets.quark, toy_sets.gluon)
    with pytest.raises(InputError, match="fragmentation_hadrons"):
        load_fragmentation(Generator(fragmentation=toy["fragmentation"]), (211,), nlo=True)
    for hadrons in ((211,), (-211, 211, 321), (-3122, 3122)):
        with pytest.raises(InputError, match="does not follow"):
            load_fragmentation(Generator(), hadrons, nlo=True)


def test_sets_are_found_by_name_and_checked(tmp_path, monkeypatch):
    toy_sets.write_set(tmp_path / "toy", toy_sets.quark, lambda z: -1.0)
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(tmp_path))
    assert at(load_set("toy/0"), 0.4, 5)[2] == pytest.approx(toy_sets.quark(0.4), rel=1e-4)
    assert at(load_set("toy"), 0.4, 5)[21] == pytest.approx(-1)
    (tmp_path / "toy/toy.info").write_text("ForcePositive: 1\n")
    assert at(load_set("toy"), 0.4, 5)[21] == 0
    for name in ("toys", "toy/1"):
        with pytest.raises(InputError, match="no such LHAPDF6 set.* Did you mean 'toy'"):
            load_set(name)
    grid = tmp_path / "toy/toy_0000.dat"
    grid.write_text(grid.read_text()[:-300])
    with pytest.raises(InputError, match="not a whole LHAPDF6 grid"):
        load_set("toy")
