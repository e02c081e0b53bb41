"""The real files beside the checkout. Their counts are those of their own README."""

import gzip
import json
import re
from collections import Counter

import pytest
from support import SHARED, json_lines, needs_shared, run, slow

from molbag.errors import MolbagError

pytestmark = needs_shared
DATA = SHARED / "data"


@pytest.mark.parametrize(
    ("name", "records", "rejects"),
    [
        ("pubchem/CID-SMILES.gz", 25_000, 2),
        ("pubchem/sample-50k.smi.gz", 50_000, 15),
        ("pubchem/compounds.sdf.gz", 1000, 0),
        ("pubchem/hard.sdf.gz", 1181, 0),
        ("pubchem/organometallic.sdf.gz", 187, 14),  # the README's 21 are RDKit's with removeHs=False
        ("libraries/chembl.smi.gz", 60_615, 0),
        ("libraries/chembl_30_chemreps_10k.txt.gz", 10_000, 0),
        ("libraries/zinc-np-50k.smi.gz", 50_000, 1),
        ("libraries/hiv.smi.gz", 41_913, 7),
        ("libraries/enamine-real-2000.cxsmiles", 2000, 0),
        ("libraries/enamine-50k.csv.gz", 50_240, 0),
        ("libraries/wehi.csv.gz", 10_000, 0),
        ("libraries/mcule.sdf.gz", 2000, 4),
        ("3d", 836, 0),
        ("ring-systems", 66_580, 69),
    ],
)
def test_each_file_opens_with_no_flags(name, records, rejects):
    counts = run(str(DATA / name), "count", kernel="always").records
    assert (counts["read"], counts["rejected"]) == (records, rejects)


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_atom_counts_are_the_sum_of_pubchems_own_formulas(kernel):
    path, atoms = DATA / "pubchem" / "compounds.sdf.gz", Counter()
    for formula in re.findall(r"<PUBCHEM_MOLECULAR_FORMULA>.*\n(.*)", gzip.decompress(path.read_bytes()).decode()):
        for symbol, count in re.findall(r"([A-Z][a-z]?)(\d*)", formula):
            atoms[symbol] += int(count or 1)
    ran = run(str(path), {"count_atoms": {"hydrogens": True}}, kernel=kernel)
    assert {symbol: int(count) for symbol, count in ran.rows} == atoms


@pytest.mark.parametrize(
    "mode", [{"kernel": "never"}, slow({"kernel": "always", "split_size": "64B"})], ids=["whole", "tiny"]
)
@pytest.mark.parametrize("case", sorted(SHARED.glob("cases/*")), ids=lambda case: case.name)
def test_awkward_files(case, mode, folder):
    expected = json.loads((case / "expected.json").read_text())
    source = str(case / expected["input"])
    search = {"search": {"smarts": expected.get("query"), "as": expected.get("query_args", ["smarts"])[-1]}}
    if "error" in expected:
        with pytest.raises(MolbagError, match=re.escape(expected["error"])):
            run(source, search if "query" in expected else "count_atoms", **mode)
        return
    records = run(source, output="out.jsonl", **mode).records
    rows = json_lines("out.jsonl")
    assert (records["read"], records["rejected"]) == (expected["records"], expected["rejected"])
    assert [row["id"] for row in rows] == expected["ids"]
    assert {symbol: int(count) for symbol, count in run(source, "count_atoms", **mode).rows} == expected["elements"]
    for row in rows:
        assert expected.get("fields", {}).get(row["id"], {}).items() <= row.items()
    if "query" in expected:
        assert [id for _, id in run(source, search, **mode).rows] == expected["hits"]
