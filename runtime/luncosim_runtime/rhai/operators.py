"""Operators on values of any type. Compiled code handles the common numeric cases in line and calls these otherwise."""

import math
import operator
import sys
from collections.abc import Callable, Hashable

from luncosim_runtime.rhai.display import shown
from luncosim_runtime.rhai.errors import RhaiError, arithmetic_error
from luncosim_runtime.rhai.limits import CHARACTERS_PER_OPERATION, Meter
from luncosim_runtime.rhai.spans import ARITHMETIC, Span, order
from luncosim_runtime.rhai.values import (
    CONTAINERS,
    INT_BITS,
    Char,
    FnPtr,
    Range,
    Timestamp,
    Value,
    checked,
    clone,
    no_function,
    text_of,
    type_name,
    weigh,
    wrapped,
)

Operator = Callable[[Meter, Value, Value], Value]

NUMBERS = frozenset({int, float})
TEXTS = frozenset({str, Char})
_QUANTITIES = NUMBERS | {Span}
_EPSILON = sys.float_info.epsilon


def add(meter: Meter, left: Value, right: Value) -> Value:
    first, second = type(left), type(right)
    if first in NUMBERS and second in NUMBERS:
        return checked(left + right) if first is int is second else left + right
    if first is str or second is str or first is Char is second:
        return meter.text(_appended_text(meter, left) + _appended_text(meter, right))
    if first in CONTAINERS and (first is second or (first, second) == (bytearray, Char)):
        return add_in_place(meter, clone(left, meter), right)
    if first is Timestamp and second in NUMBERS:
        return Timestamp(left.seconds + right)
    return _of_spans("+", left, right)


def _of_spans(symbol: str, left: Value, right: Value) -> Value:
    """The last thing that an operator tries."""
    if Span in (type(left), type(right)) and symbol in ARITHMETIC:
        return ARITHMETIC[symbol](left, right)
    raise no_function(symbol, (left, right))


def _appended_text(meter: Meter, value: Value) -> str:
    if type(value) is str:
        return value
    return value.decode(errors="replace") if type(value) is bytearray else shown(value, meter)


def add_in_place(meter: Meter, left: Value, right: Value) -> Value:
    first, second = type(left), type(right)
    if first is dict is second:
        left.update(clone(right, meter))
        return left
    if first is list:
        more = clone(right if second is list else [right], meter)
    elif first is bytearray and second in TEXTS:
        more = meter.text(text_of(right)).encode(errors="replace")
    elif first is bytearray and second in (int, bytearray):
        more = bytes([right & 0xFF]) if second is int else clone(right, meter)
    else:
        return add(meter, left, right)
    meter.allow_items(len(left) + len(more))
    left.extend(more)
    return left


def subtract(meter: Meter, left: Value, right: Value) -> Value:
    first, second = type(left), type(right)
    if first in NUMBERS and second in NUMBERS:
        return checked(left - right) if first is int is second else left - right
    if first is str and second in TEXTS:
        weigh(left, meter)
        return left.replace(text_of(right), "")
    if first is Timestamp is second:
        return left.seconds - right.seconds
    if first is Timestamp and second in NUMBERS:
        return Timestamp(left.seconds - right)
    return _of_spans("-", left, right)


def _numeric(symbol: str, integers: Callable[[int, int], int], floats: Callable[[float, float], float]) -> Operator:
    def apply(_: Meter, left: Value, right: Value) -> Value:
        if type(left) is int is type(right):
            return checked(integers(left, right))
        if type(left) in NUMBERS and type(right) in NUMBERS:
            return floats(float(left), float(right))
        return _of_spans(symbol, left, right)

    return apply


def _quotient(left: int, right: int) -> int:
    if right == 0:
        raise arithmetic_error("division by zero; test the divisor first")
    return checked(left // right if (left < 0) == (right < 0) else -(-left // right))


def divide_floats(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _float_remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and not math.isinf(left) else math.nan


def _integer_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise arithmetic_error("an integer is raised to a negative power; use a float as the base")
    # Past 64, only the parity matters: the result either overflows or is -1, 0 or 1.
    return int(base ** min(exponent, INT_BITS + exponent % 2))


def _float_power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        if base < 0 and not exponent.is_integer():
            return math.nan
        return math.copysign(math.inf, base) if exponent % 2 == 1 else math.inf


def _shift_left(number: int, count: int) -> int:
    return wrapped(number << min(count, INT_BITS)) if count >= 0 else number >> -count


def _exact(symbol: str, apply: Callable[[Value, Value], Value], *kinds: type) -> Operator:
    def typed(_: Meter, left: Value, right: Value) -> Value:
        if type(left) is type(right) and type(left) in kinds:
            return apply(left, right)
        raise no_function(symbol, (left, right))

    return typed


def _float_order(left: float, right: float) -> float:
    """Negative, zero or positive; NaN when there is no order. Floats within one epsilon are equal in Rhai."""
    if left == right:
        return 0.0
    gap = left - right
    tolerance = _EPSILON * max(abs(left), abs(right)) if left and right else _EPSILON
    return 0.0 if abs(gap) <= tolerance < math.inf else gap


def equal(meter: Meter, left: Value, right: Value) -> bool:
    first, second = type(left), type(right)
    if first is not second or first is float:
        if first in NUMBERS and second in NUMBERS:
            return _float_order(float(left), float(right)) == 0
        if first is Span or second is Span:
            return not order(left, right)
        return first in TEXTS and second in TEXTS and text_of(left) == text_of(right)
    if first is int or first is bool or left is None or first in (Char, Range, Timestamp):
        return bool(left == right)
    if first is str or first is bytearray:
        meter.spend(len(left) // CHARACTERS_PER_OPERATION)
        return bool(left == right)
    if first is FnPtr:
        raise no_function("==", (left, right), "compare their names")
    if first not in CONTAINERS:
        return not order(left, right) if first is Span else left is right
    if len(left) != len(right):
        return False
    meter.spend(len(left))
    if first is dict:
        return left.keys() == right.keys() and all(equal(meter, item, right[key]) for key, item in left.items())
    return all(equal(meter, one, other) for one, other in zip(left, right, strict=True))


def _unlike(symbol: str, left: Value, right: Value) -> RhaiError:
    if left is None or right is None:
        remedy = "a property that was never set is (), so check its name, or test for () first"
    else:
        remedy = "compare values of one type: a port is a number, even if it stands for true or false"
    message = f"{type_name(left)} {symbol} {type_name(right)} is {str(symbol == '!=').lower()} whatever the values"
    return RhaiError(f"{message}; {remedy}", kind="ErrorMismatchDataType")


def _strict_equality(symbol: str) -> Operator:
    """Anything may be tested against ()."""
    wanted = symbol == "=="

    def compare(meter: Meter, left: Value, right: Value) -> bool:
        first, second = type(left), type(right)
        if first is not second:
            if left is None or right is None:
                return not wanted
            if not ((first in _QUANTITIES and second in _QUANTITIES) or (first in TEXTS and second in TEXTS)):
                raise _unlike(symbol, left, right)
        elif first is float:
            return (_float_order(left, right) == 0) is wanted
        return equal(meter, left, right) is wanted

    return compare


def _ordering(symbol: str, holds: Callable[[Value, Value], bool], *, strict: bool = False) -> Operator:
    def compare(meter: Meter, left: Value, right: Value) -> bool:
        first, second = type(left), type(right)
        if first in NUMBERS and second in NUMBERS:
            if first is int is second:
                return holds(left, right)
            gap = left - right
            if abs(gap) > 4 * _EPSILON * (1 + abs(left)):
                return holds(gap, 0)
            return holds(_float_order(float(left), float(right)), 0)
        if first in TEXTS and second in TEXTS:
            return holds(meter.text(text_of(left)), text_of(right))
        if first is Span or second is Span:
            return holds(order(left, right), 0)
        if first is not second or left is None:
            if strict:
                raise _unlike(symbol, left, right)
            return False
        if first is bool or first is Timestamp:
            return holds(left, right)
        raise no_function(symbol, (left, right))

    return compare


def negate(value: Value) -> Value:
    if type(value) not in _QUANTITIES:
        raise no_function("-", (value,))
    return checked(-value) if type(value) is int else -value


def affirm(value: Value) -> Value:
    if type(value) not in NUMBERS:
        raise no_function("+", (value,))
    return value


def case_key(value: Value) -> Hashable:
    """What `switch` matches on: the type and the exact value."""
    kind = type(value)
    if kind is int or kind is str:
        return value  # type: ignore[no-any-return]
    if kind is list:
        return ("array", tuple([case_key(item) for item in value]))
    if kind is dict:
        return ("map", tuple([(key, case_key(value[key])) for key in sorted(value)]))
    if kind is bytearray:
        return ("blob", bytes(value))
    return (type_name(value), repr(value) if kind in (bool, float, Char, Range) else id(value))


def switch_key(meter: Meter, value: Value) -> Hashable:
    if type(value) in CONTAINERS:
        weigh(value, meter)
    return case_key(value)


def identical(meter: Meter, one: Value, other: Value) -> bool:
    """Stricter than `==`: the same types, and exactly the same numbers."""
    return one is other or switch_key(meter, one) == switch_key(meter, other)


_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
BINARY: dict[str, Operator] = {
    "+": add,
    "+=": add_in_place,
    "-": subtract,
    "*": _numeric("*", operator.mul, operator.mul),
    "/": _numeric("/", _quotient, divide_floats),
    "%": _numeric("%", lambda left, right: left - right * _quotient(left, right), _float_remainder),
    "**": _numeric("**", _integer_power, _float_power),
    "<<": _exact("<<", _shift_left, int),
    ">>": _exact(">>", lambda number, count: _shift_left(number, -count), int),
    "&": _exact("&", operator.and_, int, bool),
    "|": _exact("|", operator.or_, int, bool),
    "^": _exact("^", operator.xor, int, bool),
    "..": _exact("..", Range, int),
    "..=": _exact("..=", lambda start, end: Range(start, end, inclusive=True), int),
    "==": equal,
    "!=": lambda meter, left, right: not equal(meter, left, right),
    **{symbol: _ordering(symbol, holds) for symbol, holds in _ORDERS.items()},
    **{f"strict {symbol}": _ordering(symbol, holds, strict=True) for symbol, holds in _ORDERS.items()},
    **{f"strict {symbol}": _strict_equality(symbol) for symbol in ("==", "!=")},
}
