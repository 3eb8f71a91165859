import os
from dataclasses import replace

import numpy as np
import pytest
import written_sets

from partonic import InputError
from partonic.analysis.schema import Generator
from partonic.sets import writing
from partonic.sets.ensemble import load_ensemble
from partonic.sets.fragmentation import fragmentation_set
from partonic.sets.writing import write_set


@pytest.fixture
def parent(toys):
    info = {"SetIndex": 7, "Authors": "Others", "Interpolator": "log", "ForcePositive": 1}
    info |= {"AlphaS_Type": "ipol", "AlphaS_Qs": [1.0, 9.0, 100.0], "AlphaS_Vals": [0.4, 0.2, 0.1]}
    name = toys.write(toys.members("hessian", 6), ErrorType="replicas", Particle=2212, **info)
    settings = Generator(fragmentation=name, fragmentation_hadrons=[211])
    return fragmentation_set(settings, (111,), nlo=True, errors="hessian@90")[0]


def test_a_written_set_says_what_it_is(parent, tmp_path):
    write_set(tmp_path / "new", parent, 'Two\nlines: "π" # 1')
    again = load_ensemble(str(tmp_path / "new"))
    assert again.group("set") == parent.group("set")
    both = zip((parent.central, *parent.members), (again.central, *again.members), strict=True)
    for old, new in both:
        assert (new.digest, new.floor) == (old.digest, 0)
        np.testing.assert_allclose(new.log_x, old.log_x, atol=1e-12)
    assert [item.header["PdfType"] for item in (again.central, again.members[0])] == [
        "central",
        "error",
    ]
    expected = {"NumMembers": 7, "ErrorType": "hessian", "ErrorConfLevel": 90, "Particle": 211}
    expected |= {"SetDesc": 'Two lines: "π" # 1', "AlphaS_Vals": [0.4, 0.2, 0.1]}
    assert {key: again.info[key] for key in expected} == expected
    assert not {"SetIndex", "Authors"} & set(again.info)


def test_thresholds_and_sums_of_hadrons_survive(tmp_path):
    hadrons = (-321, -211, 211, 321)
    built_in, _ = fragmentation_set(Generator(), hadrons, nlo=True)
    write_set(tmp_path / "new", built_in, "")
    settings = Generator(fragmentation=str(tmp_path / "new"))
    again, described = fragmentation_set(settings, hadrons, nlo=True)
    assert described == hadrons
    points = np.linspace(0.06, 0.9, 9), [2.0, 2.97, 2.98, 9.46, 9.47, 50.0]
    np.testing.assert_allclose(again.central.table(*points), built_in.central.table(*points), 1e-8)


def test_a_set_is_replaced_whole_and_only_by_force(parent, tmp_path):
    folder = tmp_path / "new"
    write_set(folder, parent, "")
    smaller = replace(parent, members=parent.members[:2])
    with pytest.raises(InputError, match="already exists"):
        write_set(folder, smaller, "")
    assert write_set(folder, smaller, "", force=True) == sorted(folder.iterdir())
    broken = replace(parent, central=replace(parent.central, values=parent.central.values * np.nan))
    with pytest.raises(InputError, match="not finite"):
        write_set(tmp_path / "broken", broken, "")
    assert not (tmp_path / "broken").exists()


@pytest.mark.parametrize("combine", ["hessian", "symmetric-hessian", "replicas"])
def test_lhapdf_gives_our_values_and_bands(parent, tmp_path, combine):
    if not (python := os.environ.get("PARTONIC_LHAPDF_PYTHON")):
        pytest.skip("PARTONIC_LHAPDF_PYTHON is not set")
    ensemble = replace(parent, combine=combine, confidence=None if combine == "replicas" else 90)
    found = written_sets.differences(python, ensemble, tmp_path / "new")
    assert found["values"] < 1e-9
    assert found["bands"] < 1e-7


def test_numbers_are_written_as_python_would():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 4)) * 10.0 ** rng.integers(-40, 9, (300, 4))
    rows[:2] = [0, 1, 1e-5, 1000], [9.9999999996, 9.9999999949, -0.099999999999, 1e-99]
    expected = "".join(" ".join(f"{value: .9e}" for value in row) + "\n" for row in rows)
    assert writing._rows_text(rows) == expected
