"""Tiny tables with both levels side by side, whose results are known in closed form."""

import awkward as ak
import numpy as np
import pytest
from builders import write_tree
from numpy.testing import assert_allclose
from toy_detector import SIDE_BY_SIDE, TRUE_SIDE, changed, measured, side_by_side

import partonic
from partonic import InputError, UnfoldSettings, Variable

METHODS = ("least-squares", "bayes")
# A fifth of what is found is fake, and half of the truth is found.
ROWS = (80, 3.0, 3.0), (20, 3.0, None), (80, None, 3.0)
SKIP = {"invalid": "skip"}


def measure(simulation, config=SIDE_BY_SIDE, truth=TRUE_SIDE, data=None, bins=(2, 4), **options):
    data = measured((100, 3.0)) if data is None else data
    data, simulation = (ak.Array(t) if isinstance(t, dict) else t for t in (data, simulation))
    x = Variable("hadron_pt", list(bins))
    return partonic.measure_spectrum(data, simulation, config, truth, x, **options)


@pytest.mark.parametrize("method", METHODS)
def test_100_measured_with_fakes_and_misses_are_160(method):
    result = measure(side_by_side(*ROWS), settings=UnfoldSettings(method))
    spectrum, response = result.spectrum, result.response
    assert_allclose(spectrum.values, [160])
    assert_allclose([response.efficiency, response.fake_share], [[0.5], [0.2]])
    assert_allclose(spectrum.errors("statistical"), [16])
    # It is 100 (a + c) / (a + b), with independent counts of matches, fakes and misses.
    variance = 80 * 0.6**2 + 20 * 1.6**2 + 80 * 1.0**2
    assert_allclose(spectrum.errors("simulation"), [variance**0.5])
    assert_allclose(spectrum.errors("prior"), [0], atol=1e-9)


def test_a_migration_of_80_to_20_has_the_binomial_covariance():
    table = side_by_side((80, 3.0, 3.0), (20, 5.0, 3.0), (50, 5.0, 5.0))
    result = measure(table, data=measured((80, 3.0), (70, 5.0)), bins=(2, 4, 6))
    assert_allclose(result.response.matrix, [[0.8, 0], [0.2, 1]])
    assert_allclose([result.response.purity, result.response.stability], [[1, 5 / 7], [0.8, 1]])
    one = partonic.fill_histogram(
        ak.Array(measured((1, 3.0))), SIDE_BY_SIDE, Variable("hadron_pt", [2, 4, 6])
    )
    folded = partonic.fold_spectrum(one, result.response)
    assert_allclose(folded.values, [0.8, 0.2])
    assert_allclose(folded.covariance["response_simulation"], 0.0016 * np.array([[1, -1], [-1, 1]]))


@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize("mark", [0.0, -1.0, -999.0, -999.9, np.nan])
def test_the_usual_marks_of_a_missing_level_need_no_setting(mark, skips):
    """With several rows in an event, and a true z that fakes lack."""
    table = side_by_side(*ROWS, mark=mark)
    table["z"] = np.where(table["gtr_pt"] > 0, 0.5, mark)
    table = {k: np.random.default_rng(1).permutation(v) for k, v in table.items()}
    levels = (changed(level, input=SKIP if skips else {}) for level in (SIDE_BY_SIDE, TRUE_SIDE))
    result = measure(table | {"event": np.arange(180) // 3}, *levels)
    assert_allclose(result.spectrum.values, [160])
    assert_allclose(result.response.efficiency, [0.5])


def test_a_mark_in_mev_and_in_cartesian_momenta():
    table, cartesian = side_by_side(*ROWS), {}
    for name in ("ph", "tr", "gph", "gtr"):
        pt, eta, phi = (table[f"{name}_{field}"] for field in ("pt", "eta", "phi"))
        for axis, part in zip("xyz", (np.cos(phi), np.sin(phi), np.sinh(eta)), strict=True):
            cartesian[f"{name}_p{axis}"] = np.where(pt > 0, 1000 * pt * part, -9999.0)
    data = {name: values[:100] for name, values in cartesian.items()}
    levels = (changed(level, input={"units": "MeV"}) for level in (SIDE_BY_SIDE, TRUE_SIDE))
    assert_allclose(measure(cartesian, *levels, data).spectrum.values, [160])


def test_an_absent_object_fails_even_without_cuts():
    open_cuts = {name: {"pt": [0, 15], "isolation": False} for name in ("photon",)}
    objects = open_cuts | {"hadron": {"pt": [0, 15]}}
    levels = (
        changed(
            level,
            objects=objects,
            cuts={"away_side": False},
            targets=dict.fromkeys(["x1", "x2"], False),
        )
        for level in (SIDE_BY_SIDE, TRUE_SIDE)
    )
    result = measure(side_by_side(*ROWS, mark=-999.0), *levels, bins=(0, 4))
    assert_allclose([result.spectrum.values, result.response.efficiency], [[160], [0.5]])


def test_an_absent_object_is_not_shifted():
    shift = {"scale": {"up": {"hadron_pt": "1.5 * tr_pt"}}}
    table = side_by_side((40, 2.5, 3.0), (40, 3.0, 3.0), (80, None, 3.0), mark=-999.0)
    result = measure(table, changed(SIDE_BY_SIDE, variations=shift))
    assert_allclose(result.spectrum.members("scale")["up"], [400])


def test_a_pt_that_carries_a_charge_is_refused():
    with pytest.raises(InputError, match="pT cannot be negative"):
        measure(side_by_side((80, 3.0, 3.0), (80, 3.0, -3.3)))


@pytest.mark.parametrize("row", [(20, 9999.0, 3.0), (20, 3.0, 9999.0)])
def test_skipping_at_one_level_alone_is_refused_and_the_cure_works(row):
    table = side_by_side((80, 3.0, 3.0), row)
    levels = [changed(level, input=SKIP) for level in (SIDE_BY_SIDE, TRUE_SIDE)]
    with pytest.raises(InputError, match="20 pairs lie in events that only the other.*pT of 0"):
        measure(table, *levels)
    cured = (
        changed(level, {"hadron_pt": f"where({name} < 9999, {name}, 0)"})
        for level, name in zip(levels, ("tr_pt", "gtr_pt"), strict=True)
    )
    assert_allclose(measure(table, *cured).spectrum.values, [125 if row[1] > 3 else 80])


def test_an_event_that_both_levels_skip_is_left_out():
    weight = np.r_[np.ones(180), np.full(7, np.nan)]
    levels = (changed(level, input=SKIP) for level in (SIDE_BY_SIDE, TRUE_SIDE))
    result = measure(side_by_side(*ROWS, (7, None, 3.0), weight=weight), *levels)
    assert_allclose(result.spectrum.values, [160])


def flagged():
    """The momenta of a missing level are left over from another row."""
    found, true = (np.repeat(item, [80, 20, 80]) for item in ([1, 1, 0], [1, 0, 1]))
    return side_by_side((180, 3.0, 3.0), found=found, is_true=true)


def test_flags_with_a_data_set_that_sets_the_flag_for_the_data(tmp_path):
    config = changed(SIDE_BY_SIDE, cuts={"found": "found"})
    truth = changed(TRUE_SIDE, cuts={"true": "is_true"})
    with pytest.raises(InputError, match='in a data set.*branches.is_found = "track_pt > 0"'):
        measure(flagged(), config, truth)
    write_tree(tmp_path / "data.root", measured((100, 3.0)))
    (data := tmp_path / "data.toml").write_text(
        '[[samples]]\nfiles = "data.root"\nbranches.found = "tr_pt > 0"'
    )
    assert_allclose(measure(flagged(), config, truth, data).spectrum.values, [160])


def test_a_truth_that_inherits_the_detectors_flag_is_refused():
    config, data = changed(SIDE_BY_SIDE, cuts={"found": "found"}), measured((100, 3.0), found=1)
    truth = {"input": TRUE_SIDE["input"], "cuts": {"true": "is_true"}}
    with pytest.raises(InputError, match="both levels have the cut 'found'.*found = false"):
        measure(flagged(), config, truth, data)
    truth["cuts"]["found"] = False
    assert_allclose(measure(flagged(), config, truth, data).spectrum.values, [160])


def test_a_truth_does_not_inherit_the_training_cuts(caplog):
    table = side_by_side(*ROWS, z=3.0, matched=np.repeat([1, 0], [80, 100]))
    wide = {"x1": False, "x2": False, "z": {"range": [0, 5]}}
    config = changed(SIDE_BY_SIDE, training_cuts={"matched": "matched"}, targets=wide)
    result = measure(table, config, {"input": TRUE_SIDE["input"]}, true_x="z")
    assert_allclose(result.spectrum.values, [160])
    measure(table, config, config | {"input": TRUE_SIDE["input"]}, true_x="z")
    assert "80 true pairs fail [training_cuts]" in caplog.text


def test_a_momentum_that_both_levels_read_is_pointed_out(caplog):
    measure(side_by_side(*ROWS))
    assert not caplog.text
    measure(side_by_side(*ROWS), truth=changed(TRUE_SIDE, {"hadron": "tr"}))
    assert "both levels read the branch 'tr_pt'" in caplog.text


@pytest.mark.parametrize("for_misses", [1.0, 0.0, -999.0])
def test_a_scale_factor_changes_only_what_is_reconstructed(for_misses, caplog):
    weight = np.random.default_rng(1).uniform(1, 3, 180)
    factor = np.repeat([0.8, for_misses], [100, 80])
    table = side_by_side(*ROWS, weight=weight, factor=factor)
    result = measure(table, changed(SIDE_BY_SIDE, {"weight": "weight * factor"}))
    expected = 100 * (weight[:80].sum() + weight[100:].sum()) / (0.8 * weight[:100].sum())
    assert_allclose(result.spectrum.values, [expected])
    assert "The data count 1 each" in caplog.text


def test_a_truth_that_would_lose_the_generators_weight_is_refused():
    table = side_by_side(*ROWS, slice_factor=np.repeat([1.0, 2.0], [100, 80]), factor=0.8)
    config = changed(SIDE_BY_SIDE, {"weight": "slice_factor * factor"})
    with pytest.raises(InputError, match="none at particle level"):
        measure(table, config)
    result = measure(table, config, changed(TRUE_SIDE, {"weight": "slice_factor"}))
    assert_allclose(result.spectrum.values, [100 * 240 / 80])


def test_weights_in_other_units_at_the_two_levels_are_refused():
    table = side_by_side(*ROWS, weight=1.0)
    with pytest.raises(InputError, match="1e\\+03 times as large"):
        measure(table, changed(SIDE_BY_SIDE, {"weight": "1000 * weight"}))


def test_data_keep_their_own_weight_if_they_lack_the_simulations():
    table, config = (
        side_by_side(*ROWS, genWeight=5.0),
        changed(SIDE_BY_SIDE, {"weight": "genWeight"}),
    )
    assert_allclose(measure(table, config).spectrum.values, [160])
    prescaled = measure(table, config, data=measured((100, 3.0), weight=2.0)).spectrum
    assert_allclose([prescaled.values, prescaled.errors("statistical")], [[320], [32]])
    with pytest.raises(InputError, match="(?s)prescaleWeight.*data set"):
        measure(table, config, data=measured((100, 3.0), prescaleWeight=2.0))


def test_data_whose_weights_are_zero_are_refused():
    with pytest.raises(InputError, match="weights"):
        measure(side_by_side(*ROWS, weight=1.0), data=measured((100, 3.0), weight=0.0))


def test_a_cross_section_is_that_of_the_simulation_alone():
    config = changed(SIDE_BY_SIDE, input={"cross_section": 1234.0})
    result = measure(side_by_side(*ROWS), config, luminosity=4.0, luminosity_error=0.05)
    assert result.spectrum.unit == "pb"
    assert_allclose([result.spectrum.values, result.detector_level.values], [[40], [25]])
    assert_allclose(result.spectrum.errors("luminosity"), [2])
    assert_allclose(result.spectrum.errors("statistical"), [4])


def test_slices_count_by_their_cross_sections(tmp_path):
    write_tree(tmp_path / "low.root", side_by_side(*ROWS, mark=-999.0))
    write_tree(tmp_path / "high.root", side_by_side((30, 3.5, 3.5), (10, None, 3.5)))
    (path := tmp_path / "slices.toml").write_text(
        '[[samples]]\nfiles = "low.root"\ncross_section = 180.0\n'
        '[[samples]]\nfiles = "high.root"\ncross_section = 400.0\n'
    )
    assert_allclose(measure(path).spectrum.values, [100 * (160 + 400) / (100 + 300)])
    path.write_text(
        path.read_text().replace("400.0\n", '400.0\nbranches.hadron = "tr"\nbranches.photon = "ph"')
    )
    with pytest.raises(InputError, match="both levels read the same branches"):
        measure(path)


def test_a_generators_variation_changes_both_levels_and_a_detectors_only_one():
    other = np.repeat([1.1, 1.0, 1.5], [80, 20, 80])
    variations = {
        "shower": {"weights": ["other", "weight"], "combine": "envelope"},
        "identification": {"up": "1.25 * weight", "down": "0.8 * weight"},
        "trigger": {"weights": ["other", "weight"], "combine": "envelope", "level": "detector"},
        "rate": {"up": "1.25 * weight", "level": "generator"},
    }
    config = changed(SIDE_BY_SIDE, variations=variations)
    result = measure(side_by_side(*ROWS, weight=1.0, other=other), config)
    members = {name: [*result.spectrum.members(name).values()] for name in variations}
    assert_allclose(members["shower"], [[100 * 208 / 108], [160]])
    assert_allclose(members["identification"], [[128], [200]])
    assert_allclose(members["trigger"], [[100 * 160 / 108], [160]])
    assert_allclose(members["rate"], [[160]])
    assert_allclose(result.spectrum.errors("identification"), [36])
    levels = ["generator", "detector", "detector", "generator"]
    assert result.summary()["levels"] == dict(zip(variations, levels, strict=True))


def test_variations_that_cannot_apply_are_refused():
    table, shift = side_by_side(*ROWS, weight=1.0), {"up": "1.1 * weight"}
    with pytest.raises(InputError, match="only the truth's analysis has the variation 'more'"):
        measure(table, truth=changed(TRUE_SIDE, variations={"more": shift}))
    with pytest.raises(InputError, match="own source 'prior'"):
        measure(table, changed(SIDE_BY_SIDE, variations={"prior": shift}))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weight", [1e-4, 1e3])
def test_an_alternative_sample_counts_by_its_response_and_not_by_its_size(method, weight):
    centres = 2.5, 3.5, 4.5, 5.5
    rows = [(100 - 70 * (a != b), a, b) for a in centres for b in centres if abs(a - b) < 1.5]
    options = {
        "data": measured(*zip((90, 200, 120, 100), centres, strict=True)),
        "bins": (2, 3, 4, 5, 6),
        "settings": UnfoldSettings(method, 2),
    }
    # It has the same migration, and finds half as much.
    missed = [(count, None, true) for count, _, true in rows]
    alternative = ak.Array(side_by_side(*rows, *missed, weight=weight))
    spectrum = measure(side_by_side(*rows), alternative=alternative, **options).spectrum
    assert_allclose(spectrum.members("alternative")["up"], 2 * spectrum.values)
    assert_allclose(spectrum.errors("alternative"), spectrum.values)


def test_a_simulation_without_misses_is_pointed_out():
    [caution] = measure(side_by_side(*ROWS[:2])).review.cautions
    assert "If the file was skimmed" in caution
    assert not measure(side_by_side(*ROWS)).review.cautions


def test_a_generators_weight_that_misses_lack_is_refused():
    table = side_by_side(*ROWS, weight=1.0, other=np.repeat([1.1, np.nan], [100, 80]))
    variations = {"shower": {"weights": ["other", "weight"], "combine": "envelope"}}
    with pytest.raises(InputError, match="not finite"):
        measure(table, changed(SIDE_BY_SIDE, variations=variations))
