"""zip and tar archives, and workbooks."""

import datetime
import gzip
import io
import re
import tarfile
import zipfile

import openpyxl
import pytest
from formats.in_memory import sd_record
from support import json_lines, molbag, run
from support.records import results

from molbag.errors import MolbagError, UsageError
from molbag.formats import members, workbooks
from molbag.formats.bytes import expansion

MEMBERS = {
    "set/README.txt": b"About this set\n",
    "set/a.smi": b"CCO a\nC(C bad\n",
    "__MACOSX/set/._a.smi": b"\0\5\26\7",
    "set/b.sdf.gz": gzip.compress((sd_record("CCN", "b", lot="7") + "broken\n$$$$\n").encode()),
    "c.csv": b"Name,SMILES\nc,CCCl\n",
}


def zipped(files=MEMBERS):
    with zipfile.ZipFile(sink := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return sink.getvalue()


def tarred(files=MEMBERS):
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return sink.getvalue()


def saved(path, data):
    path.write_bytes(data)
    return str(path)


PACKERS = {"a.zip": zipped, "a.tar": tarred, "download": lambda files=MEMBERS: gzip.compress(tarred(files))}


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("held", [0, 1000])
@pytest.mark.usefixtures("in_process")
def test_members_are_read_as_the_files_of_a_folder_are(tmp_path, monkeypatch, name, held):
    monkeypatch.setattr(members, "_LARGEST_HELD", held)
    path, rejects = saved(tmp_path / name, PACKERS[name]()), str(tmp_path / "rejects.jsonl")
    for split_size in None, 10:
        found = results(tmp_path, path, split_size=split_size, rejects=rejects)
        assert [(each["smiles"], each["id"], each["lot"]) for each in found] == [
            ("CCO", "a", None),
            ("CCN", "b", "7"),
            ("CCCl", "c", None),
        ]
        places = [(each["file"].removeprefix(path), each["line"]) for each in json_lines(rejects)]
        assert places == [("/set/a.smi", 2), ("/set/b.sdf.gz", sd_record("CCN", "b", lot="7").count("\n") + 1)]


@pytest.mark.parametrize("name", PACKERS)
def test_an_archive_in_a_pipe_and_on_workers(tmp_path, name):
    path = saved(tmp_path / name, PACKERS[name]({"a.smi": b"CCO same\n", "b.smi": b"CCO same\n"}))
    with open(path, "rb") as pipe:  # noqa: PTH123
        piped = molbag("uuid", "-", "-j", "1", stdin=pipe).stdout
    assert len(set(piped.splitlines())) == 2


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0xFF]) + data[at + 1 :]


PLAIN = {"a.smi": b"CCO a\n" * 50, "b.smi": b"CCN b\n" * 50}
DAMAGED = {
    "zip cut short": zipped(PLAIN)[:-30],
    "zip with a wrong byte": flipped(zipped(PLAIN), 40),
    "tar cut in a member": tarred(PLAIN)[:1700],
    "tar cut in a header": tarred(PLAIN)[:1100],
    "tar cut between members": tarred(PLAIN)[:1024],
    "tar with a wrong header": flipped(tarred(PLAIN), 1030),
    "gzip with a wrong checksum": flipped(gzip.compress(tarred(PLAIN) + bytes(99_840)), -6),
}


@pytest.mark.parametrize("kind", DAMAGED)
def test_damage_fails_the_run(tmp_path, kind):
    with pytest.raises(MolbagError, match=r"download: the .* is cut short or damaged"):
        run(saved(tmp_path / "download", DAMAGED[kind]), "count")


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_what_is_refused(tmp_path, pack):
    for files, why in ({"README.md": b"x"}, "holds no data files"), ({"b.zip": zipped()}, "inside an archive"):
        with pytest.raises(MolbagError, match=why):
            run(saved(tmp_path / "a", pack(files)), "count")


@pytest.mark.parametrize("name", ["a.zip", "download"])
@pytest.mark.usefixtures("in_process")
def test_an_archive_that_expands_beyond_belief_is_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(expansion, "_ALWAYS_ALLOWED", 1000)
    with pytest.raises(MolbagError, match="expands to 4 MB or more, which is over the limit of 200 times"):
        run(saved(tmp_path / name, PACKERS[name]({"a.smi": b"C\n" * 2_000_000})), "count")


@pytest.mark.parametrize("name", ["a.zip", "download"])
@pytest.mark.parametrize("held", [0, 10**6])
@pytest.mark.usefixtures("in_process")
def test_compressed_members_count_together_with_what_they_inflate_to(tmp_path, monkeypatch, name, held):
    monkeypatch.setattr(expansion, "_ALWAYS_ALLOWED", 2_500_000)
    monkeypatch.setattr(members, "_LARGEST_HELD", held)
    megabyte = gzip.compress((b"CCO " + b"a" * 995 + b"\n") * 1000)
    two, three = ({f"{number}.smi.gz": megabyte for number in range(count)} for count in (2, 3))
    assert run(saved(tmp_path / name, PACKERS[name](two)), "count").records["read"] == 2000
    with pytest.raises(MolbagError, match=f"{name} expands to .* over the limit of 200 times"):
        run(saved(tmp_path / name, PACKERS[name](three)), "count")


@pytest.mark.usefixtures("in_process")
def test_workbooks_in_an_archive_count_together_with_what_they_inflate_to(tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "_ALWAYS_ALLOWED", 10**6)
    monkeypatch.setattr(expansion, "MOST_EXPANSION", 2)
    book = workbook(Stock=[["smiles", "id"], *(["CCO", f"{row}" + "a" * 30_000] for row in range(20))])
    assert run(saved(tmp_path / "a.zip", zipped({"a.xlsx": book}))).records["read"] == 20
    with pytest.raises(MolbagError, match=r"a\.zip expands to 1 MB or more"):
        run(saved(tmp_path / "a.zip", zipped({"a.xlsx": book, "b.xlsx": book})))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "Old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(sink := io.BytesIO())
    return sink.getvalue()


STOCK = [
    ["Stock list"],
    [],
    ["Catalog No", "SMILES", "IC50\n(nM)", "tested"],
    [17, " CC(C)O ", 0.1 + 0.2, datetime.datetime(2020, 1, 2)],
    ["007", "CC(C)N", 'a\t"b"\nc', True],
    [19, "NO DATA"],
]
BOOK = workbook(Notes=[["Ask", "Ann"], ["or", "Tom"]], Stock=STOCK, Empty=[], More=[["smiles"], ["CCCl"]], Old=STOCK)


@pytest.mark.parametrize("pack", [bytes, lambda data: zipped({"book.xlsx": data})])
def test_each_sheet_with_molecules_is_a_table(tmp_path, pack):
    path, rejects = saved(tmp_path / "a.xlsx", pack(BOOK)), str(tmp_path / "rejects.jsonl")
    assert [list(each.values()) for each in results(tmp_path, path, rejects=rejects, split_size=30)] == [
        ["CC(C)O", "17", "0.3", "2020-01-02"],
        ["CC(C)N", "007", 'a\t"b"\nc', "true"],
        ["CCCl", "", None, None],
    ]
    assert [(each["file"].rpartition("/")[2], each["line"]) for each in json_lines(rejects)] == [("Stock", 6)]
    assert "left out 'Old', 'Notes'" in run(path, "count_atoms").report["columns_taken"][0]


def test_one_sheet_by_its_name(tmp_path):
    path = saved(tmp_path / "a.xlsx", BOOK)
    assert run({"path": path, "sheet": "more"}).rows == [["CCCl", ""]]
    assert run({"path": path, "sheet": "Notes"}).rows == [["or", "Tom"]]
    with pytest.raises(UsageError, match="--sheet x is not one of its sheets, which are 'Notes', 'Stock'"):
        run({"path": path, "sheet": "x"})


def rewritten(data, change):
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        return zipped(
            {name: change(book.read(name)) if "sheet1" in name else book.read(name) for name in book.namelist()}
        )


def test_a_sheet_that_understates_its_size_loses_no_row(tmp_path):
    data = rewritten(workbook(Stock=STOCK), lambda xml: re.sub(rb'<dimension ref="[^"]*"', b'<dimension ref="A1"', xml))
    assert run(saved(tmp_path / "a.xlsx", data), "count").records["read"] == 3


@pytest.mark.usefixtures("in_process")
def test_workbooks_that_are_refused(tmp_path, monkeypatch):
    with pytest.raises(MolbagError, match=r"a\.xlsx: the workbook is damaged"):
        run(saved(tmp_path / "a.xlsx", rewritten(BOOK, lambda xml: xml[:-30])), "count")
    monkeypatch.setattr(workbooks, "LARGEST_WORKBOOK", 1000)
    with pytest.raises(MolbagError, match="a workbook may have at most"):
        run(saved(tmp_path / "a.xlsx", BOOK), "count")


def test_a_sheet_of_answers_holds_no_hydroxylamine(tmp_path):
    data = workbook(Stock=STOCK[:5], Assay=[["ID", "Active"], ["a", "NO"], ["b", "YES"], ["c", "NO"]])
    assert run(saved(tmp_path / "a.xlsx", data), {"search": "*"}).records["read"] == 2


def test_a_late_note_beside_the_table_changes_no_value(tmp_path):
    data = workbook(Stock=[["smiles", "id", "v"], *[["CCO", "a", 1]] * 60, ["CCN", "b", 5, None, "check"]])
    assert {each["v"] for each in results(tmp_path, saved(tmp_path / "a.xlsx", data))} == {"1"}
