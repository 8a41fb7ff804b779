"""What the graph marks on its nodes, besides values and alarms."""

from msgspec import Struct

from luncosim_core.commands.base import Command


class OverridesAndFault(Struct, frozen=True):
    overridden: list[str]  # ports
    faulted: str  # a prim, or empty


class GetUpsets(Command[OverridesAndFault], frozen=True):
    """The ports that an override holds, and the participant that faulted."""

    operators_only = True
