"""What a stage works with: molecules on demand, the kernel's findings, and ways to lose a record accountably."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from ...chem.molecules import (
    RDKIT_ERRORS,
    Molecule,
    as_record_error,
    convert,
    parsed,
    quietly,
    without_logs,
    write_molecule,
)
from ...errors import RecordError
from ...kernel import Findings
from ...kernel.operations import Operation
from ...records.arrays import completed, text_array
from ...records.batch import Batch, Mask, Notation, Records, Rows, Spans, survived
from ...records.derived import with_structures
from ...records.dialect import Dialect
from ...records.ledger import Ledger
from ...user_code.loading import UserCode
from .guard import Guard
from .screening import MALFORMED, SMILES, Screen

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import NDArray

T = TypeVar("T")
OperationT = TypeVar("OperationT", bound=Operation[Any])

NEW_COORDINATES = "\0coordinates"
"""Among the sightings, if a function has made any."""
LIVE_MOLECULES = 2000  # each takes about 39 KB
_LARGEST_KEPT_MOLECULE = 300
_WORTH_KEEPING = 1.2  # uses of each


@dataclass
class Molecules:
    """The RDKit molecules of the batch in hand, so that each is built once.

    Keeping them makes RDKit a fifth slower, since they fall out of the processor's cache. So the runner turns it off
    while no step asks for one again.
    """

    keeps: bool = True
    asked: int = 0
    _seen: dict[tuple[Records, int], Molecule | None] = field(default_factory=dict)
    _kept: int = 0

    @property
    def distinct(self) -> int:
        return len(self._seen)

    def are_worth_keeping(self) -> bool:
        return self.asked > _WORTH_KEEPING * self.distinct

    def get(self, records: Records, row: int) -> Molecule:
        self.asked += 1
        mol = self._seen.get((records, row))
        if mol is None:
            mol = parsed(records.structures[row], records.notation)
            is_kept = self.keeps and self._kept < LIVE_MOLECULES and mol.GetNumAtoms() <= _LARGEST_KEPT_MOLECULE
            self._seen[records, row] = mol if is_kept else None
            self._kept += is_kept
        return mol


@dataclass
class StageContext:
    """Serves one block on its way through one list of steps."""

    ledger: Ledger
    screen: Screen
    guard: Guard
    user_code: UserCode
    first_step: int
    """Tells these steps from those of other branches, for the guard."""
    file: str
    first_line: int | None
    block: int
    """The block's place in its split."""
    first_origin: int
    """How many records the split has before this block."""
    on_drop: Callable[[StageContext, Batch, Mask, Callable[[int], str]], None] | None = None
    ends_in_smiles: bool = False
    """All that is left to do after this pass is to write the rows with a SMILES each."""
    totals: dict[int, Any] = field(default_factory=dict)
    """By step, for a stage that adds up all batches of the block."""
    molecules: Molecules = field(default_factory=Molecules)
    step: int = 0
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    sightings: Counter[str] = field(default_factory=Counter)
    remarks: Counter[str] = field(default_factory=Counter)
    """These two are as in `Tally`."""
    marks: dict[int, Mask] = field(default_factory=dict)
    """By step. All blocks of a split share them."""
    first_draw: int = 0
    """With the step, it tells the random numbers of one stage from those of the job's others."""
    on_measure: Callable[[str, str, NDArray[np.float64]], None] | None = None
    """If there is an HTML report, it takes a title, the name of a group, and numbers to show the distribution of."""

    def __post_init__(self) -> None:
        self.dialect: Dialect = self.ledger.source.dialect
        """A stage that adds columns from another file says here how that spells numbers."""

    def mark(self, numbers: Rows, size: int) -> None:
        """Note which of so many things the current step has used."""
        self.marks.setdefault(self.step, np.zeros(size, np.bool_))[numbers] = True

    @contextmanager
    def timing(self, activity: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds[activity] += time.perf_counter() - started

    def each(self, batch: Batch, work: Callable[[int], T], only: Mask | None = None) -> tuple[Batch, list[T]]:
        """Call `work` with each position in the batch. A `RecordError`, a crash or a hang rejects that record.

        Returns the batch less its rejects, and the results for what is left, in order.
        """
        positions = np.arange(len(batch)) if only is None else np.flatnonzero(only)
        origins = batch.origins()[positions].tolist()
        results: list[tuple[int, T]] = []
        failures: dict[int, str] = {}
        enter, block, step = self.guard.enter, self.block, self.first_step + self.step
        for position, origin in zip(positions.tolist(), origins, strict=True):
            try:
                enter(block, step, origin)
                results.append((origin, work(position)))
            except RecordError as error:
                failures.setdefault(origin, str(error))
        self.guard.leave()
        return self._without(batch, failures), [result for origin, result in results if origin not in failures]

    @contextmanager
    def guarding(self, origin: int, rows: int, usual_seconds: float) -> Iterator[None]:
        """Like `each`, for one call on several rows. Raises `RecordError` if just this call has crashed before."""
        try:
            self.guard.enter(self.block, self.first_step + self.step, origin, rows, usual_seconds)
            yield
        finally:
            self.guard.leave()

    def each_molecule(
        self, batch: Batch, work: Callable[[Molecule], T], only: Mask | None = None
    ) -> tuple[Batch, list[T]]:
        """Like `each`, with the RDKit molecule, which `work` must not change."""
        return self._each_molecule(batch, work, only, False)

    def each_molecule_at(
        self, batch: Batch, work: Callable[[int, Molecule], T], only: Mask | None = None
    ) -> tuple[Batch, list[T]]:
        return self._each_molecule(batch, work, only, True)

    def _each_molecule(
        self, batch: Batch, work: Callable[..., T], only: Mask | None, with_position: bool
    ) -> tuple[Batch, list[T]]:
        """Each call of Python's counts here, since RDKit has pushed the interpreter out of the processor's cache."""
        get, records, rows = self.molecules.get, batch.records, batch.rows

        def on_molecule(position: int) -> T:
            try:
                mol = get(records, rows.item(position))
                return work(position, mol) if with_position else work(mol)
            except RDKIT_ERRORS as error:
                raise as_record_error(error) from None

        with self.timing("rdkit"), without_logs():
            return self.each(batch, on_molecule, only)

    def molecule(self, batch: Batch, position: int) -> Molecule:
        """For use inside `each`."""
        return quietly(lambda: self.molecules.get(batch.records, int(batch.rows[position])))

    def reject(self, batch: Batch, reasons: Mapping[int, str]) -> Batch:
        """Reject the rows at these positions, and all other rows that came of the same input records."""
        origins = batch.origins()
        return self._without(batch, {int(origins[position]): why for position, why in reversed(list(reasons.items()))})

    def _without(self, batch: Batch, failures: Mapping[int, str]) -> Batch:
        if not failures:
            return batch
        self.ledger.note_rejects(self.step, failures)
        return batch.keep(~np.isin(batch.origins(), list(failures)))

    def drop(self, batch: Batch, passes: Mask, objection: Callable[[int], str]) -> Batch:
        """Filter out the rows that do not pass. `objection` is asked only if the user wants to know."""
        if self.on_drop:
            self.on_drop(self, batch, passes, objection)
        if self.ledger.saves_filtered:
            origins = batch.origins().tolist()
            dropped = np.flatnonzero(~passes).tolist()
            self.ledger.note_drops(self.step, {origins[position]: objection(position) for position in dropped})
        return batch.keep(passes)

    def operation(self, kind: type[OperationT]) -> OperationT:
        """The current step's."""
        return next(each for each in self.screen.operations[self.step] if isinstance(each, kind))

    def findings(self, batch: Batch, kind: type[Operation[T]]) -> tuple[Mask, T | None]:
        """Which records RDKit must take through the current step's operation, and the kernel's result, if any."""
        found = next(iter(self.ask_kernel(batch, [self.operation(kind)]).values()), None)
        return (found.undecided, found.result) if found else (np.ones(len(batch), bool), None)

    def ask_kernel(
        self, batch: Batch, operations: Sequence[Operation[T]], only: Mask | None = None
    ) -> dict[Operation[T], Findings[T]]:
        """For those of the operations that it can do. A record counts as deferred if any step leaves it to RDKit."""
        with self.timing("kernel"):
            found = self.screen.findings(batch, self.step, operations, self.guard)
        for findings in found.values():
            if len(deferred := np.flatnonzero(findings.deferrals if only is None else findings.deferrals * only)):
                np.maximum.at(self.ledger.trail.deferral, batch.origins()[deferred], findings.deferrals[deferred])
        return found

    def read(self, batch: Batch) -> Batch:
        """Reject what the reader or RDKit cannot make sense of."""
        records, known = batch.records, batch.records.refusals
        faults = {**known, **records.faults} if known else records.faults
        faulty = batch.rows[np.isin(batch.rows, list(faults))] if faults else batch.rows[:0]
        batch = self._without(batch, {row: faults[row] for row in faulty.tolist()})
        if batch.records.notation is None:
            return batch
        batch = self._from_inchi(batch) if self.dialect.has_inchi else batch
        if known is not None and (records.morgan is not None or not self.screen.has_work()):
            return batch
        with self.timing("kernel"):
            deferrals = self.screen.unread(batch, self.guard)
        if deferrals is not None:
            self.ledger.trail.deferral[faulty] = MALFORMED
            self.ledger.trail.deferral[batch.origins()] = deferrals
        if known is not None:
            return batch
        return self.each_molecule(batch, lambda _: None, only=None if deferrals is None else deferrals != 0)[0]

    def _from_inchi(self, batch: Batch) -> Batch:
        from ...chem.inchi import read_inchi

        texts = batch.structures()

        def smiles(position: int) -> str:
            text = texts[position].decode()
            return quietly(lambda: write_molecule(read_inchi(text), "smiles")) if text.startswith("InChI=") else text

        with self.timing("rdkit"):
            batch, converted = self.each(batch, smiles)
        return with_structures(batch, Spans.from_texts(converted), "smiles")

    def in_notation(self, batch: Batch, notation: Notation) -> Batch:
        """Make `batch.structures_as(notation)` work; `batch.table()` needs SMILES."""
        if batch.records.notation in (None, notation) or batch.converted is not None:
            return batch
        found = self.ask_kernel(batch, [SMILES] if notation == "smiles" else []).get(SMILES)
        by_rdkit = found.undecided if found else np.ones(len(batch), bool)
        structures = batch.structures()
        last: dict[bytes, str] = {}

        def written(position: int) -> str:
            if (structure := structures[position]) not in last:  # the copies of a record are neighbours
                mol = self.molecule(batch, position)
                text = quietly(lambda: convert(mol, structure, batch.records.notation, notation))
                last.clear()
                last[structure] = text
            return last[structure]

        with self.timing("rdkit"):
            survivors, texts = self.each(batch, lambda at: batch.drawing(at) or written(at), by_rdkit)
        converted = completed(found.result if found else None, survived(batch, survivors), by_rdkit, text_array(texts))
        return replace(survivors, converted=Spans.from_arrow(converted))

    def places(self, batch: Batch) -> tuple[pa.Array | Sequence[str], Rows]:
        """The file and line of each row's input record. They do not depend on the splits."""
        assert self.first_line is not None, "the stage must say that it needs line numbers"
        source, origins = self.ledger.source, batch.origins()
        files = source.files(origins)
        return [self.file] * len(batch) if files is None else files, source.lines(origins) + self.first_line
