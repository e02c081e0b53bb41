"""A scheduler, two workers and the client, each on a host of its own, with S3 and no shared disk."""

import gzip
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
from support import COMMAND, needs_server, rdkit_hits, wait_until, write
from support.stacks import DUMPS_STACKS, stacks_of

pytestmark = needs_server(os.environ.get("MOLBAG_TEST_S3") and os.environ.get("MOLBAG_PRIVATE_NETWORK"), "test hosts")

SWITCH, SCHEDULER, CLIENT = "10.77.0.1", "10.77.0.2", "10.77.0.5"
# Without an address of its own, a bridge takes the lowest of its ports'. That changes as hosts come and go, and then
# the others cannot reach S3 until their ARP entries expire.
SWITCH_HARDWARE = "02:00:0a:4d:00:01"


def ip(command, host=None):
    subprocess.run([*(["nsenter", "-t", str(host.pid), "-n"] if host else []), "ip", *command.split()], check=True)


@pytest.fixture
def hosts(folder, tmp_path_factory):
    """Starts programs in network namespaces on one bridge. All but the client see an empty current folder."""
    assert os.environ.get("MOLBAG_PRIVATE_NETWORK"), "the bridge belongs in a private network"
    logs, started = tmp_path_factory.mktemp("logs"), []
    with ExitStack() as stack:

        def start(address, *command, hide_folder=True):
            hide = f"mount -t tmpfs none {folder} && cd {folder} &&" if hide_folder else ""
            script = f'{hide} echo ready && read go && exec "$@"'
            log = logs / address
            host = psutil.Popen(
                ["unshare", "--net", "--mount", "sh", "-c", script, "sh", *command],
                stdin=subprocess.PIPE,
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                text=True,
                env={**os.environ, **DUMPS_STACKS},
            )
            host.log = log
            started.append(host)
            stack.callback(host.wait)
            stack.callback(lambda: host.poll() is None and host.kill())
            wait_until(lambda: "ready" in log.read_text())
            ip(f"link add h{host.pid} master hosts up type veth peer name eth0 netns {host.pid}")
            for step in (f"addr add {address}/24 dev eth0", "link set eth0 up", "link set lo up"):
                ip(step, host)
            print("go", file=host.stdin, flush=True)
            return host

        start.started = started
        ip(f"link add hosts address {SWITCH_HARDWARE} up type bridge")
        stack.callback(ip, "link del hosts")
        ip(f"addr add {SWITCH}/24 dev hosts")
        yield start


def test_a_job_across_hosts(hosts, s3, nci):
    def dask(program, address, *arguments):
        module = f"distributed.cli.dask_{program}"
        return hosts(address, sys.executable, "-m", module, *arguments, "--host", address, "--no-dashboard")

    def run_job(address, **job):
        options = {"endpoint_url": f"http://{SWITCH}:7480", "key": "test", "secret": "testsecret"}
        cluster = {"scheduler": f"tcp://{SCHEDULER}:8786"}
        write("job.yaml", json.dumps({**job, "split_size": "6KB", "storage_options": options, "cluster": cluster}))
        client = hosts(address, *COMMAND, "run", "job.yaml", hide_folder=False)
        try:
            status = client.wait(240)
        except psutil.TimeoutExpired:
            pytest.fail(f"the job hangs\n{stacks_of(hosts.started)}")
        return client.log.read_text(), status

    dask("scheduler", SCHEDULER)
    for address in ("10.77.0.3", "10.77.0.4"):
        worker = dask("worker", address, f"tcp://{SCHEDULER}:8786", "--nthreads", "2", "--no-nanny")
        wait_until(lambda worker=worker: "Registered to" in worker.log.read_text())
    url = f"s3://{s3.bucket}"
    s3.put_file("nci.smi", f"{url}/in/a.smi")
    s3.pipe_file(f"{url}/in/b.gz", gzip.compress(Path("nci.smi").read_bytes()))
    write("helper.py", "ELEMENT = 'Cl'")
    write("mine.py", "import helper", "def has(record): return helper.ELEMENT in record['smiles']")

    said, status = run_job(CLIENT, input=f"{url}/in", stages=[{"keep": "mine.py:has"}], output=f"{url}/out.smi")
    assert status == 0, said
    assert s3.cat_file(f"{url}/out.smi").decode().splitlines() == rdkit_hits(nci, "[#17]") * 2

    said, status = run_job("10.77.0.6", input="nci.smi")
    assert (status, "cannot see the input" in said, "tcp://10.77.0." in said) == (2, True, True), said
    said, status = run_job("10.77.0.7", input=f"{url}/in", output="out.smi")
    assert (status, "cannot write the output" in said) == (2, True), said
