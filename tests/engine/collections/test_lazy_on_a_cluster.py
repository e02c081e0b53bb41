"""molbag in the middle of a program on a real scheduler, whose workers are programs of their own."""

import os
import random
import shutil
from contextlib import closing
from pathlib import Path

import dask
import dask.bag
import distributed
import pytest
from storage.tcp_relay import Relay
from support import rdkit_hits, wait_until
from support.dask_cluster import DaskCluster

import molbag

PARTITIONS, ROWS, KEY_BYTES = 4, 5000, 250


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with closing(DaskCluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.workers = [cluster.add_worker(wait=False, fresh=True) for _ in range(2)]
        wait_until(lambda: all("Registered to" in worker.log.read_text() for worker in cluster.workers))
        yield cluster


def test_workers_read_the_input_and_the_client_hears_of_rejects(nci, cluster):
    where = molbag.Map(lambda record: {**record, "parent": os.getppid()})
    with distributed.Client(cluster.address), pytest.warns(molbag.RejectWarning) as heard:
        lazy = molbag.read("nci.smi").then({"search": "Cl"}, where).lazy(split_size="9KB")
        records, rejects = dask.compute(lazy.to_bag(), lazy.rejects)
        wait_until(lambda: any("rejected 3 of 1,203" in str(each.message) for each in heard))
    assert [f"{record['smiles']}\t{record['id']}" for record in records] == rdkit_hits(nci, "Cl")
    assert {record["parent"] for record in records} <= {worker.pid for worker in cluster.workers}
    assert [(each["file"], each["line"]) for each in rejects] == [("nci.smi", 1), ("nci.smi", 601), ("nci.smi", 1203)]


def test_a_shuffle_between_the_users_own_steps_keeps_the_rows_off_the_client(folder, cluster):
    def rows(seed):
        chance = random.Random(seed % 2)
        return [{"key": chance.randbytes(KEY_BYTES // 2).hex(), "n": seed} for _ in range(ROWS)]

    job = molbag.from_bag(dask.bag.from_sequence(range(PARTITIONS), partition_size=1).map(rows).flatten())
    job = job.then({"dedupe": "key"})
    with Relay(int(cluster.address.rpartition(":")[2])) as relay, distributed.Client(relay.url.replace("http", "tcp")):
        kept = job.to_bag(work_folder="work").persist()
        assert dict(kept.pluck("n").frequencies().compute()) == {0: ROWS, 1: ROWS}
        assert job.run("out.jsonl/").report.tally.kept == 2 * ROWS
        assert 0 < relay.bytes_out + relay.bytes_back < 0.1 * PARTITIONS * ROWS * KEY_BYTES
        wait_until(lambda: not list(Path("work").glob("*/*/")))


def test_a_folder_that_the_workers_cannot_see(nci, cluster):
    with distributed.Client(cluster.address):
        bag = molbag.read("nci.smi").then("count_atoms").to_bag(work_folder="work")
        shutil.rmtree("work")
        with pytest.raises(molbag.UsageError, match="work_folder="):
            bag.compute()
