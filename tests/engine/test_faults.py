"""Kills children, workers and the client at random moments. MOLBAG_FAULT_ROUNDS=50 runs the long form."""

import gzip
import json
import os
import random
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support import files_in, launch, nci_lines, run, write

ROUNDS = int(os.environ.get("MOLBAG_FAULT_ROUNDS", "4"))
JOB = {
    "input": ["big.smi", "big.gz"],
    "stages": [{"search": "C"}],
    "split_size": "20KB",
    "kernel": "never",
}


def job_into(folder):
    return JOB | {
        "rejects": f"{folder}/rejects.jsonl",
        "branches": {
            "file": {"stages": [{"search": "N"}], "output": f"{folder}/hits.csv.gz"},
            "parts": {"output": f"{folder}/parts.parquet/"},
            "counts": {"stages": ["count_atoms"], "output": f"{folder}/atoms.tsv"},
        },
    }


def results(folder):
    files = {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}
    return files | files_in(Path(folder, "parts.parquet"))


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write("big.smi", *nci_lines())
        Path("big.gz").write_bytes(gzip.compress(Path("big.smi").read_bytes()))
        started = time.monotonic()
        records = run(**job_into("clean")).records
        yield results("clean"), records, time.monotonic() - started


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_every_result_is_that_of_a_clean_run(clean, seed, request):
    expected, records, seconds = clean
    chance, out = random.Random(seed), f"round-{seed}"
    cluster = request.getfixturevalue("dask_cluster") if seed % 2 else None
    workers = [cluster.add_worker(), cluster.add_worker()] if cluster else []
    place = {"scheduler": cluster.address} if cluster else {"workers": 2}
    write("job.yaml", json.dumps({**job_into(out), "cluster": place, "report": f"{out}.json"}))

    client = launch("run", "job.yaml")
    for victim in chance.sample(["child", "worker", "client", "everything"], 4):
        time.sleep(chance.uniform(0.1, 0.4) * seconds)
        if client.poll() is not None:
            break
        with suppress(psutil.NoSuchProcess):
            children = [child for parent in (client, *workers) for child in parent.children()]
            lost_workers = {"worker": workers[:1], "everything": workers}.get(victim, [])
            kill({"child": children[:1], "client": [client], "everything": [client, *children]}.get(victim, []))
            kill(lost_workers)
            workers = workers[len(lost_workers) :] + [cluster.add_worker(wait=False) for _ in lost_workers]
        if victim in ("client", "everything") and client.wait() != 0:
            client = launch("run", "job.yaml", "--resume")
    said = client.communicate(timeout=240)[1]

    assert client.returncode == 0, said
    assert results(out) == expected
    assert json.loads(Path(f"{out}.json").read_text())["records"] == records
