"""Ties each route follower to the model that pays for its drive: its own effort, and the scene's gravity."""

import math
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.motors import given_port, sole_source, with_parameter
from luncosim_runtime.scene.mission import AuthoredPort, Mission, PortAddress
from luncosim_runtime.traverse.ports import EFFORT

_GRAVITY = "gravity"
_ROUNDING = 0.01  # so that 1.62 agrees with 1.625


def with_drivetrains_tied(
    mission: Mission, models: Sequence[Model], found: list[Diagnostic]
) -> tuple[Mission, Sequence[Model]]:
    """A follower's model is one that has an input for each port of its effort, and takes one from it."""
    if not (followers := {it.path: it for it in mission.mechanics.followers}):
        return mission, models
    ports, tied = {port.address: port for port in mission.ports}, list(models)
    gravity = math.hypot(*mission.mechanics.gravity)
    for at, interface in ((at, it) for at, model in enumerate(models) for it in model.interfaces):
        path = interface.program.path
        inputs = [ports[it] for name in EFFORT if (it := PortAddress(path, "in", name)) in ports]
        near = (source.prim for port in inputs for source in _sources(port, ports))
        follower = next((followers[prim] for prim in near if prim in followers), None)
        if not (follower and all(name in interface.variables for name in EFFORT)):
            continue
        for port in inputs:
            right = PortAddress(follower.path, "out", port.address.name)
            if any(it.prim in followers for it in _sources(port, ports)) and sole_source(port, ports) != right:
                what = f"{port.address} is not the {right.name} of the follower {follower.path}"
                fix = f"wire it to {right} alone, with no factor or offset"
                found.append(error("bad-wire", f"{what}; {fix}", port.wire_origin.locate()))
        if _GRAVITY not in interface.settable or not gravity:
            continue
        address = PortAddress(path, "in", _GRAVITY)
        given = ports.get(address)
        if given and given.value is not None:
            if not math.isclose(given.value, gravity, rel_tol=_ROUNDING):
                what = f"{address} is {given.value:g}, but the scene's gravity is {gravity:.4g} m/s2"
                fix = "remove it, as the model takes the scene's"
                found.append(error("bad-value", f"{what}; {fix}", given.origin.locate()))
        elif not (given and given.sources):
            ports[address] = given_port(follower.origin, address, gravity)
            tied[at] = with_parameter(tied[at], interface, _GRAVITY, gravity)
    return replace(mission, ports=tuple(ports.values())), tied


def _sources(port: AuthoredPort, ports: Mapping[PortAddress, AuthoredPort]) -> Iterator[PortAddress]:
    yield from filter(None, (sole_source(port, ports), *port.sources))
