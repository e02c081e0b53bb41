"""Word counts and many keys, against plain dask.bag and DuckDB on the same number of cores."""

from __future__ import annotations

import argparse
import json
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any

import dask.bag
import duckdb
import numpy as np
import pyarrow as pa
from documents import documents, write_documents
from harness import Bench, Timed, benchmark
from pyarrow import csv, parquet

TEXT_BYTES, DOCUMENTS, TOPICS, KEYS = 10**9, 5_000_000, 10, 20_000_000
_DISTINCT_LINES = 500_000
_BLOCK = "16MiB"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def in_dask(context: Bench, bag: dask.bag.Bag) -> tuple[float, Any]:
    return timed(lambda: bag.compute(scheduler="processes", num_workers=context.options.workers, chunksize=1))


def in_duckdb(context: Bench, query: str, path: Path) -> tuple[float, pa.Table]:
    with duckdb.connect(config={"threads": context.options.workers}) as connection:
        return timed(lambda: connection.sql(query, params=[str(path)]).to_arrow_table())


def rows_of(table: pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def run_job(context: Bench, path: Path, *stages: object) -> tuple[Timed, Path]:
    job, output = context.scratch / "job.yaml", context.scratch / "result.parquet"
    job.write_text(json.dumps({"input": path.name, "stages": stages, "output": output.name}))
    return context.molbag("run", job), output


def report(context: Bench, name: str, ours: Timed, dask_seconds: float, duck_seconds: float) -> None:
    detail = f"molbag {ours.seconds:.1f} s, dask.bag {dask_seconds:.1f} s, DuckDB {duck_seconds:.1f} s"
    context.figure(f"{name}, against dask.bag", dask_seconds / ours.seconds, at_least=5, detail=detail)


def word_count(context: Bench) -> None:
    blocks = ["\n".join([*texts, ""]).encode() for texts, _ in documents(context.scaled(_DISTINCT_LINES), TOPICS)]
    path = context.scratch / "words.txt"
    with path.open("wb") as file:
        for block in cycle(blocks):
            if file.write(block) and file.tell() >= context.scaled(TEXT_BYTES):
                break
    ours = context.molbag("word-count", path)
    counts = [(word, int(count)) for word, count in map(str.split, ours.printed.splitlines())]
    seconds, theirs = in_dask(
        context, dask.bag.read_text(path, blocksize=_BLOCK).map(str.split).flatten().frequencies()
    )
    lines = "read_csv(?, columns = {text: varchar}, header = false, auto_detect = false)"
    words = f"select unnest(string_split(text, ' ')) as word from {lines}"
    query = f"select word, count(*) from ({words}) group by 1 order by 1"
    duck_seconds, ducks = in_duckdb(context, query, path)
    context.require_same("word count", counts, sorted(theirs))
    context.require_same("word count in DuckDB", counts, rows_of(ducks))
    report(context, f"word count, {path.stat().st_size / 1e9:.2f} GB", ours, seconds, duck_seconds)
    path.unlink()


def topical_word_count(context: Bench) -> None:
    write_documents(path := context.scratch / "documents.jsonl", records := context.scaled(DOCUMENTS), TOPICS)
    ours, output = run_job(context, path, "tokenize", {"group_by": {"keys": ["topic", "word"]}})
    counts = rows_of(parquet.read_table(output))
    bag = dask.bag.read_text(path, blocksize=_BLOCK).map(json.loads)
    pairs = bag.map(lambda record: [(record["topic"], word) for word in record["text"].split()]).flatten()
    seconds, theirs = in_dask(context, pairs.foldby(lambda pair: pair, lambda n, _: n + 1, 0, int.__add__, 0))
    words = "select topic, unnest(string_split(text, ' ')) as word from read_json(?)"
    duck_seconds, ducks = in_duckdb(
        context, f"select topic, word, count(*) from ({words}) group by 1, 2 order by 1, 2", path
    )
    context.require_same("topical word count", counts, sorted((*pair, count) for pair, count in theirs))
    context.require_same("topical word count in DuckDB", counts, rows_of(ducks))
    report(context, f"topical word count, {records:,} documents", ours, seconds, duck_seconds)
    path.unlink()


def many_keys(context: Bench) -> None:
    """Keys as long as an InChIKey, in random order. A tenth of them come twice."""
    count, path = context.scaled(KEYS), context.scratch / "keys.csv"
    numbers = np.random.default_rng(0).permutation(count + count // 10) % count
    with csv.CSVWriter(
        path, pa.schema({"key": pa.string()}), write_options=csv.WriteOptions(quoting_style="none")
    ) as writer:
        for some in np.array_split(numbers.astype(np.uint64), 20):
            keys = [f"{number:020}-UHFFFA" for number in (some * np.uint64(0x9E3779B97F4A7C15)).tolist()]
            writer.write_table(pa.table({"key": keys}))
    first_seen = "select key from (select key, row_number() over () as n from read_csv(?)) group by key order by min(n)"
    for stage, query in (
        ("group_by", "select key, count(*) from read_csv(?) group by 1 order by 1"),
        ("dedupe", first_seen),
    ):
        ours, output = run_job(context, path, {stage: "key"})
        duck_seconds, ducks = in_duckdb(context, query, path)
        found = parquet.read_table(output)
        context.require_same(stage, found.equals(ducks.rename_columns(found.column_names).cast(found.schema)), True)
        detail = f"molbag {ours.seconds:.1f} s, DuckDB {duck_seconds:.1f} s"
        context.figure(
            f"{stage}, {count:,} distinct keys, peak memory", ours.peak_bytes / 1e9, "GB", at_most=2, detail=detail
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (word_count, topical_word_count, many_keys)}
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", choices=parts, action="append", help="run just this part")
    with benchmark(__doc__, parser) as context:
        for name in context.options.only or parts:
            parts[name](context)
