"""Each variation's branch, against refits and against predictions on shifted momenta."""

import awkward as ak
import numpy as np
import pytest
from builders import leading_order, particle_list, rhic, toy_pairs

import partonic
from partonic import InputError, Runner
from partonic.reconstruct import sampling, shift_storage, varied_sample

TARGETS = ("x1", "x2", "z")
LINEAR_FACTOR = partonic.Correction(max_degree=1)
PROBE = toy_pairs(200, 9)
JETS = {"kind": "anti-kt", "radius": 0.4}
SCALED = {"up": {"photon_pt": "1.02 * photon_pt"}, "down": {"photon_pt": "0.98 * photon_pt"}}


def predicted(model, table=PROBE, suffix=""):
    pairs = ak.flatten(partonic.predict(ak.Array(table), model))
    return np.array([pairs[name + suffix].to_numpy() for name in TARGETS])


def estimated(model, table):
    """Without the cuts, which a shifted pair may fail."""
    cosine = np.cos(table["hadron_phi"] - table["photon_phi"])
    return model.estimator.predict(ak.Array(table | {"cos_dphi": cosine})).T


def fitted(table, method=LINEAR_FACTOR, **variations):
    return partonic.fit(ak.Array(table), rhic(variations=variations), method=method)


def noisy_pairs(n, seed):
    """With a mean that a linear factor fits. Also by target, how far the truth lies above it."""
    table, noise = toy_pairs(n, seed), np.random.default_rng(seed).normal(0, 0.05, (3, n))
    for (name, value), error in zip(leading_order(table).items(), noise, strict=True):
        table[name] = value * (1 + 0.3 * table["hadron_eta"] + error)
    return table, noise


def as_lists(members):
    return ak.from_regular(ak.Array(np.ascontiguousarray(members.T)))


def assert_mostly_close(found, expected, tolerance):
    assert np.median(np.abs(found / expected - 1), axis=1).max() < tolerance


@pytest.fixture(scope="module")
def refits():
    """A model with four members under every rule, and each member's shift in a real refit."""
    table, noise = noisy_pairs(6000, 3)
    table["weight"][::25] *= -1
    slopes = np.array([[3, 2, 3], [-1, -2, -3], [2, -3, 2], [-1, 1, -1]])
    members = np.array([[1.2], [0.9], [1], [1]]) * (
        1 + slopes @ noise * (1 + 2 * table["hadron_eta"])
    )
    rules = {
        name.replace("-", "_"): {"weights": "weight * ratios", "combine": name}
        for name in ("envelope", "replicas", "hessian", "symmetric-hessian")
    }
    rules["wide"] = rules["hessian"] | {"confidence": 90}
    rules["two"] = {"up": "weight * ratios[0]", "down": "weight * ratios[1]"}
    rules["one"] = {"up": "weight * ratios[0]"}
    model = fitted(table | {"ratios": as_lists(members)}, **rules)
    others = [fitted(table | {"weight": table["weight"] * member}) for member in members]
    return model, np.array([predicted(other) - predicted(model) for other in others])


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("envelope", lambda d: np.abs(d).max(axis=0)),
        ("replicas", lambda d: d.std(axis=0, ddof=1)),
        ("hessian", lambda d: np.hypot(d[0] - d[1], d[2] - d[3]) / 2),
        ("wide", lambda d: np.hypot(d[0] - d[1], d[2] - d[3]) / 2 / 1.645),
        ("symmetric_hessian", lambda d: np.sqrt(np.sum(d**2, axis=0))),
        ("two", lambda d: np.abs(d[0] - d[1]) / 2),
        ("one", lambda d: np.abs(d[0])),
    ],
)
def test_each_rule_combines_the_shifts_of_refits(refits, name, rule):
    model, shifts = refits
    assert_mostly_close(predicted(model, suffix=f"_{name}Err"), rule(shifts), 0.07)


def test_the_summary_lists_the_groups(refits):
    groups = refits[0].summary()["variations"]
    assert len(groups) == 7
    assert groups["replicas"] == {"combine": "replicas", "members": 4}


@pytest.fixture(scope="module")
def replicas():
    """A hundred members, of a sample with mirror symmetry."""
    table, rng = toy_pairs(3000, 4), np.random.default_rng(0)
    noise = rng.normal(0, 0.05, (3, 3000))
    for (name, value), error in zip(leading_order(table).items(), noise, strict=True):
        table[name] = value * (1 + error)
    shapes = [1, table["photon_eta"], table["hadron_eta"], np.log(table["photon_pt"] / 9)]
    trends = np.vstack([noise * shape for shape in shapes])
    return table | {"ratios": as_lists(1 + rng.normal(0, 2, (100, 12)) @ trends)}


PDF = {"weights": "weight * ratios", "combine": "replicas"}


def test_many_members_are_stored_as_few_directions(replicas, monkeypatch):
    model = fitted(replicas, pdf=PDF)
    monkeypatch.setattr(shift_storage, "_leading_directions", lambda values: np.eye(100))
    monkeypatch.setattr(varied_sample, "FEW_MEMBERS", 100)
    whole = fitted(replicas, pdf=PDF)
    stored = [item.estimator.state_.uncertainties["x1"].shifts["pdf"] for item in (model, whole)]
    assert len(stored[0]) <= 12 < len(stored[1]) == 100
    found = predicted(model, suffix="_pdfErr")
    errors = np.abs(found / predicted(whole, suffix="_pdfErr") - 1)
    assert np.quantile(errors, 0.95) < 1e-3
    image = PROBE | {name: -PROBE[name] for name in ("photon_eta", "hadron_eta")}
    np.testing.assert_allclose(predicted(model, image, "_pdfErr")[[1, 0, 2]], found, rtol=1e-9)


def test_a_bounded_sample_depends_neither_on_chunks_nor_on_the_unit(replicas, monkeypatch):
    everything = predicted(fitted(replicas, pdf=PDF), suffix="_pdfErr")
    monkeypatch.setattr(varied_sample, "MAX_CHANGES", 150_000)
    monkeypatch.setattr(varied_sample, "LEAST_PAIRS", 1)
    analysis = rhic(variations={"pdf": PDF, "energy": SCALED})
    tiny = replicas | {"weight": replicas["weight"] * 1e-45}
    whole = partonic.fit(ak.Array(replicas), analysis, method=LINEAR_FACTOR)
    runner = Runner(workers=1, chunk_size=400)
    chunked = partonic.fit(ak.Array(tiny), analysis, method=LINEAR_FACTOR, runner=runner)
    for suffix in ("_energyErr", "_pdfErr"):
        found = predicted(chunked, suffix=suffix)
        np.testing.assert_allclose(found, predicted(whole, suffix=suffix), rtol=1e-5)
    assert not np.allclose(found, everything, rtol=1e-3, atol=0)
    assert_mostly_close(found, everything, 0.25)


def test_pairs_that_weigh_nothing_count_in_a_member():
    table, _ = noisy_pairs(4000, 5)
    extra = np.arange(4000) % 20 == 0
    for name in TARGETS:
        table[name] = table[name] * np.where(extra, 1.3, 1)
    nominal = table | {"other": table["weight"], "weight": table["weight"] * ~extra}
    model = fitted(nominal, more={"up": "other"})
    assert model.training.pairs == 3800
    shift = np.abs(predicted(fitted(table)) - predicted(model))
    assert_mostly_close(predicted(model, suffix="_moreErr"), shift, 0.25)


def test_a_member_without_weight_is_undefined(caplog):
    model = fitted(toy_pairs(300, 1), none={"up": "0 * weight"}, same={"up": "2 * weight"})
    assert "'none' is undefined" in caplog.text
    assert np.isnan(predicted(model, suffix="_noneErr")).all()
    assert predicted(model, suffix="_sameErr").max() < 1e-12


def test_held_out_events_shift_nothing():
    table, noise = noisy_pairs(1000, 6)
    table["other"] = table["weight"] * (1 + 3 * noise.sum(axis=0))
    analysis = rhic(variations={"more": {"up": "other"}})
    model = partonic.fit(ak.Array(table), analysis, method=LINEAR_FACTOR, holdout=0.5)
    columns = np.transpose([table[name] for name in ("photon_pt", *TARGETS)])
    keys = sampling.event_keys(columns, columns[:, 1:], np.arange(1000))
    trains = ~sampling.is_held_out(keys, 0.5)
    alone = partonic.fit(ak.Array(table)[trains], analysis, method=LINEAR_FACTOR)
    np.testing.assert_allclose(*(predicted(item, suffix="_moreErr") for item in (model, alone)))


@pytest.mark.parametrize("method", [LINEAR_FACTOR, "azimuthal", "linear"], ids=str)
def test_shifted_momenta_change_each_pair_as_stated(replicas, method):
    """The shift of η tells the beams apart, and no observable gives the sign of that of φ."""
    shifts = {
        "energy": SCALED,
        "tilt": {"up": {"photon_eta": "photon_eta + 0.01"}},
        "turn": {"up": {"hadron_phi": "hadron_phi + 0.01"}},
        "lopsided": SCALED | {"down": {"photon_pt": "0.95 * photon_pt"}, "combine": "envelope"},
    }
    model = fitted(replicas, method, **shifts)

    def change(name, factor=1.0, step=0.0):
        moved = PROBE | {name: factor * PROBE[name] + step}
        return estimated(model, moved) - estimated(model, PROBE)

    up, down, far_down = (change("photon_pt", factor) for factor in (1.02, 0.98, 0.95))
    assert_mostly_close(predicted(model, suffix="_energyErr"), np.abs(up - down) / 2, 0.02)
    largest = np.maximum(np.abs(up), np.abs(far_down))
    assert_mostly_close(predicted(model, suffix="_lopsidedErr"), largest, 0.02)
    tilt = np.abs(change("photon_eta", step=0.01))
    assert_mostly_close(predicted(model, suffix="_tiltErr")[:2], tilt[:2], 0.02)
    if method == "azimuthal":
        turn = np.abs(change("hadron_phi", step=0.01))
        assert_mostly_close(predicted(model, suffix="_turnErr"), turn, 0.1)


def test_a_shift_of_momenta_and_weights_is_that_of_a_refit():
    table, noise = noisy_pairs(6000, 7)
    table["other"] = table["weight"] * (1 + 3 * noise.sum(axis=0))
    model = fitted(table, both={"up": {"photon_pt": "0.98 * photon_pt", "weight": "other"}})
    refit = fitted(table | {"photon_pt": 0.98 * table["photon_pt"], "weight": table["other"]})
    shift = np.abs(predicted(refit) - predicted(model))
    assert_mostly_close(predicted(model, suffix="_bothErr"), shift, 0.07)


def test_the_singular_region_has_its_own_shifts():
    """There the truth follows the stand-in, which no polynomial in the momenta does."""
    table = toy_pairs(6000, 8)
    is_singular = np.cos(table["hadron_phi"] - table["photon_phi"]) <= -0.9
    shoulder = 0.2 * np.tanh(8 * np.log(table["hadron_pt"] / table["photon_pt"]))
    for name in TARGETS:
        table[name] = table[name] * (1 + is_singular * shoulder)
    table["weight"][::20] *= -1
    model = fitted(table, partonic.Correction(max_degree=2), energy=SCALED)
    assert model.estimator.state_.has_sides
    up, down = (
        estimated(model, PROBE | {"photon_pt": factor * PROBE["photon_pt"]})
        for factor in (1.02, 0.98)
    )
    missed = (predicted(model, suffix="_energyErr") - np.abs(up - down) / 2) / predicted(model)
    assert np.sqrt(np.mean(missed**2)) < 0.05 * 0.02


def test_a_shift_that_the_observables_do_not_show_is_warned_of(caplog):
    table = toy_pairs(2000, 1)
    table["smeared"] = table["photon_pt"] * np.random.default_rng(0).normal(1, 0.02, 2000)
    model = fitted(table, "leading-order", smear={"up": {"photon_pt": "smeared"}}, energy=SCALED)
    assert "'smear' does not change the predictions as a smooth function" in caplog.text
    assert "'energy'" not in caplog.text
    mean_size = 0.02 * np.sqrt(2 / np.pi)
    assert_mostly_close(predicted(model, suffix="_smearErr"), mean_size * predicted(model), 0.05)


def test_a_target_of_both_signs_has_absolute_shifts():
    table = toy_pairs(500, 1)
    rapidity = {"range": [-1, 1], "formulas": {"leading-order": "(photon_eta + hadron_eta) / 2"}}
    analysis = rhic(variations={"tilt": {"up": {"photon_eta": "photon_eta + 0.01"}}})
    analysis["targets"] = {"boost": rapidity}
    events = ak.Array(table | {"boost": table["photon_eta"]})
    model = partonic.fit(events, analysis, method="leading-order")
    found = ak.flatten(partonic.predict(ak.Array(PROBE), model).boost_tiltErr)
    np.testing.assert_allclose(found, 0.005, rtol=1e-5)


def test_clustered_jets_are_followed_when_their_order_changes():
    """The shift makes the jet at φ = 3 the harder one, and moves some pairs out of the cuts."""
    pts = np.random.default_rng(0).uniform(8, 10, 200)
    events = [[(pt, 0.1, 0.0, 22), (6.0, 0.0, 3.0, 211), (6.3, 0.0, 1.0, 321)] for pt in pts]
    analysis = {
        "beams": {"sqrt_s": 500},
        "objects": {
            "photon": {"pdg_ids": [22], "pt": [5, 15]},
            "jet": {"pdg_ids": [211, 321], "jets": JETS, "pt": [5, 6.5]},
        },
        "cuts": {"away": "delta_phi(photon_phi, jet_phi) > 2"},
        "observables": {"photon_pt": {"range": [5, 15]}, "jet_pt": {"range": [5, 15]}},
        "targets": {"z": {"range": [0, 1], "formulas": {"leading-order": "jet_pt / photon_pt"}}},
        "variations": {
            "pions": {"up": {"Particle_pt": "where(Particle_pdgId == 211, 1.1, 1) * Particle_pt"}}
        },
    }
    table = ak.Array(particle_list(events, z=np.full(200, 0.5)))
    found = partonic.predict(table, partonic.fit(table, analysis, method="leading-order"))
    np.testing.assert_allclose(ak.flatten(found.z_pionsErr), 0.6 / pts, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "targets", "other"),
    [("model", {}, "alternative models"), ("pdf", {"z_pdfErr": {"range": [0, 1]}}, "the target")],
)
def test_a_name_that_another_branch_has_is_refused(name, targets, other):
    analysis = rhic(variations={name: {"up": "2 * weight"}}, targets=targets)
    with pytest.raises(InputError, match=rf"Pair_\w+_{name}Err, which is that of {other}"):
        partonic.fit(ak.Array(PROBE), analysis)


def test_a_model_from_a_grid_says_that_it_has_no_shifts(tmp_path, caplog):
    analysis = rhic(variations={"energy": SCALED})
    partonic.fill_grid(ak.Array(PROBE), analysis, tmp_path / "grid.root")
    model = partonic.fit(tmp_path / "grid.root", analysis, method="linear")
    assert "no branches for its variations (energy)" in caplog.text
    assert model.summary()["variations"] == {}
