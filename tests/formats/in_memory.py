"""Drive the formats as the engine does, on files held in memory."""

import io
import pickle
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from rdkit import Chem, rdBase

from molbag import formats
from molbag.records.batch import TEXT, Batch, Spans

WHOLE = 1 << 26


@dataclass
class MemoryFile:
    name: str
    data: bytes = field(repr=False)
    seekable: bool = True
    fetched: int = 0
    requests: int = 0
    streamed: int = 0
    _head: bytes | None = field(default=None, repr=False)

    @property
    def size(self):
        return len(self.data) if self.seekable else None

    def head(self):
        if self._head is None:
            self._head = self._count(self.data[: 1 << 16])
        return self._head

    def read_range(self, start, end):
        assert self.seekable and start < end
        return self._count(self.data[start:end])

    def view_range(self, start, end):
        return memoryview(self.read_range(start, end))

    def open(self):
        return io.BytesIO(self._count(self.data))

    def _count(self, data):
        self.requests += 1
        self.fetched += len(data)
        return data


class Row(NamedTuple):
    line: int
    structure: bytes
    id: str
    fault: str | None
    text: str


@dataclass
class Result:
    rows: list[Row]
    columns: pa.Table
    """The own columns of the rows that have no fault."""

    @property
    def good(self):
        return [row for row in self.rows if row.fault is None]

    @property
    def pairs(self):
        return [(row.structure.decode(), row.id) for row in self.good]

    @property
    def ids(self):
        return [row.id for row in self.good]

    @property
    def faults(self):
        return {row.line: row.fault for row in self.rows if row.fault}

    def column(self, name):
        return self.columns[name].to_pylist()


def as_file(name, data, seekable=True):
    return MemoryFile(name, data.encode() if isinstance(data, str) else data, seekable)


def reader_of(name, data, **options):
    return formats.inspect(as_file(name, data), formats.ReadOptions(**options))


def blocks_of(file, reader, split_size, streamed=False):
    ranges = None if streamed else reader.plan_ranges(file, split_size)
    if ranges is None:
        return reader.stream_blocks(file, split_size)
    return (reader.read_range(file, part) for part in ranges)


def read_file(file, split_size=WHOLE, streamed=False, **options):
    reader = pickle.loads(pickle.dumps(formats.inspect(file, formats.ReadOptions(**options))))
    rows, tables, line = [], [], reader.first_line
    for block in blocks_of(file, reader, split_size, streamed):
        if not len(block):
            continue
        records = reader.parse(block)
        every, good = np.arange(len(records)), good_rows(records)
        ids = records.ids(every)
        ids.validate(full=True)
        for at, (number, name) in enumerate(zip(records.lines(every).tolist(), ids.to_pylist(), strict=True)):
            rows.append(Row(line + number, records.structures[at], name, records.faults.get(at), records.text(at)))
        own = records.own_columns(good)
        assert not {"smiles", "id"} & set(own)
        tables.append(pa.table({"id": records.ids(good), **own}))
        line += records.line_count
    schema = formats.unify_schemas([pa.schema({"id": TEXT}), *(table.schema for table in tables)])
    columns = pa.concat_tables([schema.empty_table(), *(formats.conform(table, schema) for table in tables)])
    columns.validate(full=True)
    return Result(rows, columns.drop_columns("id"))


def read(name, data, splits=(7, 64), **options):
    """Read the data whole, and check that small splits and a pipe give the same."""
    whole = read_file(as_file(name, data), **options)
    for size in splits:
        assert read_file(as_file(name, data), size, **options) == whole, f"in splits of {size}"
        assert read_file(as_file(name, data, seekable=False), size, **options) == whole, f"piped in splits of {size}"
    return whole


def good_rows(records):
    return np.array([row for row in range(len(records)) if row not in records.faults], np.int64)


def molecule(structure, notation):
    with rdBase.BlockLogs():
        return (Chem.MolFromSmiles if notation == "smiles" else Chem.MolFromMolBlock)(structure)


def molblock(smiles, title="", v3000=False):
    mol = Chem.MolFromSmiles(smiles)
    mol.SetProp("_Name", title)
    return Chem.MolToMolBlock(mol, forceV3000=v3000)


def sd_record(smiles, title="", **tags):
    return molblock(smiles, title) + "".join(f"> <{name}>\n{value}\n\n" for name, value in tags.items()) + "$$$$\n"


def write_tables(name, schema, tables):
    output, sink = formats.output_format(name), io.BytesIO()
    with formats.compressing(sink, output.compression) as stream:
        output.writer.write(schema, tables, stream)
    return sink.getvalue()


def convert(source, data, target, added=None, **options):
    """What converting a file of valid molecules writes."""
    file, output = as_file(source, data), formats.output_format(target)
    reader = formats.inspect(file, formats.ReadOptions(**options))
    records = reader.parse(b"".join(reader.stream_blocks(file, WHOLE)))
    batch = Batch(records, good_rows(records), {name: pa.array(values) for name, values in (added or {}).items()})
    if output.writer.notation != records.notation:
        mols = [molecule(records.structures[row], records.notation) for row in batch.rows]
        spell = Chem.MolToSmiles if output.writer.notation == "smiles" else Chem.MolToMolBlock
        batch = replace(batch, converted=Spans.from_texts([spell(mol) for mol in mols]))
    if isinstance(output.writer, formats.TableWriter):
        return write_tables(target, batch.table().schema, [batch.table()])
    sink = io.BytesIO()
    with formats.compressing(sink, output.compression) as stream:
        stream.write(output.writer.encode(batch))
    return sink.getvalue()
