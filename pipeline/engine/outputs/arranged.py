"""A folder whose parts are not those of the splits: each has so many records, or lies in a folder for its key.

A split stores a section for each folder. Those of a table format hold its rows. Those of another hold each record's
finished bytes, as a table too. Once all are there, the workers cut them into the files.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import groupby, pairwise
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from ... import formats
from ...errors import MolbagError, UsageError
from ...job.model import Output
from ...records.arrays import concatenated, from_numpy
from ...records.batch import Batch, Rows
from ...records.column_order import joined_schema, table_of
from ...records.tables import only_chunk, to_bytes
from ...stages.columns.computed import with_computed
from ...stages.columns.rewriting import as_molecules
from ...stages.columns.values import as_key, column_of, groups_of, texts_of
from ...stages.context.context import StageContext
from ...stages.whole_input.stored import StoredTable, Stretch, in_slices, rows_of, stretches_of
from ...storage.location import Location
from ...storage.partitions import LONGEST_NAME, folder_name
from ..plan.sinks import Sink
from ..results import Payload
from .destination import FolderDestination, RunAll, part_names

MOST_PARTITIONS = 1000
_USUAL_RECORDS = 100_000


def _too_many(columns: tuple[str, ...]) -> MolbagError:
    return MolbagError(
        f"`partition_by` would make over {MOST_PARTITIONS:,} folders, for the values of {' and '.join(columns)}; "
        "choose a column with fewer values, or `sort` by it"
    )


@dataclass
class _ArrangingSink(Sink):
    needs_each_split = True

    writer: formats.RecordWriter | formats.TableWriter
    columns: tuple[str, ...]

    def __post_init__(self) -> None:
        self.spells_smiles = self.writer.notation == "smiles"

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, tuple[pa.Table, dict[str, Rows]]]:
        """The share has the rows of each folder."""
        writer = self.writer
        batch = as_molecules(batch, context) if isinstance(writer, formats.RecordWriter) else batch
        batch = context.in_notation(with_computed(self.columns, batch, context), writer.notation)
        batch, folders = self._folders(batch, context)
        if isinstance(writer, formats.TableWriter):
            return batch, (table_of(batch), folders)
        data = writer.encode(batch) if len(batch) else b""
        edges = pa.py_buffer(writer.record_edges(data))
        records = pa.Array.from_buffers(pa.large_binary(), len(batch), [None, edges, pa.py_buffer(data)])
        return batch, (pa.table({"record": records}), folders)

    def _folders(self, batch: Batch, context: StageContext) -> tuple[Batch, dict[str, Rows]]:
        values = [texts_of(as_key(column_of(name, batch, context))) for name in self.columns]
        groups, firsts = groups_of(values, len(batch))
        distinct = [own.take(from_numpy(firsts)).to_pylist() for own in values]
        names = [
            [folder_name(name, own[at]) for name, own in zip(self.columns, distinct, strict=True)]
            for at in range(len(firsts))
        ]
        too_long = np.array([any(len(name) > LONGEST_NAME for name in path) for path in names], np.bool_)
        if too_long.any():
            reason = f"its {' and '.join(self.columns)} is too long for the name of a folder"
            return self._folders(
                context.reject(batch, dict.fromkeys(np.flatnonzero(too_long[groups]).tolist(), reason)), context
            )
        if len(names) > MOST_PARTITIONS:
            raise _too_many(self.columns)
        order, edges = np.argsort(groups, kind="stable"), np.append(0, np.cumsum(np.bincount(groups)))
        return batch, {
            "/".join(path): order[start:end] for path, (start, end) in zip(names, pairwise(edges), strict=True)
        }

    def pack(self, shares: list[tuple[pa.Table, dict[str, Rows]]]) -> Payload:
        by_folder = defaultdict(list)
        for table, folders in shares:
            for folder, rows in folders.items():
                by_folder[folder].append(table if len(rows) == len(table) else table.take(from_numpy(rows)))
        sections = [to_bytes(*tables) for tables in by_folder.values()]
        note = {"rows": {folder: sum(map(len, tables)) for folder, tables in by_folder.items()}}
        has_columns = isinstance(self.writer, formats.TableWriter)
        schema = to_bytes(joined_schema(table.schema for table, _ in shares).empty_table()) if has_columns else b""
        return Payload(b"".join(sections), schema, storable=True, sections=list(map(len, sections)), note=note)


class ArrangedDestination(FolderDestination):
    def __init__(self, location: Location, form: formats.OutputFormat, output: Output) -> None:
        super().__init__(location, form)
        self.partition_by, self._records = output.partition_by, output.records_per_file or _USUAL_RECORDS
        self._sections: defaultdict[str, list[StoredTable]] = defaultdict(list)

    def sink(self) -> Sink:
        return _ArrangingSink(self.form.writer, self.partition_by)

    def kind(self) -> str:
        return f"{super().kind()} by {list(self.partition_by)}"

    def take(self, payload: Payload, part: Callable[[], Location]) -> None:
        super().take(replace(payload, data=b"", stored=0), part)
        stretches = stretches_of(part(), payload.sections) if payload.sections else []
        for (folder, rows), stretch in zip(payload.note["rows"].items(), stretches, strict=True):
            self._sections[folder].append(StoredTable(stretch, range(rows)))
        if len(self._sections) > MOST_PARTITIONS:
            raise _too_many(self.partition_by)

    def prepare(self, run_all: RunAll) -> None:
        self._require_distinct_folders()
        files = [
            (folder, rows)
            for folder, sections in sorted(self._sections.items())
            for rows in in_slices(sections, self._records)
        ]
        places = [rows[0].stretch.file.with_suffix_added(f".{at}.ready") for at, (_, rows) in enumerate(files)]
        names = part_names(len(files), self.form.suffix)
        self._ready = {
            f"{folder}/{name}".lstrip("/"): at for (folder, _), name, at in zip(files, names, places, strict=True)
        }
        together = groupby(zip(places, (rows for _, rows in files), strict=True), lambda file: file[1][0].stretch)
        run_all("write", partial(_write_files, self.form, self._schema_of_parts()), [list(own) for _, own in together])

    def _schema_of_parts(self) -> pa.Schema:
        """Other programs refuse a column that is both in the files and in the folders' names."""
        left_out = () if self.form.writer.only_columns is not None else set(self.partition_by) - {"id"}
        return pa.schema(field for field in self.schema if field.name not in left_out) or self.schema

    def _require_distinct_folders(self) -> None:
        folded = {folder.casefold() for folder in self._sections}
        manifest = self.workspace.manifest
        if len(folded) < len(self._sections) and (manifest.parent / manifest.url.rpartition("/")[2].upper()).exists():
            raise UsageError(
                f"some values of {' and '.join(self.partition_by)} differ only in letter case, "
                f"which the folders of {self.name} cannot"
            )


def _write_files(
    form: formats.OutputFormat, schema: pa.Schema, files: list[tuple[Location, list[StoredTable]]]
) -> None:
    """They start in one section, which is read once."""
    tables_in = lru_cache(1)(Stretch.tables)

    def tables(sections: list[StoredTable]) -> Iterator[pa.Table]:
        for each in sections:
            yield from rows_of(tables_in(each.stretch), each.rows.start, each.rows.stop)

    def write(sections: list[StoredTable], file: BinaryIO) -> None:
        with formats.compressing(file, form.compression) as sink:
            if isinstance(form.writer, formats.TableWriter):
                form.writer.write(schema, tables(sections), sink)
            else:
                for table in tables(sections):
                    sink.write(concatenated(only_chunk(table[0])))

    for place, sections in files:
        place.write_with(partial(write, sections))
