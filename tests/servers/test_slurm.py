import json
import os
import shutil
import signal
import stat
import subprocess
import uuid
from pathlib import Path

import psutil
import pytest
from support import (
    CHECKOUT,
    PATIENCE,
    launch,
    molbag,
    needs_server,
    rdkit_hits,
    read_until,
    split_results,
    wait_until,
    write,
)

pytestmark = needs_server(os.environ.get("MOLBAG_TEST_SLURM"), "Slurm")

WAIT = """
import os, time
def wait(record):
    while record["id"] == "900" and not os.path.exists("open"):
        time.sleep(0.05)
    return True
"""


@pytest.fixture
def job(nci, folder):
    """Writes job.yaml, and gives a function that lists its Slurm jobs."""
    name = uuid.uuid4().hex

    def make(**options):
        slurm = {"cores": 2, "memory": "1GB", "interface": "lo", "job_name": name, "shared_temp_directory": "keys"}
        stages = [{"keep": write("wait.py", WAIT) + ":wait"}, {"search": "N"}]
        settings = {"input": "nci.smi", "stages": stages, "output": "out.smi", "split_size": "4KB"}
        write("job.yaml", json.dumps({**settings, "cluster": {"slurm": slurm | options}}))
        return lambda: subprocess.check_output(["squeue", "-h", "-o%A", "-tPD,R", f"-n{name}"], text=True).split()

    return make


def test_a_lost_job_is_replaced_and_all_is_cleaned_up(job, nci):
    queue = job()
    client = launch("run", "job.yaml", fresh=True)
    read_until(client.stderr, "Waiting in Slurm's queue")
    wait_until(lambda: split_results("out.smi.unfinished"))

    (keys,) = Path("keys").iterdir()
    assert stat.S_IMODE(keys.stat().st_mode) == 0o700
    assert {stat.S_IMODE(key.stat().st_mode) for key in keys.glob("*.pem")} == {0o600}
    (first,) = queue()
    assert "tls://" in subprocess.check_output(["scontrol", "write", "batch_script", first, "-"], text=True)
    assert {each.laddr.ip for each in client.net_connections() if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}

    subprocess.run(["scancel", first], check=True)
    wait_until(lambda: set(queue()) - {first})
    Path("open").touch()
    said = client.communicate(timeout=PATIENCE)[1]
    assert client.returncode == 0, said
    assert "Traceback" not in said
    assert Path("out.smi").read_text().splitlines() == rdkit_hits(nci, "N")
    assert queue() == list(Path("keys").iterdir()) == []


def test_ctrl_c_cancels_jobs_that_still_wait(job):
    queue = job(jobs=2, job_extra_directives=["--hold"])
    client = launch("run", "job.yaml")
    read_until(client.stderr, "Waiting")
    wait_until(lambda: len(queue()) == 2)
    client.send_signal(signal.SIGINT)
    assert client.wait(PATIENCE) == 130
    assert queue() == list(Path("keys").iterdir()) == []


@pytest.mark.parametrize(
    ("options", "status", "said"),
    [
        ({"queue": "nowhere"}, 1, "Slurm refused the job: sbatch: error: invalid partition specified: nowhere"),
        ({"wall_time": "1:00"}, 2, "wall_time"),
        ({"job_script_prologue": ["echo no such module >&2", "exit 1"]}, 1, "no such module"),
    ],
)
def test_what_goes_wrong_is_shown_with_its_reason(job, options, status, said):
    queue = job(**options)
    assert said in molbag("run", "job.yaml", status=status).stderr
    assert queue() == []


def test_the_example_job(folder):
    shutil.copytree(CHECKOUT / "configs", "configs")
    molbag("run", "configs/slurm.yaml", "--set", "cluster.slurm.interface=lo")
    assert "oxanilide" in Path("configs/results/oxamides-slurm.smi").read_text()
