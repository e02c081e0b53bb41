"""Lookups in another input, and diverse picks: the whole command against RDKit and DuckDB."""

import shutil
import time
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from canonical import PEER_COUNT, SAMPLES, Library, rdkit_smiles, varied
from cluster import bytes_through_client, cluster_of
from harness import benchmark
from peers import molecules
from rdkit import DataStructs
from rdkit.Chem import rdFingerprintGenerator
from rdkit.SimDivFilters import rdSimDivPickers

PICKS, THRESHOLD = 1000, 0.35


def figures(context, name, timed, peer, peer_seconds, at_least):
    detail = f"{timed.seconds:.1f} s; {peer} takes {peer_seconds:,.1f} s"
    context.figure(f"{name} over {peer}", peer_seconds / timed.seconds, at_least=at_least, detail=detail)
    context.figure("  memory, all processes", timed.peak_bytes / 1e9, "GB", at_most=2)


def not_in(context):
    """The other input has every tenth molecule. The peer only makes the keys, for a slice."""
    library, other = Library(context, "PubChem", 10_000_000, PEER_COUNT), context.scratch / "in-house.smi"
    with library.path.open() as lines, other.open("w") as file:
        file.writelines(line for number, line in enumerate(lines) if number % 10 == 0)
    timed, rows = library.to_folder("not-in", other, library.path)
    places = range(len(library.slice))
    context.require_same("not_in", [place for place in rows if place * library.step % 10 == 0], [])
    context.figure(
        "  of the slice's others, kept", len(rows) / sum(at * library.step % 10 > 0 for at in places), at_least=0.99
    )
    figures(
        context, f"not_in, {library.count:,} against a tenth", timed, "RDKit", 1.1 * library.peer(rdkit_smiles)[0], 20
    )


def _ids(numbers):
    return pc.binary_join_element_wise("Z", pa.array(numbers * 37 + 10**9).cast(pa.string()), "")


def join_inputs(context, count):
    """Molecules with ids, and a score for nine in ten of them, in another order."""
    left, right, random = (
        context.scratch / "library.parquet",
        context.scratch / "scores.parquet",
        np.random.default_rng(1),
    )
    smiles = pa.array(varied(context.data(SAMPLES["PubChem"]), min(count, 1_000_000)))
    with pq.ParquetWriter(left, pa.schema({"smiles": pa.string(), "id": pa.string()})) as writer:
        for start in range(0, count, len(smiles)):
            numbers = np.arange(start, min(start + len(smiles), count))
            writer.write_table(pa.table({"smiles": smiles[: len(numbers)], "id": _ids(numbers)}), 122_880)
    scores = pa.table(
        {"id": _ids(random.permutation(count) + count // 10), "score": random.normal(-7, 1, count).round(3)}
    )
    pq.write_table(scores, right, 122_880)
    return left, right


def duckdb_join(context, left, right, output, order):
    query = f"""select smiles, id, score from read_parquet('{left}', file_row_number = true) as library
        join '{right}' using (id) {order}"""
    settings = {
        "threads": context.options.workers,
        "memory_limit": "2GB",
        "temp_directory": str(context.scratch / "duckdb"),
    }
    with duckdb.connect(config=settings) as connection:
        started = time.perf_counter()
        connection.sql(f"copy ({query}) to '{output}' (format parquet, compression zstd)")
        return time.perf_counter() - started


def join(context):
    """DuckDB has the same cores and 2 GB, and also keeps the order of the library."""
    count, ours, theirs = (
        context.scaled(20_000_000),
        context.scratch / "ours.parquet",
        context.scratch / "theirs.parquet",
    )
    left, right = join_inputs(context, count)
    command = "join", right, left, "--key", "id", "-o", f"{ours}/"
    timed = context.molbag(*command)
    unordered = duckdb_join(context, left, right, theirs, "")
    seconds = duckdb_join(context, left, right, theirs, "order by library.file_row_number")
    found, expected = (pq.read_table(path, columns=["id", "score"]) for path in (ours, theirs))
    context.require_same("join", found.cast(expected.schema).equals(expected), True)
    del found, expected
    figures(context, f"join, {count:,} rows with as many", timed, "DuckDB", seconds, 1 / 3)
    context.figure("  over DuckDB with its rows in any order", unordered / timed.seconds, detail=f"{unordered:.1f} s")
    with cluster_of(context, 1, 1) as cluster:
        passed, _ = bytes_through_client(cluster, *command)
    share = 100 * passed / (left.stat().st_size + right.stat().st_size)
    context.figure("  of the inputs' bytes, through the client of a cluster", share, "%", at_most=2)
    shutil.rmtree(ours)


def fingerprints(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return [generator.GetFingerprint(mol) for mol in molecules(smiles)]


def _binary_fingerprints(smiles):
    return list(map(DataStructs.BitVectToBinaryText, fingerprints(smiles)))


def by_rdkit(context, library, pick):
    """The seconds for all fingerprints and for the picker, and the picks.

    Only a slice is timed. The picker gets the same bits of all the molecules from molbag, which spares many minutes.
    """
    seconds, expected = library.peer(_binary_fingerprints)
    context.molbag("fingerprint", library.path, "-o", stored := context.scratch / "bits.parquet")
    bits = [bytes.fromhex(text) for text in pq.read_table(stored)["fingerprint"].to_pylist()]
    context.require_same("fingerprints", bits[:: library.step], expected)
    vectors = list(map(DataStructs.CreateFromBinaryText, bits))
    started = time.perf_counter()
    picks = list(pick(vectors, len(vectors)))
    return seconds + time.perf_counter() - started, picks


def picked(context, library, *settings):
    timed = context.molbag("diverse", *settings, library.path)
    return timed, [int(line.rpartition("\t")[2]) for line in timed.printed.splitlines()]


def max_min(context):
    library, picker = Library(context, "PubChem", 1_000_000, PEER_COUNT), rdSimDivPickers.MaxMinPicker()
    timed, picks = picked(context, library, PICKS)
    seconds, expected = by_rdkit(context, library, partial(picker.LazyBitVectorPick, pickSize=PICKS, firstPicks=[0]))
    context.require_same("MaxMin", picks, expected)
    figures(context, f"diverse {PICKS} of {library.count:,}", timed, "RDKit", seconds, 10)


def max_min_of_many(context):
    library = Library(context, "PubChem", 10_000_000, PEER_COUNT)
    timed, _ = picked(context, library, PICKS)
    detail = f"{timed.seconds:.1f} s"
    context.figure(
        f"diverse {PICKS} of {library.count:,}, memory", timed.peak_bytes / 1e9, "GB", at_most=2, detail=detail
    )


def leaders(context):
    """Real molecules, since groups on a few cores would make few leaders."""
    library = Library(context, "PubChem", 100_000, PEER_COUNT)
    real = [*valid_smiles(context, "libraries/chembl.smi.gz"), *valid_smiles(context, "pubchem/sample-50k.smi.gz")]
    real = real[: library.count]
    library.path.write_text("".join(f"{text}\t{number}\n" for number, text in enumerate(real)))
    library.slice = real[:: library.step]
    timed, picks = picked(context, library, "--threshold", THRESHOLD)
    pick = partial(
        rdSimDivPickers.LeaderPicker().LazyBitVectorPick, threshold=1 - THRESHOLD, numThreads=context.options.workers
    )
    seconds, expected = by_rdkit(context, library, pick)
    context.require_same("leaders", picks, expected)
    figures(context, f"diverse at {THRESHOLD} of {library.count:,} ({len(picks):,} picks)", timed, "RDKit", seconds, 5)


def valid_smiles(context, name):
    rows = context.molbag("select", "smiles", context.data(name)).printed
    return rows.splitlines()


def main():
    parts = {each.__name__: each for each in (not_in, join, max_min, max_min_of_many, leaders)}
    with benchmark(__doc__, parts=tuple(parts)) as context:
        context.molbag("count", context.data(SAMPLES["PubChem"]), "--kernel", "always")  # warms the kernel's cache
        for name in filter(context.wants, parts):
            parts[name](context)


if __name__ == "__main__":
    main()
