"""How a host function is declared, and how it checks its arguments."""

import math
from collections.abc import Callable
from types import MethodType
from typing import Protocol, TypeVar

from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai import RhaiError, Value, type_name

Function = TypeVar("Function", bound=Callable[..., Value])
Kind = TypeVar("Kind")
REGISTRY: dict[tuple[str, int], Callable[..., Value]] = {}


class Caller(Protocol):
    """The script that makes the call."""

    world: World
    owner: str
    path: str
    subscriptions: list[tuple[str, bool]]  # a name, and whether it is a prefix

    def warn_once(self, text: str) -> None: ...


def host(function: Function) -> Function:
    """Offer a function to scripts, under its own name less any trailing underscore. It takes the Caller first."""
    most = function.__code__.co_argcount - 1
    for arity in range(most - len(function.__defaults__ or ()), most + 1):
        REGISTRY[function.__name__.rstrip("_"), arity] = function
    return function


def bind(function: Callable[..., Value], caller: Caller) -> Callable[..., Value]:
    return MethodType(function, caller)


def expect(value: Value, kind: type[Kind], what: str) -> Kind:
    if type(value) is not kind:
        raise RhaiError(f"expected {what}, but got {type_name(value)}; fix the argument")
    return value


def number(value: Value, what: str = "a number") -> float:
    result = float(value) if type(value) is int else expect(value, float, what)
    if not math.isfinite(result):
        raise RhaiError(f"expected {what}, but got {result}; give a finite value")
    return result
