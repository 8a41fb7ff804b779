"""Maths, conversions and bit-fields. Float functions give NaN or infinity where Python's would raise."""

import math
import re
from collections.abc import Callable

from luncosim_runtime.rhai import spans
from luncosim_runtime.rhai.display import to_debug
from luncosim_runtime.rhai.errors import arithmetic_error
from luncosim_runtime.rhai.indexing import bit_span, get_bits, set_bits
from luncosim_runtime.rhai.library.registry import standard
from luncosim_runtime.rhai.operators import divide_floats
from luncosim_runtime.rhai.values import INT_BITS, Changed, Range, Steps, Value, checked

_INTEGER = re.compile(r"[+-]?[0-9a-zA-Z]+")
_FLOAT = re.compile(r"[+-]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity|nan)", re.I | re.ASCII)

_Maths = Callable[[float], float]


def _total(function: _Maths, otherwise: _Maths = lambda _: math.nan) -> _Maths:
    def apply(number: float) -> float:
        try:
            return function(number)
        except (ValueError, OverflowError):
            return otherwise(number)

    return apply


def _logarithm(function: _Maths) -> _Maths:
    return _total(function, lambda number: -math.inf if number == 0 else math.nan)


def _whole(function: Callable[[float], int]) -> _Maths:
    return lambda number: math.copysign(function(number), number) if math.isfinite(number) else number


def _nearest(number: float) -> int:
    """Halves go away from zero. `_whole` restores the sign."""
    fraction, whole = math.modf(abs(number))
    return int(whole) + (fraction >= 0.5)


_ln = _logarithm(math.log)
_truncated = _whole(math.trunc)
_FUNCTIONS: dict[str, _Maths] = {
    **{name: _total(getattr(math, name)) for name in ("sin", "cos", "tan", "asin", "acos", "acosh", "sqrt")},
    "atan": math.atan,
    "tanh": math.tanh,
    "asinh": math.asinh,
    "sinh": _total(math.sinh, lambda number: number * math.inf),
    "cosh": _total(math.cosh, lambda _: math.inf),
    "exp": _total(math.exp, lambda _: math.inf),
    "atanh": _total(math.atanh, lambda number: number * math.inf if abs(number) == 1 else math.nan),
    "ln": _ln,
    "log": _logarithm(math.log10),
    "to_degrees": math.degrees,
    "to_radians": math.radians,
    "abs": abs,
}
_GETTERS: dict[str, Callable[[float], Value]] = {
    "floor": _whole(math.floor),
    "ceiling": _whole(math.ceil),
    "round": _whole(_nearest),
    "int": _truncated,
    "fraction": lambda number: number - _truncated(number),
    "is_nan": math.isnan,
    "is_finite": math.isfinite,
    "is_infinite": math.isinf,
}
for _name, _function in (_FUNCTIONS | _GETTERS).items():
    standard(_name, "float", getter=_name in _GETTERS, quick=True)(_function)

standard("atan", "float float", quick=True)(math.atan2)
standard("hypot", "float float", quick=True)(math.hypot)
standard("log", "float float", quick=True)(lambda number, base: divide_floats(_ln(number), _ln(base)))
standard("PI", "", quick=True)(lambda: math.pi)
standard("E", "", quick=True)(lambda: math.e)
standard("abs", "int", quick=True)(lambda number: checked(abs(number)))
standard("is_zero", "number", getter=True, quick=True)(lambda number: number == 0)
standard("is_odd", "int", getter=True, quick=True)(lambda number: number % 2 == 1)
standard("is_even", "int", getter=True, quick=True)(lambda number: number % 2 == 0)
standard("to_float", "number", quick=True)(float)
standard("to_int", "int", quick=True)(int)
standard("to_int", "char", quick=True)(lambda char: ord(char.text))
standard("min", "int int", "string string", "char char")(min)
standard("max", "int int", "string string", "char char")(max)
standard("min", "number number", quick=True)(lambda one, other: float(one if one <= other else other))
standard("max", "number number", quick=True)(lambda one, other: float(one if one >= other else other))
for _name, _of_span in spans.FUNCTIONS.items():
    standard(_name, "span", quick=True)(_of_span)
for _name in ("min", "max"):
    standard(_name, "span any", "any span", quick=True)(spans.ARITHMETIC[_name])
standard("to_hex", "int", quick=True)(lambda number: f"{number % 2**INT_BITS:x}")
standard("to_octal", "int", quick=True)(lambda number: f"{number % 2**INT_BITS:o}")
standard("to_binary", "int", quick=True)(lambda number: f"{number % 2**INT_BITS:b}")


@standard("sign", "number", quick=True)
def _sign(number: float) -> int:
    if number != number:
        raise arithmetic_error("NaN has no sign; test is_nan first")
    return (number > 0) - (number < 0)


@standard("to_int", "float", quick=True)
def _to_int(number: float) -> int:
    if not math.isfinite(number):
        raise arithmetic_error(f"{to_debug(number)} is not an integer; test is_finite first")
    return checked(int(number))


@standard("parse_int", "string", "string int")
def _parse_int(text: str, radix: int = 10) -> int:
    if not 2 <= radix <= 36:
        raise arithmetic_error(f"{radix} is not a radix; give 2 to 36")
    digits = text.strip()
    # Python would also take a prefix such as 0x, and takes long over a long text.
    if len(digits) <= 4 * INT_BITS and _INTEGER.fullmatch(digits):
        largest = max(digits.lstrip("+-").lower())
        if int(largest, 36) < radix:
            return checked(int(digits, radix))
    raise arithmetic_error(f"{to_debug(text[:40])} is not an integer; give only a sign and digits")


@standard("parse_float", "string")
def _parse_float(text: str) -> float:
    if len(text) > 4096 or not _FLOAT.fullmatch(text.strip()):
        raise arithmetic_error(f"{to_debug(text[:40])} is not a number; write it as in 1.5 or 2e-3")
    return float(text.strip())


standard("get_bit", "int int", quick=True)(lambda number, bit: bool(get_bits(number, bit_span(bit, 1))))
standard("get_bits", "int int", "int range", "int int int", quick=True)(
    lambda number, *where: get_bits(number, bit_span(*where))
)
standard("set_bit", "int int bool", changes=True, quick=True)(
    lambda number, bit, state: Changed(set_bits(number, bit_span(bit, 1), state))
)
standard("set_bits", "int range int", "int int int int", changes=True, quick=True)(
    lambda number, *rest: Changed(set_bits(number, bit_span(*rest[:-1]), rest[-1]))
)


@standard("bits", "int", "int int", "int range", "int int int", getter=True, quick=True)
def _bits(number: int, start: int | Range = 0, count: int | None = None) -> Steps:
    return Steps("bits", (number, bit_span(start, count)))
