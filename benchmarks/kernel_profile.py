"""Show where the kernel's time goes on one file, and why it defers.

    python benchmarks/kernel_profile.py FILE [WORK...] [--queries FILE]

Each SMARTS, descriptor or type of fingerprint is measured alone. The queries of a file are measured together, with
every answer wanted. With neither, elements are counted. Times are CPU time on one core.
"""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from molbag import kernel
from molbag.chem.fingerprints import Fingerprinter
from molbag.chem.query import Gate, Query
from molbag.kernel import layout
from molbag.kernel.fingerprints.operations import FingerprintBits
from molbag.kernel.functions import FINGERPRINTS
from molbag.kernel.operations import Column, ElementCounts, Matching, Operation
from molbag.kernel.selfcheck import Perception
from molbag.records.batch import Notation, Spans

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernel import corpus


def best_seconds(work: Callable[[], object], repeats: int = 7) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def profile(name: str, texts: list[str], notation: Notation, operation: Operation) -> None:
    loaded, spans = kernel.load(), Spans.from_texts(texts)
    scanner, reader = loaded.scanner(notation, [operation]), loaded.scanner(notation, [])
    parse, whole = best_seconds(lambda: reader.scan(spans)), best_seconds(lambda: scanner.scan(spans))

    # Perception is timed apart, on the records that the screens let through to it.
    perceived = []
    for row in range(len(spans)):
        scanner.scan(spans.take(slice(row, row + 1)))
        if scanner.molecule["progress"] & layout.PERCEIVED:
            perceived.append(row)
    subset = spans.take(np.array(perceived, np.int64))
    perceiver = loaded.scanner(notation, [Perception(int(scanner.molecule["needs"]))])
    perceive = max(best_seconds(lambda: perceiver.scan(subset)) - best_seconds(lambda: reader.scan(subset)), 0)

    parts = {"parse": parse, "perceive": perceive, "the rest": whole - parse - perceive}
    times = ", ".join(f"{part} {1e9 * took / len(texts):,.0f}" for part, took in parts.items())
    print(f"{name}: {len(texts) / whole:,.0f} records/s; ns a record: {times}")
    deferrals = scanner.scan(spans).deferrals
    for reason, count in Counter(deferrals[deferrals != 0].tolist()).most_common():
        print(f"    deferred {count} ({count / len(texts):.3%}): {kernel.DEFERRAL_REASONS[reason]}")


def operation_for(word: str) -> Operation:
    if word in FINGERPRINTS:
        return FingerprintBits(Fingerprinter(word))
    return Column.named(word) or Matching(Gate((Query.parse(word),)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("work", nargs="*", help="SMARTS, descriptors or types of fingerprint")
    parser.add_argument("--queries", type=Path, help="a list of SMARTS, or a CSV file of them")
    arguments = parser.parse_args()
    texts, notation = corpus.read_records(arguments.file), corpus.notation_of(arguments.file)
    for word in arguments.work:
        profile(word, texts, notation, operation_for(word))
    if arguments.queries:
        queries = tuple(corpus.parse_queries(corpus.read_smarts(arguments.queries)))
        profile(arguments.queries.name, texts, notation, Matching(Gate(queries, exhaustive=True)))
    elif not arguments.work:
        profile("elements", texts, notation, ElementCounts())


if __name__ == "__main__":
    main()
