"""A file's name is relative to the current folder, so it must have no say in where a later pass is cut."""

import pytest
from support import run, write

from molbag.engine.client import run as client
from molbag.engine.shuffle import workers


def test_a_sort_that_is_resumed_in_another_folder_has_each_row_once(folder, monkeypatch, in_process):
    monkeypatch.setattr(workers, "_MOST_BYTES", 2**15)
    (deep := folder / ("a" * 200) / ("b" * 200)).mkdir(parents=True)
    write(deep / "in.csv", "n,m", *(f"{number},x" for number in reversed(range(1000))))
    job, settings = (str(deep / "in.csv"), {"sort": "n"}), {"output": str(folder / "out.csv")}

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(client, "_publish", interrupt)
        run(*job, **settings)
    monkeypatch.chdir(deep)
    run("in.csv", {"sort": "n"}, resume=True, **settings)
    assert (folder / "out.csv").read_text().split()[1:] == [f"{number},x" for number in range(1000)]
