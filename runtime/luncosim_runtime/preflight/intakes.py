"""Tells each input and parameter by which conversion numbers its model multiplies it."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.preflight.models import Model
from luncosim_runtime.preflight.ports import Draft, PortPlan
from luncosim_runtime.scene.mission import PortAddress


def mark_rescaled(models: Sequence[Model], plan: PortPlan) -> None:
    for model in models:
        rescaled = model.definition.equations.rescaled
        for name, _, draft in taken_ports(model, plan) if rescaled else ():
            draft.intake = replace(draft.intake, rescaled_by=rescaled.get(name.partition("[")[0], ()))


def taken_ports(model: Model, plan: PortPlan) -> Iterator[tuple[str, Variable, Draft]]:
    """Its inputs and parameters that have a port, each by its name in the model."""
    for interface in model.interfaces:
        path = interface.program.path
        instance = f"{model.network.instances[path]}." if model.network else ""
        for name, variable in interface.variables.items():
            if variable.role in ("input", "parameter") and (port := plan.by_address.get(PortAddress(path, "in", name))):
                yield instance + name, variable, port
