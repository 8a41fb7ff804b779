import pytest


@pytest.fixture(autouse=True)
def early_strides(monkeypatch):
    """So that a short run takes them."""
    monkeypatch.setattr("luncosim_runtime.cosim.strides._FIRST_TICK", 1024)
