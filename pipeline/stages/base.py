"""The three kinds of stage, which are all that the engine knows: `RowStage`, `Summary` and `WholeInput`.

The other classes here are shorter ways to write one. A stage's fields are its YAML keys, flags and Python arguments.
Stage modules import nothing heavy at the top, so that `molbag --help` stays quick.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import PrivateAttr

from ..settings import Settings
from .schema import SOURCE_COLUMNS, Schema

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike

    from ..chem.molecules import Molecule
    from ..chem.query import Query
    from ..index.queries import IndexQuery
    from ..kernel.operations import Operation
    from ..records.batch import Batch, Mask
    from ..user_code.shipping import Shipment
    from .context.context import StageContext
    from .whole_input.by_key import KeyFilter
    from .whole_input.interface import Matches, NextPass, Packed, Part, Workers
    from .whole_input.ranking import Contest


class Highlights(NamedTuple):
    """What to mark in a drawn molecule."""

    queries: Sequence[Query] = ()
    atoms: Sequence[int] = ()


_MERGED_AT_ONCE = 4
_INDEXED_BYTES = 450


class Stage(Settings):
    name: ClassVar[str]
    example: ClassVar[str]
    """The arguments of a typical command."""
    main_is_flag: ClassVar[bool] = False
    """The command can do without the main setting, so it is a flag there and not the first argument."""
    instead_of_main: ClassVar[str | None] = None
    """A flag with which the command takes no main argument."""
    main_is_optional: ClassVar[bool] = False
    """The command takes its first argument for an input if it can be nothing else."""
    drops_records: ClassVar[bool] = False
    """The command has `--count` and `--limit`."""
    needs_molecules: ClassVar[bool] = False
    makes_coordinates: ClassVar[bool] = False
    uses_coordinates: ClassVar[bool] = False
    runs_user_code: ClassVar[bool] = False
    stops_early: ClassVar[bool] = False
    """It may need only the start of the input."""
    sums_up: ClassVar[bool] = False
    """Its rows are totals, so a report does not count the records that went into them as dropped."""

    def check(self) -> list[str]:
        """Runs on the client before any work. Raises `UsageError`, or returns warnings."""
        return []

    def named_columns(self) -> tuple[str, ...]:
        """The columns that the stage reads by name."""
        return ()

    def reads_text(self) -> bool:
        """Whether a file that could be many things is to be read as plain text, for this stage's sake."""
        return False

    def shape_after(self, schema: Schema) -> Schema:
        """Raises `UsageError` if the stage names a column that cannot be there."""
        return schema.naming(self.name, names) if (names := self.named_columns()) else schema

    def mixed_number_columns(self) -> tuple[str, ...]:
        """Those that it makes integers or floats, as the values turn out. A lazy DataFrame has them as floats."""
        return ()

    def vector_widths(self) -> dict[str, int]:
        """Of the columns in which it puts a vector for each record."""
        return {}

    def for_run(self, schema: Schema) -> Self:
        """The stage as it is run on records of this schema."""
        return self

    def steps(self) -> tuple[Stage, ...]:
        """The stages that run for this one, if it is short for several."""
        return (self,)

    def resume_key(self) -> dict[str, Any]:
        """All that the stage's results depend on. A run resumes only if this is unchanged."""
        return self.model_dump(mode="json", by_alias=True)

    def user_code(self) -> Shipment | None:
        return None

    def rdkit_seconds(self) -> float:
        """Roughly what a record costs, if each goes through RDKit even with the kernel. Sizes splits and batches."""
        if not (names := self.named_columns()):
            return 0.0
        from .columns.computed import seconds_outside_kernel

        return seconds_outside_kernel(names)

    def added_bytes(self, record_bytes: int) -> int:
        """Roughly what it adds for a record of this size, if that is much. Sizes splits."""
        return 0

    def needs_line_numbers(self) -> bool:
        """Whether the stage calls `StageContext.places`."""
        return any(name in SOURCE_COLUMNS for name in self.named_columns())

    def operations(self) -> list[Operation[Any]]:
        """What it will ask of the kernel. The default is the descriptors that it names."""
        if not (names := self.named_columns()):
            return []
        from .columns.computed import kernel_columns

        return [*kernel_columns(names)]

    def is_foreseen(self) -> bool:
        """Whether its operations tell which records go on, as they are. The next stage then shares its parse."""
        return False

    def index_query(self) -> IndexQuery | None:
        """As a job's first stage: the records that it needs of an index. It would drop or ignore the others."""
        return None

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        """For a picture of a record with these columns, which was kept, or which the stage dropped for this reason."""
        return Highlights()

    def drop_reason(self) -> str:
        """What a report says of the records that the stage dropped with no reason of their own."""
        return f"gave `{self.name}` no row of its own"


class Naming(Stage):
    """Stands in a plan for an output that names columns. It does not run."""

    name = "partition_by"

    columns: tuple[str, ...]

    def named_columns(self) -> tuple[str, ...]:
        return self.columns


class Indexing(Stage):
    """Stands in a plan for an output that is an index. It does not run."""

    name = "index"
    needs_molecules = True

    def needs_line_numbers(self) -> bool:
        return True

    def added_bytes(self, record_bytes: int) -> int:
        return _INDEXED_BYTES

    def operations(self) -> list[Operation[Any]]:
        from ..chem.fingerprints import MORGAN
        from ..kernel.fingerprints.operations import FingerprintCounts
        from ..kernel.screen.operation import ScreenFeatures

        return [FingerprintCounts(MORGAN), ScreenFeatures()]


def expanded(stages: Iterable[Stage]) -> list[Stage]:
    return [step for stage in stages for step in stage.steps()]


class RowStage(Stage):
    """Works on each record alone."""

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        raise NotImplementedError

    def matches(self, marks: Mask, rows: int) -> Matches | None:
        """Runs on the client, with all that `StageContext.mark` has marked, once all these rows have been through."""
        return None


class Restructuring(RowStage):
    """May give a record another molecule, which the descriptors that earlier stages named must then follow."""

    drops_records = True

    _implied: tuple[str, ...] = PrivateAttr(default=())

    def for_run(self, schema: Schema) -> Self:
        stage = super().for_run(schema).model_copy()
        stage._implied = schema.implied
        return stage


class Filter(RowStage):
    drops_records = True

    annotate: str | None = None
    """Keep every record, and say in this column why it would have been dropped; empty if it passes."""

    def shape_after(self, schema: Schema) -> Schema:
        return super().shape_after(schema).adding(self.name, self.annotate)

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        """The batch less any rejects, which of its rows pass, and why the row at a position does not."""
        raise NotImplementedError

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        from ..records.arrays import text_array

        batch, passes, objection = self.judge(batch, context)
        if self.annotate is None:
            return context.drop(batch, passes, objection)
        objections = ["" if passed else objection(position) for position, passed in enumerate(passes.tolist())]
        return batch.with_column(self.annotate, text_array(objections))


class MoleculeFilter(Filter):
    """A filter that is one method on an RDKit molecule."""

    needs_molecules = True

    def objection(self, mol: Molecule) -> str | None:
        """Why the molecule is dropped, or None to keep it."""
        raise NotImplementedError

    def rdkit_seconds(self) -> float:
        return 3e-4

    def judge(self, batch: Batch, context: StageContext) -> tuple[Batch, Mask, Callable[[int], str]]:
        import numpy as np

        batch, objections = context.each_molecule(batch, self.objection)
        return batch, np.array([why is None for why in objections], bool), lambda position: objections[position] or ""


class Summary(Stage):
    """Boils all records down to one table. Each split makes a partial table, and `foldby` adds those up."""

    sums_up = True

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        """The batch less any rejects, and its partial table."""
        raise NotImplementedError

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        """Must give the same in any order and grouping."""
        raise NotImplementedError

    def finish(self, merged: pa.Table) -> pa.Table:
        """The result."""
        raise NotImplementedError

    def key_columns(self) -> list[str]:
        """Those of a partial table that has a row for each key, of which there may be too many for any one process.

        `finish` then gets the keys range by range, in order and with the same schema each time. Such a table also has
        the column `count`, for how many rows went into each of its own.
        """
        return []

    def keyed(self, partial: pa.Table) -> Iterable[tuple[Hashable, Any]]:
        """A partial table as the keys and values that `foldby` takes. Here a key is a bucket of the table's keys."""
        from .columns.values import in_buckets, key_types

        keys = self.key_columns()
        return (((key_types(partial, keys), number), [rows]) for number, rows in enumerate(in_buckets(partial, keys)))

    def add(self, one: Any, other: Any) -> Any:
        """Two values of one key. Here they are lists of tables, since merging several at once goes over fewer rows."""
        return one + other if len(one + other) < _MERGED_AT_ONCE else [self.merge(one + other)]

    def unkeyed(self, values: Mapping[Any, Any]) -> list[pa.Table]:
        """What `foldby` has made, as partial tables again."""
        return [self.merge(tables) if tables[1:] else tables[0] for tables in values.values()]


class WholeInput(Stage):
    """Needs all records before it can pass any on, so it ends one pass over the data and starts the next."""

    keeps_records: ClassVar[bool] = True
    """The next pass gets some of the input's records, and not a summary of them."""
    could_be_by_row: ClassVar[bool] = False
    """With other data, a stage that works row by row runs in its place. It has a last step."""

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        """The batch less any rejects, and what the stage keeps of it."""
        raise NotImplementedError

    def pack(self, shares: list[Any]) -> Packed:
        """Join what it has kept of the batches of one split. There is at least one."""
        raise NotImplementedError

    def cutoff(self, part: Part, rows_before: int) -> int | None:
        """With `stops_early`: how many input records of this split it needs, or None if it needs later ones too."""
        return None

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        """Runs on the client, with a part for each split, in input order. Work on the rows is for the `workers`."""
        raise NotImplementedError

    def last_step(self) -> RowStage | None:
        """More of this stage's work, which the next pass does first."""
        return None


class ByKey(WholeInput):
    """Keeps or drops each record by a key, knowing how many records of the whole input have it."""

    drops_records = True

    def keys(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
        """The batch less any rejects, and a text or binary key for each of its rows. A row with a null is kept."""
        raise NotImplementedError

    def keep(self, bucket: pa.Table) -> ArrayLike:
        """Whether to keep the records of each `key` in the table, which also has their `count`."""
        raise NotImplementedError

    def collected(self, batch: Batch, context: StageContext) -> pa.Table | None:
        """For `Deduplicating`: columns of which the kept record gets a list, with a value for each of its copies."""
        return None

    def drop_reason(self) -> str:
        return "its key was not chosen"

    def _key_filter(self) -> KeyFilter:
        from .whole_input.by_key import KeyFilter

        return KeyFilter(self.keep, self.drop_reason())

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        from .whole_input.by_key import Share

        batch, keys = self.keys(batch, context)
        return batch, Share.of(batch, keys, self.collected(batch, context), context)

    def pack(self, shares: list[Any]) -> Packed:
        return self._key_filter().pack(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        return self._key_filter().regroup(parts, workers)


class Deduplicating(ByKey):
    """Keeps the first record with each key."""

    def drop_reason(self) -> str:
        return "duplicate of an earlier record"

    def _key_filter(self) -> KeyFilter:
        from .whole_input.by_key import KeyFilter

        return KeyFilter()


class Ranking(WholeInput):
    """Puts all records in order, and may keep only the first of each group. Ties stay in input order."""

    def ranks(self, batch: Batch, context: StageContext) -> tuple[Batch, list[pa.Array], list[pa.Array]]:
        """The batch less any rejects, the columns that make its groups, and those that order each group."""
        raise NotImplementedError

    def descends(self) -> bool:
        return False

    def repeats_records(self) -> bool:
        """Whether one record may give many rows, all of which go on."""
        return False

    def places(self) -> int | None:
        """How many records of each group are kept; None for all."""
        return None

    def objection(self) -> str:
        """Why the others are dropped."""
        raise NotImplementedError

    def drop_reason(self) -> str:
        return self.objection()

    def _contest(self) -> Contest:
        from .whole_input.ranking import Contest

        return Contest(self.descends(), self.places(), self.objection() if self.places() else "")

    def gather(self, batch: Batch, context: StageContext) -> tuple[Batch, Any]:
        return self._contest().gather(*self.ranks(batch, context), self.repeats_records(), context)

    def pack(self, shares: list[Any]) -> Packed:
        return self._contest().pack(shares)

    def regroup(self, parts: list[Part], workers: Workers) -> NextPass:
        return self._contest().regroup(parts, workers)
