import json
import random
import shutil

import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import HashingVectorizer
from support import CHECKOUT, json_lines, molbag, run, write

from molbag.errors import UsageError

WORDS = ["acid", "Acid", "base,", "ΟΔΟΣ", "İx", "straße", "分子", "#1", "a:b", *map(str, range(60))]
GAPS = [" ", "  ", "\t", "\n", "\xa0", "\u2003", "\x1f", "\x85", "\u200b"]
_random = random.Random(7)
TEXTS = [
    "",
    *("".join(_random.choice(_random.choice([WORDS, GAPS])) for _ in range(size % 40)) for size in range(150)),
    " \t",
]


def documents(path, records):
    return write(path, *map(json.dumps, records))


def expected(texts, features=2**20, lowercase=True):
    return HashingVectorizer(
        n_features=features,
        lowercase=lowercase,
        tokenizer=str.split,
        token_pattern=None,
        alternate_sign=False,
        norm=None,
    ).transform(texts)


def assert_same(matrix, other):
    assert matrix.shape == other.shape
    assert (matrix != other).nnz == 0


@pytest.mark.parametrize("settings", [{}, {"features": 7}, {"lowercase": False}])
def test_scikit_learn_loads_what_it_would_have_made(tmp_path, settings):
    source = documents(tmp_path / "in.jsonl", ({"body": text, "topic": n - 3} for n, text in enumerate(TEXTS)))
    stage = {"vectorize": {"column": "body", "label": "topic", **settings}}
    run(source, stage, output=str(tmp_path / "whole.svmlight"))
    run(source, stage, output=str(tmp_path / "split.svmlight"), split_size=900)
    matrix, labels = load_svmlight_file(tmp_path / "whole.svmlight", n_features=settings.get("features", 2**20))
    assert_same(matrix, expected(TEXTS, **settings))
    assert labels.tolist() == list(range(-3, len(TEXTS) - 3))
    assert (tmp_path / "split.svmlight").read_bytes() == (tmp_path / "whole.svmlight").read_bytes()


def test_vectors_survive_later_stages_and_parquet(tmp_path):
    source = documents(tmp_path / "in.jsonl", ({"text": text} for text in TEXTS))
    run(source, "vectorize", {"limit": 100}, output=str(tmp_path / "out.parquet"), split_size=2000)
    vectors = pq.read_table(tmp_path / "out.parquet")["vector"].to_pylist()
    assert vectors == [{"indices": list(row.indices), "counts": list(row.data)} for row in expected(TEXTS[:100])]
    run(str(tmp_path / "out.parquet"), output=str(tmp_path / "out.svmlight"), split_size=2000)
    matrix, labels = load_svmlight_file(tmp_path / "out.svmlight", n_features=2**20)
    assert_same(matrix, expected(TEXTS[:100]))
    assert not labels.any()


def test_records_with_no_text_or_no_number_for_a_label_are_rejected(tmp_path):
    labels = [1, " +2.5e0 ", "cat", None, "nan", "1e999", True, "1;5"]
    source = documents(tmp_path / "in.jsonl", [*({"text": "a", "y": label} for label in labels), {"y": 1}])
    rejects = tmp_path / "bad.jsonl"
    run(source, {"vectorize": {"label": "y"}}, output=str(tmp_path / "out.svmlight"), rejects=str(rejects))
    assert load_svmlight_file(tmp_path / "out.svmlight")[1].tolist() == [1, 2.5]
    reasons = {each["line"]: each["reason"] for each in json_lines(rejects)}
    assert list(reasons) == [3, 4, 5, 6, 7, 8, 9]
    assert reasons[3] == "`y` is not a number: 'cat'"
    assert (reasons[4], reasons[9]) == ("`y` has no value", "`text` has no value")


@pytest.mark.parametrize("settings", [{"column": "body"}, {"label": "body"}])
def test_an_unknown_column_is_refused(tmp_path, settings):
    with pytest.raises(UsageError, match="names the column `body`"):
        run(write(tmp_path / "in.csv", "topic,text", "1,a b"), {"vectorize": settings})


def test_each_line_of_plain_text_is_a_row(tmp_path):
    lines = ["CCO is ethanol", "the end The"]
    run(write(tmp_path / "in.txt", *lines), "vectorize", output=str(tmp_path / "out.svmlight"))
    assert_same(load_svmlight_file(tmp_path / "out.svmlight", n_features=2**20)[0], expected(lines))


def test_the_example_job(tmp_path):
    configs = shutil.copytree(CHECKOUT / "configs", tmp_path / "configs")
    molbag("run", configs / "vectorize.yaml", "-j", 0)
    records = json_lines(configs / "samples" / "labelled-notes.jsonl")
    matrix, labels = load_svmlight_file(configs / "results" / "notes.svmlight", n_features=2**20)
    assert_same(matrix, expected([record["text"] for record in records]))
    assert labels.tolist() == [record["topic"] for record in records]
