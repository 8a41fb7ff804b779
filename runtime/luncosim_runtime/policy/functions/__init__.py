"""The functions that a mission's scripts have besides Rhai's own. docs/policy.md lists them."""

from collections.abc import Callable

from luncosim_runtime.policy.functions import (  # noqa: F401 - they fill the registry
    chance,
    checks,
    commands,
    decisions,
    display,
    driving,
    entities,
    event_data,
    motion,
    patrols,
    plans,
    radio,
    rays,
    refused,
    selection,
    stations,
    timelines,
    traverses,
    trees,
    vectors,
)
from luncosim_runtime.policy.functions.between import finer
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, bind
from luncosim_runtime.rhai import Value

__all__ = ["REGISTRY", "host_functions"]


def host_functions(caller: Caller) -> dict[tuple[str, int], Callable[..., Value]]:
    is_finer = caller.world.is_finer
    return {key: bind(finer(key[0], it) if is_finer else it, caller) for key, it in REGISTRY.items()}
