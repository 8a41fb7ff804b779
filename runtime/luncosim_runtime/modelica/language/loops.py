"""The values that the indices of a `for` take."""

from collections.abc import Iterator, Sequence
from math import floor, isfinite

from casadi import SX
from msgspec.structs import replace

from luncosim_runtime.modelica.language import references
from luncosim_runtime.modelica.language import syntax as s
from luncosim_runtime.modelica.language.context import Scope
from luncosim_runtime.modelica.language.instances import Class
from luncosim_runtime.modelica.language.tensors import (
    NUMBERS,
    MistakeError,
    Tensor,
    UnsupportedError,
    bounded_size,
    common_type,
    scalar,
)
from luncosim_runtime.modelica.language.variables import members_of_type, settled_item, shape_of

_ROUNDING = 1e-12


def range_of(node: s.Range, scope: Scope) -> Tensor:
    ends = [scope.value(node.first), scope.value(node.last)]
    kind = common_type([*ends, *([step] if (step := scope.value(node.step) if node.step else None) else [])])
    if kind == "String" or isinstance(kind, Class) or (step and kind not in NUMBERS):
        raise MistakeError(f"there is no range of {ends[0]}", "use numbers")
    first, last, stride = (settled_item(it.item, scope.context) for it in (*ends, step or scalar("Integer", 1)))
    if SX in map(type, (first, last, stride)):
        raise UnsupportedError("the length of this range can change", "compute its bounds from parameters")
    if not stride or not isfinite(steps := (last - first) / stride):
        raise MistakeError("this range has no end", "give it finite bounds, and a step that is not 0")
    size = bounded_size(max(0, floor(steps + _ROUNDING) + 1))
    return Tensor(kind, (size,), [first + stride * at for at in range(size)])


def values_of(index: s.Index, body: object, scope: Scope) -> list[Tensor]:
    values = _implicit(index.name, body, scope) if index.range is None else members_of_type(index.range, scope)
    if values is None and index.range:
        values = scope.value(index.range)
    if values is None or len(values.shape) != 1:
        raise MistakeError(f"{index.name} must run over a vector", "give it a range")
    if not values.items and isinstance(index.range, s.Range) and _counts_down(index.range):
        scope.note_dead("the loop over `{}` has no step of -1, and so makes no pass", index.range.at)
    return values.rows()


def _counts_down(node: s.Range) -> bool:
    """Any other range that is empty may be so by a parameter's value."""
    return node.step is None and isinstance(node.last, s.Constant) and node.last.value == 1


def _implicit(word: str, body: object, scope: Scope) -> Tensor | None:
    """The dimension that the index subscripts, which must be of one size wherever it does."""
    found: list[Tensor] = []
    for name in (it for it in s.descendants(body) if isinstance(it, s.Name)):
        for position, part in enumerate(name.parts):
            for axis, subscript in enumerate(part.subscripts):
                if isinstance(subscript, s.Name) and subscript.dotted == word and not subscript.parts[0].subscripts:
                    found.append(_dimension(name, position, axis, scope))
    if len({it.shape for it in found}) > 1:
        raise MistakeError(f"{word} subscripts dimensions of different sizes", "give it a range")
    return found[0] if found else None


def _dimension(name: s.Name, position: int, axis: int, scope: Scope) -> Tensor:
    bare = replace(name, parts=tuple(s.Part(it.name) for it in name.parts[: position + 1]))
    if position and scope.depth:
        shape = scope.value(bare).shape
        extents = shape[len(shape) - len(name.parts[position].subscripts) :]
    else:
        component = references.components(bare, scope)[0][0]
        extents = shape_of(component, scope)
        if axis < len(component.dimensions):
            expression, layer = component.dimensions[axis]
            if members := members_of_type(expression, replace(scope, layer=layer)):
                return members
    if axis >= len(extents):
        raise MistakeError(f"{name.at.text} has too many subscripts", "remove one")
    return Tensor("Integer", (extents[axis],), range(1, extents[axis] + 1))


def passes(indices: Sequence[s.Index], body: object, scope: Scope) -> Iterator[Scope]:
    """The first index changes slowest."""
    if not indices:
        yield scope
        return
    for value in values_of(indices[0], body, scope):
        yield from passes(indices[1:], body, replace(scope, indices={**scope.indices, indices[0].name: value}))
