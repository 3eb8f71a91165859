"""The output of `sample` as an input of `plot`."""

import json
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic, write_tree
from toy_detector import toy_events

import partonic
from partonic import InputError, Variable
from partonic.events.layout import Normalisation
from partonic.generative.reading import Reading
from partonic.generative.space import Space

STORED = Path(__file__).parents[1] / "stored"


def columns_of(path):
    with uproot.open(path) as file:
        return file["events"].arrays(library="np")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("drawn") / "plain.root"
    partonic.write_sample(STORED / "generative_v1_flow.json", path, events=500)
    return path


@pytest.fixture(scope="module")
def selected(plain):
    """As if the stored flow had learned one observable of rhic, from a sample in pb."""
    model = partonic.load_generative(STORED / "generative_v1_flow.json")
    in_pb = Normalisation(kind="given", rule="scaled", size=1, unit="pb")
    origin = model.provenance.inputs[0].model_copy(update={"normalisation": in_pb})
    reading = Reading(analysis=partonic.load_analysis("rhic"), selects=True, added=(), objects={})
    changes = {
        "reading": reading,
        "provenance": model.provenance.model_copy(update={"inputs": (origin,)}),
        "ensemble": model.ensemble.model_copy(update={"space": Space(columns=("cos_dphi",))}),
    }
    path = plain.with_name("selected.root")
    partonic.write_sample(model.model_copy(update=changes), path, events=500)
    return path


def test_plain_columns_need_no_analysis_and_no_bins(plain):
    made = partonic.spectrum_figure(plain, x="a_px")
    spectrum, drawn = made.spectra[""], columns_of(plain)["a_px"]
    counts, _ = np.histogram(drawn, spectrum.edges)
    assert counts.sum() >= 498
    np.testing.assert_allclose(spectrum.values, counts * 600 / 500)
    assert spectrum.unit == "pairs"
    assert not made.figure.axes[0].get_title("right")


def test_a_sample_without_azimuths_stands_beside_an_ntuple(selected, toy_file):
    config = rhic(input={"cross_section": 5.0}, cuts={"further": "cos_dphi > -50"})
    edges = [-100, -1, 0, 100]
    made = partonic.spectrum_figure([toy_file, selected], config, Variable("cos_dphi", edges))
    drawn = columns_of(selected)["cos_dphi"]
    counts, _ = np.histogram(drawn[drawn > -50], edges)
    np.testing.assert_allclose(made.spectra["selected"].values, counts * 600 / 500)
    assert made.figure.axes[0].get_ylabel().endswith("[pb]")

    tighter = rhic(cuts={"further": f"cos_dphi > {np.median(drawn)}"})
    total = partonic.fill_histogram(selected, tighter, "cos_dphi").total()
    assert total.values == pytest.approx(300)
    assert len(partonic.fill_histogram(selected, None, "cos_dphi").values) == 6


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("lhc", "other beams"),
        (rhic(objects={"photon": {"pt": [4, 15]}}), "narrower range of the photon's pt"),
        (rhic(objects={"photon": {"pt": [6, 15]}}), "has no photon_pt, which the photon's range"),
        (rhic(objects={"photon": {"isolation": False}}), "another definition of the photon"),
        (rhic(constants={"min_delta_phi": 1.5}), "its own cut away_side"),
        (rhic(cuts={"up": "photon_phi > 0"}), "has no photon_phi, which the cut up needs"),
    ],
)
def test_a_selection_that_the_rows_cannot_have_is_refused(selected, config, message):
    with pytest.raises(InputError, match=message):
        partonic.fill_histogram(selected, config, "cos_dphi")


def test_what_a_sample_cannot_give_is_refused(plain, selected):
    with pytest.raises(InputError, match="has no z"):
        partonic.fill_histogram(selected, None, "z")
    with pytest.raises(InputError, match="not their triggers"):
        partonic.fill_histogram(selected, None, "cos_dphi", per_trigger=True)
    with pytest.raises(InputError, match="cannot be pooled"):
        partonic.fill_histogram([plain, selected], None, "a_px")


def test_a_record_of_the_first_format_opens_and_a_merged_file_does_not(plain, tmp_path):
    with uproot.open(plain) as file:
        record = json.loads(str(file["partonic_sample"]))
    twice = {name: np.tile(values, 2) for name, values in columns_of(plain).items()}

    def total(record):
        path = write_tree(tmp_path / "rows.root", twice)
        with uproot.update(path) as file:
            file["partonic_sample"] = json.dumps(record)
        return partonic.fill_histogram(path, None, "a_px").total().values

    assert total({key: record[key] for key in ("provenance", "seed", "model")}) == pytest.approx(
        1200
    )
    with pytest.raises(InputError, match="count their weight twice"):
        total(record)


def test_the_draws_of_a_measured_event_are_one_event(tmp_path):
    given = json.loads((STORED / "draws.json").read_text())["generative_v1_gan.json"]["given"]
    data, path = ak.Array(given)[[0] * 3], tmp_path / "unfolded.root"
    data = ak.with_field(ak.with_field(data, [1.0, 2.0, 4.0], "weight"), [7, 7, 8], "event")
    model = STORED / "generative_v1_gan.json"
    partonic.write_sample(model, path, data, draws=600, allow_failed=True)
    rows = columns_of(path)
    e, *momentum = (rows[f"a_{field}"] + rows[f"b_{field}"] for field in ("e", "px", "py", "pz"))
    mass = np.sqrt(e**2 - sum(component**2 for component in momentum))
    edges = np.quantile(mass, [0.1, 0.4, 0.9])
    runner = partonic.Runner(chunk_size=250)
    spectrum = partonic.fill_histogram(path, None, Variable("R_mass", edges), runner=runner)
    sums = np.histogram2d(np.arange(1800), mass, [[0, 1200, 1800], edges], weights=rows["weight"])[
        0
    ]
    np.testing.assert_allclose(spectrum.values, sums.sum(0))
    np.testing.assert_allclose(spectrum.covariance["statistical"], sums.T @ sums)
    assert spectrum.total().errors() == pytest.approx(5)
    assert spectrum.unit == ""


def test_the_prior_of_an_unfolding_is_a_source_of_the_covariance(tmp_path):
    path, edges = tmp_path / "unfolded.root", [2.0, 3.0, 5.0, 9.0]
    model, data = STORED / "generative_v3_unfolding.json", toy_events(2000, 1, 0.3, 0.25)
    partonic.write_sample(model, path, data, draws=2, allow_failed=True)
    spectrum, rows = (
        partonic.fill_histogram(path, None, Variable("hadron_pt", edges)),
        columns_of(path),
    )
    central, varied = (
        np.histogram(rows["hadron_pt"], edges, weights=rows[name])[0]
        for name in ("weight", "weight_prior_up")
    )
    assert np.abs(varied / central - 1).max() > 0.02
    np.testing.assert_allclose(spectrum.values, central)
    expected = np.outer(varied - central, varied - central)
    np.testing.assert_allclose(spectrum.covariance["prior"], expected, rtol=1e-6)
