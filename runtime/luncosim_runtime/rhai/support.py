"""What compiled code calls that needs no script: constants, loops, `switch`, `try` and templates."""

from collections.abc import Iterable
from functools import partial
from traceback import walk_tb
from typing import NoReturn

from luncosim_runtime.rhai.display import shown, to_debug
from luncosim_runtime.rhai.errors import RhaiError, ThrownError, located
from luncosim_runtime.rhai.indexing import get_item
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.rhai.operators import BINARY, NUMBERS, affirm, negate, switch_key
from luncosim_runtime.rhai.values import (
    CONTAINERS,
    UNBOUND,
    Box,
    Changed,
    Char,
    FnPtr,
    Function,
    Range,
    Steps,
    Value,
    boolean,
    clone,
    type_name,
    weigh,
)

_CATCH_OPERATIONS = 20


class Constant(list[Value]):
    """A box that refuses a new value."""

    SAVED = ("name", "_content")
    SAVED_WHOLE = True

    def __init__(self, name: str, value: Value) -> None:
        super().__init__([value])
        self.name = name

    @property
    def _content(self) -> Value:
        return self[0]

    @_content.setter
    def _content(self, value: Value) -> None:
        self.append(value)

    def refuse(self, *_: object) -> NoReturn:
        message = f"`{self.name}` is a constant; copy it into a `let` variable to change it"
        raise RhaiError(message, kind="ErrorAssignmentToConstant")

    __setitem__ = refuse


def allow_change(box: Box) -> None:
    if type(box) is Constant:
        box.refuse()


def changeable(box: Box, meter: Meter) -> Box:
    return [clone(box[0], meter)] if type(box) is Constant else box


def closure(name: str, arity: int, body: Function, *captured: Box) -> FnPtr:
    return FnPtr(name, {arity: partial(body, *captured) if captured else body}, (), captured)


def iterate(value: Value) -> Iterable[Value]:
    if isinstance(value, list | bytearray):
        return value
    if type(value) is Range:
        return range(value.start, value.stop)
    if type(value) is str:
        return map(Char, value)
    if type(value) is Steps:
        return value.items()
    remedy = "loop over its keys() or values()" if type(value) is dict else "give an array, a range or a string"
    raise RhaiError(f"`for` cannot loop over {type_name(value)}; {remedy}", kind="ErrorFor")


def interpolate(meter: Meter, *parts: Value) -> str:
    texts = [part if type(part) is str else shown(part, meter) for part in parts]
    meter.allow_bytes(sum(map(len, texts)))
    return meter.text("".join(texts))


def in_ranges(value: Value, ranges: tuple[tuple[int, int, bool], ...]) -> bool:
    return type(value) in NUMBERS and any(
        start <= value < end or (inclusive and start <= value == end) for start, end, inclusive in ranges
    )


def thrown(meter: Meter, value: Value) -> ThrownError:
    weigh(value, meter)
    text = value if type(value) is str else to_debug(value)
    return ThrownError(f"the script threw: {text}", value)


def catch(meter: Meter, error: RhaiError) -> RhaiError:
    if not error.catchable:
        raise error
    located(error)
    meter.spend(_CATCH_OPERATIONS + sum(1 for _ in walk_tb(error.__traceback__)))  # each rethrow lengthens it
    return error


def error_value(meter: Meter, error: RhaiError) -> Value:
    if isinstance(error, ThrownError):
        return clone(error.value, meter)
    at, details = error.location, {"error": error.kind, **error.details}
    if len(error.stack) > 1:  # it has left a function, and the stack ends at the `try`
        at, callee = error.stack[-1][1], error.stack[-2][0]
        details = {"error": "ErrorInFunctionCall", "function": callee}
    return {**details, "message": error.message, "source": at.file, "line": at.line, "position": at.column}


_FUNCTIONS = (
    *(abs, bool, dict, enumerate, float, int, len, list, range, str, type, IndexError),
    *(Changed, Constant, FnPtr, RhaiError, affirm, allow_change, boolean, catch, changeable, clone, closure),
    *(error_value, get_item, in_ranges, interpolate, iterate, negate, switch_key, thrown),
)
# All that compiled code can name, apart from what its unit adds. Python's built-ins are not in reach.
GLOBALS: dict[str, object] = {
    "__builtins__": {},
    "CONTAINERS": CONTAINERS,
    "UNBOUND": UNBOUND,
    **{function.__name__: function for function in _FUNCTIONS},
    **{f"operator {symbol}": function for symbol, function in BINARY.items()},
}
