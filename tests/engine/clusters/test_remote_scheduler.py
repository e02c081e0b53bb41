import gzip
import os
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from distributed import Security
from support import PATIENCE, json_lines, launch, rdkit_hits, read_until, run, split_results, wait_until, write
from support.dask_cluster import DaskCluster

from molbag.errors import MolbagError, UsageError


def environment_with(folder, code):
    """For a worker whose Python runs `code` as it starts."""
    write(folder / "site" / "sitecustomize.py", code)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder / "site"), os.environ.get("PYTHONPATH")]))}


def test_a_shared_cluster_gives_the_same_bytes_and_comes_to_no_harm(nci, dask_cluster):
    worker = dask_cluster.add_worker(threads=3)
    remote = {"cluster": {"scheduler": dask_cluster.address}, "split_size": "4KB"}
    Path("nci.gz").write_bytes(gzip.compress(Path("nci.smi").read_bytes()))
    assert run("nci.gz", "count_atoms", kernel="always", **remote).printed == run("nci.smi", "count_atoms").printed

    code = "import ctypes, os, time\nfrom helper import BAD\ndef work(record):\n  time.sleep(0.002)"
    write("mine.py", code, "  if record['id'] == BAD: ctypes.string_at(0)", "  return {**record, 'pid': os.getpid()}")
    for bad in ("7", "8"):  # an edited file is picked up by the next run
        write("helper.py", f"BAD = '{bad}'")
        run("nci.smi", {"map": "mine.py:work"}, output="out.jsonl", overwrite=True, **remote)
        assert [each["id"] for each in json_lines("out.jsonl.rejects.jsonl") if "crashed" in each["reason"]] == [bad]
    assert len({row["pid"] for row in json_lines("out.jsonl")}) >= 3
    assert worker.poll() is None
    assert not any(psutil.pid_exists(row["pid"]) for row in json_lines("out.jsonl"))


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("import sys; sys.modules['molbag'] = None", "has no molbag"),
        ("import rdkit.rdBase; rdkit.rdBase.rdkitVersion = '2020.03.1'", "has rdkit 2020.03.1"),
        ("import sys; sys.modules['hypothesis'] = None", "lacks the package hypothesis"),
    ],
)
def test_an_unfit_worker_is_named_before_any_work(nci, folder, dask_cluster, code, said):
    worker = dask_cluster.add_worker(**environment_with(folder, code))
    write("mine.py", "import hypothesis", "def fine(record): return True")
    with pytest.raises(UsageError, match=rf"the worker tcp://127\.0\.0\.1:\d+ {said}.*Install"):
        run("nci.smi", {"keep": "mine.py:fine"}, output="out.smi", cluster={"scheduler": dask_cluster.address})
    assert worker.poll() is None
    assert not list(Path().glob("out*"))


def test_a_run_waits_for_workers_checks_latecomers_and_outlives_a_loss(nci, folder, dask_cluster):
    write(
        "slow.py",
        "import os, time",
        "def slow(record, gate):",
        "  while record['id'] == '900' and not os.path.exists(gate):",
        "    time.sleep(0.05)",
        "  return True",
    )
    write(
        "job.yaml",
        "input: nci.smi",
        f"stages: [keep: {{function: 'slow.py:slow', args: {{gate: {folder}/open}}}}, search: N]",
        f"output: out.smi\nsplit_size: 4KB\ncluster: {{scheduler_file: {dask_cluster.file}}}",
    )
    client = launch("run", "job.yaml")
    read_until(client.stderr, "Waiting for workers")
    first = dask_cluster.add_worker()
    wait_until(lambda: split_results("out.smi.unfinished"))
    unfit = dask_cluster.add_worker(**environment_with(folder, "import sys; sys.modules['molbag'] = None"))
    read_until(client.stderr, "has no molbag")
    first.kill()
    Path("open").touch()
    dask_cluster.add_worker()
    assert client.wait(PATIENCE) == 0, client.stderr.read()
    assert Path("out.smi").read_text().splitlines() == rdkit_hits(nci, "N")
    assert unfit.poll() is None


def test_with_no_workers_it_gives_up(nci, dask_cluster):
    with pytest.raises(MolbagError, match="no usable worker came in 1 s"):
        run("nci.smi", cluster={"scheduler": dask_cluster.address, "wait": 1})


def test_tls(nci, folder):
    keys = Security.temporary()
    write("cert.pem", keys.tls_ca_file), write("key.pem", keys.tls_client_key)
    flags = ["--protocol", "tls", "--tls-ca-file", "cert.pem", "--tls-cert", "cert.pem", "--tls-key", "key.pem"]
    with closing(DaskCluster(folder, flags)) as cluster:
        cluster.add_worker()
        tls = {"ca_file": "cert.pem", "cert": "cert.pem", "key": "key.pem"}
        assert run("nci.smi", "count", cluster={"scheduler": cluster.address, "tls": tls}).printed == "1200\n"
        with pytest.raises(MolbagError, match="tls: "):
            run("nci.smi", "count", cluster={"scheduler": cluster.address})
