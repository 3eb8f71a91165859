import json
import shutil

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import rhic, rows, write_tree
from typer.testing import CliRunner

import partonic
from partonic import Generated, InputError
from partonic.cli.main import app


def read(path):
    with uproot.open(path) as file:
        return file["events"].arrays()


def total(inputs, config="rhic"):
    return partonic.fill_grid(inputs, config).cutflow.pairs


@pytest.fixture(scope="module")
def nlo(tmp_path_factory):
    path = tmp_path_factory.mktemp("nlo") / "nlo.root"
    return path, partonic.generate_events("nlo+qed", "rhic", path, points=45_000, seed=3)


@pytest.fixture(scope="module")
def lo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lo")
    return {
        folder / f"{seed}.root": partonic.generate_events(
            "lo", "rhic", folder / f"{seed}.root", points=points, seed=seed
        )
        for seed, points in ((1, 1000), (2, 3000), (3, 500))
    }


def test_a_file_holds_signed_rows_in_events(nlo):
    path, sample = nlo
    events = read(path)
    assert set(events.part.tolist()) == set(range(6))
    assert ak.mean(events.weight[events.part == 3] > 0) > 0.99  # a PDF can dip below zero
    assert ak.sum(events.weight[events.part == 4]) < 0
    assert np.all(np.diff(events.event) >= 0)
    for name in ("x1", "x2", "z"):
        assert 0 < ak.min(events[name]) < ak.max(events[name]) < 1
    by_event = np.bincount(events.event.to_numpy(), events.weight.to_numpy(), sample.points)
    assert sample.cross_section == pytest.approx(by_event.sum())
    assert sample.cross_section_error == pytest.approx(by_event.std() * np.sqrt(sample.points))
    assert (
        ak.sum(events.weight_scale_half) > sample.cross_section > ak.sum(events.weight_scale_double)
    )
    with uproot.open(path) as file:
        record = json.loads(str(file["partonic_generator"]))
    assert (record["run"]["seed"], record["run"]["points"]) == (3, 45_000)
    assert record["analysis"]["generator"]["fragmentation"] == "KKP"


def test_workers_change_nothing_and_a_source_equals_its_file(nlo, tmp_path):
    runner = partonic.Runner(workers=1, chunk_size=77)
    again = tmp_path / "again.root"
    partonic.generate_events("nlo+qed", "rhic", again, points=45_000, seed=3, runner=runner)
    assert ak.array_equal(read(again), read(nlo[0]))
    streamed = total(Generated("nlo+qed", 45_000, seed=3))
    assert dict(streamed) == pytest.approx(dict(total(again)))


def test_the_default_reconstructor_learns_from_nlo_events(nlo):
    model = partonic.fit(Generated("nlo", 200_000, seed=4), "rhic")
    evaluation = partonic.evaluate(nlo[0], model)
    assert evaluation.sample == "independent"
    for target in ("x1", "z"):
        ours, formulas = (
            evaluation.score(name, target) for name in ("correction", "leading-order")
        )
        assert ours.rms < 0.9 * formulas.rms
        assert abs(ours.bias) < 4 * ours.bias_error


def test_runs_pool_by_their_points(lo, tmp_path):
    expected = sum(run.cross_section * run.points for run in lo.values()) / 4500
    together = total(list(lo))
    assert together.sum_weights == pytest.approx(expected)
    first, second, third = (partonic.fill_grid(path, "rhic") for path in lo)
    partonic.save_grid(first + second, tmp_path / "two.root")
    added = partonic.load_grid(tmp_path / "two.root") + third
    assert dict(added.cutflow.pairs) == pytest.approx(dict(together))
    assert added.view("z").sum(flow=True).variance == pytest.approx(together.variance)
    assert added.cross_section.sum().value == pytest.approx(expected)
    assert "pooled over 3 lo run(s) of 4,500 points" in added.provenance.normalisation


def test_runs_that_cannot_be_pooled(lo, nlo, tmp_path):
    first = next(iter(lo))
    weights = dict.fromkeys(("weight", "weight_scale_half", "weight_scale_double"), 1.0)
    partonic.generate_events(
        "lo", rhic(generator={"scale": 9}), tmp_path / "9.root", points=9, seed=9
    )
    for other, message in (
        (Generated("lo", 50, seed=1), "share the seed 1"),
        (nlo[0], "another order"),
        (tmp_path / "9.root", "other settings"),
        (write_tree(tmp_path / "plain.root", rows(1, **weights)), "is not normalised as"),
    ):
        with pytest.raises(InputError, match=message):
            total([first, other])


def test_a_merged_file_is_refused(lo, tmp_path):
    path = shutil.copy(next(iter(lo)), tmp_path / "merged.root")
    events = ak.concatenate([read(path)] * 2)
    with uproot.update(path) as file:
        file.mktree("events", {name: events[name] for name in events.fields})
    with pytest.raises(InputError, match="normalisation is lost"):
        total(path)


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (rhic(objects={"photon": {"pt": [4, 15]}}), r"photon pt in \[5, 15\] only"),
        (rhic(objects={"hadron": {"eta": [-0.35, 0.5]}}), "hadron eta"),
        (rhic(constants={"min_delta_phi": 1.5}), "min_delta_phi = 2"),
        (rhic(cuts={"away_side": False}), "cut away_side"),
        (rhic(beams={"sqrt_s": 510}), "beams are p p at 500 GeV"),
        (rhic(beams={"particles": ["p", "pbar"]}), "beams"),
        (rhic(objects={"photon": {"isolation": {"epsilon": 0.5}}}), "isolation"),
        (rhic(objects={"photon": {"isolation": False}}), "isolation"),
        (rhic(objects={"hadron": {"pdg_ids": [211]}}), "sum over the pdg_ids"),
        (rhic(objects={"hadron": {"take": "leading"}}), "every hadron"),
        (rhic(input={"units": "MeV"}), "is in GeV"),
        ("isolated-photon", "have a hadron"),
    ],
)
def test_an_analysis_that_the_file_cannot_serve(nlo, analysis, message):
    with pytest.raises(InputError, match=f"nlo.root: .*{message}"):
        total(nlo[0], analysis)


def test_a_tighter_analysis_is_served(nlo, lo):
    tighter = rhic(
        objects={"photon": {"pt": [7, 12]}},
        constants={"min_delta_phi": 2.5},
        cuts={"hard": "hadron_pt > 3"},
    )
    assert 0 < total(nlo[0], tighter).sum_weights < nlo[1].cross_section
    path, sample = next(iter(lo.items()))
    unisolated = total(path, rhic(objects={"photon": {"isolation": False}}))
    assert unisolated.sum_weights == pytest.approx(sample.cross_section)


CONE = {"kind": "fixed-cone", "radius": 0.4, "fraction": 0.1}
SWAPPED = {"fragmentation": "NNPDF31_lo_as_0118", "fragmentation_hadrons": [211]}


@pytest.mark.parametrize(
    ("generator", "analysis", "message"),
    [
        ("nlo", rhic(objects={"photon": {"isolation": False}}), "frixione"),
        ("nlo", rhic(objects={"photon": {"isolation": CONE | {"radius": 0.15}}}), "no room"),
        ("lo", rhic(objects={"hadron": {"take": "leading"}}), "counts every hadron"),
        ("lo", rhic(cuts={"never": "hadron_pt > 2 * photon_pt"}), "no generated point passes"),
        ("lo", rhic(cuts={"trigger": "fired"}), "does not make"),
        ("lo", rhic(generator={"scale": "photon_pt - 9"}), "must be positive"),
        ("lo", rhic(generator={"scale": "10 * cos_dphi"}), "cannot be used here"),
        ("nlo+qed", rhic(generator={"pdf": "NNPDF31_lo_as_0118"}), "no photon density"),
        ("lo", rhic(generator=SWAPPED), "holds a proton's PDFs"),
        ("nnlo", "rhic", "Did you mean 'nlo'"),
        ("pythia", rhic(generator={"pythia": {"settings": ["Beams:eCM = 200"]}}), "beams"),
        ("pythia", rhic(generator={"pythia": {"settings": ["Tune:qq = 1"]}}), "does not accept"),
    ],
)
def test_what_cannot_be_generated(tmp_path, generator, analysis, message):
    with pytest.raises(InputError, match=message):
        partonic.generate_events(generator, analysis, tmp_path / "out.root", points=10)
    assert not list(tmp_path.iterdir())


def test_the_command_line(tmp_path):
    def run(text):
        arguments = [*text.split(), "-c", "isolated-photon", "-o", str(tmp_path / "a"), "--force"]
        return json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)

    sample = run("generate lo -n 2e3 --seed 5")
    assert sample["cross_section_error"] < 0.02 * sample["cross_section"]
    assert run("grid generate:lo,n=2e3,seed=5")["sum_weights"] == pytest.approx(
        sample["cross_section"]
    )
    assert run("fit generate:lo,n=2000")["pairs"] > 1900


def test_settings_that_a_file_was_not_made_with_are_refused(lo):
    path, other = next(iter(lo)), rhic(generator={"scale": 50})
    with pytest.raises(InputError, match="generated with another scale"):
        total(path, other)
    model = partonic.fit(Generated("lo", 100, seed=7), other)
    assert partonic.evaluate(path, model).sample == "independent"
    assert len(partonic.predict(path, model)) == lo[path].entries


def test_a_generators_own_events_are_recognised_through_a_grid(tmp_path):
    partonic.fill_grid(Generated("lo", 500), "rhic", tmp_path / "grid.root")
    model = partonic.fit(tmp_path / "grid.root", "rhic", method="linear")
    samples = [partonic.evaluate(Generated("lo", 500, seed), model).sample for seed in (1, 2)]
    assert samples == ["training", "independent"]


def test_a_shift_must_not_reach_into_a_gap_of_a_generated_file(tmp_path):
    def photon(**keys):
        return rhic(objects={"photon": keys})

    partonic.generate_events(
        "lo", photon(abs_eta=[0.5, 2]), path := tmp_path / "a.root", points=500
    )
    shift = {"up": {"photon_eta": "photon_eta + 0.1"}, "down": {"photon_eta": "photon_eta - 0.1"}}

    def fill(window):
        return partonic.fill_grid(path, photon(abs_eta=window) | {"variations": {"tilt": shift}})

    assert fill([0.7, 1.8]).cutflow.pairs.count > 100
    with pytest.raises(InputError, match=r"photon eta in \[-2, -0.5\] and \[0.5, 2\]"):
        fill([0.55, 1.8])
