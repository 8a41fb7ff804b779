"""Finds each `--set` that USD accepts but nothing in the run would use."""

from collections.abc import Iterator

from luncosim_core.diagnostics import Diagnostic, Location, advice, error
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import AuthoredPort, Mission
from luncosim_runtime.scene.origin import COMMAND_LINE


def idle_settings(mission: Mission, plan: PortPlan, scripts: Scripts) -> Iterator[Diagnostic]:
    for port in mission.ports:
        address = port.address
        if port.origin.file != COMMAND_LINE or address.prim in plan.unknown:
            continue
        draft, target = plan.by_address[address], f"{address.prim}.{address.direction}puts:{address.name}"
        is_used = draft.feeds_a_wire or address.name in scripts.strings
        if not draft.writable and draft.owner != "parameter":
            yield _refusal(target, "this output is computed, so a value would have no effect; set an input")
        elif target in mission.added and address.prim not in plan.owned and not is_used:
            yield _refusal(target, "no model, wire or script uses this port; check the prim and the name")
    for target in mission.added:
        path, is_parameter, key = target.partition(".lunco:param:")
        if is_parameter and path in mission.entities and key not in scripts.strings:
            known = set(mission.entities[path].parameters) - {key}
            yield _refusal(target, f"no script names this parameter; {advice(key, known, 'check the name')}")


def place_of(port: AuthoredPort) -> Location:
    """Where its value was given. A setting is named in full, so that a case can point at its own line."""
    address = port.address
    if port.origin.file == COMMAND_LINE:
        return Location(f"{COMMAND_LINE} {port.origin.key or f'{address.prim}.inputs:{address.name}'}")
    return port.origin.locate()


def _refusal(target: str, message: str) -> Diagnostic:
    return error("bad-option", message, Location(f"{COMMAND_LINE} {target}"))
