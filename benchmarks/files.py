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


def tables(bench, smi):
    for suffix in ("csv", "parquet"):
        table = bench.scratch / f"pubchem.{suffix}"
        bench.molbag("convert", smi, "-o", table)
        pairs = [(bench.molbag(*SEARCH, table), bench.molbag(*SEARCH, smi)) for _ in range(2)]
        bench.require_same(suffix, *(timed.printed for timed in pairs[0]))
        ratio = median(one.seconds / other.seconds for one, other in pairs)
        bench.figure(f"time of a search over {suffix} over .smi", ratio, at_most=1.5)


def sd_boundaries(bench):
    records = sd_records_of(bench.data("pubchem/compounds.sdf.gz"))
    block = numpy.frombuffer(b"".join(records * 2), numpy.uint8)
    started = process_time()
    found = [len(SdRecords(block, SdIds())) for _ in range(50)]
    bench.figure("finding SD records", len(found) * len(block) / 1e6 / (process_time() - started), "MB/s", at_least=500)
    bench.require_same("SD records", set(found), {2 * len(records)})


def s3_traffic(bench, lines):
    from tcp_relay import Relay

    if not (endpoint := os.environ.get("MOLBAG_TEST_S3")):
        print("S3 is skipped: there is no test server")
        return
    store = s3fs.S3FileSystem(endpoint_url=endpoint)
    store.mkdir(bucket := uuid.uuid4().hex)
    files = [
        bench.repeated("s3.smi", lines, bench.scaled(500_000)),
        bench.repeated("s3.csv", [line.replace(b"\t", b",") for line in lines], bench.scaled(500_000), b"id,smiles\n"),
        bench.repeated("s3.sdf", sd_records_of(bench.data("pubchem/compounds.sdf.gz")), bench.scaled(10_000)),
    ]
    for file in files:
        store.put_file(str(file), f"{bucket}/{file.name}")
        with Relay(urlsplit(endpoint).port) as relay:
            timed = bench.molbag(
                *SEARCH, f"s3://{bucket}/{file.name}", f"--set=storage_options.endpoint_url={relay.url}"
            )
        bench.require_same(f"{file.name} on S3", timed.printed, bench.molbag(*SEARCH, file).printed)
        bench.figure(
            f"bytes from S3 over the size of {file.name}", relay.bytes_back / file.stat().st_size, at_most=1.05
        )


def main():
    with benchmark(__doc__) as bench:
        lines = lines_of(bench.data("pubchem/CID-SMILES.gz"))
        tables(bench, bench.repeated("pubchem.smi", lines, bench.scaled(10_000_000)))
        sd_boundaries(bench)
        s3_traffic(bench, lines)


if __name__ == "__main__":
    main()
