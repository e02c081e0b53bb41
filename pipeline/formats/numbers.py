"""How files spell numbers: with a decimal point or comma, or as a bound such as `<0.5`."""

import re
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..records.arrays import holds_any, literal
from ..records.dialect import DecimalMark, Dialect

NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
BOUND = r"^(?P<relation><=|>=|=<|=>|<|>|≤|≥)\s*(?P<number>.+)$"

_MINUS = "\N{MINUS SIGN}"
_SPACES = " \xa0\u202f'"
_START = rf"^[<>=≤≥]{{0,2}}\s*[+{_MINUS}-]?"
_GROUPED = _START + r"[1-9]\d{0,2}[%s]\d{3}$"
"""Its mark may as well separate thousands."""
_FRACTION = _START + r"\d*[%s]\d+([eE][+-]?\d+)?$"
_NO_LOCANTS = rf"[{_MINUS}-]|\b0,|,\d\d|\d\d,"
"""`2,4` may be two positions on a ring."""
_AMBIGUOUS: dict[DecimalMark, str] = {"comma": ".", "either": ",", "unknown": ",."}
_WITH_THOUSANDS = {
    ",": _START + r"[1-9]\d{0,2}((,\d{3})+\.\d+|(,\d{3}){2,})$",
    ".": _START + r"[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,})$",
    _SPACES: _START + rf"[1-9]\d{{0,2}}([{_SPACES}]\d{{3}})+([.,]\d+)?$",
}
"""The numbers in which these marks can only separate thousands."""


def is_number(text: str) -> bool:
    return bool(re.match(NUMBER, text) or re.match(_FRACTION % ",", text))


def is_bound(text: str) -> bool:
    return bool((bound := re.match(BOUND, text.strip())) and is_number(bound["number"]))


def dialect_of(columns: Mapping[str, Sequence[str]], separator: str) -> Dialect:
    """A column has decimal commas if its first values show some and no point. With semicolons it speaks for all."""
    if separator == ",":
        return Dialect(usual_mark="point")
    shown = {name: {mark for value in values for mark in _sure_marks(value)} for name, values in columns.items()}
    commas = [name for name, marks in shown.items() if marks == {","}]
    is_no_list = any(re.search(_NO_LOCANTS, value) for name in commas for value in columns[name])
    if separator == ";" and is_no_list and not any("." in marks for marks in shown.values()):
        return Dialect(usual_mark="comma")
    marks: dict[str, DecimalMark] = {name: "comma" if name in commas else "either" for name in columns}
    return Dialect(decimal_marks=marks, usual_mark="unknown") if commas else Dialect()


def _sure_marks(value: str) -> list[str]:
    if re.match(_WITH_THOUSANDS["."], value):
        return [","]
    marks = (mark for mark in ",." if mark in value)
    return [mark for mark in marks if re.match(_FRACTION % mark, value) and not re.match(_GROUPED % mark, value)]


def with_points(texts: pa.Array, mark: DecimalMark) -> pa.Array:
    """Trimmed texts, with decimal points and nothing between the thousands. One that is ambiguous becomes `?`."""
    if not holds_any(texts, f",{_SPACES}{_MINUS}".encode()) and "." not in _AMBIGUOUS.get(mark, ""):
        return texts
    texts = pc.replace_substring(texts, _MINUS, "-")
    if mark != "point":
        texts = pc.if_else(_fit(texts, _GROUPED % _AMBIGUOUS[mark]), literal("?"), texts)
    for marks, pattern in _WITH_THOUSANDS.items():
        texts = pc.if_else(_fit(texts, pattern), pc.replace_substring_regex(texts, f"[{marks}]", ""), texts)
    if mark == "point":
        return texts
    return pc.if_else(_fit(texts, _FRACTION % ","), pc.replace_substring(texts, ",", "."), texts)


def _fit(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def why_no_number(text: str, mark: DecimalMark) -> str:
    """What to add to the complaint about a value that looks much like a number."""
    text = text.strip()
    if mark == "point" and re.match(_FRACTION % ",", text):
        return "; a file that is separated by commas needs decimal points"
    if mark != "point" and re.match(_GROUPED % _AMBIGUOUS[mark], text):
        return f"; its {'point' if '.' in text else 'comma'} could mark decimals or thousands"
    return "; it is only a bound" if is_bound(text) else ""
