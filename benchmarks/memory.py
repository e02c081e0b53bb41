"""Jobs that make many rows or columns of few records must not need much memory."""

import json
import subprocess

from harness import benchmark, lines_of, sd_records_of

LIMIT_GB = 1.5


def measure(bench, name, *arguments):
    timed = bench.molbag(*arguments, stdout=subprocess.DEVNULL)
    detail = f"{timed.seconds:.0f} s, {timed.report['records']['read']:,} records"
    bench.figure(name, timed.peak_bytes / 1e9, "GB", at_most=LIMIT_GB, detail=detail)
    return timed


def documents(bench):
    text = bench.data("text/const.txt").read_text()[:10_000]
    lines = [f"{json.dumps({'id': n, 'text': f'{n} {text}'})}\n".encode() for n in range(bench.scaled(1800))]
    source, words = bench.repeated("documents.jsonl", lines, len(lines)), len(lines) * (1 + len(text.split()))
    timed = measure(bench, "tokenize 18 MB to Parquet", "tokenize", "text", source, "-o", bench.scratch / "w.parquet")
    bench.require_same("words", timed.report["stages"][0]["out"], words)
    measure(bench, "tokenize 18 MB, printed", "tokenize", "text", source)
    job = bench.scratch / "vocabulary.yaml"
    job.write_text(json.dumps({"input": str(source), "stages": ["tokenize", {"dedupe": {"key": "word"}}]}))
    measure(bench, "tokenize 18 MB, then dedupe", "run", job)


def own_keys(bench):
    count, output = bench.scaled(80_000), bench.scratch / "out.jsonl"
    lines = [f'{{"smiles": "CCO", "id": "{n}", "assay_{n}": 1.5}}\n'.encode() for n in range(count)]
    source = bench.repeated("keys.jsonl", lines, count)
    measure(bench, "JSON lines with a key each, 4 MB", "convert", source, "-o", output)
    if count > 100:
        bench.require_same("JSON lines", output.read_bytes(), source.read_bytes())


def similarity(bench):
    records = sd_records_of(bench.data("pubchem/compounds.sdf.gz"))
    source = bench.repeated("library.sdf", records, bench.scaled(10_000))
    smiles = [line.split()[1] + b"\n" for line in lines_of(bench.data("pubchem/CID-SMILES.gz"))[:200]]
    queries = bench.repeated("queries.smi", smiles, len(smiles))
    search = "similar", "--queries", queries, "--threshold", 0.05, source
    measure(bench, "200 queries at 0.05 on 10,000 SD records", *search, "-o", bench.scratch / "hits.parquet")


def filtered(bench):
    rows = [b"%d,%d,x%06d\n" % (n % 100, n % 7, n) for n in range(10_000)]
    source = bench.repeated("rows.csv", rows, bench.scaled(25_000_000), b"a,b,name\n")
    measure(bench, "--filtered on a CSV of 320 MB", "filter", "a < 1", source, "--filtered", bench.scratch / "f.jsonl")


def main():
    parts = {work.__name__: work for work in (documents, own_keys, similarity, filtered)}
    with benchmark(__doc__, parts=list(parts)) as bench:
        for name in filter(bench.wants, parts):
            parts[name](bench)


if __name__ == "__main__":
    main()
