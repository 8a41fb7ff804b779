"""A setting such as `24 [kg]`, as a number in the unit of the attribute that it sets."""

import re
from collections.abc import Callable, Mapping

from luncosim_core.diagnostics import InputError, Location, error, raise_errors
from luncosim_core.units import UnitError, conversion, is_difference, parse_unit
from luncosim_runtime.preflight import Assembly

_QUANTITY = re.compile(r"([-+]?\d*\.?\d+(?:[eE][-+]?\d+)?) ?\[([^\]]*)\]")
# The powers of the stage's units of mass, length and time.
_STAGE_UNITS = {
    "physics:mass": (1, 0, 0),
    "physics:density": (1, -3, 0),
    "physics:gravityMagnitude": (0, 1, -2),
    **dict.fromkeys(("radius", "height", "size"), (0, 1, 0)),
}


def in_scene_units(
    values: Mapping[str, str],
    assemble: Callable[[Mapping[str, str]], Assembly],
    stage_units: Callable[[], tuple[float, float]],
) -> Mapping[str, str]:
    """Only a built scene knows its ports' units. Raises InputError."""
    quantities = {target: found for target, text in values.items() if (found := _QUANTITY.fullmatch(text))}
    plain = {**values, **{target: found[1] for target, found in quantities.items()}}
    built = assemble(plain) if any(it.partition(".")[2] not in _STAGE_UNITS for it in quantities) else None
    for target, found in quantities.items():
        unit, size = "", 1.0
        if powers := _STAGE_UNITS.get(target.partition(".")[2]):
            kilograms, metres = stage_units()
            unit = "*".join(f"{name}^{power}" for name, power in zip(("kg", "m", "s"), powers, strict=True) if power)
            unit, size = unit.removesuffix("^1"), kilograms ** powers[0] * metres ** powers[1]
        elif built and (slot := built.slots_by_name.get(target)) is not None:
            unit = built.ports[slot].info.unit
        elif built and (entity := built.mission.entities.get(target.partition(".lunco:param:")[0])):
            unit = entity.parameter_units.get(target.partition(".lunco:param:")[2], "")
        elif built and ".inputs:" in target:
            raise_errors(built.diagnostics)
        try:
            plain[target] = f"{converted(float(found[1]), found[2], unit) / size:.15g}"
        except UnitError as problem:
            raise InputError(error("unit-mismatch", str(problem), Location(f"--set {target}"))) from None
    return plain


def converted(number: float, given: str, wanted: str) -> float:
    """Raises UnitError."""
    if {given, wanted} <= {"", "1"}:
        return number
    if not wanted:
        fix = f"declare one, or divide the value by the unit that is meant, as in 'x / 1 [{given}]'"
        raise UnitError(f"the value is in {given}, and this states no unit; {fix}")
    if not given:
        raise UnitError(f"this is in {wanted}, and the value has no unit; give it one")
    is_relative = is_difference(given) or is_difference(wanted)
    factor, offset = conversion(parse_unit(given), parse_unit(wanted), difference=is_relative)
    return number * factor + offset
