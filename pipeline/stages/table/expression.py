"""An expression: Python's syntax, parsed and held to a short list of forms. It is never compiled or run."""

from __future__ import annotations

import ast
import re
import warnings
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

LONGEST, DEEPEST = 100_000, 100

_STRING_OR_QUOTED_NAME = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`([^`]+)`""")
_PLACEHOLDER = "_quoted_name_{}_"
_WORDS = {"true": True, "false": False, "null": None}
_ARITHMETIC = ast.Add | ast.Sub | ast.Mult | ast.Div | ast.FloorDiv | ast.Mod | ast.Pow


class Kind(Enum):
    NUMBER = "a number"
    TEXT = "text"
    TRUTH = "a condition"
    NOTHING = "None"
    COLUMN = "a column"
    """It is read as whatever its place calls for."""


_FUNCTIONS = {"abs": (Kind.NUMBER, Kind.NUMBER), "len": (Kind.TEXT, Kind.NUMBER), "lower": (Kind.TEXT, Kind.TEXT)}
_CONSTANTS = {int: Kind.NUMBER, float: Kind.NUMBER, str: Kind.TEXT, bool: Kind.TRUTH, type(None): Kind.NOTHING}


@dataclass(frozen=True)
class Expression:
    tree: ast.expr
    columns: tuple[str, ...]
    kinds: dict[ast.expr, Kind]

    def lone_column(self) -> bool:
        return isinstance(self.tree, ast.Name)


@lru_cache(maxsize=64)
def parse(text: str, is_condition: bool = True) -> Expression:
    """Raises `ValueError` with what is wrong."""
    if len(text) > LONGEST:
        raise ValueError(f"an expression may have at most {LONGEST:,} characters")
    quoted: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        quoted[name := _PLACEHOLDER.format(len(quoted))] = match[1]
        return f" {name} "

    checker = _Checker(quoted)
    tree = checker.named(_syntax_tree(_STRING_OR_QUOTED_NAME.sub(stand_in, text)), depth=0)
    if is_condition:
        checker.require(tree, Kind.TRUTH)
    elif checker.kind(tree) is Kind.NOTHING:
        raise ValueError("None is no value for a column")
    return Expression(tree, tuple(checker.columns), checker.kinds)


def split_at_commas(text: str) -> list[str]:
    """At those that are outside brackets and quotes."""
    parts, start, depth = [], 0, 0
    for place, letter in enumerate(_STRING_OR_QUOTED_NAME.sub(lambda match: "_" * len(match[0]), text)):
        depth += (letter in "([{") - (letter in ")]}")
        if letter == "," and not depth:
            parts.append(text[start:place])
            start = place + 1
    return [part.strip() for part in (*parts, text[start:]) if part.strip()]


def _syntax_tree(text: str) -> ast.expr:
    try:
        with warnings.catch_warnings(action="ignore"):  # about the backslashes of a SMILES
            return ast.parse(" ".join(text.splitlines()).strip(), mode="eval").body
    except SyntaxError as error:
        if re.search(r"(?<![=!<>])=(?!=)", bare := _STRING_OR_QUOTED_NAME.sub("", text)):
            raise ValueError("write == to compare") from None
        advice = (
            "write and, or, not" if re.search(r"&&|\|\||!(?!=)", bare) else "put an unusual column name in `backticks`"
        )
        raise ValueError(f"cannot read the expression ({error.msg.partition('. ')[0]}); {advice}") from None
    except (RecursionError, MemoryError):
        raise ValueError("the expression is nested too deeply") from None


def spelled(node: ast.expr) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 200 else f"{text[:200]}..."


def items_of(node: ast.expr) -> list[ast.expr] | None:
    return node.elts if isinstance(node, ast.List | ast.Tuple | ast.Set) else None


class _Checker:
    def __init__(self, quoted: dict[str, str]) -> None:
        self._quoted = quoted
        self.columns: dict[str, None] = {}
        self.kinds: dict[ast.expr, Kind] = {}

    def named(self, node: ast.expr, depth: int) -> ast.expr:
        """Put the quoted names back, and make constants of `true`, `false`, `null` and signed numbers."""
        if depth > DEEPEST:
            raise ValueError("the expression is nested too deeply")
        match node:
            case ast.Name(name):
                return ast.Constant(_WORDS[name]) if name in _WORDS else ast.Name(self._quoted.get(name, name))
            case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
                return ast.Constant(-number)
        for field, child in ast.iter_fields(node):
            if isinstance(child, ast.expr):
                setattr(node, field, self.named(child, depth + 1))
            elif isinstance(child, list):
                child[:] = [self.named(each, depth + 1) if isinstance(each, ast.expr) else each for each in child]
        return node

    def require(self, node: ast.expr, wanted: Kind) -> None:
        if (kind := self.kind(node)) not in (wanted, Kind.COLUMN):
            raise ValueError(f"`{spelled(node)}` is {kind.value}, where {wanted.value} is needed")

    def kind(self, node: ast.expr) -> Kind:
        if node not in self.kinds:
            self.kinds[node] = self._kind(node)
        return self.kinds[node]

    def _kind(self, node: ast.expr) -> Kind:
        match node:
            case ast.Name(name):
                self.columns[name] = None
                return Kind.COLUMN
            case ast.Constant(value) if type(value) in _CONSTANTS:
                _require_ordinary(value)
                return _CONSTANTS[type(value)]
            case ast.BoolOp(_, operands):
                return self._taking(Kind.TRUTH, *operands)
            case ast.UnaryOp(ast.Not(), operand):
                return self._taking(Kind.TRUTH, operand)
            case ast.UnaryOp(ast.USub() | ast.UAdd(), operand):
                return self._taking(Kind.NUMBER, operand)
            case ast.BinOp(left, operator, right) if isinstance(operator, _ARITHMETIC):
                return self._taking(Kind.NUMBER, left, right)
            case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
                self.require(argument, _FUNCTIONS[name][0])
                return _FUNCTIONS[name][1]
            case ast.Compare(first, tests, others):
                for left, test, right in zip([first, *others], tests, others, strict=False):
                    self._check_comparison(left, test, right)
                return Kind.TRUTH
        raise ValueError(
            f"`{spelled(node)}` is not allowed; an expression has columns, numbers, quoted text, comparisons, "
            f"arithmetic, and, or, not, in, and the functions {', '.join(_FUNCTIONS)}"
        )

    def _taking(self, kind: Kind, *operands: ast.expr) -> Kind:
        for operand in operands:
            self.require(operand, kind)
        return kind

    def _check_comparison(self, left: ast.expr, test: ast.cmpop, right: ast.expr) -> None:
        if isinstance(test, ast.In | ast.NotIn):
            self._check_membership(left, right)
        elif Kind.NOTHING in (self.kind(left), self.kind(right)):
            if self.kind(right) is not Kind.NOTHING or self.kind(left) is not Kind.COLUMN:
                raise ValueError("to test for an empty cell, write `column is None`")
            if not isinstance(test, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
                raise ValueError("nothing is more or less than None; write `column is None`")
        elif isinstance(test, ast.Is | ast.IsNot):
            raise ValueError("`is` goes only with None; write == to compare")
        elif self.kind(left) is not Kind.COLUMN:
            self.require(right, self.kind(left))

    def _check_membership(self, left: ast.expr, right: ast.expr) -> None:
        items = items_of(right)
        if items is None:
            if Kind.NUMBER in (self.kind(left), self.kind(right)):
                raise ValueError("`in` takes a list in square brackets, or text to look in")
            self._taking(Kind.TEXT, left, right)
            return
        if odd := next((item for item in items if not isinstance(item, ast.Constant)), None):
            raise ValueError(f"a list holds numbers or quoted text, and `{spelled(odd)}` is neither")
        kinds = set(map(self.kind, items))
        if kinds not in ({Kind.NUMBER}, {Kind.TEXT}):
            raise ValueError(f"`{spelled(right)}` must hold either numbers or quoted text")
        self.require(left, kinds.pop())


def _require_ordinary(value: object) -> None:
    if isinstance(value, int | float) and not abs(value) < 1e308:
        raise ValueError("a number in the expression is too large")
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise ValueError(f"{value!r} is not valid text")
