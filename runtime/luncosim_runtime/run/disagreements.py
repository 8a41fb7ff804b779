"""The values that the SysML model gives one way, and a scene another."""

import math
from collections.abc import Iterator
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_core.units import UnitError
from luncosim_runtime.run.quantities import converted
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.design_values import quantity_text
from luncosim_sysml import CaseInstances, Evaluator, Instance, ModelError

_SAME = 1e-6  # a scene's `float` has seven digits


def disagreements(setup: Setup) -> Iterator[Diagnostic]:
    """A feature meets a constant through a case's measure, or where part and prim, attribute and port share names."""
    constants = _constants(setup)
    by_name: dict[tuple[str, str], list[str]] = {}
    for name in constants:
        prim, _, port = name.partition(".")
        by_name.setdefault((_key(prim.rpartition("/")[2]), _key(port)), []).append(name)
    for case in (it for it in setup.plan.cases if it.scene == setup.assembly.mission.scene):
        binding, world = case.binding, case.binding.world
        pairs = [
            (feature, it.ports[0].replace(".inputs:", "."))
            for feature, it in binding.measures.items()
            if len(it.ports) == 1 and not (it.minus or it.norm or case.set or case.variants) and it.take != "integral"
        ]
        for feature in (it for reads in binding.reads.values() for it in reads if it.parent and it.is_of_part):
            assert feature.parent
            names = by_name.get((_key(feature.parent.element.label), _key(feature.element.label)), [])
            pairs += [(feature, names[0])] if len(names) == 1 and feature not in binding.measures else []
        for feature, name in pairs:
            if name in constants and (found := _disagreement(world, feature, name, *constants[name])):
                yield found


def _constants(setup: Setup) -> dict[str, tuple[float, str]]:
    assembly = setup.assembly
    wired = {wire.sink for wire in assembly.wires}
    found = {
        port.info.name: (port.initial, port.info.unit)
        for slot, port in enumerate(assembly.ports)
        if slot not in wired and port.info.direction == "in" and (port.driven or port.owner == "parameter")
    }
    return found | {f"{it.path}.mass": (it.mass, "kg") for it in assembly.mission.mechanics.bodies}


def _disagreement(world: CaseInstances, feature: Instance, name: str, number: float, unit: str) -> Diagnostic | None:
    with suppress(ModelError, UnitError, ValueError):  # they are not of one kind, or judging it says why
        value, term = world.value_of(feature), Evaluator(world, {}).value(feature)
        if value and value.fixed and term and (term.operator, term.sort) == ("constant", "number"):
            stated, _, given = quantity_text(term).removesuffix("]").partition(" [")
            if not math.isclose(converted(float(stated), given, unit), number, rel_tol=_SAME):
                what = f"{feature} is {f'{stated} {given}'.strip()}, but {name} is {f'{number:.7g} {unit}'.strip()}"
                fix = "make them agree, or let the case set the scene's value from the model"
                return warning("disagreement", f"{what} in the scene; {fix}", value.expression.at)
    return None


def _key(name: str) -> str:
    return name.replace("_", "").casefold()
