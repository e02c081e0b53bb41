"""The columns `source_file` and `source_line`."""

import zipfile

import pytest
from support import run, write
from support.records import write_json

from molbag.errors import UsageError

CHOSEN = {"select": "id, source_file, source_line"}


@pytest.fixture
def vendors(tmp_path):
    """The files, and the id, file and line of each record."""
    (tmp_path / "all" / "b").mkdir(parents=True)
    one = write(tmp_path / "all" / "a.smi", *(f"{'C' * (n % 9 + 1)} a{n}" for n in range(300)))
    other = write(tmp_path / "all" / "b" / "a.csv", "smiles,id", *(f"{'C' * (n + 1)}O,b{n}" for n in range(40)))
    places = [[f"a{n}", "a.smi", str(n + 1)] for n in range(300)]
    return [str(one), str(other)], places + [[f"b{n}", "b/a.csv", str(n + 2)] for n in range(40)]


@pytest.mark.parametrize(("split_size", "folder"), [(200, ""), ("1MB", "all/b")])
def test_they_are_the_same_at_any_split_size_and_from_any_folder(vendors, split_size, folder, tmp_path, monkeypatch):
    files, places = vendors
    monkeypatch.chdir(tmp_path / folder)
    assert run(files, CHOSEN, split_size=split_size).rows == places


def test_they_outlast_passes_and_functions(vendors, tmp_path):
    files, places = vendors
    write(tmp_path / "mine.py", "def renamed(record):", "    return dict(smiles=record['smiles'], id=record['id'])")
    stages = {"map": f"{tmp_path}/mine.py:renamed"}, "dedupe", {"sort": {"by": "id", "alphabetical": True}}
    assert run(files, *stages, CHOSEN, split_size=500).rows == sorted(places[:9] + places[300:])


def test_a_member_is_named_after_its_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "in.zip", "w") as archive:
        archive.writestr("x.smi", "C a\nCC b\n")
        archive.writestr("y.smi", "N c\n")
    rows = run(tmp_path / "in.zip", CHOSEN).rows
    assert [(name, line) for name, _, line in rows] == [("a", "1"), ("b", "2"), ("c", "1")]
    assert [(file[:6], file[-5:]) for _, file, _ in rows] == [("in.zip", each) for each in ("x.smi", "x.smi", "y.smi")]


@pytest.mark.parametrize("split_size", [20, "1MB"])
def test_a_records_own_values_stand(tmp_path, split_size):
    own = [{"id": "a", "source_file": "old.sdf", "source_line": 70}, {"id": "b"}, {"id": "c", "source_line": "top"}]
    ran = run(write_json(tmp_path / "in.jsonl", own), CHOSEN, split_size=split_size)
    assert (ran.rows, ran.records["rejected"]) == ([["a", "old.sdf", "70"], ["b", "in.jsonl", "2"]], 1)


def test_totals_have_neither(vendors):
    assert run(vendors[0], {"group_by": "source_file"}).rows == [["a.smi", "300"], ["b/a.csv", "40"]]
    with pytest.raises(UsageError, match="names the column `source_line`"):
        run(vendors[0], {"group_by": "mw"}, {"select": "mw"}, {"filter": "source_line > 1"})
