"""Events, the log, and the command table."""

import msgspec

from luncosim_core.commands import CommandError
from luncosim_core.readings import EventSeverity
from luncosim_runtime.policy.functions.registry import Caller, expect, host
from luncosim_runtime.rhai import RhaiError, Value, to_display

_SEVERITIES: dict[str, EventSeverity] = {"warn": "warning", "warning": "warning", "error": "error"}


@host
def emit(caller: Caller, name: Value, value: Value = True) -> None:
    plain = value if value is None or type(value) in (bool, int, float, str) else to_display(value)
    caller.world.bus.raise_event(expect(name, str, "an event name"), caller.owner, plain)


@host
def subscribe(caller: Caller, name: Value) -> None:
    caller.subscriptions.append((expect(name, str, "an event name"), False))


@host
def subscribe_prefix(caller: Caller, prefix: Value) -> None:
    caller.subscriptions.append((expect(prefix, str, "the start of an event name"), True))


@host
def notify_kind(caller: Caller, text: Value, kind: Value) -> None:
    caller.world.say(to_display(text), caller.path, _SEVERITIES.get(to_display(kind).lower(), "info"))


@host
def notify(caller: Caller, text: Value) -> None:
    notify_kind(caller, text, "info")


@host
def cmd(caller: Caller, name: Value, parameters: Value = None) -> dict[str, Value]:
    reply: dict[str, Value] = {"id": caller.world.clock.tick}
    try:
        data = _call(caller, name, parameters)
    except CommandError as problem:
        caller.warn_once(f"{name} was refused: {problem}")
        return reply | {"ok": False, "error": str(problem)}
    return reply | {"ok": True} | ({} if data is None else {"data": data})


@host
def query(caller: Caller, name: Value, parameters: Value = None) -> Value:
    return cmd(caller, name, parameters).get("data")


@host
def detach_joint(caller: Caller, joint: Value) -> None:
    try:
        _call(caller, "DetachJoint", {"target": joint})
    except CommandError as problem:
        raise RhaiError(str(problem)) from None


def _call(caller: Caller, name: Value, parameters: Value) -> Value:
    given = {} if parameters is None else expect(parameters, dict, "a map of parameters")
    data = caller.world.dispatch(expect(name, str, "a command's name"), given, caller.path)
    return msgspec.json.decode(msgspec.json.encode(data))
