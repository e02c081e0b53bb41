"""CDK as an oracle for distances."""

import random
import runpy
import subprocess

import pytest
from stages.pharmacophore.oracle import GROUPS, numbered, random_query, read_sd, real_records, write_sd
from support import CHECKOUT, needs_server, needs_shared, run

from molbag.chem.pharmacophore.groups import READY_MADE

peers = runpy.run_path(str(CHECKOUT / "benchmarks" / "peers.py"))
cdk = runpy.run_path(str(CHECKOUT / "benchmarks" / "cdk_pharmacophore.py"))


def conformer_records(tmp_path):
    run(str(CHECKOUT / "configs" / "samples" / "amines.smi"), {"conformers": 3}, output=str(tmp_path / "3d.sdf"))
    return numbered(read_sd(tmp_path / "3d.sdf"))


@needs_server(peers["has_cdk"](), "libcdk-java and a JDK")
@pytest.mark.parametrize("source", ["generated", pytest.param("real", marks=needs_shared)])
@pytest.mark.slow
def test_agrees_with_cdk(source, tmp_path):
    chance = random.Random(source)
    choices = [*(group for group in GROUPS if group not in ("[#1]", "[#7].[#8]")), *map("|".join, READY_MADE.values())]
    groups, queries = {}, {}
    for name in map(str, range(12)):
        query = random_query(chance, name, choices, with_angles=False)
        groups |= {name + point: smarts for point, smarts in query["groups"].items()}
        # CDK holds one constraint for each pair of points.
        distances = {frozenset(each["between"]): each for each in query["distances"]}.values()
        queries[name] = [(*(name + at for at in each["between"]), each["lower"], each["upper"]) for each in distances]
    (query_file := tmp_path / "query.xml").write_text(cdk["as_xml"](groups, queries))
    path = write_sd(tmp_path / "in.sdf", real_records() if source == "real" else conformer_records(tmp_path))
    theirs = subprocess.run(
        [*peers["cdk_program"]("CdkPharmacophore", tmp_path), query_file, path],
        capture_output=True,
        text=True,
        check=True,
    )
    ours = [row[1:4] for row in run(path, {"pharmacophore": str(query_file)}, kernel="always").rows]
    assert ours == [line.split("\t") for line in theirs.stdout.splitlines()]
    assert len(ours) > 20
