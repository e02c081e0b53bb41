"""What a format or a storage costs. The S3 part needs a server: run it under `.ci/with-servers s3`."""

import os
import sys
import uuid
from pathlib import Path
from statistics import median
from time import process_time
from urllib.parse import urlsplit

import numpy
import s3fs
from harness import benchmark, lines_of, sd_records_of

from molbag.formats.sdf import SdIds, SdRecords

sys.path.append(str(Path(__file__).parents[1] / "tests"))

SEARCH = ("search", "NC(=O)C(=O)N", "--count")


def tables(context, smi):
    for suffix in ("csv", "parquet"):
        table = context.scratch / f"pubchem.{suffix}"
        context.molbag("convert", smi, "-o", table)
        pairs = [(context.molbag(*SEARCH, table), context.molbag(*SEARCH, smi)) for _ in range(2)]
        context.require_same(suffix, *(timed.printed for timed in pairs[0]))
        ratio = median(one.seconds / other.seconds for one, other in pairs)
        context.figure(f"time of a search over {suffix} over .smi", ratio, at_most=1.5)


def sd_boundaries(context):
    records = sd_records_of(context.data("pubchem/compounds.sdf.gz"))
    block = numpy.frombuffer(b"".join(records * 2), numpy.uint8)
    started = process_time()
    found = [len(SdRecords(block, SdIds())) for _ in range(50)]
    context.figure(
        "finding SD records", len(found) * len(block) / 1e6 / (process_time() - started), "MB/s", at_least=500
    )
    context.require_same("SD records", set(found), {2 * len(records)})


def s3_traffic(context, lines):
    from storage.tcp_relay import Relay

    if not (endpoint := os.environ.get("MOLBAG_TEST_S3")):
        print("S3 is skipped: there is no test server")
        return
    store = s3fs.S3FileSystem(endpoint_url=endpoint)
    store.mkdir(bucket := uuid.uuid4().hex)
    files = [
        context.repeated("s3.smi", lines, context.scaled(500_000)),
        context.repeated(
            "s3.csv", [line.replace(b"\t", b",") for line in lines], context.scaled(500_000), b"id,smiles\n"
        ),
        context.repeated("s3.sdf", sd_records_of(context.data("pubchem/compounds.sdf.gz")), context.scaled(10_000)),
    ]
    for file in files:
        store.put_file(str(file), f"{bucket}/{file.name}")
        with Relay(urlsplit(endpoint).port) as relay:
            timed = context.molbag(
                *SEARCH, f"s3://{bucket}/{file.name}", f"--set=storage_options.endpoint_url={relay.url}"
            )
        context.require_same(f"{file.name} on S3", timed.printed, context.molbag(*SEARCH, file).printed)
        context.figure(
            f"bytes from S3 over the size of {file.name}", relay.bytes_back / file.stat().st_size, at_most=1.05
        )


def main():
    with benchmark(__doc__) as context:
        lines = lines_of(context.data("pubchem/CID-SMILES.gz"))
        tables(context, context.repeated("pubchem.smi", lines, context.scaled(10_000_000)))
        sd_boundaries(context)
        s3_traffic(context, lines)


if __name__ == "__main__":
    main()
