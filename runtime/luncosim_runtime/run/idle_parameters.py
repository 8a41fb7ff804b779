"""A parameter that a scene, a case, `--set` or a study gives must reach an equation of its model, as that is bound."""

import math
import re
from collections.abc import Collection, Iterator

from luncosim_core.diagnostics import Diagnostic, Location, error, place
from luncosim_runtime.kinds.parameters import settable_parameters, usd_spellings
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.modelica.acting import acts
from luncosim_runtime.modelica.machine import derived_parameters
from luncosim_runtime.preflight import Assembly, Placed
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.scene.origin import COMMAND_LINE, Origin


def overruled(
    assembly: Assembly, targets: Collection[str], chosen: Collection[str], measured: Collection[str]
) -> Iterator[Diagnostic]:
    """Among `targets`. A switch is not taken as fixed if it is among `chosen`, which the run is also given."""
    prims = {it.partition(".")[0] for it in targets}
    for model in (it.model for it in assembly.models):
        code = model.definition.code
        if not isinstance(code, CompiledModel) or prims.isdisjoint(it.program.path for it in model.interfaces):
            continue
        names = variables_by_attribute(model)
        slots = {name: assembly.slots_by_name.get(target) for target, name in names.items()}
        replaced = {name for name, slot in slots.items() if slot is not None and assembly.ports[slot].driven}
        replaced |= model.parameters.keys()
        switches = [names[it] for it in chosen if it in names]
        open_ = settable_parameters(code) - model.definition.unused - model.definition.derives.keys()  # refused already
        for target in (it for it in targets if names.get(it, "") in open_):
            is_used, following = acts(code, names[target], model.parameters, replaced, switches)
            shown = (it for it, name in names.items() if name in following)
            if code.program.outputs and not (is_used or any(is_read(assembly, it, measured) for it in shown)):
                at = place(code.variable(names[target]).location)
                what = f"{code.name} ({at}) has it only in a default that is replaced, or behind a switch that is off"
                message = f"this has no effect, as {what}; set what replaces it or the switch, or remove this"
                yield error("idle-input", message, Location(f"--set {target}"))


def shadowed(assembly: Assembly, placed: Placed, measured: Collection[str]) -> Iterator[str]:
    """Words on each value of the scene's that only goes into defaults which the scene replaces with other values.

    A what-if may replace a default, and so may a layer over the part that gives the value.
    """
    code, given = placed.model.definition.code, placed.parameters
    if not (isinstance(code, CompiledModel) and given):
        return
    names = variables_by_attribute(placed.model)
    inputs = (it for it in assembly.mission.ports if it.address.direction == "in" and it.origin.file != COMMAND_LINE)
    targets = {f"{it.address.prim}.inputs:{it.address.name.replace('.', ':')}": it for it in inputs}
    ports = {name: targets[at] for at, name in names.items() if at in targets}
    values = {name: it.value for name, it in ports.items() if it.value is not None and not it.sources}
    usual = {name: it.default for name, it in code.variables.items() if name not in code.structural}
    for name in (it for it in values if it in given and not _is_near(values[it], usual.get(it))):
        origin = ports[name].origin
        others = {it for it in values if it != name and _is_beside_or_under(ports[it].origin, origin)}
        if not others or (found := acts(code, name, given, others, ()))[0]:
            continue
        is_used, following = acts(code, name, given, (), ())
        if not is_used or any(is_read(assembly, it, measured) for it in names if names[it] in found[1]):
            continue
        kept = {it: value for it, value in given.items() if it == name or it not in following}
        defaults = {**usual, **derived_parameters(code, kept)}
        for other in [it for it in sorted(others & following) if not _is_near(values[it], defaults.get(it))][:1]:
            at = place(origin.locate())
            yield f"{name} is given a value, but only goes into the default of {other}, which is replaced ({at})"


def _is_beside_or_under(origin: Origin, other: Origin) -> bool:
    """In the same prim's text, or in a weaker layer and in no variant."""
    is_beside = origin.file == other.file and origin.key.rpartition(".")[0] == other.key.rpartition(".")[0]
    return is_beside or (origin.weakness > other.weakness and "{" not in origin.key)


def _is_near(value: float, other: float | None) -> bool:
    return other is not None and math.isclose(value, other, rel_tol=2e-7)  # as near as a `float` holds it


def variables_by_attribute(model: Model) -> dict[str, str]:
    """Of a Modelica model or a network."""
    if not isinstance(code := model.definition.code, CompiledModel):
        return {}
    spelt, names = usd_spellings({*code.variables, *code.structural}), dict[str, str]()
    for path in (it.program.path for it in model.interfaces):
        prefix = f"{model.network.instances[path]}:" if model.network else ""
        names |= {f"{path}.inputs:{it.removeprefix(prefix)}": spelt[it] for it in spelt if it.startswith(prefix)}
    return names


def is_read(assembly: Assembly, target: str, measured: Collection[str]) -> bool:
    """Whether a wire, a limit, physics, a script or a measure may read this input of a program."""
    slot, name = assembly.slots_by_name.get(target), target.rpartition(":")[2]
    is_named = any(re.split(r"[.:]", it)[-1] == name for it in (*assembly.scripts.strings, *measured))
    is_shared = slot in assembly.physics_slots.values() or slot in assembly.limits
    return is_named or is_shared or any(it.source == slot for it in assembly.wires)
