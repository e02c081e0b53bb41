"""Options and fixtures for all tests. Plain helpers are in `support`."""

import os
import subprocess
from contextlib import closing

import cloudpickle
import pytest

pytest.register_assert_rewrite("support")

from support import forks, nci_lines, running, wait_until, write  # noqa: E402
from support.dask_cluster import DaskCluster  # noqa: E402

from molbag.engine.worker.child_process import ChildProcess  # noqa: E402

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail each test that would be skipped")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out by `make test`, and run by `make test-all` and in CI")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _failed_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _failed_if_skipped((yield), collector.config)


def _failed_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"no test may skip here. {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True, scope="session")
def _shipped_path(tmp_path_factory):
    """Jobs run in child processes and with the kernel, as large ones do."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    with forks.serving():
        forks.as_in_a_large_job()
        yield


@pytest.fixture(autouse=True, scope="module")
def _functions_travel(request):
    """A child cannot import a test's module, so its functions are sent whole, as those of a script are."""
    cloudpickle.register_pickle_by_value(request.module)


@pytest.fixture(autouse=True)
def _no_earlier_secrets(monkeypatch):
    monkeypatch.setattr("molbag.secrecy.masking._known", set())


@pytest.fixture
def in_process(monkeypatch):
    """`run` uses no child, for a test that patches what a child would run, or watches it."""
    monkeypatch.setitem(running.CLUSTER, "workers", 0)


@pytest.fixture
def fresh_children(monkeypatch):
    """Children start as they do for users, for a test of their start or their memory."""
    monkeypatch.setattr(ChildProcess, "start_program", subprocess.Popen)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def nci(folder):
    """1,200 real molecules and three bad lines, as `nci.smi` in the current folder. Gives the lines."""
    lines = nci_lines()[:1200]
    lines[0:0], lines[600:600], lines[1202:] = ["C1CC\tunclosed"], ["c1cccc1\tfive"], ["FC(F)(F)(F)F\tlast"]
    write("nci.smi", *lines)
    return lines


@pytest.fixture
def dask_cluster(tmp_path_factory):
    """A scheduler with no workers yet."""
    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler with two workers."""
    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        workers = [cluster.add_worker(wait=False) for _ in range(2)]
        wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in workers))
        yield cluster
