"""The reader of sets, against the values of LHAPDF 6.5.6."""

import math

import pytest
from builders import at

from partonic import InputError
from partonic.sets import lhapdf
from partonic.sets.lhapdf import load_set

X = [1e-3, 0.01, 0.05, 0.2, 0.5, 0.8, 1.0]
BLOCKS = [[1, 2], [2, 3, 5], [5, 10, 30, 100, 200]]
# In a block of two knots, on a threshold, in a block of three, and in two intervals of five.
POINTS = [0.003, 0.1, 0.3, 0.1, 0.9], [1.5, 2.0, 4.0, 50.0, 150.0]
LHAPDF = {
    "logcubic": [13.7352154178, 5.11424093381, 3.59282227059, 37.6436029554, 1.51802040554],
    "log": [13.7352154178, 5.2126778028, 3.81097079832, 38.8745524246, 1.65121231781],
    "linear": [13.8287970384, 5.89559870502, 4.08098472103, 39.1606979866, 1.65408935373],
    "cubic": [4.52093135246, 3.22339881815, 36.1869939537, 1.45233999621],
}


def write_set(folder, info="", header=""):
    lines = ["Format: lhagrid1", header, "---"]
    for step, scales in enumerate(BLOCKS):
        lines += [" ".join(map(str, X)), " ".join(map(str, scales)), "21"]
        lines += [
            str((1 - x) ** 3 * x**-0.3 * math.log(3 * q) ** 2 - 0.5 + step)
            for x in X
            for q in scales
        ]
        lines += ["---"]
    folder.mkdir()
    (folder / f"{folder.name}.info").write_text(info)
    (folder / f"{folder.name}_0000.dat").write_text("\n".join(lines))
    return str(folder)


def gluon(name, x=POINTS[0], q=POINTS[1]):
    return at(load_set(name), x, q)[21]


@pytest.mark.parametrize(
    ("info", "header", "interpolator"),
    [
        ("", "", "logcubic"),
        ("Interpolator: linear", "", "linear"),
        (' Interpolator: "log" # in logarithms', "", "log"),
        ("Interpolator: linear", "Interpolator: LogCubic", "logcubic"),
        ("# Interpolator: linear", "", "logcubic"),
    ],
)
def test_interpolators(tmp_path, info, header, interpolator):
    name = write_set(tmp_path / "toy", info, header)
    assert gluon(name) == pytest.approx(LHAPDF[interpolator], rel=1e-9)


def test_the_cubic_interpolator_without_logarithms(tmp_path):
    """LHAPDF reads beyond its arrays in a block of two knots, so that point is left out."""
    name = write_set(tmp_path / "toy", "Interpolator: cubic")
    assert gluon(name)[1:] == pytest.approx(LHAPDF["cubic"], rel=1e-9)
    assert load_set(name).digest != load_set(write_set(tmp_path / "plain")).digest


@pytest.mark.parametrize(
    ("info", "header", "expected"),
    [
        ("ForcePositive: 1", "", 0.0),
        ("", "ForcePositive: 2", 1e-10),
        ("ForcePositive: 1", "ForcePositive: 0", -0.490392030785),
    ],
)
def test_a_member_overrides_its_set(tmp_path, info, header, expected):
    name = write_set(tmp_path / "toy", info, header)
    assert gluon(name, 0.9, 1.5).item() == pytest.approx(expected, rel=1e-9, abs=0)


def test_a_set_overrides_lhapdfs_configuration(tmp_path, monkeypatch):
    monkeypatch.setenv("LHAPDF_DATA_PATH", str(tmp_path))
    (tmp_path / "lhapdf.conf").write_text("Interpolator: linear")
    write_set(tmp_path / "plain")
    write_set(tmp_path / "own", "Interpolator: log")
    assert gluon("plain") == pytest.approx(LHAPDF["linear"], rel=1e-9)
    assert gluon("own") == pytest.approx(LHAPDF["log"], rel=1e-9)


def test_comments_may_stand_anywhere(tmp_path):
    name, path = write_set(tmp_path / "toy"), tmp_path / "toy/toy_0000.dat"
    text = path.read_text().replace("\n", "\r\n  # Müller, 1 2 3 ---\r\n")
    path.write_bytes(f"{text}\n# the end\n".encode("latin-1"))
    assert gluon(name) == pytest.approx(LHAPDF["logcubic"], rel=1e-9)


def test_a_set_with_a_repeated_knot_and_numbers_that_touch():
    ours = at(load_set("CT14qed_proton"), [1.3e-9, 1e-3, 0.02, 0.3], [10, 1.4, 10, 100])
    up = [22.183287492217854, 0.399410632608214, 0.603126937398638, 0.33614599952267815]
    photon = [0.793412867582516, 0.00076725180961622, 0.00945596670100724, 0.00111893615534219]
    assert ours[2] == pytest.approx(up, rel=1e-9)
    assert ours[22] == pytest.approx(photon, rel=1e-9)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Format: lhagrid1", "Interpolator: loglinear", "Interpolator is 'loglinear'"),
        ("Format: lhagrid1", "ForcePositive: 3", "ForcePositive is '3'"),
        ("\n-0.5\n", "\nnan\n", "finite values, not 14"),
        ("2 3 5", "2 5 3", "rising"),
        ("0.001 0.01", "0.001 0.001", "rising"),
    ],
)
def test_damaged_sets(tmp_path, old, new, message):
    name, path = write_set(tmp_path / "toy"), tmp_path / "toy/toy_0000.dat"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"toy_0000.dat: .*{message}"):
        load_set(name)


def test_the_default_set_without_pythia(monkeypatch):
    monkeypatch.setattr(lhapdf, "_search_path", list)
    with pytest.raises(InputError, match=r"LHAPDF_DATA_PATH. Download it .*\[generate\]"):
        load_set("NNPDF31_nlo_as_0118_luxqed")


def test_a_sets_own_coupling(tmp_path):
    assert load_set(write_set(tmp_path / "a", "AlphaS_MZ: 0.112\nMZ: 91.19")).alpha_s == 0.112
    assert load_set(write_set(tmp_path / "b", "AlphaS_MZ: 0.35\nMZ: 1.41")).alpha_s is None
