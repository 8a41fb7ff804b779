"""A parameter that a case, `--set` or a study gives must reach an equation of its model, as the scene binds that."""

import re
from collections.abc import Collection, Iterator

from luncosim_core.diagnostics import Diagnostic, Location, error, place
from luncosim_runtime.kinds.parameters import settable_parameters, usd_spellings
from luncosim_runtime.modelica import CompiledModel
from luncosim_runtime.modelica.acting import acts
from luncosim_runtime.preflight import Assembly
from luncosim_runtime.preflight.models import Model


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
