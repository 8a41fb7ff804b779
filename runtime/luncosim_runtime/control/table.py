"""The command table: one handler for each type in luncosim_core.commands.

The handler of a command that changes the simulation checks it now, and returns the change to make.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, get_type_hints

import msgspec

from luncosim_core import commands
from luncosim_core.commands import Command, CommandError
from luncosim_core.diagnostics import advice
from luncosim_core.readings import Description, Frame, RunStatus
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.watching import describe
from luncosim_runtime.cosim.ports import PortError

Change = Callable[[], None]
Handler = TypeVar("Handler", bound=Callable[..., Any])
TABLE: dict[str, tuple[type[Command[Any]], Callable[..., Any]]] = {}


def from_outside(session: Session, name: str, parameters: dict[str, Any], sender: str) -> Any:
    command, result = _handle(session, name, parameters)
    if not command.changes_simulation:
        return result
    session.movable_run.queue(command, sender, result)
    return None


def from_script(session: Session, name: str, parameters: dict[str, Any], _sender: str) -> Any:
    """A script is already at the tick's place for commands, and is part of the mission, not a what-if."""
    if name in _OPERATORS_ONLY:
        raise CommandError(f"{name} depends on who is watching, so a script cannot use it", CommandError.WRONG_STATE)
    command, result = _handle(session, name, parameters)
    return result() if command.changes_simulation else result


def _handle(session: Session, name: str, parameters: dict[str, Any]) -> tuple[Command[Any], Any]:
    if name not in TABLE:
        fix = advice(name, TABLE, f"the commands are {', '.join(sorted(TABLE))}")
        raise CommandError(f"there is no command {name}; {fix}", CommandError.UNKNOWN_COMMAND)
    kind, handler = TABLE[name]
    try:
        command = msgspec.convert(parameters, kind)
        return command, handler(session, command)
    except (msgspec.ValidationError, PortError) as problem:
        raise CommandError(str(problem)) from None


def _handles(handler: Handler) -> Handler:
    kind = get_type_hints(handler)["command"]
    TABLE[kind.__name__] = kind, handler
    return handler


# Their replies or effects follow the wall clock, which would make a script's run differ from one time to the next.
_OPERATORS_ONLY = {"GetStatus", "Watch", "StepPhysics", "SetTimeTransport", "Exit"}


@_handles
def _ping(session: Session, command: commands.Ping) -> None:
    pass


@_handles
def _get_status(session: Session, command: commands.GetStatus) -> RunStatus:
    return session.status()


@_handles
def _describe(session: Session, command: commands.Describe) -> Description:
    if session.refusal:
        return Description(session.name, "", 0.0, None, [], [], [])
    return describe(session.run.setup)


@_handles
def _watch(session: Session, command: commands.Watch) -> Frame:
    status = session.status()
    return session.watcher.frame(command, status) if session.loaded and session.watcher else Frame(status)


@_handles
def _set_time_transport(session: Session, command: commands.SetTimeTransport) -> RunStatus:
    if command.playing and session.loaded:
        _ = session.movable_run
    if command.playing is not None:
        session.playing, session.steps = command.playing, 0
    if command.rate is not None:
        session.rate = command.rate
    return session.status()


@_handles
def _step_physics(session: Session, command: commands.StepPhysics) -> RunStatus:
    run = session.movable_run
    session.playing = False
    session.steps += command.steps - 1  # the rest follow without holding up other clients
    run.advance(1)
    return session.status()


@_handles
def _exit(session: Session, command: commands.Exit) -> None:
    session.leaving = True


@_handles
def _get_port(session: Session, command: commands.GetPort) -> float:
    table = session.run.simulation.table
    return table.cells[table.to_read(session.entity(command.api_id).path, command.name)]


@_handles
def _generated_modelica_source(session: Session, command: commands.GeneratedModelicaSource) -> dict[str, str]:
    return session.run.setup.assembly.generated_sources()


@_handles
def _set_port(session: Session, command: commands.SetPort) -> Change:
    table = session.run.simulation.table
    slot = table.to_write(session.entity(command.api_id).path, command.name)
    table.check(slot, command.value)
    return partial(table.override, slot, command.value)


@_handles
def _release_port(session: Session, command: commands.ReleasePort) -> Change:
    table = session.run.simulation.table
    return partial(table.release, table.to_write(session.entity(command.api_id).path, command.name))


@_handles
def _detach_joint(session: Session, command: commands.DetachJoint) -> Change:
    path, physics = session.entity(command.target).path, session.run.simulation.physics
    if not physics or path not in physics.joints:
        raise CommandError(f"{path} is not a joint; name a joint prim")
    return partial(physics.engine.detach, physics.joints[path])
