import gzip
import re
from collections import Counter

import pytest
from formats.in_memory import as_file, blocks_of, read_file
from support import SHARED, needs_shared

from molbag import formats

DATA = SHARED / "data"
pytestmark = needs_shared

RECORDS = {
    "pubchem/CID-SMILES.gz": 25_000,
    "pubchem/sample-50k.smi.gz": 50_000,
    "pubchem/compounds.sdf.gz": 1_000,
    "pubchem/hard.sdf.gz": 1_181,
    "pubchem/organometallic.sdf.gz": 187,
    "libraries/chembl.smi.gz": 60_615,
    "libraries/chembl_30_chemreps_10k.txt.gz": 10_000,
    "libraries/zinc-np-50k.smi.gz": 50_000,
    "libraries/hiv.smi.gz": 41_913,
    "libraries/enamine-real-2000.cxsmiles": 2_000,
    "libraries/enamine-50k.csv.gz": 50_240,
    "libraries/wehi.csv.gz": 10_000,
    "libraries/mcule.sdf.gz": 2_000,
    "3d/*": 836,
    "ring-systems/*.smi*": 66_580,
}


@pytest.mark.parametrize("pattern", RECORDS)
def test_real_files_open_with_no_options(pattern):
    found = Counter()
    for path in DATA.glob(pattern):
        file = as_file(path.name, path.read_bytes())
        reader = formats.inspect(file, formats.ReadOptions())
        for records in map(reader.parse, blocks_of(file, reader, 100_000)):
            found.update(records=len(records), faults=len(records.faults))
    assert found == {"records": RECORDS[pattern], "faults": 0}


@pytest.mark.parametrize("path", sorted(DATA.glob("layouts/*/*")), ids=lambda path: path.name)
def test_other_toolkits_files_lose_no_record(path):
    data = path.read_bytes()
    text = gzip.decompress(data) if path.suffix == ".gz" else data
    record = rb"(?m)^M  END" if ".sdf" in path.name else rb"(?m)^(?!#|(?:Name,)?SMILES).*\S"
    assert len(read_file(as_file(path.name, data), 1000).rows) == len(re.findall(record, text))
