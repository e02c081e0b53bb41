"""Text, logs, and tables whose rows are not molecules."""

import gzip
import random
import re
from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from pyarrow import parquet
from pydantic import ValidationError
from support import SHARED, needs_shared, run, write
from support.records import dropped_records, results, write_json

from molbag.errors import MolbagError, UsageError

COMMON = '192.0.2.1 - frank [10/Oct/2000:13:55:36 -0700] "GET /a.gif HTTP/1.0" 200 2326'
COMBINED = r'192.0.2.2 - - [01/Feb/2020:00:00:00 +0000] "POST /a b HTTP/1.1" 304 - "-" "Say \"hi\""'


def test_text_keeps_its_lines_but_not_blank_ones(tmp_path):
    (path := tmp_path / "in.txt").write_bytes(b"\xef\xbb\xbf  one \r\n\r\n \t\ncaf\xe9\n# caf\xc3\xa9")
    for split_size in None, 3:
        found = results(tmp_path, {"path": str(path), "format": "text"}, split_size=split_size)
        assert [each["text"] for each in found] == ["  one ", "café", "# café"]


def test_the_stages_decide_what_a_txt_file_is(tmp_path):
    path = write(tmp_path / "in.txt", "chembl_id\tcanonical_smiles", "CHEMBL1\tCCO")
    assert run(path, "count_atoms").rows == [["C", "2"], ["O", "1"]]
    assert run(path, {"limit": 1}).rows == [["CCO", "CHEMBL1"]]
    assert [row[0] for row in run(path, "word_count").rows] == ["CCO", "CHEMBL1", "canonical_smiles", "chembl_id"]
    assert run(write(tmp_path / "prose.txt", "I say", "nothing more", "and that is all"), "count").rows == [["3"]]


def test_what_needs_molecules_still_refuses_other_files(tmp_path):
    page = write(tmp_path / "library.smi", "<!DOCTYPE html>", "<html>Not found</html>")
    for stages in [], ["count_atoms"], ["count"]:
        with pytest.raises(MolbagError, match="HTML page"):
            run(page, *stages)
    for path in write(tmp_path / "in.csv", "name,price", "tea,1"), write_json(tmp_path / "in.jsonl", [{"a": "tea"}]):
        with pytest.raises(MolbagError, match="no column seems to hold the SMILES"):
            run(path, "count_atoms")
        with pytest.raises(UsageError, match="no molecules"):
            run(path, output=str(tmp_path / "out.smi"))


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl", "parquet"])
@pytest.mark.parametrize("names", [["word"], ["element", "id"]])
def test_what_is_written_reads_back(tmp_path, suffix, names):
    cells = ["C", "N", "O", "", "#", "# no comment", "=1+1", 'a"b', "a,b;c", "two\nlines", " padded ", "word", "id"]
    records = [dict.fromkeys(names, cell) for cell in cells]
    run(write_json(tmp_path / "in.jsonl", records), output=(written := str(tmp_path / f"out.{suffix}")))
    assert results(tmp_path, written) == results(tmp_path, written, split_size=20) == records


@pytest.mark.parametrize(
    "lines",
    [
        ["country;n", "CN;1", "NO;2"],
        ["Sales by country", "", "country,n", "CN,1", "NO,2"],
        ["Sales,", "country,n", "CN,1", ",", "country,n", "NO,2"],
    ],
)
def test_tables_as_people_save_them(tmp_path, lines):
    wanted = [{"country": "CN", "n": "1"}, {"country": "NO", "n": "2"}]
    assert results(tmp_path, write(tmp_path / "in.csv", *lines)) == wanted


def test_a_table_with_no_header_loses_no_row(tmp_path):
    path = write(tmp_path / "in.csv", "tea,1", "rice,2")
    assert results(tmp_path, path)[0] == {"column_1": "tea", "column_2": "1"}
    declared = {"path": path, "columns": {"item": "text", "n": "int"}}
    assert results(tmp_path, declared) == [{"item": "tea", "n": 1}, {"item": "rice", "n": 2}]


def test_json_gives_the_same_whichever_parser_reads_a_block(tmp_path):
    """A bad line sends its block from Arrow's parser to Python's."""
    rng = random.Random(5)
    choices = {"s": ["x", "2020-01-01", None], "i": [1, 2**62, None], "f": [1, 2.0, 0.25, 1e30], "b": [True, False]}
    records = [{key: rng.choice(values) for key, values in choices.items()} for _ in range(40)]
    path = write_json(tmp_path / "in.jsonl", records)
    broken = write(tmp_path / "broken.jsonl", *(tmp_path / "in.jsonl").read_text().splitlines(), '{"s": ')
    assert results(tmp_path, path) == records
    for stages in [], [{"filter": "f == 1"}], [{"filter": "i is None"}, {"select": "i,f"}]:
        written = set()
        for source, split_size in (path, None), (path, 150), (broken, None):
            results(tmp_path, source, *stages, split_size=split_size)
            written.add((tmp_path / "results.jsonl").read_text())
        assert len(written) == 1


def test_keys_that_come_late_are_written_and_printing_stays_aligned(tmp_path):
    path = write_json(tmp_path / "in.jsonl", [{"a": 1, "b": 2}, {"b": 3}, *[{"a": 0, "b": 0}] * 3000, {"late": 4}])
    assert results(tmp_path, path)[-1] == {"a": None, "b": None, "late": 4}
    assert run(path).rows[:2] == [["1", "2"], ["", "3"]]
    printed = run(path, "uuid").rows
    assert printed == run(path, "uuid", split_size=9000).rows
    assert [len(cell) for cell in printed[-1]] == [0, 0, 36, 1]


def test_declared_columns_reject_what_does_not_fit(tmp_path):
    good = {"n": 1, "x": 2, "ok": True, "at": "2020-02-01 01:00+01:00", "note": 7}
    odd = [{"n": 1.5}, {"n": 2**63}, {"n": None}, {"x": "fast"}, {"ok": "maybe"}, {"at": "May"}]
    path = write_json(tmp_path / "in.jsonl", [good, *({**good, **change} for change in odd), {**good, "x": None}])
    types = {"n": "integer", "x": "number?", "ok": "boolean", "at": "timestamp", "note": "text"}
    for stages, split_size in ([], None), ([{"sort": "n"}], 100):
        output = str(tmp_path / "out.parquet")
        source = {"path": path, "columns": types}
        _, rejects = dropped_records(tmp_path, source, *stages, output=output, overwrite=True, split_size=split_size)
        assert [reason.partition(":")[0] for _, reason in rejects] == [
            *["`n` is not an integer"] * 2,
            *["`n` has no value", "`x` is not a number", "`ok` is not true or false"],
            "`at` is not a time such as 2015-05-17 10",
        ]
        table = parquet.read_table(output)
        typed = {"n": 1, "x": 2.0, "ok": True, "at": datetime(2020, 2, 1, tzinfo=UTC), "note": "7"}
        assert (table.to_pylist(), table["x"].type) == ([typed, {**typed, "x": None}], pa.float64())


def test_declared_columns_of_molecules_and_mistakes_in_them(tmp_path):
    path = write(tmp_path / "in.csv", "smiles,price", "CCO,5", "CC,free")
    assert results(tmp_path, {"path": path, "columns": {"price": "integer"}}) == [
        {"smiles": "CCO", "id": "", "price": 5}
    ]
    with pytest.raises(UsageError, match="lacks the declared column `cost`"):
        run({"path": path, "columns": {"cost": "integer"}})
    with pytest.raises(ValidationError, match="did you mean `integer`"):
        run({"path": path, "columns": {"price": "intger"}})


def test_common_and_combined_log_lines(tmp_path):
    bad = [COMBINED[:-4], COMMON.replace("10/Oct", "31/Feb"), f'{COMBINED} "-" 0.003']
    path = write(tmp_path / "access", COMMON, COMBINED, COMMON.replace("GET /a.gif HTTP/1.0", "-"), *bad, "junk")
    _, rejects = dropped_records(tmp_path, path, output=(output := str(tmp_path / "out.parquet")), split_size=100)
    common, combined, silent = parquet.read_table(output).to_pylist()
    assert list(common.items()) == [
        *{"remote_addr": "192.0.2.1", "remote_logname": None, "user": "frank"}.items(),
        *{"time": datetime(2000, 10, 10, 20, 55, 36, tzinfo=UTC), "method": "GET", "uri": "/a.gif"}.items(),
        *{"proto": "HTTP/1.0", "status": 200, "bytes": 2326, "referer": None, "user_agent": None}.items(),
    ]
    assert (combined["uri"], combined["bytes"], combined["user_agent"]) == ("/a b", 0, 'Say "hi"')
    assert (silent["method"], silent["uri"], silent["status"]) == (None, None, 200)
    causes = ["cut short", "not a real time", "more fields", "does not start"]
    assert [(line, cause in why) for (line, why), cause in zip(rejects, causes, strict=True)] == [
        (line, True) for line in (4, 5, 6, 7)
    ]


@needs_shared
def test_a_real_log(tmp_path):
    path = SHARED / "data/text/apache-combined.log.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    sent = Counter()
    for line in lines[:8898] + lines[8899:]:
        status, size = re.search(r'" (\d{3}) (\S+) "', line).groups()
        sent[status] += int(size.replace("-", "0"))
    ran, rejects = dropped_records(tmp_path, str(path), {"group_by": {"keys": "status", "sum": "bytes"}})
    assert {status: int(total) for status, _, total in ran.rows} == sent
    assert [line for line, _ in rejects] == [8899]


def test_a_folder_of_logs(tmp_path):
    for name in "site.log", "site.log.1":
        write(tmp_path / "logs" / name, COMMON)
    assert run(str(tmp_path / "logs"), {"group_by": "status"}).rows == [["200", "2"]]


def test_the_log_format_of_nginxs_packages(tmp_path):
    found = results(tmp_path, write(tmp_path / "access.log", f'{COMBINED} "-"', f'{COMBINED} "192.0.2.9, ::1"', COMMON))
    assert [each["forwarded_for"] for each in found] == [None, "192.0.2.9, ::1", None]
    assert found[1]["user_agent"] == 'Say "hi"'


@pytest.mark.parametrize("name", ["dropped.jsonl", "0-dropped.txt"])
def test_saved_dropped_records_are_input_only_where_they_are_named(tmp_path, name):
    write(tmp_path / "in" / "a.smi", "CCO a", "CCCl b")
    before = run(str(tmp_path / "in"), "uuid").printed
    run(str(tmp_path / "in"), {"search": "Cl"}, filtered=str(tmp_path / "in" / name))
    assert run(str(tmp_path / "in"), "uuid").printed == run(str(tmp_path / "in" / "*"), "uuid").printed == before
    assert run(str(tmp_path / "in" / name), {"group_by": "stage"}).rows == [["search", "1"]]
