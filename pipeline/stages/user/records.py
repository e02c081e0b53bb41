"""Records as the user's functions have them: dicts, made from Arrow tables and turned back into them."""

from __future__ import annotations

import datetime
import json
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from ...chem.edits import Edit, edit_of
from ...chem.molecules import Molecule, quietly
from ...errors import RecordError
from ...records.batch import TEXT, runs_in
from ...records.number_lists import Shape, shape_in, shape_of
from ...records.repeated_text import taken
from ...records.unify import JSON, json_text, mixed

_PLAIN = (str, bool, int, float, bytes, list, dict, datetime.date, datetime.time, datetime.timedelta, type(None))
_INT64 = range(-(2**63), 2**63)


class Record(dict[str, Any]):
    """A record's columns. It is the function's own, to change as it likes."""

    def __init__(self, columns: Mapping[str, Any], molecule: Callable[[], Molecule]) -> None:
        super().__init__(columns)
        self._molecule = molecule

    @cached_property
    def mol(self) -> Molecule:
        """The RDKit molecule, built when first asked for."""
        return self._molecule()

    def edit(self, is_drawn: bool) -> Edit | None:
        """What has been done to `mol` so far."""
        if "mol" not in vars(self):
            return None
        before = None
        with suppress(RecordError):  # the function may have given a molecule to a record that had none
            before = self._molecule()
        return quietly(lambda: edit_of(before, self.mol, is_drawn))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def restore_types(record: dict[str, Any], exact: Mapping[str, Any], keep: Container[str]) -> None:
    """Undo what other records did to this one's values: beside "N/A", a column holds 5 as "5"."""
    for name, original in exact.items():
        value = record.get(name)
        if type(value) is not type(original) and isinstance(value, str | float) and name not in keep:
            with suppress(ValueError):
                if (json.loads(value) if isinstance(value, str) else value) == original:
                    record[name] = original


def checked(record: object) -> dict[str, Any]:
    """A copy that can become a row. Raises `RecordError` if there is none."""
    if not isinstance(record, Mapping):
        raise RecordError(f"the function returned {type(record).__name__} where a record (a dict) is needed")
    return {str(name): value if type(value) in (str, float) else _plain(name, value) for name, value in record.items()}


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, tuple):
        value = list(value)
    if isinstance(value, Decimal) or (isinstance(value, int) and int(value) not in _INT64):
        return str(value)
    if isinstance(value, list | dict):
        return _nested_type(shape_of(value) if isinstance(value, list) else None)(_nested_text(name, value))
    if isinstance(value, _PLAIN):
        return value
    raise RecordError(f"the value of {name!r} is a {type(value).__name__}, which a column cannot hold")


class _Nested(str):
    """JSON text."""

    __slots__ = ()
    column_type: ClassVar[pa.DataType] = JSON

    def __reduce__(self) -> tuple[Any, ...]:
        return _nested, (shape_in(self.column_type), str(self))


@cache
def _nested_type(shape: Shape | None) -> type[_Nested]:
    """One for each type of column, since the values of a column are sorted by their types."""
    return type("_Numbers", (_Nested,), {"__slots__": (), "column_type": shape.column_type()}) if shape else _Nested


def _nested(shape: Shape | None, text: str) -> _Nested:
    return _nested_type(shape)(text)


def _nested_text(name: str, value: Any) -> str:
    try:
        return json_text(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise RecordError(f"the value of {name!r} cannot be written as JSON: {error}") from None


def table_of(records: Sequence[dict[str, Any]]) -> pa.Table:
    """From `checked` records. The columns are in order of first appearance."""
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({name: _column([record.get(name) for record in records]) for name in names})


def _column(values: list[Any]) -> pa.Array:
    """Mixed types widen by the rule that joins splits, so it does not matter which records share a batch."""
    places: dict[type, list[int]] = {}
    for place, value in enumerate(values):
        places.setdefault(type(value), []).append(place)
    parts = [_of_one_type(kind, [values[place] for place in own]) for kind, own in places.items()]
    if len(parts) == 1:
        return parts[0]
    return pa.concat_arrays(mixed(parts)).take(np.argsort(np.hstack([*places.values()])))


def _of_one_type(kind: type, values: list[Any]) -> pa.Array:
    if not issubclass(kind, str):
        return pa.array(values)
    firsts, which = runs_in(np.array([*map(id, values)], np.int64))  # a text that rows share is still one object
    distinct = (values[at] for at in np.searchsorted(which, np.arange(len(firsts))).tolist())
    texts = pa.array([value.encode(errors="replace") for value in distinct], TEXT)
    if issubclass(kind, _Nested):
        return pa.ExtensionArray.from_storage(kind.column_type, texts.take(which))
    return taken(texts, which)
