"""Similarity search: many queries against one, and against a plain RDKit script on the same cores."""

from functools import partial
from heapq import nsmallest
from itertools import chain, cycle, islice

from harness import benchmark, lines_of
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import rdFingerprintGenerator

RECORDS = 100_000
QUERIES = 100
CUTS = {"threshold 0.7": (0.7, None), "top 10": (0.0, 10), "top 100": (0.0, 100)}


def rdkit_hits(queries, threshold, top, numbered_lines):
    """For each query, its hits in this share of the input as `(-score, record number)`."""
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    with rdBase.BlockLogs():
        molecules = ((number, Chem.MolFromSmiles(line.split()[1].decode())) for number, line in numbered_lines)
        library = {number: generator.GetFingerprint(mol) for number, mol in molecules if mol}
    found = []
    for query in queries:
        wanted = generator.GetFingerprint(Chem.MolFromSmiles(query))
        scores = DataStructs.BulkTanimotoSimilarity(wanted, list(library.values()))
        hits = [(-score, number) for score, number in zip(scores, library, strict=True) if score >= threshold]
        found.append(nsmallest(top or len(hits), hits))
    return found


def main():
    with benchmark(__doc__) as context:
        sample = lines_of(context.data("pubchem/CID-SMILES.gz"))
        lines = list(islice(cycle(sample), context.scaled(RECORDS)))
        library = context.repeated("CID-SMILES", lines, len(lines))
        queries = [line.split()[1].decode() for line in sample[:: len(sample) // QUERIES]]
        query_file = context.scratch / "queries.smi"
        query_file.write_text("".join(f"{query} {number}\n" for number, query in enumerate(queries)))
        for name, (threshold, top) in CUTS.items():
            flags = ("--top", top) if top else ("--threshold", threshold)
            one = context.molbag("similar", queries[0], library, *flags)
            many = context.molbag("similar", "--queries", query_file, library, *flags)
            seconds, shares = context.in_processes(partial(rdkit_hits, queries, threshold, top), list(enumerate(lines)))
            theirs = [
                (lines[record].split()[0].decode(), -score, str(query))
                for query, parts in enumerate(zip(*shares, strict=True))
                for score, record in sorted(chain(*parts))[:top]
            ]
            rows = (line.split("\t") for line in many.printed.splitlines())
            context.require_same(name, [(cid, float(score), query) for _, cid, score, query in rows], theirs)
            detail = f"{many.seconds:.1f} s against {one.seconds:.1f} s; {many.peak_bytes / 1e6:.0f} MB"
            context.figure(
                f"{name}: time of {QUERIES} queries over one", many.seconds / one.seconds, at_most=1.5, detail=detail
            )
            context.figure(
                f"{name}: speed of {QUERIES} queries over RDKit",
                seconds / many.seconds,
                detail=f"RDKit {seconds:.1f} s",
            )


if __name__ == "__main__":
    main()
