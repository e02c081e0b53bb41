"""Fixtures for all tests. Plain helpers are in `support`."""

import os
from contextlib import closing

import pytest

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(autouse=True, scope="session")
def _own_state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def _no_earlier_secrets(monkeypatch):
    monkeypatch.setattr("molbag.secrecy.masking._known", set())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def nci(folder):
    """1,200 real molecules and three bad lines, as `nci.smi` in the current folder. Gives the lines."""
    from support import nci_lines, write

    lines = nci_lines()[:1200]
    lines[0:0], lines[600:600], lines[1202:] = ["C1CC\tunclosed"], ["c1cccc1\tfive"], ["FC(F)(F)(F)F\tlast"]
    write("nci.smi", *lines)
    return lines


@pytest.fixture
def dask_cluster(tmp_path_factory):
    """A scheduler with no workers yet."""
    from support.dask_cluster import DaskCluster

    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster
