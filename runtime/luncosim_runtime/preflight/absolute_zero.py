"""Finds a temperature level that is given a value below absolute zero, as Celsius written for kelvins is."""

from collections.abc import Iterator, Sequence

from luncosim_core.diagnostics import Diagnostic, error
from luncosim_runtime.modelica.differences import constant
from luncosim_runtime.preflight.interfaces import Interface
from luncosim_runtime.preflight.ports import PortPlan
from luncosim_runtime.preflight.settings import place_of
from luncosim_runtime.scene.mission import PortAddress


def below_absolute_zero(interfaces: Sequence[Interface], plan: PortPlan) -> Iterator[Diagnostic]:
    """An unmarked one may be an offset, unless its model's own value is plainly a level."""
    for interface in interfaces:
        for name, variable in interface.variables.items():
            is_level = variable.is_level or constant(variable.default or 0.0).form == "reference"
            if not (variable.unit == "K" and is_level):
                continue
            draft = plan.by_address.get(PortAddress(interface.program.path, "in", name))
            if draft and (port := draft.authored) and not port.sources and draft.initial < 0:
                fix = f"if that is Celsius, write {draft.initial + 273.15:g}"
                message = f"{port.address} is {draft.initial:g} K, which is below absolute zero; {fix}"
                yield error("bad-value", message, place_of(port))
