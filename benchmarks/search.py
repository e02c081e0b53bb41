"""Counting atoms and searching by SMARTS: the whole command against plain RDKit and chematic."""

import csv
import gzip
import shutil
import sys
from collections import Counter
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from time import perf_counter

from harness import benchmark, lines_of, sd_records_of, time_command
from peers import chematic_count, molecules, printed_counts, rdkit_atoms, rdkit_count
from rdkit import RDConfig
from rdkit.Chem import FilterCatalog

OXAMIDE = "NC(=O)C(=O)N"
SELECTIVE = [OXAMIDE, "[N;!R]=[N+]=[N-]", "c1ccc2c(c1)[nH]c1ccccc12"]
BROAD = [
    *("c1ccccc1", "[R2]", "[CX3](=O)[OX2H1]", "[$(c1ccccc1),$(c1ccncc1)]!@[#7,#8]", "c1ccncc1", "[NX3][CX3]=[OX1]"),
    *("[OX2H]", "[F,Cl,Br,I]", "[r5]", "a!@a", "[NX3;H2,H1;!$(NC=O)]", "C1CCNCC1", "[#6][OX2][#6]", "[nH]"),
    *("[#16X4](=O)=O", "[CX4;R][CX4;R][CX4;R]", "[!$(*#*)&!D1]-&!@[!$(*#*)&!D1]", "*~*~*~*~*~*~[#7]", "[+,-]"),
    "c1ccc2ccccc2c1",
]


class Library:
    """A sample repeated to `count` records. Peers loop over the sample once, and their answers are scaled up."""

    def __init__(self, context, name, records, structures, count):
        self.context, self.structures = context, structures
        self.repeats = max(1, round(context.scaled(count) / len(records)))
        self.count = self.repeats * len(records)
        self.path = context.repeated(name, records, self.count)

    def rdkit(self, loop, start=0):
        """The seconds that the whole library would take, and the sample's answer."""
        seconds, shares = self.context.in_processes(loop, self.structures)
        return seconds * self.repeats, sum(shares, start)

    def search(self, smarts):
        """molbag's run, and how many times faster than RDKit it was."""
        timed = self.context.molbag("search", smarts, self.path, "--count")
        seconds, hits = self.rdkit(partial(rdkit_count, smarts))
        self.context.require_same(f"{smarts} in {self.path.name}", int(timed.printed), hits * self.repeats)
        return timed, seconds / timed.seconds

    def count_atoms(self):
        timed = self.context.molbag("count-atoms", self.path)
        seconds, atoms = self.rdkit(rdkit_atoms, Counter())
        expected = {symbol: count * self.repeats for symbol, count in atoms.items()}
        self.context.require_same(f"atoms in {self.path.name}", dict(printed_counts(timed.printed)), expected)
        parse_seconds, _ = self.rdkit(partial(rdkit_count, "[#0]"))  # a Python loop over atoms would flatter molbag
        return timed, min(seconds, parse_seconds) / timed.seconds

    def chematic_seconds(self, smarts):
        started = perf_counter()
        chematic_count(smarts, self.structures)
        return (perf_counter() - started) * self.repeats

    def rate(self, timed):
        return f"{timed.seconds:.1f} s, {self.count / timed.seconds:,.0f} records/s"


def smiles_library(context, name, smiles_field, count):
    lines = lines_of(context.data(name))[:25_000]
    return Library(context, Path(name).stem, lines, [line.split()[smiles_field].decode() for line in lines], count)


def start_up(context, pubchem):
    command = [sys.executable, "-m", "molbag"]
    cold = time_command(
        ["env", f"MOLBAG_CACHE_DIR={context.scratch}", *command, "count", "--kernel=always", pubchem.path]
    )
    warm = context.molbag("count", pubchem.path)
    context.figure("compiling the kernel", cold.seconds - warm.seconds, "s", at_most=60)
    context.figure(
        "molbag --help", median(time_command([*command, "--help"]).seconds for _ in range(5)), "s", at_most=0.5
    )
    small = context.repeated("small.smi", lines_of(context.data("pubchem/CID-SMILES.gz")), 1000)
    context.figure(
        "a job of 1,000 lines", median(context.molbag("count-atoms", small).seconds for _ in range(3)), "s", at_most=2
    )


def main_job(context, pubchem):
    plain, speed = pubchem.count_atoms()
    context.figure("count-atoms over RDKit", speed, at_least=50, detail=pubchem.rate(plain))
    kernel = plain.report["kernel"]
    context.figure("deferred to RDKit", 100 * kernel["deferred"] / pubchem.count, "%", at_most=0.3)
    for smarts in SELECTIVE:
        timed, speed = pubchem.search(smarts)
        context.figure(f"{smarts} over RDKit", speed, at_least=50, detail=pubchem.rate(timed))
    packed = context.scratch / "CID-SMILES.gz"
    with pubchem.path.open("rb") as source, gzip.open(packed, "wb", compresslevel=6) as sink:
        shutil.copyfileobj(source, sink)
    for name, job in (("count-atoms", ["count-atoms"]), ("oxamide search", ["search", OXAMIDE, "--count"])):
        pairs = [(context.molbag(*job, packed), context.molbag(*job, pubchem.path)) for _ in range(3)]
        context.require_same(f"{name} from gzip", *(timed.printed for timed in pairs[0]))
        ratio = median(one.seconds / other.seconds for one, other in pairs)
        context.figure(f"{name}: time from one gzip over plain", ratio, at_most=1.2, detail=pubchem.rate(pairs[0][0]))
    context.figure("memory, all processes", max(timed.peak_bytes for timed in pairs[0]) / 1e9, "GB", at_most=1.5)


def broad_queries(context, pubchem):
    for smarts in BROAD:
        counted, speed = pubchem.search(smarts)
        context.figure(f"{smarts} over RDKit", speed, at_least=30, detail=pubchem.rate(counted))
        written = context.molbag("search", smarts, pubchem.path, "-o", context.scratch / "hits.smi")
        (context.scratch / "hits.smi").unlink()
        context.figure("  time with the hits written over --count", written.seconds / counted.seconds, at_most=1.25)
        if find_spec("chematic"):
            context.figure("  over chematic", pubchem.chematic_seconds(smarts) / counted.seconds, at_least=5)
    job = context.scratch / "job.yaml"
    job.write_text(f"input: {pubchem.path}\nstages: [search: c1ccccc1, count_atoms]")
    ratio = context.molbag("run", job).seconds / context.molbag("search", "c1ccccc1", pubchem.path, "--count").seconds
    context.figure("time of search then count_atoms over search", ratio)


def aromatic_input(context):
    chembl = smiles_library(context, "libraries/chembl.smi.gz", 0, 10_000_000)
    for smarts in BROAD:
        timed, _ = chembl.search(smarts)
        speed = chembl.chematic_seconds(smarts) / timed.seconds
        context.figure(f"{smarts} on ChEMBL over chematic", speed, at_least=5, detail=chembl.rate(timed))
    chembl.path.unlink()


def flagged_by_pains(smiles):
    catalog = FilterCatalog.FilterCatalog(FilterCatalog.FilterCatalogParams.FilterCatalogs.PAINS)
    return sum(map(catalog.HasMatch, molecules(smiles)))


def pains(context):
    library = smiles_library(context, "pubchem/CID-SMILES.gz", 1, 1_000_000)
    seconds, flagged = library.rdkit(flagged_by_pains)
    timed = context.molbag("alerts", "pains", library.path, "--count")
    context.require_same("PAINS", timed.report["records"]["filtered"], flagged * library.repeats)
    context.figure("alerts: pains over FilterCatalog", seconds / timed.seconds, at_least=30, detail=library.rate(timed))
    patterns = Path(RDConfig.RDDataDir, "Pains", "wehi_pains.csv")
    timed = context.molbag("count-matches", patterns, library.path)
    name = f"count-matches, {len(list(csv.reader(patterns.read_text().splitlines())))} patterns, over FilterCatalog"
    context.figure(name, seconds / timed.seconds, at_least=30, detail=library.rate(timed))


def sd_files(context):
    records = sd_records_of(context.data("pubchem/compounds.sdf.gz"))
    library = Library(context, "compounds.sdf", records * 10, [record.decode() for record in records * 10], 1_000_000)
    for name, (timed, speed) in (("count-atoms", library.count_atoms()), ("c1ccccc1", library.search("c1ccccc1"))):
        context.figure(
            f"SD records, {name}, over RDKit",
            speed,
            at_least=20 if name == "c1ccccc1" else 12,
            detail=library.rate(timed),
        )
    library.path.unlink()


def main():
    with benchmark(__doc__, parts=("start", "main", "broad", "chembl", "pains", "sd")) as context:
        pubchem = smiles_library(context, "pubchem/CID-SMILES.gz", 1, 10_000_000)
        context.molbag("count", context.data("pubchem/CID-SMILES.gz"), "--kernel", "always")  # warms the kernel's cache
        if context.wants("start"):
            start_up(context, pubchem)
        if context.wants("main"):
            main_job(context, pubchem)
        if context.wants("broad"):
            broad_queries(context, pubchem)
        if context.wants("chembl") and find_spec("chematic"):
            aromatic_input(context)
        if context.wants("pains"):
            pains(context)
        if context.wants("sd"):
            sd_files(context)


if __name__ == "__main__":
    main()
