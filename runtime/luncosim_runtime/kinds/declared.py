"""Checks on the ports that a user's own code declares, whatever its language."""

from collections.abc import Iterable, Iterator

from luncosim_core.diagnostics import InputError, error
from luncosim_core.unit_slips import unit_slip
from luncosim_runtime.kinds.kind import Request
from luncosim_runtime.modelica.model import Variable
from luncosim_runtime.scene.mission import AuthoredPort


def valued_outputs(request: Request) -> Iterator[AuthoredPort]:
    """A 0 is only how scenes declare an output."""
    return (it for it in request.ports if it.address.direction == "out" and it.value and not it.sources)


def check_units(request: Request, variables: Iterable[Variable]) -> None:
    """A word of the user's own, such as `ticks`, is a label. A near miss of a unit would never be converted."""
    stated = [(it.name, it.unit, it.location) for it in variables if it.unit]
    stated += ((it.address.name, it.unit, it.unit_origin.locate()) for it in request.ports if it.unit)
    for name, unit, at in stated:
        if message := unit_slip(name, unit):
            raise InputError(error("unit-mismatch", message, at))
