import pickle
import re

import numpy as np
import pytest
from builders import rhic
from event_files import COMPRESSORS, Showered, assert_same_pairs, hepmc_text, save, total

import partonic
from partonic import InputError
from partonic.read.inputs import open_sources
from partonic.read.need import Need
from partonic.read.text import tables as text

SAMPLE = Showered(40, seed=5)


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("unit", ["GEV", "MEV"])
@pytest.mark.parametrize("version", [2, 3])
def test_versions_units_and_compressions_agree(tmp_path, version, unit, suffix):
    path = save(tmp_path / f"a.hepmc{suffix}", hepmc_text(SAMPLE, version, unit))
    assert_same_pairs(partonic.select(path, "rhic"), SAMPLE.pairs())


@pytest.mark.parametrize(("workers", "chunk_size"), [(1, None), (4, None), (3, 1), (2, 7)])
def test_chunks_and_workers_change_nothing(tmp_path, chunks, workers, chunk_size):
    numbers = np.arange(40) // 3
    contents = hepmc_text(SAMPLE, 3, numbers=numbers).replace("\n", "\r\n")
    runner = partonic.Runner(workers, chunk_size)
    pairs = partonic.select(save(tmp_path / "a.gz", contents), "rhic", runner=runner)
    expected = SAMPLE.pairs()
    expected["event"] = numbers[expected.entry]
    assert_same_pairs(pairs[expected.fields], expected)


def test_a_pickled_source_reads_its_chunks_in_any_order(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 700)
    monkeypatch.setattr(text, "KEPT_CHUNKS", 5)
    save(tmp_path / "a.gz", hepmc_text(SAMPLE, 3))
    monkeypatch.chdir(tmp_path)
    (source,) = open_sources("a.gz", partonic.load_analysis("rhic"), Need.TRUTH)
    source = pickle.loads(pickle.dumps(source))
    monkeypatch.chdir(tmp_path.parent)  # as on a worker, which has no open stream either
    text._cursor.cache_clear()
    assert len(source.chunks(None)) > 2 * text.KEPT_CHUNKS
    for start, stop in np.random.default_rng(1).permutation(source.chunks(None)):
        weights = SAMPLE.numbers["weight"][start:stop]
        assert source.read(start, stop).weight == pytest.approx(weights, rel=1e-14)


def test_a_file_that_changes_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "CHUNK_BYTES", 700)
    path = save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 3))
    (source,) = open_sources(path, partonic.load_analysis("rhic"), Need.TRUTH)
    save(path, hepmc_text(Showered(40, seed=6), 3))
    with pytest.raises(InputError, match="has changed"):
        source.read(0, 40)


@pytest.mark.parametrize("version", [2, 3])
def test_named_weights_and_a_given_cross_section(tmp_path, version):
    path = save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, version))
    nominal = sum(SAMPLE.pairs().weight)
    twice = rhic(input={"branches": {"weight": "twice"}})
    assert total(path, twice)[0] == pytest.approx(2 * nominal)
    share = nominal / SAMPLE.numbers["weight"].sum()
    assert total(path, rhic(input={"cross_section": 30}))[0] == pytest.approx(30 * share)


def test_indices_point_into_the_full_record(tmp_path, toy_model):
    pairs = partonic.predict(save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 3)), toy_model).tolist()
    found = [SAMPLE.record(i)[p["photonIdx"]][:2] for i, item in enumerate(pairs) for p in item]
    assert set(found) == {(22, 1)}


def test_truth_that_the_file_lacks_is_not_invented(tmp_path):
    contents = re.sub(r"A 0 GenPdfInfo.*\n", "", hepmc_text(SAMPLE, 3)).replace(" 23\n", " 11\n")
    path = save(tmp_path / "a.hepmc", contents)
    assert partonic.fill_grid(path, "rhic").targets == ()
    with pytest.raises(InputError, match="lacks the truth of x1"):
        partonic.fit(path, "rhic")


@pytest.mark.parametrize("version", [2, 3])
def test_damage_is_refused(tmp_path, chunks, version):
    whole = hepmc_text(SAMPLE, version)
    faults = {
        whole[: whole.rindex("\nE ") + 1]: "cut short",
        whole[:-200]: "cut short",
        whole + whole: "joined",
        re.sub(r"(\nE 7 .*?)\nP 3 [^\n]*", r"\1", whole, count=1, flags=re.S): "entry 7 is damaged",
        re.sub(r"(\nE 9 .*?\nU )GEV", r"\1TEV", whole, count=1, flags=re.S): "entry 9 .* units",
    }
    for contents, cause in faults.items():
        with pytest.raises(InputError, match=f"a.hepmc: .*{cause}"):
            partonic.select(save(tmp_path / "a.hepmc", contents), "rhic")


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("missing", [3, 3000])
def test_a_compressed_file_cut_short_is_refused(tmp_path, suffix, missing):
    path = save(tmp_path / f"a{suffix}", hepmc_text(SAMPLE, 3))
    path.write_bytes(path.read_bytes()[:-missing])
    with pytest.raises(InputError, match="cut short"):
        partonic.select(path, "rhic")


def test_other_beams_are_refused(tmp_path):
    with pytest.raises(InputError, match="Set sqrt_s = 500"):
        partonic.select(save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 2, "MEV")), "lhc")


def test_empty_files_add_nothing(tmp_path):
    empty = save(tmp_path / "empty.hepmc", hepmc_text(Showered(0, seed=1), 3))
    path = save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 3))
    assert partonic.fill_grid(empty, "rhic").cutflow.entries == 0
    assert partonic.fill_grid([empty, path], "rhic").summary() == (
        partonic.fill_grid(path, "rhic").summary()
    )


@pytest.mark.parametrize("format", ["hepmc2", "hepmc3"])
def test_the_sample_as_the_hepmc_library_rewrites_it_in_mev(reference, tmp_path, format):
    pyhepmc = pytest.importorskip("pyhepmc")
    original, path = reference / "samples/formats/pythia.hepmc3.gz", tmp_path / "a.hepmc"
    with pyhepmc.open(original) as events, pyhepmc.open(path, "w", format=format) as output:
        for event in events:
            event.set_units(pyhepmc.Units.MEV, pyhepmc.Units.CM)
            output.write(event)
    found, expected = (partonic.select(item, "rhic") for item in (path, original))
    assert_same_pairs(found, expected)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    ("first", "second", "factor"),
    [
        *(("MUR0.5", name, 2) for name in ("Weight", "Default", "nominal", "0")),
        ("MUR=2_MERGING=0.000", "Weight_MERGING=0.000", 2),
        ("MUR=1_MUF=1", "MUR=2_MUF=1", 1),
        ("mine", "up", 1),
    ],
)
def test_the_nominal_weight_is_found_by_its_name(tmp_path, version, first, second, factor):
    contents = hepmc_text(SAMPLE, version).replace("nominal", first).replace("twice", second)
    summary = partonic.fill_grid(save(tmp_path / "a.hepmc", contents), "rhic").summary()
    assert summary["sum_weights"] == pytest.approx(factor * sum(SAMPLE.pairs().weight))
    assert repr(second if factor == 2 else first) in summary["normalisation"]


@pytest.mark.parametrize(
    "names", [("MUR0.5", "up"), ("Weight_MERGING=30", "Weight_MERGING=45"), ("MUR=1_MUF=2", "x")]
)
def test_an_unclear_nominal_weight_must_be_chosen(tmp_path, names):
    contents = hepmc_text(SAMPLE, 2).replace("nominal", names[0]).replace("twice", names[1])
    path = save(tmp_path / "a.hepmc", contents)
    with pytest.raises(InputError, match="unclear which of its weights"):
        partonic.select(path, "rhic")
    chosen = partonic.select(path, {"extends": "rhic", "input": {"branches": {"weight": names[1]}}})
    assert chosen.weight.tolist() == pytest.approx((2 * SAMPLE.pairs().weight).tolist())
