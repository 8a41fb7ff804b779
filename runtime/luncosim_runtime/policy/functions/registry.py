"""How a host function is declared."""

from collections.abc import Callable
from types import MethodType
from typing import Protocol, TypeVar

from luncosim_core.diagnostics import advice
from luncosim_runtime.policy.arguments import expect, number
from luncosim_runtime.policy.misses import Rule, is_untested, is_used
from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai import FnPtr, RhaiError, Value
from luncosim_runtime.rhai.display import shown
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.scene.mission import Entity

__all__ = [
    "REGISTRY",
    "Caller",
    "bind",
    "expect",
    "host",
    "meter",
    "not_carried",
    "number",
    "posed",
    "prim_of",
    "text",
    "unsupported",
]

Function = TypeVar("Function", bound=Callable[..., Value])
REGISTRY: dict[tuple[str, int], Callable[..., Value]] = {}


class Caller(Protocol):
    """The script that makes the call."""

    world: World
    owner: str
    path: str
    hook: str  # the one that is running
    functions: dict[tuple[str, int], Callable[..., Value]]  # as it calls them, so through its transcript
    subscriptions: list[tuple[str, bool]]  # a name, and whether it is a prefix

    def warn_once(self, text: str) -> None: ...

    def missed(self, problem: Callable[[], str], is_unnoticed: Rule) -> None: ...

    def callback(self, pointer: FnPtr) -> Callable[[], Value]: ...


def host(function: Function) -> Function:
    """Offer a function to scripts, under its own name less any trailing underscore. It takes the Caller first."""
    most = function.__code__.co_argcount - 1
    for arity in range(most - len(function.__defaults__ or ()), most + 1):
        REGISTRY[function.__name__.rstrip("_"), arity] = function
    return function


def meter(caller: Caller) -> Meter:
    """For work that grows with the arguments or the scene, which the script's own count of operations cannot see."""
    return caller.world.tally(caller.path, caller.hook).meter


def text(caller: Caller, value: Value) -> str:
    budget = meter(caller)
    return budget.text(shown(value, budget))


def prim_of(caller: Caller, target: Value, is_unnoticed: Rule = is_untested) -> Entity | None:
    """By id or by path. An id that is no prim's has come through `find`, which has seen to it."""
    entity = caller.world.entity(target)
    if not entity and type(target) is str:
        paths = caller.world.entities
        caller.missed(
            lambda: f"there is no prim {target[:200]}; {advice(target[:200], paths, 'correct the path')}", is_unnoticed
        )
    return entity


def posed(caller: Caller, target: Value, *, should_move: bool = False) -> Entity | None:
    """A prim whose pose is read. A ramp has one, but a group of bodies stays behind when they move.

    A prim beside them may be a waypoint, and the script's own a beacon, unless the call is one for things that move.
    """
    entity = prim_of(caller, target)
    if entity and not entity.body:
        groups, is_own = caller.world.groups, entity.path == caller.path
        is_beside = should_move and groups.beside(entity.path)
        if groups.beneath(entity.path) or is_beside or (is_own and (should_move or entity.type == "Scope")):
            caller.missed(lambda: not_carried(entity), is_used)
    return entity


def not_carried(entity: Entity) -> str:
    return f"no body carries {entity.path}, so it never moves; name a rigid body, or a prim on one"


def unsupported(message: str) -> RhaiError:
    problem = RhaiError(message)
    problem.catchable = False  # a script that went on would be judged on a mission that it did not fly
    return problem


def bind(function: Callable[..., Value], caller: Caller) -> Callable[..., Value]:
    return MethodType(function, caller)
