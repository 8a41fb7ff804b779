"""Finds the wires that a launch wants to fail."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, Location, advice, error
from luncosim_core.launch import WireFault
from luncosim_core.units import UnitError
from luncosim_runtime.cosim.failures import Failure
from luncosim_runtime.policy.usage import calls_any
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.access import Access
from luncosim_runtime.scene.amounts import converted

_JUDGING = {"report_verdict", "fail_fast"}
_FINDING = {  # each gives a prim that the script need not name
    *("parent", "children", "list_entities", "all_of_type", "entities_in_radius"),
    *("nearest", "nearest_where", "farthest_where"),
}
_OF_ATTITUDE = ("world_rotation", "world_forward", "world_up", "world_right", "tilt_deg", "is_tipped", "steer_to")
_READ_BY: dict[str, tuple[str, ...]] = {  # the functions that read each family of a body's ports
    "position": ("world_pos", "distance", "arrived"),
    **dict.fromkeys(("velocity", "speed"), ("velocity", "speed")),
    **dict.fromkeys(("quat", "yaw", "pitch", "roll"), _OF_ATTITUDE),
}


def plan_failures(assembly: Assembly, faults: Sequence[WireFault], found: list[Diagnostic]) -> Iterator[Failure]:
    """A fault that could change nothing is refused, or a run would pass for having survived it."""
    names = [port.info.name for port in assembly.ports]
    for fault in faults:
        prim, _, name = fault.port.partition(".")
        bare = name.removeprefix("inputs:").removeprefix("outputs:")
        inward, outward = (assembly.names.get((prim, side, bare)) for side in ("in", "out"))
        if name.startswith("outputs:"):
            inward = None
        wires = [wire for wire in assembly.wires if wire.sink == inward]
        if at_source := not wires:
            wires = [wire for wire in assembly.wires if wire.source == (inward if outward is None else outward)]
        wires = [wire for wire in wires if fault.source in ("", names[wire.source])]
        problem = ""
        if inward is None and outward is None:
            problem = f"there is no port {fault.port}; {advice(fault.port, names, 'name a wired port')}"
        elif not wires:
            problem = f"{fault.port} has no wire{fault.source and f' from {fault.source}'}; name a wired port"
        elif solved := next((names[it.sink] for it in wires if not assembly.ports[it.sink].writable), None):
            problem = f"the wire into {solved} is an equation of a network; fail a wire that enters the network"
        elif at_source and (reader := _unwired_reader(assembly, wires[0].source)):
            fix = f"have it read a wired port, or to fail only the wire, name {names[wires[0].sink]}"
            problem = f"{reader} reads {fault.port} without a wire, so the fault would not reach it; {fix}"
        elif fault.on and fault.on not in assembly.raisable:
            problem = f"nothing can raise {fault.on}; {advice(fault.on, assembly.raisable, 'name an event')}"
        elif fault.kind == "biased" and fault.value is None:
            problem = f"a bias on {fault.port} needs a value"
        elif fault.unit and fault.value is not None:
            unit = assembly.ports[wires[0].source if at_source else wires[0].sink].info.unit
            try:
                value = converted(fault.value, fault.unit, unit, is_relative=fault.kind == "biased")
                fault = replace(fault, value=value, unit="")
            except UnitError as mismatch:
                problem = f"{fault.port}: {mismatch}"
        if problem:
            found.append(error("bad-fault", problem, Location(f"--fault {fault.port}")))
        else:
            yield Failure(fault, tuple(wires), at_source)


def _unwired_reader(assembly: Assembly, slot: int) -> str:
    """A script that may act on the port. One that only judges is meant to see the truth."""
    info, scripts = assembly.ports[slot].info, assembly.scripts
    name = info.name.partition(".")[2].rpartition(":")[2]
    is_of_body = info.prim in assembly.mission.mechanics.carriers
    functions = _READ_BY.get(name.partition("_")[0], ()) if is_of_body else ()
    for program, parsed in scripts.parsed.items():
        own = replace(scripts, parsed={program: parsed}, strings=frozenset().union(*(it.strings for it in parsed)))
        reads = Access(own).may_read(info.prim, info.direction, name) or calls_any(parsed, functions)
        ends = filter(None, (it.rpartition("/")[2] for it in own.strings))
        has_prim = info.prim in (program.owner, program.path) or info.prim.rpartition("/")[2].startswith((*ends,))
        reads = reads and (has_prim or calls_any(parsed, _FINDING))
        if reads and (calls_any(parsed, {"set", "emit", "cmd"}) or not calls_any(parsed, _JUDGING)):
            return program.path
    return ""
