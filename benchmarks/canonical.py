"""Canonical SMILES, de-duplication and scaffolds of distinct molecules: the whole command against plain RDKit."""

import shutil
from collections import Counter
from importlib.util import find_spec
from itertools import chain, islice, product

import pyarrow.parquet as pq
from harness import benchmark, lines_of
from peers import molecules
from rdkit import Chem
from rdkit.Chem.Scaffolds import MurckoScaffold

ENDS = "C O N F Cl Br N#C CO CN CS FC(F) OC CC(C) CC(=O) NC(=O) CS(=O)(=O) C1CC1 c1ccccc1 c1ccncc1 C1COCCN1"
LINKS = "C CC CCC COC CNC CSC C(C)C C(O)C C(F)C CC(=O) CC(=O)NC CCN(C)C CC#CC CC1(CC1) Cc1ccc(cc1)C"
PEER_COUNT = 25_000


class Library:
    """Each of the PubChem sample's molecules, with each of some groups on its first atom."""

    def __init__(self, context, count):
        sample = [line.split()[1].decode() for line in lines_of(context.data("pubchem/CID-SMILES.gz"))]
        cores = [text for text in sample if text[0] != "[" and _starts_with_a_hydrogen(text)]
        groups = map("".join, product(ENDS.split(), LINKS.split()))
        self.context, self.path = context, context.scratch / "distinct.smi"
        smiles = list(islice((group + core for group in groups for core in cores), context.scaled(count)))
        self.count, self.step = len(smiles), max(1, len(smiles) // PEER_COUNT) | 1
        self.slice = smiles[:: self.step]
        self.path.write_text("".join(f"{text}\t{number}\n" for number, text in enumerate(smiles)))

    def peer(self, loop):
        """The seconds that all records would take, and the answers for the slice."""
        seconds, shares = self.context.in_processes(loop, self.slice)
        return seconds * self.count / len(self.slice), list(chain(*shares))

    def to_folder(self, *command):
        """Time a command, and give the rows that it has written for the slice."""
        folder = self.context.scratch / "out.parquet"
        timed, rows = self.context.molbag(*command, self.path, "-o", f"{folder}/"), []
        for part in sorted(folder.glob("part-*")):
            rows += (row for row in pq.read_table(part).to_pylist() if int(row["id"]) % self.step == 0)
        shutil.rmtree(folder)
        return timed, rows

    def report(self, name, timed, rdkit_seconds, at_least):
        detail = f"{timed.seconds:.1f} s for {self.count:,} records"
        self.context.figure(f"{name} over RDKit", rdkit_seconds / timed.seconds, at_least=at_least, detail=detail)
        self.context.figure("  memory, all processes", timed.peak_bytes / 1e9, "GB", at_most=2)
        deferred = 100 * timed.report["kernel"]["deferred"] / self.count
        self.context.figure("  deferred to RDKit", deferred, "%", at_most=0.5)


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


def smiles(context, library):
    seconds, expected = library.peer(rdkit_smiles)
    timed, rows = library.to_folder("descriptors", "canonical_smiles")
    written = ((row["canonical_smiles"], expected[int(row["id"]) // library.step]) for row in rows)
    # molbag adds a CXSMILES block where RDKit's text would lose stereo.
    context.require_same("canonical SMILES", [ours for ours, rdkit in written if ours != rdkit and "|" not in ours], [])
    library.report("canonical_smiles to Parquet", timed, seconds, 25)
    if find_spec("chematic"):
        context.figure("  over chematic", library.peer(chematic_smiles)[0] / timed.seconds, at_least=5)


def dedupe(context, library):
    """The peer only makes the keys."""
    timed, _ = library.to_folder("dedupe")
    library.report("dedupe to Parquet", timed, library.peer(rdkit_smiles)[0], 20)
    context.figure("  distinct", 100 * timed.report["records"]["kept"] / library.count, "%", at_least=99)


def scaffolds(context, library):
    seconds, expected = library.peer(rdkit_scaffolds)
    timed = context.molbag("group-by", "scaffold", library.path)
    counts = dict(line.split("\t") for line in timed.printed.splitlines())
    commonest = Counter(expected).most_common(100)
    context.require_same("scaffolds", [name for name, count in commonest if int(counts.get(name, 0)) < count], [])
    library.report("group-by scaffold", timed, seconds, 30)


def main():
    parts = {each.__name__: each for each in (smiles, dedupe, scaffolds)}
    with benchmark(__doc__, parts=tuple(parts)) as context:
        context.molbag("count", context.data("pubchem/CID-SMILES.gz"), "--kernel", "always")  # warms the kernel's cache
        library = Library(context, 5_000_000)
        for name, part in parts.items():
            if context.wants(name):
                part(context, library)


if __name__ == "__main__":
    main()
