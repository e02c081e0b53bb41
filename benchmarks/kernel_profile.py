"""Show where the kernel's time goes on one file, and why it defers.

    python benchmarks/kernel_profile.py FILE [SMARTS...] [--queries FILE]

Each SMARTS is measured alone; the queries of a file are measured together, with every answer wanted. With neither,
elements are counted. Times are CPU time on one core.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from molbag import kernel
from molbag.chem.query import Gate, Query
from molbag.kernel import layout
from molbag.records.batch import Notation, Spans

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernel import corpus, differential


def best_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def finish_with_rdkit(texts: list[str], notation: Notation, queries: Sequence[Query], scan: kernel.Scan) -> None:
    for row in np.flatnonzero(scan.deferrals):
        if mol := differential.read(texts[row], notation):
            for index in np.flatnonzero(scan.answers[row] == kernel.UNSURE):
                queries[index].matches(mol)


def profile(name: str, texts: list[str], notation: Notation, queries: Sequence[Query]) -> None:
    loaded, spans = kernel.load(notation), Spans.from_texts(texts)
    scanner = loaded.scanner([Gate(tuple(queries), exhaustive=True)] if queries else [], count_elements=not queries)
    certifier = loaded.scanner([], count_elements=False)
    scan = scanner.scan(spans)
    parse, whole = best_seconds(lambda: certifier.scan(spans)), best_seconds(lambda: scanner.scan(spans))
    deferred = best_seconds(lambda: finish_with_rdkit(texts, notation, queries, scan), repeats=2)

    # Perception is timed apart, on the records that the screens let through to it.
    perceived = []
    for row in range(len(spans) if queries else 0):
        scanner.scan(spans.take(slice(row, row + 1)))
        if scanner.molecule["progress"] & layout.PREPARED:
            perceived.append(row)
    subset, perceiver = spans.take(np.array(perceived, np.int64)), loaded.perceiver(scanner.needs)
    perceive = max(best_seconds(lambda: perceiver.scan(subset)) - best_seconds(lambda: certifier.scan(subset)), 0)

    parts = {"parse": parse, "perceive": perceive, "match" if queries else "count": whole - parse - perceive}
    times = ", ".join(
        f"{part} {1e9 * took / len(texts):,.0f}" for part, took in (parts | {"deferred": deferred}).items()
    )
    print(f"{name}: {len(texts) / (whole + deferred):,.0f} records/s; ns a record: {times}")
    for reason, count in Counter(scan.deferrals[scan.deferrals != 0].tolist()).most_common():
        print(f"    deferred {count} ({count / len(texts):.3%}): {kernel.DEFERRAL_REASONS[reason]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("smarts", nargs="*")
    parser.add_argument("--queries", type=Path, help="a list of SMARTS, or a CSV file of them")
    arguments = parser.parse_args()
    texts, notation = corpus.read_records(arguments.file), corpus.notation_of(arguments.file)
    for smarts in arguments.smarts:
        profile(smarts, texts, notation, [Query.parse(smarts)])
    if arguments.queries:
        profile(
            arguments.queries.name, texts, notation, list(corpus.parse_queries(corpus.read_smarts(arguments.queries)))
        )
    elif not arguments.smarts:
        profile("elements", texts, notation, [])


if __name__ == "__main__":
    main()
