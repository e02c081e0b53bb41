"""Canonical SMILES, duplicates, scaffolds and library preparation: the whole command against plain RDKit."""

import argparse
import json
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain, islice, product

import pyarrow.parquet as pq
from harness import benchmark, lines_of, sd_records_of
from library import plain_preparation
from peers import molecules
from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold

ENDS = "C O N F Cl Br N#C CO CN CS FC(F) OC CC(C) CC(=O) NC(=O) CS(=O)(=O) C1CC1 c1ccccc1 c1ccncc1 C1COCCN1"
LINKS = "C CC CCC COC CNC CSC C(C)C C(O)C C(F)C CC(=O) CC(=O)NC CCN(C)C CC#CC CC1(CC1) Cc1ccc(cc1)C"
COUNT, WHOLE_COUNT, PEER_COUNT, SLOW_PEER_COUNT = 5_000_000, 124_000_000, 25_000, 3_000
SAMPLES = {"PubChem": "pubchem/CID-SMILES.gz", "ChEMBL": "libraries/chembl.smi.gz"}
PREPARATION = [
    "standardize",
    {"filter": "mw <= 500 and tpsa < 140 and clogp < 6"},
    {"rules": "lipinski"},
    {"alerts": "pains"},
    "dedupe",
]


@cache
def _cores(path):
    """The molecules whose first atom can take a group."""
    cells = (line.decode().split() for line in lines_of(path) if b"|" not in line)
    sample = (row[1] if row[0].isdigit() or row[0].startswith("CHEMBL") else row[0] for row in cells)
    return [text for text in sample if text[0] != "[" and _starts_with_a_hydrogen(text)]


def varied(path, count):
    """A sample's molecules, each with each of some groups on its first atom. Past 5 million, groups have two links."""
    groups = chain(*(product(ENDS.split(), *[LINKS.split()] * links) for links in (1, 2, 3)))
    distinct = {Chem.CanonSmiles(f"{group}*"): group for group in islice(map("".join, groups), count // 10_000 + 300)}
    return islice((group + core for group in distinct.values() for core in _cores(path)), count)


class Library:
    def __init__(self, context, sample, count, peer_count):
        self.context, self.sample, self.count = context, sample, context.scaled(count)
        self.path, self.step, self.slice = context.scratch / "distinct.smi", self.count // peer_count | 1, []
        with self.path.open("w") as file:
            for number, text in enumerate(varied(context.data(SAMPLES[sample]), self.count)):
                file.write(f"{text}\t{number}\n")
                if number % self.step == 0:
                    self.slice.append(text)

    def peer(self, loop):
        """The seconds that all records would take, and the answers for the slice."""
        seconds, shares = self.context.in_processes(loop, self.slice)
        return seconds * self.count / len(self.slice), list(chain(*shares))

    def to_folder(self, *command):
        """Time a command, and give the rows that it has written for the slice, by their places in that."""
        folder = self.context.scratch / "out.parquet"
        timed, rows = self.context.molbag(*command, "-o", f"{folder}/"), {}
        for part in sorted(folder.glob("part-*")):
            table = pq.read_table(part)
            in_slice = table["id"].cast("int64").to_numpy() % self.step == 0
            rows |= {int(row["id"]) // self.step: row for row in table.filter(in_slice).to_pylist()}
        shutil.rmtree(folder)
        return timed, rows


def report(context, name, timed, rdkit_seconds, at_least, most_deferred=0.5):
    count = timed.report["records"]["read"]
    detail = f"{timed.seconds:.1f} s for {count:,} records; RDKit takes {rdkit_seconds:,.0f} s"
    context.figure(f"{name} over RDKit", rdkit_seconds / timed.seconds, at_least=at_least, detail=detail)
    context.figure("  memory, all processes", timed.peak_bytes / 1e9, "GB", at_most=2)
    context.figure("  deferred to RDKit", 100 * timed.report["kernel"]["deferred"] / count, "%", at_most=most_deferred)


def _starts_with_a_hydrogen(text):
    return any(mol.GetAtomWithIdx(0).GetTotalNumHs() for mol in molecules([text]))


def rdkit_smiles(smiles):
    return list(map(Chem.MolToSmiles, molecules(smiles)))


def chematic_smiles(smiles):
    import chematic

    written = []
    for text in smiles:
        try:
            written.append(chematic.from_smiles(text).smiles)
        except ValueError:
            continue
    return written


def rdkit_scaffolds(smiles):
    return [MurckoScaffold.MurckoScaffoldSmiles(mol=mol) for mol in molecules(smiles)]


def rdkit_conversion(records):
    return [Chem.MolToSmiles(Chem.MolFromMolBlock(record)) for record in records]


def rdkit_preparation(smiles):
    """The parent's SMILES of each that survives, or else None."""
    survivors = (plain_preparation([f"{text} name".encode()], with_inchikey=False) for text in smiles)
    return [next((parent for parent, (_, _, clogp, *_) in each if clogp < 6), None) for each in survivors]


def smiles(context, library):
    seconds, expected = library.peer(rdkit_smiles)
    timed, rows = library.to_folder("descriptors", "canonical_smiles", library.path)
    written = ((row["canonical_smiles"], expected[place]) for place, row in rows.items())
    # molbag adds a CXSMILES block where RDKit's text would lose stereo.
    context.require_same("canonical SMILES", [ours for ours, rdkit in written if ours != rdkit and "|" not in ours], [])
    report(context, "canonical_smiles to Parquet", timed, seconds, 25)
    if find_spec("chematic"):
        context.figure("  over chematic", library.peer(chematic_smiles)[0] / timed.seconds, at_least=5)


def dedupe(context, library):
    """The peer only makes the keys."""
    timed, _ = library.to_folder("dedupe", library.path)
    report(context, "dedupe to Parquet", timed, library.peer(rdkit_smiles)[0], 20)
    context.figure("  distinct", 100 * timed.report["records"]["kept"] / library.count, "%", at_least=99)


def scaffolds(context, library):
    seconds, expected = library.peer(rdkit_scaffolds)
    timed = context.molbag("group-by", "scaffold", library.path)
    counts = dict(line.split("\t") for line in timed.printed.splitlines())
    commonest = Counter(expected).most_common(100)
    context.require_same("scaffolds", [name for name, count in commonest if int(counts.get(name, 0)) < count], [])
    report(context, "group-by scaffold", timed, seconds, 30)


def conversion(context):
    """Nothing is remembered from one record to the next, so repeats are no quicker."""
    records, output = sd_records_of(context.data("pubchem/compounds.sdf.gz")), context.scratch / "out.smi"
    source = context.repeated("part-0.sdf", records, context.scaled(COUNT // 10))
    for number in range(1, 10):
        source.with_stem(f"part-{number}").hardlink_to(source)
    timed = context.molbag("convert", context.scratch / "part-*.sdf", "-o", output)
    seconds, shares = context.in_processes(rdkit_conversion, records * 10)
    with output.open() as file:
        written = [line.split("\t")[0] for line in islice(file, len(records))]
    context.require_same(
        "SMILES",
        [ours for ours, rdkit in zip(written, shares[0], strict=False) if ours != rdkit and "|" not in ours],
        [],
    )
    report(context, "SD records to .smi", timed, seconds * timed.report["records"]["read"] / (10 * len(records)), 12)
    for path in context.scratch.glob("part-*.sdf"):
        path.unlink()


def preparation(sample, at_least, context):
    library, job = Library(context, sample, COUNT, SLOW_PEER_COUNT), context.scratch / "prepare.yaml"
    job.write_text(json.dumps({"input": str(library.path), "stages": PREPARATION}))
    seconds, expected = library.peer(rdkit_preparation)
    timed, rows = library.to_folder("run", job)
    parents = dict(zip(rows, rdkit_smiles([row["smiles"] for row in rows.values()]), strict=True))
    context.require_same(
        "parents", [ours for place, ours in parents.items() if [ours] != rdkit_smiles([expected[place] or "?"])], []
    )
    report(context, f"preparing {sample}", timed, seconds, at_least)
    kept = 100 * len(rows) / sum(map(bool, expected))
    context.figure("  of the script's survivors, which still have duplicates", kept, "%", at_least=98)


def whole_dedupe(context):
    """As many as PubChem has. The disk is watched from outside, so nothing else should write to it."""
    library, folder = Library(context, "PubChem", WHOLE_COUNT, PEER_COUNT), context.scratch / "out.smi"
    before = most = shutil.disk_usage(context.scratch).used
    with ThreadPoolExecutor() as pool:
        running = pool.submit(context.molbag, "dedupe", library.path, "-o", f"{folder}/")
        while not wait([running], timeout=1).done:
            most = max(most, shutil.disk_usage(context.scratch).used)
    timed = running.result()
    report(context, "dedupe of a whole dump", timed, library.peer(rdkit_smiles)[0], 20)
    context.figure("  time", timed.seconds / 60, "min", at_most=15, detail=f"{timed.report['records']['kept']:,} kept")
    context.figure(
        "  disk, with the output",
        (most - before) / 1e9,
        "GB",
        detail=f"the input has {library.path.stat().st_size / 1e9:.1f} GB",
    )


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--whole", action="store_true", help="only remove the duplicates of 124 million lines")
    on_pubchem = {each.__name__: each for each in (smiles, dedupe, scaffolds)}
    others = {
        "conversion": conversion,
        "prepare-pubchem": partial(preparation, "PubChem", 30),
        "prepare-chembl": partial(preparation, "ChEMBL", 60),
    }
    with benchmark(__doc__, parser, parts=(*on_pubchem, *others)) as context:
        context.molbag("count", context.data(SAMPLES["PubChem"]), "--kernel", "always")  # warms the kernel's cache
        if context.options.whole:
            whole_dedupe(context)
            return
        if wanted := list(filter(context.wants, on_pubchem)):
            library = Library(context, "PubChem", COUNT, PEER_COUNT)
            for name in wanted:
                on_pubchem[name](context, library)
        for name in filter(context.wants, others):
            others[name](context)


if __name__ == "__main__":
    main()
