"""Jobs that make many rows or columns of few records must not need much memory."""

import json
import subprocess

from harness import benchmark, lines_of, sd_records_of

LIMIT_GB = 1.5


def measure(context, name, *arguments):
    timed = context.molbag(*arguments, stdout=subprocess.DEVNULL)
    detail = f"{timed.seconds:.0f} s, {timed.report['records']['read']:,} records"
    context.figure(name, timed.peak_bytes / 1e9, "GB", at_most=LIMIT_GB, detail=detail)
    return timed


def documents(context):
    text = context.data("text/const.txt").read_text()[:10_000]
    lines = [f"{json.dumps({'id': n, 'text': f'{n} {text}'})}\n".encode() for n in range(context.scaled(1800))]
    source, words = context.repeated("documents.jsonl", lines, len(lines)), len(lines) * (1 + len(text.split()))
    timed = measure(
        context, "tokenize 18 MB to Parquet", "tokenize", "text", source, "-o", context.scratch / "w.parquet"
    )
    context.require_same("words", timed.report["stages"][0]["out"], words)
    measure(context, "tokenize 18 MB, printed", "tokenize", "text", source)
    job = context.scratch / "vocabulary.yaml"
    job.write_text(json.dumps({"input": str(source), "stages": ["tokenize", {"dedupe": {"key": "word"}}]}))
    measure(context, "tokenize 18 MB, then dedupe", "run", job)


def own_keys(context):
    count, output = context.scaled(80_000), context.scratch / "out.jsonl"
    lines = [f'{{"smiles": "CCO", "id": "{n}", "assay_{n}": 1.5}}\n'.encode() for n in range(count)]
    source = context.repeated("keys.jsonl", lines, count)
    measure(context, "JSON lines with a key each, 4 MB", "convert", source, "-o", output)
    if count > 100:
        context.require_same("JSON lines", output.read_bytes(), source.read_bytes())


def similarity(context):
    records = sd_records_of(context.data("pubchem/compounds.sdf.gz"))
    source = context.repeated("library.sdf", records, context.scaled(10_000))
    smiles = [line.split()[1] + b"\n" for line in lines_of(context.data("pubchem/CID-SMILES.gz"))[:200]]
    queries = context.repeated("queries.smi", smiles, len(smiles))
    search = "similar", "--queries", queries, "--threshold", 0.05, source
    measure(context, "200 queries at 0.05 on 10,000 SD records", *search, "-o", context.scratch / "hits.parquet")


def filtered(context):
    rows = [b"%d,%d,x%06d\n" % (n % 100, n % 7, n) for n in range(10_000)]
    source = context.repeated("rows.csv", rows, context.scaled(25_000_000), b"a,b,name\n")
    measure(
        context, "--filtered on a CSV of 320 MB", "filter", "a < 1", source, "--filtered", context.scratch / "f.jsonl"
    )


def main():
    parts = {work.__name__: work for work in (documents, own_keys, similarity, filtered)}
    with benchmark(__doc__, parts=list(parts)) as context:
        for name in filter(context.wants, parts):
            parts[name](context)


if __name__ == "__main__":
    main()
