"""Kills children, workers and the client while a gate holds the run. MOLBAG_FAULT_ROUNDS=20 runs the long form."""

import gzip
import json
import os
import random
import signal
from collections import Counter
from pathlib import Path

import psutil
import pytest
from engine.gates import Gates
from rdkit import Chem
from support import PATIENCE, is_gone, launch, nci_lines, rdkit_hits, rdkit_molecules, run, slow, wait_until, write

SEEDS = range(int(os.environ.get("MOLBAG_FAULT_ROUNDS", "1")))
LINES = [*nci_lines()[:600], "C1CC\tunclosed"]
BRANCHES = {
    "file": {"stages": [{"search": "N"}], "output": "hits.csv.gz"},
    "parts": {"output": "parts.parquet/"},
    "counts": {"stages": ["count_atoms"], "output": "atoms.tsv"},
}
SHUFFLES = {
    "dedupe": {"dedupe": "canonical_smiles"},
    "sort": {"sort": {"by": "smiles", "alphabetical": True}},
    "group_by": {"group_by": "smiles"},
}


class TroubledRun:
    """A job that is started again, and given new workers, after each kill."""

    def __init__(self, job, gates, cluster):
        self.gates, self.cluster, self.client = gates, cluster, None
        self.workers = [cluster.add_worker(), cluster.add_worker()] if cluster else []
        place = {"scheduler": cluster.address} if cluster else {"workers": 2}
        write("job.yaml", json.dumps({**job, "cluster": place, "report": "../report.json"}))

    def kill_at(self, gate, victim):
        """The victim is the `holder` of the gate, the `client`, the `workers` or `everything`."""
        self.client = self.client or launch("run", "job.yaml", "--resume")
        wait_until(lambda: self.gates.holder(gate) or self.client.poll() is not None)
        assert self.client.poll() is None, f"the run ended before `{gate}`: {self.client.stderr.read()}"
        holder, workers = psutil.Process(self.gates.holder(gate)), [worker.pid for worker in self.workers]
        everything = list(dict.fromkeys([holder.pid, self.client.pid, *workers]))
        victims = {"holder": [holder.pid], "client": [self.client.pid], "workers": workers, "everything": everything}
        assert not is_gone(holder)
        for pid in victims[victim]:
            os.kill(pid, signal.SIGKILL)
        self._replace(victims[victim])
        if holder.pid in victims[victim]:
            wait_until(lambda: is_gone(holder))
        self.gates.open(gate)  # a worker that has outlived its client goes on, beside the resumed run

    def _replace(self, killed):
        for process in (self.client, *self.workers):
            assert process.pid not in killed or process.wait(PATIENCE) == -signal.SIGKILL, "it had ended by itself"
        self.workers = [self.cluster.add_worker() if each.pid in killed else each for each in self.workers]
        self.client = None if self.client.pid in killed else self.client

    def finish(self):
        self.client = self.client or launch("run", "job.yaml", "--resume")
        said = self.client.communicate(timeout=PATIENCE)[1]
        assert self.client.returncode == 0, said
        assert "Traceback" not in said
        Path("job.yaml").unlink()
        return json.loads(Path("../report.json").read_text())


def results():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.fixture
def survive(folder, monkeypatch, request):
    """Runs a job in `clean`, and then in `troubled` with kills. Both must leave the same files, and no others."""
    write("in.smi", *LINES)
    Path("in.gz").write_bytes(gzip.compress(Path("in.smi").read_bytes()))
    for name in ("clean", "troubled", "gates"):
        Path(name).mkdir()

    def survive(job, place, kills):
        job = {"input": [str(folder / "in.smi"), str(folder / "in.gz")], "split_size": "3KB", **job}
        job |= {"rejects": "rejects.jsonl", "kernel": "always"}
        monkeypatch.chdir(folder / "clean")
        clean, expected = run(**job).report, results()

        monkeypatch.chdir(folder / "troubled")
        gates = Gates(folder / "gates")
        for name, value in gates.environment().items():
            monkeypatch.setenv(name, value)
        troubled = TroubledRun(job, gates, request.getfixturevalue("dask_cluster") if place == "cluster" else None)
        request.addfinalizer(lambda: troubled.client and troubled.client.kill())
        for gate, after, _ in kills:
            gates.close(gate, after)
        for gate, _, victim in kills:
            troubled.kill_at(gate, victim)
        report = troubled.finish()

        assert results() == expected
        assert (report["records"], report["kernel"], report["warnings"]) == (clean["records"], clean["kernel"], [])
        assert report["kernel"]["decided"] > 0.9 * report["records"]["read"]
        return report

    return survive


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("place", "gate", "victim"),
    [
        ("here", "kernel", "holder"),
        slow("here", "kernel", "client"),
        ("here", "first pass", "client"),
        ("here", "publishing", "client"),
        slow("cluster", "kernel", "holder"),
        slow("cluster", "kernel", "workers"),
        ("cluster", "first pass", "holder"),
        slow("cluster", "first pass", "client"),
        slow("cluster", "first pass", "everything"),
    ],
)
def test_a_kill_while_reading_or_publishing_changes_nothing(survive, place, gate, victim, seed):
    after = random.Random(f"{place} {gate} {victim} {seed}").randrange(2 if gate == "publishing" else 10)
    survive({"stages": [{"search": "C"}], "branches": BRANCHES}, place, [(gate, after, victim)])
    hits = gzip.decompress(Path("hits.csv.gz").read_bytes()).decode().splitlines()[1:]
    assert hits == [line.replace("\t", ",") for line in rdkit_hits(rdkit_hits(LINES, "C"), "N")] * 2


def plainly_computed(name):
    hits = rdkit_hits(LINES, "C") * 2
    if name == "dedupe":
        firsts = {}
        for line, mol in rdkit_molecules(hits):
            firsts.setdefault(Chem.MolToSmiles(mol), line)
        return list(firsts.values())
    if name == "sort":
        return sorted(hits, key=lambda line: line.split()[0])
    return [f"{smiles}\t{count}" for smiles, count in sorted(Counter(line.split()[0] for line in hits).items())]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("dedupe", "here"),
        slow("sort", "here"),
        slow("group_by", "here"),
        slow("dedupe", "cluster"),
        slow("sort", "cluster"),
        ("group_by", "cluster"),
    ],
)
def test_kills_at_each_step_of_a_shuffle_change_nothing(survive, name, place, seed):
    chance = random.Random(f"{name} {place} {seed}")
    victims = chance.sample(["holder", "client", "workers", "everything"], 4) if place == "cluster" else ["client"] * 4
    steps = ("sample", "cut", "reduce", "second pass")
    kills = [("kernel", chance.randrange(10), "holder")]
    kills += zip(steps, (0, chance.randrange(3), chance.randrange(3), 0), victims, strict=True)
    kills = [kill for kill in kills if (name, kill[0]) != ("dedupe", "sample")]  # it hashes its keys instead
    report = survive({"stages": [{"search": "C"}, SHUFFLES[name]], "output": "out.tsv"}, place, kills)
    assert report["splits"]["resumed"] == report["splits"]["total"]
    rows = [line.split("\t")[:2] for line in Path("out.tsv").read_text().splitlines()[1:]]
    assert rows == [line.split("\t") for line in plainly_computed(name)]
