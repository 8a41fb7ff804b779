"""A run's ports, joints and networks."""

from luncosim_core.commands.base import Command, Target


class GetPort(Command[float], frozen=True):
    """One port's value. An output is read before an input of the same name."""

    api_id: Target
    name: str


class GeneratedModelicaSource(Command[dict[str, str]], frozen=True):
    """The Modelica that each network became, by its root's path."""


class SetPort(Command[None], frozen=True):
    """Override an input, against wires and scripts, until it is released."""

    changes_simulation = True
    hazard = "It beats the wires and scripts until it is released"
    ignores = ("producer_id",)
    api_id: Target
    name: str
    value: float


class SetPorts(Command[None], frozen=True):
    """Override several inputs of one prim. From a script it is a plain `set`, so that an operator still wins."""

    changes_simulation = True
    hazard = "They beat the wires and scripts until they are released"
    ignores = ("seq", "tick", "producer_id")
    target: Target
    writes: list[tuple[str, float]]


class ReleasePort(Command[None], frozen=True):
    """End an override."""

    changes_simulation = True
    ignores = ("producer_id",)
    api_id: Target
    name: str


class DetachJoint(Command[None], frozen=True):
    """Let a joint's bodies part."""

    changes_simulation = True
    hazard = "The joint cannot be made again"
    target: Target
