import gzip
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pandas
import pytest
from storage.tcp_relay import Relay
from support import CHECKOUT, files_in, launch, molbag, needs_server, run, wait_until, write

from molbag.errors import MolbagError, UsageError
from molbag.storage.location import Location

ENDPOINT = os.environ.get("MOLBAG_TEST_S3")
OPTIONS = {"endpoint_url": ENDPOINT, "key": "test", "secret": "testsecret"}
pytestmark = needs_server(ENDPOINT, "an S3 server")


@pytest.fixture
def url(s3, nci):
    s3.put_file("nci.smi", f"{s3.bucket}/in/a.smi")
    s3.pipe_file(f"{s3.bucket}/in/b.gz", gzip.compress(Path("nci.smi").read_bytes()))
    return f"s3://{s3.bucket}"


@pytest.mark.parametrize("source", ["in", "in/", "in/*"])
def test_the_same_bytes_as_on_disk(s3, url, source):
    job = {"storage_options": OPTIONS, "split_size": "9KB", "kernel": "always"}
    run(["nci.smi", "nci.smi"], output="disk.sdf.gz", stages=[{"search": "Cl"}], **job)
    run(f"{url}/{source}", output=f"{url}/out.sdf.gz", stages=[{"search": "Cl"}], **job)
    assert s3.cat_file(f"{url}/out.sdf.gz") == Path("disk.sdf.gz").read_bytes()
    names = [key.partition("/")[2] for key in s3.find(url)]
    assert names == ["in/a.smi", "in/b.gz", "out.sdf.gz", "out.sdf.gz.rejects.jsonl"]


def test_a_folder_of_parts_is_overwritten_and_read_back(s3, url):
    job = {"output": f"{url}/out.parquet/", "storage_options": OPTIONS, "cluster": {"workers": 2}}
    run(f"{url}/in", split_size="9KB", **job)
    with pytest.raises(UsageError, match="exists"):
        run(f"{url}/in", **job)
    run(f"{url}/in/a.smi", overwrite=True, **job)
    names = [key.rpartition("/")[2] for key in s3.find(f"{url}/out.parquet")]
    assert names == ["_SUCCESS", "_manifest.json", "part-00000.parquet"]
    assert run(f"{url}/out.parquet", storage_options=OPTIONS).printed == run("nci.smi").printed


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize(
    ("bucket", "options", "said"),
    [
        ("mistyped", {}, "bucket does not exist"),
        (None, {"secret": "wrongsecret"}, "the secret does not fit the key"),
        (None, {"key": "nobody"}, "the server does not know the key"),
        (None, {"key": "other", "secret": "othersecret"}, "permission denied"),
    ],
)
def test_what_is_wrong_is_named_before_any_work(s3, url, side, bucket, options, said):
    place = f"s3://{bucket or s3.bucket}"
    job = {"input": f"{place}/in/a.smi"} if side == "input" else {"input": "nci.smi", "output": f"{place}/out.csv"}
    with pytest.raises(UsageError, match=said) as refusal:
        run(**job, storage_options=OPTIONS | options)
    assert (OPTIONS | options)["secret"] not in str(refusal.value)
    assert not s3.exists("mistyped")


def test_a_failed_run_publishes_nothing(s3, url):
    s3.pipe_file(f"{url}/in/c.gz", gzip.compress(Path("nci.smi").read_bytes() * 40)[:-3000])
    with pytest.raises(MolbagError, match=r"c\.gz"):
        run(f"{url}/in", output=f"{url}/out.smi", storage_options=OPTIONS, split_size="200KB", kernel="always")
    assert len(s3.find(url)) == 3


def test_an_upload_that_fails_halfway_leaves_no_object(s3):
    def fail(sink):
        sink.write(bytes(60 * 2**20))
        raise MolbagError("halfway")

    with pytest.raises(MolbagError, match="halfway"):
        Location.of(f"s3://{s3.bucket}/big", OPTIONS).write_with(fail)
    assert s3.find(s3.bucket) == list(s3.list_multipart_uploads(s3.bucket)) == []


def test_dropped_connections_are_retried(s3, url):
    with Relay(urlsplit(ENDPOINT).port, drop_every=7) as relay:
        flaky = OPTIONS | {"endpoint_url": relay.url}
        run(f"{url}/in/a.smi", output=f"{url}/out.smi", storage_options=flaky, split_size="15KB")
    assert relay.dropped > 1
    assert s3.cat_file(f"{url}/out.smi").decode() == run("nci.smi").printed


def test_a_killed_run_is_resumed_and_keeps_no_secret(s3, url, folder):
    write(
        "wait.py",
        "import os, time",
        "def wait(r):",
        "  while r['id'] == '900' and not os.path.exists('open'): time.sleep(0.05)",
        "  return True",
    )
    job = ["keep", "wait.py:wait", f"{url}/in/a.smi", "--split-size", "4KB"]
    job += [f"--set=storage_options.{name}={value}" for name, value in OPTIONS.items()]
    first = launch(*job, "-o", f"{url}/out.csv/")
    wait_until(lambda: len(s3.glob(f"{url}/out.csv/.unfinished/run-*/*.done")) > 3)
    first.kill()
    first.wait()
    assert b"testsecret" not in s3.cat_file(f"{url}/out.csv/.unfinished/manifest.json")
    Path("open").touch()
    assert "resumed:" in molbag(*job, "-o", f"{url}/out.csv/", "--resume", "--report", "report.json").stderr
    molbag(*job, "-o", "disk.csv/")
    assert {key.rpartition("/")[2]: s3.cat_file(key) for key in s3.find(f"{url}/out.csv")} == files_in("disk.csv")
    assert "testsecret" not in Path("report.json").read_text()


def test_the_example_job(s3, folder):
    shutil.copytree(CHECKOUT / "configs", "configs")
    s3.put_file("configs/samples/molecules.smi", f"{s3.bucket}/molecules/sample.smi")
    molbag("run", "configs/s3.yaml", env={**os.environ, "BUCKET": s3.bucket})
    hits = pandas.read_parquet(f"s3://{s3.bucket}/oxamides.parquet", storage_options=OPTIONS)
    assert "oxanilide" in set(hits["id"])
