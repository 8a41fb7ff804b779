"""Several wires into one port are added. That is right for flows and loads, and wrong for levels."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from math import isclose

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_core.units import UnitError, parse_unit, same_unit
from luncosim_runtime.cosim.wires import sums_of
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.preflight.flow import Flow
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.preflight.scaling import only_signs
from luncosim_runtime.scene.origin import locate

_ADDING = ("N", "W", "W/m2", "A", "kg", "kg.m2", "kg/s", "m3/s", "mol/s")
# An energy has a torque's dimension and a frequency a data rate's, so these two are also known by their spelling.
_SPELT = {"N.m": r"N|lbf|newton", "bit/s": r"bit|byte|bps|B"}
_WORLD, _LOCAL = axes("force"), axes("force_local")


def wrong_sums(plan: PortPlan, flow: Flow) -> Iterator[Diagnostic]:
    if all(len(sources) == 1 for sources in flow.sources.values()):
        return
    adding = _adding_ports(plan, flow)
    for slot, sources in flow.sources.items():
        sink = plan.drafts[slot]
        # The unit is not known on a prim that could not be read.
        if len(sources) == 1 or not sink.authored or sink.address.prim in plan.unknown:
            continue
        scaling, at = sink.authored.scaling, locate(sink.authored.wire_origin)
        units = [unit for source in sources if (unit := _unit_behind(plan.drafts[source]))]
        unlike = next((unit for unit in units if not same_unit(unit, units[0])), None)
        is_mean = scaling is not None and isclose(scaling[0] * len(sources), 1, rel_tol=1e-3)
        if unlike and not (sink.unit and only_signs(scaling)):
            message = f"{sink.address} would add {units[0]} to {unlike} unconverted; give it a unit, and no factor"
            yield error("unit-mismatch", message, at)
        elif slot not in adding and not is_mean:
            known = sink.unit or next(iter(units), "")
            what = f"a value in {known} is no flow or load" if known else "no unit says that they are flows or loads"
            message = (
                f"{sink.address} would be the sum of {len(sources)} sources, but {what}; "
                f"keep one source, {'or' if known else 'give them a unit, or'} combine them in a model"
            )
            yield error("summed-sources", message, at)


def doubled_forces(plan: PortPlan, flow: Flow) -> Iterator[Diagnostic]:
    """A body adds the forces in its own frame to those in the world's."""
    sums, slots = sums_of(flow.wires), plan.physics_slots
    for (prim, _, name), local in slots.items():
        if name in _LOCAL and local in sums and (port := plan.drafts[local].authored):
            for world in (slot for axis in _WORLD if (slot := slots.get((prim, "in", axis), -1)) in sums):
                for source, weight in sums[local].weights.items():
                    if weight and sums[world].weights.get(source) == weight:
                        message = (
                            f"{plan.drafts[source].address} pushes {prim} twice, through {name} and "
                            f"{plan.drafts[world].address.name}; keep one wire, or give each force a source of its own"
                        )
                        yield error("summed-sources", message, locate(port.wire_origin))


def _unit_behind(draft: Draft) -> str:
    return draft.unit or (draft.scaled_from[0] if draft.scaled_from else "")


def _adding_ports(plan: PortPlan, flow: Flow) -> set[int]:
    """A port with no unit is judged by where its value comes from, or by where it goes."""
    sinks = defaultdict(list)
    for wire in flow.wires:
        sinks[wire.source].append(wire.sink)
    adding: set[int] = set()
    for slot in reversed(flow.sources):
        if unit := plan.drafts[slot].unit:
            is_adding = adds(unit)
        else:
            is_adding = all(adds(_unit_behind(plan.drafts[source])) for source in flow.sources[slot])
            is_adding |= slot in sinks and adding.issuperset(sinks[slot])
        if is_adding:
            adding.add(slot)
    return adding


@cache
def adds(unit: str) -> bool:
    """Whether it is the unit of a flow or a load."""
    kinds = (*_ADDING, *(kind for kind, spelling in _SPELT.items() if re.search(spelling, unit)))
    try:
        return unit in kinds or any(parse_unit(unit).dimension == parse_unit(kind).dimension for kind in kinds)
    except UnitError:
        return False
