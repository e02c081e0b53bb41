"""Descriptors, fingerprints and similarity: the whole command against plain RDKit and chematic."""

import json
import shutil
from functools import partial
from heapq import nsmallest
from importlib.util import find_spec
from itertools import chain
from statistics import median
from time import perf_counter

import pyarrow.parquet as pq
from harness import benchmark, lines_of
from peers import molecules
from rdkit import Chem, DataStructs
from rdkit.Chem import QED, Descriptors, MACCSkeys, rdFingerprintGenerator

ASPIRIN = "CC(=O)Oc1ccccc1C(=O)O"
SIX = {
    "mw": Descriptors.MolWt,
    "clogp": Descriptors.MolLogP,
    "tpsa": Descriptors.TPSA,
    "hbd": Descriptors.NumHDonors,
    "hba": Descriptors.NumHAcceptors,
    "rotatable_bonds": Descriptors.NumRotatableBonds,
}
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
FINGERPRINTS = {
    "morgan": MORGAN.GetFingerprint,
    "maccs": MACCSkeys.GenMACCSKeys,
    "atom_pairs": rdFingerprintGenerator.GetAtomPairGenerator(fpSize=2048).GetFingerprint,
    "rdkit": rdFingerprintGenerator.GetRDKitFPGenerator(fpSize=2048).GetFingerprint,
}
QUERIES = 1000


class PubChem:
    """The sample repeated to `count` records. Peers loop over the first of them, and their time is scaled up."""

    def __init__(self, context, count, peer_count=25_000):
        lines = lines_of(context.data("pubchem/CID-SMILES.gz"))
        self.context, self.repeats = context, max(1, round(context.scaled(count) / len(lines)))
        self.count, self.sample_size = self.repeats * len(lines), len(lines)
        self.path = context.repeated(f"CID-SMILES-{count}", lines, self.count)
        self.smiles = [line.split()[1].decode() for line in lines[:peer_count]]

    def rdkit(self, loop):
        """The seconds that all records would take, and the answers for the first."""
        seconds, shares = self.context.in_processes(loop, self.smiles)
        return seconds * self.count / len(self.smiles), list(chain(*shares))

    def report(self, name, timed, rdkit_seconds, at_least, chematic=None):
        deferred = 100 * timed.report["kernel"]["deferred"] / self.count
        detail = f"{timed.seconds:.1f} s, {self.count / timed.seconds:,.0f} records/s"
        self.context.figure(f"{name} over RDKit", rdkit_seconds / timed.seconds, at_least=at_least, detail=detail)
        if chematic and find_spec("chematic"):
            started = perf_counter()
            chematic(self.smiles)
            seconds = (perf_counter() - started) * self.count / len(self.smiles)
            self.context.figure("  over chematic", seconds / timed.seconds, at_least=5)
        self.context.figure("  memory, all processes", timed.peak_bytes / 1e9, "GB", at_most=1.5)
        self.context.figure("  deferred to RDKit", deferred, "%", at_most=0.3)

    def to_parquet(self, columns, expected, *command):
        """Time a command that writes a folder, and compare its first rows with RDKit's."""
        folder = self.context.scratch / "out.parquet"
        timed = self.context.molbag(*command, self.path, "-o", f"{folder}/")
        rows, parts = [], iter(sorted(folder.glob("part-*")))
        while len(rows) < len(expected):
            rows += zip(*pq.read_table(next(parts), columns=columns).to_pydict().values(), strict=True)
        self.context.require_same(" ".join(command), rows[: len(expected)], expected)
        shutil.rmtree(folder)
        return timed


def chematic_bulk(name, *arguments):
    """It uses a thread on every core by itself."""

    def run(smiles):
        from chematic import bulk

        return getattr(bulk, name)(*arguments, smiles)

    return run


def chematic_properties(context, *names):
    """Its bulk call computes all its descriptors whichever are asked for, so a loop in processes is quicker."""
    return lambda smiles: context.in_processes(partial(_chematic_loop, names), smiles)


def _chematic_loop(names, smiles):
    import chematic

    for text in smiles:
        try:
            mol = chematic.from_smiles(text)
        except ValueError:
            continue
        for name in names:
            getattr(mol, name)


def rdkit_six(smiles):
    return [tuple(compute(mol) for compute in SIX.values()) for mol in molecules(smiles)]


def rdkit_qed(smiles):
    return [(QED.qed(mol),) for mol in molecules(smiles)]


def obeys_rules(mol):
    """As quickly as a plain script can: the slowest properties come last, and only if they matter."""
    broken = (Descriptors.MolWt(mol) > 500) + (Descriptors.NHOHCount(mol) > 5) + (Descriptors.NOCount(mol) > 10)
    if broken > 1 or Descriptors.TPSA(mol) > 140 or Descriptors.NumRotatableBonds(mol) > 10:
        return False
    return not broken or Descriptors.MolLogP(mol) <= 5


def rdkit_rules(smiles):
    """The usual script, which computes every property."""
    return [
        (mw > 500) + (Descriptors.NHOHCount(mol) > 5) + (Descriptors.NOCount(mol) > 10) + (logp > 5) <= 1
        and tpsa <= 140
        and rotatable <= 10
        for mol in molecules(smiles)
        for mw, logp, tpsa, rotatable in [[SIX[name](mol) for name in ("mw", "clogp", "tpsa", "rotatable_bonds")]]
    ]


def rdkit_rules_lazily(smiles):
    return list(map(obeys_rules, molecules(smiles)))


def descriptors(context):
    library = PubChem(context, 10_000_000)
    seconds, rows = library.rdkit(rdkit_six)
    timed = library.to_parquet(list(SIX), rows, "descriptors", ",".join(SIX))
    peer = chematic_properties(context, "mw", "logp", "tpsa", "hbd", "hba", "rotatable_bonds")
    library.report("six descriptors to Parquet", timed, seconds, 100, peer)

    seconds, passes = library.rdkit(rdkit_rules)
    timed = context.molbag("rules", "lipinski,veber", library.path, "--count")
    context.require_same("rules", int(timed.printed), sum(passes) * library.repeats)
    peer = chematic_properties(context, "lipinski_passes", "veber_passes")
    library.report("rules lipinski,veber", timed, seconds, 100, peer)
    context.figure("  over a script that skips what it can", library.rdkit(rdkit_rules_lazily)[0] / timed.seconds)

    seconds, rows = library.rdkit(rdkit_qed)
    timed = library.to_parquet(["qed"], rows, "descriptors", "qed")
    library.report("qed to Parquet", timed, seconds, 100, chematic_properties(context, "qed"))


def rdkit_fingerprints(kind, smiles):
    return [(DataStructs.BitVectToFPSText(FINGERPRINTS[kind](mol)),) for mol in molecules(smiles)]


def fingerprints(context):
    for kind, count, peer_count, at_least, peer in (
        ("morgan", 10_000_000, 25_000, 25, chematic_bulk("ecfp4")),
        ("maccs", 10_000_000, 25_000, 60, chematic_bulk("maccs")),
        ("atom_pairs", 1_000_000, 10_000, None, None),
        ("rdkit", 200_000, 5_000, None, None),
    ):
        library = PubChem(context, count, peer_count)
        seconds, rows = library.rdkit(partial(rdkit_fingerprints, kind))
        timed = library.to_parquet(["fingerprint"], rows, "fingerprint", "--type", kind)
        library.report(f"{kind} fingerprints to Parquet", timed, seconds, at_least, peer)


def rdkit_scores(queries, threshold, top, smiles):
    """Each hit as its query's number and its score."""
    library, hits = [MORGAN.GetFingerprint(mol) for mol in molecules(smiles)], []
    for number, query in enumerate(queries):
        scores = DataStructs.BulkTanimotoSimilarity(query, library)
        hits += [(number, score) for score in (sorted(scores)[-top:] if top else scores) if score >= threshold]
    return hits


def similarity(context):
    library = PubChem(context, 10_000_000)
    aspirin = MORGAN.GetFingerprint(Chem.MolFromSmiles(ASPIRIN))
    seconds, hits = library.rdkit(partial(rdkit_scores, [aspirin], 0, 100))
    timed = context.molbag("similar", ASPIRIN, library.path, "--top", 100)
    best = nsmallest(100, [-score for _, score in hits] * min(library.repeats, 100))
    context.require_same("top 100", [-float(line.split("\t")[2]) for line in timed.printed.splitlines()], best)
    library.report("similar --top 100", timed, seconds, 50, chematic_bulk("tanimoto_search", ASPIRIN))

    library = PubChem(context, 1_000_000)
    others = [line.split()[0].decode() for line in lines_of(context.data("pubchem/sample-50k.smi.gz"))[::80]]
    queries = [text for text in library.smiles[::50] + others if list(molecules([text]))][:QUERIES]
    (query_file := context.scratch / "queries.smi").write_text(
        "".join(map("{1} {0}\n".format, range(QUERIES), queries))
    )
    wanted = [MORGAN.GetFingerprint(mol) for mol in molecules(queries)]
    seconds, hits = library.rdkit(partial(rdkit_scores, wanted, 0.7, None))
    timed = context.molbag("similar", "--queries", query_file, library.path)
    rows = (line.split("\t") for line in timed.printed.splitlines())
    found = sorted((int(query), float(score)) for *_, score, query in rows)
    context.require_same("many queries", found, sorted(hits * library.repeats))
    library.report(f"similar with {QUERIES:,} queries", timed, seconds, 15)
    timed = context.molbag("similar", "--queries", query_file, library.path, "--top", 10)
    library.report(f"similar with {QUERIES:,} queries, --top 10", timed, seconds, None)


def one_parse(context):
    library, job = PubChem(context, 10_000_000), context.scratch / "job.json"
    stages = [{"search": "c1ccccc1"}, {"filter": "mw < 500"}, {"search": "[NX3][CX3]=[OX1]"}, "count"]
    job.write_text(json.dumps({"input": str(library.path), "stages": stages}))
    pairs = [(context.molbag("run", job), context.molbag("search", "c1ccccc1", library.path, "--count")) for _ in "123"]
    ratio = median(three.seconds / one.seconds for three, one in pairs)
    context.figure("time of search, filter and search over one search", ratio, at_most=1.3)


def main():
    parts = {each.__name__: each for each in (descriptors, fingerprints, similarity, one_parse)}
    with benchmark(__doc__, parts=tuple(parts)) as context:
        context.molbag("count", context.data("pubchem/CID-SMILES.gz"), "--kernel", "always")  # warms the kernel's cache
        for name, part in parts.items():
            if context.wants(name):
                part(context)


if __name__ == "__main__":
    main()
