import errno
import gzip
import os
from pathlib import Path

import pytest
from support import PATIENCE, files_in, launch, molbag, run, split_results, wait_until, write

from molbag.errors import MolbagError, UsageError
from molbag.storage.location import Location

STEP = """
import os, time
def step(record):
    if record["id"] == "900" and os.path.exists("interrupt"):
        raise KeyboardInterrupt
    if record["id"] == "900" and os.path.exists("grow"):
        print("CCO more", file=open("nci.smi", "a"))
    while record["id"] == "900" and os.path.exists("pause"):
        time.sleep(0.05)
    return True
"""
KEEP = {"keep": "step.py:step"}


@pytest.fixture(autouse=True)
def _step(nci):
    write("step.py", STEP)
    Path("nci.gz").write_bytes(gzip.compress(Path("nci.smi").read_bytes()))


def interrupted(*job, **settings):
    Path("interrupt").touch()
    with pytest.raises(KeyboardInterrupt):
        run(*job, **settings, cluster={"workers": 0})  # where the function can interrupt, and the splits come in order
    Path("interrupt").unlink()


def content(output):
    return files_in(output) if output.endswith("/") else Path(output).read_bytes()


@pytest.mark.parametrize(
    ("source", "stages", "suffix"),
    [
        ("nci.smi", [KEEP], ".smi.gz"),
        ("nci.gz", [KEEP], ".parquet"),
        (["nci.gz", "nci.smi"], [{"search": "C"}, KEEP], ".csv/"),
        ("nci.smi", [KEEP, "count_atoms"], ".tsv"),
    ],
)
def test_resume_redoes_only_what_is_missing_and_gives_the_same_bytes(source, stages, suffix):
    clean = run(source, *stages, output=f"clean{suffix}", split_size="4KB")
    interrupted(source, *stages, output=f"out{suffix}", split_size="4KB")
    resumed = run(source, *stages, output=f"out{suffix}", split_size="4KB", resume=True)
    assert content(f"out{suffix}") == content(f"clean{suffix}")
    assert content(f"out{suffix.rstrip('/')}.rejects.jsonl") == content(f"clean{suffix.rstrip('/')}.rejects.jsonl")
    assert resumed.records == clean.records
    assert 4 < resumed.report["splits"]["resumed"] < resumed.report["splits"]["total"]
    assert not list(Path().rglob("*.unfinished"))


def test_what_is_missing_or_damaged_is_made_again():
    job = {"output": "out.smi", "split_size": "4KB"}
    interrupted("nci.smi", KEEP, **job)
    first, second, third, *_ = sorted(Path("out.smi.unfinished").glob("run-*/*.part"))
    first.unlink()
    second.write_bytes(b"cut")
    third.write_bytes(bytes(third.stat().st_size))
    max(split_results("out.smi.unfinished")).write_bytes(bytes(50))
    Path("out.smi.unfinished/lease-0.json").write_bytes(bytes(50))
    run("nci.smi", KEEP, resume=True, **job)
    assert content("out.smi").decode() == run("nci.smi").printed


@pytest.mark.usefixtures("in_process")
def test_a_full_disk_can_be_resumed(monkeypatch):
    rename, renamed = Location._rename, []

    def fill_up(draft, target):
        if len(renamed) > 12:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        renamed.append(rename(draft, target))

    with monkeypatch.context() as patch, pytest.raises(MolbagError, match="no space left on device"):
        patch.setattr(Location, "_rename", fill_up)
        run("nci.smi", output="out.smi", split_size="4KB")
    assert run("nci.smi", output="out.smi", split_size="4KB", resume=True).report["splits"]["resumed"] > 2
    assert content("out.smi").decode() == run("nci.smi").printed


@pytest.mark.parametrize(
    ("change", "settings", "said"),
    [
        (lambda: write("nci.smi", "CCO"), {}, r"the input .*nci\.smi size was"),
        (lambda: write("step.py", STEP, "# edited"), {}, r"code in step\.py"),
        (None, {"split_size": "5KB"}, "split_size was 4000 and is now 5000"),
        (None, {"stages": [{"search": "N"}, KEEP]}, r'stage 1 \(search\) smarts was "C" and is now "N"'),
    ],
)
def test_resume_names_what_has_changed(change, settings, said):
    job = {"output": "out.smi", "split_size": "4KB", "stages": [{"search": "C"}, KEEP]}
    interrupted("nci.smi", **job)
    if change:
        change()
    with pytest.raises(UsageError, match=f"cannot resume out.smi: .*{said}"):
        run("nci.smi", **{**job, **settings}, resume=True)
    assert split_results("out.smi.unfinished")


def test_resume_refuses_another_version():
    interrupted("nci.smi", KEEP, output="out.smi", split_size="4KB")
    manifest = Path("out.smi.unfinished/manifest.json")
    manifest.write_text(manifest.read_text().replace('"rdkit": "', '"rdkit": "1'))
    with pytest.raises(UsageError, match="the version of rdkit was"):
        run("nci.smi", KEEP, output="out.smi", split_size="4KB", resume=True)


def test_an_unfinished_output_is_recognised():
    interrupted("nci.smi", KEEP, output="out/", split_size="4KB")
    with pytest.raises(UsageError, match=r"unfinished.*--resume.*--overwrite"):
        run("nci.smi", output="out/")
    with pytest.raises(UsageError, match="has not finished"):
        run("out")
    assert run("nci.smi", output="out/", overwrite=True).report["splits"]["resumed"] == 0


def test_resume_replaces_only_what_overwrite_gave_up():
    job = {"output": "out.smi", "split_size": "4KB"}
    interrupted("nci.smi", KEEP, **job)
    write("out.smi", "made since")
    with pytest.raises(UsageError, match=r"out\.smi exists"):
        run("nci.smi", KEEP, resume=True, **job)
    interrupted("nci.smi", KEEP, overwrite=True, **job)
    assert run("nci.smi", KEEP, resume=True, **job).report["splits"]["resumed"]


def test_two_runs_on_one_output_do_not_mix():
    Path("pause").touch()
    first = launch("keep", "step.py:step", "nci.smi", "-o", "out.smi", "--split-size", "4KB")
    wait_until(lambda: split_results("out.smi.unfinished"))
    second = molbag("search", "N", "nci.smi", "-o", "out.smi", "--overwrite", status=2)
    assert f"another run (process {first.pid}" in second.stderr
    Path("pause").unlink()
    assert first.wait(PATIENCE) == 0
    assert content("out.smi").decode() == run("nci.smi").printed


def test_an_input_that_changes_fails_the_run():
    Path("grow").touch()
    with pytest.raises(MolbagError, match=r"nci\.smi changed during the run"):
        run("nci.smi", KEEP, output="out.smi", split_size="4KB")
    assert not list(Path().glob("out*"))
