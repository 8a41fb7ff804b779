"""Binds each wire to slots, in forwarding order, with its units converted and its frames checked."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePosixPath

from luncosim_core.diagnostics import Adviser, Diagnostic, Location, advice, error
from luncosim_core.readings import WireInfo
from luncosim_core.units import UnitError, as_difference, conversion, is_difference, parse_unit
from luncosim_runtime.cosim.wires import Wire
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scaling import UNSCALED, ScalingError, composed, conversion_left, is_share, only_signs
from luncosim_runtime.scene.mission import AuthoredPort, Mission, PortAddress
from luncosim_runtime.scene.origin import Origin, strongest

# Problems of a port that leave its wires with nothing to carry, or nowhere to put it.
_AT_SOURCE = ("missing-port", "unit-mismatch", "frame-mismatch")
_AT_SINK = (*_AT_SOURCE, "unknown-input", "bad-wire", "bad-value", "out-of-plane")


class _BrokenWireError(Exception):
    def __init__(self, code: str, message: str, cause: Origin, *others: Origin | None) -> None:
        super().__init__(message)
        self.diagnostic = error(code, message, strongest(cause, *others).locate())


def plan_wires(mission: Mission, plan: PortPlan, found: list[Diagnostic]) -> tuple[list[Wire], list[WireInfo]]:
    wires, infos, advise = [], [], Adviser()
    of_ports = {(it.message.partition(" ")[0], it.code): it.message for it in found}  # each starts with its port
    read = {source for port in mission.ports for source in port.sources}
    events = {event.path for event in mission.events}
    in_order, loop = _in_forwarding_order(mission, found)
    for port in in_order:
        sink = plan.by_address[port.address]
        for address in port.sources:
            source = plan.source(address)
            names = plan.name_of(source) if source else str(address), plan.name_of(sink)
            try:
                if not source:
                    raise _missing(address, port, mission, plan, advise)
                source.feeds_a_wire = True
                factor, offset = _bind(source, sink, port, plan, port.address.prim in events)
            except _BrokenWireError as problem:
                if address.prim not in plan.unknown:
                    found.append(problem.diagnostic)
                    if not source:
                        ends = (address, port.address)
                        plan.dangling[problem.diagnostic] = frozenset({*map(str, ends), *(end.name for end in ends)})
                unread = not source and address.prim in plan.unknown
                reason = f"{address.prim} could not be loaded; fix that first" if unread else problem.diagnostic.message
                infos.append(WireInfo(*names, problem=reason))
            else:
                wires.append(Wire(source.slot, sink.slot, factor, offset))
                # An input that no model knows still passes its value on to a wire that reads it.
                codes = (code for code in _AT_SINK if code != "unknown-input" or port.address not in read)
                keys = [*((str(address), code) for code in _AT_SOURCE), *((str(port.address), code) for code in codes)]
                reason = next((of_ports[key] for key in keys if key in of_ports), loop.get((address, port.address), ""))
                infos.append(WireInfo(*names, factor, offset, reason))
    return wires, infos


def _in_forwarding_order(
    mission: Mission, found: list[Diagnostic]
) -> tuple[list[AuthoredPort], dict[tuple[PortAddress, PortAddress], str]]:
    """Also gives the wires of a loop that has no source, each with the problem."""
    wired = {port.address: port for port in mission.ports if port.sources}
    try:
        order = TopologicalSorter({address: port.sources for address, port in wired.items()}).static_order()
        return [wired[address] for address in order if address in wired], {}
    except CycleError as problem:
        loop: list[PortAddress] = problem.args[1]
        message = f"the wires {' -> '.join(map(str, loop))} only feed one another; give one a real source"
        found.append(error("wire-loop", message, wired[loop[0]].wire_origin.locate()))
        return list(wired.values()), dict.fromkeys(pairwise(loop), message)


def _missing(
    source: PortAddress, port: AuthoredPort, mission: Mission, plan: PortPlan, advise: Adviser
) -> _BrokenWireError:
    if source.prim not in mission.entities:
        for above in map(str, (path := PurePosixPath(source.prim), *path.parents)):
            if above in mission.inactive:
                message = f"{port.address} is wired to {source.prim}, but {above} is not active; remove the wire"
                return _BrokenWireError("missing-prim", message, port.wire_origin, mission.inactive[above])
        fix = advise(source.prim, mission.entities, "add it, or remove the wire")
        message = f"{port.address} is wired to {source.prim}, which is not on the stage; {fix}"
        return _BrokenWireError("missing-prim", message, port.wire_origin)
    offered = plan.names_on(source.prim, source.direction)
    fix = advice(source.name, offered, f"it has {', '.join(offered[:12]) or 'none'}")
    message = f"{port.address} is wired to {source.direction}puts:{source.name}, which {source.prim} lacks; {fix}"
    return _BrokenWireError("missing-port", message, port.wire_origin, plan.swap_on(source.prim))


def _unheaded(name: str, at: Location, wanted: str) -> str:
    """The example is in the unit that a name such as `load_kW` ends in, if that fits."""
    with suppress(UnitError):
        if "_" in name and conversion(parse_unit(ending := name.rpartition("_")[2]), parse_unit(wanted)):
            wanted = ending
    return f"its column has no unit; in {Path(at.file).name}:{at.line}, head it like {name} [{wanted}]"


def _bind(source: Draft, sink: Draft, port: AuthoredPort, plan: PortPlan, is_trigger: bool) -> tuple[float, float]:
    if source.frame and sink.frame not in ("", source.frame):
        message = (
            f"{source.address} is in the {source.frame} frame and {sink.address} in the {sink.frame} frame; "
            "rotate it in a model, or use a port in the same frame"
        )
        stated = sink.frame_origin or source.frame_origin or port.wire_origin
        raise _BrokenWireError("frame-mismatch", message, stated, source.frame_origin, port.wire_origin)
    # A port that only forwards takes on its source's frame and unit, so that the far end is still checked.
    forwards = sink.owner == "prim"
    if forwards and not sink.frame:
        sink.frame, sink.frame_origin = source.frame, source.frame_origin
    # Whether a factor on such a port was a conversion shows only at the far end.
    unit, so_far = source.scaled_from or (source.unit, None)
    own = port.scaling or UNSCALED
    authored = composed(so_far, own) if so_far else port.scaling
    if forwards and not sink.unit and not (is_trigger and is_share(unit)):
        if only_signs(authored):
            sink.unit, sink.unit_origin, sink.column = unit, source.unit_origin, source.column
        elif unit and authored:
            sink.scaled_from = unit, authored
        return own
    try:
        # Physics takes its commands as fractions.
        wanted = sink.unit or ("1" if sink.owner == "physics" and is_share(unit) else "")
        if source.column and not unit and wanted not in ("", "1") and only_signs(authored):
            raise ScalingError(_unheaded(*source.column, wanted))
        left = conversion_left(unit, wanted, authored, sink.address.name)
        # An offset adds a reference level, which makes a level of a difference.
        if is_difference(unit) and sink.is_level and not (authored and authored[1]):
            raise ScalingError(f"a difference is not a level; add a reference with lunco:offset:{sink.address.name}")
        if left[1] and source.is_unclear and not sink.is_level:
            raise ScalingError(
                "it may be a level or a difference; give its variable annotation(absoluteValue = true) or false, "
                f'or give its port customData = {{string unit = "{as_difference(unit)}"}} if it is a difference '
                f"and the wire lunco:offset:{sink.address.name} = {left[1]:.6g} if not"
            )
        is_shifted = left[1] or (source.owner == "prim" and source.is_shifted)
        if is_shifted and sink.intake.may_be_rise and not parse_unit(sink.unit).offset:
            raise ScalingError(
                "the model may take it as a difference; give its input annotation(absoluteValue = true) if it is a "
                f'level, or give the source customData = {{string unit = "{as_difference(unit)}"}} if it is not'
            )
        if unit and unit != sink.unit:
            sink.intake.require_single_conversion(unit, sink.unit, composed(own, left)[0])
        return composed(own, left)
    except (ScalingError, UnitError) as problem:
        ends = f"{source.address} [{unit or 'no unit'}] is wired to {sink.address} [{sink.unit or 'no unit'}]"
        message = f"{ends}, but {problem}"
        swaps = plan.swap_on(source.address.prim), plan.swap_on(sink.address.prim)
        causes = port.wire_origin, sink.unit_origin, source.unit_origin, *swaps
        raise _BrokenWireError("unit-mismatch", message, *causes) from None
