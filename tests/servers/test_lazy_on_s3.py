"""Lazy collections whose input and work folder are on S3."""

import json
import os

from support import needs_server, wait_until

import molbag
from molbag.engine.collections.work_folders import WorkFolder, root_in
from molbag.storage.location import Location

ENDPOINT = os.environ.get("MOLBAG_TEST_S3")
OPTIONS = {"endpoint_url": ENDPOINT, "key": "test", "secret": "testsecret"}
pytestmark = needs_server(ENDPOINT, "an S3 server")


def test_a_lazy_job_passes_its_records_through_a_work_folder_on_s3(s3, folder):
    keys = [f"k{number * 7 % 300}" for number in range(1000)]
    s3.pipe_file(f"{s3.bucket}/in.jsonl", "".join(json.dumps({"key": key}) + "\n" for key in keys).encode())
    job = molbag.read(f"s3://{s3.bucket}/in.jsonl").then({"dedupe": "key"})
    lazy = job.lazy(storage_options=OPTIONS, work_folder=f"s3://{s3.bucket}/work", split_size="4KB")
    assert lazy.to_bag().pluck("key").compute() == keys[:300]
    assert lazy.to_dask_dataframe({"key": "string"}).compute()["key"].tolist() == keys[:300]
    assert s3.find(f"{s3.bucket}/work")


def test_files_are_removed_even_if_the_garbage_is_collected_in_the_thread_that_talks_to_s3(s3):
    root = root_in(Location.of(f"s3://{s3.bucket}/work", OPTIONS))
    held = [WorkFolder(root)]
    (held[0].location / "part").write(b"rows")
    s3.loop.call_soon_threadsafe(held.clear)
    wait_until(lambda: not any(name.endswith("/part") for name in s3.find(s3.bucket)))
