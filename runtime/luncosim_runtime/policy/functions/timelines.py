"""Timelines: a mission written as data, with one map for each step."""

from msgspec import Struct

from luncosim_core.commands.catalogue import command_types
from luncosim_runtime.policy.arguments import as_vector, known_keys
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter, number
from luncosim_runtime.policy.functions.traverses import drive_to
from luncosim_runtime.policy.functions.trees import event_name, prim_path, span
from luncosim_runtime.policy.tasks import Task
from luncosim_runtime.rhai import FnPtr, RhaiError, Value, clone

# Each kind of step, and the other keys that it takes.
_STEPS = {
    "move_to": ("speed", "radius", "subject"),
    "move_to_entity": ("speed", "radius", "subject"),
    "possess": (),
    "brake": ("secs", "subject"),
    "cmd": ("params",),
    "emit": ("value",),
    "wait": (),
    "wait_event": (),
}
_OPERATIONS_PER_STEP = 8


class _Action(Struct, frozen=True, eq=False):
    """A step's function. It is data, so that it can be saved."""

    caller: Caller
    kind: str
    arguments: tuple[Value, ...]

    def __call__(self, _this: Value, _me: Value) -> Value:
        functions, arguments = self.caller.functions, list(self.arguments)
        if self.kind == "move_to_entity":
            arguments[1] = functions["world_pos", 1](arguments[1])
        return functions["nav_to" if self.kind.startswith("move_to") else self.kind, len(arguments)](*arguments)


def _calling(caller: Caller, kind: str, *arguments: Value) -> FnPtr:
    return FnPtr(kind, {1: _Action(caller, kind, arguments)})


@host
def timeline_step(caller: Caller, given: Value) -> Task:
    meter(caller).spend(_OPERATIONS_PER_STEP)
    step = clone(expect(given, dict, "a timeline step, such as #{wait: 5.0}"), meter(caller))
    kind = next((key for key in _STEPS if key in step), "")
    known_keys(step, (kind, *_STEPS[kind]) if kind else tuple(_STEPS), "a timeline step")
    if not kind:
        raise RhaiError(f"a timeline step is empty; give it one of {', '.join(_STEPS)}")
    value, subject = step[kind], prim_path(caller, step.get("subject", caller.owner))
    if kind == "wait":
        return Task("wait", seconds=span(value))
    if kind == "wait_event":
        return Task("wait_for", event=event_name(value))
    if kind == "brake":
        if value is not True:
            raise RhaiError("a brake step cannot release the brake; write brake: true, or drive on")
        seconds = span(step.get("secs", 0))
        return Task("act_for", action=_calling(caller, kind, subject), seconds=seconds)
    if kind in ("move_to", "move_to_entity") and subject in caller.world.followers:
        return drive_to(caller, subject, *_moving(caller, kind, step))
    if kind in ("move_to", "move_to_entity"):
        return Task("step", test=_calling(caller, kind, subject, *_moving(caller, kind, step)))
    return Task("once", action=_calling(caller, kind, *_acting(caller, kind, step)))


def _moving(caller: Caller, kind: str, step: dict[str, Value]) -> tuple[Value, ...]:
    speed, radius = number(step.get("speed", 1), "a speed"), number(step.get("radius", 2), "a radius")
    if kind == "move_to_entity":
        return prim_path(caller, step[kind]), speed, radius
    if not as_vector(step[kind]):
        raise RhaiError("move_to is not three finite numbers; give [x, y, z]")
    return step[kind], speed, radius


def _acting(caller: Caller, kind: str, step: dict[str, Value]) -> tuple[Value, ...]:
    if kind == "possess":
        return (prim_path(caller, step[kind]),)
    name = event_name(step[kind])
    if kind == "emit":
        return name, step.get("value", True)
    parameters = expect(step.get("params", {}), dict, "a map of parameters")
    if "target" in getattr(command_types().get(name), "__struct_fields__", ()):
        parameters.setdefault("target", caller.owner)
    return name, parameters


@host
def compile_timeline(caller: Caller, steps: Value) -> list[Task]:
    return [timeline_step(caller, step) for step in expect(steps, list, "an array of timeline steps")]
