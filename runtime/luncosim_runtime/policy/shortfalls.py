"""Where a task fell short of what it was written to do, read from its trail."""

from collections.abc import Iterator

from luncosim_runtime.policy.tasks import Task, Trail

_IN_ORDER = ("seq", "reactive_seq")
_FALLING_BACK = ("sel", "reactive_sel")


def failed_step(task: Task, trail: Trail) -> Task | None:
    """The node that failed a task. None if a fallback ran to its end, and then chose to report the failure."""
    failed = [(child, step) for _, child, step in _started(task, trail) if step.result is False]
    if not failed:
        return task
    found = failed_step(*failed[-1])
    if task.kind in _FALLING_BACK and len(failed) > 1 and found and found.kind == "force_fail":
        return None
    return found


def held_up(task: Task, trail: Trail) -> str:
    """What keeps, or kept, the task from steps that act. One that has begun and only waits for a time is on course."""
    for why in _lost_races(task, trail):
        return why
    for leaf in _waiting(task, trail, has_more=False):
        if _is_open_ended(leaf) or not _has_acted(task, trail):
            return f"is still in {leaf.describe()}"
    return ""


def stalled(task: Task, trail: Trail, since: int) -> tuple[Task, list[Task]] | None:
    """The step that the task's main line has been in since that tick, if there is one, and those that follow it."""
    later: list[Task] = []
    while trail.result is None and trail.began <= since:
        running = [it for it in _started(task, trail) if it[2].result is None]
        if task.kind == "par_race":  # a bare `wait` beside a branch is its time limit
            running = [it for it in running if not _is_timer(it[1])]
        if not running or task.kind in ("retry", "forever"):
            return task, later
        if len(running) > 1:
            return None
        index, child, trail = running[0]
        later += task.children[index + 1 :] if task.kind in _IN_ORDER else ()
        task = child
    return None


def _waiting(task: Task, trail: Trail, *, has_more: bool) -> Iterator[Task]:
    """The running leaves and endless loops that come before an action. Inside such a loop nothing need finish."""
    if trail.result is not None:
        return
    if task.kind == "forever" or not task.children:
        yield from [task] * has_more
        return
    branches = _contenders(task, trail) if task.kind == "par_race" else _started(task, trail)
    repeats = task.kind == "repeat" and trail.rounds < (task.count or 0)
    for index, child, step in (it for it in branches if it[2].result is None):
        later = task.children[index + 1 :] if task.kind in _IN_ORDER else task.children * repeats
        yield from _waiting(child, step, has_more=has_more or any(map(_acts, later)))


def _lost_races(task: Task, trail: Trail) -> Iterator[str]:
    """A race goes on when a branch fails, and a bare `wait` that wins it deals with nothing."""
    branches = [] if task.kind == "forever" else list(_started(task, trail))
    winners = [child for _, child, step in branches if step.result]
    if task.kind == "par_race" and trail.result is not False and all(map(_is_timer, winners)):
        for _, child, step in _contenders(task, trail):
            if step.result is False and _acts(child) and (failed := failed_step(child, step)):
                yield f"failed in {failed.describe()}"
            stuck = filter(_is_open_ended, _waiting(child, step, has_more=False)) if winners else ()
            yield from (f"timed out in {leaf.describe()}" for leaf in stuck)
    for _, child, step in branches:
        yield from _lost_races(child, step)


def _contenders(race: Task, trail: Trail) -> Iterator[tuple[int, Task, Trail]]:
    """The branches that are meant to finish. One that has not acted is there to cut short one that has."""
    finite = [it for it in _started(race, trail) if it[1].kind != "forever"]
    yield from [it for it in finite if _has_acted(*it[1:])] or finite


def _is_timer(task: Task) -> bool:
    return all(map(_is_timer, task.children)) if task.children else task.kind == "wait"


def _started(task: Task, trail: Trail) -> Iterator[tuple[int, Task, Trail]]:
    return ((index, task.children[index], step) for index, step in sorted(trail.steps.items()))


def _is_open_ended(leaf: Task) -> bool:
    return bool(leaf.event or leaf.test) or leaf.kind == "forever"


def _acts(task: Task) -> bool:
    return task.action is not None or any(map(_acts, task.children))


def _has_acted(task: Task, trail: Trail) -> bool:
    if not trail.steps or trail.rounds > 1:  # the trail keeps only the last round
        return _acts(task)
    return any(_has_acted(child, step) for _, child, step in _started(task, trail))
