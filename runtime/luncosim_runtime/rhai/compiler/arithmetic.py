"""Binary operators: the likely types in line, behind type tests, and a call for everything else."""

import ast
from types import NoneType

from luncosim_runtime.rhai.compiler.emitter import Test
from luncosim_runtime.rhai.compiler.frame import FunctionFrame, Kind, Operand
from luncosim_runtime.rhai.values import Range

# CPython compares integers fastest below this size. Larger results take the call, which checks the real 64-bit bounds.
_SMALL = 2**30 - 1
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_Options = list[tuple[Test, ast.expr]]


def operate(frame: FunctionFrame, symbol: str, left: Operand, right: Operand, *, strict: bool = False) -> Operand:
    """Both operands are held. `+=` may change the left one in place. A `strict` comparison refuses unlike types."""
    plain = "+" if symbol == "+=" else symbol
    if plain in _COMPARISONS:
        options = _comparison(frame, plain, left, right, strict)
        symbol = f"strict {symbol}" if strict else symbol
    else:
        options = _integers(frame, plain, left, right) + _floats(frame, plain, left, right)
    general = frame.call(f"operator {symbol}", "meter", left.expr, right.expr)
    return Operand(frame.choose(options, general), _result_kind(plain, left.kind, right.kind))


def _both(frame: FunctionFrame, left: Operand, right: Operand, first: type, second: type | None = None) -> Test:
    return frame.every(frame.has_kind(left, first), frame.has_kind(right, second or first))


def _comparison(frame: FunctionFrame, symbol: str, left: Operand, right: Operand, strict: bool) -> _Options:
    direct = frame.compare(left.expr, symbol, right.expr)
    kinds = (left.kind, right.kind)
    if symbol in ("==", "!=") and (
        NoneType in kinds or bool in kinds or _is_literal_text(left) or _is_literal_text(right)
    ):
        if str in kinds:
            return [(_both(frame, left, right, str), direct)]
        if strict and NoneType not in kinds:
            return [(_both(frame, left, right, bool), direct)]
        if None in kinds:
            return [(True, frame.compare(left.expr, "is" if symbol == "==" else "is not", right.expr))]
    return [(_both(frame, left, right, int), direct)]


def _is_literal_text(operand: Operand) -> bool:
    return isinstance(operand.expr, ast.Constant) and isinstance(operand.expr.value, str)


def _sign(operand: Operand) -> int | None:
    number = operand.expr.value if isinstance(operand.expr, ast.Constant) else None
    return (number > 0) - (number < 0) if isinstance(number, int | float) else None


def _integers(frame: FunctionFrame, symbol: str, left: Operand, right: Operand) -> _Options:
    both, sign, zero = _both(frame, left, right, int), _sign(right), frame.constant(0)
    if both is False:
        return []
    if symbol in ("&", "|", "^"):
        return [(both, frame.binary(left.expr, symbol, right.expr))]
    if symbol in ("/", "%"):
        # Python rounds down and Rhai towards zero, which is the same only without signs.
        positive = frame.compare(right.expr, ">", zero) if sign is None else sign > 0
        test = frame.every(both, frame.compare(left.expr, ">=", zero), positive)
        return [(test, frame.binary(left.expr, "//" if symbol == "/" else symbol, right.expr))]
    if symbol not in ("+", "-", "*"):
        return []
    slot = frame.temporary()
    result = ast.NamedExpr(frame.target(slot), frame.binary(left.expr, symbol, right.expr), **frame.line)
    above, below = frame.constant(-_SMALL), frame.constant(_SMALL)
    if sign is None or symbol == "*":
        bounds = [frame.compare(result, ">", above), frame.compare(slot, "<", below)]
    elif (sign > 0) == (symbol == "+"):
        bounds = [frame.compare(result, "<", below)]
    else:
        bounds = [frame.compare(result, ">", above)]
    return [(frame.every(both, *bounds), frame.load(slot))]


def _floats(frame: FunctionFrame, symbol: str, left: Operand, right: Operand) -> _Options:
    if symbol not in ("+", "-", "*", "/"):
        return []
    test = _both(frame, left, right, int if left.kind is int else float, int if right.kind is int else float)
    if left.kind is int is right.kind:
        return []
    sign = _sign(right)
    defined = symbol != "/" or (right.expr if sign is None else sign != 0)
    return [(frame.every(test, defined), frame.binary(left.expr, symbol, right.expr))]


def _result_kind(symbol: str, left: Kind, right: Kind) -> Kind:
    """The kind of the result, if the operator gives one at all."""
    if symbol in _COMPARISONS:
        return bool
    if symbol in ("..", "..="):
        return Range
    if left is int is right or symbol in ("<<", ">>"):
        return int
    if symbol in ("&", "|", "^"):
        return left or right
    if symbol in ("*", "/", "%", "**"):
        return float if float in (left, right) else None
    if left in (int, float) and right in (int, float):
        return float
    return left if left is str or (symbol == "-" and left is float) or (left is list is right) else None
