import awkward as ak
import generators
import pytest
import uproot
from builders import rhic

import partonic
from partonic import Generated, InputError
from partonic.generate import pythia


def test_the_cross_section_and_the_truth():
    for item in generators.pythia(20_000):
        assert abs(item.pull) < 3, item
        assert item.error < 0.1 * item.reference


def test_the_early_veto_and_the_bias_change_nothing(monkeypatch):
    """Without showers every hard photon in acceptance counts, so few events give the rate."""
    off = ["PartonLevel:ISR = off", "PartonLevel:FSR = off", "HadronLevel:all = off"]

    def rate(*settings):
        generator = {"pythia": {"settings": [*off, "PhaseSpace:pTHatMin = 5", *settings]}}
        analysis = {"extends": "isolated-photon", "generator": generator}
        return partonic.fill_grid(Generated("pythia", 10_000), analysis).cutflow.pairs

    vetoed = rate()
    monkeypatch.setattr(pythia, "PHOTON_MARGIN", 100)
    plain = rate("PhaseSpace:bias2Selection = off")
    assert vetoed.sum_weights == pytest.approx(plain.sum_weights, abs=3 * (vetoed + plain).error)
    assert (vetoed + plain).error < 0.04 * plain.sum_weights


@pytest.mark.parametrize("preset", ["lhc", "tevatron"])
def test_files_are_the_same_on_any_number_of_workers(tmp_path, monkeypatch, preset):
    monkeypatch.setattr(pythia.PythiaEngine, "block", 60)
    events = []
    for workers in (1, 2):
        path, runner = tmp_path / f"{workers}.root", partonic.Runner(workers)
        sample = partonic.generate_events("pythia", preset, path, points=150, runner=runner)
        with uproot.open(path) as file:
            events.append(file["events"].arrays())
    assert ak.array_equal(*events)
    assert len(set(events[0].event.tolist())) == sample.entries > 10
    pairs = partonic.fill_grid(path, preset).cutflow.pairs
    assert pairs.sum_weights == pytest.approx(sample.cross_section)


def test_a_particle_list_serves_any_isolation_within_its_particles():
    sample = partonic.demo_sample()
    cone = {"kind": "fixed-cone", "radius": 0.8, "fraction": 0.1}
    looser = rhic(objects={"photon": {"isolation": cone}}, constants={"min_delta_phi": 1})
    assert partonic.fill_grid(sample, looser).cutflow.pairs.count > 0
    with pytest.raises(InputError, match="too few for the photon"):
        partonic.fill_grid(sample, rhic(objects={"photon": {"isolation": {"radius": 1.0}}}))
    with pytest.raises(InputError, match="hadron pt"):
        partonic.fill_grid(sample, rhic(objects={"hadron": {"pt": [1.5, 15]}}))


def test_the_number_of_particles_is_the_same_from_a_file_and_a_source(tmp_path):
    analysis = {
        "extends": "lhc",
        "observables": {"n": {"expression": "nParticle", "range": [0, 999]}},
    }
    partonic.generate_events("pythia", analysis, tmp_path / "a.root", points=100)
    stored, direct = (
        partonic.select(item, analysis).n.tolist()
        for item in (tmp_path / "a.root", partonic.Generated("pythia", 100))
    )
    assert stored == direct
    assert min(stored) > 10
