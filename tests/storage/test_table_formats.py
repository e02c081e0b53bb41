from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import run, write

from molbag.errors import UsageError

MARKERS = {
    "Delta Lake": "_delta_log/00000000000000000000.json",
    "Iceberg": "metadata/00001-0a1b.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
}
FILES = ["lake/t/data/year=1/a.parquet", "lake/t/data/year=1/b.parquet"]


@pytest.fixture(autouse=True)
def lake(folder):
    Path("lake/t/data/year=1").mkdir(parents=True)
    for name in FILES:
        pq.write_table(pa.table({"smiles": ["CCO"]}), name)
    Path("link").symlink_to("lake/t/data")


@pytest.mark.parametrize("kind", MARKERS)
@pytest.mark.parametrize(
    "source", ["lake/t", "lake", "lake/t/data/year=1/", "lake/**/*.parquet", "lake/t/*/*/a*", "link", FILES]
)
def test_a_table_is_refused_however_it_is_reached(kind, source):
    write(f"lake/t/{MARKERS[kind]}", "{}")
    with pytest.raises(UsageError, match=f"lake/t is an? {kind} table"):
        run({"path": source})


def test_one_named_file_and_other_data_are_read():
    write(f"lake/t/{MARKERS['Delta Lake']}", "{}")
    assert run(FILES[0]).records["read"] == run(write("lake/t/export/a.smi", "CCO a")).records["read"] == 1


def test_a_folder_called_metadata_is_no_table():
    write("lake/t/metadata/README.md", "About")
    assert run("lake").records["read"] == 2
