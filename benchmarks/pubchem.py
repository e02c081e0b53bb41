"""molbag on a PubChem dump, or on a stand-in of any size, beside other toolkits.

molbag reads all of it. The others get its first records, and their rates and answers are compared there.
"""

import argparse
import gzip
import shutil
import subprocess
from collections import Counter
from functools import partial
from importlib.util import find_spec
from time import perf_counter

import dask.bag
from harness import benchmark, lines_of
from peers import cdk_program, chematic_count, has_cdk, printed_counts, rdkit_atoms, rdkit_count

OXAMIDE = "NC(=O)C(=O)N"
JOBS = {"count-atoms": ["count-atoms"], "oxamide search": ["search", OXAMIDE, "--count"]}


def stand_in(context, lines):
    """One gzip in PubChem's layout, of both samples over and over. It is written once and copied, as members."""
    unnamed = lines_of(context.data("pubchem/sample-50k.smi.gz"))
    sample = lines_of(context.data("pubchem/CID-SMILES.gz")) + [b"%d\t%s" % pair for pair in enumerate(unnamed, 1)]
    whole, rest = divmod(lines, len(sample))
    path, member = context.scratch / "CID-SMILES.gz", gzip.compress(b"".join(sample), compresslevel=6)
    with path.open("wb") as file:
        file.writelines([member] * whole)
        file.write(gzip.compress(b"".join(sample[:rest])))
    return path


def first_records(context, dump, count):
    """As a file for the commands, and as a list for the loops."""
    is_sd = ".sdf" in str(dump)
    path = context.scratch / ("first.sdf" if is_sd else "first.smi")
    context.molbag("limit", count, dump, "-o", path)
    text = path.read_text()
    return path, text.split("$$$$\n")[:-1] if is_sd else [line.partition("\t")[0] for line in text.splitlines()]


def timed(work):
    started = perf_counter()
    answer = work()
    return perf_counter() - started, answer


def plain_bag(context, records):
    bag = dask.bag.from_sequence(records, npartitions=8 * context.options.workers)
    hits = bag.map_partitions(lambda part: [rdkit_count(OXAMIDE, part)]).sum()
    with dask.config.set({"multiprocessing.context": "fork"}):
        return timed(partial(hits.compute, scheduler="processes", num_workers=context.options.workers))


def open_babel(is_sd, records):
    text = "".join(f"{record}$$$$\n" if is_sd else f"{record}\n" for record in records)
    command = ["obabel", "-isdf" if is_sd else "-ismi", "-otxt", "-e", "-s", OXAMIDE]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.count("\n")


def cdk(context, path):
    command = [*cdk_program("CdkSearch", context.scratch), OXAMIDE, path, str(context.options.workers)]
    hits, seconds = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    return float(seconds), int(hits)


def in_processes(context, loop, records):
    seconds, shares = context.in_processes(loop, records)
    return seconds, sum(shares)


def peer_rates(context, path, records):
    """Records a second for the oxamide search. Only RDKit's answers must be molbag's; the others' are shown."""
    is_sd = path.suffix == ".sdf"
    peers = {
        "RDKit": partial(in_processes, context, partial(rdkit_count, OXAMIDE), records),
        "RDKit on dask.bag": partial(plain_bag, context, records),
        "Open Babel": shutil.which("obabel") and partial(in_processes, context, partial(open_babel, is_sd), records),
        "CDK": not is_sd and has_cdk() and partial(cdk, context, path),
        "chematic": not is_sd and find_spec("chematic") and partial(timed, partial(chematic_count, OXAMIDE, records)),
    }
    ours = int(context.molbag(*JOBS["oxamide search"], path, "--kernel", "always").printed)
    rates = {}
    for name, search in peers.items():
        if not search:
            print(f"{name} is skipped: it is not installed, or has no driver here for this format")
            continue
        seconds, hits = search()
        if name.startswith("RDKit"):
            context.require_same(name, ours, hits)
        rates[name] = len(records) / seconds
        context.figure(name, rates[name], "/s", detail=f"{hits} hits; molbag {ours}")
    atoms = sum(context.in_processes(rdkit_atoms, records)[1], Counter())
    context.require_same(
        "atoms", printed_counts(context.molbag("count-atoms", path, "--kernel", "always").printed), atoms
    )
    return rates


def chart(rates, title, path):
    import matplotlib.figure

    names = sorted(rates, key=rates.get)
    figure = matplotlib.figure.Figure(figsize=(7, 2.8), layout="constrained")
    axes = figure.add_subplot(title=title, xlabel="records a second")
    bars = axes.barh(names, [rates[name] for name in names], color=["C0" if "molbag" in n else "0.7" for n in names])
    axes.bar_label(bars, fmt="{:,.0f}", padding=3)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.get_major_locator().set_params(nbins=4)
    axes.margins(x=0.18)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--dump", help="a path, glob or URL: CID-SMILES.gz, or Compound_*.sdf.gz files")
    parser.add_argument("--lines", type=float, nargs="+", default=[1e6, 10e6, 124e6], help="the stand-ins' sizes")
    parser.add_argument("--peer-records", type=int, default=75_000)
    parser.add_argument("--chart", help="write the rates here, as .svg or .png")
    with benchmark(__doc__, parser) as context:
        options, rates = context.options, {}
        for lines in [None] if options.dump else options.lines:
            dump = options.dump or stand_in(context, context.scaled(int(lines)))
            rates = rates or peer_rates(context, *first_records(context, dump, options.peer_records))
            has_target = lines in (None, max(options.lines)) and ".sdf" not in str(dump)
            for name, job in JOBS.items():
                run = context.molbag(*job, dump)
                read = run.report["records"]["read"]
                rates["molbag"] = read / run.seconds
                spent = ", ".join(f"{part} {seconds:.1f}" for part, seconds in run.report["seconds"].items())
                label = f"{name}, {read:,} records"
                detail = f"{run.seconds:.1f} s, {rates['molbag']:,.0f}/s ({spent})"
                context.figure(
                    f"{label}, over RDKit",
                    rates["molbag"] / rates["RDKit"],
                    "x",
                    50 if has_target else None,
                    None,
                    detail,
                )
                context.figure(f"{label}, memory", run.peak_bytes / 1e9, "GB", at_most=1.5)
        if options.chart:
            chart(rates, f"Oxamide search of PubChem records on {options.workers} cores", options.chart)


if __name__ == "__main__":
    main()
