"""Modelica's arithmetic and logic on arrays of the predefined types."""

import operator
from collections.abc import Callable
from functools import partial, reduce

from casadi import SX

from luncosim_runtime.modelica.language import scalars
from luncosim_runtime.modelica.language.scalars import Scalar
from luncosim_runtime.modelica.language.tensors import (
    NUMBERS,
    Item,
    MistakeError,
    Tensor,
    Text,
    Type,
    UnsupportedError,
    bounded_size,
    check_shapes,
    common_type,
    elementwise,
    parts_of,
)

RELATIONS: dict[str, Callable[[Scalar, Scalar], Scalar]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "<>": operator.ne,
}
_ARITHMETIC = {"+": scalars.add, "-": scalars.subtract, "*": scalars.multiply, "/": scalars.divide, "^": scalars.power}
_LOGIC = {"and": scalars.both, "or": scalars.either}


def unary(sign: str, operand: Tensor) -> Tensor:
    if operand.type not in (("Boolean",) if sign == "not" else NUMBERS):
        raise MistakeError(f"`{sign}` does not apply to {operand}", "correct the operand")
    return operand if sign == "+" else operand.map(scalars.negate if sign == "not" else operator.neg)


def binary(sign: str, left: Tensor, right: Tensor) -> Tensor:
    bare = sign.removeprefix(".")
    if bare in _ARITHMETIC and left.type in NUMBERS and right.type in NUMBERS:
        kind = "Integer" if left.type == right.type == "Integer" and bare in "+-*" else "Real"
        if not (left.shape or right.shape):
            return Tensor(kind, (), [_ARITHMETIC[bare](left.items[0], right.items[0])])
        if sign == "*" and left.shape and right.shape:
            return product(kind, left, right)
        if sign == "^":
            return _matrix_power(left, right)
        if sign in ("+", "-") or (sign == "/" and right.shape):
            check_shapes(left, right)
            if sign == "/":
                raise MistakeError("`/` cannot divide by an array", "use `./`")
        return elementwise(kind, _ARITHMETIC[bare], left, right)
    if sign in _LOGIC and left.type == right.type == "Boolean":
        check_shapes(left, right)
        return elementwise("Boolean", _LOGIC[sign], left, right)
    if bare == "+" and left.type == right.type == "String":
        check_shapes(left, *[right] * (sign == "+"))
        return elementwise("String", _joined, left, right)
    raise MistakeError(f"`{sign}` does not apply to {left} and {right}", "convert one of them")


def compared(sign: str, left: Tensor, right: Tensor) -> Scalar:
    if common_type([left, right]) == "Clock":
        raise MistakeError("clocks cannot be compared", "compare their `interval`s")
    if isinstance(left.item, Text) or isinstance(right.item, Text):
        raise UnsupportedError("this String changes during a run", "compare numbers")
    return scalars.compare(RELATIONS[sign], left.item, right.item)


def _joined(left: str | Text, right: str | Text) -> str | Text:
    return left + right if isinstance(left, str) and isinstance(right, str) else Text(parts_of(left) + parts_of(right))


def product(
    kind: Type,
    left: Tensor,
    right: Tensor,
    multiply: Callable[[Item, Item], Item] = scalars.multiply,
    total: Callable[[list[Item]], Item] = scalars.total,
) -> Tensor:
    """Of vectors and matrices."""
    if len(left.shape) > 2 or len(right.shape) > 2 or left.shape[-1] != right.shape[0]:
        raise MistakeError(f"dimension mismatch: {left} cannot multiply {right}", "match their sizes, or use `.*`")
    inner, shape = right.shape[0], left.shape[:-1] + right.shape[1:]
    height, width = (*left.shape[:-1], 1)[0], (*right.shape[1:], 1)[0]
    bounded_size(height, width)
    items = [
        total([multiply(left.items[row * inner + at], right.items[at * width + column]) for at in range(inner)])
        for row in range(height)
        for column in range(width)
    ]
    return Tensor(kind, shape, items)


def diagonal(vector: Tensor) -> Tensor:
    size = len(vector.items)
    items = [0] * bounded_size(size, size)
    items[:: size + 1] = vector.items
    return Tensor(vector.type, (size, size), items)


def _matrix_power(matrix: Tensor, exponent: Tensor) -> Tensor:
    is_square = len(matrix.shape) == 2 and matrix.shape[0] == matrix.shape[1]
    if not is_square or exponent.type != "Integer" or type(exponent.item) is SX or exponent.item < 0:
        raise MistakeError("`^` takes a square matrix only to a constant whole power of 0 or more", "use `.^`")
    unit = diagonal(Tensor(matrix.type, matrix.shape[:1], [1] * matrix.shape[0]))
    return reduce(partial(product, matrix.type), [matrix] * bounded_size(int(exponent.item)), unit)
