"""Reading and replacing the elements that subscripts name."""

from collections.abc import Sequence
from itertools import product
from math import nan, prod
from operator import eq, gt, lt

from casadi import SX
from msgspec import Struct
from msgspec.structs import replace

from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.instances import Class, Enumeration
from luncosim_runtime.modelica.language.scalars import Scalar, add, any_of, both, compare, is_true
from luncosim_runtime.modelica.language.tensors import MistakeError, Shape, Tensor, bounded_size, scalar, select
from luncosim_runtime.modelica.language.variables import settled


class Places(Struct, frozen=True):
    """For each element of the result, the places that it may come from, each with its condition."""

    shape: Shape
    options: list[list[tuple[Scalar, int]]]


def places(shape: Shape, subscripts: Sequence[s.Expression], scope: Scope, at: s.Span) -> Places:
    if len(subscripts) > len(shape):
        raise MistakeError(f"{at.text} has {len(subscripts)} subscripts for {len(shape)} dimensions", "remove one")
    outer: Shape = ()
    axes = []
    for axis, extent in enumerate(shape):
        is_whole = axis >= len(subscripts) or isinstance(subscripts[axis], s.Colon)
        indices = (
            Tensor("Integer", (extent,), range(1, extent + 1))
            if is_whole
            else _indices(subscripts[axis], extent, scope)
        )
        stride = prod(shape[axis + 1 :])
        axes.append([_options(index, extent, stride, scope, at) for index in indices.items])
        outer += indices.shape
    bounded_size(*outer)
    if len(axes) == 1:
        return Places(outer, axes[0])
    return Places(outer, [[_joined(each) for each in product(*element)] for element in product(*axes)])


def _indices(subscript: s.Expression, extent: int, scope: Scope) -> Tensor:
    is_simple = isinstance(subscript, s.Constant) or (
        isinstance(subscript, s.Name) and not subscript.parts[-1].subscripts
    )
    value = (scope if is_simple else replace(scope, end=scalar("Integer", extent))).value(subscript)
    if value.type == "Boolean":
        value = value.map(lambda it: add(it, 1))
    elif (value.type != "Integer" and not isinstance(value.type, Enumeration)) or len(value.shape) > 1:
        raise MistakeError(f"a subscript cannot be {value}", "use an Integer, or a vector of them")
    return settled(value, scope.context) or value


def _options(index: Scalar, extent: int, stride: int, scope: Scope, at: s.Span) -> list[tuple[Scalar, int]]:
    if type(index) is not SX and 1 <= index <= extent:
        return [(1, (int(index) - 1) * stride)]
    if type(index) is not SX and is_true(scope.guard):
        raise MistakeError(f"a subscript of {at.text} is {index:g}, out of range", f"keep it from 1 to {extent}")
    outside = any_of([compare(lt, index, 1), compare(gt, index, extent), index != index if type(index) is float else 0])
    scope.check(outside, [f"a subscript of {at.text} is out of range"], at)
    return [(compare(eq, index, it + 1), it * stride) for it in range(extent)] if type(index) is SX else []


def _joined(options: Sequence[tuple[Scalar, int]]) -> tuple[Scalar, int]:
    condition, offset = 1, 0
    for holds, part in options:
        condition, offset = both(condition, holds), offset + part
    return condition, offset


def read(base: Tensor, where: Places) -> Tensor:
    items = []
    for options in where.options:
        if not options and (isinstance(base.type, Class) or base.type == "String") and not base.items:
            raise MistakeError("a subscript is out of range", "correct it")
        # With no option, a check has already made the run fault wherever this is evaluated.
        item = base.items[options[0][1]] if options else base.items[0] if base.items else nan
        for condition, offset in options[1:]:
            item = select(condition, scalar(base.type, base.items[offset]), scalar(base.type, item)).item
        items.append(item)
    return Tensor(base.type, where.shape, items)


def written(base: Tensor, where: Places, value: Tensor) -> Tensor:
    items = list(base.items)
    for options, new in zip(where.options, value.items, strict=True):
        for condition, offset in options:
            old = scalar(base.type, items[offset])
            items[offset] = new if is_true(condition) else select(condition, scalar(base.type, new), old).item
    return Tensor(base.type, base.shape, items)
