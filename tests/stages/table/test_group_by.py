import math
import random
from collections import Counter, defaultdict
from fractions import Fraction

import pytest
from pydantic import ValidationError
from support import SHARED, json_lines, molbag, needs_shared, run, write
from support.records import any_memory, dropped_records, results, shrink_memory, write_json  # noqa: F401

from molbag.engine.plan.splits import split_key
from molbag.engine.resume.checkpoint import Checkpoint
from molbag.errors import MolbagError, ResumableError
from molbag.stages.text import splitting

EVERYTHING = {"keys": "k,j", "sum": "x,n", "min": "x", "max": "n", "mean": "x,n"}


def seeded_records(count=400):
    rng = random.Random(2)
    return [
        {
            "k": rng.choice([None, *(f"key {n}" for n in range(60))]),
            "j": rng.randrange(2),
            "x": rng.choice([None, rng.randrange(9), 2**60 + 1, rng.uniform(-1, 1) * 10.0 ** rng.randint(-20, 20)]),
            "n": rng.randrange(-(2**55), 2**55),
        }
        for _ in range(count)
    ]


def exact_groups(records):
    groups = defaultdict(list)
    for each in records:
        groups[each["k"] is None, each["k"], each["j"]].append(each)
    for (_, k, j), members in sorted(groups.items()):
        xs, ns = [float(each["x"]) for each in members if each["x"] is not None], [each["n"] for each in members]
        yield {
            "k": k,
            "j": j,
            "count": len(members),
            "sum_x": math.fsum(xs) if xs else None,
            "sum_n": sum(ns),
            "min_x": min(xs, default=None),
            "max_n": max(ns),
            "mean_x": float(sum(map(Fraction, xs)) / len(xs)) if xs else None,
            "mean_n": sum(ns) / len(ns),
        }


@pytest.mark.usefixtures("any_memory")
@pytest.mark.parametrize("split_size", [None, 400, 5000])
def test_totals_are_exact_whatever_the_splits(tmp_path, split_size):
    path = write_json(tmp_path / "in.jsonl", records := seeded_records(150 if split_size == 400 else 400))
    found = results(tmp_path, path, {"group_by": EVERYTHING}, split_size=split_size)
    assert found == list(exact_groups(records))
    assert {type(each["sum_n"]) for each in found} == {int}


@pytest.mark.usefixtures("any_memory")
def test_a_key_that_is_a_number_in_some_splits_and_text_in_others(tmp_path):
    keys = [*range(300), 7.0, "7", "x", 0.5, -0.0]
    path = write_json(tmp_path / "in.jsonl", [{"k": key} for key in keys[:-1]])
    wanted = sorted(Counter(str(key).removesuffix(".0") for key in keys[:-1]).items())
    assert run(path, {"group_by": "k"}, split_size=600).rows == [[key, str(count)] for key, count in wanted]


def test_text_cells_are_numbers_and_the_rest_is_rejected(tmp_path):
    path = write(tmp_path / "in.csv", "k,v", "a,10", "a,9", "a,", "b,n/a", "c,")
    ran, rejects = dropped_records(tmp_path, path, {"group_by": {"keys": "k", "sum": "v", "min": "v", "mean": "v"}})
    assert ran.rows == [["a", "3", "19", "9", "9.5"], ["c", "1", "", "", ""]]
    assert rejects == [(5, "`v` is not a number: 'n/a'")]


def test_with_no_keys_there_is_one_row_even_for_no_records(tmp_path):
    path = write(tmp_path / "in.csv", "k,v", "a,1", "b,2")
    total = {"group_by": {"sum": "v", "max": "v"}}
    assert run(path, total).rows == [["2", "3", "2"]]
    assert run(path, {"filter": "v > 5"}, total).rows == [["0", "", ""]]
    assert run(write(tmp_path / "empty.csv"), {"group_by": {"keys": "k", "sum": "v"}}).rows == []


def test_an_integer_sum_does_not_overflow_silently(tmp_path):
    path = write_json(tmp_path / "in.jsonl", [{"v": 2**62}] * 2)
    with pytest.raises(MolbagError, match="sum of `v` is too large"):
        run(path, {"group_by": {"sum": "v"}})
    declared = {"path": path, "columns": {"v": "number"}}
    assert results(tmp_path, declared, {"group_by": {"sum": "v"}}) == [{"count": 2, "sum_v": 2.0**63}]


def test_stages_follow_a_group_by(tmp_path, monkeypatch):
    words = [f"w{random.Random(n).randrange(300)}" for n in range(900)]
    path, counts = write(tmp_path / "in.txt", *words), Counter(sorted(words))
    later = ["word_count", "uuid", {"sample": 0.5}]
    sampled = run(path, *later).rows
    shrink_memory(monkeypatch)
    assert run(path, *later, split_size=900).rows == sampled
    assert 100 < len({row[2] for row in sampled}) == len(sampled) < 200
    commonest = run(path, "word_count", {"top": {"by": "count", "count": 20}}, split_size=900)
    assert commonest.rows == [[word, str(count)] for word, count in counts.most_common(20)]
    histogram = run(path, "word_count", {"group_by": {"keys": "count", "into": "words"}})
    assert histogram.rows == [list(map(str, pair)) for pair in sorted(Counter(counts.values()).items())]
    with pytest.raises(ValidationError, match="another name with `into`"):
        run(path, "word_count", {"group_by": "count"})


def test_a_folder_has_the_same_parts_with_any_workers(tmp_path, monkeypatch):
    shrink_memory(monkeypatch)
    path = write_json(tmp_path / "in.jsonl", seeded_records())
    parts = []
    for workers in 0, 1:
        folder = tmp_path / f"{workers}.csv"
        run(path, {"group_by": EVERYTHING}, split_size=3000, output=f"{folder}/", cluster={"workers": workers})
        parts.append({part.name: part.read_bytes() for part in folder.glob("part-*")})
    assert parts[0] == parts[1]
    assert len(parts[0]) > 1


def test_one_pass_feeds_several_branches(tmp_path):
    path = write_json(tmp_path / "in.jsonl", records := seeded_records(50))
    ends = {"sizes": {"group_by": "j"}, "best": {"top": {"by": "n", "count": 1}}, "first": {"limit": 2}}
    branches = {name: {"stages": [stage], "output": str(tmp_path / f"{name}.jsonl")} for name, stage in ends.items()}
    ran = run(path, {"select": "j,n"}, branches={**branches, "all": {"stages": ["count"]}}, split_size=900)
    chosen = [{"j": each["j"], "n": each["n"]} for each in records]
    sizes = Counter(each["j"] for each in records)
    assert ran.rows == [["50"]]
    assert json_lines(tmp_path / "sizes.jsonl") == [{"j": j, "count": sizes[j]} for j in (0, 1)]
    assert json_lines(tmp_path / "best.jsonl") == [max(chosen, key=lambda each: each["n"])]
    assert json_lines(tmp_path / "first.jsonl") == chosen[:2]


def test_words_by_topic(tmp_path):
    documents = [("foo bar", 1), ("foo", 1), ("bar bar", 2), ("foo", 2), (" ", 2)]
    path = write_json(tmp_path / "in.jsonl", [{"text": text, "topic": topic} for text, topic in documents])
    stages = [{"tokenize": {"column": "text", "into": "word"}}, {"group_by": {"keys": ["topic", "word"]}}]
    found = [tuple(each.values()) for each in results(tmp_path, path, *stages)]
    assert found == [(1, "bar", 1), (1, "foo", 2), (2, "bar", 2), (2, "foo", 1)]
    assert dropped_records(tmp_path, path, *stages, kind="filtered")[1] == [(5, "no words in text")]


@pytest.mark.parametrize("alphabet", ["ab  \tB", "ab \x1c\0", "aΣİé\u00a0\u3000\u200b  B"])
@pytest.mark.parametrize("ignore_case", [False, True])
@pytest.mark.usefixtures("in_process")
def test_words_are_those_of_python(tmp_path, monkeypatch, alphabet, ignore_case):
    monkeypatch.setattr(splitting, "_STRETCH", 13)
    rng = random.Random(3)
    lines = [f"{'a' * rng.randrange(12)}{''.join(rng.choices(alphabet, k=rng.randrange(30)))}" for _ in range(200)]
    path = write_json(tmp_path / "in.jsonl", [{"text": line} for line in lines])
    words = [word.lower() if ignore_case else word for line in lines for word in line.split()]
    counted = results(tmp_path, path, {"word_count": {"ignore_case": ignore_case}}, split_size=4000)
    assert [tuple(each.values()) for each in counted] == sorted(Counter(words).items())
    assert [each["word"] for each in results(tmp_path, path, {"tokenize": {"ignore_case": ignore_case}})] == words


def test_the_word_commands(tmp_path):
    path = write(tmp_path / "greeting", "Hello world", "", "Goodbye world")
    assert molbag("word-count", path, "-j", "0").stdout == "Goodbye\t1\nHello\t1\nworld\t2\n"
    assert run(path, {"word_search": "HELLO"}).rows == [["hello", "1"]]
    assert run(path, {"word_search": "moon"}).rows == [["moon", "0"]]
    assert run(write(tmp_path / "empty.txt"), "word_count").rows == []
    with pytest.raises(ValidationError, match="one word"):
        run(path, {"word_search": "two words"})


@needs_shared
def test_word_search_on_real_text():
    assert run(str(SHARED / "data/text/*.txt"), {"word_search": "the"}).rows == [["the", "805"]]


@pytest.mark.parametrize("stage", ["word_count", {"sort": {"by": "text", "alphabetical": True}}, {"dedupe": "text"}])
def test_a_run_that_failed_in_its_second_pass_resumes(tmp_path, monkeypatch, stage):
    shrink_memory(monkeypatch)
    path = write(tmp_path / "in.txt", *(f"w{n * 7 % 400}" for n in range(600)))
    wanted, save = results(tmp_path, path, stage), Checkpoint.save

    def save_until_the_disk_is_full(checkpoint, result, ends_stream):
        if result.key == split_key(1, 0, 2):
            raise ResumableError("the disk is full")
        save(checkpoint, result, ends_stream)

    settings = {"output": str(tmp_path / "resumed.jsonl"), "split_size": 500}
    with monkeypatch.context() as faulty, pytest.raises(ResumableError):
        faulty.setattr(Checkpoint, "save", save_until_the_disk_is_full)
        run(path, stage, **settings)
    splits = run(path, stage, resume=True, **settings).report["splits"]
    assert splits["resumed"] == splits["total"] > 1
    assert json_lines(settings["output"]) == wanted


def test_buckets_need_no_shared_disk(tmp_path, monkeypatch, dask_cluster):
    """With no output there is no work folder, so all goes by way of the client."""
    shrink_memory(monkeypatch)
    dask_cluster.add_worker()
    words = [f"w{n * 7 % 500}" for n in range(800)]
    stages = ["word_count", {"sort": "count"}, {"dedupe": "word"}]
    ran = run(write(tmp_path / "in.txt", *words), *stages, split_size=1500, cluster={"scheduler": dask_cluster.address})
    assert ran.rows == [[word, str(n)] for word, n in sorted(Counter(words).items(), key=lambda item: item[::-1])]
