"""Keep a spreadsheet from running text as a formula, by an apostrophe that reading takes off again.

Text that already has apostrophes before a formula gets one more, so that the two directions undo each other exactly.
"""

import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import holds_any, joined

_FORMULA = r"'*(?:[\t\r]|\s*[=+@-])"
_HARMLESS = r"^[+-](?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)?$"


def guarded(texts: pa.Array) -> pa.Array:
    risky = pc.match_substring_regex(texts, "^" + _FORMULA)
    if not risky.true_count:
        return texts
    return pc.if_else(pc.and_not(risky, pc.match_substring_regex(texts, _HARMLESS)), joined("'", texts), texts)


def unguarded(texts: pa.Array) -> pa.Array:
    if not holds_any(texts, b"'"):
        return texts
    return pc.if_else(pc.match_substring_regex(texts, "^'" + _FORMULA), pc.utf8_slice_codeunits(texts, 1), texts)
