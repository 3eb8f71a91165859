import importlib.util
import pickle
import subprocess
import sys
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot
from builders import particle_list, random_events, rhic, rows, toy_pairs
from event_files import assert_same_pairs

import partonic
from partonic import InputError

EXAMPLE = Path(__file__).parents[2] / "examples/coffea_processor.py"

needs_coffea = pytest.mark.skipif(not importlib.util.find_spec("coffea"), reason="needs coffea")


@pytest.fixture
def pandas():
    return pytest.importorskip("pandas")


def test_a_frame_reads_like_an_array(pandas, toy_model):
    table = toy_pairs(300, seed=2)
    frame = pandas.DataFrame(table, index=np.arange(300)[::-1]).assign(note="text")
    for variant in (frame, frame.convert_dtypes()):
        found = partonic.select(variant, "rhic", runner=partonic.Runner(2, 70))
        assert_same_pairs(found, partonic.select(ak.Array(table), "rhic"))
    expected = partonic.predict(ak.Array(table), toy_model).tolist()
    assert partonic.predict(frame, toy_model).tolist() == expected


def test_a_frame_may_hold_lists(pandas):
    lists = particle_list([[], *random_events(50, seed=1)])
    frame = pandas.DataFrame({key: list(map(np.array, v.tolist())) for key, v in lists.items()})
    found = partonic.select(frame, "rhic", runner=partonic.Runner(1, 1))
    assert_same_pairs(found, partonic.select(ak.Array(lists), "rhic"))


def test_frames_that_would_mislead_are_refused(pandas):
    with pytest.raises(InputError, match="reset_index"):
        partonic.select(ak.to_dataframe(ak.Array(particle_list(random_events(9, 1)))), "rhic")
    frame = pandas.DataFrame(rows(2)).assign(weight=pandas.array([1.0, None], dtype="Float64"))
    with pytest.raises(InputError, match="'weight' is nan in entry 1"):
        partonic.select(frame, "rhic")
    with pytest.raises(InputError, match="weight must be one number"):
        partonic.select(frame.assign(weight="1"), "rhic")


def test_the_manuals_example_runs(pandas):
    page = (EXAMPLE.parents[1] / "docs/in-memory.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert names["frame"].x1.isna().tolist() == [False, True]
    assert len(names["selected"]) == 1


def test_an_array_must_hold_one_record_per_entry():
    with pytest.raises(InputError, match="one record per entry"):
        partonic.select(ak.Array([[{"pt": 1.0}]]), "rhic")


def test_a_model_survives_pickling(toy_model):
    model, table = partonic.load_model(toy_model), ak.Array(toy_pairs(20, seed=3))
    expected = partonic.predict(table, model).tolist()
    assert partonic.predict(table, pickle.loads(pickle.dumps(model))).tolist() == expected


@pytest.fixture
def nano(tmp_path):
    events = random_events(200, seed=8)

    def collection(ids):
        lists = particle_list([[item for item in event if item[3] in ids] for event in events])
        return ak.zip({name.removeprefix("Particle_"): values for name, values in lists.items()})

    photons = collection([22])
    photons["pfRelIso03_all"] = abs(photons.eta) / 3
    photons["tight"] = photons.pfRelIso03_all < 0.1
    photons["mass"] = photons["charge"] = 0 * photons.pt
    numbers = {name: np.arange(200) for name in ("run", "luminosityBlock", "event")}
    numbers["genWeight"] = np.linspace(1, 2, 200)
    with uproot.recreate(tmp_path / "nano.root") as file:
        file.mktree("Events", {"Photon": photons, "IsoTrack": collection([211, 321])} | numbers)
    branches = {"photon": "Photon", "hadron": "IsoTrack", "photon_isolated": "Photon_tight"}
    return tmp_path / "nano.root", rhic(input={"branches": branches | {"weight": "genWeight"}})


@needs_coffea
@pytest.mark.filterwarnings("ignore")  # coffea warns of the collections that the file lacks
@pytest.mark.parametrize("mode", ["eager", "virtual"])
def test_nanoevents_read_like_their_file(nano, mode):
    from coffea.nanoevents import NanoEventsFactory

    path, analysis = nano
    events = NanoEventsFactory.from_root({str(path): "Events"}, mode=mode).events()
    expected = partonic.select(path, analysis)
    assert_same_pairs(partonic.select(events, analysis), expected)
    later = partonic.select(events[events.genWeight > 1.5], analysis)
    assert later.hadron_pt.tolist() == expected.hadron_pt[expected.weight > 1.5].tolist()


@needs_coffea
def test_the_coffea_example_runs_on_workers(nano, toy_model):
    path, analysis = nano
    command = [sys.executable, EXAMPLE, toy_model, path]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    count, *_, weight = result.stdout.splitlines()[-1].split()
    expected = partonic.select(path, analysis)
    assert (int(count), float(weight)) == pytest.approx((len(expected), sum(expected.weight)))
