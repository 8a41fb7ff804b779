"""The table of standard functions, overloaded by the types of their arguments.

A standard function borrows its arguments and returns a fresh value. One that `changes` its first argument does so
in place, or returns `Changed`.
"""

from collections.abc import Callable
from functools import partial
from typing import Protocol, TypeVar

from msgspec import Struct

from luncosim_runtime.rhai.limits import CHARACTERS_PER_OPERATION, ITEMS_PER_OPERATION, Meter
from luncosim_runtime.rhai.spans import Span
from luncosim_runtime.rhai.values import (
    CONTAINERS,
    Box,
    Changed,
    Char,
    FnPtr,
    Function,
    Range,
    Timestamp,
    Value,
    no_function,
)

F = TypeVar("F", bound=Function)

_KINDS: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (float,),
    "number": (int, float),
    "span": (Span,),
    "bool": (bool,),
    "string": (str,),
    "char": (Char,),
    "text": (str, Char),
    "array": (list,),
    "blob": (bytearray,),
    "sequence": (list, bytearray),
    "map": (dict,),
    "range": (Range,),
    "fn": (FnPtr,),
    "callback": (FnPtr, str),
    "timestamp": (Timestamp,),
    "any": (),
}


class Context(Protocol):
    """The running script, for the functions that need it."""

    meter: Meter

    def output(self, text: str) -> None: ...
    def pointer(self, name: str) -> FnPtr: ...
    def arities(self, pointer: FnPtr) -> set[int]: ...
    def call_pointer(self, pointer: FnPtr, this: Box, *args: Value) -> Value: ...
    def defines(self, name: str, arity: int, this_type: str = "") -> bool: ...
    def metadata(self) -> list[dict[str, Value]]: ...


class _Overload(Struct, frozen=True):
    kinds: tuple[tuple[type, ...], ...]
    function: Function
    takes_context: bool
    quick: bool


OVERLOADS: dict[tuple[str, int], list[_Overload]] = {}
CHANGING: set[tuple[str, int]] = set()
PROPERTIES: set[str] = set()


def standard(
    names: str, *signatures: str, changes: bool = False, getter: bool = False, quick: bool = False
) -> Callable[[F], F]:
    """Register a function under each name and signature. The first overload that fits is the one called.

    A signature lists kinds, after `context` if the function needs it. A `getter` also reads as a property. A `quick`
    function takes the same time whatever the size of its arguments, or else pays the meter itself.
    """

    def register(function: F) -> F:
        for signature in signatures:
            kinds = tuple(_KINDS[word] for word in signature.split() if word != "context")
            overload = _Overload(kinds, function, signature.startswith("context"), quick)
            for name in names.split():
                OVERLOADS.setdefault((name, len(kinds)), []).append(overload)
                if changes:
                    CHANGING.add((name, len(kinds)))
                if getter:
                    PROPERTIES.add(name)
        return function

    return register


def dispatcher(name: str, arity: int, context: Context) -> Function:
    """The standard function of this name and arity, for arguments of any type."""
    chosen: dict[object, Function] = {}

    def choose(key: object, *args: Value) -> Function:
        for overload in OVERLOADS[name, arity]:
            if all(not kinds or type(arg) in kinds for arg, kinds in zip(args, overload.kinds, strict=True)):
                function = partial(overload.function, context) if overload.takes_context else overload.function
                chosen[key] = function if overload.quick else partial(_sized, context.meter, function)
                return chosen[key]
        raise no_function(name, args)

    def unary(arg: Value) -> Value:
        return (chosen.get(type(arg)) or choose(type(arg), arg))(arg)

    def general(*args: Value) -> Value:
        key = tuple(map(type, args))
        return (chosen.get(key) or choose(key, *args))(*args)

    return unary if arity == 1 else general


def _sized(meter: Meter, function: Function, *args: Value) -> Value:
    """Call a function whose work grows with its arguments or its result. It pays first, as it may fail half-way."""
    for arg in args:
        _pay_for(arg, meter)
    result = function(*args)
    made = result.value if type(result) is Changed else result
    if type(made) is str:
        meter.text(made)
    elif type(made) in (list, bytearray):
        meter.allow_items(len(made))
    _pay_for(made, meter)
    return result


def _pay_for(value: Value, meter: Meter) -> None:
    if type(value) is str:
        meter.spend(len(value) * 2 // CHARACTERS_PER_OPERATION)
    elif type(value) in CONTAINERS:
        meter.spend(len(value) // (1 if type(value) is dict else ITEMS_PER_OPERATION))
