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
from luncosim_runtime.policy.functions.registry import REGISTRY, Caller, bind
from luncosim_runtime.rhai import Value

__all__ = ["REGISTRY", "host_functions"]


def host_functions(caller: Caller) -> dict[tuple[str, int], Callable[..., Value]]:
    return {key: bind(function, caller) for key, function in REGISTRY.items()}
