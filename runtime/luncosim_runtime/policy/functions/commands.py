"""Events, the log, and the command table."""

import msgspec

from luncosim_core.commands import CommandError
from luncosim_core.commands.catalogue import command_types
from luncosim_core.readings import EventSeverity
from luncosim_runtime.policy.foreign import DISPLAY_COMMANDS, REFUSED_COMMANDS
from luncosim_runtime.policy.functions.entities import note_write
from luncosim_runtime.policy.functions.rays import casting
from luncosim_runtime.policy.functions.registry import (
    REGISTRY,
    Caller,
    expect,
    host,
    meter,
    number,
    text,
    unsupported,
)
from luncosim_runtime.policy.misses import Rule, is_compared, is_ignored
from luncosim_runtime.rhai import RhaiError, Value
from luncosim_runtime.rhai.values import weigh

_SEVERITIES: dict[str, EventSeverity] = {"warn": "warning", "warning": "warning", "error": "error"}
# The table raises no `cmd:` event for a command that has a handler of its own for scripts.
_AUTHORITY = (
    "PossessVessel",
    "ClaimControl",
    "ReleaseVessel",
    "ReleaseControlClaim",
    "ReleaseControl",
    "EngageAutopilot",
)
_OPERATIONS_PER_MESSAGE = 50  # an event, a line of the log or a command


@host
def emit(caller: Caller, name: Value, value: Value = True) -> bool:
    meter(caller).spend(_OPERATIONS_PER_MESSAGE)
    plain = value if value is None or type(value) in (bool, int, float, str) else text(caller, value)
    world, name = caller.world, expect(name, str, "an event name")
    world.bus.raise_event(name, caller.owner, plain)
    if plain == "PASS" and world.conduct.grounds:
        world.conduct.grounds.note_pass(caller.path, name, world.clock.tick)
    world.lateness.emit(caller.owner, name, world.clock.tick)
    return True


@host
def subscribe(caller: Caller, name: Value) -> None:
    _listen(caller, expect(name, str, "an event name"), prefix=False)


@host
def subscribe_prefix(caller: Caller, prefix: Value) -> None:
    _listen(caller, expect(prefix, str, "the start of an event name"), prefix=True)


def _listen(caller: Caller, name: str, prefix: bool) -> None:
    meter(caller).spend(len(caller.subscriptions))
    if (name, prefix) not in caller.subscriptions:
        caller.subscriptions.append((name, prefix))


@host
def notify_kind(caller: Caller, message: Value, kind: Value) -> None:
    meter(caller).spend(_OPERATIONS_PER_MESSAGE)
    caller.world.say(text(caller, message), caller.path, _SEVERITIES.get(text(caller, kind).lower(), "info"))


@host
def notify(caller: Caller, message: Value) -> None:
    notify_kind(caller, message, "info")


def command(caller: Caller, name: Value, parameters: Value, is_unnoticed: Rule) -> dict[str, Value]:
    reply: dict[str, Value] = {"id": caller.world.clock.tick}
    try:
        data = _call(caller, name, parameters)
    except CommandError as problem:
        message = f"{name} was refused: {problem}"
        if not _is_operators_doing(caller, problem):
            caller.missed(lambda: message, is_unnoticed)
        caller.warn_once(message)
        return reply | {"ok": False, "error": str(problem)}
    return reply | {"ok": True} | ({} if data is None else {"data": data})


def _is_operators_doing(caller: Caller, problem: CommandError) -> bool:
    """It is no mistake of the script's that an operator has taken its vessel."""
    return problem.code == CommandError.WRONG_STATE and "operator" in caller.world.piloting.holders.values()


@host
def cmd(caller: Caller, name: Value, parameters: Value = None) -> dict[str, Value]:
    return command(caller, name, parameters, is_ignored)


@host
def query(caller: Caller, name: Value, parameters: Value = None) -> Value:
    return command(caller, name, parameters, lambda uses: is_ignored(uses) or is_compared(uses)).get("data")


REGISTRY["cmd_data", 2] = query


@host
def detach_joint(caller: Caller, joint: Value) -> bool:
    try:
        _call(caller, "DetachJoint", {"target": joint})
    except CommandError as problem:
        raise RhaiError(str(problem)) from None
    return True


@host
def possess(caller: Caller, vessel: Value) -> Value:
    return cmd(caller, "PossessVessel", {"target": vessel})


@host
def pause(caller: Caller) -> Value:
    return cmd(caller, "SetTimeTransport", {"playing": False})


@host
def play(caller: Caller) -> Value:
    return cmd(caller, "SetTimeTransport", {"playing": True})


@host
def set_rate(caller: Caller, rate: Value) -> Value:
    return cmd(caller, "SetTimeTransport", {"rate": number(rate, "a rate")})


def _call(caller: Caller, name: Value, parameters: Value) -> Value:
    given = {} if parameters is None else expect(parameters, dict, "a map of parameters")
    budget = meter(caller)
    budget.spend(_OPERATIONS_PER_MESSAGE)
    weigh(given, budget)
    data = _send(caller, expect(name, str, "a command's name"), given)
    reply = msgspec.json.encode(data)
    budget.spend(len(reply) // 16)
    return msgspec.json.decode(reply)


def _send(caller: Caller, name: str, parameters: dict[str, Value]) -> object:
    world = caller.world
    if name in REFUSED_COMMANDS:
        raise unsupported(REFUSED_COMMANDS[name])
    if (kind := command_types().get(name)) and kind.casts_ray:
        with casting(caller):
            return world.dispatch(name, parameters, caller.path)
    if name in DISPLAY_COMMANDS or name in _AUTHORITY or (name == "SetPorts" and _stands_in(caller, parameters)):
        world.bus.raise_event(f"cmd:{name}", caller.path, name, "debug")
    reply = None if name in DISPLAY_COMMANDS else world.dispatch(name, parameters, caller.path)
    if name == "SetPorts" and (target := world.entity(parameters.get("target"))):
        for port, value in parameters["writes"]:
            slot = world.table.to_write(target.path, port)
            note_write(caller, slot, float(value))
    return reply


def _stands_in(caller: Caller, parameters: dict[str, Value]) -> bool:
    """Whether a script has possessed the target, so that writes to it show as an operator's would."""
    holders = caller.world.piloting.holders
    vessel = caller.world.entity(parameters.get("target")) if holders else None
    return vessel is not None and holders.get(vessel.path) == "script"
