import json
import os
import shutil
import signal
import subprocess
import uuid
from pathlib import Path

from support import PATIENCE, launch, needs_server, wait_until, write

pytestmark = needs_server(os.environ.get("MOLBAG_TEST_SLURM"), "Slurm")

SLOW = "import time\ndef slow(record):\n    time.sleep(5)\n    return True"


def start(*wrappers, **options):
    """Runs a job with these scripts in front of Slurm's commands. Gives it, and a function for its jobs' states."""
    name = uuid.uuid4().hex
    for command, script in wrappers:
        Path(write(f"bin/{command}", "#!/bin/sh", script.replace("REAL", shutil.which(command)))).chmod(0o755)
    slurm = {"cores": 1, "memory": "1GB", "interface": "lo", "job_name": name, "shared_temp_directory": "keys"}
    job = {"input": write("a.smi", "CCO a"), "stages": [{"keep": write("slow.py", SLOW) + ":slow"}]}
    write("job.yaml", json.dumps({**job, "cluster": {"slurm": slurm | options}}))
    filters = {"SQUEUE_PARTITION": "other", "SQUEUE_STATES": "S", "SCANCEL_PARTITION": "other"}
    environment = {**os.environ, **filters, "PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}
    states = ["squeue", "-h", "-o%t", "-tall", f"-n{name}"]
    return launch("run", "job.yaml", env=environment), lambda: subprocess.check_output(states, text=True).split()


def test_the_users_filters_hide_no_job(folder):
    client, states = start(("squeue", 'REAL "$@"; echo >>looks'), jobs=2, job_extra_directives=["--hold"])
    wait_until(lambda: Path("looks").exists() and len(Path("looks").read_text()) > 1)
    client.send_signal(signal.SIGINT)
    assert client.wait(PATIENCE) == 130
    assert states() == ["CA", "CA"]


def test_a_job_that_is_never_listed_is_not_submitted_again(folder):
    client, states = start(("squeue", "true"))
    assert client.communicate(timeout=PATIENCE)[0] == "CCO\ta\n"
    assert states() in (["CG"], ["CA"], ["CD"])


def test_ctrl_c_during_sbatch_leaves_no_job(folder):
    client, states = start(
        ("sbatch", 'REAL "$@"; until [ -e interrupted ]; do sleep 0.05; done'), job_extra_directives=["--hold"]
    )
    wait_until(states)
    client.send_signal(signal.SIGINT)
    Path("interrupted").touch()
    assert client.wait(PATIENCE) == 130
    assert states() == ["CA"]
