"""One script's life: its top level, its hooks in either of LunCoSim's signatures, its task and its objectives."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from types import MappingProxyType
from typing import Literal

from msgspec.structs import replace

from luncosim_core.diagnostics import Diagnostic, FaultError, InputError, Location, error
from luncosim_core.readings import Event
from luncosim_runtime import rhai
from luncosim_runtime.policy.decisions import Decisions
from luncosim_runtime.policy.events import TASK_EVENTS
from luncosim_runtime.policy.functions import host_functions
from luncosim_runtime.policy.functions.registry import meter
from luncosim_runtime.policy.functions.trees import as_task
from luncosim_runtime.policy.misses import Rule
from luncosim_runtime.policy.objectives import Objectives
from luncosim_runtime.policy.settings import alarms_of, only_sets
from luncosim_runtime.policy.shortfalls import Omission, failed_step, held_up, omissions, steps_taken, triggered_steps
from luncosim_runtime.policy.structure import hollow, unreachable
from luncosim_runtime.policy.tasks import Progress, Task, Trail
from luncosim_runtime.policy.transcript import Function, Transcript
from luncosim_runtime.policy.usage import HOOKS
from luncosim_runtime.policy.waits import BUSY, Wait, waits_of
from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai import FnPtr, RhaiError, Value
from luncosim_runtime.rhai.dispatch import ADVICE_OPERATIONS
from luncosim_runtime.rhai.uses import DROPPED, READ, uses_of_running_call
from luncosim_runtime.scene.mission import ProgramPrim

# Each hook's arguments in the short signature. The long one adds `ctx`.
EVENT_FIELDS = ("name", "source", "value", "severity", "timestamp", "sim_secs", "sim_tick")
_OPERATIONS_PER_MISS = 20
TaskState = Literal["none", "running", "complete", "failed"]


class PolicyScript:
    SAVED = (
        *("_script", "this", "_assigned_task", "_assigned_mission", "tree", "trail", "active", "task_state"),
        *("objectives", "decisions", "subscriptions", "hook", "started", "paused", "stopped", "moved", "generation"),
        *("refused_edit", "_warned"),
    )

    def __init__(
        self,
        program: ProgramPrim,
        parsed: rhai.ParsedScript,
        world: World,
        parameters: Mapping[str, Value] = MappingProxyType({}),
        answering: Callable[[str, int, Function], Function] | None = None,
    ) -> None:
        """`answering` takes a host function, with its name and arity, and gives one to stand in its place."""
        self.program = program
        self.parsed = parsed
        self.world = world
        self.parameters = dict(parameters)
        self.owner = program.owner
        self.path = program.path
        self.this: dict[str, Value] = {}
        self.hook = ""  # the one that is running
        self.is_testing = False  # a condition is running, so its result is used
        self.subscriptions: list[tuple[str, bool]] = []
        self.decisions = Decisions()
        self.objectives: Objectives | None = None
        self.active: Task | None = None
        self.task_state: TaskState = "none"
        self.started = self.paused = self.stopped = False
        self.tree: Task | None = None  # it stays when the task has ended
        self.trail = Trail()
        self.fault: Diagnostic | None = None
        self.moved = True  # what a screen shows of it may have changed since the observer last cleared this
        # Called while `moved` is set. The flag says that no later call may come.
        self.observer: Callable[[PolicyScript, bool], None] = lambda _script, _is_last: None
        self.generation = 0
        self.refused_edit: list[Diagnostic] = []
        self._me = world.entities[program.owner].id
        self._warned: set[str] = set()
        self._task: Progress | None = None
        self._assigned_task: Value = None  # `this.task` and `this.mission`, as last seen
        self._assigned_mission: Value = None
        can_pass = any(it in parsed.source for it in ("emit", "PASS", "report_verdict", "import"))
        is_tried = (world.conduct.grounds and can_pass) or (self.path in world.at_stake and not answering)
        self.transcript = Transcript(self) if world.is_finer and is_tried else None
        functions = host_functions(self)
        if answering := answering or (self.transcript.recording if self.transcript else None):
            functions = {key: answering(*key, it) for key, it in functions.items()}
        self.functions = functions
        engine = rhai.Engine(
            functions, rhai.TICK_LIMITS, self._print, world.read_module, visible_constants=True, strict=True
        )
        try:
            self._script = engine.load(parsed, {"params": self.parameters, "ctx": self.parameters, "me": self._me})
        except RhaiError as problem:
            raise InputError(problem.diagnostic()) from None
        self.hooks = {name: hook for name in HOOKS if (hook := self._find_hook(name))}
        self._on_event, self._on_tick = self.hooks.get("on_event"), self.hooks.get("on_tick")

    def restored(self) -> None:
        if self.tree and self.task_state == "running":
            self._task = self.tree.run(self, self.trail, resumed=self.active is not None)
            self.active = self.active and next(self._task)

    def reloaded(self, source: str, parameters: Mapping[str, Value]) -> "PolicyScript":
        """One with another text, to take over from it. Raises RhaiError or InputError."""
        program = self.program if self.program.text is None else replace(self.program, text=source)
        # Imports resolve beside it, so text that replaces an inline script is named in its layer's folder.
        file = program.file if program.text is None else PurePath(program.file).with_name("<sent>")
        new = PolicyScript(program, rhai.parse(source, str(file)), self.world, parameters)
        new.observer = self.observer
        return new

    def tick(self) -> None:
        if self.paused or self.stopped:
            if self.moved:
                self.observer(self, False)
            return
        before, raised = None, len(self.world.bus.undelivered)
        try:
            if not self.started:
                before = None if self.world.clock.tick else self.world.table.values.copy()
                self._run_top_level()
                self._start()
            if self._on_event and self.world.events:
                self.hook = "on_event"
                for event in self.world.events:
                    if self._hears(event.name):
                        self._deliver(event, self._on_event)
            if self._on_tick:
                self.hook = "on_tick"
                self._on_tick(self._me)
            if self.this or self._assigned_task is not None:
                self._follow_this()
            if self._task:
                self.hook = "task"
                try:
                    self.active = next(self._task)
                except StopIteration as finished:
                    result = bool(finished.value)
                    self._end_task("complete" if result else "failed")
                    self.trail.result = result
                    if not result and self.tree and (step := failed_step(self.tree, self.trail)):
                        what = f"{self._task_name()} failed in {step.describe()}"
                        self.world.conduct.fail(what, self.world.clock.tick, TASK_EVENTS[False])
                    self.world.bus.raise_event(TASK_EVENTS[result], self.owner, 0, "info" if result else "warning")
            if self.objectives:
                self.hook = "mission"
                self.objectives.tick()
        except RhaiError as problem:
            raise self._fault(problem) from None
        if self.transcript:
            self.transcript.end_tick(self.world.bus.undelivered[raised:])
        if before is not None:  # commands and driving write ports too
            for slot in (before != self.world.table.values).nonzero()[0].tolist():
                self.world.conduct.overwrite(slot, 0, self._place())
        if self.moved:
            self.observer(self, False)

    def stop(self) -> None:
        if self.moved:
            self.observer(self, True)
        try:
            self._call_on_stop()
        except RhaiError as problem:
            raise self._fault(problem) from None
        self._retire()

    def waits(self) -> Iterator[Wait]:
        if self.paused or self.stopped:
            return
        assigned = (self.this.get("task"), self._assigned_task), (self.this.get("mission"), self._assigned_mission)
        if self._on_tick or not self.started or any(now is not then for now, then in assigned):
            yield BUSY
        if self.tree and self._task:
            yield from waits_of(self.tree, self.trail)
        if self.objectives:
            yield from self.objectives.waits()

    def constants(self) -> list[Value]:
        return self._script.constants()

    def unfinished(self) -> str:
        """What keeps it, as things stand, from doing all that it was written to do."""
        if self.tree and (why := held_up(self.tree, self.trail, only_sets=only_sets(self.tree, self.parsed))):
            return f"{self._task_name()} {why}, with steps left"
        return self.objectives.unfinished() if self.objectives else ""

    def alarms(self) -> frozenset[str]:
        """The events and flags that its task would raise as soon as what it waits for came."""
        is_alone = not (self.objectives and self.objectives.unfinished())
        return alarms_of(triggered_steps(self.tree, self.trail), self.parsed) if self.tree and is_alone else frozenset()

    def omissions(self) -> list[Omission]:
        """The steps of its task that have not run, and are no contingency."""
        found = omissions(self.tree, self.trail) if self.tree else ()
        return [it._replace(why=f"{self._task_name()} {it.why}") for it in found]

    def steps_taken(self) -> tuple[str, list[Task]]:
        """Its task's name, and the actions that have begun."""
        return self._task_name(), list(steps_taken(self.tree, self.trail)) if self.tree else []

    def hollows(self) -> list[tuple[str, Task]]:
        """The nodes of its task that run nothing, however long the case."""
        found = {id(it) if it.children else it.kind: it for it in hollow(self.tree)}.values() if self.tree else ()
        lacks = ((it, "rounds" if it.children else "steps") for it in found)
        return [(f"{self._task_name()} has no {what} in {it.label}", it) for it, what in lacks]

    def take_over(self, old: "PolicyScript") -> bool:
        """Start in a running script's place. If that fails, the old one goes on and the log says why."""
        try:
            self._run_top_level()
            old._call_on_stop()
            self._start()
        except RhaiError as problem:
            old.refuse_edit([problem.diagnostic()])
            self.world.say(f"{problem.diagnostic()}. The old script goes on", self.path, "error")
            return False
        old._retire()
        self.generation = old.generation + 1
        return True

    def refuse_edit(self, problems: list[Diagnostic]) -> None:
        self.refused_edit, self.moved = problems, True

    def hold(self, paused: bool) -> None:
        self.paused, self.moved = paused, True

    def evaluate(self, code: str) -> Value:
        self.hook = "evaluate"
        return self._script.evaluate(code, self.this)

    def callback(self, pointer: FnPtr) -> Callable[[], Value]:
        arities = self._script.pointer_arities(pointer)
        arity = 1 if 1 in arities else 2 if 2 in arities else 0 if 0 in arities else 1
        return self._script.bound(pointer, (self._me, self.parameters)[:arity], self.this)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.world.say(text, self.path, "warning")

    def missed(self, problem: Callable[[], str], is_unnoticed: Rule) -> None:
        """A host function was refused or found nothing. That is a fault, unless the script can tell."""
        budget = meter(self)
        budget.spend(_OPERATIONS_PER_MISS)
        if is_unnoticed(uses_of_running_call(READ if self.is_testing else DROPPED)):
            budget.spend(ADVICE_OPERATIONS)
            raise RhaiError(problem())

    def _run_top_level(self) -> None:
        self.hook = "top level"
        self._script.run()

    def _start(self) -> None:
        self.started = True
        self._call("on_start")
        if self.this.get("task") is None:
            self._set_task(self._call("task"))
        if self.this.get("mission") is None:
            self._set_mission(self._call("mission"))

    def _call_on_stop(self) -> None:
        if self.started and not self.stopped:
            self._call("on_stop")

    def _retire(self) -> None:
        self.stopped = True
        self._end_task("none")

    def _call(self, name: str) -> Value:
        self.hook = name
        return self.hooks[name](self._me) if name in self.hooks else None

    def _follow_this(self) -> None:
        """Copying `this` copies what is in it, and a copy is not a new task or mission."""
        task, mission = self.this.get("task"), self.this.get("mission")
        if task is not self._assigned_task and (type(task) is not dict or task != self._assigned_task):
            self._set_task(task)
        if mission is not self._assigned_mission and mission != self._assigned_mission:
            self._set_mission(mission)
        self._assigned_task, self._assigned_mission = task, mission

    def _set_task(self, task: Value) -> None:
        self.tree, self.trail = None if task is None else as_task(task), Trail()
        if self.tree and not self.world.conduct.unreachable and (why := unreachable(self.tree)):
            self.world.conduct.unreachable.append(f"{self._task_name()} {why}")
        self._task = self.tree.run(self, self.trail) if self.tree else None
        self.active, self.task_state, self.moved = None, "none" if task is None else "running", True

    def _end_task(self, state: TaskState) -> None:
        self._task, self.active, self.task_state, self.moved = None, None, state, True

    def _set_mission(self, items: Value) -> None:
        self.objectives = None if items is None else Objectives(items, self)
        self.moved = True

    def _find_hook(self, name: str) -> Callable[..., Value] | None:
        script, short = self._script, HOOKS[name]
        if script.has(name, short + 1):
            return lambda *arguments: script.call(name, (*arguments, self.parameters), self.this)
        if script.has(name, short):
            return lambda *arguments: script.call(name, arguments, self.this)
        return None

    def _deliver(self, event: Event, hook: Callable[..., Value]) -> None:
        conduct = self.world.conduct
        is_failure = conduct.failures and any(event.name in it.events for it in conduct.failures.values())
        before = self._effects() if is_failure else None
        hook(self._me, self._as_map(event))
        if before and before != self._effects():
            conduct.answered.add(event.name)

    def _effects(self) -> tuple[object, ...]:
        """What a hook changes when it does more than print."""
        world = self.world
        return world.table.values.tobytes(), len(world.table.written), len(world.bus.undelivered), dict(self.this)

    def _hears(self, name: str) -> bool:
        wanted = self.subscriptions
        return not wanted or any(name.startswith(text) if prefix else name == text for text, prefix in wanted)

    def _as_map(self, event: Event) -> dict[str, Value]:
        source = self.world.entities.get(event.source)  # an operator's command has none
        return {
            "name": event.name,
            "source": source.id if source else -1,
            "value": event.value,
            "severity": event.severity.capitalize(),
            "timestamp": event.time,
            "sim_secs": event.time,
            "sim_tick": event.tick,
        }

    def _print(self, text: str) -> None:
        self.world.say(text, self.path, "info")

    def _task_name(self) -> str:
        at = self._place()
        line = next((it.at.line for it in self.parsed.definitions if it.name == "task"), at.line)
        return f"the task of {self.path} ({PurePath(at.file).name}:{line if self.program.text is None else at.line})"

    def _place(self) -> Location:
        program = self.program
        return Location(str(program.file), 1) if program.text is None else program.origin.locate()

    def _fault(self, problem: RhaiError) -> FaultError:
        diagnostic = problem.diagnostic()
        at = diagnostic.location if diagnostic.line else self._place()
        self.fault = error(diagnostic.code, diagnostic.message, at)
        self.observer(self, True)
        return FaultError(diagnostic.code, self.path, diagnostic.message, at)
