from pathlib import Path

import pytest
from support import write

from molbag.errors import UsageError
from molbag.job.loading import load_job, parse_change


def job_from(text, *changes):
    write("jobs/job.yaml", text)
    return load_job("jobs/job.yaml", list(map(parse_change, changes)))


@pytest.mark.parametrize("smarts", ["NO", "ON", "N", "007", "1e3", "~", "null", "C#N"])
def test_scalars_stay_text(folder, smarts):
    assert job_from(f"input: a.smi\nstages:\n  - search: {smarts}").stages[0].smarts == smarts


def test_paths_start_from_the_job_file_unless_set_on_the_command_line(folder):
    text = "input: [a.smi, s3://b/c.smi, /d.smi]\noutput: out/\nreport: r.json"
    job = job_from(text)
    assert [entry.path[0] for entry in job.input] == ["jobs/a.smi", "s3://b/c.smi", "/d.smi"]
    assert job.output.path == "jobs/out/"
    changed = job_from(text, "input=e.smi", "output.path=f.csv")
    assert (changed.input[0].path, changed.output.path, changed.report) == (("e.smi",), "f.csv", "jobs/r.json")


@pytest.mark.parametrize("change", ["search=[C,N]", "search.smarts=[C,N]", "stages.0.search.smarts=[C,N]"])
@pytest.mark.parametrize("stage", ["search: O", "search: {smarts: O}"])
def test_set_reaches_a_stage(folder, stage, change):
    job = job_from(f"input: a\nstages:\n  - {stage}\n  - count_atoms", change, "count_atoms.hydrogens=true")
    assert (job.stages[0].smarts, job.stages[1].hydrogens) == ("[C,N]", True)


def test_workers_on_the_command_line_replace_the_jobs_cluster(folder):
    job = job_from("input: a\ncluster: {slurm: {jobs: 2, cores: 8, memory: 16GB}}", "cluster.workers=3")
    assert (job.cluster.workers, job.cluster.slurm) == (3, None)


def test_options_for_other_libraries_get_their_evident_types(folder, monkeypatch):
    monkeypatch.setenv("SECRET", "12345")
    job = job_from(
        "input: a\nstorage_options:\n  anon: false\n  port: 9000\n  user: 007\n  secret: ${SECRET}\n"
        "cluster:\n  slurm: {cores: 2, memory: 4GB, walltime: '01:00:00', processes: 2}"
    )
    assert job.storage_options == {"anon": False, "port": 9000, "user": "007", "secret": "12345"}
    assert job.cluster.slurm.jobqueue_options() == {"cores": 2, "memory": "4GB", "walltime": "01:00:00", "processes": 2}
    assert "12345" not in repr(job) + job.model_dump_json()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("input: a\n\noutpt: b.csv", "line 3: unknown key `outpt`; did you mean `output`"),
        ("Input: a", "line 1: unknown key `Input`; did you mean `input`"),
        ("input: a\nstages:\n  - count\n  - serch: C", "line 4: unknown stage `serch`; did you mean `search`"),
        ("input: a\nstages:\n  - search:\n      smarts: C\n      invrt: true", "line 5: .*`invert`"),
        ("input: a\ncluster:\n  wait: 5\n  workers: many", "line 4: `workers`: should be a valid integer"),
        ("input: a\ninput: b", "line 2: `input` is given twice"),
        ("stages: [count]", "`input` is missing"),
        ("input: ${NOT_SET_ANYWHERE}", "line 1: .*NOT_SET_ANYWHERE is not set"),
        ("input: a\nstages:\n\t- count", "line 3: .*not tabs"),
        ("input: a\nmax_rejects: 0.5", "line 2: .*a share"),
        ("input: a\ncluster: {workers: 2, scheduler: x}", "only one of workers and scheduler"),
        ("just text", "not a job file"),
    ],
)
def test_a_mistake_is_named_with_its_line(folder, text, said):
    with pytest.raises(UsageError, match=f"job.yaml.*{said}"):
        job_from(text)


@pytest.mark.parametrize(
    "smarts", ["[C,N]", "[C]", "*C", "[C,N]O", "[#6]", "!C", "{smarts: [C,N]}", "{smarts: C[C,N]}"]
)
def test_a_smarts_that_yaml_misreads_must_be_quoted(folder, smarts):
    with pytest.raises(UsageError, match=r"line 3: .*in quotes"):
        job_from(f"input: a\nstages:\n  - search: {smarts}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_job_saved_on_windows(folder, encoding):
    Path("job.yaml").write_bytes("input: café.smi\r\nstages:\r\n  - count-atoms\r\n".encode(encoding))
    assert load_job("job.yaml").input[0].path == ("café.smi",)
