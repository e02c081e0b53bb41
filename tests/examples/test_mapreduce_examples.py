import csv
import shutil
import subprocess
import sys
from collections import Counter

import pytest
from pyarrow import parquet
from support import CHECKOUT, json_lines

from molbag.engine.client.run import run_job
from molbag.job.loading import load_job
from molbag.job.monitor import Monitor

SAMPLES = CHECKOUT / "configs" / "samples"


@pytest.fixture
def example(tmp_path):
    configs = shutil.copytree(CHECKOUT / "configs", tmp_path / "configs", ignore=shutil.ignore_patterns("results"))

    def printed_rows(name):
        printed = []
        run_job(load_job(str(configs / f"{name}.yaml"), [("cluster.workers", "0")]), printed.append, Monitor())
        return [line.split("\t") for line in b"".join(printed).decode().splitlines()]

    return printed_rows


def test_the_word_examples(example):
    counts = Counter(sorted((SAMPLES / "notes.txt").read_text().lower().split()))
    assert example("word-count") == [["Goodbye", "1"], ["Hello", "1"], ["world", "2"]]
    assert example("word-search") == [["the", str(counts["the"])]]
    assert example("commonest-words") == [[word, str(count)] for word, count in counts.most_common(20)]
    assert list(map(" ".join, example("words-by-topic"))) == ["1 bar 1", "1 foo 2", "2 bar 2", "2 foo 1"]


def test_the_log_example(example, tmp_path):
    assert example("access-log")[0] == ["200", "3", str(5120 + 20480 + 9437184), "2025-03-03 10:45:00Z"]
    with (tmp_path / "configs/results/errors.csv").open() as file:
        assert [(row["page"], row["status"]) for row in csv.DictReader(file)] == [("/search", "500")]
    largest = parquet.read_table(tmp_path / "configs/results/largest.parquet")
    assert largest["uri"].to_pylist() == ["/library.sdf.gz", "/logo.png"]


def test_the_sample_example(example):
    names = [line.split(None, 1)[1] for line in (SAMPLES / "molecules.smi").read_text().splitlines()]
    drawn = [names.index(name) for name, _ in example("sample")]
    assert len(drawn) == 5
    assert drawn == sorted(drawn) != list(range(5))


def test_the_generator_is_seeded(tmp_path):
    for name in "ab":
        options = ["--records", "50", "--topics", "3", "--words", "100"]
        subprocess.run([sys.executable, CHECKOUT / "benchmarks/documents.py", tmp_path / name, *options], check=True)
    documents = json_lines(tmp_path / "a")
    assert (len(documents), {each["topic"] for each in documents}) == (50, {1, 2, 3})
    assert documents == json_lines(tmp_path / "b")
