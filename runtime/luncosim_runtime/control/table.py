"""The command table: one handler for each type in luncosim_core.commands.

The handler of a command that changes the simulation checks it now, and returns the change to make. A handler may
also return another command, which then takes its place.
"""

from collections.abc import Callable
from typing import Any, TypeVar, get_type_hints

import msgspec

from luncosim_core.commands import Command, CommandError, SetPort
from luncosim_core.diagnostics import advice
from luncosim_runtime.control.session import Session
from luncosim_runtime.cosim.ports import PortError
from luncosim_runtime.physics.engine import RayError
from luncosim_runtime.policy.inspection import WouldChangeError

Change = Callable[[], None]
Vet = Callable[[Command[Any]], None]  # sees each command before its handler, and may raise CommandError
Handler = TypeVar("Handler", bound=Callable[..., Any])
Table = dict[str, tuple[type[Command[Any]], Callable[..., Any]]]
TABLE: Table = {}
_FOR_SCRIPTS: Table = {}
_LONGEST_NAME_SHOWN = 100


def _allow(_: Command[Any]) -> None:
    pass


def from_outside(session: Session, name: str, parameters: dict[str, Any], sender: str, vet: Vet = _allow) -> Any:
    session.hear(sender)
    command, result = _handle(session, _recordable(_parse(name, parameters)), TABLE, vet)
    if command.changes_run:
        session.count_change()
    if not command.changes_simulation:
        return result
    session.live.movable_run.queue(command, sender, result)
    return None


def from_script(session: Session, name: str, parameters: dict[str, Any], sender: str) -> Any:
    """A script is already at the tick's place for commands, and is part of the mission, not a what-if."""
    if name in TABLE and TABLE[name][0].operators_only:
        raise CommandError(f"{name} is for operators, so a script cannot use it", CommandError.WRONG_STATE)
    if name not in TABLE or (TABLE[name][0].changes_simulation and name not in _FOR_SCRIPTS):
        world = session.run.simulation.world
        world.bus.raise_event(f"cmd:{name}", sender, name, "debug")
    command, result = _handle(session, _parse(name, parameters), _FOR_SCRIPTS if name in _FOR_SCRIPTS else TABLE)
    return result() if command.changes_simulation else result


def only_reading(session: Session, name: str, parameters: dict[str, Any], sender: str) -> Any:
    """As from a script, for code that must leave the run as it is."""
    if name in _FOR_SCRIPTS:
        raise WouldChangeError
    kind = type(_parse(name, parameters))
    if kind.changes_simulation or (kind.changes_run and not kind.operators_only):
        raise WouldChangeError
    return from_script(session, name, parameters, sender)


def handles(handler: Handler) -> Handler:
    kind = get_type_hints(handler)["command"]
    TABLE[kind.__name__] = kind, handler
    return handler


def handles_for_scripts(handler: Handler) -> Handler:
    """For a command that means something else when a script sends it."""
    kind = get_type_hints(handler)["command"]
    _FOR_SCRIPTS[kind.__name__] = kind, handler
    return handler


def _parse(name: str, parameters: dict[str, Any]) -> Command[Any]:
    if name not in TABLE:
        name = name[:_LONGEST_NAME_SHOWN]
        fix = advice(name, TABLE, f"the commands are {', '.join(sorted(TABLE))}")
        raise CommandError(f"there is no command {name}; {fix}", CommandError.UNKNOWN_COMMAND)
    kind = TABLE[name][0]
    if kind is SetPort and "hold_secs" in parameters:
        raise CommandError("SetPort: hold_secs is not supported; an override lasts until you send ReleasePort")
    if kind.ignores:
        parameters = {key: value for key, value in parameters.items() if key not in kind.ignores}
    try:
        return msgspec.convert(parameters, kind)
    except msgspec.ValidationError as problem:
        raise CommandError(f"{name}: {problem}") from None


def _recordable(command: Command[Any]) -> Command[Any]:
    """JSON can hold values that neither the record nor the socket can, and one that got in would end the run."""
    try:
        msgspec.msgpack.encode(command)
    except OverflowError:
        raise CommandError(f"{type(command).__name__}: a whole number is beyond 64 bits") from None
    return command


def _handle(session: Session, command: Command[Any], table: Table, vet: Vet = _allow) -> tuple[Command[Any], Any]:
    vet(command)
    try:
        result = table[type(command).__name__][1](session, command)
    except (PortError, RayError) as problem:
        raise CommandError(str(problem)) from None
    return _handle(session, result, table, vet) if isinstance(result, Command) else (command, result)
