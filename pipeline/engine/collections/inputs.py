"""The user's own data as input. A table, or each partition of a bag or DataFrame, is read as a Parquet file."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import dask.bag
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from dask.delayed import Delayed

from ... import formats
from ...chem.given import is_molecule, structures_of
from ...errors import MolbagError, UsageError
from ...formats.sniff.columns import NoStructuresError
from ...formats.sniff.names import names_structure
from ...job.model import Job
from ...records.arrays import text_array
from ...records.batch import TEXT
from ...records.unify import json_text, widened
from ...storage.files import InputFile
from ...storage.location import Location
from ..client.preparation import Preparation, prepare
from ..outputs.sinks import ArrowSink
from ..plan.input_plan import Plan
from ..plan.splits import Source

_ROW_GROUP = 65536
_PLAIN = (str, int, float, list, tuple, dict, type(None))


def parquet_of(table: Any) -> bytes:
    """Of a pandas DataFrame, or any table that Arrow takes."""
    try:
        arrow = pa.table(table)
        # An index of plain numbers is only what is left of the rows' positions.
        numbers = [f.name for f in arrow.schema if f.name.startswith("__index_level_") and pa.types.is_integer(f.type)]
        pyarrow.parquet.write_table(arrow.drop_columns(numbers), stored := pa.BufferOutputStream(), _ROW_GROUP)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise UsageError(f"Arrow cannot take this table: {' '.join(map(str, error.args))}") from None
    return bytes(stored.getvalue())


def index_of(data: object) -> Any:
    """That of a pandas DataFrame or Series, and None for anything else. It does not import pandas."""
    pandas = sys.modules.get("pandas")
    return data.index if pandas and isinstance(data, pandas.DataFrame | pandas.Series) else None


def with_molecules_spelled(frame: Any) -> tuple[Any, list[str]]:
    """A pandas DataFrame with text in place of RDKit's molecules, and the names of those columns."""
    places = [at for at, kind in enumerate(frame.dtypes) if kind == "O" and any(map(is_molecule, frame.iloc[:, at]))]
    frame = frame.copy(deep=False)
    for at in places:
        frame.isetitem(at, structures_of(list(frame.iloc[:, at])))
    return frame, [str(frame.columns[at]) for at in places]


def is_bag(data: object) -> bool:
    return isinstance(data, dask.bag.Bag)


def is_dask_dataframe(data: object) -> bool:
    """Without importing pandas."""
    return "dask.dataframe" in sys.modules and isinstance(data, sys.modules["dask.dataframe"].DataFrame)


def stand_in_for_frame(frame: Any) -> bytes:
    """A Parquet file from which the job can be planned: one row of the same types, with no values."""
    schema = pyarrow.parquet.read_schema(pa.BufferReader(parquet_of(frame._meta)))
    return parquet_of(pa.Table.from_arrays([pa.nulls(1, kind) for kind in schema.types], schema=schema))


def stand_in_for_bag(options: Mapping[str, Any]) -> bytes:
    """JSON lines, since a bag's records may each have their own keys too."""
    keys = [options.get("id_column"), *options.get("columns", ())]
    record = {options.get("smiles_column") or "smiles": "C", **{key: None for key in keys if key}}
    return json.dumps(record, default=str).encode() + b"\n"


@dataclass
class HeldInput(InputFile):
    """A file that travels with the task that reads it."""

    data: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, name: str, data: bytes) -> HeldInput:
        return cls(Location(f"memory://{name}"), name, len(data), version=None, data=data)

    def _request(self, start: int, end: int) -> bytes:
        return self.data[start:end]


@dataclass(frozen=True)
class OwnPlan(Plan):
    """For files that molbag has made of the user's data, and that the job does not name."""

    def require_unchanged(self, only_local: bool = False) -> None:
        """Nobody else knows them."""


def prepare_for_collection(job: Job) -> Preparation:
    """The job's input is the stand-in."""
    try:
        return prepare(job, ArrowSink())
    except NoStructuresError:
        raise UsageError("no column's name shows that it holds the structures; give `smiles_column=`") from None


def partition_name(number: int) -> str:
    return f"partition {number}"


@dataclass(frozen=True)
class PartitionReader:
    """Makes a partition of the user's collection into one of the job's files."""

    options: formats.ReadOptions
    is_bag: bool

    @classmethod
    def of(cls, collection: Any, plan: Plan) -> PartitionReader:
        """All of a DataFrame's partitions take the structure and the id from the same columns as its stand-in."""
        (source,) = plan.sources
        if is_bag(collection) or not (source.reader and source.reader.notation):
            return cls(source.options, is_bag(collection))
        own_names = {name: own for own, name in source.reader.dialect.aliases.items()}
        smiles, id = (
            source.options.smiles_column or own_names.get("smiles"),
            source.options.id_column or own_names.get("id"),
        )
        return cls(replace(source.options, smiles_column=smiles, id_column=id), is_bag=False)

    def held(self, number: int, partition: Any) -> Source:
        try:
            data = parquet_of(self._table_of(partition) if self.is_bag else partition)
        except UsageError as error:
            raise MolbagError(f"{partition_name(number)}: {error}") from None
        # Only names may tell that it holds molecules. By their values, some partitions might and others not.
        options = replace(self.options, named=tuple(pyarrow.parquet.read_schema(pa.BufferReader(data)).names))
        file = HeldInput.of(partition_name(number), data)
        folder = file.location.full_name.removesuffix(partition_name(number))
        return Source(number, file, options, formats.inspect(file, options), common_folder=folder)

    def _table_of(self, elements: Iterable[Any]) -> pa.Table:
        """A record that lacks a structure is rejected, also in a partition where none has one."""
        options = self.options
        smiles = options.smiles_column or "smiles"
        records = [_record_of(element, smiles, row) for row, element in enumerate(elements, 1)]
        keys = dict.fromkeys(key for record in records for key in record)
        names = [str(key) for key in keys]
        lacks_structures = options.insists_on_molecules() and not any(map(names_structure, names))
        needed = [smiles if lacks_structures or options.smiles_column or (records and not keys) else None]
        needed += [options.id_column, *(column.name for column in options.columns)]
        keys |= {name: None for name in needed if name and name.casefold() not in map(str.casefold, names)}
        return pa.table({str(key): _column(key, [record.get(key) for record in records]) for key in keys})


def partitions_of(collection: Any) -> list[Delayed]:
    return list(collection.to_delayed())


def _record_of(element: Any, smiles: str, row: int) -> Mapping[Any, Any]:
    if isinstance(element, Mapping):
        return element
    if element is None or isinstance(element, str) or is_molecule(element):
        return {smiles: structures_of([element])[0]}
    raise UsageError(
        f"row {row} is of the type {type(element).__name__}, and a bag must hold dicts, SMILES or molecules"
    )


def _column(key: Any, values: list[Any]) -> pa.Array:
    """Values that no one type holds become text, as they do in JSON lines."""
    with suppress(pa.ArrowException, OverflowError, UnicodeError):
        column = pa.array(values)
        if not (pa.types.is_floating(column.type) and bool in map(type, values)):  # Arrow makes 1.0 of True
            return column
    if odd := [type(value).__name__ for value in values if not isinstance(value, _PLAIN)]:
        raise UsageError(f"no column can hold the values of `{key}`, such as one of the type {odd[0]}")
    floats = pa.array([value if isinstance(value, float) else None for value in values], pa.float64())
    others = text_array([None if value is None or isinstance(value, float) else _text_of(value) for value in values])
    return pc.coalesce(others, widened(floats, TEXT))  # spelled as if their partition had held only floats


def _text_of(value: Any) -> str:
    return (value if isinstance(value, str) else json_text(value)).encode(errors="backslashreplace").decode()
