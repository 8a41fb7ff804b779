"""The two ways in which a model is refused."""

from luncosim_core.diagnostics import InputError, Location, error

OR_OPENMODELICA = ', or set lunco:program:compiler = "openmodelica"'


def unsupported(what: str, remedy: str, at: Location) -> InputError:
    """Sound Modelica that this translation cannot run."""
    return InputError(error("modelica-unsupported", f"{what}; {remedy}{OR_OPENMODELICA}", at))


def invalid(what: str, remedy: str, at: Location) -> InputError:
    """A mistake that no other compiler would accept either."""
    return InputError(error("modelica", f"{what}; {remedy}", at))
