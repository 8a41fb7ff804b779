"""Each value and variant by which a case or a study departs from its scene must have a way to what the case judges."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress

from msgspec.structs import replace

from luncosim_core.diagnostics import InputError
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.influence import changed_by
from luncosim_runtime.run.idle_parameters import variables_by_attribute
from luncosim_runtime.run.reach import is_judged, value_reaches
from luncosim_runtime.run.setup import Setup, quietly, scenes_of, set_up_cases
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.recent import Recent
from luncosim_runtime.verification import Case
from luncosim_runtime.verification.design_values import is_design_value

_FOUND = Recent[tuple[Assembly, list[str]]](2)  # with its assembly, so that the id stays its own
_FLOAT = 2e-7  # as near as a `float` holds a number


def misaimed(setup: Setup, name: str) -> Iterator[str]:
    """A study judges its own changes before it runs."""
    for case in (it for it in setup.cases if it.name == name and isinstance(it, Case) and it.measures):
        if (changes := {**case.set, **case.variants}) and not setup.what_if:
            yield from _misaimed(setup, changes)


def _misaimed(setup: Setup, changes: Mapping[str, str]) -> list[str]:
    def found() -> tuple[Assembly, list[str]]:
        idle = (it for it in changes if matters(setup, it) is False and not is_excused(setup, it))
        what = "leads to nothing that the case judges within its windows; correct it, or remove it"
        return setup.assembly, [f"{it} = {changes[it]} {what}" for it in idle]

    return _FOUND.get(id(setup.assembly), found)[1]


def matters(setup: Setup, key: str) -> bool | None:
    """One of the launch's values or variants. None if it only says what the scene does."""
    with suppress(InputError):  # the scene is not whole without it
        if key in setup.launch.variants:
            return _choice_reaches(setup, key)
        if not _value_matters(setup, key):
            return None if _is_the_scenes(setup, key) else False
    return True


def _value_matters(setup: Setup, key: str) -> bool:
    """A switch that a case only restates is as shut as in the scene. A study's may be open in another run."""
    if setup.launch.case:
        return value_reaches(setup, key)
    changed = (it for it in setup.launch.values if it != key and not _is_the_scenes(setup, it))
    usual = _number(_without(setup, key), key) if ".inputs:" in key else None
    usual = None if usual == _number(setup.assembly, key) else usual
    return value_reaches(setup, key, (), usual) or value_reaches(setup, key, list(changed), usual)


def is_excused(setup: Setup, key: str) -> bool:
    """The case takes it from the model, or another case of its scene has the same, and there it matters."""
    case = setup.cases[0]
    if not isinstance(case, Case):
        return False
    if key in case.sourced:
        return True
    text = {**setup.launch.values, **setup.launch.variants}[key]
    for other in (it for it in setup.plan.cases if it.scene == case.scene and it.name != case.name and it.measures):
        if {**other.set, **other.variants}.get(key) == text:
            with suppress(InputError):
                if matters(_set_up(setup, other, other.set, other.variants), key):
                    return True
    return False


def _set_up(setup: Setup, case: Case | None, values: Mapping[str, str], variants: Mapping[str, str]) -> Setup:
    until = setup.plan.end_of(case) if case else None
    launch = replace(setup.launch, values=dict(values), variants=dict(variants), until=until, faults=[], departure=None)
    twin, cases = setup.assets.twin, [case] if case else []
    return set_up_cases(launch, twin, setup.authored.scene, setup.plan, cases, quietly, scenes_of(twin, launch))


def _without(setup: Setup, target: str) -> Assembly:
    others = {key: text for key, text in setup.launch.values.items() if key != target and not is_design_value(key)}
    return _set_up(setup, None, others, setup.launch.variants).assembly


def _is_the_scenes(setup: Setup, target: str) -> bool:
    if is_design_value(target):
        return False
    plain = _without(setup, target)
    given, own = _number(setup.assembly, target), _number(plain, target)
    if given is None or own is None:
        return given is own and setup.assembly.mission.mechanics == plain.mission.mechanics
    return math.isclose(given, own, rel_tol=_FLOAT)


def _number(assembly: Assembly, target: str) -> float | None:
    path, _, parameter = target.partition(".lunco:param:")
    if parameter:
        return assembly.mission.entities[path].parameters.get(parameter)
    for placed in assembly.models:
        definition, name = placed.model.definition, variables_by_attribute(placed.model).get(target, "")
        if name and name not in placed.slots:
            derived = definition.derive(placed.parameters) if definition.derive else {}
            if name in (known := {**definition.structural, **derived, **placed.parameters}):
                return known[name]
    slot = assembly.slots_by_name.get(target)
    return None if slot is None else assembly.ports[slot].initial


def _choice_reaches(setup: Setup, key: str) -> bool | None:
    """One of the things that it changes is enough. Only ports and models are followed."""
    launch, scene = setup.launch, setup.authored.scene
    scenes = scenes_of(setup.assets.twin, launch)
    chosen = scenes.read(scene, {}, launch.variants) if launch.values else setup.authored
    usual = scenes.read(scene, {}, {it: choice for it, choice in launch.variants.items() if it != key})
    if _but_programs(chosen) != _but_programs(usual):
        return True
    if (chosen.ports, chosen.programs, chosen.entities) == (usual.ports, usual.programs, usual.entities):
        return None
    attributes = {it for it, _ in _attributes(chosen) ^ _attributes(usual)} - launch.values.keys()
    prims = {it.path for it in {*chosen.programs} ^ {*usual.programs}}
    if not prims <= chosen.entities.keys() and chosen.scripts:  # a script may miss one that is gone
        return True
    present = {it for it in attributes if it.partition(".")[0] in chosen.entities}
    reached = changed_by(setup.assembly, prims=prims)
    return is_judged(setup, reached) or any(
        value_reaches(setup, it, {*present, *launch.values}) for it in sorted(present)
    )


def _attributes(mission: Mission) -> set[tuple[str, object]]:
    ports = {
        (f"{at.prim}.{at.direction}puts:{at.name}", (it.value, it.sources, it.scaling, it.unit, it.frame))
        for it in mission.ports
        for at in [it.address]
    }
    entities = mission.entities.values()
    return {
        *ports,
        *((f"{it.path}.lunco:param:{key}", value) for it in entities for key, value in it.parameters.items()),
    }


def _but_programs(mission: Mission) -> object:
    models = {it.path for it in mission.models}
    places = [(it.path, it.type, it.pose) for it in mission.entities.values() if it.path not in models]
    bare = replace(mission, entities={}, ports=(), programs=(), layers=(), inactive={}, diagnostics=(), sheet_values=())
    return bare, places, mission.scripts
