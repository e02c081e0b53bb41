"""Keep a spreadsheet from running text as a formula, by an apostrophe that reading takes off again.

Text that already has apostrophes before a formula gets one more, so that the two directions undo each other exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import holds_any, joined, may_start_with_any

_FORMULA = r"'*(?:[\t\r]|\s*[=+@-])"
_FIRST_OF_A_FORMULA = b"'\t\r\n\f =+@-"
_HARMLESS = r"^[+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)?$"


def guarded(texts: pa.Array) -> pa.Array:
    if not may_start_with_any(texts, _FIRST_OF_A_FORMULA):
        return texts
    risky = pc.match_substring_regex(texts, "^" + _FORMULA)
    if not risky.true_count:
        return texts
    return pc.if_else(pc.and_not(risky, pc.match_substring_regex(texts, _HARMLESS)), joined("'", texts), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"'"):
        return texts
    return pc.if_else(pc.match_substring_regex(texts, "^'" + _FORMULA), pc.utf8_slice_codeunits(texts, 1), texts)
