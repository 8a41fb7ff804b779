"""Checks on the values that a script hands over."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

from luncosim_core.diagnostics import advice
from luncosim_runtime.rhai import FnPtr, RhaiError, Value, type_name

Kind = TypeVar("Kind")


def expect(value: Value, kind: type[Kind], what: str) -> Kind:
    if type(value) is not kind:
        raise RhaiError(f"expected {what}, but got {type_name(value)}; fix the argument")
    return value


def number(value: Value, what: str = "a number") -> float:
    result = float(value) if type(value) is int else expect(value, float, what)
    if not math.isfinite(result):
        raise RhaiError(f"expected {what}, but got {result}; give a finite value")
    return result


def finite(value: Value) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def as_vector(value: Value, size: int = 3) -> list[float] | None:
    if type(value) is list and len(value) == size and all(map(finite, value)):
        return [float(part) for part in value]
    return None


def known_keys(given: Iterable[str], keys: Sequence[str], what: str) -> None:
    for key in given:
        if key not in keys:
            raise RhaiError(f"{what} cannot have the key {key}; {advice(key[:80], keys, 'use ' + ', '.join(keys))}")


def pointer(value: Value) -> FnPtr:
    return expect(value, FnPtr, 'a closure or Fn("name")')
