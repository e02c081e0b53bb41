"""How files spell numbers: with a decimal point or comma, or as a bound such as `<0.5`."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..batch import DecimalMark
from .arrays import holds_any, literal

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
BOUND = r"^(?P<relation><=|>=|=<|=>|<|>|≤|≥)\s*(?P<number>\S+)$"

_MINUS = "\N{MINUS SIGN}"
_START = rf"^[<>=≤≥]{{0,2}}\s*[+{_MINUS}-]?"
_GROUPED = _START + r"[1-9]\d{0,2}[%s]\d{3}$"
"""Its mark may as well separate thousands."""
_FRACTION = _START + r"\d*[%s]\d+([eE][+-]?\d+)?$"


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text) or re.match(_FRACTION % ",", text))


def comma_columns(columns: Mapping[str, Sequence[str]], separator: str) -> list[str] | None:
    """Those whose first values show a decimal comma and no point. With semicolons, one speaks for the others too."""
    if separator == ",":
        return None
    marks = {name: {mark for value in values for mark in _sure_marks(value)} for name, values in columns.items()}
    speaks_for_all = separator == ";" and set().union(*marks.values()) == {","}
    return [name for name, shown in marks.items() if speaks_for_all or shown == {","}]


def _sure_marks(value: str) -> list[str]:
    marks = (mark for mark in ",." if mark in value)
    return [mark for mark in marks if re.match(_FRACTION % mark, value) and not re.match(_GROUPED % mark, value)]


def with_points(texts: pa.Array, mark: DecimalMark) -> pa.Array:
    """Trimmed texts, with their decimal commas as points. One that is ambiguous becomes `?`."""
    if holds_any(texts, _MINUS.encode()[:1]):
        texts = pc.replace_substring(texts, _MINUS, "-")
    if mark == "point" or not holds_any(texts, b",." if mark == "comma" else b","):
        return texts
    pointed = pc.if_else(pc.match_substring_regex(texts, _FRACTION % ","), pc.replace_substring(texts, ",", "."), texts)
    is_ambiguous = pc.match_substring_regex(texts, _GROUPED % ("." if mark == "comma" else ","))
    return pc.if_else(is_ambiguous, literal("?"), pointed)


def why_no_number(text: str, mark: DecimalMark) -> str:
    """What to add to the complaint about a value that looks much like a number."""
    text = text.strip()
    if mark == "point" and re.match(_FRACTION % ",", text):
        return "; a file that is separated by commas needs decimal points"
    if mark != "point" and re.match(_GROUPED % ("." if mark == "comma" else ","), text):
        return f"; its {'point' if mark == 'comma' else 'comma'} could mark decimals or thousands"
    return "; it is only a bound" if (bound := re.match(BOUND, text)) and is_number(bound["number"]) else ""
