import pytest

from partonic.read.root.tables import UPROOT_ONLY


@pytest.fixture(params=["", "1"], ids=["own readers", "uproot only"])
def both_readers(request, monkeypatch):
    monkeypatch.setenv(UPROOT_ONLY, request.param)
