"""A setting such as `24 kg`, as a number in the unit of the attribute that it sets."""

from collections.abc import Callable, Mapping

from luncosim_core.diagnostics import InputError, Location, error, raise_errors
from luncosim_core.units import UnitError
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.scene.amounts import amount_in, converted
from luncosim_runtime.scene.read import Stage


def in_scene_units(
    values: Mapping[str, str], assemble: Callable[[Mapping[str, str]], Assembly], stage: Stage
) -> Mapping[str, str]:
    """Only a built scene knows its ports' units. Raises InputError."""
    amounts = {key: found for key, text in values.items() if (found := amount_in(text)) and not stage.is_text(key)}
    plain = {**values, **{target: repr(number) for target, (number, _) in amounts.items()}}
    own = {target: stage.unit_of(target) for target in amounts}
    built = assemble(plain) if not all(own.values()) else None
    for target, (number, given) in amounts.items():
        unit, size = own[target] or ("", 1.0)
        slot = built.slots_by_name.get(target) if built else None
        if built and not unit:
            unit = _stated_unit(built, target)
        try:
            plain[target] = f"{converted(number, given, unit) / size:.15g}"
            if built and slot is not None:
                built.ports[slot].intake.require_fit(number, given, unit)
        except UnitError as problem:
            raise InputError(error("unit-mismatch", str(problem), Location(f"--set {target}"))) from None
    return plain


def _stated_unit(built: Assembly, target: str) -> str:
    path, _, parameter = target.partition(".lunco:param:")
    if (slot := built.slots_by_name.get(target)) is not None:
        return built.ports[slot].info.unit
    if entity := built.mission.entities.get(path):
        return entity.parameter_units.get(parameter, "")
    raise_errors(built.diagnostics)  # they say why it is no port
    return ""
