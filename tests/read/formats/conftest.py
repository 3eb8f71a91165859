import pytest

from partonic.read.text import tables as text


@pytest.fixture(params=[2_000_000, 700], ids=["one block", "many blocks"])
def blocks(request, monkeypatch):
    """Text is read both whole and in blocks of an event or two."""
    monkeypatch.setattr(text, "BLOCK_BYTES", request.param)
