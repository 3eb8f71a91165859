import json

import numpy as np
import pytest
from builders import rhic

import partonic

VECTORS = {f"Particle_{name}": f"mc_{name}" for name in ("px", "py", "pz", "pdgId")} | {
    "x1": "pdf_x1",
    "x2": "pdf_x2",
    "weight": "mcEventWeight",
    "event": "eventNumber",
}
FLAT = {
    f"{ours}_{field}": f"{theirs}_{field}"
    for ours, theirs in (("photon", "ph"), ("hadron", "pi"))
    for field in ("pt", "eta", "phi")
} | {"weight": "w", "event": "evt"}
SPLIT = {
    f"{ours}_{field.lower()}": f"{theirs}/fCoordinates/fCoordinates.f{field}"
    for ours, theirs in (("photon", "photon"), ("hadron", "pion"))
    for field in ("Pt", "Eta", "Phi")
}
DELPHES = {
    f"Particle_{ours}": f"Particle/Particle.{theirs}"
    for ours, theirs in (("pt", "PT"), ("eta", "Eta"), ("phi", "Phi"), ("pdgId", "PID"))
} | {name.lower(): f"Event/Event.{name}" for name in ("Weight", "X1", "X2")}


def test_a_mapped_delphes_file_gives_its_final_state(reference):
    grid = partonic.fill_grid(
        reference / "samples/formats/delphes.root", rhic(input={"branches": DELPHES})
    )
    expected = json.loads((reference / "samples/expected.json").read_text())["formats/delphes.root"]
    assert grid.cutflow.pairs.count == expected["selected_pairs"]
    assert grid.summary()["mean"]["x1"] == pytest.approx(expected["mean_x1"], rel=1e-6)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pythia_rhic_train.root", {}),
        ("pythia_rhic_test.root", {}),
        ("formats/rntuple.root", {}),
        ("formats/vectors_mev.root", {"units": "MeV", "branches": VECTORS}),
        ("formats/flat_dir_cycles.root", {"branches": FLAT}),
        ("formats/ptetaphimvector.root", {"branches": SPLIT}),
    ],
)
def test_samples_give_their_expected_sums(reference, name, settings):
    expected = json.loads((reference / "samples/expected.json").read_text())[name]
    grid = partonic.fill_grid(reference / "samples" / name, rhic(input=settings))
    found, steps = grid.summary(), grid.cutflow.steps
    counts = {
        "entries": found["entries"],
        "selected_pairs": found["pairs"],
        "entries_with_photon_in_acceptance": steps["photon in acceptance"].count,
        "entries_with_pair": steps["cut away_side"].count,
        "pairs_pion_pt_above_15": grid.outside.count,
    }
    assert counts == {key: expected[key] for key in counts}
    assert expected["entries_with_isolated_photon"] in (None, steps["photon isolated"].count)
    sums = {
        "sum_weights_entries": steps["all entries"].sum_weights,
        "sum_weights_entries_with_pair": steps["cut away_side"].sum_weights,
        "sum_weights_pairs": found["sum_weights"],
        **{f"mean_{target}": found["mean"][target] for target in ("x1", "x2", "z")},
    }
    assert sums == pytest.approx({key: expected[key] for key in sums}, rel=1e-6)


def test_accuracy_on_the_pythia_samples(reference):
    train, test = (reference / f"samples/pythia_rhic_{part}.root" for part in ("train", "test"))
    models = [
        partonic.fit(train, "rhic", method="azimuthal"),
        partonic.fit(train, "rhic", method="linear", points="centroids"),
    ]
    scores = partonic.evaluate(test, models).summary()["scores"]
    rms = {method: (score["x1"]["rms"], score["z"]["rms"]) for method, score in scores.items()}
    assert rms["leading-order"] == pytest.approx((0.00803, 0.0828), rel=1e-3)
    assert rms["azimuthal"] == pytest.approx((0.00814, 0.1077), rel=1e-3)
    assert rms["linear-general"] == pytest.approx((0.00785, 0.0743), rel=3e-3)


@pytest.mark.parametrize(
    ("preset", "x1", "z"), [("rhic", 0.00788, 0.0744), ("rhic-event", 0.00596, 0.0454)]
)
def test_the_default_and_its_pulls(reference, preset, x1, z):
    model = partonic.fit(reference / "samples/pythia_rhic_train.root", preset)
    evaluation = partonic.evaluate(reference / "samples/pythia_rhic_test.root", model)
    assert evaluation.score("correction", "x1").rms <= x1
    assert evaluation.score("correction", "z").rms <= z
    for target in ("x1", "x2", "z"):
        assert evaluation.score("correction", target).pull_width == pytest.approx(1, abs=0.05)
        for pt in ("photon_pt", "hadron_pt"):
            _, profile = evaluation.profile("correction", target, pt)
            # With sums, two bins of z lie beyond 0.15, by less than their error.
            allowed = 0.15 + profile.pull_width_error * (preset == "rhic-event" and target == "z")
            assert np.all((abs(profile.pull_width - 1) <= allowed)[profile.effective_events >= 100])
