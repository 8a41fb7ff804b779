"""The handlers for a run's time, ports and joints."""

from collections.abc import Callable
from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_core.readings import RunStatus
from luncosim_runtime.control.handlers.schema import schema
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles, handles_for_scripts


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
    _pace(session, command)
    return session.status()


def _pace(session: Session, command: commands.SetTimeTransport) -> None:
    if command.playing and session.loaded:
        _ = session.movable_run
    if command.playing is not None:
        session.playing, session.steps = command.playing, 0
        if session.loaded:
            session.loaded.goal = None
    if command.rate is not None:
        session.rate = command.rate


@handles_for_scripts
def _pace_from_script(session: Session, command: commands.SetTimeTransport) -> None:
    """With no reply, since that would tell the script about the wall clock."""
    _pace(session, command)
    if command.playing is False and session.watcher:
        session.run.simulation.master.interrupted = True


@handles
def _step_physics(session: Session, command: commands.StepPhysics) -> RunStatus:
    if command.hold is not None and command.steps is None:
        return _set_time_transport(session, commands.SetTimeTransport(playing=not command.hold))
    if command.hold is False:
        raise CommandError("steps leave the run paused; send `hold: false` on its own afterwards")
    if playback := session.playback:
        session.playing = False
        playback.seek(playback.tick + (command.steps or 1))
        return session.status()
    run = session.movable_run
    session.playing, run.goal = False, None
    session.steps += (command.steps or 1) - 1  # the rest follow without holding up other clients
    run.advance(1)
    return session.status()


@handles
def _exit(session: Session, command: commands.Exit) -> None:
    session.leaving = True


@handles
def _get_port(session: Session, command: commands.GetPort) -> float:
    table = session.run.simulation.table
    return table.cells[table.to_read(session.entity(command.api_id).path, command.name)]


@handles
def _generated_modelica_source(session: Session, command: commands.GeneratedModelicaSource) -> dict[str, str]:
    return session.run.setup.assembly.generated_sources()


@handles
def _set_port(session: Session, command: commands.SetPort) -> Change:
    return _set_ports(session, commands.SetPorts(command.api_id, [(command.name, command.value)]))


@handles
def _set_ports(session: Session, command: commands.SetPorts) -> Change:
    return _writing(session, command, session.run.simulation.table.override)


@handles_for_scripts
def _set_ports_from_script(session: Session, command: commands.SetPorts) -> Change:
    return _writing(session, command, session.run.simulation.table.set)


def _writing(session: Session, command: commands.SetPorts, write: Callable[[int, float], None]) -> Change:
    table, path = session.run.simulation.table, session.entity(command.target).path
    writes = [(table.to_write(path, name), value) for name, value in command.writes]
    for slot, value in writes:
        table.check(slot, value)

    def apply() -> None:
        for slot, value in writes:
            write(slot, value)

    return apply


@handles
def _release_port(session: Session, command: commands.ReleasePort) -> Change:
    table = session.run.simulation.table
    return partial(table.release, table.to_write(session.entity(command.api_id).path, command.name))


@handles
def _detach_joint(session: Session, command: commands.DetachJoint) -> Change:
    path, physics = session.entity(command.target).path, session.run.simulation.physics
    if not physics or path not in physics.joints:
        raise CommandError(f"{path} is not a joint; name a joint prim")
    return partial(physics.engine.detach, physics.joints[path])
