"""Compression, encodings, limits, and files that hold no molecules."""

import bz2
import gzip
import io
import lzma
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import zstandard
from formats.in_memory import as_file, blocks_of, read, read_file, reader_of, sd_record

from molbag import formats
from molbag.errors import MolbagError, UsageError
from molbag.formats import blocks
from molbag.formats.bytes import content

COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstandard.ZstdCompressor(write_checksum=True).compress,
}
LINES = "".join(f"CC(C)O m{at}\n" for at in range(9000)).encode()


def content_of(file):
    reader = formats.inspect(file, formats.ReadOptions())
    return b"".join(reader.stream_blocks(file, 30_000))


@pytest.mark.parametrize("seekable", [True, False])
@pytest.mark.parametrize("kind", COMPRESSORS)
def test_members_are_joined_whatever_the_name(kind, seekable):
    file = as_file("a.smi", b"".join(map(COMPRESSORS[kind], [LINES[:15], b"", LINES[15:]])), seekable)
    assert content_of(file) == LINES
    assert formats.inspect(file, formats.ReadOptions()).compression == kind


def damaged_copies(first, second):
    def flipped(at):
        return first + second[:at] + bytes([second[at] ^ 4]) + second[at + 1 :] + first

    cuts = (first + second[:end] for end in (1, 3, 7, len(second) // 2, -1))
    return [first[: len(first) * 7 // 10], *cuts, flipped(1), flipped(len(second) // 2), first + b"trailing junk"]


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_damage_fails_the_file(kind):
    member = COMPRESSORS[kind](LINES)
    for data in damaged_copies(member, member):
        with pytest.raises(MolbagError, match=f"^download.smi.z: the {kind} data is cut short or damaged"):
            content_of(as_file("download.smi.z", data))


def test_parallel_bzip2_notices_damage_too(monkeypatch):
    monkeypatch.setattr(content, "_SMALL_FILE", 0)
    member, empty = bz2.compress(LINES, 1), bz2.compress(b"")
    assert content_of(as_file("a.bz2", member + empty + member + empty)) == 2 * LINES
    bad_block = member + member[:6] + b"?" + member[7:] + member
    for data in [*damaged_copies(member, member), bad_block]:
        with pytest.raises(MolbagError, match="cut short or damaged"):
            content_of(as_file("a.bz2", data))


@pytest.mark.parametrize("kind", COMPRESSORS)
def test_a_failing_store_is_not_called_damage(kind, monkeypatch):
    def refuse(*_):
        raise MolbagError("the store is down")

    monkeypatch.setattr(content, "_SMALL_FILE", 0)
    noise = random.Random(0).randbytes(150_000).hex().encode()
    file = as_file("a.smi", COMPRESSORS[kind](LINES) + COMPRESSORS[kind](noise))
    reader = formats.inspect(file, formats.ReadOptions())
    file.read_range = file.open = refuse
    with pytest.raises(MolbagError, match=r"^the store is down$"):
        list(reader.stream_blocks(file, 1 << 20))


NAME = "café 40 µM €"
TEXTS = {
    "a.smi": f"CCO plain\nCCN {NAME}\n",
    "a.csv": f'smiles,id\r\nCCO,plain\r\nCCN,"{NAME}"\r\n',
    "a.sdf": sd_record("CCO", "plain") + sd_record("CCN", NAME, note=NAME),
    "a.jsonl": f'{{"smiles": "CCO", "id": "plain"}}\n{{"smiles": "CCN", "id": "{NAME}"}}\n',
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
@pytest.mark.parametrize("name", TEXTS)
def test_text_reads_as_its_author_saw_it(name, encoding):
    data = TEXTS[name].encode(encoding)
    assert read(name, data).ids == read(name, gzip.compress(data)).ids == ["plain", NAME]


def test_each_line_has_its_own_encoding():
    tail = "CCO é\n".encode("cp1252") + "CCO é\n".encode() + b"CCO \x81\xe9\n" + b'CCO <?xml encoding="koi8-r"?>\xe9\n'
    ids = read("a.smi", LINES + tail, splits=[len(LINES) + 3]).ids
    assert ids[-4:] == ["é", "é", "\x81é", '<?xml encoding="koi8-r"?>é']


def test_a_given_encoding_overrides():
    assert read("a.smi", "CCO этанол\n".encode("cp1251"), encoding="cp1251").ids == ["этанол"]
    assert read("a.smi", "CCO ethanol\n".encode("utf-16-be"), encoding="utf-16-be").ids == ["ethanol"]
    with pytest.raises(MolbagError, match=r"a\.smi, line 9001: this is not utf-8"):
        read_file(as_file("a.smi", LINES + b"CCO \xe9\n"), encoding="utf-8")


@pytest.mark.parametrize("option", [{"encoding": "klingon"}, {"encoding": "hex"}, {"format": "mol2"}])
def test_unknown_options(option):
    with pytest.raises(UsageError, match=f"--{next(iter(option))}"):
        reader_of("a.smi", "CCO\n", **option)


def zipped(member):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr(member, "CCO")
    return sink.getvalue()


STRANGERS = {
    "HTML": b"\n<!DOCTYPE html>\n<html><body>\nNo such file\n</body></html>",
    "XML": b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code></Error>',
    "xlsb": zipped("xl/workbook.bin"),
    "OpenDocument": zipped("content.xml"),
    "PDF": b"%PDF-1.7\n",
    "Git LFS": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\n",
    "JSON document": b'[\n  {"smiles": "CCO"}\n]\n',
    "binary": random.Random(0).randbytes(3000),
    "UTF-16": "CCO ethanol\n".encode("utf-16-le"),
    "compressed twice": gzip.compress(gzip.compress(b"CCO\n")),
}


@pytest.mark.parametrize("name", ["a.smi", "a.sdf.gz", "a.csv", "a.jsonl", "a.parquet", "-"])
@pytest.mark.parametrize("kind", STRANGERS)
def test_a_file_without_molecules_is_named_for_what_it_is(name, kind):
    with pytest.raises(MolbagError, match=f"^{name} holds no molecules.*{kind}"):
        reader_of(name, STRANGERS[kind])


def test_prose_is_no_smiles_file():
    with pytest.raises(MolbagError, match="starts with 'Dear all,'"):
        reader_of("letter.txt", "Dear all,\nI hope that this\nfinds you well. No\nnews here.\n")


@pytest.mark.parametrize("name", ["a.smi", "a.sdf", "a.csv", "a.jsonl", "a.parquet", "-"])
@pytest.mark.parametrize("data", [b"", b"\r\n\r\n", gzip.compress(b"", mtime=0)])
def test_an_empty_file_is_no_error(name, data):
    assert read(name, data).rows == []


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.smi", LINES + b"C" * 3_000_000),
        ("a.sdf", sd_record("C").encode() * 9 + b"x\n" * 1_500_000),
        ("a.csv", b"smiles,id\n" + b"C,a\n" * 50 + b'C,"a\n' + b"C,b\n" * 750_000),
    ],
    ids=["smi", "sdf", "csv"],
)
def test_a_record_past_the_limit_is_refused(monkeypatch, name, data, streamed):
    monkeypatch.setattr(blocks, "RECORD_LIMIT", 1_000_000)
    file = as_file(name, data)
    reader = formats.inspect(file, formats.ReadOptions())
    with pytest.raises(MolbagError, match=rf"{name}, byte [\d,]+: a record may have at most 1 MB"):
        list(blocks_of(file, reader, 100_000, streamed))


@pytest.mark.parametrize("name", ["CID-SMILES.gz", "d/a.SDF.GZ", "part-00001.parquet", "a.txt", "notice_board.smi"])
def test_files_taken_from_a_folder(name):
    assert formats.is_data_file(name)


@pytest.mark.parametrize("name", ["d/.a.smi", "_SUCCESS", "a.sdf.gz.md5", "README-Extras", "readme.txt", "a.smi~"])
def test_files_left_in_a_folder(name):
    assert not formats.is_data_file(name)


def test_pandas_and_rarely_needed_libraries_stay_unloaded():
    script = """
import io, sys
from formats.in_memory import *
from molbag.records.arrays import gather
for name, text in [("a.smi", "CCO a\\n"), ("a.csv", 'smiles,x\\nCCO,"=""1"\\n'), ("a.sdf", sd_record("C", x=1)),
                   ("a.jsonl", '{"smiles": "C", "x": 1}\\n{"smiles": "C", "x": 1.5, "y": [1]}')]:
    assert name == "a.jsonl" or not {"bs4", "zstandard", "pyarrow.parquet", "indexed_bzip2"} & set(sys.modules)
    records = reader_of(name, text).parse(text.encode())
    rows = np.arange(len(records))
    table = pa.table({"smiles": gather(records.structures), "id": records.ids(rows), **records.own_columns(rows)})
    formats.printed_lines(table)
    for target in "b.csv.gz", "b.jsonl":
        write_tables(target, table.schema, [table])
file = as_file("b.parquet", write_tables("b.parquet", table.schema, [table]))
reader = formats.inspect(file, formats.ReadOptions())
for block in blocks_of(file, reader, 10):
    formats.output_format("c.smi").writer.encode(Batch(reader.parse(block), np.arange(1)))
assert not {"pandas", "dask", "numba", "fsspec"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-B", "-c", script], cwd=Path(__file__).parents[1], check=True)
