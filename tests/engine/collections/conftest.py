import dask
import pytest


@pytest.fixture(autouse=True)
def _threads_and_brief_children(monkeypatch):
    monkeypatch.setattr("molbag.engine.collections.children._IDLE_SECONDS", 1)
    with dask.config.set(scheduler="threads", num_workers=1):
        yield
