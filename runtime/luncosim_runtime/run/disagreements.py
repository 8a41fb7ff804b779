"""The values that the SysML model gives one way, and a scene another."""

import math
from collections import deque
from collections.abc import Container, Iterator
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_core.units import UnitError
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.scene.amounts import converted
from luncosim_runtime.verification.design_values import quantity_text
from luncosim_runtime.verification.relevance import unrelated_files
from luncosim_sysml import CaseInstances, Evaluator, Instance, ModelError
from luncosim_sysml.elements import NAMESPACE_KINDS

_SAME = 1e-6  # a scene's `float` has seven digits
_MOST_PARTS = 20_000
_Key = tuple[str, str]  # of a part and its attribute, or of a prim and its port


def disagreements(setup: Setup) -> Iterator[Diagnostic]:
    """A feature meets a constant through a case's measure, or where part and prim, attribute and port share names."""
    constants = _constants(setup)
    by_name: dict[_Key, list[str]] = {}
    for name in constants:
        prim, _, port = name.partition(".")
        by_name.setdefault((_key(prim.rpartition("/")[2]), _key(port)), []).append(name)
    read: set[str] = set()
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
        read.update(name for _, name in pairs)
    world = CaseInstances(setup.plan.model)
    for key, features in _namesakes(world, by_name, _other_missions(setup)).items():
        name, *others = by_name[key]
        if not others and name not in read:
            # Of several parts with one name, the scene may show any.
            each = [_disagreement(world, it, name, *constants[name]) for it in features]
            yield from filter(None, each if all(each) else ())


def _other_missions(setup: Setup) -> set[str]:
    plan, scene = setup.plan, setup.assembly.mission.scene
    own = [it for it in plan.all_cases if it.scene == scene]
    others = [it for it in plan.all_cases if it.scene != scene]
    return set(map(str, unrelated_files(plan, *own) - unrelated_files(plan, *others))) if others else set()


def _namesakes(world: CaseInstances, keys: Container[_Key], skipped: Container[str]) -> dict[_Key, list[Instance]]:
    """The attributes, of the parts in the model's packages, that have those names."""
    found: dict[_Key, list[Instance]] = {}
    parts = (it for it in world.model.elements if it.kind == "part" and not it.is_definition)
    tops = (it for it in parts if it.owner and it.owner.kind in (*NAMESPACE_KINDS, "file"))
    pending = deque(world.instance_of(it) for it in tops if it.at.file not in skipped)
    for _ in range(_MOST_PARTS):
        if not pending:
            break
        part = pending.popleft()
        with suppress(ModelError):  # the check of the model says why
            for it in world.members(part, ("attribute",)):
                if (key := (_key(part.element.label), _key(it.element.label))) in keys:
                    found.setdefault(key, []).append(it)
            around = {it.element for it in part.ancestors()}  # a type may hold parts of its own type
            pending += (it for it in world.members(part, ("part",)) if it.element not in around)
    return found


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
