"""A database table as an output. One transaction fills it, so it is whole or absent, and has no row twice."""

from __future__ import annotations

import re
import sqlite3
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sql

from ...errors import MolbagError, UsageError
from ...job.model import Job, Output
from ...records.unify import as_text, conformed
from ...secrecy.masking import scrubbed
from ...secrecy.urls import public_name
from ...storage.drafts import Draft, NameTakenError
from ...storage.listing import UNFINISHED
from ...storage.location import Location, StorageError
from ...waiting import note_progress, waiting_for
from ..plan.sinks import Sink
from .destination import Destination, Drafting, digest_of, tables_of
from .sinks import TableSink

_UNDOES_CREATE_TABLE = ("sqlite", "postgresql")
_ROWS_AN_INSERT = 10_000
_LONGEST_NAME = 63  # PostgreSQL would silently cut a longer one
_MOST_COLUMNS_IN_POSTGRES = 1600
_COLUMNS_THAT_ALWAYS_FIT = 300  # in a row of PostgreSQL, which must fit a page of 8 KB
_ROWS_TRIED = 200
# SQLAlchemy ends the password at the first @ after a colon, even in a query, and takes what follows for the host.
_UNESCAPED_AT = re.compile(r"[\w+]+://[^:/]*:([^@]*@|\d+(/[^?]*)?\?\w+=).*@", re.DOTALL)


class DatabaseDestination(Destination):
    draft_holds_name = True

    def __init__(self, output: Output, job: Job) -> None:
        self._url, self._table = _parsed(str(output.database)), str(output.table)
        if len(self._table.encode()) > _LONGEST_NAME:
            raise UsageError(f"the table's name is longer than {_LONGEST_NAME} bytes")
        is_file = self._url.get_backend_name() == "sqlite"
        self._file = Location.of(self._url.database or "") if is_file else None
        stem = f"{self._file.url if self._file else _file_safe(self._url.database)}.{_file_safe(self._table)}"
        options = output.storage_options or job.storage_options
        place = (
            Location.of(stem) if not output.work_folder else Location.of(output.work_folder, options) / Path(stem).name
        )
        database = self._file.name if self._file else public_name(str(output.database))
        super().__init__(place, place.with_suffix_added(UNFINISHED), f"the table {self._table} of {database}")
        # A shared scheduler's workers may see no folder of the client's. Their rows then come back to it.
        self.takes_parts = bool(output.work_folder) or not (job.cluster.scheduler or job.cluster.scheduler_file)

    @property
    def identity(self) -> str:
        place = self._file.identity if self._file else f"{self._url.host}:{self._url.port}/{self._url.database}"
        return f"{place} {self._table}"

    def files(self) -> list[Location]:
        return [self._file] if self._file else []

    def kind(self) -> str:
        return "a table"

    def sink(self) -> Sink:
        return TableSink()

    @contextmanager
    def _transaction(self) -> Iterator[sql.Connection]:
        try:
            patience = {"timeout": 60} if self._file else {"connect_timeout": 20}
            engine = sql.create_engine(self._url, poolclass=sql.NullPool, hide_parameters=True, connect_args=patience)
            with waiting_for(f"the database, on {self.name}"), engine.connect() as connection:
                if self._file:
                    connection.exec_driver_sql("BEGIN")  # SQLite's driver would commit CREATE and DROP at once
                yield connection
                connection.commit()
        except ImportError as error:
            raise UsageError(f"{self.name} needs the package {error.name}; install molbag[postgres]") from None
        except sql.exc.SQLAlchemyError as error:
            cause = str(getattr(error, "orig", None) or error).partition("\n")[0]
            raise StorageError(f"cannot write {self.name}: {scrubbed(cause)}") from None

    def is_taken(self) -> bool:
        if self._file and not self._file.exists():
            return False
        with self._transaction() as connection:
            return sql.inspect(connection).has_table(self._table)

    def stamp(self) -> str:
        """A table has no time of change, so its rows are summed up, in any order."""
        if not self.is_taken():
            return digest_of([self.identity])
        everything = sql.select(sql.text("*")).select_from(sql.Table(self._table, sql.MetaData()))
        with self._transaction() as connection:
            rows = connection.execution_options(yield_per=_ROWS_AN_INSERT).execute(everything)
            checksum = sum((1 << 64) + zlib.crc32(repr(tuple(row)).encode()) for row in rows)
            return digest_of([self.identity, list(rows.keys()), checksum])

    def give_up_old_result(self) -> None:
        self.workspace.allow_replacing(None)  # a stamp would read the whole table

    def require_writable(self) -> None:
        if self._file:
            self._file.require_writable()
            return
        with self._transaction() as connection:
            sql.Table("molbag_probe", sql.MetaData(), sql.Column("probe", sql.Integer)).create(connection)
            connection.rollback()

    def require_room_for(self, columns: Sequence[str]) -> None:
        most = _most_columns_in_sqlite() if self._file else _MOST_COLUMNS_IN_POSTGRES
        if len(columns) > most:
            raise UsageError(
                f"cannot write {self.name}: the result has {len(columns):,} columns, and the database allows {most:,}; "
                "`select` fewer, or write a .parquet file"
            )

    def add_part(self, part: Location) -> None:
        """Wide rows are tried out at once, rather than after all the work."""
        if not self.parts and not self._file and len(self.schema) > _COLUMNS_THAT_ALWAYS_FIT:
            first = next(tables_of([part])).slice(0, _ROWS_TRIED)
            with self._transaction() as connection:
                self._create_and_fill(connection, f"molbag_probe_{uuid.uuid4().hex}", [first])
                connection.rollback()
        super().add_part(part)

    def draft(self, drafting: Drafting, may_replace: bool) -> Draft:
        database = self._file.identity if self._file else self._url
        if database not in drafting.transactions:
            ending = drafting.stack.enter_context(ExitStack())
            drafting.transactions[database] = ending.enter_context(self._transaction()), ending
        connection, ending = drafting.transactions[database]
        if may_replace:
            sql.Table(self._table, sql.MetaData()).drop(connection, checkfirst=True)
        self._create_and_fill(connection, self._table, tables_of(self.parts))
        return _Transaction(ending)

    def step_aside(self, prefix: str) -> None:
        table = (prefix + self._table).encode()[:_LONGEST_NAME].decode(errors="ignore")
        self.name = f"the table {table}{self.name.removeprefix(f'the table {self._table}')}"
        self._table = table

    def _create_and_fill(self, connection: sql.Connection, table_name: str, parts: Iterable[pa.Table]) -> None:
        columns = [
            sql.Column(name, _sql_type(kind), key=f"c{number}", quote=True)
            for number, (name, kind) in enumerate(zip(_column_names(self.schema), self.schema.types, strict=True))
        ]
        table = sql.Table(table_name, sql.MetaData(), *(columns or [sql.Column("empty", sql.Text)]))
        try:
            with connection.begin_nested():
                table.create(connection)  # waits for any transaction that has taken the name, and then fails
        except sql.exc.DBAPIError:
            if sql.inspect(connection).has_table(table_name):
                raise NameTakenError(self.name) from None
            raise
        keys = table.columns.keys()
        for batch in (batch for part in conformed(parts, self.schema) for batch in part.to_batches(_ROWS_AN_INSERT)):
            values = map(self._values, batch.column_names, batch.columns)
            connection.execute(table.insert(), [dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True)])
            note_progress()

    def _values(self, name: str, column: pa.Array) -> list[Any]:
        if isinstance(_sql_type(column.type), sql.Text):
            column = as_text(column)
            if not self._file and pc.any(pc.match_substring(column, "\0")).as_py():
                raise MolbagError(
                    f"cannot write {self.name}: the column {name} has a NUL character, which it cannot hold"
                )
        elif pa.types.is_timestamp(column.type):
            column = column.cast(pa.timestamp("us", column.type.tz and "UTC"), safe=False)
        values: list[Any] = column.to_pylist()
        return values


@dataclass(frozen=True)
class _Transaction(Draft):
    ending: ExitStack
    """Commits when it is closed. An exception that passes through it rolls back."""

    def publish(self, may_replace: bool) -> None:
        self.ending.close()


def _parsed(text: str) -> sql.URL:
    example = "sqlite:///results.db or postgresql://user@host/name"
    if _UNESCAPED_AT.match(text):
        raise UsageError("`database`: it is unclear where the password ends; escape it, writing any other @ as %40")
    try:
        url = sql.make_url(re.sub("^postgres(ql)?://", "postgresql+psycopg://", text))
    except (sql.exc.ArgumentError, ValueError):
        raise UsageError(f"`database` must be a URL such as {example}") from None
    if url.get_backend_name() not in _UNDOES_CREATE_TABLE or url.database in (None, "", ":memory:"):
        raise UsageError(f"`database` must name a database of SQLite or PostgreSQL, as in {example}")
    return url


@cache
def _most_columns_in_sqlite() -> int:
    with closing(sqlite3.connect(":memory:")) as connection:
        return connection.getlimit(sqlite3.SQLITE_LIMIT_COLUMN)


def _file_safe(name: str | None) -> str:
    return re.sub(r"[^\w.-]", "_", name or "")


def _column_names(schema: pa.Schema) -> list[str]:
    """Databases take `ID` and `id` for one name, or cut long ones."""
    names: dict[str, str] = {}
    for wanted in schema.names:
        name = stem = wanted.replace("\0", "").encode()[:_LONGEST_NAME].decode(errors="ignore") or "column"
        repeat = 1
        while name.lower() in names:
            repeat += 1
            name = f"{stem.encode()[: _LONGEST_NAME - 6].decode(errors='ignore')}_{repeat}"
        names[name.lower()] = name
    return list(names.values())


def _sql_type(kind: pa.DataType) -> sql.types.TypeEngine[Any]:
    choices: list[tuple[bool, sql.types.TypeEngine[Any]]] = [
        (pa.types.is_boolean(kind), sql.Boolean()),
        (pa.types.is_integer(kind) and kind != pa.uint64(), sql.BigInteger()),
        (pa.types.is_floating(kind), sql.Double()),
        (pa.types.is_timestamp(kind), sql.DateTime(timezone=bool(getattr(kind, "tz", None)))),
        (pa.types.is_date(kind), sql.Date()),
        (kind in (pa.binary(), pa.large_binary()), sql.LargeBinary()),
    ]
    return next((sql_type for fits, sql_type in choices if fits), sql.Text())
