"""The kinds of stage. A stage's fields are its YAML keys, flags and Python arguments.

Stage modules import nothing heavy at the top, so that `molbag --help` stays quick.
"""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import PrivateAttr

from ..errors import UsageError
from ..settings import Settings

if TYPE_CHECKING:
    import pyarrow as pa

    from ..chem.molecules import Molecule
    from ..chem.query import Gate, Query
    from ..records.batch import Batch, Mask
    from .context.context import StageContext


@dataclass(frozen=True)
class Schema:
    """What is known of the records at some point of a job, before it runs."""

    source: str
    """Where they come from, for messages."""
    has_molecules: bool
    columns: tuple[str, ...]
    is_open: bool = False
    """There may be other columns too, as with SD tags or a user's function."""
    implied: tuple[str, ...] = ()
    """The descriptors that are columns only because a stage named them."""
    is_rewritten: bool = False
    """A user's function has chosen the columns, so `columns` has only those that were added since."""
    repeats_text: bool = False
    """Many rows may share one long text."""
    aliases: tuple[str, ...] = ()
    """The input's own names for `smiles` and `id`."""

    def with_columns(self, *names: str | None) -> Schema:
        return replace(self, columns=tuple(dict.fromkeys((*self.columns, *filter(None, names)))))

    def adding(self, stage: str, name: str | None) -> Schema:
        if self.has_molecules and name == "smiles":
            raise UsageError(f"`{stage}` cannot put its values in place of a molecule's `smiles`")
        return self.with_columns(name)

    def naming(self, stage: str, names: Iterable[str]) -> Schema:
        """Refuse the names that cannot be columns. Those that the stage will compute are columns afterwards."""
        if not (new := [name for name in names if name not in self.columns]):
            return self
        from ..chem.descriptors import all_descriptors
        from .columns.computed import is_computable

        computed = [name for name in new if self.has_molecules and is_computable(name)]
        if not self.is_open and (unknown := [name for name in new if name not in (*computed, *self.aliases)]):
            known = (*(all_descriptors() if self.has_molecules else ()), *self.columns, *self.aliases)
            folded = {name.casefold(): name for name in known}
            nearest = difflib.get_close_matches(unknown[0].casefold(), folded, n=1)
            advice = f"did you mean `{folded[nearest[0]]}`?" if nearest else f"it has {', '.join(self.columns[:50])}"
            raise UsageError(f"`{stage}` names the column `{unknown[0]}`, which {self.source} lacks; {advice}")
        return replace(self, implied=(*self.implied, *computed)).with_columns(*computed)


class Highlights(NamedTuple):
    """What to mark in a drawn molecule."""

    queries: Sequence[Query] = ()
    atoms: Sequence[int] = ()


class Stage(Settings):
    name: ClassVar[str]
    example: ClassVar[str]
    """The arguments of a typical command."""
    main_is_flag: ClassVar[bool] = False
    """The command can do without the main setting, so it is a flag there and not the first argument."""
    instead_of_main: ClassVar[str | None] = None
    """A flag with which the command takes no main argument."""
    needs_molecules: ClassVar[bool] = False
    makes_coordinates: ClassVar[bool] = False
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

    def for_run(self, schema: Schema) -> Self:
        """The stage as it is run on records of this schema."""
        return self

    def steps(self) -> tuple[Stage, ...]:
        """The stages that run for this one, if it is short for several."""
        return (self,)

    def resume_key(self) -> dict[str, Any]:
        """All that the stage's results depend on. A run resumes only if this is unchanged."""
        return self.model_dump(mode="json", by_alias=True)

    def rdkit_seconds(self) -> float:
        """Roughly what a record costs, if each goes through RDKit. Sizes splits and batches."""
        if not (names := self.named_columns()):
            return 0.0
        from .columns.computed import seconds_for

        return seconds_for(names)

    def needs_line_numbers(self) -> bool:
        """Whether the stage calls `StageContext.places`."""
        return False

    def gate(self) -> Gate | None:
        """Queries for the kernel. Stages in a row that have them share one parse."""
        return None

    def counts_elements(self) -> bool:
        return False

    def highlights(self, cells: Mapping[str, str], objection: str | None = None) -> Highlights:
        """For a picture of a record with these columns, which was kept, or which the stage dropped for this reason."""
        return Highlights()

    def drop_reason(self) -> str:
        """What a report says of the records that the stage dropped with no reason of their own."""
        return f"gave `{self.name}` no row of its own"


def expanded(stages: Iterable[Stage]) -> list[Stage]:
    return [step for stage in stages for step in stage.steps()]


class RowStage(Stage):
    """Works on each record alone."""

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        raise NotImplementedError


class Restructuring(RowStage):
    """May give a record another molecule, which the descriptors that earlier stages named must then follow."""

    _implied: tuple[str, ...] = PrivateAttr(default=())

    def for_run(self, schema: Schema) -> Self:
        stage = super().for_run(schema).model_copy()
        stage._implied = schema.implied
        return stage


class Filter(RowStage):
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


class Deduplicating(Stage):
    """Keeps the first record with each key, over the whole input."""

    def keys(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
        """The batch less any rejects, and a text or binary key for each of its rows. A null equals no other key."""
        raise NotImplementedError

    def drop_reason(self) -> str:
        return "duplicate of an earlier record"


class Ranking(Stage):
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


class Summary(Stage):
    """Boils all records down to one table. Each split makes a partial table, and partial tables are merged."""

    sums_up = True

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        """The batch less any rejects, and its partial table."""
        raise NotImplementedError

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        """Must give the same in any order and grouping."""
        raise NotImplementedError

    def finish(self, merged: pa.Table | None) -> pa.Table:
        """The result. `merged` is None if there was no input."""
        raise NotImplementedError


class Grouping(Summary):
    """A summary with a row for each key, of which there may be too many for any one process.

    `finish` then gets the keys range by range, in order and with the same schema each time. A partial table has
    the column `count`, for how many rows went into each of its own.
    """

    def key_columns(self) -> list[str]:
        """Their names in a partial table."""
        raise NotImplementedError
