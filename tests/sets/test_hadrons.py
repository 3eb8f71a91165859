import numpy as np
import pytest
from builders import at

from partonic import InputError
from partonic.analysis.schema import Generator
from partonic.sets import kkp
from partonic.sets.fragmentation import fragmentation_set, load_fragmentation

PIONS, KAONS, PROTONS = (-211, 211), (-321, 321), (-2212, 2212)
CHARGED = (-2212, -321, -211, 211, 321, 2212)
# D(z = 0.3, Q = 40 GeV) of g, d, u, s, c and b, by the coefficients and formula of the C++ version
# of the authors' routine in IP-Glasma (github.com/schenke/ipglasma).
ROUTINE = {
    (False, PIONS): [1.57701098, 1.65918263, 1.65918263, 1.34419909, 1.32162774, 0.784777901],
    (False, KAONS): [0.155656601, 1.19653507, 0.334301493, 0.334301493, 0.955479116, 0.399761637],
    (False, PROTONS): [0.05132951, 0.123919275, 0.247838551, 0.425235497, 0.219578087, 0.1480996],
    (True, PIONS): [1.39412201, 1.50196857, 1.50196857, 1.15832901, 1.12587227, 0.693727458],
    (True, KAONS): [0.257466482, 1.13340841, 0.264967581, 0.264967581, 0.861791581, 0.338725491],
    (True, PROTONS): [0.151024096, 0.089770867, 0.179541733, 0.286698681, 0.200201188, 0.12137369],
}
SWAP_U_AND_D = [0, 2, 1, 3, 4, 5]


def built_in(hadrons, nlo=True):
    values = at(load_fragmentation(Generator(), hadrons, nlo=nlo), 0.3, 40.0)
    return [values[parton].item() / 0.3 for parton in (21, 1, -2, 3, -4, 5)]


def described(name, stated=None):
    settings = Generator(fragmentation=str(name), fragmentation_hadrons=stated)
    return fragmentation_set(settings, PIONS, nlo=True, errors="none")[1]


@pytest.mark.parametrize(("nlo", "hadrons"), ROUTINE)
def test_kkp_gives_the_values_of_its_routine(nlo, hadrons):
    assert built_in(hadrons, nlo) == pytest.approx(ROUTINE[nlo, hadrons], rel=1e-4)
    for flavour, value in zip("gduscb", ROUTINE[nlo, hadrons], strict=True):
        point = np.array(0.3), np.array(40.0)
        exact = kkp.summed_form("NLO" if nlo else "LO", flavour, *point, hadrons)
        assert exact == pytest.approx(value, rel=1e-7)


def test_kkps_sums_and_neutral_hadrons():
    pions, kaons, protons = (np.array(ROUTINE[True, ids]) for ids in (PIONS, KAONS, PROTONS))
    assert built_in(CHARGED) == pytest.approx(pions + kaons + protons, rel=1e-4)
    assert built_in((310,)) == pytest.approx(kaons[SWAP_U_AND_D] / 2, rel=1e-4)
    assert built_in((-2112, 2112)) == pytest.approx(protons[SWAP_U_AND_D], rel=1e-4)


def test_kkps_pions_still_pool_with_stored_runs():
    digests = [load_fragmentation(Generator(), ids, nlo=True).digest for ids in ((111,), PIONS)]
    assert digests == ["e80a3d6ff5c5b1a4", "a858ac705841f612"]


@pytest.mark.parametrize(
    ("particle", "shape", "expected"),
    [
        (211, {}, (211,)),
        (-211, {"valence": (0.4, -0.4, 0)}, (-211,)),
        (111, {"valence": ()}, (111,)),
        (321, {"ids": KAONS, "valence": (0, 0.6, -0.8)}, (321,)),
        (2212, {"ids": PROTONS, "valence": (0.3, 0.5, 0)}, (2212,)),
        ("h+", {"ids": CHARGED, "valence": (-0.2, 0.4, -0.4)}, (211, 321, 2212)),
        (211, {"valence": (), "share": 1}, None),  # the sum of both charges
        (111, {"valence": (), "share": 1}, None),
        (211, {"valence": (0.4, -0.4, 0)}, None),
        (211, {"ids": CHARGED, "valence": (-0.2, 0.4, -0.4)}, None),
        (2212, {}, None),
        (2212, {"valence": (0.4, 0.4, 0)}, None),  # too many for protons
        (None, {}, None),
    ],
)
def test_a_sets_particle_counts_where_it_is_believable(toys, caplog, particle, shape, expected):
    name = toys.write([toys.hadron(**shape)], Particle=particle)
    if expected:
        assert (described(name), caplog.text) == (expected, "")
    else:
        with pytest.raises(InputError, match="doubles or halves .* --fragmentation-hadrons"):
            described(name)


@pytest.mark.parametrize(
    ("particle", "shape", "stated", "message"),
    [
        (211, {}, PIONS, r"describes \[211\] by its info file"),
        (211, {}, (321,), r"describes \[211\] by its info file"),
        (2212, {}, PIONS, "its quarks differ from its antiquarks"),
        (2212, {}, (111,), "its quarks differ from its antiquarks"),
        (2212, {}, (-211,), "favours anti-d quarks"),
        (2212, {}, (2212,), "favours anti-d quarks"),
        (211, {"valence": (), "share": 1}, (211,), "its quarks equal its antiquarks"),
    ],
)
def test_statements_that_the_set_contradicts(toys, particle, shape, stated, message):
    with pytest.raises(InputError, match=message):
        described(toys.write([toys.hadron(**shape)], Particle=particle), stated)


@pytest.mark.parametrize(
    ("share", "stated", "warning"),
    [
        (1, PIONS, ""),
        (0.5, PIONS, "gives 0.5 times as many"),
        (1, (111,), "gives 2 times as many"),
        (0.5, (211,), "is the mean of both charges"),
    ],
)
def test_a_sum_is_told_from_a_mean_by_its_size(toys, caplog, share, stated, warning):
    name = toys.write([toys.hadron(valence=(), share=share)], Particle=211)
    assert described(name, stated) == stated
    assert warning in caplog.text
    assert bool(warning) == bool(caplog.text)


@pytest.mark.parametrize(("name", "ids"), [("pion", PIONS), ("kaon", KAONS), ("hadron", CHARGED)])
def test_jams_sets_need_no_statement_and_are_near_kkp(reference, name, ids):
    """Only the sum of the light quarks is well known, so the fits differ in each of them."""
    folder = str(reference / f"public/JAM20-SIDIS_FF_{name}_nlo")
    jam, ours = (
        at(load_fragmentation(settings, ids, nlo=True), np.linspace(0.2, 0.6, 9), 91.0)
        for settings in (Generator(fragmentation=folder), Generator())
    )
    for partons in ((1, 2, 3), (4, 5), (21,)):
        ratio = sum(jam[k].sum() for k in partons) / sum(ours[k].sum() for k in partons)
        assert ratio == pytest.approx(1, abs=0.35 if 21 in partons else 0.15)
    assert jam[2] == pytest.approx(jam[-2])


def test_dss14_is_not_for_protons(reference):
    name = reference / "public/DSS14_NLO_Pip"
    with pytest.raises(InputError, match="do not confirm its Particle: 2212"):
        described(name)
    assert described(name, [211]) == (211,)


@pytest.mark.parametrize("order", ["LO", "NLO"])
@pytest.mark.parametrize("hadrons", [PIONS, PROTONS, CHARGED])
def test_kkp_covers_no_place_where_its_evolution_turns_negative(order, hadrons):
    z, q = np.geomspace(0.05, 0.9, 80)[:, np.newaxis], np.geomspace(10, 100, 80)
    least = np.min([kkp.summed_form(order, parton, z, q, hadrons) for parton in "gudscb"], axis=0)
    covered = kkp.kkp(order, hadrons).covers(z, q)
    assert (least[covered] > 0).all()
    assert covered[(z > 0.12) | (q < 45) | (hadrons != PROTONS)].all()
