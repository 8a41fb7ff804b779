"""Task trees. A script builds immutable nodes, and each runs as a generator that yields once a tick.

A generator cannot be saved, so its Trail holds all that it knows. Run with `resumed`, a node takes up its Trail and at
once yields what it last yielded, with no effect. From then on it is the generator that was saved.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, ClassVar, Protocol

from msgspec import Struct

from luncosim_runtime.rhai import FnPtr, RhaiError, Value, to_debug, type_name
from luncosim_runtime.rhai.errors import SITES

if TYPE_CHECKING:
    from luncosim_runtime.policy.world import World

_NEVER = 2**63
_LATE = (1.0,)  # the memory of a wait whose event had come before it began

# Yields the leaf that is still running, and returns whether the node succeeded.
Progress = Generator["Task", None, bool]


class Actor(Protocol):
    world: "World"
    owner: str
    path: str
    is_testing: bool  # set while a condition runs
    moved: bool  # set when what it waits for changes

    def callback(self, pointer: FnPtr) -> Callable[[], Value]: ...


@dataclass(slots=True)
class Trail:
    """How far one run of a node has got. A node may stand in many places, so it cannot hold this itself."""

    SAVED = ("result", "steps", "rounds", "until", "memory")
    SAVED_WHOLE = True

    result: bool | None = None
    steps: dict[int, "Trail"] = field(default_factory=dict)  # of the children that have started
    rounds: int = 0
    until: int | None = None  # the tick at which a wait ends
    memory: tuple[float, ...] = field(default=(), compare=False)  # what else its kind of node must not forget


class Task(Struct, frozen=True, dict=True):
    rhai_type: ClassVar[str] = "task"
    kind: str
    children: tuple["Task", ...] = ()
    action: FnPtr | None = None
    test: FnPtr | None = None
    seconds: float = 0.0
    count: int | None = None  # None is for ever
    event: str = ""
    source: int | str | None = None  # a prim's id or path
    depth: int = 1
    size: int = 1

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        return _RUNNERS[self.kind](self, actor, trail, resumed)

    @cached_property
    def label(self) -> str:
        return self.describe().removesuffix("()")

    def awaited(self) -> str:
        """What ends a leaf, besides time."""
        if self.event:
            return f"event {self.event}" + ("" if self.source is None else f" from {self.source}")
        return f"condition {where(self.test)}" if self.test else ""

    def describe(self) -> str:
        if self.event:
            arguments = f'"{self.event}"' + ("" if self.source is None else f", {to_debug(self.source)}")
        elif self.kind in ("wait", "act_for"):
            arguments = f"{self.seconds:g}"
        elif callback := self.test or self.action:
            arguments = where(callback)
        else:
            arguments = "" if self.count is None else str(self.count)
        return f"{self.kind}({arguments})"


class Asleep(Task, frozen=True):
    """Stands for a running leaf, the only child, while nothing in its tree can happen before `until` or an event."""

    until: int = 0

    def describe(self) -> str:
        return self.children[0].describe()


def _asleep(leaf: Task, until: int) -> Asleep:
    return Asleep(leaf.kind, (leaf,), until=until)


def awake(leaf: Task) -> Task:
    return leaf.children[0] if type(leaf) is Asleep else leaf


def where(callback: FnPtr) -> str:
    """A function's name, or a closure's file and line."""
    if not callback.anonymous or not callback.bodies:
        return callback.name
    body = next(iter(callback.bodies.values()))
    _, site = getattr(body, "func", body).__globals__[SITES][-1]
    return f"{PurePath(site.file).name}:{callback.name.removeprefix('anon$').partition('_')[0]}"


def condition(pointer: FnPtr, actor: Actor) -> Callable[[], bool]:
    call = actor.callback(pointer)

    def holds() -> bool:
        actor.is_testing = True
        try:
            result = call()
        finally:
            actor.is_testing = False
        if type(result) is not bool:
            raise RhaiError(f"a task's condition gave {type_name(result)}; return true or false")
        return result

    return holds


def _listener(task: Task, world: "World") -> Callable[[], bool]:
    name = task.event
    if task.source is None:
        return lambda: any(event.name == name for event in world.events)
    entity = world.entity(task.source)
    if not entity:
        raise RhaiError(f"there is no entity {task.source} to wait on; give a prim's id or path")
    return lambda: any(event.name == name and comes_from(name, event.source, entity.path) for event in world.events)


def comes_from(name: str, source: str, prim: str) -> bool:
    """A marker holds its zone as a child, and a script names the marker."""
    return source == prim or (name.startswith(("enter:", "exit:")) and source.startswith(f"{prim}/"))


_UNRUN = (Task, FnPtr)  # an action that gives one of these has not done it


def _leaf(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    """Acts every tick, if it has an action, until its test, its event or its time ends it."""
    world, clock = actor.world, actor.world.clock
    act = task.action and actor.callback(task.action)
    chain = world.lateness.chain(actor.owner)
    if task.test:
        holds, is_new = condition(task.test, actor), not resumed
        if resumed:
            yield task
        while True:
            if act and isinstance(result := act(), _UNRUN):
                raise _never_run(task, result)
            if holds():
                world.lateness.go_on(actor.owner, chain, None if is_new else clock.tick)
                return True
            if is_new:
                actor.moved, is_new = True, False
            yield task
    heard = _listener(task, world) if task.event else None
    end = _NEVER if heard else trail.until or clock.tick + world.ticks_to_wait(task.seconds)
    shown = task if act else _asleep(task, end)
    is_new, conduct = not resumed, world.conduct
    if 0 < task.seconds < conduct.shortest_wait:
        conduct.shortest_wait = task.seconds
    if is_new and task.event in world.bus.names and task.event not in conduct.heard:
        conduct.missed[task.event], trail.memory = _NEVER, _LATE
    try:
        if resumed:
            yield shown
        while True:
            if act and isinstance(result := act(), _UNRUN):
                raise _never_run(task, result)
            if clock.tick >= end:
                break
            if heard and world.events and heard():
                conduct.heard.add(task.event)
                break
            if is_new:
                trail.until, actor.moved, is_new = None if heard else end, True, False
            yield shown
    finally:
        if trail.memory == _LATE:
            conduct.missed[task.event] = clock.tick
    world.lateness.go_on(actor.owner, chain)
    return True


def _never_run(task: Task, built: Task | FnPtr) -> RhaiError:
    if isinstance(built, FnPtr):
        return RhaiError(f"the action of {task.describe()} gave a function, which is not called; call it with ()")
    return RhaiError(f"the action of {task.describe()} gave a {built.kind} task, which is not run; put it in the tree")


def _check(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    yield from ()
    return task.test is not None and condition(task.test, actor)()


def _in_turn(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    goes_on = task.kind == "seq"
    for index in range(max(trail.steps) if resumed else 0, len(task.children)):
        step = trail.steps[index] = trail.steps[index] if resumed else Trail()
        step.result = yield from task.children[index].run(actor, step, resumed)
        if step.result != goes_on:
            return not goes_on
        resumed = False
    return goes_on


def tick(progress: Progress) -> Task | bool:
    """The running leaf, or the result."""
    try:
        return next(progress)
    except StopIteration as finished:
        return bool(finished.value)


def _together(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    decisive, world, clock = task.kind == "par_race", actor.world, actor.world.clock
    if not resumed:
        trail.steps = {index: Trail() for index in range(len(task.children))}
    rivals, unended = world.conduct.rivals, (it for it in trail.steps.items() if it[1].result is None)
    outer = rivals.branch
    steps = {task.children[at].run(actor, step, resumed): (step, (*outer, at)) for at, step in unended}
    running: dict[Progress, Task] = dict.fromkeys(steps, task)  # each with its last leaf
    ticking: list[Progress] = []
    wake, shown = 0, task
    while running:
        changed = decided = False
        for branch in list(running) if world.events or clock.tick >= wake else ticking:
            rivals.branch = steps[branch][1]
            try:
                result = tick(branch)
            finally:
                rivals.branch = outer
            if result is running[branch]:
                continue
            changed = True
            if isinstance(result, Task):
                running[branch] = result
            else:
                del running[branch]
                steps.pop(branch)[0].result, actor.moved = result, True
                decided |= result is decisive
        if decided or not running:
            rivals.join(actor.path)
            return decisive if decided else not decisive
        if changed:
            ticking = [branch for branch, leaf in running.items() if type(leaf) is not Asleep]
            wake = min((leaf.until for leaf in running.values() if type(leaf) is Asleep), default=_NEVER)
            first = awake(next(iter(running.values())))
            shown = first if ticking else _asleep(first, wake)
        yield shown
    return not decisive


def _reactive(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    goes_on = task.kind == "reactive_seq"
    # A guard is tested on every tick, so it is called directly.
    children = [
        (index, child, condition(child.test, actor) if child.test and child.kind == "check" else None)
        for index, child in enumerate(task.children)
    ]
    running: Progress | None = None
    running_at = -1
    passed = Trail(goes_on)
    if resumed:
        running_at = max(trail.steps)
        running = task.children[running_at].run(actor, trail.steps[running_at], True)
        yield awake(next(running)) if running_at else next(running)
    while True:
        for index, child, guard in children:
            if guard:
                result = guard()
            else:
                before = trail.steps.get(index)
                if running and index == running_at:
                    progress = running
                else:
                    trail.steps[index] = Trail()
                    progress = child.run(actor, trail.steps[index])
                try:
                    leaf = next(progress)
                except StopIteration as finished:
                    result = bool(finished.value)
                else:
                    if progress is not running:
                        running, running_at = progress, index  # any later child that was running starts afresh
                        trail.steps = {at: trail.steps.get(at, passed) for at in range(index + 1)}
                    yield leaf.children[0] if index and type(leaf) is Asleep else leaf
                    break
                trail.steps[index].result = result
                actor.moved |= trail.steps[index] != before
            if result is not goes_on:
                trail.steps = dict.fromkeys(range(index), passed) | trail.steps
                if guard:
                    trail.steps[index] = Trail(not goes_on)
                return not goes_on
        else:
            trail.steps = dict.fromkeys(range(len(children)), passed) | trail.steps
            return goes_on


def _again(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    goes_on, clock, lateness = task.kind != "retry", actor.world.clock, actor.world.lateness
    resumed = resumed and trail.steps[0].result is None  # else it was between two rounds
    while resumed or task.count is None or trail.rounds < task.count:
        if resumed:
            before, began, step = None, -1, trail.steps[0]
        else:
            if trail.rounds:
                chain = lateness.chain(actor.owner)
                yield task  # at most one round a tick
                lateness.go_on(actor.owner, chain)
            before, began = trail.steps.get(0), clock.tick
            step = trail.steps[0] = Trail()
            trail.rounds += 1
        step.result = yield from task.children[0].run(actor, step, resumed)
        # Endless rounds that take no time mostly look the same.
        actor.moved |= task.count is not None or clock.tick != began or step != before
        if step.result != goes_on:
            return not goes_on
        resumed = False
    return goes_on


def _decorated(task: Task, actor: Actor, trail: Trail, resumed: bool) -> Progress:
    step = trail.steps[0] = trail.steps[0] if resumed else Trail()
    result = step.result = yield from task.children[0].run(actor, step, resumed)
    return {"invert": not result, "force_ok": True, "force_fail": False}[task.kind]


def _kinds(
    names: Sequence[str], runner: Callable[[Task, Actor, Trail, bool], Progress]
) -> dict[str, Callable[..., Progress]]:
    return dict.fromkeys(names, runner)


_RUNNERS = (
    _kinds(("once", "step", "wait", "wait_until", "wait_for", "act_for", "act_until_event"), _leaf)
    | _kinds(("check",), _check)
    | _kinds(("seq", "sel"), _in_turn)
    | _kinds(("par_all", "par_race"), _together)
    | _kinds(("reactive_seq", "reactive_sel"), _reactive)
    | _kinds(("repeat", "forever", "retry"), _again)
    | _kinds(("invert", "force_ok", "force_fail"), _decorated)
)
DRIVING_TASKS = frozenset({"drive_to", "drive_route", "drive_between"})
TASK_KINDS = frozenset({*_RUNNERS, "wait_for_from", *DRIVING_TASKS})
