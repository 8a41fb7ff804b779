"""Puts the values of parameter sheets into their models' units, and finds the rows that set nothing."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, advice, error
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit, require_one_kind
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.scene.mission import AuthoredPort, Mission, SheetValue


def in_model_units(mission: Mission, interfaces: Sequence[Interface]) -> Mission:
    """The same object if no value changes. `sheet_problems` reports those that do not convert."""
    rows, models = {it.origin: it for it in mission.sheet_values}, {it.program.path: it for it in interfaces}

    def converted(port: AuthoredPort) -> AuthoredPort:
        if (row := rows.get(port.origin)) and row.unit and (model := models.get(port.address.prim)):
            with suppress(KeyError, UnitError):
                value = _value_in(row, model.variables[model.spellings()[port.address.name]].unit)
                return port if value == port.value else replace(port, value=value)
        return port

    ports = tuple(map(converted, mission.ports)) if rows else mission.ports
    return mission if ports == mission.ports else replace(mission, ports=ports)


def sheet_problems(mission: Mission, plan: PortPlan, scripts: Scripts) -> Iterator[Diagnostic]:
    rows = {it.origin: it for it in mission.sheet_values}
    for port in (it for it in mission.ports if it.origin in rows and it.address.prim not in plan.unknown):
        row, address, draft, at = rows[port.origin], port.address, plan.by_address[port.address], port.origin.locate()
        if address.prim not in plan.owned and not (draft.feeds_a_wire or address.name in scripts.strings):
            yield error("bad-value", f"no model, wire or script uses {address}; check the prim and the name", at)
        elif math.isfinite(row.number) and (draft.unit or draft.owner != "prim"):
            try:
                if not math.isclose(_value_in(row, draft.unit), port.value or 0.0, rel_tol=1e-6):
                    raise UnitError(f"{row.unit} is not converted here")
                draft.intake.require_fit(row.number, row.unit, draft.unit)
            except UnitError as problem:
                fix = f"give the value in {draft.unit}" if draft.unit else "state its unit in the model, or use SI"
                yield error("unit-mismatch", f"{address}: {problem}; {fix}", at)
    for row in mission.sheet_values:
        path, is_parameter, key = row.target.partition(".lunco:param:")
        if is_parameter and path in mission.entities and key not in scripts.strings:
            fix = advice(key, set(mission.entities[path].parameters) - {key}, "check the name")
            yield error("bad-value", f"no script names {row.target}; {fix}", row.origin.locate())


def _value_in(row: SheetValue, unit: str) -> float:
    if row.unit == unit:
        return row.number
    if not row.unit and unit != "1":
        raise UnitError("the row has no unit")
    source = parse_unit(row.unit or "1")
    if unit:
        require_one_kind(row.unit, unit)
        factor, offset = conversion(source, parse_unit(unit), difference=is_difference(unit))
        return row.number * factor + offset
    if (source.scale, source.offset) != (1, 0) and (source.dimension or source.rotation):
        raise UnitError(f"it has no unit to convert {row.unit} to")
    return row.number * source.scale
