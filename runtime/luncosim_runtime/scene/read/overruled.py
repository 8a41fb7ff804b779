"""Refuses an attribute that a port of the same prim overrules."""

from collections.abc import Iterable
from math import isclose

from luncosim_core.diagnostics import InputError, Location, error
from luncosim_runtime.scene.mechanics import Body, Freedom
from luncosim_runtime.scene.origin import COMMAND_LINE
from luncosim_runtime.scene.read.prims import Prim

_ROUNDING = 1e-5  # one may be a float and the other a double


def stated_masses(prim: Prim, body: Body) -> tuple[tuple[str, str, float], ...]:
    return tuple(it for it in _masses(body) if _is_stated(prim, it[1]))


def _masses(body: Body) -> list[tuple[str, str, float]]:
    """Each input, the attribute that gives the same, and the body's value."""
    facts = [("mass", "physics:mass", body.mass)]
    for at, axis in enumerate("xyz"):
        facts.append((f"inertia_{axis}{axis}", "physics:diagonalInertia", body.inertia[at][at]))
        facts.append((f"com_{axis}", "physics:centerOfMass", body.centre_of_mass[at]))
    return facts


def refuse_second_masses(prim: Prim, body: Body) -> None:
    """A `--set` on the port is meant to override. Only the run shows what a wire carries."""
    facts = _masses(body)
    for port, rival, stated in stated_masses(prim, body):
        _refuse_disagreement(prim, f"inputs:{port}", rival, stated)
    for rival in dict.fromkeys(rival for _, rival, _ in facts):
        _refuse_given_under(prim, [rival], [f"inputs:{port}" for port, its, _ in facts if its == rival])
    _refuse_given_under(prim, ["physics:density"], ["inputs:mass"])


def refuse_second_targets(prim: Prim, freedom: Freedom) -> None:
    """A hinge's or a slide's input aims its spring. Where it has none, a servo takes the place of the whole drive."""
    port, kind = ("inputs:angle", "angular") if freedom.angular else ("inputs:displacement", "linear")
    target, *others = (f"drive:{kind}:physics:{it}" for it in ("targetPosition", "targetVelocity", "damping"))
    drive = freedom.drive
    _refuse_given_under(prim, [target] if drive and drive.stiffness else [target, *others], [port])
    # Exporters write a target of 0, and a scene may aim a part that has a target of its own.
    if drive and drive.target_position and prim.origin(port).file == prim.origin(target).file:
        _refuse_disagreement(prim, port, target, drive.target_position)


def _refuse_given_under(prim: Prim, names: Iterable[str], ports: list[str]) -> None:
    """Any of those that the run gives, if each of the ports has a value or a wire."""
    for name in (it for it in names if it in prim.authored and prim.origin(it).file == COMMAND_LINE):
        if all(map(prim.opinion, ports)):
            fix = "set its source" if prim.usd.GetAttribute(ports[0]).GetConnections() else "set that"
            message = f"the prim's {ports[0]} ({prim.origin(ports[0]).locate()}) overrules this; {fix} instead"
            raise InputError(error("bad-option", message, Location(f"{COMMAND_LINE} {prim.path}.{name}")))


def _refuse_disagreement(prim: Prim, port: str, rival: str, stated: float) -> None:
    attribute = prim.usd.GetAttribute(port)
    if not attribute or attribute.HasAuthoredConnections() or not isinstance(value := attribute.Get(), float | int):
        return
    is_meant = prim.origin(port).file == COMMAND_LINE or prim.is_luncosims(port)
    if not is_meant and not isclose(value, stated, rel_tol=_ROUNDING, abs_tol=1e-9):
        raise prim.refusal(port, f"is {value:g}, but {rival} makes it {stated:g}; remove one of them")


def _is_stated(prim: Prim, name: str) -> bool:
    """The schema's fallback means that it is derived."""
    attribute = prim.usd.GetAttribute(name)
    if not (attribute and attribute.HasAuthoredValue()):
        return False
    numbers = [attribute.Get()] if name == "physics:mass" else list(attribute.Get())
    return -float("inf") not in numbers if name == "physics:centerOfMass" else any(numbers)
