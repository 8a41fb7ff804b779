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
    for model in models:
        unused, variables = model.definition.unused, model.definition.variables.values()
        if not unused or all(it.role in ("input", "parameter") for it in variables):
            continue
        for interface in model.interfaces:
            path = interface.program.path
            prefix = f"{model.network.instances[path]}." if model.network else ""
            for name in (it for it in interface.variables if prefix + it in unused):
                draft = plan.by_address.get(PortAddress(path, "in", name))
                if not (draft and draft.driven and (port := draft.authored)) or port.is_luncosims:
                    continue
                is_measured = f"{path}.{name}" in measured or f"{path}.inputs:{name}" in measured
                is_shared = draft.owner == "physics" or draft.feeds_a_wire or draft.slot in limited
                if not (is_measured or is_shared or name in scripted):
                    at, what = interface.variables[name].location, "wire" if port.sources else "value"
                    is_python = interface.program.file.suffix == ".py"
                    caveat = "" if is_python else " (not in a start that an equation overrules, or behind a switch)"
                    message = (
                        f"{port.address} has no effect, as {interface.name} declares it at {at} and never uses it; "
                        f"use it there{caveat}, or remove this {what}"
                    )
                    yield error("idle-input", message, port.wire_origin.locate() if port.sources else place_of(port))
