"""Notices a float NaN that goes into `<`, `>`, `max` or `min`, which would turn it into a plausible answer.

Short of an overflow, Python raises where finite numbers would give a NaN. So only a program that can otherwise come by
`inf` or `nan` pays for this.
"""

import ast
import sys
from collections.abc import Iterable, Iterator
from math import isinf
from typing import Any

from luncosim_core.diagnostics import Location

COMPARED = "__compared__"  # a built-in of the program's
_SOURCES = frozenset({"inf", "nan", "loads", "load", "unpack"})
_ORDERS = ast.Lt, ast.LtE, ast.Gt, ast.GtE


def may_have_nan(tree: ast.Module) -> bool:
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(attr=name) | ast.alias(name) if name in _SOURCES:
                return True
            case ast.Call(ast.Name("float")) | ast.Call(args=[ast.Name("float"), *_]):
                return True
            case ast.Constant(float(number)) if isinf(number):
                return True
    return False


def watch_comparisons(tree: ast.Module) -> ast.Module:
    """In place. A value that the module tests for NaN is left alone."""
    nodes, tested = list(ast.walk(tree)), set[str]()
    for node in nodes:
        match node:
            case ast.Call(ast.Name("isnan" | "isfinite") | ast.Attribute(attr="isnan" | "isfinite"), [value]):
                tested.add(ast.dump(value))
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]) if ast.dump(left) == ast.dump(right):
                tested.add(ast.dump(left))

    def watched(value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Constant | ast.Starred) or ast.dump(value) in tested:
            return value
        return ast.copy_location(ast.Call(ast.Name(COMPARED, ast.Load()), [value], []), value)

    for node in nodes:
        match node:
            case ast.Compare(left, orders, others) if all(isinstance(it, _ORDERS) for it in orders):
                node.left, node.comparators = watched(left), list(map(watched, others))
            case ast.Call(ast.Name("max" | "min"), [_, _, *_] as values, []):
                node.args = list(map(watched, values))
            case ast.Call(ast.Name("max" | "min"), [value], []) if not isinstance(value, ast.Starred):
                each = ast.Call(ast.Name(COMPARED, ast.Load()), [value, ast.Constant(value=True)], [])
                node.args = [ast.copy_location(each, value)]
    return ast.fix_missing_locations(tree)


class Comparisons:
    def __init__(self) -> None:
        self.places: list[Location] = []  # where a NaN was compared

    def compared(self, value: Any, is_many: bool = False) -> Any:
        if is_many and isinstance(value, Iterable):
            value = list(value) if isinstance(value, Iterator) else value
            if not any(type(it) is float and it != it for it in value):
                return value
        elif type(value) is not float or value == value:
            return value
        frame = sys._getframe(1)
        self.places[:1] = self.places[:1] or [Location(frame.f_code.co_filename, frame.f_lineno)]
        return value
