"""How a job scales: two workers against one, the cost of a task, and the parts that only the client does."""

import gzip
import sys
from contextlib import closing
from pathlib import Path
from time import perf_counter

import psutil
from harness import benchmark, lines_of, sd_records_of, time_command

from molbag.engine.plan.input_plan import make_plan
from molbag.job.model import Job

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SEARCH = ("search", "c1ccccc1", "--count")
SPLITS = 50_000

LIST_SPLITS = """
import psutil, sys
from molbag.engine.plan.preparation import prepare
from molbag.job.model import Job
plan = prepare(Job(input=sys.argv[1], split_size=sys.argv[2])).plan
splits = list(plan.reads(1000, False, ()))
print(len(splits), psutil.Process().memory_info().rss)
"""


def workers(context, smi):
    one, two = (context.molbag(*SEARCH, *[smi] * 3, workers=count) for count in (1, 2))
    context.require_same("one worker and two", one.printed, two.printed)
    context.figure("2 workers over 1", one.seconds / two.seconds, at_least=1.8, detail=f"{one.seconds:.0f} s on one")


def guard(context, smi):
    """`--workers 0` has no child process and no guard, and is otherwise like one worker."""
    guarded, bare = (context.molbag("search", "NC(=O)C(=O)N", "--count", smi, smi, workers=count) for count in (1, 0))
    context.figure("time with a guarded child over none", guarded.seconds / bare.seconds, at_most=1.03)


def many_splits(context, smi):
    size = smi.stat().st_size // context.scaled(SPLITS)
    planned = time_command([sys.executable, "-c", LIST_SPLITS, smi, size])
    context.figure(f"planning {int(planned.printed.split()[0]):,} splits", planned.seconds, "s", at_most=10)
    context.figure("  the client's memory", int(planned.printed.split()[1]) / 1e6, "MB", at_most=500)


def task_costs(context, lines):
    """CPU time that a further split costs the client and the scheduler."""
    from dask_cluster import DaskCluster

    def cpu(process):
        return sum(process.cpu_times()[:2])

    tiny = context.repeated("tiny.smi", lines, 20_000)
    with closing(DaskCluster(context.scratch)) as cluster:
        cluster.add_worker(threads=32)  # sets the size of a wave; most of the threads only wait
        costs = []
        for splits in (500, 3000):
            before = cpu(cluster.processes[0]), sum(psutil.Process().cpu_times()[2:4])
            split = f"--split-size={tiny.stat().st_size // splits}"
            command = [sys.executable, "-m", "molbag", *SEARCH, tiny, split, "--kernel=always"]
            time_command([*command, "--scheduler", cluster.address])
            costs.append((cpu(cluster.processes[0]) - before[0], sum(psutil.Process().cpu_times()[2:4]) - before[1]))
    for name, few, many in zip(("scheduler", "client"), *costs, strict=True):
        context.figure(f"CPU time a split on the {name}", (many - few) / 2500 * 1000, "ms")


def serial_parts(context, smi):
    packed = context.scratch / "part.smi.gz"
    with smi.open("rb") as source:
        packed.write_bytes(gzip.compress(source.read(200_000_000), compresslevel=6))
    (source,) = make_plan(Job(input=str(packed))).sources
    started = perf_counter()
    inflated = sum(map(len, source.reader.stream_blocks(source.file, 16 << 20)))
    context.figure("inflating one gzip on the client", inflated / 1e6 / (perf_counter() - started), "MB/s")
    for suffix in ("smi", "csv", "parquet"):
        as_file = context.molbag("convert", packed, "-o", context.scratch / f"out.{suffix}")
        seconds = as_file.report["seconds"]["publish"]
        context.figure(f"joining the parts of one .{suffix} file", inflated / 1e6 / seconds, "MB/s")


def work_a_split(context):
    records = sd_records_of(context.data("pubchem/compounds.sdf.gz"))
    packed = context.scratch / "Compound.sdf.gz"
    packed.write_bytes(gzip.compress(b"".join(records)) * 40)
    for kernel in ("always", "never"):
        report = context.molbag(*SEARCH, packed, "--kernel", kernel, workers=0).report
        busy = sum(seconds for name, seconds in report["seconds"].items() if name != "elapsed")
        megabytes = sum(map(len, records)) * 40 / 1e6
        context.figure(f"a core's rate on gzipped SD files, --kernel {kernel}", megabytes / busy, "MB/s")


def main():
    with benchmark(__doc__, parts=("workers", "guard", "splits", "tasks", "serial")) as context:
        lines = lines_of(context.data("pubchem/CID-SMILES.gz"))
        smi = context.repeated("pubchem.smi", lines, context.scaled(10_000_000))
        for part, measure in (
            ("workers", workers),
            ("guard", guard),
            ("splits", many_splits),
            ("serial", serial_parts),
        ):
            if context.wants(part):
                measure(context, smi)
        if context.wants("tasks"):
            task_costs(context, lines)
            work_a_split(context)


if __name__ == "__main__":
    main()
