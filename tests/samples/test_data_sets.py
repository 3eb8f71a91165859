import numpy as np
import pytest
from builders import rhic, toy_pairs, write_tree
from event_files import total

import partonic
from partonic import InputError

SLICES = """
[[samples]]
files = "soft/*.root"
cross_section = 1000.0

[[samples]]
name = "hard"
files = ["hard.root"]
cross_section = 5.0
units = "MeV"
branches.weight = "w"
"""


@pytest.fixture
def slices(tmp_path):
    """Every row of these tables is a pair."""
    (tmp_path / "soft").mkdir()
    tables = [toy_pairs(size, seed) for seed, size in enumerate([300, 50, 200])]
    for index in (0, 1):
        write_tree(tmp_path / f"soft/{index}.root", tables[index])
    hard = {key: own * (1000 if key.endswith("_pt") else 1) for key, own in tables[2].items()}
    hard["w"] = hard.pop("weight")
    write_tree(tmp_path / "hard.root", hard)
    (tmp_path / "slices.toml").write_text(SLICES)
    soft = np.concatenate([tables[0]["weight"], tables[1]["weight"]])
    weights = np.concatenate([1000 * soft / soft.sum(), 5 * hard["w"] / hard["w"].sum()])
    return tmp_path / "slices.toml", weights


def test_files_of_a_sample_pool_and_samples_add(slices):
    path, weights = slices
    np.testing.assert_allclose(partonic.select(path, "rhic").weight, weights)
    assert total(path, "rhic") == pytest.approx((1005, np.sqrt(weights @ weights)))


def test_the_table_of_samples_has_their_shares(slices, tmp_path):
    partonic.fill_grid(slices[0], "rhic", tmp_path / "grid.root")
    soft, hard = partonic.load_grid(tmp_path / "grid.root").summary()["samples"]
    assert (soft["name"], soft["files"], soft["entries"]) == ("soft/*.root", 2, 350)
    assert (hard["name"], hard["files"], hard["entries"]) == ("hard", 1, 200)
    assert (soft["share"], hard["share"]) == pytest.approx((1000 / 1005, 5 / 1005))


def test_grids_of_different_samples_add_and_those_of_one_pool(slices, tmp_path):
    soft = rhic(input={"cross_section": 1000.0})
    hard = rhic(input={"cross_section": 5.0, "units": "MeV", "branches": {"weight": "w"}})
    inputs = [("soft/0.root", soft), ("soft/1.root", soft), ("hard.root", hard)]
    grids = [tmp_path / f"grid_{index}.root" for index in range(3)]
    for (name, config), grid in zip(inputs, grids, strict=True):
        partonic.fill_grid(tmp_path / name, config, grid)
    together = partonic.fill_grid(slices[0], "rhic").cross_section
    added = partonic.fill_grid(grids, "rhic").cross_section
    np.testing.assert_allclose(added.values(), together.values())
    np.testing.assert_allclose(added.variances(), together.variances())


def test_a_factor_applies_after_the_cross_section(slices, tmp_path):
    config = rhic(input={"cross_section": 1000.0, "branches": {"weight": "weight * 0.9"}})
    assert total(tmp_path / "soft/*.root", config)[0] == pytest.approx(900)


def test_a_skim_is_scaled_by_the_sum_before_it(slices, tmp_path):
    stored = total(tmp_path / "soft/*.root", "rhic")[0]
    config = rhic(input={"cross_section": 1000.0, "sum_of_weights": 4 * stored})
    assert total(tmp_path / "soft/*.root", config)[0] == pytest.approx(250)


def test_no_output_replaces_the_data_set(slices):
    with pytest.raises(InputError, match="input"):
        partonic.fill_grid(slices[0], "rhic", slices[0], force=True)
    assert slices[0].read_text() == SLICES


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('extends = "rhic"', "lists no samples"),
        ("[[samples]]\ncross_section = 1.0", "files must be"),
        ('[[samples]]\nfiles = "absent/*.root"', "sample 1"),
        ('[[samples]]\nfiles = "hard.root"\ncrosssection = 1.0', "cross_section"),
        ('[[samples]]\nfiles = "hard.root"\ncross_section = -1.0', "cross_section"),
        ('[[samples]]\nfiles = "slices.toml"', "no file of events"),
        ('[[samples]]\nfiles = "soft/*.root"\n[[samples]]\nfiles = "soft/0.root"', "twice"),
    ],
)
def test_a_faulty_data_set_is_refused(slices, tmp_path, text, cause):
    (tmp_path / "faulty.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        total(tmp_path / "faulty.toml", "rhic")
