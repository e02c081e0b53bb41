"""molbag on a Dask scheduler with separate workers: what passes the client, what a split costs, and who is busy."""

import gzip
import operator
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import distributed
import numpy as np
import psutil
from harness import benchmark, lines_of, sd_records_of, time_command
from pyarrow import parquet
from rdkit import Chem, rdBase

from molbag.engine.clusters.dispatch import splits_a_task

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from storage.tcp_relay import Relay
from support.dask_cluster import DaskCluster

SEARCH = ("search", "c1ccccc1")
CORES = 1000
SPLIT = 16 * 1024**2
PLAIN_FILE = 1024**4
"""A file that gives 1,000 cores a quarter of a minute's work: some 12 billion SMILES."""
SPLITS_OF_AN_SD_FILE = 134  # PubChem has 350 files of 2.2 GB of text
SLEEP, STRAGGLE = 0.25, 40

CLIENT = """
import sys, time
from molbag import cli
from molbag.engine.client import run, session
session.splits_a_task = lambda *_, together=int(sys.argv.pop(1)): together

def publish(*arguments, real=run._publish):
    print(time.process_time() - idling * (time.monotonic() - started), time.process_time(), file=sys.__stdout__)
    return real(*arguments)

def judge(self, totals, real=session.Session._judge):
    global idling
    before, then = time.process_time(), time.monotonic()
    for _ in range(100):
        time.sleep(0.1)
        self.tick()
    idling = (time.process_time() - before) / (time.monotonic() - then)
    real(self, totals)

started, session.Session._judge = time.monotonic(), judge
run._publish = publish
cli.main()
"""

SLEEPER = """
import os, time
def step(record, seconds, straggler, straggle, log):
    started = time.time()
    time.sleep(straggle if record["id"] == str(straggler) else seconds)
    with open(log, "a") as file:
        print(os.getpid(), started, time.time(), file=file)
    return True
"""


def molbag(*arguments):
    return time_command([sys.executable, "-m", "molbag", *arguments, "--overwrite"], subprocess.DEVNULL)


def cluster_of(context, *threads):
    cluster = DaskCluster(tempfile.mkdtemp(dir=context.scratch))
    for count in threads:
        cluster.add_worker(threads=count)
    return closing(cluster)


def bytes_through_client(cluster, *command):
    with Relay(int(cluster.address.rpartition(":")[2])) as relay:
        took = molbag(*command, "--scheduler", relay.url.replace("http", "tcp"))
    return relay.bytes_out + relay.bytes_back, took


def through_the_client(context, lines):
    """All that the client sends to the scheduler or gets from it, over the size of the input."""
    chance, table = random.Random(1), context.scratch / "table.csv"
    with table.open("wb") as file:
        file.write(b"smiles,id,price\n")
        for number in range(context.scaled(3_000_000)):
            file.write(b"%s,V%d,%d\n" % (lines[number % len(lines)].split()[1], chance.randrange(10**7), number % 9973))
    jobs = (("dedupe", "--key=id"), ("sort", "price"), ("group-by", "id"), ("sample", "0.5"), ("uuid",))
    with cluster_of(context, 1, 1) as cluster:
        for job in jobs:
            passed, took = bytes_through_client(cluster, *job, table, "-o", f"{context.scratch}/out.parquet/")
            share = 100 * passed / table.stat().st_size
            context.figure(f"bytes through the client, {job[0]}", share, "%", at_most=2, detail=f"{took.seconds:.0f} s")


def against_dask(context, lines):
    """molbag's shuffle and Dask's own, from one CSV file to a folder of Parquet files, on the same two workers.

    The rows are as long as a library's, but are not molecules, which molbag alone would parse.
    """
    import dask.bag
    import dask.dataframe

    rows, table, output = context.scaled(3_000_000), context.scratch / "keys.csv", f"{context.scratch}/out.parquet/"
    keys = np.random.default_rng(1).integers(rows, size=rows)
    with table.open("wb") as file:
        file.write(b"note,id\n")
        file.writelines(b"is %s,V%d\n" % (lines[n % len(lines)].split()[1], key) for n, key in enumerate(keys.tolist()))
    distinct, block = len(np.unique(keys)), table.stat().st_size // 16 + 1
    frame = dask.dataframe.read_csv(table, blocksize=block, dtype=str)
    bag = dask.bag.read_text(table, blocksize=block).remove(lambda line: line == "note,id\n").map(_row)
    firsts = bag.groupby(operator.itemgetter(1), shuffle="tasks").map(lambda group: group[1][0])
    meta = {"note": str, "id": str}
    theirs = {
        "dedupe by DataFrame (p2p)": lambda: frame.drop_duplicates("id", split_out=True, shuffle_method="p2p"),
        "dedupe by Bag.groupby": lambda: firsts.to_dataframe(meta),
        "dedupe by Bag.distinct": lambda: bag.distinct(operator.itemgetter(1)).to_dataframe(meta),
        "sort by DataFrame (p2p)": lambda: frame.sort_values("id", shuffle_method="p2p"),
    }
    ours = {"dedupe by molbag": ("dedupe", "--key=id"), "sort by molbag": ("sort", "id", "--alphabetical")}
    with cluster_of(context, 1, 1) as cluster, distributed.Client(cluster.address):
        frame.head(1)  # so that no worker is timed while it imports pandas
        for name in sorted(theirs | ours):
            shutil.rmtree(output, ignore_errors=True)
            started, before = time.perf_counter(), cpu_seconds(cluster)
            if name in ours:
                molbag(*ours[name], table, "-o", output, "--scheduler", cluster.address)
            else:
                theirs[name]().to_parquet(output, write_index=False, compression="zstd")
            seconds, busy = time.perf_counter() - started, cpu_seconds(cluster) - before
            written = sum(parquet.read_metadata(part).num_rows for part in Path(output).glob("part*"))
            context.require_same(name, written, rows if name.startswith("sort") else distinct)
            context.figure(f"{name}, CPU time", busy, "s", detail=f"{seconds:.1f} s on the clock")


def _row(line):
    return tuple(line.rstrip().split(","))


def cpu_seconds(cluster):
    """Of the client, the scheduler, the workers, and their children that have ended."""
    return sum(sum(process.cpu_times()[:4]) for process in (psutil.Process(), *cluster.processes))


def tasks_a_split(context, lines):
    tiny, splits = context.repeated("tiny.smi", lines, 20_000), 200
    with cluster_of(context, 1, 1) as cluster, distributed.Client(cluster.address) as client:
        for job in ("count-atoms",), (*SEARCH, "-o", f"{context.scratch}/out.smi/"), ("uuid",):
            split_size = f"--split-size={tiny.stat().st_size // splits}"
            with distributed.get_task_stream(client) as stream:
                molbag(*job, tiny, split_size, "--scheduler", cluster.address)
            context.figure(f"Dask tasks a split, {job[0]}", len(stream.data) / splits, "", at_most=2)


def seconds_a_split(context, path, text_bytes):
    """What one core takes for a default split of a long input, reading and writing included."""
    report = context.molbag(*SEARCH, path, "-o", f"{context.scratch}/rate/", f"--split-size={SPLIT}", workers=1).report
    busy = sum(seconds for name, seconds in report["seconds"].items() if name not in ("elapsed", "publish"))
    return busy * SPLIT / text_bytes


def cost_of_a_split(context, cluster, inputs, split_size, together):
    """The CPU time that each further split costs the client and the scheduler, and then the client at the end.

    `inputs` has one with few splits and one with many. What the two spend while they only wait is left out,
    since 1,000 cores would not keep them waiting for each split as one does.
    """

    def spent():
        clients = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        return np.array([time.monotonic(), sum(cluster.processes[0].cpu_times()[:2]), clients])

    before = spent()
    time.sleep(10)
    rest, idling, _ = spent() - before
    costs = []
    for pattern, splits in inputs:
        flags = "-o", f"{context.scratch}/cost-{splits}-{together}/", f"--split-size={split_size}", "--kernel=always"
        before = spent()
        command = sys.executable, "-c", CLIENT, together, *SEARCH, pattern, *flags, "--scheduler", cluster.address
        working, until_the_end = map(float, time_command(command).printed.split())
        seconds, scheduler, client = spent() - before
        costs.append(np.array([working, scheduler - seconds * idling / rest, client - until_the_end, splits]))
    *more, splits = costs[1] - costs[0]
    return more / splits


def cores_kept_busy(context, lines):
    """A core's time on a split, over what the split costs the busier of the two processes that all cores share.

    The costs are measured on tiny splits, shared out among tasks as they would be on 1,000 cores.
    """
    records = sd_records_of(context.data("pubchem/compounds.sdf.gz"))
    (packed := context.scratch / "Compound.sdf.gz").write_bytes(gzip.compress(b"".join(records)) * 100)
    smi = context.repeated("pubchem.smi", lines, context.scaled(10_000_000))
    work = (
        seconds_a_split(context, packed, 100 * sum(map(len, records))),
        seconds_a_split(context, smi, smi.stat().st_size),
    )
    line, few, many = b"c1ccccc1CCO 000\n", 2000, context.scaled(20_000)
    for number in range(many // SPLITS_OF_AN_SD_FILE):
        name = f"{'few' if number < few // SPLITS_OF_AN_SD_FILE else 'more'}-{number}.smi.gz"
        (context.scratch / name).write_bytes(gzip.compress(line * 8 * SPLITS_OF_AN_SD_FILE))
    streams = [
        (f"{context.scratch}/{name}-*.gz", count - count % SPLITS_OF_AN_SD_FILE)
        for name, count in (("few", few), ("*", many))
    ]
    plain = [(context.repeated(f"{count}.smi", [line], 8 * count), count) for count in (few, many)]
    cases = ("PubChem's SD files", streams, 1), ("one plain file", plain, splits_a_task(CORES, PLAIN_FILE // SPLIT))
    with cluster_of(context, 1) as cluster:
        for (name, inputs, together), seconds in zip(cases, work, strict=True):
            client, scheduler, publishing = cost_of_a_split(context, cluster, inputs, 8 * len(line), together)
            shared = f"{client * 1e3:.3f} on the client, {scheduler * 1e3:.3f} on the scheduler"
            detail = f"a split: {seconds * 1e3:.0f} ms on a core, {shared}"
            cores = seconds / max(client, scheduler)
            context.figure(f"cores kept busy on {name}", cores, "", at_least=CORES, detail=detail)
            context.figure("  naming a part, after the work", publishing * 1e3, "ms")


def sleeping(context, cluster, records, *flags, seconds, straggler=-1):
    """The process, start and end of each call of a function that sleeps."""
    (code := context.scratch / "sleeper.py").write_text(SLEEPER)
    (log := context.scratch / "calls.log").write_text("")
    (smi := context.scratch / "sleep.smi").write_text("".join(f"CC(=O)Oc1ccccc1C(=O)O {n}\n" for n in range(records)))
    given = {"seconds": seconds, "straggler": straggler, "straggle": STRAGGLE, "log": log}
    molbag(
        "keep",
        f"{code}:step",
        smi,
        *(f"--args={key}={value}" for key, value in given.items()),
        *flags,
        "--scheduler",
        cluster.address,
    )
    return [(int(pid), float(start), float(end)) for pid, start, end in map(str.split, log.read_text().splitlines())]


def small_job(context, lines):
    with cluster_of(context, 4, 4) as cluster:
        calls = sleeping(context, cluster, 1500, seconds=0.03)
    context.figure("threads of 8 that work on 1,500 slow records", len({pid for pid, _, _ in calls}), "", at_least=8)


def straggler(context, lines):
    """From when all threads have started until the first runs out of work."""
    records = context.scaled(int(64 * 2.5 * STRAGGLE / SLEEP))
    with cluster_of(context, 32, 32) as cluster:
        for name, flags in ("writing", ["-o", f"{context.scratch}/slept/"]), ("printing", []):
            calls = sleeping(
                context, cluster, records, *flags, "--split-size=512", seconds=SLEEP, straggler=records // 4
            )
            by_process = [[call for call in calls if call[0] == pid] for pid in {call[0] for call in calls}]
            first, last = max(own[0][1] for own in by_process), min(own[-1][2] for own in by_process)
            busy = sum(max(0, min(end, last) - max(start, first)) for _, start, end in calls) / (64 * (last - first))
            detail = f"over {last - first:.0f} s"
            context.figure(f"64 threads busy past a straggler, {name}", 100 * busy, "%", at_least=90, detail=detail)


def _plain_loop(compute, lines):
    with rdBase.BlockLogs():
        molecules = ((Chem.MolFromSmiles(smiles), id) for id, smiles in map(str.split, lines))
        return sum(len(f"{id}\t{compute(mol)}\n") > 0 for mol, id in molecules if mol)


def _inchikey(lines):
    return _plain_loop(Chem.MolToInchiKey, lines)


def rdkit_stages(context, lines):
    """The loop gets the sample once, and its time is scaled up."""
    repeats = max(1, context.scaled(500_000) // len(lines))
    smi = context.repeated("rdkit.smi", lines, repeats * len(lines))
    seconds, counts = context.in_processes(_inchikey, [line.decode() for line in lines])
    ours = context.molbag("descriptors", "inchikey", smi, stdout=subprocess.DEVNULL)
    context.require_same("InChIKeys", ours.report["records"]["kept"], repeats * sum(counts))
    context.figure("descriptors inchikey, over a plain loop", repeats * seconds / ours.seconds, at_least=0.9)


PARTS = {
    "client": through_the_client,
    "shuffles": against_dask,
    "tasks": tasks_a_split,
    "cores": cores_kept_busy,
    "small": small_job,
    "straggler": straggler,
    "rdkit": rdkit_stages,
}


def main():
    with benchmark(__doc__, parts=list(PARTS)) as context:
        lines = lines_of(context.data("pubchem/CID-SMILES.gz"))
        for part, measure in PARTS.items():
            if context.wants(part):
                measure(context, lines)


if __name__ == "__main__":
    main()
