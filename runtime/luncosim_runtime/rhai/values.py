"""Script values. Most are plain Python; these are the rest.

Arrays, maps and BLOBs are the only values that change in place. Each has one owner, so storing one copies it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, Final, Literal, NoReturn, TypeAlias

from msgspec import Struct, field

from luncosim_runtime.rhai.errors import RhaiError, arithmetic_error
from luncosim_runtime.rhai.limits import CHARACTERS_PER_OPERATION, ITEMS_PER_OPERATION, Meter
from luncosim_runtime.rhai.spans import Span, UndecidedError

Value: TypeAlias = Any
# One value in a list, so that a closure, or a function's `this`, can replace it. UNBOUND stands in for no `this`.
Box: TypeAlias = Any
Function: TypeAlias = Callable[..., Value]

INT_BITS = 64
INT_MIN = -(2**63)
INT_MAX = 2**63 - 1
CONTAINERS = frozenset({list, dict, bytearray})


class Char(Struct, frozen=True, order=True):
    text: str


class Range(Struct, frozen=True):
    start: int
    end: int
    inclusive: bool = False

    @property
    def stop(self) -> int:
        return self.end + self.inclusive


class Steps(Struct, frozen=True, eq=False):
    """What only a `for` loop can use: a stepped range, or the characters or bits of a value."""

    rhai_type: ClassVar[str] = "range"
    of: Literal["ints", "floats", "chars", "bits"]
    arguments: tuple[Value, ...]

    def items(self) -> Iterable[Value]:
        return _STEPS[self.of](*self.arguments)


def _floats(number: float, end: float, step: float) -> Iterator[float]:
    while number < end if step > 0 else number > end:
        yield number
        number += step


def _bits(number: int, chosen: slice) -> Iterator[bool]:
    return (bool(number >> bit & 1) for bit in range(INT_BITS)[chosen])


_STEPS: dict[str, Callable[..., Iterable[Value]]] = {
    "ints": range,
    "floats": _floats,
    "chars": lambda text: map(Char, text),
    "bits": _bits,
}


class Timestamp(Struct, frozen=True, order=True):
    seconds: float


class FnPtr(Struct, eq=False):
    """A function's name, with the script functions of that name by arity. A closure also holds what it captured."""

    name: str
    bodies: Mapping[int, Function] = field(default_factory=dict)
    curried: tuple[Value, ...] = ()
    captured: tuple[Box, ...] = ()

    @property
    def anonymous(self) -> bool:
        return self.name.startswith("anon$")


SIZED = CONTAINERS | {str, FnPtr, Span}


class Changed(Struct):
    """From a standard function that changes a value which Python cannot change in place, such as a string."""

    value: Value
    result: Value = None


class _Unbound:
    def _refuse(self, *_: object) -> NoReturn:
        raise RhaiError("`this` is not bound here; call the function as a method", kind="ErrorUnboundThis")

    __getitem__ = __setitem__ = _refuse


UNBOUND: Final[Any] = _Unbound()

_TYPE_NAMES: dict[type, str] = {
    type(None): "()",
    bool: "bool",
    int: "i64",
    float: "f64",
    str: "string",
    list: "array",
    dict: "map",
    bytearray: "blob",
    Char: "char",
    FnPtr: "Fn",
    Timestamp: "timestamp",
}


def type_name(value: Value) -> str:
    if type(value) is Range:
        return "range=" if value.inclusive else "range"
    return _TYPE_NAMES.get(type(value)) or str(getattr(value, "rhai_type", "opaque"))


def canonical_type(name: str) -> str:
    return {"int": "i64", "float": "f64"}.get(name, name)


def wrong_type(value: Value, needed: str) -> RhaiError:
    actual = type_name(value)
    return RhaiError(f"this is {actual}; {needed} is needed here", kind="ErrorMismatchDataType", actual=actual)


def no_function(name: str, args: tuple[Value, ...], remedy: str = "check the types of its arguments") -> RhaiError:
    function = f"{name} ({', '.join(map(type_name, args))})"
    return RhaiError(f"function not found: {function}; {remedy}", kind="ErrorFunctionNotFound", function=function)


def boolean(value: Value) -> bool:
    if type(value) is not bool:
        raise wrong_type(value, "true or false")
    return value


def checked(number: int) -> int:
    if INT_MIN <= number <= INT_MAX:
        return number
    raise arithmetic_error("integer overflow; keep the result within 64 bits, or use floats")


def wrapped(number: int) -> int:
    """The low 64 bits, as a signed integer."""
    return (number - INT_MIN) % (1 << INT_BITS) + INT_MIN


def text_of(value: str | Char) -> str:
    return value if isinstance(value, str) else value.text


def clone(value: Value, meter: Meter | None = None) -> Value:
    """A copy that shares nothing a script could change."""
    kind = type(value)
    if kind not in CONTAINERS:
        return value
    if meter is not None:
        meter.spend(1 + len(value) // ITEMS_PER_OPERATION)
    if kind is dict:
        return {key: clone(item, meter) if type(item) in CONTAINERS else item for key, item in value.items()}
    if kind is bytearray or CONTAINERS.isdisjoint(map(type, value)):
        return value.copy()
    return [clone(item, meter) for item in value]


def weigh(value: Value, meter: Meter) -> None:
    """Pay for visiting all of a value, item by item."""
    kind = type(value)
    if kind is str:
        meter.spend(len(value) * ITEMS_PER_OPERATION // CHARACTERS_PER_OPERATION)
    elif kind is FnPtr:
        if value.curried:
            weigh(list(value.curried), meter)
    elif kind is Span:  # a host function is about to be given it, and would take it for no number
        raise UndecidedError
    elif kind in CONTAINERS:
        meter.spend(1 + len(value))
        for item in (*value, *value.values()) if kind is dict else value:
            if type(item) in SIZED:
                weigh(item, meter)
