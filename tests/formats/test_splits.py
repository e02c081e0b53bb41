"""No result depends on where a file is cut, and cutting it fetches little more than the file."""

import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from formats.in_memory import as_file, blocks_of, molblock, read_file, sd_record
from support import slow

from molbag import formats

SMILES = [b"CC(C)O", b"c1ccccc1", b"C[C@H](N)O |&1:1|", b"C1CC", b"CO", b"smiles", b""]
DEBRIS = [b" ", b"\t", b",", b'"', b'""', b"\n", b"\r\n", b"\r", b"#", b"|", b"'=", b"\xe9", b"\xc3\xa9", b"a", b"7"]


def debris(rng, most=3):
    return b"".join(rng.choices(DEBRIS, k=rng.randint(0, most)))


def text_file(header, template):
    """A sound start fixes the reader, and anything may follow."""

    def make(rng):
        def cell():
            text = debris(rng)
            return rng.choice([b"m1", b"m2", text, b'"' + text.replace(b'"', b'""') + b'"'])

        sound = template % {b"smiles": b"CC(C)O", b"id": b"m0", b"note": b"x"} + b"\n"
        rows = (
            debris(rng, rng.random() < 0.2)
            + template % {b"smiles": rng.choice(SMILES), b"id": cell(), b"note": cell()}
            + rng.choice([b"\n", b"\n", b"\r\n", debris(rng)])
            for _ in range(12)
        )
        return header + sound * 3 + b"".join(rows)

    return make


def sd_file(rng):
    table = molblock("CO").encode()
    pieces = [table, b"t" + table, table[:70], b"> <x>\n1\n\n", b"> <y>\n\xe9\n", b"\n", b"$$$$ x\n", b"M  END\n"]
    pieces += [b"$$$$\n", b"$$$$\n", b"$$$$\n", b"$$$$ \r\n", b"$$$$", table.replace(b"M  END", b"\nM  END")]
    return sd_record("C").encode() + b"".join(rng.choices(pieces, k=14))


def json_file(rng):
    values = [1, 10**11, 2.5, 3.0, "x", "é", None, True, [1], {"a": None}]

    def line():
        fields = {key: rng.choice(values) for key in rng.sample(["id", "x", "y"], rng.randint(0, 3))}
        text = json.dumps({**fields, "smiles": rng.choice(["CCO", "CCN", "F/C=C\\F", " C", "", None])}).encode()
        return text + rng.choice([b"\n"] * 9 + [debris(rng)])

    return b'{"smiles": "C", "id": "a"}\n' + b"".join(line() for _ in range(12))


def parquet_file(rng):
    count, sink = rng.randint(0, 30), io.BytesIO()
    columns = {"smiles": pa.array(rng.choices(["CCO", "", None], k=count), pa.string()), "id": range(count)}
    columns["kind"] = pa.array(rng.choices(["a", "b", None], k=count), pa.string()).dictionary_encode()
    pq.write_table(pa.table(columns), sink, row_group_size=rng.randint(1, 12))
    return sink.getvalue()


MAKERS = {
    "spaces.smi": text_file(b"", b"%(smiles)s %(id)s"),
    "tabs.smi": text_file(b"smiles\tid\n", b"%(smiles)s\t%(id)s"),
    "bare.smi": text_file(b"", b"%(smiles)s"),
    "id-first.smi": text_file(b"id smiles\n", b"%(id)s %(smiles)s"),
    "id-first-tabs.smi": text_file(b"id\tsmiles\n", b"%(id)s\t%(smiles)s"),
    "a.cxsmiles": text_file(b"smiles\tid\tnote\n", b"%(smiles)s\t%(id)s\t%(note)s"),
    "a.csv": text_file(b"id,smiles,note\n", b"%(id)s,%(smiles)s,%(note)s"),
    "a.tsv": text_file(b"smiles\tid\tnote\n", b"%(smiles)s\t%(id)s\t%(note)s"),
    "a.sdf": sd_file,
    "a.jsonl": json_file,
    "a.parquet": parquet_file,
}


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("seeds", [range(3), slow(range(3, 20))])
def test_results_do_not_depend_on_the_split_size(name, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        data = MAKERS[name](rng)
        whole = read_file(as_file(name, data))
        for size in 1, rng.randint(2, 63), 64, rng.randint(65, 400):
            assert read_file(as_file(name, data), size) == whole, (seed, size)
            assert read_file(as_file(name, data), size, streamed=True) == whole, (seed, size)
        assert read_file(as_file(name, gzip.compress(data), seekable=False), 50) == whole, seed


LARGE = {
    "a.smi": b"CC(C)Oc1ccccc1C(=O)NCC1CCCO1 ZINC000012345\n",
    "a.csv": b"CC(C)Oc1ccccc1C(=O)NCC1CCCO1,ZINC000012345\n",
    "a.sdf": sd_record("C" * 70, "a", note="x").encode(),
}


@pytest.mark.parametrize("name", LARGE)
@pytest.mark.parametrize(("size", "split_size"), [(300_000, 1 << 18), (5_000_000, 1 << 18), (5_000_000, 1 << 24)])
def test_a_scan_fetches_little_more_than_the_file(name, size, split_size):
    file = as_file(name, LARGE[name] * (size // len(LARGE[name])))
    reader = formats.inspect(file, formats.ReadOptions())
    assert b"".join(blocks_of(file, reader, split_size)) == file.data
    assert file.fetched <= 1.05 * len(file.data)
    assert file.requests <= 2 + 1.5 * size / split_size


@pytest.mark.parametrize("name", MAKERS)
@pytest.mark.parametrize("streamed", [True, False])
def test_a_small_file_costs_one_request(name, streamed):
    file = as_file(name, MAKERS[name](random.Random(1)))
    read_file(file, streamed=streamed)
    assert file.requests == 1
