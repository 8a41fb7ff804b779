"""The built-in functions that need only the values of their arguments."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from math import inf
from operator import gt
from typing import Any

import casadi as ca
import numpy as np
from casadi import SX
from msgspec import Struct

from luncosim_runtime.modelica.language import scalars, switches
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.instances import Class, Enumeration
from luncosim_runtime.modelica.language.operators import diagonal, product
from luncosim_runtime.modelica.language.scalars import Scalar, compare, lifted
from luncosim_runtime.modelica.language.tensors import (
    NUMBERS,
    MistakeError,
    Tensor,
    Text,
    UnsupportedError,
    bounded_size,
    common_type,
    concatenate,
    elementwise,
    scalar,
    stack,
)
from luncosim_runtime.modelica.language.variables import settled, whole_number


class Site(Struct, frozen=True):
    """Where a function is called."""

    name: str
    scope: Scope
    at: s.Span

    def need(self, holds: object, what: str) -> None:
        if not holds:
            raise MistakeError(f"{self.name} takes {what}", "correct its arguments")

    def numbers(self, *values: Tensor) -> str:
        self.need(all(it.type in NUMBERS for it in values), "numbers")
        return "Integer" if all(it.type == "Integer" for it in values) else "Real"

    def size(self, value: Tensor) -> int:
        found = whole_number(value, self.scope.context, f"a size in {self.name}")
        self.need(found >= 0, "sizes of 0 or more")
        return found

    def constants(self, *values: Tensor) -> list[Any]:
        """Scalars as they are, and arrays for NumPy."""
        found = [settled(it, self.scope.context) for it in values]
        if any(it is None or any(isinstance(item, Text) for item in it.items) for it in found):
            raise UnsupportedError(f"the arguments of {self.name} can change", "compute them from parameters")
        return [np.reshape(it.items, it.shape) if it.shape else it.item for it in found if it]

    @property
    def owner(self) -> s.Span:
        """Where the user's own files lead here."""
        at, instance = self.scope.caller or self.at, self.scope.layer.instance
        while at.source.is_standard and instance.component:
            at, instance = instance.component.at, instance.component.owner
        return at


_ELEMENTARY = {
    **{it: it for it in ("sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "log", "log10")},
    **{it: f"arc{it[1:]}" for it in ("asin", "acos", "atan", "atan2")},
}
_OF_SCALARS = {name: lifted(getattr(np, plain), getattr(ca, name)) for name, plain in _ELEMENTARY.items()}
_abs, _sign = lifted(abs, ca.fabs), lifted(np.sign, ca.sign)
# Where each function is undefined. A NaN would not always show: `min`, `max` and relations swallow one.
_UNDEFINED: dict[str, Callable[[Scalar], Scalar]] = {
    "sqrt": lambda value: compare(operator.lt, value, 0),
    **dict.fromkeys(("log", "log10"), lambda value: value < 0 if type(value) is SX else value <= 0),
    **dict.fromkeys(("asin", "acos"), lambda value: compare(operator.gt, _abs(value), 1)),
}


def _elementary(site: Site, x: Tensor) -> Tensor:
    site.numbers(x)
    for value in x.items if site.name in _UNDEFINED else ():
        message = f"{site.name}(", value, ") is undefined; limit its argument with `max` or `min`"
        site.scope.check(_UNDEFINED[site.name](value), message, site.at)
    return x.map(_OF_SCALARS[site.name], "Real")


def _atan2(site: Site, y: Tensor, x: Tensor) -> Tensor:
    site.numbers(y, x)
    return elementwise("Real", _OF_SCALARS["atan2"], y, x)


def _truncate(floor: Callable[[Scalar], Scalar], value: Scalar) -> Scalar:
    whole = floor(value)
    return scalars.choose(compare(operator.lt, whole, 0), -floor(-value), whole)


def _rounding(site: Site, x: Tensor) -> Tensor:
    site.numbers(x)
    floor = partial(switches.floor, site.scope, site.at)
    return x.map(
        (lambda it: -floor(-it)) if site.name == "ceil" else floor, "Integer" if site.name == "integer" else "Real"
    )


def _division(site: Site, x: Tensor, y: Tensor) -> Tensor:
    floor = partial(switches.floor, site.scope, site.at)

    def divided(left: Scalar, right: Scalar) -> Scalar:
        site.scope.check(scalars.is_false(right), [f"{site.name} divides by zero"], site.at)
        if site.numbers(x, y) == "Integer":
            message = ["this Integer is ", left, ", and only those up to 2^53 are exact; use smaller factors"]
            site.scope.check(scalars.compare(gt, scalars.larger(left, -left), 2**53), message, site.at)
        ratio = scalars.divide(left, right)
        whole = floor(ratio) if site.name == "mod" else _truncate(floor, ratio)
        return whole if site.name == "div" else scalars.subtract(left, scalars.multiply(whole, right))

    return elementwise(site.numbers(x, y), divided, x, y)


def _extreme(site: Site, x: Tensor, *others: Tensor) -> Tensor:
    """LunCoSim's models give it more than the two scalars that the language allows."""
    kind, pick = common_type([x, *others]), scalars.smaller if site.name == "min" else scalars.larger
    site.need(kind != "String" and not isinstance(kind, Class), "numbers")
    if others:
        return elementwise(kind, lambda *items: reduce(pick, items), x, *others)
    site.need(x.shape, "two scalars or one array")
    lowest, highest = (
        (0, 1) if kind == "Boolean" else (1, len(kind.literals)) if isinstance(kind, Enumeration) else (-inf, inf)
    )
    return scalar(kind, reduce(pick, x.items) if x.items else highest if site.name == "min" else lowest)


def _folded(site: Site, array: Tensor) -> Tensor:
    site.need(array.shape, "an array")
    join, empty = (scalars.add, 0) if site.name == "sum" else (scalars.multiply, 1)
    return scalar(site.numbers(array), reduce(join, array.items, empty))


def _fill(site: Site, value: Tensor, first: Tensor, *sizes: Tensor) -> Tensor:
    return value.repeated(tuple(map(site.size, (first, *sizes))))


def _linspace(site: Site, first: Tensor, last: Tensor, count: Tensor) -> Tensor:
    site.numbers(first, last)
    site.need((size := bounded_size(site.size(count))) >= 2, "at least 2 points")
    span = scalars.subtract(last.item, first.item)
    return Tensor(
        "Real", (size,), [scalars.add(first.item, scalars.multiply(span, at / (size - 1))) for at in range(size)]
    )


def _skew(site: Site, vector: Tensor) -> Tensor:
    site.need(vector.shape == (3,), "vectors of 3")
    x, y, z = vector.items
    return Tensor(site.numbers(vector), (3, 3), [0, -z, y, z, 0, -x, -y, x, 0])


def _reshaped(site: Site, array: Tensor) -> Tensor:
    """`scalar`, `vector` and `matrix`, which drop or add dimensions of size 1."""
    shape = {"scalar": (), "vector": (len(array.items),), "matrix": (*array.shape, 1, 1)[:2]}[site.name]
    is_flat = sum(it > 1 for it in array.shape) <= 1
    site.need(np.prod(shape) == len(array.items) and (is_flat or site.name == "matrix"), "an array that is already one")
    return Tensor(array.type, shape, array.items)


def _transpose(site: Site, array: Tensor) -> Tensor:
    site.need(len(array.shape) >= 2, "a matrix")
    return array.take(array.positions.swapaxes(0, 1))


def _symmetric(site: Site, matrix: Tensor) -> Tensor:
    site.need(len(matrix.shape) == 2 and matrix.shape[0] == matrix.shape[1], "a square matrix")
    return matrix.take(np.triu(matrix.positions) + np.triu(matrix.positions, 1).T)


def _diagonal(site: Site, vector: Tensor) -> Tensor:
    site.need(len(vector.shape) == 1 and site.numbers(vector), "a vector")
    return diagonal(vector)


def _outer_product(site: Site, a: Tensor, b: Tensor) -> Tensor:
    site.need(len(a.shape) == len(b.shape) == 1, "two vectors")
    return product(site.numbers(a, b), Tensor(a.type, (*a.shape, 1), a.items), Tensor(b.type, (1, *b.shape), b.items))


def _semi_linear(site: Site, x: Tensor, above: Tensor, below: Tensor) -> Tensor:
    def line(value: Scalar, first: Scalar, second: Scalar) -> Scalar:
        result = scalars.multiply(value, scalars.choose(compare(operator.ge, value, 0), first, second))
        if type(result) is SX and not result.is_symbolic():
            site.scope.context.semilinears.append([result, *map(scalars.symbolic, (value, first, second))])
        return result

    site.numbers(x, above, below)
    return elementwise("Real", line, x, above, below)


def _ordinal(site: Site, e: Tensor) -> Tensor:
    site.need(isinstance(e.type, Enumeration), "an enumeration's value; to round a number, write `integer`")
    return Tensor("Integer", e.shape, e.items)


def _string(site: Site, value: Tensor, *ordered: Tensor, **named: Tensor) -> Tensor:
    order = ["significantDigits"] * (value.type == "Real") + ["minimumLength", "leftJustified"]
    given = dict(zip(order, ordered, strict=False)) | named
    site.need(given.keys() <= {*order, "format"} and not isinstance(value.type, Class), "a number and its format")
    options: dict[str, Any] = {name: (settled(it, site.scope.context) or it).item for name, it in given.items()}

    def spelt(item: Any) -> str | Text:
        if type(item) is SX or isinstance(item, Text):
            return item if isinstance(item, Text) else Text((item,))
        if isinstance(value.type, Enumeration):
            text = value.type.literals[int(item) - 1]
        elif value.type in NUMBERS:
            own = "d" if value.type == "Integer" else f".{int(options.get('significantDigits', 6))}g"
            text = f"%{options.get('format', own)}" % item
        else:
            text = item if value.type == "String" else str(bool(item)).lower()
        return (text.ljust if options.get("leftJustified", 1) else text.rjust)(int(options.get("minimumLength", 0)))

    return value.map(spelt, "String")


BUILTINS: dict[str, Callable[..., Tensor]] = {
    **dict.fromkeys(_OF_SCALARS, _elementary),
    "atan2": _atan2,
    "abs": lambda site, v: v.map(_abs, site.numbers(v)),
    "sign": lambda site, v: v.map(_sign, site.numbers(v) and "Integer"),
    **dict.fromkeys(("floor", "ceil", "integer"), _rounding),
    **dict.fromkeys(("div", "mod", "rem"), _division),
    **dict.fromkeys(("min", "max"), _extreme),
    **dict.fromkeys(("sum", "product"), _folded),
    **dict.fromkeys(("scalar", "vector", "matrix"), _reshaped),
    "array": lambda site, *items: stack(items, (len(items),)),
    "fill": _fill,
    "zeros": lambda site, *sizes: _fill(site, scalar("Integer", 0), *sizes),
    "ones": lambda site, *sizes: _fill(site, scalar("Integer", 1), *sizes),
    "identity": lambda site, n: diagonal(_fill(site, scalar("Integer", 1), n)),
    "linspace": _linspace,
    "cat": lambda site, axis, first, *rest: concatenate([first, *rest], site.size(axis) - 1),
    "transpose": _transpose,
    "symmetric": _symmetric,
    "diagonal": _diagonal,
    "outerProduct": _outer_product,
    "skew": _skew,
    "cross": lambda site, x, y: product(site.numbers(x, y), _skew(site, x), y),
    "ndims": lambda site, array: scalar("Integer", len(array.shape)),
    "homotopy": lambda site, actual, simplified: Tensor(site.numbers(actual, simplified), actual.shape, actual.items),
    "semiLinear": _semi_linear,
    "pure": lambda site, value: value,
    "Integer": _ordinal,
    "String": _string,
}
