import pytest

from partonic.read.text import tables as text


@pytest.fixture(params=[2_000_000, 700], ids=["one chunk", "many chunks"])
def chunks(request, monkeypatch):
    """Text is read both whole and in chunks of an event or two."""
    monkeypatch.setattr(text, "CHUNK_BYTES", request.param)
