"""How a job scales: two workers against one, and the parts that only the client does."""

import gzip
import sys
from time import perf_counter

from harness import benchmark, lines_of, time_command

from molbag.engine.plan.input_plan import make_plan
from molbag.job.model import Job

SEARCH = ("search", "c1ccccc1", "--count")
SPLITS = 50_000

LIST_SPLITS = """
import psutil, sys
from molbag.engine.client.preparation import prepare
from molbag.job.model import Job
plan = prepare(Job(input=sys.argv[1], split_size=sys.argv[2])).plan
splits = list(plan.reads(1000, False, (), {}))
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


def main():
    with benchmark(__doc__, parts=("workers", "guard", "splits", "serial")) as context:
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


if __name__ == "__main__":
    main()
