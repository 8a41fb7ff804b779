"""The handlers for a run's ports, joints and networks."""

from collections.abc import Callable
from functools import partial

from luncosim_core import commands
from luncosim_core.commands import CommandError
from luncosim_runtime.control.session import Session
from luncosim_runtime.control.table import Change, handles, handles_for_scripts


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
    if physics.is_held:
        raise CommandError("no body moves while a vehicle follows the terrain; hand it back", CommandError.WRONG_STATE)
    return partial(physics.detach, physics.joints[path])
