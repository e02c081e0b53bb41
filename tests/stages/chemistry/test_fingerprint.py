import gzip
import json

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError
from rdkit import Chem, DataStructs, rdBase
from rdkit.Chem import MACCSkeys, rdFingerprintGenerator, rdMolDescriptors
from sklearn.datasets import load_svmlight_file
from support import nci_lines, rdkit_molecules, run, write

from molbag.engine.client.preparation import prepare
from molbag.errors import MolbagError, UsageError
from molbag.job.model import Job

LINES = [*nci_lines()[:150], "C[C@H](N)C(=O)O\tL-alanine", "C1CC\tbroken"]
MOLECULES = rdkit_molecules(LINES)
IDS = [line.split("\t")[1] for line, _ in MOLECULES]


def morgan(mol, radius=2, bits=2048, **options):
    """By RDKit's older function, which molbag does not call."""
    with rdBase.BlockLogs():
        return rdMolDescriptors.GetMorganFingerprintAsBitVect(mol, radius, bits, **options)


HEX = [DataStructs.BitVectToFPSText(morgan(mol)) for _, mol in MOLECULES]
BITS = np.array([morgan(mol).ToList() for _, mol in MOLECULES])


@pytest.fixture
def library(tmp_path):
    return write(tmp_path / "in.smi", *LINES)


def read_fps(text):
    first, *lines = text.split("\n")[:-1]
    assert first == "#FPS1"
    header = dict(line[1:].split("=", 1) for line in lines if line.startswith("#"))
    return header, [line.split("\t") for line in lines[len(header) :]]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (None, morgan),
        ({"radius": 3, "bits": 100}, lambda mol: morgan(mol, 3, 100)),
        ({"chirality": True}, lambda mol: morgan(mol, useChirality=True)),
        ({"type": "rdkit", "bits": 512}, lambda mol: Chem.RDKFingerprint(mol, fpSize=512)),
        ("maccs", MACCSkeys.GenMACCSKeys),
        ("atom_pairs", rdFingerprintGenerator.GetAtomPairGenerator().GetFingerprint),
    ],
)
def test_rdkit_reads_its_own_fingerprints_from_fps(library, tmp_path, settings, expected):
    ran = run(library, {"fingerprint": settings}, output=str(tmp_path / "out.fps"))
    header, rows = read_fps((tmp_path / "out.fps").read_text())
    assert ran.records["rejected"] == len(LINES) - len(MOLECULES) > 0
    assert list(header) == ["num_bits", "type", "software"]
    assert int(header["num_bits"]) == len(expected(MOLECULES[0][1]))
    assert [name for _, name in rows] == IDS
    found = [list(DataStructs.CreateFromFPSText(text).GetOnBits()) for text, _ in rows]
    assert found == [list(expected(mol).GetOnBits()) for _, mol in MOLECULES]


@pytest.mark.parametrize("kernel", ["always", "never"])
def test_counts_are_a_sparse_vector(folder, kernel):
    lines = ["CCCCCCO\ta", "C(\tbad", "N->[Pt]\tdeferred", "c1ccccc1\tb"]
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=64)
    expected = [generator.GetCountFingerprint(mol).ToList() for _, mol in rdkit_molecules(lines)]
    run(write("in.smi", *lines), {"fingerprint": {"counts": True, "bits": 64}}, output="out.parquet", kernel=kernel)
    vectors = pq.read_table("out.parquet")["fingerprint"].to_pylist()
    assert [np.bincount(each["indices"], each["counts"], 64).tolist() for each in vectors] == expected
    run("out.parquet", output="out.svmlight")
    assert load_svmlight_file("out.svmlight", n_features=64, zero_based=False)[0].toarray().tolist() == expected
    with pytest.raises(MolbagError, match="holds bits, and not counts"):
        run("out.parquet", output="out.fps")


@pytest.mark.parametrize("output", ["out.fps", "out.svmlight"])
def test_a_function_may_stand_between_the_stage_and_its_file(folder, output):
    write("own.py", "def same(record):", "    return record")
    run(write("in.smi", *LINES[:5]), "fingerprint", {"map": "own.py:same"}, output=output)
    assert sum(not line.startswith("#") for line in (folder / output).read_text().splitlines()) == 5


def test_text_outputs_have_hex(library, tmp_path):
    assert [row[2] for row in run(library, "fingerprint").rows] == HEX
    for name in ("out.csv", "out.jsonl", "out.sdf"):
        run(library, {"fingerprint": {"into": "ecfp4"}}, output=str(tmp_path / name))
    assert pd.read_csv(tmp_path / "out.csv", dtype=str)["ecfp4"].tolist() == HEX
    assert [json.loads(line)["ecfp4"] for line in (tmp_path / "out.jsonl").read_text().splitlines()] == HEX
    assert [mol.GetProp("ecfp4") for mol in Chem.SDMolSupplier(str(tmp_path / "out.sdf"))] == HEX


def test_parquet_serves_pandas_duckdb_and_a_later_conversion(library, tmp_path):
    path = str(tmp_path / "out.parquet")
    run(library, "fingerprint", output=path)
    frame = pd.read_parquet(path)
    packed = np.frombuffer(bytes.fromhex("".join(frame["fingerprint"])), np.uint8)
    assert np.array_equal(np.unpackbits(packed, bitorder="little").reshape(len(frame), -1), BITS)
    counted = duckdb.execute("select bit_count(unhex(fingerprint)::bit) from read_parquet(?)", [path]).fetchall()
    assert [count for (count,) in counted] == BITS.sum(axis=1).tolist()
    run(path, output=str(tmp_path / "later.fps"))
    run(library, "fingerprint", output=str(tmp_path / "direct.fps"))
    assert (tmp_path / "later.fps").read_bytes() == (tmp_path / "direct.fps").read_bytes()


def test_svmlight_has_the_bits_and_the_labels(tmp_path):
    rows = [f"{line}\t{number / 4}" for number, (line, _) in enumerate(MOLECULES)]
    table = write(tmp_path / "in.tsv", "smiles\tid\tpIC50", "CCO\tcensored\t>10", *rows)
    ran = run(table, {"fingerprint": {"label": "pIC50"}}, output=str(tmp_path / "out.svmlight"))
    matrix, labels = load_svmlight_file(tmp_path / "out.svmlight", n_features=2048)
    assert ran.records["rejected"] == 1
    assert np.array_equal(matrix.toarray(), BITS)
    assert labels.tolist() == [number / 4 for number in range(len(rows))]
    assert [line.split(" # ")[1] for line in (tmp_path / "out.svmlight").read_text().splitlines()] == IDS


@pytest.mark.parametrize("suffix", [".fps", ".svmlight"])
def test_splits_folders_and_compression_change_nothing(library, tmp_path, suffix):
    run(library, "fingerprint", output=f"{tmp_path}/whole{suffix}")
    run(library, "fingerprint", output=f"{tmp_path}/split{suffix}.gz", split_size=700)
    run(library, "fingerprint", output=f"{tmp_path}/parts{suffix}.gz/", split_size=1500)
    whole = (tmp_path / f"whole{suffix}").read_bytes()
    assert gzip.decompress((tmp_path / f"split{suffix}.gz").read_bytes()) == whole
    parts = [gzip.decompress(part.read_bytes()) for part in sorted(tmp_path.glob(f"parts*/part-*{suffix}.gz"))]
    header = b"".join(line for line in whole.splitlines(keepends=True) if line.startswith(b"#"))
    assert len(parts) > 2
    assert all(part.startswith(header) for part in parts)
    assert header + b"".join(part.removeprefix(header) for part in parts) == whole


@pytest.mark.parametrize(
    "later",
    [
        {"limit": 500},
        {"similar": {"smiles": "CCO", "threshold": 0}},
        {"top": {"by": "id", "count": 500}},
        {"dedupe": {"key": "id"}},
    ],
)
def test_the_column_survives_stages_that_carry_records(library, tmp_path, later):
    (tmp_path / "in.smi").write_text("".join(f"{line}\n" for line in LINES[:150]))
    run(library, "fingerprint", later, output=str(tmp_path / "out.fps"), split_size=1500)
    header, rows = read_fps((tmp_path / "out.fps").read_text())
    assert header["type"] == "RDKit-Morgan/1 radius=2 fpSize=2048 useFeatures=0 useChirality=0 useBondTypes=1"
    assert sorted(map(tuple, rows)) == sorted(zip(HEX[:-1], IDS[:-1], strict=True))


def test_ids_cannot_break_a_line_and_are_never_missing(tmp_path):
    records = [{"smiles": "CCO", "id": "a\tb\nc\r\n#d"}, {"smiles": "CCN", "id": ""}]
    source = write(tmp_path / "in.jsonl", *map(json.dumps, records))
    run(source, "fingerprint", output=str(tmp_path / "out.fps"))
    run(source, "fingerprint", output=str(tmp_path / "out.svmlight"))
    assert [name for _, name in read_fps((tmp_path / "out.fps").read_text())[1]] == ["a b c #d", "CCN"]
    assert load_svmlight_file(tmp_path / "out.svmlight")[0].shape[0] == 2


@pytest.mark.parametrize("lines", [[], ["CCO\tethanol"]])
def test_no_records_make_a_valid_file(tmp_path, lines):
    source = write(tmp_path / "in.smi", *lines)
    for name in ("out.fps", "out.svmlight"):
        run(source, {"search": "N"}, "fingerprint", output=str(tmp_path / name))
    assert read_fps((tmp_path / "out.fps").read_text())[1] == []
    assert (tmp_path / "out.svmlight").read_bytes() == b""


@pytest.mark.parametrize("name", ["out.fps", "out.svmlight"])
def test_an_output_without_fingerprints_is_refused(library, tmp_path, name):
    with pytest.raises(UsageError, match=r"needs the column.*add the.*`fingerprint`"):
        prepare(Job.model_validate({"input": library, "output": str(tmp_path / name)}))
    source = write(tmp_path / "in.csv", "smiles,id,fingerprint", "CCO,good,0f00", "CCN,short,0f")
    with pytest.raises(MolbagError, match="hex of one length, and the record 'short' has '0f'"):
        run(source, output=str(tmp_path / name), overwrite=True)
    assert not (tmp_path / name).exists()


@pytest.mark.parametrize("settings", [{"type": "maccs", "bits": 1024}, {"type": "rdkit", "radius": 3}, {"bits": 0}])
def test_a_setting_that_cannot_apply_is_refused(library, settings):
    with pytest.raises(ValidationError, match=list(settings)[-1]):
        run(library, {"fingerprint": settings})


def test_the_column_is_a_key_like_any_other(library):
    assert [row[2] for row in run(library, "fingerprint", {"dedupe": {"key": "fingerprint"}}).rows] == [
        *dict.fromkeys(HEX)
    ]


def test_fps_takes_the_ids_that_a_function_returns(tmp_path):
    (tmp_path / "in.smi").write_text("CCO a\nCCN b\n")
    (tmp_path / "mine.py").write_text("def shout(record): return {**record, 'id': record['id'].upper()}")
    run(str(tmp_path / "in.smi"), {"map": f"{tmp_path}/mine.py:shout"}, "fingerprint", output=str(tmp_path / "o.fps"))
    assert [line.split()[1] for line in (tmp_path / "o.fps").read_text().splitlines()[-2:]] == ["A", "B"]
