"""Where a task fell short of what it was written to do, read from its trail."""

import math
from collections.abc import Iterable, Iterator
from itertools import dropwhile, takewhile
from typing import NamedTuple

from luncosim_runtime.policy.structure import FALLING_BACK, IN_ORDER, first_action
from luncosim_runtime.policy.tasks import Task, Trail


class Omission(NamedTuple):
    why: str
    steps: tuple[Task, ...]
    is_dropped: bool  # a race ended without them; else they are still to come
    is_timed: bool  # only the clock keeps them waiting


def failed_step(task: Task, trail: Trail) -> Task | None:
    """The node that failed a task. None if a fallback ran to its end, and then chose to report the failure."""
    failed = [(child, step) for _, child, step in _started(task, trail) if step.result is False]
    if not failed:
        return task
    found = failed_step(*failed[-1])
    if task.kind in FALLING_BACK and len(failed) > 1 and found and found.kind == "force_fail":
        return None
    return found


def held_up(task: Task, trail: Trail, *, only_sets: bool) -> str:
    """What keeps, or kept, the task from steps that act. One that has begun and only waits for a time is on course.

    So is one that `only_sets` ports by the clock, since its omissions tell which of them matter.
    """
    for why in _lost_races(task, trail):
        return why
    for leaf in _waiting(task, trail, has_more=False):
        if _is_open_ended(leaf) or not (_has_acted(task, trail) or (only_sets and not _watches(task))):
            return f"is still in {leaf.describe()}"
    return ""


def triggered_steps(task: Task, trail: Trail) -> list[Task]:
    """The actions that would follow at once, or after a dwell, if all that the task waits for is one condition."""
    if task.kind not in IN_ORDER or trail.result is not None or not trail.steps:
        return []
    *_, (index, child, step) = _started(task, trail)
    if child.children:
        return triggered_steps(child, step)
    later = dropwhile(_is_timer, task.children[index + 1 :] if _is_open_ended(child) else ())
    return list(takewhile(lambda it: it.kind == "once", later))


def unended(task: Task, trail: Trail, tick: float = math.inf) -> Iterator[tuple[Task, float]]:
    """The leaves that still run, and those that a bare `wait` cut short, with its tick. None in an endless loop."""
    if not task.children and trail.result is None:
        yield task, tick
    started = [] if task.kind == "forever" else list(_started(task, trail))
    if task.kind == "par_race" and trail.result:
        winners = [(child, step) for _, child, step in started if step.result]
        if all(_is_timer(child) for child, _ in winners):
            tick = min(tick, *(_last_wait(step) for _, step in winners))
        else:
            started = [it for it in started if it[2].result is not None]
    elif trail.result is not None:
        started = [it for it in started if it[2].result is not None]
    for _, child, step in started:
        yield from unended(child, step, tick)


def _last_wait(timer: Trail) -> int:
    return max([timer.until or 0, *map(_last_wait, timer.steps.values())])


def omissions(task: Task, trail: Trail, *, is_aside: bool = False, lost: str = "") -> Iterator[Omission]:
    """Not those behind a failure, in a fallback, or behind an event or a condition that is watched for on the side."""
    if trail.rounds > 1:  # the trail keeps only the last round
        return
    started = list(_started(task, trail))
    if task.kind == "par_race" and trail.result:
        lost = next(f"was cut short by {child.describe()}" for _, child, step in started if step.result)
    is_parallel = task.kind in ("par_all", "par_race")
    acted = {index for index, child, step in started if is_parallel and _has_acted(child, step)}
    for index, child, step in started:
        is_beside = is_aside or task.kind == "forever" or len(acted) > (index in acted)
        yield from omissions(child, step, is_aside=is_beside, lost=lost)
    if task.kind in IN_ORDER and started and started[-1][2].result is None:
        index, child, step = started[-1]
        if not (is_aside and _watches(child)):
            later = _main_line(task.children[index + 1 :], is_aside=is_aside)
            why = lost or f"is still in {_current(child, step).describe()}"
            yield Omission(why, tuple(later), bool(lost), not lost and _is_timed(child, step))


def steps_taken(task: Task, trail: Trail) -> Iterator[Task]:
    """The actions that have begun. Of a loop, those of its last round."""
    if task.action:
        yield task
    for _, child, step in _started(task, trail):
        yield from steps_taken(child, step)


def _main_line(steps: Iterable[Task], *, is_aside: bool) -> Iterator[Task]:
    """The actions of steps in order that have not begun, without their contingencies."""
    for task in steps:
        if task.action:
            yield task
        if task.kind in IN_ORDER:
            yield from _main_line(task.children, is_aside=is_aside)
        else:
            is_beside = is_aside or task.kind == "forever" or sum(map(_acts, task.children)) > 1
            for child in task.children[:1] if task.kind in FALLING_BACK else task.children:
                yield from _main_line([child], is_aside=is_beside)
        if is_aside and _watches(task):
            return


def _watches(task: Task) -> bool:
    return bool(task.event or task.test) or any(map(_watches, task.children))


def _current(task: Task, trail: Trail) -> Task:
    running = (it for it in _started(task, trail) if it[2].result is None and task.kind not in ("retry", "forever"))
    return next((_current(child, step) for _, child, step in running), task)


def _is_timed(task: Task, trail: Trail) -> bool:
    running = [it[1:] for it in _started(task, trail) if it[2].result is None and it[1].kind != "forever"]
    return all(_is_timed(*it) for it in running) if running else task.kind in ("wait", "act_for", "repeat")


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
        later = task.children[index + 1 :] if task.kind in IN_ORDER else task.children * repeats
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
    return first_action(task) is not None


def _has_acted(task: Task, trail: Trail) -> bool:
    if not trail.steps or trail.rounds > 1:  # the trail keeps only the last round
        return _acts(task)
    return any(_has_acted(child, step) for _, child, step in _started(task, trail))
