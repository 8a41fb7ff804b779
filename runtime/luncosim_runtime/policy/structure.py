"""What the shape of a task tree says of how it can run."""

from collections.abc import Iterator

from luncosim_runtime.policy.nodes import OF_LIST
from luncosim_runtime.policy.tasks import Task

IN_ORDER = ("seq", "reactive_seq")
FALLING_BACK = ("sel", "reactive_sel")


def first_action(task: Task) -> Task | None:
    return task if task.action else next(filter(None, map(first_action, task.children)), None)


def unreachable(task: Task) -> str:
    """Names a step that acts and can never run, if there is one."""
    children = task.children
    if task.kind in FALLING_BACK:
        sure = next((index for index, it in enumerate(children) if not _can_fail(it)), len(children))
        for step in filter(None, map(first_action, children[sure + 1 :])):
            why = f"{children[sure].describe()} before it in a {task.kind} cannot fail"
            return f"never runs {step.describe()}, since {why}; use seq for steps in order"
    if task.kind == "par_race" and (winner := next(filter(_wins_at_once, children), None)):
        for step in filter(None, map(_first_delayed, children)):
            why = f"{winner.describe()} wins its par_race at once"
            return f"never runs {step.describe()}, since {why}; use par_all to run every branch"
    return next(filter(None, map(unreachable, children)), "")


def has_timed_loop(task: Task) -> bool:
    """One whose rounds the clock spaces out. A round that waits for an event comes at a chosen moment."""
    if task.kind in ("forever", "repeat"):
        leaves = list(_leaves(task))
        if any(it.seconds for it in leaves) and not any(it.event for it in leaves):
            return True
    return any(map(has_timed_loop, task.children))


def _leaves(task: Task) -> Iterator[Task]:
    yield from (it for child in task.children for it in _leaves(child)) if task.children else [task]


def hollow(task: Task) -> Iterator[Task]:
    """The loops with no rounds, and the lists with no steps."""
    if (task.count is not None and task.count < 1) or (task.kind in OF_LIST and not task.children):
        yield task
    else:
        yield from (it for child in task.children for it in hollow(child))


def _can_fail(task: Task) -> bool:
    if task.kind in (*FALLING_BACK, "par_race"):
        return all(map(_can_fail, task.children))
    if task.kind == "retry" and not task.count:
        return True
    return task.kind in ("check", "drive_to", "invert", "force_fail") or (
        task.kind != "force_ok" and any(map(_can_fail, task.children))
    )


def _wins_at_once(task: Task) -> bool:
    if task.kind in (*IN_ORDER, "par_all", "force_ok"):
        return all(map(_wins_at_once, task.children))
    return task.kind in ("once", "wait", "act_for") and not task.seconds


def _first_delayed(task: Task) -> Task | None:
    """An action that comes only after a time has passed."""
    for index, child in enumerate(task.children):
        if step := _first_delayed(child):
            return step
        if task.kind in IN_ORDER and child.seconds:
            return next(filter(None, map(first_action, task.children[index + 1 :])), None)
    return None
