"""Text that is compressed with Zstandard, here by another library than the one that reads it."""

import io

import pytest
import zstandard
from event_files import Showered, assert_same_pairs, hepmc_text, save

import partonic
from partonic import InputError
from partonic.read.text import tables as text
from partonic.read.text.streams import open_stream

SAMPLE = Showered(60, seed=3)
SKIPPED_FRAME = b"\x50\x2a\x4d\x18\x04\0\0\0abcd"


@pytest.fixture
def plain(tmp_path):
    return save(tmp_path / "a.hepmc", hepmc_text(SAMPLE, 3)).read_bytes()


def frames(data, size, between=b""):
    compress = zstandard.ZstdCompressor(write_checksum=True).compress
    return b"".join(between + compress(data[at : at + size]) for at in range(0, len(data), size))


@pytest.mark.parametrize(("size", "between"), [(10**9, b""), (5000, b""), (5000, SKIPPED_FRAME)])
def test_any_frames_give_the_events(tmp_path, plain, monkeypatch, size, between):
    monkeypatch.setattr(text, "CHUNK_BYTES", 4000)
    (path := tmp_path / "a.zst").write_bytes(frames(plain, size, between))
    assert_same_pairs(partonic.select(path, "rhic", runner=partonic.Runner(2, 7)), SAMPLE.pairs())
    with open_stream(str(path)) as stream:
        for start in (12_000, 100, 4990):
            stream.seek(start)
            assert stream.read(6000) == plain[start : start + 6000]


def test_the_widest_window_is_read(tmp_path, plain):
    settings, packed = zstandard.ZstdCompressionParameters(window_log=31), io.BytesIO()
    zstandard.ZstdCompressor(compression_params=settings).copy_stream(io.BytesIO(plain), packed)
    assert zstandard.get_frame_parameters(packed.getvalue()).window_size == 2**31
    (path := tmp_path / "a.zst").write_bytes(packed.getvalue())
    assert_same_pairs(partonic.select(path, "rhic"), SAMPLE.pairs())


@pytest.mark.parametrize("size", [10**9, 5000])
@pytest.mark.parametrize("missing", [2, 3000])
def test_a_file_cut_short_is_refused(tmp_path, plain, size, missing):
    (path := tmp_path / "a.zst").write_bytes(frames(plain, size)[:-missing])
    with pytest.raises(InputError, match="a.zst: the file is cut short"):
        partonic.select(path, "rhic")


def test_a_public_file_has_all_its_events(reference):
    with open_stream(str(reference / "public/failing/showered.hepmc.zst")) as stream:
        assert stream.read().count(b"\nE ") == 10
