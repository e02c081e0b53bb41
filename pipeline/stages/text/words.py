"""Words: what stands between white space."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import field_validator

from ..base import RowStage, Stage, Summary
from ..schema import Schema
from ..table.counts import Counting

if TYPE_CHECKING:
    import pyarrow as pa
    from numpy.typing import ArrayLike

    from ...records.batch import Batch
    from ..context.context import StageContext
    from ..table.totals import Totals


class _OnWords(Stage):
    column: str = "text"
    """The column that holds the text. A plain text file has only `text`, a line for each record."""

    def named_columns(self) -> tuple[str, ...]:
        return (self.column,)

    def reads_text(self) -> bool:
        return self.column == "text"

    def rdkit_seconds(self) -> float:
        return 0.0

    def texts(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Array]:
        from ..columns.values import column_of, texts_of

        if batch.records.notation:
            from ..columns.computed import with_computed

            batch = with_computed([self.column], batch, context)
        return batch, texts_of(column_of(self.column, batch, context))


class Tokenize(_OnWords, RowStage):
    """Make a record for each word of a text, with all the columns of the record that it came of."""

    name = "tokenize"
    main = "column"
    example = "text documents.jsonl -o words.parquet"

    into: str = "word"
    """The new column."""
    ignore_case: bool = False
    """Put the words in lower case."""

    def shape_after(self, schema: Schema) -> Schema:
        return replace(super().shape_after(schema).adding(self.name, self.into), repeats_text=True)

    def apply(self, batch: Batch, context: StageContext) -> Batch:
        import numpy as np

        from ...records.derived import repeated
        from .splitting import words_of

        batch, texts = self.texts(batch, context)
        words, positions = words_of(texts, self.ignore_case)
        if context.ledger.saves_filtered:
            context.drop(
                batch, np.bincount(positions, minlength=len(batch)) > 0, lambda _: f"no words in {self.column}"
            )
        return repeated(batch, positions).with_column(self.into, words)


class WordCount(_OnWords, Summary):
    """Count each word, sorted by word."""

    name = "word_count"
    example = "books/*.txt --ignore-case"

    ignore_case: bool = False
    """Count the words in lower case."""

    def shape_after(self, schema: Schema) -> Schema:
        super().shape_after(schema)
        return Schema(f"the result of `{self.name}`", False, ("word", "count"))

    def _totals(self) -> Totals:
        from ..table.totals import Totals

        return Totals(("word",))

    def key_columns(self) -> list[str]:
        return self._totals().key_columns()

    def partial(self, batch: Batch, context: StageContext) -> tuple[Batch, pa.Table]:
        import pyarrow as pa

        from .splitting import counted_words

        batch, texts = self.texts(batch, context)
        return batch, pa.table(counted_words(texts, self.ignore_case), [*self.key_columns(), "count"])

    def merge(self, partials: list[pa.Table]) -> pa.Table:
        return self._totals().merged(partials)

    def finish(self, merged: pa.Table) -> pa.Table:
        return self._totals().result(merged).rename_columns(["word", "count"])


class WordSearch(_OnWords, Counting):
    """Count one word, in any letter case."""

    name = "word_search"
    main = "word"
    example = "the books/*.txt"

    word: str
    """The word. Punctuation is part of a word, so `end.` is not `end`."""

    @field_validator("word")
    @classmethod
    def _is_one_word(cls, word: str) -> str:
        if len(word.split()) != 1:
            raise ValueError("give one word, with no white space in it")
        return word.strip().lower()

    def count(self, batch: Batch, context: StageContext) -> tuple[Batch, ArrayLike]:
        import pyarrow.compute as pc

        from .splitting import counted_words

        batch, texts = self.texts(batch, context)
        words, counts = counted_words(texts, ignore_case=True)
        return batch, [pc.sum(counts.filter(pc.equal(words, self.word)), min_count=0).as_py()]

    def columns(self, totals: list[int]) -> dict[str, list[Any]]:
        return {"word": [self.word], "count": totals or [0]}
