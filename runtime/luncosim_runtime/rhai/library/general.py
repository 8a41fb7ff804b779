"""Printing, types, function pointers, ranges, time and JSON."""

import json
import math
import time
from collections.abc import Callable

from msgspec.structs import replace

from luncosim_runtime.rhai.display import to_debug, to_display, to_json
from luncosim_runtime.rhai.errors import RhaiError, arithmetic_error
from luncosim_runtime.rhai.library.registry import Context, standard
from luncosim_runtime.rhai.syntax.lexer import KEYWORDS, NAME, RESERVED
from luncosim_runtime.rhai.values import (
    INT_MAX,
    INT_MIN,
    Changed,
    FnPtr,
    Range,
    Steps,
    Timestamp,
    Value,
    canonical_type,
    clone,
    no_function,
    type_name,
    weigh,
)

_LONGEST_SLEEP_S = 1e9


class ExitSignal(Exception):
    """`exit` ends the host's call at once, with a value."""


def _rendering(render: Callable[[Value], str], printed: bool = False) -> Callable[[Context, Value], str | None]:
    def function(context: Context, value: Value = "") -> str | None:
        if context.meter.metered:
            weigh(value, context.meter)
        if not printed:
            return render(value)
        context.output(render(value))
        return None

    return function


standard("print", "context", "context any")(_rendering(to_display, printed=True))
standard("debug", "context any")(_rendering(to_debug, printed=True))
standard("debug", "context")(_rendering(to_display, printed=True))
standard("to_string", "context any")(_rendering(to_display))
standard("to_debug", "context any")(_rendering(to_debug))
standard("to_json", "context map")(_rendering(to_json))
standard("type_of", "any", quick=True)(type_name)
standard("tag", "any", getter=True, quick=True)(lambda _: 0)


standard("take", "any", changes=True, quick=True)(lambda value: Changed(None, value))


@standard("set_tag", "any any")
def _set_tag(*_: Value) -> None:
    raise RhaiError("value tags are not supported; keep the number beside the value, in a map")


@standard("exit", "context", "context any")
def _exit(context: Context, value: Value = None) -> None:
    raise ExitSignal(clone(value, context.meter))


@standard("Fn", "context string")
def _pointer(context: Context, name: str) -> FnPtr:
    if not NAME.fullmatch(name) or name in KEYWORDS or name in RESERVED:
        raise RhaiError(
            f"{to_debug(name[:40])} is not a function name; give a plain name", kind="ErrorFunctionNotFound"
        )
    return context.pointer(name)


def curry(context: Context, pointer: Value, *args: Value) -> FnPtr:
    if type(pointer) is not FnPtr:
        raise no_function("curry", (pointer, *args), "curry a function pointer")
    curried = [*pointer.curried, *args]
    context.meter.allow_items(len(curried))
    if context.meter.metered:
        weigh(curried, context.meter)  # pointers are shared, so currying one into itself would double it for nothing
    return replace(pointer, curried=tuple(clone(curried, context.meter)))


standard("name", "fn", getter=True, quick=True)(lambda pointer: pointer.name)
standard("is_anonymous", "fn", getter=True, quick=True)(lambda pointer: pointer.anonymous)
standard("is_def_fn", "context string int")(lambda context, name, arity: context.defines(name, arity))
standard("is_def_fn", "context string string int")(
    lambda context, this_type, name, arity: context.defines(name, arity, canonical_type(this_type))
)


@standard("get_fn_metadata_list", "context", "context string", "context string int")
def _metadata(context: Context, name: str | None = None, arity: int | None = None) -> list[Value]:
    found = context.metadata()
    weigh(found, context.meter)
    return [entry for entry in found if name in (None, entry["name"]) and arity in (None, len(entry["params"]))]


standard("range", "int int", quick=True)(Range)
standard("start", "range", getter=True, quick=True)(lambda numbers: numbers.start)
standard("end", "range", getter=True, quick=True)(lambda numbers: numbers.end)
standard("is_inclusive", "range", getter=True, quick=True)(lambda numbers: numbers.inclusive)
standard("is_exclusive", "range", getter=True, quick=True)(lambda numbers: not numbers.inclusive)
standard("is_empty", "range", getter=True, quick=True)(lambda numbers: numbers.stop <= numbers.start)
standard("contains", "range int", quick=True)(lambda numbers, number: numbers.start <= number < numbers.stop)


@standard("range", "int int int", "float float float", quick=True)
def _stepped(start: Value, end: Value, step: Value) -> Steps:
    if not step:
        raise arithmetic_error("the step of a range is zero; give a step that moves")
    return Steps("floats" if type(step) is float else "ints", (start, end, step))


standard("range", "range int", quick=True)(lambda numbers, step: _stepped(numbers.start, numbers.stop, step))


def _allow_wall_clock(context: Context, name: str) -> None:
    if not context.meter.limits.wall_clock:
        raise RhaiError(f"`{name}` uses the wall clock, so the run would not repeat; use the simulation's time")


@standard("timestamp", "context")
def _timestamp(context: Context) -> Timestamp:
    _allow_wall_clock(context, "timestamp")
    return Timestamp(time.monotonic())


@standard("sleep", "context number")
def _sleep(context: Context, seconds: float) -> None:
    _allow_wall_clock(context, "sleep")
    if seconds > 0 and math.isfinite(seconds):
        time.sleep(min(seconds, _LONGEST_SLEEP_S))


standard("elapsed", "timestamp", getter=True, quick=True)(lambda stamp: time.monotonic() - stamp.seconds)


@standard("parse_json", "context string")
def _parse_json(context: Context, text: str) -> Value:
    def integer(digits: str) -> int | float:
        number = int(digits)
        return number if INT_MIN <= number <= INT_MAX else float(digits)

    context.meter.spend(len(text) // 4)
    try:
        value = json.loads(text, parse_int=integer)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()
    except ValueError as problem:
        raise RhaiError(f"the text is not JSON ({problem}); correct it") from None
    return value
