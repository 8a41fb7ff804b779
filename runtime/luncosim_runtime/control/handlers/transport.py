"""The handlers for a run's state and pace."""

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.readings import RunStatus
from luncosim_runtime.control.handlers.schema import schema
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import handles, handles_for_scripts


@handles
def _ping(session: Session, command: commands.Ping) -> None:
    pass


@handles
def _discover_schema(session: Session, command: commands.DiscoverSchema) -> commands.Schema:
    return schema()


@handles
def _get_status(session: Session, command: commands.GetStatus) -> RunStatus:
    return session.status()


@handles
def _set_time_transport(session: Session, command: commands.SetTimeTransport) -> RunStatus:
    session.mode.set_transport(command.playing, command.rate)
    return session.status()


@handles_for_scripts
def _pace_from_script(session: Session, command: commands.SetTimeTransport) -> None:
    """With no reply, since that would tell the script about the wall clock."""
    session.mode.set_transport(command.playing, command.rate)
    if command.playing is False and session.live.watcher:
        session.run.simulation.master.interrupted = True


@handles
def _step_physics(session: Session, command: commands.StepPhysics) -> RunStatus:
    if command.hold is not None and command.steps is None:
        return _set_time_transport(session, commands.SetTimeTransport(playing=not command.hold))
    if command.hold is False:
        raise CommandError("steps leave the run paused; send `hold: false` on its own afterwards")
    session.mode.step(command.steps or 1)
    return session.status()


@handles
def _exit(session: Session, command: commands.Exit) -> None:
    session.leave()
