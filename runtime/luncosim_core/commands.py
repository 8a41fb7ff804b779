"""Every action on a run and every reading from it, defined once. The type parameter is the reply's type."""

from typing import Annotated, ClassVar, Generic, TypeVar

from msgspec import Meta, Struct

from luncosim_core.readings import Description, Frame, RunStatus

Reply = TypeVar("Reply")
Target = int | str  # an entity id or a prim path

MIN_RATE = 0.01
MAX_RATE = 10_000.0


class CommandError(Exception):
    """A command was refused. The code is the HTTP status that LunCoSim gives for that kind of refusal."""

    UNKNOWN_COMMAND = 400
    UNKNOWN_ENTITY = 404
    WRONG_STATE = 409
    BAD_PARAMETERS = 422
    INTERNAL = 500

    def __init__(self, message: str, code: int = BAD_PARAMETERS) -> None:
        super().__init__(message)
        self.code = code


class Command(Struct, Generic[Reply], frozen=True, forbid_unknown_fields=True):
    # Such a command waits for its place in the tick, is recorded for replay, and makes the run a what-if.
    changes_simulation: ClassVar[bool] = False


class GetStatus(Command[RunStatus], frozen=True):
    """The run's state, time and rate."""


class Describe(Command[Description], frozen=True):
    """The participants, ports and wires, once the run has loaded."""


class Watch(Command[Frame], frozen=True):
    """The status, with the ports and the stretch of the log that a screen shows."""

    slots: list[int] = []
    history: Annotated[int, Meta(ge=0, le=256)] = 0  # samples for each port
    log_start: Annotated[int, Meta(ge=0)] | None = None  # None follows the end
    log_rows: Annotated[int, Meta(ge=0, le=1000)] = 0
    log_filter: str = ""  # only the lines that contain this, whatever its case; positions then count those lines
    requirements_revision: int = -1


class SetTimeTransport(Command[RunStatus], frozen=True):
    """Play or pause, and set the pace. Playing a finished run continues it."""

    playing: bool | None = None
    rate: Annotated[float, Meta(ge=MIN_RATE, le=MAX_RATE)] | None = None


class StepPhysics(Command[RunStatus], frozen=True):
    """Pause, then advance by whole ticks."""

    steps: Annotated[int, Meta(ge=1, le=1_000_000)] = 1


class Ping(Command[None], frozen=True):
    """Does nothing."""


class GetPort(Command[float], frozen=True):
    """One port's value. An output is read before an input of the same name."""

    api_id: Target
    name: str


class GeneratedModelicaSource(Command[dict[str, str]], frozen=True):
    """The Modelica that each network became, by its root's path."""


class SetPort(Command[None], frozen=True):
    """Override an input, against wires and scripts, until it is released."""

    changes_simulation = True
    api_id: Target
    name: str
    value: float


class ReleasePort(Command[None], frozen=True):
    """End an override."""

    changes_simulation = True
    api_id: Target
    name: str


class DetachJoint(Command[None], frozen=True):
    """Let a joint's bodies part."""

    changes_simulation = True
    target: Target


class Exit(Command[None], frozen=True):
    """Close the record and end the run's process."""
