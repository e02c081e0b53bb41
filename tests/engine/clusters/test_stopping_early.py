"""A run that no longer wants some results, as after `limit` or a failure, leaves the Dask client in working order."""

import asyncio
import gc
import threading

import distributed
import pytest
from support import PATIENCE, wait_until

from molbag.engine.clusters.submissions import Shared, Submissions
from molbag.engine.tasks import Task


@pytest.fixture
def client(dask_cluster):
    with distributed.Client(dask_cluster.address, set_as_default=False) as client:
        yield client


def submit(client, *keys):
    function = Shared(client, lambda task: [task.key])
    return Submissions(client).add("test", function, [Task(key, None) for key in keys], None, None)


def test_giving_up_a_result_on_its_way_spares_those_that_travel_with_it(dask_cluster, client, monkeypatch):
    dask_cluster.add_worker()
    may_ask, ask = threading.Event(), client._gather_remote

    async def ask_later(*arguments):
        await asyncio.to_thread(may_ask.wait, PATIENCE)
        return await ask(*arguments)

    monkeypatch.setattr(client, "_gather_remote", ask_later)
    unwanted, wanted = submit(client, "a", "b")
    wait_until(lambda: len(client._gather_keys or ()) == 2)
    unwanted.cancel()
    client.nthreads()  # by its answer, the client's event loop has seen that
    may_ask.set()
    assert wanted.result(PATIENCE) == ["b"]
    assert client.submit(abs, -1).result(PATIENCE) == 1


def test_giving_up_a_queued_task_logs_nothing(client, caplog):
    (queued,) = submit(client, "a")
    wait_until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) == 2)
    queued.cancel()
    wait_until(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) < 2)
    gc.collect()
    assert [record.message for record in caplog.records if record.name == "asyncio"] == []
