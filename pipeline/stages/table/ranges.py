"""A filter's expression as ranges of descriptors, by which the kernel can foresee which records it drops."""

from __future__ import annotations

import ast
from math import inf, nextafter

from ...kernel.functions import NUMBERS
from ...kernel.operations import Column, Limits, Range
from .expression import Expression

_MIRRORED: dict[type, type[ast.cmpop]] = {
    ast.Lt: ast.Gt,
    ast.LtE: ast.GtE,
    ast.Gt: ast.Lt,
    ast.GtE: ast.LtE,
    ast.Eq: ast.Eq,
}


def limits_of(expression: Expression) -> list[Limits] | None:
    """None unless it is an `and` of comparisons of a descriptor with a number, or of an `or` of such."""
    limits = []
    for clause in _operands(expression.tree, ast.And):
        choices = [_ranges(choice) for choice in _operands(clause, ast.Or)]
        if not all(choices) or (len(choices) > 1 and any(len(ranges) > 1 for ranges in choices)):
            return None
        limits.append(Limits(tuple(each for ranges in choices for each in ranges), allowed=len(choices) - 1))
    return limits


def _operands(node: ast.expr, operator: type[ast.boolop]) -> list[ast.expr]:
    if isinstance(node, ast.BoolOp) and isinstance(node.op, operator):
        return [operand for value in node.values for operand in _operands(value, operator)]
    return [node]


def _ranges(node: ast.expr) -> list[Range]:
    """One for each link of a chain of comparisons, or none at all."""
    if not isinstance(node, ast.Compare):
        return []
    links = zip([node.left, *node.comparators], map(type, node.ops), node.comparators, strict=False)
    found = [_range(left, test, right) or _range(right, _MIRRORED.get(test), left) for left, test, right in links]
    return [each for each in found if each] if all(found) else []


def _range(left: ast.expr, test: type[ast.cmpop] | None, right: ast.expr) -> Range | None:
    match left, right:
        case ast.Name(name), ast.Constant(int() | float() as number) if test in _MIRRORED:
            column = Column.named(name)
            low = {ast.Gt: nextafter(number, inf), ast.GtE: number, ast.Eq: number}.get(test, -inf)
            high = {ast.Lt: nextafter(number, -inf), ast.LtE: number, ast.Eq: number}.get(test, inf)
            return Range(name, low, high) if column and column.name in NUMBERS else None
    return None
