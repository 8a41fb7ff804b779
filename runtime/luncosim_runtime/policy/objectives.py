"""A mission's objectives: goals that are judged on every tick, beside the task."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from luncosim_core.commands.mission import ObjectiveBrief
from luncosim_core.diagnostics import advice
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.policy.arguments import expect, known_keys, number, pointer
from luncosim_runtime.policy.tasks import Actor, condition, where
from luncosim_runtime.policy.waits import BUSY, Wait
from luncosim_runtime.rhai import RhaiError, Value

OBJECTIVE_EVENTS = {True: "OBJECTIVE_COMPLETE", False: "OBJECTIVE_FAILED"}
MISSION_EVENTS = {True: "MISSION_COMPLETE", False: "MISSION_FAILED"}
_KEYS = ("id", "text", "done", "fail", "dwell", "requires", "requires_event", "on_complete")


class _Objective:
    SAVED = ("id", "text", "requires", "awaited", "places", "dwell", "held", "state", "_actor", "_pointers")
    SAVED_WHOLE = True

    def __init__(self, item: Value, actor: Actor) -> None:
        given = expect(item, dict, "an objective, such as objective(id, #{...})")
        spec = {key: value for key, value in given.items() if value is not None}
        self.id = expect(spec.get("id"), str, "an objective's id")
        known_keys(spec, _KEYS, f"objective {self.id}")
        self.text = expect(spec.get("text", self.id), str, "an objective's text")
        requires = expect(spec.get("requires", []), list, "an array of objective ids")
        self.requires = [expect(name, str, "an objective's id") for name in requires]
        self.awaited = expect(spec.get("requires_event", ""), str, "an event name")
        if not (self.awaited or "done" in spec):
            raise RhaiError(f"nothing can complete objective {self.id}; give it done or requires_event")
        self._actor, self._pointers = actor, {k: pointer(spec[k]) for k in ("done", "fail", "on_complete") if k in spec}
        self.places = {key: where(it) for key, it in self._pointers.items()}
        self.dwell = ticks_in(number(spec.get("dwell", 0), "seconds of dwell"), actor.world.clock.tick_s)
        self.held = 0
        self.state = "pending"
        self.restored()

    def restored(self) -> None:
        actor, given = self._actor, self._pointers
        self.done, self.fail = (condition(given[key], actor) if key in given else None for key in ("done", "fail"))
        self.on_complete = actor.callback(given["on_complete"]) if "on_complete" in given else None

    def judge(self, actor: Actor) -> bool | None:
        """Whether it succeeded, once that is known."""
        if self.fail and self.fail():
            return False
        if self.awaited and any(event.name == self.awaited for event in actor.world.events):
            actor.world.conduct.answered.add(self.awaited)
            self.awaited, actor.moved = "", True
        self.held = self.held + 1 if not self.awaited and (not self.done or self.done()) else 0
        return True if self.held > max(self.dwell, 0) else None

    def waits(self) -> Iterator[Wait]:
        """A dwell is counted tick by tick."""
        if self.fail:
            yield Wait(test=self._pointers["fail"])
        if not self.awaited:
            yield Wait(test=self._pointers["done"]) if self.done and not self.held else BUSY

    def describe_wait(self, tick_s: float) -> str:
        if self.awaited:
            return f"event {self.awaited}"
        test = f"condition {self.places['done']}" if self.done else "time"
        return f"{test} for {self.dwell * tick_s:g} s" if self.dwell else test


class Objectives:
    SAVED = ("_actor", "_all", "_active", "_open", "_changed", "_failed")
    SAVED_WHOLE = True

    def __init__(self, items: Value, actor: Actor) -> None:
        self._actor = actor
        self._all: dict[str, _Objective] = {}
        for item in expect(items, list, "an array of objectives"):
            objective = _Objective(item, actor)
            if self._all.setdefault(objective.id, objective) is not objective:
                raise RhaiError(f"two objectives have the id {objective.id}; rename one")
        self._check_order()
        self._active: list[_Objective] = []
        self._open = len(self._all)
        self._changed = True
        self._failed = False

    def tick(self) -> None:
        # Before any is judged, so that one event cannot complete both an objective and the one that follows it.
        if self._changed:
            for objective in self._all.values():
                if objective.state == "pending" and all(self._all[n].state == "complete" for n in objective.requires):
                    objective.state = "active"
            self._active = [objective for objective in self._all.values() if objective.state == "active"]
            self._changed, self._actor.moved = False, True
        for objective in self._active:
            if (result := objective.judge(self._actor)) is not None:
                self._close(objective, result)

    def waits(self) -> Iterator[Wait]:
        yield from [BUSY] if self._changed else (wait for it in self._active for wait in it.waits())

    def goals(self) -> list[ObjectiveBrief]:
        return [
            ObjectiveBrief(item.id, item.text, item.state, self._describe_wait(item)) for item in self._all.values()
        ]

    def unfinished(self) -> str:
        """An objective with no `on_complete` only watches."""
        for item in self._all.values():
            if item.on_complete and item.state in ("pending", "active"):
                return f"objective {item.id} is not complete, so its action ({item.places['on_complete']}) never ran"
        return ""

    def _describe_wait(self, objective: _Objective) -> str:
        if objective.state == "active":
            return objective.describe_wait(self._actor.world.clock.tick_s)
        unmet = [name for name in objective.requires if self._all[name].state != "complete"]
        return f"objective {', '.join(unmet)}" if unmet else ""

    def _close(self, objective: _Objective, result: bool) -> None:
        objective.state = "complete" if result else "failed"
        self._open -= 1
        self._changed = self._actor.moved = True
        self._raise(OBJECTIVE_EVENTS, result, objective.id)
        if not result:
            world, what = self._actor.world, f"objective {objective.id} ({objective.places['fail']}) failed"
            world.conduct.fail(what, world.clock.tick, OBJECTIVE_EVENTS[False], MISSION_EVENTS[False])
        if result and objective.on_complete:
            objective.on_complete()
        if not self._failed and not (result and self._open):
            self._failed = not result
            self._raise(MISSION_EVENTS, result, 0)

    def _raise(self, names: dict[bool, str], result: bool, value: str | int) -> None:
        self._actor.world.bus.raise_event(names[result], self._actor.owner, value, "info" if result else "warning")

    def _check_order(self) -> None:
        for objective in self._all.values():
            for name in objective.requires:
                if name not in self._all:
                    fix = advice(name[:80], self._all, "add it to the mission")
                    raise RhaiError(f"objective {objective.id} requires {name}, which is not an objective; {fix}")
        try:
            TopologicalSorter({item.id: item.requires for item in self._all.values()}).prepare()
        except CycleError as problem:
            raise RhaiError(
                f"objectives {', '.join(problem.args[1][1:])} wait for each other; break the loop"
            ) from None
