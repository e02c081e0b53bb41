import gzip
import os
import uuid
from pathlib import Path

import fsspec
import pytest
from support import needs_server, run

from molbag.errors import MolbagError, UsageError

HDFS = os.environ.get("MOLBAG_TEST_HDFS")
pytestmark = needs_server(HDFS, "HDFS")


@pytest.fixture
def home(nci):
    url = f"{HDFS}/{uuid.uuid4().hex}"
    fs, path = fsspec.url_to_fs(url)
    fs.pipe_file(f"{path}/in/a.smi", Path("nci.smi").read_bytes())
    fs.pipe_file(f"{path}/in/b.gz", gzip.compress(Path("nci.smi").read_bytes()))
    return url, fs, path


@pytest.mark.parametrize("output", ["out.csv.gz", "out.parquet/"])
def test_files_and_folders_are_written_overwritten_and_read_back(home, output):
    url, fs, path = home
    expected = run("nci.smi").printed
    run(f"{url}/in", output=f"{url}/{output}", split_size="20KB", cluster={"workers": 2})
    assert run(f"{url}/{output}").printed == expected * 2
    run(f"{url}/in/*.smi", output=f"{url}/{output}", overwrite=True)
    assert run(f"{url}/{output}").printed == expected
    assert not [name for name in fs.find(path, withdirs=True) if "unfinished" in name or "draft" in name]


def test_a_failed_run_leaves_nothing(home):
    url, fs, path = home
    with pytest.raises(UsageError, match="no such file"):
        run(f"{url}/in/missing.smi")
    fs.pipe_file(f"{path}/in/c.gz", gzip.compress(Path("nci.smi").read_bytes() * 40)[:-3000])
    with pytest.raises(MolbagError, match=r"c\.gz"):
        run(f"{url}/in", output=f"{url}/out.smi", split_size="300KB", kernel="always")
    assert fs.ls(path) == [f"{path}/in"]
