"""Binds each alarm limit to its port's slot, and checks that a port's limits are in order."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from luncosim_core.commands.alarms import Limits
from luncosim_core.diagnostics import Adviser, Diagnostic, error
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit, require_one_kind
from luncosim_runtime.kinds.parameters import usd_spellings
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.scene.mission import LIMIT_KEYS, AuthoredLimit, Mission
from luncosim_runtime.scene.origin import strongest


def plan_limits(mission: Mission, plan: PortPlan, found: list[Diagnostic]) -> dict[int, Limits]:
    """By slot."""
    slots = _slots_by_spelling(plan, {limit.prim for limit in mission.limits})
    authored: dict[int, dict[str, AuthoredLimit]] = defaultdict(dict)
    advise = Adviser()
    # `x` and `outputs:x` are one port, so the strongest layer comes first and keeps its place.
    for limit in sorted(mission.limits, key=lambda limit: limit.origin.weakness):
        offered = slots.get(limit.prim, {})
        if limit.port in offered:
            own = _in_unit_of(plan.drafts[offered[limit.port]], limit, found)
            kept = authored[offered[limit.port]].setdefault(limit.key, own)
            if kept is not own and kept.origin.weakness == limit.origin.weakness:
                found.append(error("bad-value", f"{limit} repeats {kept}; remove one", limit.origin.locate()))
        elif limit.prim not in plan.unknown:
            fix = advise(limit.port, offered, "put the limit on the prim that has the port")
            found.append(error("missing-port", f"{limit} limits no port of this prim; {fix}", limit.origin.locate()))
    for limits in authored.values():
        found += _disorder([limits[key] for key in LIMIT_KEYS if key in limits])
    return {
        slot: Limits(**{LIMIT_KEYS[key]: limit.value for key, limit in limits.items()})
        for slot, limits in sorted(authored.items())
    }


def limited_slots(mission: Mission, plan: PortPlan) -> set[int]:
    slots = _slots_by_spelling(plan, {limit.prim for limit in mission.limits})
    return {slots[it.prim][it.port] for it in mission.limits if it.port in slots.get(it.prim, ())}


def _in_unit_of(port: Draft, limit: AuthoredLimit, found: list[Diagnostic]) -> AuthoredLimit:
    unit = port.unit
    if limit.unit in ("", unit):
        return limit
    try:
        if not unit:
            raise UnitError("its port has no unit" + f", and gets {port.carried}" * bool(port.carried))
        if is_difference(limit.unit) and not is_difference(unit):
            raise UnitError("its port is no difference")
        require_one_kind(limit.unit, unit)
        factor, offset = conversion(parse_unit(limit.unit), parse_unit(unit), difference=is_difference(unit))
        if offset and port.is_unclear:
            raise UnitError(f"its port, in {unit}, may be a level or a difference")
    except UnitError as problem:
        message = f"{limit} is in {limit.unit}, but {problem}; correct the unit of one"
        found.append(error("unit-mismatch", message, limit.origin.locate()))
        return limit
    return replace(limit, value=limit.value * factor + offset, unit=unit)


def _slots_by_spelling(plan: PortPlan, prims: set[str]) -> dict[str, dict[str, int]]:
    """For each of these prims. A port has the name that a record gives it, and its name with its direction."""
    names: dict[str, dict[str, int]] = defaultdict(dict)
    for draft in plan.drafts:
        if draft.address.prim in prims:
            names[draft.address.prim][plan.name_of(draft).partition(".")[2]] = draft.slot
    for address, draft in plan.by_address.items():
        if address.prim in prims:
            names[address.prim][f"{address.direction}puts:{address.name}"] = draft.slot
    return {
        prim: {spelling: slots[name] for spelling, name in usd_spellings(slots).items()}
        for prim, slots in names.items()
    }


def _disorder(rising: list[AuthoredLimit]) -> Iterator[Diagnostic]:
    for lower, upper in pairwise(rising):
        if lower.value > upper.value:
            message = (
                f"{lower} is {lower.value:.15g}, above its {upper.key} of {upper.value:.15g}; "
                f"keep to {' <= '.join(LIMIT_KEYS)}"
            )
            yield error("bad-value", message, strongest(lower.origin, upper.origin).locate())
