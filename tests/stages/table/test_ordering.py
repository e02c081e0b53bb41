"""The stages that choose among all records: top, sort, sample, uuid, and the sink behind dedupe."""

import json
import random
import uuid
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import json_lines, nci_lines, run, write
from support.records import any_memory, dropped_records, results, shrink_memory, write_json  # noqa: F401

from molbag.stages.table.top import Top


def seeded_records(count=300):
    rng = random.Random(4)
    return [{"id": f"r{n}", "g": rng.choice("abc"), "v": rng.randrange(120) / 2} for n in range(count)]


def table_of(path, records):
    return write(path, ",".join(records[0]), *(",".join(map(str, each.values())) for each in records))


@pytest.mark.usefixtures("any_memory")
@pytest.mark.parametrize("split_size", [None, 500])
@pytest.mark.parametrize(
    "settings", [{}, {"count": 7, "ascending": True}, {"count": 40, "per": "g"}, {"count": None}, {"count": 120}]
)
def test_top_is_a_stable_sort_cut_short(tmp_path, split_size, settings):
    records, stage = seeded_records(), Top(by="v", **settings)
    ordered = sorted(records, key=lambda each: (stage.per and each["g"], each["v"] * (1 if stage.ascending else -1)))
    taken, wanted = Counter(), []
    for each in ordered:
        taken[group := stage.per and each["g"]] += 1
        wanted += [each["id"]] * (taken[group] <= settings.get("count", 10) if stage.count else 1)
    ran = run(table_of(tmp_path / "in.csv", records), stage, split_size=split_size)
    assert [row[0] for row in ran.rows] == wanted
    assert ran.records == {"read": 300, "kept": len(wanted), "filtered": 300 - len(wanted), "rejected": 0}


@pytest.mark.usefixtures("any_memory")
def test_what_misses_the_top_is_listed_in_input_order(tmp_path):
    path = write_json(tmp_path / "in.jsonl", records := seeded_records())
    ran, dropped = dropped_records(tmp_path, path, {"top": "v"}, kind="filtered", split_size=2000)
    kept = {row[0] for row in ran.rows}
    reason = "not among the 10 highest by v"
    assert dropped == [(line, reason) for line, each in enumerate(records, 1) if each["id"] not in kept]
    assert ran.rows == run(path, {"top": "v"}).rows


def test_sort_by_number_or_by_text(tmp_path):
    path = write(tmp_path / "in.csv", "name,v", "a,10", "b,9", "c,x", "d,")
    ran, rejects = dropped_records(tmp_path, path, {"sort": "v"})
    assert [row[0] for row in ran.rows] == ["b", "a"]
    assert rejects == [(4, "`v` is not a number: 'x'"), (5, "`v` has no value")]
    ran = run(path, {"sort": {"by": "v", "alphabetical": True, "descending": True}})
    assert [row[0] for row in ran.rows] == ["c", "b", "a", "d"]


def test_sd_records_come_through_as_they_came_also_among_others(tmp_path):
    table = write(tmp_path / "in.csv", "smiles,id,v", "CCO,a,1", "CCN,b,5", "CCC,c,3")
    run(table, output=str(sd := tmp_path / "in.sdf"))
    records = [record + "$$$$\n" for record in sd.read_text().split("$$$$\n")]
    run(str(sd), {"top": {"by": "v", "count": 2}}, output=str(best := tmp_path / "best.sdf"), split_size=200)
    assert best.read_text() == records[1] + records[2]
    other = write(tmp_path / "other.csv", "smiles,id,v", "O,d,4", "N,e,0")
    assert [row[1] for row in run([str(sd), other], {"sort": "v"}).rows] == list("eacdb")


@pytest.mark.parametrize("stage", [{"top": {"by": "v", "count": 2}}, {"limit": 2}, {"dedupe": "v"}])
def test_records_left_behind_do_not_change_the_columns(tmp_path, stage):
    records = [{"smiles": "C", "v": 9}, {"smiles": "N", "v": 8, "w": 1}, {"smiles": "O", "v": 8, "w": 0.5, "z": 1}]
    path = write_json(tmp_path / "in.jsonl", records)
    for split_size in None, 10:
        run(path, stage, output=str(output := tmp_path / "out.jsonl"), overwrite=True, split_size=split_size)
        assert output.read_text().splitlines()[1] == '{"smiles": "N", "id": "", "v": 8, "w": 1}'


def test_a_record_whose_rows_are_scattered_counts_once(tmp_path, monkeypatch):
    shrink_memory(monkeypatch)
    path = write(tmp_path / "in.txt", *(f"{n} {n + 100} {n + 200}" for n in range(100)))
    ran = run(path, "tokenize", {"sort": "word"}, {"select": "word"})
    assert (ran.printed.split(), ran.records["kept"]) == (list(map(str, range(300))), 100)


@pytest.mark.usefixtures("any_memory")
@pytest.mark.parametrize("split_size", [None, 500])
def test_dedupe_keeps_the_first_and_names_it(tmp_path, split_size):
    path = table_of(tmp_path / "in.csv", records := seeded_records())
    firsts, wanted = {}, []
    for line, each in enumerate(records, 2):
        first_line, first = firsts.setdefault((each["g"], each["v"]), (line, each["id"]))
        wanted += [(line, f"duplicate of {first} ({path}, line {first_line})")] * (first_line != line)
    ran, dropped = dropped_records(tmp_path, path, {"dedupe": "g,v"}, kind="filtered", split_size=split_size)
    assert dropped == wanted
    assert [row[0] for row in ran.rows] == [first for _, first in firsts.values()]
    unexplained = run(path, {"dedupe": "g,v"}, split_size=split_size, output=str(tmp_path / "out.jsonl"))
    assert [each["id"] for each in json_lines(tmp_path / "out.jsonl")] == [row[0] for row in ran.rows]
    assert unexplained.records == ran.records
    assert ran.records["filtered"] == len(wanted)


def test_a_sample_depends_on_the_seed_alone(tmp_path):
    lines = [str(n) for n in range(2000)]
    path, copy = write(tmp_path / "in.txt", *lines), write(tmp_path / "elsewhere" / "copy.txt", *lines)
    drawn = run(path, {"sample": 0.25}).printed.split()
    assert 430 < len(drawn) < 570
    assert drawn == sorted(drawn, key=int) == run(copy, {"sample": 0.25}, split_size=999).printed.split()
    assert 80 < len(set(drawn) & set(run(path, {"sample": {"fraction": 0.25, "seed": 1}}).printed.split())) < 170
    assert 80 < len(run(path, {"sample": 0.25}, {"sample": 0.25}).rows) < 170
    fixed = run(path, {"sample": {"size": 100}}).printed.split()
    assert fixed == run(path, {"sample": {"size": 100}}, split_size=999).printed.split()
    assert len(set(fixed)) == 100
    assert 30 < sum(int(number) < 1000 for number in fixed) < 70


@pytest.mark.parametrize("between", [[], [{"sort": {"by": "word", "alphabetical": True}}], [{"limit": 1000}]])
def test_uuids_are_unique_and_repeatable(tmp_path, monkeypatch, between):
    shrink_memory(monkeypatch)
    path = write(tmp_path / "in.txt", *["b a a"] * 30)
    stages = ["tokenize", *between, {"uuid": {"into": "key"}}, {"select": "key"}]
    keys = run([path, path], *stages).printed.split()
    assert len(set(keys)) == 180
    assert {(uuid.UUID(key).version, str(uuid.UUID(key)) == key) for key in keys} == {(8, True)}
    assert run([path, path], *stages, split_size=50).printed.split() == keys
    assert not set(keys) & set(run(write(tmp_path / "in.txt", *["b a c"] * 30), *stages).printed.split())


def test_molecules_get_uuids_too(tmp_path):
    found = results(tmp_path, write(tmp_path / "in.smi", *nci_lines()[:3] * 2), "uuid")
    assert len({each["uuid"] for each in found}) == 6


def test_uuids_tell_apart_the_rows_that_a_function_made(tmp_path, monkeypatch):
    shrink_memory(monkeypatch)
    code = write(tmp_path / "mine.py", "def spread(record): return [{'n': n} for n in range(40)]", "same = lambda r: r")
    stages = [{"flat_map": f"{code}:spread"}, {"sort": "n"}, {"map": f"{code}:same"}, "uuid"]
    assert len({each["uuid"] for each in results(tmp_path, write(tmp_path / "in.txt", *["x y"] * 5), *stages)}) == 200


@pytest.mark.parametrize("stage", [{"sort": "n"}, {"dedupe": {"key": "n"}}])
@pytest.mark.parametrize("first", ["smiles", "word"])
@pytest.mark.parametrize("split_size", [64, "1MB"])
def test_a_parquet_row_that_is_dropped_after_a_pass_is_saved_as_stored(folder, stage, first, split_size):
    texts, ids = ["C", "N", r"F/C=C\F", "O", " CC ", "S"], [7, 8, 9, None, 11, 12]
    pq.write_table(pa.table({first: texts, "id": ids, "n": range(6), "x": [0.5, None, 2, 3, 4, 5]}), "in.parquet", 2)
    run("in.parquet", stage, {"filter": "n < 0"}, filtered="dropped.jsonl", split_size=split_size)
    saved = [json.loads(each["record"]) for each in json_lines("dropped.jsonl")]
    numbers = ["0.5", None, "2", "3", "4", "5"]
    assert saved == [{first: texts[n], "id": ids[n] and str(ids[n]), "n": str(n), "x": numbers[n]} for n in range(6)]
