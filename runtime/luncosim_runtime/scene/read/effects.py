"""A value or a variant that a run is given must reach the mission: with some other there, the mission must differ."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, InputError, Location, error
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.read.edits import numbers_in

_IDLE = "the mission is the same with another value here, so this would change nothing"
_FIX = "set what overrules it or switches it off, or remove this"


def idle_values(
    mission: Mission, values: Mapping[str, str], own: Mapping[str, Any], read: Callable[[Mapping[str, str]], Mission]
) -> Iterator[Diagnostic]:
    """`own` has the scene's values. Ports and scripts' parameters are always carried, so preflight follows those."""
    ports = {f"{it.address.prim}.{it.address.direction}puts:{it.address.name}" for it in mission.ports}
    for target, text in values.items():
        if target in ports or ".lunco:param:" in target or not (others := _others(text, own.get(target))):
            continue
        with suppress(InputError):  # a value that is refused has been heeded
            if all(_same(mission, read({**values, target: other})) for other in others):
                yield error("bad-option", f"{_IDLE}; {_FIX}", Location(f"--set {target}"))


def idle_choices(mission: Mission, usual: Mapping[str, str], without: Callable[[str], Mission]) -> Iterator[Diagnostic]:
    """`usual` has the scene's own choice, for each variant set in which the run has another."""
    for target, choice in usual.items():
        with suppress(InputError):
            if _same(mission, without(target)):
                what = f"the mission is the same as with the scene's own {choice!r}"
                fix = "fill this choice, remove what overrules it, or use that one"
                yield error("bad-option", f"{what}; {fix}", Location(f"--variant {target}"))


def _others(text: str, own: Any) -> list[str]:
    """Zero or less often switches a thing off, so it is tried only where the scene's own value tells nothing."""
    if text.lower() in ("true", "false"):
        return [str(text.lower() == "false")]
    if not (given := numbers_in(text)):
        return []
    usual = numbers_in(str(own))
    others = [[2 * abs(it) + 1 + at for at, it in enumerate(given)], [it / 2 for it in given]]
    others += [usual] if usual and usual != given else [[0.0] * len(given), [-it for it in others[0]]]
    return [", ".join(map(repr, it)) for it in others]


def _same(one: Mission, other: Mission) -> bool:
    return replace(one, added=()) == replace(other, added=())
