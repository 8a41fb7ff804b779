"""Modelica values: typed arrays of numbers, strings or records, in row-major order."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, Protocol

import numpy as np
from casadi import SX
from msgspec import Struct
from numpy.typing import NDArray

from luncosim_runtime.modelica.language.instances import Class, Enumeration
from luncosim_runtime.modelica.language.scalars import Scalar, choose

Positions = NDArray[np.int_]
Shape = tuple[int, ...]
Type = str | Enumeration | Class  # a predefined type's name, "function", or a record's or a component's class
Item = Any  # a Scalar, a str, a Text, a Record, a function, or an external object
MAX_ELEMENTS = 1_000_000
NUMBERS = ("Real", "Integer")


class MistakeError(Exception):
    """What is wrong and what to do. The expression or statement that it comes from gives it a place."""


class UnsupportedError(MistakeError):
    pass


def bounded_size(*shape: int) -> int:
    if prod(shape) > MAX_ELEMENTS:
        raise UnsupportedError(f"this array has over {MAX_ELEMENTS} elements", "make it smaller")
    return prod(shape)


class Text(Struct, frozen=True, eq=False):
    """A String that changes during a run. Only a message can show it."""

    parts: tuple[str | SX, ...]


def parts_of(text: str | Text) -> tuple[str | SX, ...]:
    return (text,) if isinstance(text, str) else text.parts


class Record(Protocol):
    def names(self) -> Iterable[str]: ...
    def field(self, name: str) -> "Tensor": ...


class Fields(dict[str, "Tensor"]):
    """A record that was computed."""

    def names(self) -> Iterable[str]:
        return self.keys()

    def field(self, name: str) -> "Tensor":
        if name not in self:
            raise MistakeError(f"this record has no field {name}", f"use one of {', '.join(self)}")
        return self[name]


class Tensor(Struct, frozen=True, eq=False, gc=False):
    type: Type
    shape: Shape
    items: Sequence[Item]

    @property
    def item(self) -> Item:
        if self.shape:
            raise MistakeError(f"a scalar is needed here, not {self}", "pick one element")
        return self.items[0]

    def __str__(self) -> str:
        return type_name(self.type) + (f"[{', '.join(map(str, self.shape))}]" if self.shape else "")

    @property
    def positions(self) -> Positions:
        """NumPy rearranges these, so that it never has to hold a CasADi object."""
        return np.arange(len(self.items)).reshape(self.shape)

    def take(self, positions: Positions) -> "Tensor":
        return Tensor(self.type, np.shape(positions), [self.items[at] for at in np.ravel(positions).tolist()])

    def repeated(self, outer: Shape) -> "Tensor":
        bounded_size(*outer, *self.shape)
        return Tensor(self.type, outer + self.shape, list(self.items) * prod(outer))

    def rows(self, depth: int = 1) -> list["Tensor"]:
        """Its parts along the first dimensions."""
        shape, size = self.shape[depth:], prod(self.shape[depth:])
        starts = range(prod(self.shape[:depth]))
        return [Tensor(self.type, shape, self.items[at * size : (at + 1) * size]) for at in starts]

    def map(self, function: Callable[[Item], Item], kind: Type | None = None) -> "Tensor":
        return Tensor(kind or self.type, self.shape, [function(item) for item in self.items])


def scalar(kind: Type, item: Item) -> Tensor:
    return Tensor(kind, (), [item])


def type_name(kind: Type) -> str:
    if isinstance(kind, Enumeration):
        return f"enumeration({', '.join(kind.literals[:3])}{', ...' * (len(kind.literals) > 3)})"
    return kind if isinstance(kind, str) else kind.definition.name


def accepts(wanted: Type, given: Type) -> bool:
    """Whether a variable of one type can take a value of the other."""
    if isinstance(wanted, Class) and isinstance(given, Class):
        return wanted is given or {*wanted.static.top.order} <= {*given.static.top.order}
    return wanted == given or (wanted, given) == ("Real", "Integer")


def common_type(values: Sequence[Tensor]) -> Type:
    kind = values[0].type
    for other in values[1:]:
        if accepts(other.type, kind) and not accepts(kind, other.type):
            kind = other.type
        elif not accepts(kind, other.type):
            raise MistakeError(f"{type_name(kind)} and {type_name(other.type)} are different types", "convert one")
    return kind


def check_shapes(first: Tensor, *others: Tensor) -> None:
    for other in others:
        if other.shape != first.shape:
            raise MistakeError(f"dimension mismatch between {first} and {other}", "give them one size")


def stack(parts: Sequence[Tensor], outer: Shape, kind_of_none: Type = "Real") -> Tensor:
    if not parts:
        return Tensor(kind_of_none, outer, [])
    check_shapes(*parts)
    bounded_size(*outer, *parts[0].shape)
    return Tensor(common_type(parts), outer + parts[0].shape, [item for part in parts for item in part.items])


def elementwise(kind: Type, function: Callable[..., Item], *operands: Tensor) -> Tensor:
    """A scalar goes with every element of the others."""
    arrays = [it for it in operands if it.shape]
    if not arrays:
        return Tensor(kind, (), [function(*(it.items[0] for it in operands))])
    check_shapes(*arrays)
    columns = (it.items if it.shape else [it.items[0]] * len(arrays[0].items) for it in operands)
    return Tensor(kind, arrays[0].shape, [function(*items) for items in zip(*columns, strict=True)])


def select(condition: Scalar, then: Tensor, otherwise: Tensor) -> Tensor:
    if then is otherwise:
        return then
    check_shapes(then, otherwise)
    kind = common_type([then, otherwise])

    def select_item(first: Item, second: Item) -> Item:
        if first is second:
            return first
        if isinstance(kind, Class):
            return Fields({it: select(condition, first.field(it), second.field(it)) for it in first.names()})
        if kind == "String":
            return first if first == second else Text((*parts_of(first), " or ", *parts_of(second)))
        return choose(condition, first, second)

    return elementwise(kind, select_item, then, otherwise)


def concatenate(parts: Sequence[Tensor], axis: int, rank: int = 0) -> Tensor:
    """With a `rank`, each part is first given at least that many dimensions."""
    rank = rank and max(rank, *(len(part.shape) for part in parts))
    shapes = [part.shape + (1,) * (rank - len(part.shape)) for part in parts]
    if not 0 <= axis < len(shapes[0]) or len({(len(it), it[:axis], it[axis + 1 :]) for it in shapes}) > 1:
        sizes = ", ".join(dict.fromkeys(map(str, parts)))
        raise MistakeError(f"dimension mismatch: {sizes} cannot be joined along dimension {axis + 1}", "match them")
    outer, whole = prod(shapes[0][:axis]), (*shapes[0][:axis], sum(it[axis] for it in shapes), *shapes[0][axis + 1 :])
    bounded_size(*whole)
    sizes_of = [prod(it[axis:]) for it in shapes]
    pairs = list(zip(parts, sizes_of, strict=True))
    items = [item for at in range(outer) for part, size in pairs for item in part.items[at * size : (at + 1) * size]]
    return Tensor(common_type([it for it in parts if it.items] or parts[:1]), whole, items)


def element_names(name: str, shape: Shape) -> list[str]:
    if not shape:
        return [name]
    return [f"{name}[{','.join(str(index + 1) for index in place)}]" for place in np.ndindex(shape)]
