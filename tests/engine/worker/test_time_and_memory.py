"""What is rejected depends on the record, and not on what else the machine is doing."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from support import PATIENCE, is_gone, json_lines, launch, rdkit_hits, run, slow, wait_until, write

from molbag.engine.worker import memory
from molbag.errors import MolbagError

CHILD = {"cluster": {"workers": 1}, "rejects": "bad.jsonl"}
CODE = """
import asyncio, functools, os, signal, sqlite3, time
from concurrent.futures import ThreadPoolExecutor

def note(*ids):
    with open("calls", "a") as file:
        print(*ids, sep="\\n", file=file)

def waits(record):
    note(record["id"])
    while not os.path.exists("go"):
        time.sleep(0.02)
    return True

def stops_itself(record):
    note(os.getpid())
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.2)
    return True

class NeverReady:
    def __init__(self):
        time.sleep(1000)
    def __call__(self, record): ...

def works(record):
    note(record["id"])
    started = time.process_time()
    while time.process_time() - started < 0.15:
        pass
    return True

def slow(record):
    note(record["id"])
    if record["id"] == "1" or (record["id"] == "2" and open("calls").read().split().count("2") == 1):
        time.sleep(1000)
    return True

@functools.cache
def model():
    weights = b"1" * 400_000_000
    time.sleep(0.2)
    return weights

def scores(record):
    return bool(model())

HELD = []
def leaks(record):
    HELD.append(b"1" * 100_000_000)
    time.sleep(0.06)
    return True

def crashes(record):
    note(record["id"])
    if int(record["id"]) % 100 == 99:
        os.abort()
    return {**record, "twice": 2 * int(record["id"])}

def doubles(record):
    return [{**record, "copy": n} for n in range(2)]

class Store:
    def __init__(self):
        self.database = sqlite3.connect("seen.db")
        self.database.execute("create table if not exists seen (id primary key)")
    def __call__(self, record):
        self.database.execute("insert or replace into seen values (?)", [crashes(record)["id"]])
        return True
    def flush(self):
        self.database.commit()

def slow_batches(table):
    note(*table["id"].to_pylist())
    time.sleep(len(table) / 200)
    return table

def stuck_batches(table):
    time.sleep(1000 if "2" in table["id"].to_pylist() else 0)
    return table

def in_a_thread(record):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(works, record).result()

def in_a_process(record):
    if not (child := os.fork()):
        os._exit(not works(record))
    return not os.waitpid(child, 0)[1]

class Shuffles:
    # Gives its rows in another order after a crash, as a set of strings does.
    def __call__(self, record):
        kinds = ["no", "yes"] if os.path.exists("crashed") else ["yes", "no"]
        return [{**record, "kind": kind} for kind in kinds]
    def close(self): ...

def is_yes(record):
    if record["id"] == "99" and not os.path.exists("crashed"):
        open("crashed", "w").close()
        os.abort()
    return record["kind"] == "yes"

class Hoard:
    def __call__(self, record):
        return bool(crashes(record))
    def close(self): ...

def cancelled(record):
    if record["id"] == "1":
        raise asyncio.CancelledError
    return True

def forks(record):
    if record["id"] == "1":
        os.system("sleep 1000 &")
        os.abort()
    return True
"""


@pytest.fixture(autouse=True)
def _code(folder):
    write("mine.py", CODE)


def numbered(count):
    return write("in.smi", *(f"CCO {number}" for number in range(count)))


def calls():
    return Counter(Path("calls").read_text().split())


def rejects():
    return [(each["id"], each["reason"]) for each in json_lines("bad.jsonl")]


@pytest.mark.parametrize("with_client", [True, False])
def test_a_suspension_does_not_count(with_client):
    client = launch("keep", "mine.py:stops_itself", numbered(1), "--record-timeout", 1, "-j", 1)
    wait_until(lambda: Path("calls").exists() and calls())
    (child,) = (psutil.Process(int(pid)) for pid in calls())
    wait_until(lambda: child.status() == psutil.STATUS_STOPPED)
    stopped = [psutil.Process(client.pid)] if with_client else []
    time.sleep(0.3)  # for the worker to start timing; the test holds if these pauses take any longer
    for process in stopped:
        process.suspend()
    time.sleep(1.2)
    for process in (*stopped, child):
        process.resume()
    assert client.communicate(timeout=PATIENCE)[0] == "CCO\t0\n"
    assert calls() == {str(child.pid): 1}


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux shows that a process waits for a core")
@pytest.mark.parametrize("function", ["works", slow("in_a_thread"), slow("in_a_process")])
def test_waiting_for_a_core_does_not_count(function):
    core = [min(os.sched_getaffinity(0))]
    write("shy.py", "import os, mine", f"os.sched_setaffinity(0, {core})", f"works = mine.{function}")
    with ExitStack() as rivals:
        for _ in range(7):  # so that 0.15 s of work takes 1.2 s
            rival = rivals.enter_context(psutil.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True))
            rivals.callback(rival.kill)
            rival.cpu_affinity(core)
        ran = run(numbered(1), {"keep": "shy.py:works"}, record_timeout=0.8, **CHILD)
    assert (ran.records["kept"], calls()) == (1, {"0": 1})


def test_a_record_is_too_slow_only_if_it_is_so_again():
    ran = run(numbered(4), {"keep": "mine.py:slow"}, record_timeout=0.4, **CHILD)
    assert [row[1] for row in ran.rows] == ["0", "2", "3"]
    assert rejects() == [("1", "took longer than the record timeout (0.4 s)")]
    assert calls()["1"] == calls()["2"] == 2


def test_a_result_from_before_a_crash_is_not_given_to_another_row():
    kept = run(numbered(100), {"flat_map": "mine.py:Shuffles"}, {"keep": "mine.py:is_yes"}, **CHILD).rows
    assert kept == [["CCO", str(number), "yes"] for number in range(100)]


def test_a_class_that_loses_its_state_in_a_crash_is_named():
    def warnings(function, split_size):
        return run(numbered(100), {"keep": function}, split_size=split_size, **CHILD).report["warnings"]

    assert "`Hoard.close`" in "".join(warnings("mine.py:Hoard", "100B"))
    assert warnings("mine.py:Hoard", None) == warnings("mine.py:Store", "100B") == []


def test_a_cancelled_call_costs_one_record():
    assert [row[1] for row in run(numbered(3), {"keep": "mine.py:cancelled"}).rows] == ["0", "2"]


def test_a_child_that_is_stuck_ends_with_its_client():
    client = launch("keep", "mine.py:waits", numbered(1), "-j", 1, fresh=True)
    wait_until(Path("calls").exists)
    (child,) = client.children()
    client.send_signal(signal.SIGKILL)
    client.wait()
    assert wait_until(lambda: is_gone(child))


def test_a_crash_is_noticed_although_a_program_that_it_started_lives_on():
    assert [row[1] for row in run(numbered(3), {"keep": "mine.py:forks"}, **CHILD).rows] == ["0", "2"]


@pytest.mark.usefixtures("fresh_children")
@pytest.mark.slow
def test_models_that_do_not_fit_side_by_side_cost_no_record():
    ran = run(numbered(12), {"keep": "mine.py:scores"}, split_size="12B", max_memory="750MB", cluster={"workers": 2})
    assert ran.records["kept"] == 12


@pytest.mark.usefixtures("fresh_children")
def test_a_leak_is_not_blamed_on_a_record():
    assert run(numbered(8), {"keep": "mine.py:leaks"}, max_memory="500MB", **CHILD).records["kept"] == 8


def test_too_little_memory_for_any_work_fails_the_run():
    with pytest.raises(MolbagError, match=r"no single record is to blame.*more memory"):
        run(numbered(1), {"keep": "mine.py:NeverReady"}, max_memory="1MB", **CHILD)


@pytest.mark.parametrize(
    ("own", "files", "environment", "dask", "megabytes"),
    [
        ("0::/slurm/job/step", {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": 300 << 20}, {}, None, 300),
        ("4:memory:/job\n1:cpu:/other", {"memory/job/memory.limit_in_bytes": 200 << 20}, {}, 400 << 20, 200),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "500"}, None, 500),
        ("0::/", {}, {"SLURM_MEM_PER_CPU": "100", "SLURM_CPUS_ON_NODE": "4"}, None, 400),
        ("0::/", {}, {"SLURM_MEM_PER_NODE": "0"}, 600 << 20, 600),
    ],
)
def test_the_tightest_limit_is_the_one(folder, monkeypatch, own, files, environment, dask, megabytes):
    monkeypatch.setattr(memory, "_OWN_CGROUPS", Path(write("own", own)))
    monkeypatch.setattr(memory, "_CGROUPS", folder)
    for name, limit in files.items():
        write(name, limit)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert memory.memory_for_children(dask) == int(0.8 * (megabytes << 20))


def test_crashes_redo_only_what_was_lost():
    ran = run(numbered(250), {"flat_map": "mine.py:doubles"}, {"map": "mine.py:crashes"}, split_size="1MB", **CHILD)
    assert ran.rows == [["CCO", str(n), str(copy), str(2 * n)] for n in range(250) if n % 100 != 99 for copy in (0, 1)]
    assert calls().total() < 500 + 40


def test_what_a_class_had_not_flushed_is_done_again():
    run(numbered(250), {"keep": "mine.py:Store"}, split_size="1MB", **CHILD)
    stored = {int(id) for (id,) in sqlite3.connect("seen.db").execute("select id from seen")}
    assert stored == set(range(250)) - {99, 199}
    assert calls().total() < 250 + 99 + 40


def test_a_batch_has_more_time_than_one_record():
    ran = run(numbered(300), {"map_batches": "mine.py:slow_batches"}, record_timeout=0.5, split_size="1MB", **CHILD)
    assert ran.records["kept"] == 300
    assert set(calls().values()) == {1}


def test_a_batch_that_hangs_costs_one_record():
    ran = run(numbered(4), {"map_batches": "mine.py:stuck_batches"}, record_timeout=0.3, **CHILD)
    assert [row[1] for row in ran.rows] == ["0", "1", "3"]


@pytest.mark.parametrize(("fault", "said"), [("os.abort()", "crashed"), ("time.sleep(1000)", "took longer")])
def test_rdkit_takes_over_from_a_kernel_that_crashes_or_hangs(nci, fault, said):
    write(
        "breaks.py",
        "import os, time",
        "from molbag.kernel.toolchain import machine",
        "from molbag.engine.worker import guard",
        "guard._LEAST_KERNEL_SECONDS = 0",
        "def the_kernel(record):",
        f"    machine.MachineCode.scan = lambda *_: {fault}",
        "    return True",
    )
    ran = run("nci.smi", {"keep": "breaks.py:the_kernel"}, {"search": "N"}, kernel="always", record_timeout=1, **CHILD)
    assert ran.printed.splitlines() == rdkit_hits(nci, "N")
    assert ran.records["rejected"] == 3
    assert f"RDKit took over from the kernel, which {said}" in ran.report["warnings"][0]


@pytest.mark.parametrize(
    ("job", "label"),
    [
        ({"stages": [{"search": "N"}, {"filter": "price > 1"}]}, "filter"),
        ({"stages": [{"search": "N"}, "dedupe", {"filter": "price > 1"}, "count"]}, "filter"),
        ({"branches": {"b": {"stages": [{"search": "N"}, {"filter": "price > 1"}], "output": "out.csv"}}}, "b/filter"),
    ],
)
def test_a_stage_that_rejects_all_that_reaches_it_fails_the_run(job, label):
    write("in.csv", "smiles,id,price", "CCO,a,3", "CCN,b,ask", "CN,c,ask")
    with pytest.raises(MolbagError, match=rf"`{label}` rejected every record that reached it \(2\).*line 3"):
        run("in.csv", **job)
    assert not Path("out.csv").exists()


@pytest.mark.slow
def test_a_program_outlives_the_collection_of_a_failed_run():
    write("broken.py", "class Setup:", "    def __init__(self): 1 / 0")
    program = f"""
import gc, time, molbag
def fail():
    try:
        molbag.read({numbered(1)!r}).then({{"keep": "broken.py:Setup"}}).run(workers=1)
    except Exception as error:
        cycle = [error]
        print(error)
fail(), time.sleep(0.3), gc.collect(), fail(), time.sleep(0.3), gc.collect()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr, done.stdout.count("loading your code failed")) == (0, "", 2)
