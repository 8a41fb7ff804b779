"""What changes at the moment from which a study's runs differ. Only the scripts' seed and unwired inputs can."""

from collections.abc import Iterator, Mapping

from luncosim_core.diagnostics import Diagnostic, Location, error
from luncosim_core.launch import Departure
from luncosim_runtime.cosim.ports import PortError, PortTable
from luncosim_runtime.preflight import Assembly

_FIX = "move it to the study's `set`, or remove `from`"


def later_inputs(departure: Departure, before: Assembly, after: Assembly) -> dict[int, float]:
    """By slot. `after` is the scene with the departure's values, so that they mean what they do after --set."""
    pairs = ((_slot(before, target), _slot(after, target)) for target in departure.values)
    return {slot: after.ports[its].initial for slot, its in pairs if slot is not None and its is not None}


def too_late(departure: Departure, before: Assembly, inputs: Mapping[int, float]) -> Iterator[Diagnostic]:
    """The values that could not take effect then."""
    wired, table = {wire.sink for wire in before.wires}, PortTable(before.ports, before.names, ())
    for target in departure.values:
        if (slot := _slot(before, target)) is None or not before.ports[slot].writable:
            why = "it is no input, so it is fixed when the run is built"
        elif slot in wired:
            why = "a wire writes it"
        else:
            try:
                table.check(slot, inputs[slot])
                continue
            except PortError as problem:
                why = str(problem)
        yield error(
            "too-late", f"it cannot change at {departure.at:.10g} s: {why}; {_FIX}", Location(f"--set {target}")
        )


def _slot(assembly: Assembly, target: str) -> int | None:
    prim, _, name = target.partition(".inputs:")
    return assembly.names.get((prim, "in", name))
