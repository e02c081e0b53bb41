"""Find what separates the cells of delimited text."""

import re

from ..base import ReadOptions
from ..bytes.sample import Sample
from .headers import with_header, with_plain_header
from .tables import WHITE_SPACE, Table, commonest_width, cut
from .values import Language

OWN_SEPARATOR = {"csv": ",", "tsv": "\t"}
_MARKS = "\t,;|"
_COLUMN_NAME = re.compile(r"[A-Za-z_][\w.]*")


def table_of_structures(sample: Sample, hint: str | None, options: ReadOptions, language: Language) -> Table:
    """A header with structures under it decides. Otherwise the separator is the one that sets off most of them."""
    own = OWN_SEPARATOR.get(hint or "")

    def read(separator: str) -> Table:
        return with_header(cut(sample, separator, language), options, is_smiles_file=hint == "smi")

    marks = dict.fromkeys([own or "\t", *_MARKS])
    tables = [read(mark) for mark in marks if mark == (own or ",") or mark.encode() in sample.data]
    by_words = read(WHITE_SPACE)
    may_be_words = not (own and any(table.width > 1 and table.is_regular() for table in tables))
    headed = [table for table in (*tables, *[by_words] * may_be_words) if table.header and table.evidence]
    if found := sorted((table for table in headed if table.width > 1), key=_doubt):
        is_one_column = own and found[0] is by_words and tables[0].header and tables[0].structure_columns
        return tables[0] if is_one_column else found[0]
    inside = "".join(word for row in by_words.body for word in row if language.spells(word))
    wide = [
        each for each in tables if each.width > 1 and (each.separator in (own, "\t") or each.separator not in inside)
    ]
    narrow = [table for table in tables if table.width == 1 and table.separator == (own or ",")]
    if not own:
        return max([*wide, by_words, *narrow], key=_strength)
    best = max([*wide, *narrow], key=_strength)
    return best if best.evidence or not may_be_words else max(best, by_words, key=_strength)


def _doubt(table: Table) -> tuple[int, bool, bool, int]:
    """Under the wrong separator, a line within a cell can look like a header. The real one comes before it."""
    line = [0, *table.ends][table.start - 1]
    is_vague = not any(map(table.language.names, table.names))
    return line, table.separator == WHITE_SPACE, is_vague, "".join(table.names).count('"')


def _strength(table: Table) -> tuple[float, bool, bool]:
    """A tab is rarely there by chance, so it needs fewer structures to speak for it."""
    favour = 1.5 if table.separator == "\t" and table.width > 1 else 1
    return table.evidence * favour, bool(table.header), table.structure_columns[:1] == [0]


def plain_table(sample: Sample, hint: str | None, options: ReadOptions) -> Table | None:
    """For rows that are not molecules. A file that is not called a table is one only if it looks it."""
    own = cut(sample, OWN_SEPARATOR.get(hint or "", "\t"))
    if hint is None:
        is_table = _regularity(own) == 2 and len(own.rows) > 1 and all(own.rows[0])
        return with_plain_header(own, options) if is_table else _headed_table(sample, own, options)
    others = [cut(sample, mark) for mark in "\t;,|" if mark != own.separator and mark.encode() in sample.data]
    return with_plain_header(max([own, *others], key=_regularity), options)


def _headed_table(sample: Sample, tabbed: Table, options: ReadOptions) -> Table | None:
    """As `--to csv` prints one: rows of one width, under names that the job uses or that are no prose."""
    for table in cut(sample, ","), tabbed:
        header, wanted = next(iter(table.rows), []), set(options.named) - {"text"}
        are_names = len(header) > 1 and "text" not in options.named and all(map(_COLUMN_NAME.fullmatch, header))
        if (are_names or wanted & set(header)) and header and commonest_width(table.rows) == len(header):
            return table.headed_by(0)
    return None


def _regularity(table: Table) -> int:
    """2 if the rows after any title that a blank line sets off are as wide as the first; 1 if they are narrower."""
    gaps = [at for at in range(1, min(len(table.rows), 5)) if table.ends[at] > table.ends[at - 1] + 1]
    tails = [rows for start in (0, *gaps) if (rows := table.rows[start:]) and len(rows[0]) > 1]
    widths = [(len(rows[0]), commonest_width(rows)) for rows in tails]
    return max((2 if first == usual else int(first > usual > 1) for first, usual in widths), default=0)
