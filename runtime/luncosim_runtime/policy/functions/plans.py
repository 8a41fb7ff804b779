"""The nodes that a plan's rows become."""

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.policy.arguments import pointer
from luncosim_runtime.policy.functions.registry import Caller, expect, host, meter
from luncosim_runtime.policy.functions.trees import span
from luncosim_runtime.policy.nodes import parent_node
from luncosim_runtime.policy.tasks import Actor, Asleep, Progress, Task, Trail, awake, condition, tick
from luncosim_runtime.rhai import RhaiError, Value


class ActivitySteps(Task, frozen=True, kw_only=True):
    name: str
    row: str

    def describe(self) -> str:
        return f"{self.name} [{self.row}]"

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        if has_ended := (yield from super().run(actor, trail, resumed)):
            actor.world.conduct.activity_ends[actor.owner, self.name] = actor.world.clock.tick
        return has_ended


class Due(Task, frozen=True, kw_only=True):
    """Waits for a mission time, and until so long after the end of each of some activities."""

    lags: tuple[tuple[str, float], ...]

    def describe(self) -> str:
        return f"after {', '.join(name for name, _ in self.lags)}" if self.lags else f"at {self.seconds:.12g} s"

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        world, keys = actor.world, [(actor.owner, name) for name, _ in self.lags]
        chain = world.lateness.chain(actor.owner)
        if resumed and trail.until == NEVER:
            resumed = False
            yield self
        if not resumed:
            while not all(key in world.conduct.activity_ends for key in keys):
                trail.until, actor.moved = NEVER, actor.moved or trail.until is None
                yield self
            ends = world.conduct.activity_ends
            ticks = (ends[key] + world.ticks_to_wait(lag) for key, (_, lag) in zip(keys, self.lags, strict=True))
            trail.until, actor.moved = max([world.ticks_to_wait(self.seconds), *ticks]), True
        shown = Asleep(self.kind, (self,), until=trail.until or 0)
        if resumed:
            yield shown
        while world.clock.tick < shown.until:
            yield shown
        world.lateness.go_on(actor.owner, chain)
        return True


class While(Task, frozen=True):
    """Runs its first child while its test holds. Otherwise that stands still until the second has run through."""

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        assert self.test
        (work, pause), holds, clock = self.children, condition(self.test, actor), actor.world.clock
        lateness = actor.world.lateness
        own, has_just_resumed = trail.steps.setdefault(0, Trail()), False
        while True:
            if 1 in trail.steps:
                yield from pause.run(actor, trail.steps[1], resumed)
                del trail.steps[1]
                _postpone(own, clock.tick - int(trail.memory[0]))
                resumed, has_just_resumed, actor.moved = False, True, True
            running = work.run(actor, own, resumed or has_just_resumed)
            if resumed:
                yield awake(next(running))
            elif has_just_resumed:
                next(running)
            while isinstance(leaf := tick(running), Task) and (has_just_resumed or holds()):
                has_just_resumed, chain = False, lateness.chain(actor.owner)
                yield awake(leaf)
                lateness.go_on(actor.owner, chain)
            if not isinstance(leaf, Task):
                own.result = leaf
                return leaf
            lateness.go_on(actor.owner, lateness.chain(actor.owner), clock.tick)
            trail.steps[1], trail.memory, resumed = Trail(), (float(clock.tick),), False


def _postpone(trail: Trail, ticks: int) -> None:
    if trail.result is None:
        if trail.until not in (None, NEVER):
            trail.until += ticks
        for step in trail.steps.values():
            _postpone(step, ticks)


@host
def plan_activity(caller: Caller, name: Value, row: Value, steps: Value) -> Task:
    node = parent_node("seq", steps, None, meter(caller))
    name, row = expect(name, str, "an activity's name"), expect(row, str, "the place of its row")
    return ActivitySteps("seq", node.children, depth=node.depth, size=node.size, name=name, row=row)


@host
def plan_due(_caller: Caller, time: Value, lags: Value) -> Task:
    pairs = [expect(it, list, "a name and seconds") for it in expect(lags, list, "an array of pairs")]
    if any(len(it) != 2 for it in pairs):
        raise RhaiError("plan_due takes pairs; give an activity's name and the seconds after its end")
    return Due("wait", seconds=span(time), lags=tuple((expect(it, str, "a name"), span(lag)) for it, lag in pairs))


@host
def plan_while(caller: Caller, test: Value, work: Value, pause: Value) -> Task:
    node = parent_node("seq", [work, pause], None, meter(caller))
    return While("while", node.children, test=pointer(test), depth=node.depth, size=node.size)
