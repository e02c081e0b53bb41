import os

import pandas
import pytest
from support import needs_server, run

from molbag.errors import UsageError
from molbag.storage.location import Location

ENDPOINT = os.environ.get("MOLBAG_TEST_S3")
OPTIONS = {"endpoint_url": ENDPOINT, "key": "test", "secret": "testsecret"}
pytestmark = needs_server(ENDPOINT, "an S3 server")


def put(s3, objects):
    for key, data in objects.items():
        s3.call_s3("put_object", Bucket=s3.bucket, Key=key, Body=data)


def ids(s3, path):
    return [row[1] for row in run(f"s3://{s3.bucket}/{path}", storage_options=OPTIONS).rows]


def test_empty_objects_that_stand_for_folders(s3):
    put(s3, {folder + marker: b"" for folder in ("in", "in/sub") for marker in ("", "/", "_$folder$")})
    put(s3, {"in/a.smi": b"C a\n", "in/sub/b.smi": b"C b\n", "in/empty.smi": b""})
    for path in ("in", "in/", "in/*", "i*", "in/**", "**/*.smi", ""):
        assert ids(s3, path) == ["a", "b"], path
    assert ids(s3, "*/*/*.smi") == ["b"]
    assert ids(s3, "in/empty.smi") == []


def test_an_object_and_a_folder_of_one_name(s3):
    put(s3, {"in/a.smi": b"C a\n", "in/a.smi/b.smi": b"C b\n"})
    assert (ids(s3, "in"), ids(s3, "in/a.smi"), ids(s3, "in/a.smi/")) == (["a", "b"], ["a"], ["b"])


def test_a_partition_of_a_delta_table_is_refused(s3):
    put(s3, {"_delta_log/0.json": b"{}", "year=1/a.parquet": pandas.DataFrame({"smiles": ["C"]}).to_parquet()})
    with pytest.raises(UsageError, match="Delta Lake"):
        ids(s3, "year=1/")


def test_the_parts_of_an_upload_grow(s3, monkeypatch):
    monkeypatch.setattr("molbag.storage.uploads._PARTS_BEFORE_GROWING", 2)
    chunks = [bytes([number]) * 2**20 for number in range(60)]
    location = Location.of(f"s3://{s3.bucket}/big", OPTIONS | {"default_block_size": 5 * 2**20})
    location.write_with(lambda sink: sink.writelines(chunks))
    assert s3.cat_file(location.path) == b"".join(chunks)
    assert s3.info(location.path)["ETag"].endswith('-5"')  # in place of 12 parts
