"""A run that stands still says what it is waiting for."""

import os
import re
import threading
import time
from pathlib import Path

import distributed
import psutil
import pytest
from support import PATIENCE, launch, wait_until, write
from support.stacks import DUMPS_STACKS, stacks_of

from molbag.engine.client import stalls
from molbag.engine.client.run import run_job
from molbag.engine.clusters import remote
from molbag.job.model import Job
from molbag.job.monitor import Monitor

WAITS = """
import os, time
def step(record, folder):
    while record["id"] == "b" and not os.path.exists(f"{folder}/go"):
        time.sleep(0.02)
    return True
"""


class Listener(Monitor):
    """Each step is a text to wait for, and what to do once it has been said."""

    def __init__(self, *steps):
        self.steps, self.heard = list(steps), []

    def notice(self, text):
        self.heard.append(text)
        if self.steps and self.steps[0][0] in text:
            self.steps.pop(0)[1]()

    def give_up(self):
        for _, action in list(self.steps):
            action()

    def run(self, **job):
        (rescue := threading.Timer(PATIENCE, self.give_up)).start()
        try:
            run_job(Job.model_validate(job), lambda _: None, self)
        finally:
            rescue.cancel()
        assert not self.steps, self.heard


@pytest.fixture
def job(folder, monkeypatch):
    monkeypatch.setattr(stalls, "_QUIET_SECONDS", 1)
    write("mine.py", WAITS)
    stage = {"keep": {"function": "mine.py:step", "args": {"folder": str(folder)}}}
    return {"input": write("in.smi", "CCO a", "CCN b"), "stages": [stage], "cluster": {"workers": 1}}


def test_a_record(job):
    Listener(("`keep` on record 2 of a split of in.smi", Path("go").touch)).run(**job)


def test_an_input_and_a_report_that_are_pipes(job):
    os.mkfifo("in.pipe"), os.mkfifo("report.pipe")
    steps = (
        ("to read in.pipe", lambda: write("in.pipe", "CCO a")),
        ("to write report.pipe", Path("report.pipe").read_text),
    )
    Listener(*steps).run(input="in.pipe", report="report.pipe", cluster={"workers": 0})


def test_a_record_on_a_cluster_and_a_worker_that_is_frozen(job, dask_cluster, monkeypatch):
    worker = psutil.Process(dask_cluster.add_worker().pid)

    def freeze():
        monkeypatch.setattr(remote, "_ANSWER_SECONDS", 1)
        worker.suspend()

    def thaw():
        worker.resume()
        Path("go").touch()

    listener = Listener(("`keep` on record 2", freeze), ("which does not answer", thaw))
    listener.run(**{**job, "cluster": {"scheduler": dask_cluster.address}})


def test_a_test_that_hangs_can_show_every_stack(job):
    write("stuck.py", "import time", "def step(record):", "    open('started', 'w')", "    time.sleep(1000)")
    with Path("log").open("w") as log:
        client = launch("keep", "stuck.py:step", "in.smi", "-j", 1, stderr=log, env={**os.environ, **DUMPS_STACKS})
    client.log = Path("log")
    wait_until(Path("started").exists)
    stacks = stacks_of([client])
    assert re.search(r'stuck.py", line [34] in step', stacks)
    assert " in in_order" in stacks


def test_a_result_that_is_lost_before_it_is_fetched_is_made_again(job, dask_cluster, monkeypatch):
    workers, fetch = [dask_cluster.add_worker()], distributed.Client.gather

    async def lose_then_fetch(client, future, **options):
        await distributed.client._wait([future])
        if len(workers) == 1:
            workers[0].kill()
            workers.append(dask_cluster.add_worker(wait=False))
        return await fetch(client, future, **options)

    class Impatient(Monitor):
        deadline = time.monotonic() + PATIENCE

        def tick(self):
            assert time.monotonic() < self.deadline, "the run hangs"

    monkeypatch.setattr(distributed.Client, "gather", lose_then_fetch)
    remote_job = Job.model_validate({"input": job["input"], "cluster": {"scheduler": dask_cluster.address}})
    run_job(remote_job, (printed := []).append, Impatient())
    assert printed == [b"CCO\ta\nCCN\tb\n"]
