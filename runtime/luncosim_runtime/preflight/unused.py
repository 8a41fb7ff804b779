"""Finds each value or wire that goes to a parameter or input that its program only declares."""

import re
from collections.abc import Collection, Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.scripts import Scripts
from luncosim_runtime.preflight.settings import place_of
from luncosim_runtime.scene.mission import PortAddress


def unused_values(
    models: Sequence[Model], plan: PortPlan, scripts: Scripts, limited: Collection[int], measured: Collection[str]
) -> Iterator[Diagnostic]:
    """A model with no outputs is there to show its inputs."""
    scripted = {re.split(r"[.:/]", text)[-1] for text in scripts.strings}

    def is_read(path: str, name: str) -> bool:
        drafts = filter(None, (plan.by_address.get(PortAddress(path, way, name)) for way in ("in", "out")))
        is_shared = any(it.owner == "physics" or it.feeds_a_wire or it.slot in limited for it in drafts)
        is_measured = any(f"{path}.{way}{name}" in measured for way in ("", "inputs:", "outputs:"))
        return is_shared or is_measured or name in scripted or name in scripts.strings

    for model in models:
        unused, derives = model.definition.unused, model.definition.derives
        if all(it.role in ("input", "parameter") for it in model.definition.variables.values()):
            continue
        for interface in model.interfaces:
            path = interface.program.path
            prefix = f"{model.network.instances[path]}." if model.network else ""
            idle = {it: "never uses it" for it in interface.variables if prefix + it in unused}
            for name, it in ((name, it) for name, it in derives.items() if name.startswith(prefix)):
                name, *results = (each.removeprefix(prefix) for each in (name, *it))
                if not any(is_read(path, each) for each in (name, *results)):
                    idle[name] = f"uses it only for {', '.join(results[:3]) or 'parameters'}, which nothing reads"
            for name in (it for it in interface.variables if it in idle):
                draft = plan.by_address.get(PortAddress(path, "in", name))
                if (
                    draft
                    and draft.driven
                    and (port := draft.authored)
                    and not (port.is_luncosims or is_read(path, name))
                ):
                    at, what = interface.variables[name].location, "wire" if port.sources else "value"
                    is_plain = interface.program.file.suffix == ".py" or prefix + name not in unused
                    caveat = "" if is_plain else " (not in a start that an equation overrules, or behind a switch)"
                    message = (
                        f"{port.address} has no effect, as {interface.name} declares it at {at} and {idle[name]}; "
                        f"use it there{caveat}, or remove this {what}"
                    )
                    yield error("idle-input", message, port.wire_origin.locate() if port.sources else place_of(port))
