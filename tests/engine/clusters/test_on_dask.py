"""Dask does the distributed work: what the scheduler runs, what passes the client, and who gets tasks."""

import gzip
import json
import random
import re
import threading
import urllib.request
from collections import Counter
from pathlib import Path

import distributed
import psutil
import pytest
from storage.tcp_relay import Relay
from support import (
    PATIENCE,
    element_rows,
    files_in,
    launch,
    nci_lines,
    rdkit_hits,
    rdkit_molecules,
    read_until,
    run,
    slow,
    wait_until,
    write,
)

import molbag
from molbag.engine.client.session import Session
from molbag.engine.clusters import dispatch
from molbag.engine.plan import input_plan
from molbag.engine.worker import task

QUIET = {"dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0", "processes": False}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """12 MB of rows, about half of whose keys repeat. Quotes keep the file from being cut at any byte."""
    chance = random.Random(5)
    rows = [(f"k{chance.randrange(60_000)}" * 16, chance.randrange(10**6)) for _ in range(100_000)]
    return write(tmp_path_factory.mktemp("table") / "in.csv", "key,n", *(f'"{key}",{n}' for key, n in rows)), rows


def lines_in(folder):
    parts = (content for name, content in sorted(files_in(folder).items()) if name.startswith("part-"))
    return [line.split("\t") for content in parts for line in content.decode().splitlines()[1:]]


@pytest.mark.parametrize(
    ("stage", "expected"),
    [
        ({"dedupe": "key"}, lambda rows: list({key: None for key, _ in rows})),
        slow({"sort": "n"}, lambda rows: [key for key, _ in sorted(rows, key=lambda row: row[1])]),
        ({"group_by": "key"}, lambda rows: sorted({key for key, _ in rows})),
        slow("uuid", lambda rows: [key for key, _ in rows]),
    ],
)
def test_rows_do_not_pass_the_client(folder, cluster, table, stage, expected):
    path, rows = table
    with Relay(int(cluster.address.rpartition(":")[2])) as relay:
        run(
            path, stage, output="remote.tsv/", split_size="2MB", cluster={"scheduler": relay.url.replace("http", "tcp")}
        )
        assert 0 < relay.bytes_out + relay.bytes_back < 0.02 * Path(path).stat().st_size
    assert [row[0] for row in lines_in("remote.tsv")] == expected(rows)
    run(path, stage, output="local.tsv/", split_size="2MB", cluster={"workers": 0})
    assert files_in("remote.tsv") == files_in("local.tsv")


@pytest.mark.parametrize("last", [[], [{"group_by": "id"}]])
def test_a_worker_adds_up_neighbouring_splits_and_rejects_keep_their_lines(folder, cluster, monkeypatch, last):
    lines = [f"{'C(' if number % 97 == 50 else 'CN' if number % 200 < 90 else 'CC'} m{number}" for number in range(400)]
    for name in "ab":
        Path(f"{name}.smi.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    arrived, add = [], Session._add
    monkeypatch.setattr(Session, "_add", lambda *given: arrived.append(given[1].splits) or add(*given))
    settings = {"split_size": 100, "kernel": "never", "rejects": "rejects.jsonl", "overwrite": True}
    run("*.smi.gz", {"search": "N"}, *last, output="local.tsv/", cluster={"workers": 0}, **settings)
    splits, arrived[:] = len(arrived), []
    run("*.smi.gz", {"search": "N"}, *last, output="remote.tsv/", cluster={"scheduler": cluster.address}, **settings)
    assert sum(arrived) == splits > 2 * len(arrived)
    assert files_in("remote.tsv") == files_in("local.tsv")
    rejects = [json.loads(line) for line in Path("rejects.jsonl").read_text().splitlines()]
    assert [(each["file"], each["line"]) for each in rejects] == [
        (f"{name}.smi.gz", line) for name in "ab" for line in (51, 148, 245, 342)
    ]


def test_counts_are_folded_as_a_tree_with_under_two_tasks_a_split(nci, cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        earlier = len(client.get_task_stream())  # by count, since the workers' times are only estimates
        result = molbag.read("nci.smi").then("count_atoms").run(client=client, split_size="1KB")
        ran = Counter(re.sub(r"-[0-9a-f]{32}", "", str(each["key"][0])) for each in client.get_task_stream()[earlier:])
    counts = [[row["element"], str(row["count"])] for row in result.to_arrow().to_pylist()]
    assert counts == element_rows(mol for _, mol in rdkit_molecules(nci))
    assert result.report.splits < ran.total() <= 2 * result.report.splits
    assert ran["foldby-a"] + 1 >= result.report.splits
    assert ran["foldby-a0"] and ran["foldby-b"] + ran["total-split"]


@pytest.mark.parametrize("place", ["here", "on the cluster"])
def test_workers_inflate_the_gzips_of_a_job_that_prints(folder, cluster, monkeypatch, place):
    lines = nci_lines()[:1800]
    for number in range(6):
        Path(f"{number}.smi.gz").write_bytes(gzip.compress("\n".join(lines[300 * number :][:300]).encode()))
    monkeypatch.setattr(input_plan, "SentRead", None)
    monkeypatch.setattr(task, "MOST_RETURNED", 1)
    where = {"workers": 8} if place == "here" else {"scheduler": cluster.address}
    ran = run("*.smi.gz", {"search": "N"}, split_size="2KB", kernel="never", cluster=where)
    assert ran.printed.splitlines() == rdkit_hits(lines, "N")
    ran = run("*.smi.gz", {"search": "N"}, {"limit": 400}, split_size="2KB", kernel="never", cluster=where)
    assert ran.printed.splitlines() == rdkit_hits(lines, "N")[:400]


@pytest.mark.parametrize("most_held", [10**9, 1])
def test_results_wait_on_disk_for_a_straggler_and_keep_their_order(folder, monkeypatch, most_held):
    monkeypatch.setattr(dispatch, "MOST_HELD_IN_MEMORY", 0)
    monkeypatch.setattr(dispatch, "MOST_HELD", most_held)
    lines = [f"{number} {'x' * 1000}" for number in range(1000)]
    write(
        "wait.py",
        "import os, time",
        "def step(record, last):",
        "    open(record['text'].split()[0], 'w')",
        "    while record['text'].startswith('0 ') and not os.path.exists(last): time.sleep(0.02)",
        "    return True",
    )
    stage = {"keep": {"function": "wait.py:step", "args": {"last": "./999" if most_held > 1 else "./30"}}}
    ran = run({"path": write("in.txt", *lines), "format": "text"}, stage, split_size="20KB", cluster={"workers": 2})
    assert ran.printed.splitlines() == lines


@pytest.mark.parametrize("before", [[], [{"sort": "heavy_atoms"}], [{"limit": 1000}]])
def test_a_function_on_a_small_file_gets_many_splits(nci, before):
    flush = "  def flush(self): open('splits', 'a').write('x')"
    write("count.py", "class Count:", "  def __call__(self, record): return True", flush)
    run("nci.smi", *before, {"keep": "count.py:Count"})
    assert len(Path("splits").read_text()) >= 24


def test_an_adaptive_cluster_with_no_workers_starts(nci):
    with distributed.LocalCluster(
        n_workers=0, threads_per_worker=1, protocol="tcp://", host="127.0.0.1", **QUIET
    ) as adaptive:
        adaptive.adapt(minimum=0, maximum=2, interval="100ms", wait_count=1000)
        with distributed.Client(adaptive, set_as_default=False) as client:
            result = molbag.read("nci.smi").then({"search": "N"}).run(client=client)
    assert result.to_arrow()["id"].to_pylist() == [line.split("\t")[1] for line in rdkit_hits(nci, "N")]


def test_a_worker_that_joins_takes_queued_work(nci, dask_cluster):
    """The first worker is held on the first record until another has seen the last."""
    write(
        "wait.py",
        "import os, time",
        "def step(record, folder):",
        "    open(f'{folder}/seen-{record[\"id\"]}', 'w') if record['id'] in ('1', '1200') else None",
        "    while record['id'] == '1' and not os.path.exists(f'{folder}/seen-1200'): time.sleep(0.02)",
        "    return True",
    )
    dask_cluster.add_worker()
    joining = threading.Thread(target=lambda: wait_until(Path("seen-1").exists) and dask_cluster.add_worker(wait=False))
    joining.start()
    stage = {"keep": {"function": "wait.py:step", "args": {"folder": str(Path.cwd())}}}
    ran = run("nci.smi", stage, output="out.smi", cluster={"scheduler": dask_cluster.address})
    joining.join()
    assert ran.records["rejected"] == 3
    assert Path("out.smi").read_text().splitlines() == [line for line, _ in rdkit_molecules(nci)]


def listening(process):
    everyone = (process, *process.children(recursive=True))
    return [each.laddr for one in everyone for each in one.net_connections() if each.status == psutil.CONN_LISTEN]


@pytest.mark.parametrize("flags", [["--dashboard"], slow([])])
def test_only_a_run_with_a_dashboard_listens_and_only_on_loopback(nci, flags):
    lines = "import os, time", "def step(record):", "  open('started', 'w')"
    write("wait.py", *lines, "  while not os.path.exists('go'): time.sleep(0.02)", "  return True")
    client = launch("keep", "wait.py:step", "nci.smi", "-o", "out.smi", "-j", 2, *flags, fresh=True)
    wait_until(Path("started").exists)
    addresses = listening(client)
    if flags:
        address = re.search(r"http://127\.0\.0\.1:\d+/status", read_until(client.stderr, "/status"))[0]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address) as page:
            assert "bokeh" in page.read().decode().lower()
    Path("go").touch()
    assert client.wait(PATIENCE) == 0
    assert {address.ip for address in addresses} == ({"127.0.0.1"} if flags else set())
    assert Path("out.smi").read_text().splitlines() == [line for line, _ in rdkit_molecules(nci)]
