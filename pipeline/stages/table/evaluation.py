"""Works out a checked expression for all rows of a batch at once."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import UsageError
from ...formats.declared import quoted
from ...records.arrays import to_mask
from ...records.batch import TEXT, Batch, Mask
from ...records.dialect import Dialect
from ..columns.lists import lists_in
from ..columns.numbers import Floats, Numbers, as_numbers, is_time
from ..columns.values import column_of, texts_of
from ..context.context import StageContext
from .expression import Expression, Kind, items_of, spelled
from .intervals import Operand, combined, settled

_ARITHMETIC: dict[type[ast.operator], Callable[[Floats, Floats], Floats]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
}
_Compare = Callable[[Any, Any], Any]
_TESTS: dict[type[ast.cmpop], tuple[_Compare, str]] = {
    ast.Eq: (operator.eq, "equal"),
    ast.NotEq: (operator.ne, "not_equal"),
    ast.Lt: (operator.lt, "less"),
    ast.LtE: (operator.le, "less_equal"),
    ast.Gt: (operator.gt, "greater"),
    ast.GtE: (operator.ge, "greater_equal"),
}
_Why = Callable[[int], str]
T = TypeVar("T")


def evaluated(
    expression: Expression, result: Callable[[Evaluation], T], batch: Batch, context: StageContext
) -> tuple[Batch, T]:
    """The batch less any rejects, and the expression's result for it. Call `with_computed` first."""
    while True:  # once more without the rejects, so that positions are those of the batch that is returned
        columns = {name: column_of(name, batch, context) for name in expression.columns}
        evaluation = Evaluation(expression, columns, len(batch), context.dialect)
        found = result(evaluation)
        if not evaluation.faults:
            return batch, found
        batch = context.reject(batch, dict(sorted(evaluation.faults.items())))


class Evaluation:
    """A row is `live` while the answer still depends on the part in hand. Only then can that part reject it."""

    def __init__(self, expression: Expression, columns: Mapping[str, pa.Array], rows: int, dialect: Dialect) -> None:
        self._tree, self._kinds, self._columns, self._rows = expression.tree, expression.kinds, columns, rows
        self._numbers_of = cache(lambda name, times: as_numbers(columns[name], dialect.decimal_mark(name), times=times))
        self._texts_of = cache(lambda name: texts_of(columns[name]))
        self.faults: dict[int, str] = {}
        self._unknown = np.zeros(rows, np.bool_)
        self._makes_column = False

    @np.errstate(all="ignore")
    def verdicts(self) -> tuple[Mask, _Why]:
        """Of a filter: where it holds, and what to say of a row where it does not."""
        return self._condition(self._tree, np.ones(self._rows, np.bool_))

    @np.errstate(all="ignore")
    def values(self) -> pa.Array:
        """Of a new column: null where an empty cell stands in place of a number or of true or false."""
        self._makes_column = True
        if isinstance(self._tree, ast.Name):
            return self._columns[self._tree.id]
        if self._kinds[self._tree] is Kind.TEXT:
            return self._each(self._text(self._tree))
        if self._kinds[self._tree] is Kind.TRUTH:
            return pa.array(self.verdicts()[0], mask=self._unknown)
        number, shown = self._number(self._tree, np.ones(self._rows, np.bool_)), self._values_in(self._tree)
        if number.bounds:
            self._fault(number.bounds.given, lambda row: f"a bound is no number to compute with: {shown(row)}")
        return pa.array(number.values + 0.0, mask=self._unknown)  # with no minus zero

    def _fault(self, rows: Mask, why: _Why) -> None:
        for position in np.flatnonzero(rows & ~self._unknown).tolist():
            self.faults.setdefault(position, why(position))

    def _unreadable(self, name: str, rows: Mask, why: _Why) -> None:
        if self._makes_column:
            self._unknown |= rows & self._is_empty(name)
        self._fault(rows, why)

    def _condition(self, node: ast.expr, live: Mask) -> tuple[Mask, _Why]:
        """Where it holds, and what to say of a row where it does not."""
        match node:
            case ast.BoolOp(ast.And(), operands):
                return self._all(operands, live)
            case ast.BoolOp(_, operands):
                return self._any(operands, live)
            case ast.UnaryOp(_, operand):
                return ~self._condition(operand, live)[0], self._showing_columns(node)
            case ast.Compare(left, [test], [right]):
                return self._comparison(node, left, test, right, live)
            case ast.Compare(first, tests, others):
                links = zip([first, *others], tests, others, strict=False)
                return self._all([ast.Compare(left, [test], [right]) for left, test, right in links], live)
            case ast.Name(name):
                return self._flags(name, live), self._showing_columns(node)
        return np.full(self._rows, bool(_constant(node))), self._showing_columns(node)

    def _all(self, operands: list[ast.expr], live: Mask) -> tuple[Mask, _Why]:
        holds, whys, failed = np.ones(self._rows, np.bool_), [], np.zeros(self._rows, np.int32)
        for operand in operands:
            passes, why = self._condition(operand, live & holds)
            whys.append(why)
            holds = holds & passes
            failed += holds
        return holds, lambda row: whys[failed[row]](row)

    def _any(self, operands: list[ast.expr], live: Mask) -> tuple[Mask, _Why]:
        holds, whys = np.zeros(self._rows, np.bool_), []
        for operand in operands:
            passes, why = self._condition(operand, live & ~holds)
            whys.append(why)
            holds = holds | passes
        return holds, lambda row: "; ".join(why(row) for why in whys)

    def _flags(self, name: str, live: Mask) -> Mask:
        texts = self._texts_of(name)
        words = pc.ascii_lower(pc.utf8_trim_whitespace(texts))
        true, false = (to_mask(pc.is_in(words, pa.array(each, TEXT))) for each in (["true", "1"], ["false", "0"]))
        neither = live & ~true & ~false
        self._unreadable(name, neither, lambda row: f"`{name}` is not true or false: {quoted(texts[row].as_py())}")
        return true

    def _comparison(
        self, node: ast.expr, left: ast.expr, test: ast.cmpop, right: ast.expr, live: Mask
    ) -> tuple[Mask, _Why]:
        why = self._showing_columns(node)
        if isinstance(test, ast.In | ast.NotIn):
            return self._membership(left, right, live) ^ isinstance(test, ast.NotIn), why
        kinds = {self._kinds[left], self._kinds[right]}
        if Kind.NOTHING in kinds:
            return self._is_empty(cast(ast.Name, left).id) ^ isinstance(test, ast.IsNot | ast.NotEq), why
        compare, arrow_name = _TESTS[type(test)]
        if Kind.TRUTH in kinds:
            return compare(self._condition(left, live)[0], self._condition(right, live)[0]), why
        types = [self._columns[side.id].type for side in (left, right) if isinstance(side, ast.Name)]
        times = any(map(is_time, types)) and Kind.NUMBER not in kinds
        if not times and _compares_texts(kinds, types, test):
            return to_mask(self._each(pc.call_function(arrow_name, [self._text(left), self._text(right)]))), why
        if kinds == {Kind.COLUMN} and isinstance(test, ast.Eq | ast.NotEq):
            return self._equal_columns(node, left, right, live, times) ^ isinstance(test, ast.NotEq), why
        ours, theirs = (self._number(side, live, times) for side in (left, right))
        holds = self._compared(node, compare, ours, theirs, live)
        return holds, why if times else self._showing_gap(node, (left, ours), (right, theirs))

    def _compared(self, node: ast.expr, compare: _Compare, ours: Operand, theirs: Operand, live: Mask) -> Mask:
        is_close = ours.values == theirs.values
        holds: Mask = compare(
            np.where(is_close, ours.excess, ours.values), np.where(is_close, theirs.excess, theirs.values)
        )
        if ours.bounds is None and theirs.bounds is None:
            return holds
        one, other = ours.interval(), theirs.interval()
        always, never = settled(compare, one, other)
        is_bounded = one.given | other.given
        values, condition = self._values_in(node), spelled(node)
        self._fault(
            live & is_bounded & ~always & ~never, lambda row: f"a bound leaves `{condition}` open: {values(row)}"
        )
        return np.where(is_bounded, always, holds)

    def _equal_columns(self, node: ast.expr, left: ast.expr, right: ast.expr, live: Mask, times: bool) -> Mask:
        """An empty cell equals only another, as it does where the columns are text."""
        one_empty, other_empty = (self._is_empty(cast(ast.Name, side).id) for side in (left, right))
        filled = ~one_empty & ~other_empty
        one, other = (self._number(side, live & filled, times) for side in (left, right))
        return np.where(filled, self._compared(node, operator.eq, one, other, live & filled), one_empty & other_empty)

    def _is_empty(self, name: str) -> Mask:
        values = self._columns[name]
        if pa.types.is_primitive(values.type):
            return to_mask(values.is_null(nan_is_null=True))
        return to_mask(pc.equal(pc.utf8_trim_whitespace(self._texts_of(name)), ""))

    def _membership(self, left: ast.expr, right: ast.expr, live: Mask) -> Mask:
        items = items_of(right)
        if items is None:
            return self._has_item(self._text(right), self._text(left))
        if self._kinds[items[0]] is Kind.TEXT:
            return to_mask(self._each(pc.is_in(self._text(left), pa.array(map(_constant, items), TEXT))))
        values, excess, bounds = self._number(left, live)
        listed = np.array([_exact(_constant(item)) for item in items])
        found = np.isin(values, listed[:, 0])
        found[found] = np.isin(_paired(values[found], excess[found]), _paired(*listed.T))
        if bounds is None:
            return found
        is_outside = (bounds.low > listed[:, 0].max()) | (bounds.high < listed[:, 0].min())
        shown = self._values_in(left)
        self._fault(live & bounds.given & ~is_outside, lambda row: f"a bound leaves `in` open: {shown(row)}")
        return found & ~bounds.given

    def _lengths(self, node: ast.expr) -> Floats:
        texts = self._each(self._text(node))
        lengths: Floats = pc.utf8_length(texts).to_numpy().astype(np.float64)
        for row, items in lists_in(texts).items():
            lengths[row] = len(items)
        return lengths

    def _has_item(self, wholes: pa.Array | pa.Scalar, items: pa.Array | pa.Scalar) -> Mask:
        """As in Python: a list must have it as an item, and a text anywhere."""
        found = self._contains(wholes, items).copy()
        for row, listed in lists_in(wholes).items() if isinstance(wholes, pa.Array) else ():
            found[row] = (items if isinstance(items, pa.Scalar) else items[row]).as_py() in listed
        return found

    def _contains(self, wholes: pa.Array | pa.Scalar, parts: pa.Array | pa.Scalar) -> Mask:
        if isinstance(parts, pa.Scalar):
            return to_mask(self._each(pc.match_substring(wholes, parts.as_py())))
        texts = [wholes.as_py()] * self._rows if isinstance(wholes, pa.Scalar) else wholes.to_pylist()
        return np.array(list(map(operator.contains, texts, parts.to_pylist())), np.bool_)

    def _text(self, node: ast.expr) -> pa.Array | pa.Scalar:
        match node:
            case ast.Name(name):
                return self._texts_of(name)
            case ast.Call(_, [argument]):
                return pc.utf8_lower(self._text(argument))
        return pa.scalar(_constant(node), TEXT)

    def _each(self, result: pa.Array | pa.Scalar) -> pa.Array:
        """A constant text stays one scalar, however long the batch, and so may what is made of it."""
        return pa.repeat(result, self._rows) if isinstance(result, pa.Scalar) else result

    def _number(self, node: ast.expr, live: Mask, times: bool = False) -> Operand:
        none = np.zeros(self._rows)
        match node:
            case ast.Name(name):
                numbers: Numbers = self._numbers_of(name, times)
                is_known = numbers.present | (numbers.bounds.given if numbers.bounds else False)
                self._unreadable(name, live & ~is_known, lambda row: numbers.fault(name, row))
                return Operand(numbers.values, numbers.excess, numbers.bounds)
            case ast.UnaryOp(sign, operand):
                inner = self._number(operand, live)
                return inner.negated() if isinstance(sign, ast.USub) else inner
            case ast.BinOp(left, operation, right):
                return self._arithmetic(node, operation, self._number(left, live), self._number(right, live), live)
            case ast.Call(ast.Name("abs"), [argument]):
                return self._number(argument, live).absolute()
            case ast.Call(ast.Name("len"), [argument]):
                return Operand(self._lengths(argument), none)
        value, rest = _exact(_microseconds(node) if times else _constant(node))
        return Operand(none + value, none + rest)

    def _arithmetic(
        self, node: ast.expr, operation: ast.operator, left: Operand, right: Operand, live: Mask
    ) -> Operand:
        work = _ARITHMETIC[type(operation)]
        result, bounds = work(left.values, right.values), combined(operation, work, left, right)
        exact = live & ~bounds.given if bounds else live
        if isinstance(operation, ast.Div | ast.FloorDiv | ast.Mod):
            self._fault(exact & (right.values == 0), lambda _: f"`{spelled(node)}` divides by zero")
        self._fault(exact & ~np.isfinite(result), lambda _: f"`{spelled(node)}` is not a finite number")
        return Operand(result, np.zeros(self._rows), bounds)

    def _values_in(self, node: ast.expr) -> _Why:
        names = dict.fromkeys(each.id for each in ast.walk(node) if isinstance(each, ast.Name) and each in self._kinds)
        texts = self._texts_of  # with `self` in it, the result would make a cycle that holds the batch's columns
        return lambda row: ", ".join(f"{name} is {quoted(texts(name)[row].as_py())}" for name in names)

    def _showing_columns(self, node: ast.expr) -> _Why:
        condition, values = spelled(node), self._values_in(node)
        return lambda row: f"fails {condition}: {values(row)}".removesuffix(": ")

    def _showing_gap(self, node: ast.expr, *sides: tuple[ast.expr, Operand]) -> _Why:
        (subject, ours), (_, theirs) = sorted(sides, key=lambda side: isinstance(side[0], ast.Constant))
        start, of_bounds = f"fails {spelled(node)}: {spelled(subject)} is", self._showing_columns(node)

        def why(row: int) -> str:
            if any(side.bounds and side.bounds.given[row] for side in (ours, theirs)):
                return of_bounds(row)
            value = float(ours.values[row])
            gap = value - float(theirs.values[row])
            return f"{start} {value:.12g}" + (f", {abs(gap):.6g} {'over' if gap > 0 else 'under'}" if gap else "")

        return why


def _compares_texts(kinds: set[Kind], types: list[pa.DataType], test: ast.cmpop) -> bool:
    """Two columns are ordered as numbers, and are equal as text unless one of them holds numbers."""
    if kinds != {Kind.COLUMN}:
        return Kind.TEXT in kinds
    has_numbers = any(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in types)
    return isinstance(test, ast.Eq | ast.NotEq) and not has_numbers


def _constant(node: ast.expr) -> Any:
    return cast(ast.Constant, node).value


def _exact(number: float) -> tuple[float, float]:
    return float(number), float(number - int(float(number))) if isinstance(number, int) else 0.0


def _paired(values: Floats, excess: Floats) -> Any:
    pairs = values.astype(np.complex128)
    pairs.imag = excess
    return pairs


def _microseconds(node: ast.expr) -> int:
    try:
        time = datetime.fromisoformat(_constant(node) if isinstance(node, ast.Constant) else "")
    except ValueError:
        raise UsageError(
            f"an expression compares a time with {spelled(node)}; write it as '2015-05-17 10:05'"
        ) from None
    return int(pa.scalar(time if time.tzinfo else time.replace(tzinfo=UTC), pa.timestamp("us", "UTC")).value)
