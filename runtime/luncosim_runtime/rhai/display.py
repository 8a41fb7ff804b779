"""Values as text: for people, for debugging and as JSON."""

import json
import math
from unicodedata import category

from luncosim_runtime.rhai.errors import RhaiError
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.rhai.values import CONTAINERS, Char, FnPtr, Range, Steps, Value, type_name, weigh

_ESCAPES = str.maketrans({'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t", "\0": "\\0"})
_COMBINING = ("Mn", "Me")
# Outside these, `print` uses an exponent. They are 1e-13 and 1e13 in single precision.
_PLAIN_FLOATS = (9.9999998245167e-14, 9999999827968.0)


def to_display(value: Value) -> str:
    """What `print` shows."""
    kind = type(value)
    if kind is str:
        return str(value)
    if value is None:
        return ""
    if kind is float:
        return _display_float(value)
    return f"Fn({value.name})" if kind is FnPtr else to_debug(value)


def to_debug(value: Value) -> str:
    """What `debug` shows, and how the items of an array or map print."""
    kind = type(value)
    if kind is int:
        return str(value)
    if kind is bool:
        return "true" if value else "false"
    if kind is float:
        return _debug_float(value)
    if kind is str:
        return _quoted(value)
    if kind is list:
        return "[" + ", ".join([to_debug(item) for item in value]) + "]"
    if kind is dict:
        return "#{" + ", ".join([f"{to_debug(key)}: {to_debug(value[key])}" for key in sorted(value)]) + "}"
    if kind is Char:
        return str(value.text)
    if kind is bytearray:
        return f"[{value.hex(' ', -8)}]"
    if kind is Range:
        return f"{value.start}{'..=' if value.inclusive else '..'}{value.end}"
    if kind is FnPtr:
        return f"Fn({value.name})"
    return type_name(value) if value is None or kind is Steps else f"<{type_name(value)}>"


def _quoted(text: str) -> str:
    text = text.translate(_ESCAPES)
    if not (text.isascii() and text.isprintable()):
        hidden = [char for char in set(text) if not char.isprintable() or category(char) in _COMBINING]
        text = text.translate({ord(char): f"\\u{{{ord(char):x}}}" for char in hidden})
    return f'"{text}"'


def shown(value: Value, meter: Meter) -> str:
    """`to_display`, paid for in advance."""
    if meter.metered and type(value) in CONTAINERS:
        weigh(value, meter)
    return to_display(value)


def to_json(value: Value) -> str:
    """Compact JSON with sorted keys. JSON has no infinity or NaN, so those are null."""
    kind = type(value)
    if value is None or (kind is float and not math.isfinite(value)):
        return "null"
    if kind in (bool, int, float):
        return to_debug(value)
    if kind in (str, Char):
        return json.dumps(to_display(value), ensure_ascii=False)
    if kind in (list, bytearray):
        return "[" + ",".join([to_json(item) for item in value]) + "]"
    if kind is dict:
        return "{" + ",".join([f"{to_json(key)}:{to_json(value[key])}" for key in sorted(value)]) + "}"
    if kind is FnPtr:
        return to_json([value.name, *value.curried] if value.curried else value.name)
    raise RhaiError(f"JSON cannot hold a {type_name(value)}; convert it to a string or number first")


def _debug_float(number: float) -> str:
    if number != number:
        return "NaN"
    digits, _, exponent = repr(number).partition("e")
    return f"{digits}e{int(exponent)}" if exponent else digits


def _display_float(number: float) -> str:
    if number == 0:
        return "0.0"
    text = _debug_float(number)
    if not math.isfinite(number):
        return text
    sign = "-" if number < 0 else ""
    mantissa, _, exponent = text.lstrip("-").partition("e")
    if _PLAIN_FLOATS[0] <= abs(number) <= _PLAIN_FLOATS[1]:
        return f"{sign}0.{'0' * (-int(exponent) - 1)}{mantissa.replace('.', '')}" if exponent else text
    if exponent:
        return text
    rest = mantissa.replace(".", "")[1:].rstrip("0")
    return f"{sign}{mantissa[0]}{'.' if rest else ''}{rest}e{mantissa.index('.') - 1}"
