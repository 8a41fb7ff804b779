"""What a running task waits for, so that the ticks in which it would only go on waiting need not be visited."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.policy.nodes import COUNTED, OF_LIST, OF_ONE
from luncosim_runtime.policy.tasks import Task, Trail
from luncosim_runtime.rhai import FnPtr


class Wait(NamedTuple):
    """Nothing happens before `until`, as long as no event comes and the test gives that result."""

    until: int = NEVER
    test: FnPtr | None = None
    result: bool = False


BUSY = Wait(0)


def waits_of(task: Task, trail: Trail) -> Iterator[Wait]:
    return _WAITS[task.kind](task, trail) if task.children else _of_leaf(task, trail)


def _of_leaf(task: Task, trail: Trail) -> Iterator[Wait]:
    if task.kind == "drive_to":  # its follower ends the strides
        yield Wait() if trail.until else BUSY
        return
    is_waiting = not task.action and (task.test or task.event or trail.until)
    yield Wait(trail.until or NEVER, task.test) if is_waiting else BUSY


def _of_running(task: Task, trail: Trail) -> Iterator[Wait]:
    """With no child running, it has yet to begin, or is between two rounds."""
    running = [(task.children[at], step) for at, step in trail.steps.items() if step.result is None]
    yield from (wait for child in running for wait in waits_of(*child)) if running else [BUSY]


def _of_reactive(task: Task, trail: Trail) -> Iterator[Wait]:
    """The children before the running one run again in each tick."""
    for child in task.children[: max(trail.steps, default=0)]:
        yield Wait(NEVER, child.test, task.kind == "reactive_seq") if child.kind == "check" else BUSY
    yield from _of_running(task, trail)


def _of_while(task: Task, trail: Trail) -> Iterator[Wait]:
    running = max(trail.steps)
    if not running:
        yield Wait(NEVER, task.test, True)
    yield from waits_of(task.children[running], trail.steps[running])


_WAITS: dict[str, Callable[[Task, Trail], Iterator[Wait]]] = {
    kind: _of_reactive if kind.startswith("reactive") else _of_running for kind in (*OF_LIST, *OF_ONE, *COUNTED)
} | {"while": _of_while}
