"""Refuses a constant on a body's mass port that contradicts what its `physics:` attributes state."""

from math import isclose

from luncosim_runtime.scene.mechanics import Body
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.prims import Prim

_ROUNDING = 1e-5  # one may be a float and the other a double


def refuse_second_masses(prim: Prim, body: Body) -> None:
    """A wire or a `--set` is meant to override."""
    facts = [("mass", "physics:mass", body.mass)]
    for at, axis in enumerate("xyz"):
        facts.append((f"inertia_{axis}{axis}", "physics:diagonalInertia", body.inertia[at][at]))
        facts.append((f"com_{axis}", "physics:centerOfMass", body.centre_of_mass[at]))
    for port, rival, stated in facts:
        name = f"inputs:{port}"
        attribute = prim.usd.GetAttribute(name)
        if not attribute or attribute.HasAuthoredConnections() or not isinstance(value := attribute.Get(), float | int):
            continue
        if prim.origin(name).file == COMMAND_LINE or prim.is_luncosims(name) or not _is_stated(prim, rival):
            continue
        if not isclose(value, stated, rel_tol=_ROUNDING, abs_tol=1e-9):
            raise prim.refusal(name, f"is {value:g}, but {rival} makes it {stated:g}; remove one of them")


def _is_stated(prim: Prim, name: str) -> bool:
    """The schema's fallback means that it is derived."""
    attribute = prim.usd.GetAttribute(name)
    if not (attribute and attribute.HasAuthoredValue()):
        return False
    numbers = [attribute.Get()] if name == "physics:mass" else list(attribute.Get())
    return -float("inf") not in numbers if name == "physics:centerOfMass" else any(numbers)
