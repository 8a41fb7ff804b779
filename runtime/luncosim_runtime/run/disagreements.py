"""The values that the SysML model gives one way, and a scene another."""

from collections.abc import Container, Iterator
from contextlib import suppress

from luncosim_core.diagnostics import Diagnostic, warning
from luncosim_runtime.run.facts import constants_of
from luncosim_runtime.run.setup import Setup
from luncosim_runtime.verification.design_values import name_key
from luncosim_runtime.verification.facts import PARAMETER
from luncosim_runtime.verification.part_trees import design_number, fixed_number, part_tree
from luncosim_runtime.verification.relevance import unrelated_files
from luncosim_runtime.verification.scene_values import SceneValues, difference
from luncosim_sysml import CaseInstances, Instance, ModelError
from luncosim_sysml.elements import NAMESPACE_KINDS

_Key = tuple[str, str]  # of a part and its attribute, or of a prim and its port


def disagreements(setup: Setup) -> Iterator[Diagnostic]:
    """A feature meets a constant through a case's measure, or where part and prim, attribute and port share names."""
    constants = constants_of(setup.assembly)
    by_name: dict[_Key, list[str]] = {}
    for name in constants:
        prim, _, port = name.replace(PARAMETER, ".").partition(".")
        by_name.setdefault((name_key(prim.rpartition("/")[2]), name_key(port)), []).append(name)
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
            names = by_name.get((name_key(feature.parent.element.label), name_key(feature.element.label)), [])
            pairs += [(feature, names[0])] if len(names) == 1 and feature not in binding.measures else []
        for feature, name in pairs:
            is_measured = feature in binding.measures
            if name in constants and (
                found := _disagreement(world, feature, name, *constants[name], is_measured=is_measured)
            ):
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
    for part in part_tree(world, (world.instance_of(it) for it in tops if it.at.file not in skipped)):
        with suppress(ModelError):  # the check of the model says why
            for it in world.members(part, ("attribute",)):
                if (key := (name_key(part.element.label), name_key(it.element.label))) in keys:
                    found.setdefault(key, []).append(it)
    return found


def _disagreement(
    world: CaseInstances, feature: Instance, name: str, number: float, unit: str, *, is_measured: bool = False
) -> Diagnostic | None:
    """A measure takes the place of a default."""
    term = (fixed_number if is_measured else design_number)(world, feature)
    if term and (what := difference(feature, term, name, number, unit)) and (value := world.given_value(feature)):
        return warning("disagreement", f"{what}; {SceneValues.FIX}", value.expression.at)
    return None
