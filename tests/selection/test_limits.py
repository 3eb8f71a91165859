import awkward as ak
import numpy as np
import pytest
from builders import rhic
from event_files import DATA, lhe_text, save

import partonic
from partonic import InputError
from partonic.read.text import tables as text


def event(**counts):
    """An empty entry, then one with so many photons, pions and gluons."""
    ids = np.repeat(
        [{"photons": 22, "pions": 211, "gluons": 21}[key] for key in counts], [*counts.values()]
    )
    spread = np.linspace(-0.3, 0.3, len(ids))
    fields = {"pt": np.full(len(ids), 8.0), "eta": spread, "phi": 3.0 * (ids != 22), "pdgId": ids}
    return ak.Array({"Particle": ak.unflatten(ak.zip(fields), [0, len(ids)])})


ALL_PHOTONS = rhic(objects={"photon": {"isolation": False, "take": "all"}})


@pytest.mark.parametrize(
    ("counts", "analysis", "what"),
    [
        ({"gluons": 1_000_001}, "rhic", "1,000,001 members"),
        ({"photons": 400, "pions": 400}, ALL_PHOTONS, "160,000 candidate pairs"),
        ({"photons": 4000}, "rhic", "16,000,000 distances"),
        ({"photons": 1, "pions": 4000}, "rhic-event", "16,004,000 terms"),
        ({"gluons": 20_001}, DATA / "dijet.toml", "20,001 particles to cluster"),
    ],
)
def test_an_entry_past_a_limit_is_refused(counts, analysis, what):
    with pytest.raises(InputError, match=f"entry 1 has {what}.* above the limit"):
        partonic.select(event(**counts), analysis)


def test_a_heavy_ion_event_is_within_the_limits():
    assert len(partonic.select(event(photons=1, pions=2000, gluons=200_000), "rhic")) == 2000


def test_endless_text_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(text, "MAX_EVENT_BYTES", 10_000)
    with pytest.raises(InputError, match="over 10,000 bytes without ending an event"):
        partonic.select(save(tmp_path / "a.lhe", lhe_text(["0" * 50_000], 1)), "isolated-photon")


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"cuts": {f"c{i}": "photon_pt > 1" for i in range(200)}}, "limit of 200"),
        ({"cuts": {"c": "-" * 1990 + "x > 1"}}, "too long"),
        ({"cuts": {"c": "-" * 240 + "x > 1", "d": "(" * 900 + "x" + ")" * 900}}, "cuts.d"),
        ({"cuts": {"c": " or ".join(["x"] * 240), "d": "2**" * 600 + "x > 1"}}, "too long"),
        (
            {"observables": {f"o{i}": {"expression": "1", "edges": [0, 2]} for i in range(16)}},
            "over 20 axes",
        ),
        (
            {"targets": {f"t{i}": {"truth": "1", "range": [0, 2], "bins": 1000} for i in range(6)}},
            "views would have",
        ),
    ],
)
def test_an_analysis_past_a_limit_is_refused(tables, message):
    with pytest.raises(InputError, match=message):
        partonic.fill_grid(event(photons=1), rhic(**tables))


@pytest.mark.parametrize(("factor", "pairs"), [(0.99, 1), (1.01, 0)])
def test_a_crowded_cone_is_still_exact(factor, pairs):
    """Every particle brings the enclosed pT to `factor` times Frixione's limit."""
    r = np.linspace(0.05, 0.39, 300_000)
    pt = np.diff(factor * 8 * ((1 - np.cos(r)) / (1 - np.cos(0.4))) ** 4, prepend=0)
    order = np.random.default_rng(1).permutation(len(r))
    fields = {
        "pt": np.append([8, 3], pt[order]),
        "eta": np.append([0, 0], r[order]),
        "phi": np.append([0, 3], 0 * r),
        "pdgId": np.append([22, 211], np.full(len(r), 111)),
    }
    events = ak.Array({"Particle": ak.unflatten(ak.zip(fields), len(r) + 2)})
    assert len(partonic.select(events, "rhic")) == pairs
