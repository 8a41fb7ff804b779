"""Task trees. A script builds immutable nodes, and each runs as a generator that yields once a tick."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai import FnPtr, RhaiError, Value, type_name

# Yields the leaf that is still running, and returns whether the node succeeded.
Progress = Generator["Task", None, bool]


class Actor(Protocol):
    world: World
    owner: str

    def callback(self, pointer: FnPtr) -> Callable[[], Value]: ...


@dataclass(frozen=True)
class Task:
    rhai_type: ClassVar[str] = "task"
    kind: str
    children: tuple["Task", ...] = ()
    action: FnPtr | None = None
    test: FnPtr | None = None
    seconds: float = 0.0
    count: int | None = None  # None is for ever
    event: str = ""
    source: str = ""
    depth: int = 1
    size: int = 1

    def run(self, actor: Actor) -> Progress:
        return _RUNNERS[self.kind](self, actor)

    def describe(self) -> str:
        return f'{self.kind}("{self.event}")' if self.event else f"{self.kind}({self.seconds:g})"


def condition(pointer: FnPtr, actor: Actor) -> Callable[[], bool]:
    call = actor.callback(pointer)

    def holds() -> bool:
        result = call()
        if type(result) is not bool:
            raise RhaiError(f"a task's condition gave {type_name(result)}; return true or false")
        return result

    return holds


def _leaf(task: Task, actor: Actor) -> Progress:
    """Acts every tick, if it has an action, until its test, its event or its time ends it."""
    world = actor.world
    act = task.action and actor.callback(task.action)
    holds = task.test and condition(task.test, actor)
    end = world.clock.tick + ticks_in(task.seconds, world.clock.tick_s)
    while True:
        if act:
            act()
        if holds:
            if holds():
                return True
        elif task.event:
            if world.events and any(e.name == task.event and task.source in ("", e.source) for e in world.events):
                return True
        elif world.clock.tick >= end:
            return True
        yield task


def _check(task: Task, actor: Actor) -> Progress:
    yield from ()
    return task.test is not None and condition(task.test, actor)()


def _in_turn(task: Task, actor: Actor) -> Progress:
    goes_on = task.kind == "seq"
    for child in task.children:
        if (yield from child.run(actor)) != goes_on:
            return not goes_on
    return goes_on


def tick(progress: Progress) -> Task | bool:
    """The running leaf, or the result."""
    try:
        return next(progress)
    except StopIteration as finished:
        return bool(finished.value)


def _together(task: Task, actor: Actor) -> Progress:
    decisive = task.kind == "par_race"
    running = [child.run(actor) for child in task.children]
    while True:
        results = [tick(child) for child in running]
        if any(result is decisive for result in results):
            return decisive
        leaves = [result for result in results if isinstance(result, Task)]
        if not leaves:
            return not decisive
        running = [child for child, result in zip(running, results, strict=True) if isinstance(result, Task)]
        yield leaves[0]


def _reactive(task: Task, actor: Actor) -> Progress:
    goes_on = task.kind == "reactive_seq"
    running: dict[int, Progress] = {}
    while True:
        for index, child in enumerate(task.children):
            progress = running.get(index) or child.run(actor)
            result = tick(progress)
            if isinstance(result, Task):
                running = {index: progress}  # any later child that was running starts afresh
                yield result
                break
            if result != goes_on:
                return result
        else:
            return goes_on


def _again(task: Task, actor: Actor) -> Progress:
    goes_on = task.kind != "retry"
    rounds = 0
    while task.count is None or rounds < task.count:
        if rounds:
            yield task  # at most one round a tick
        if (yield from task.children[0].run(actor)) != goes_on:
            return not goes_on
        rounds += 1
    return goes_on


def _decorated(task: Task, actor: Actor) -> Progress:
    result = yield from task.children[0].run(actor)
    return {"invert": not result, "force_ok": True, "force_fail": False}[task.kind]


def _kinds(names: Sequence[str], runner: Callable[[Task, Actor], Progress]) -> dict[str, Callable[..., Progress]]:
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
TASK_KINDS = frozenset({*_RUNNERS, "wait_for_from"})
