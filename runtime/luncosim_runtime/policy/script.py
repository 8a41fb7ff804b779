"""One script's life: its top level, its hooks in either of LunCoSim's signatures, and its task."""

from collections.abc import Callable
from functools import partial

from luncosim_core.diagnostics import FaultError, InputError, Location
from luncosim_core.readings import Event
from luncosim_runtime import rhai
from luncosim_runtime.policy.events import TASK_EVENTS
from luncosim_runtime.policy.functions import host_functions
from luncosim_runtime.policy.functions.trees import as_task
from luncosim_runtime.policy.tasks import Progress, Task, tick
from luncosim_runtime.policy.world import World
from luncosim_runtime.rhai import FnPtr, RhaiError, Value
from luncosim_runtime.scene.mission import Program

# Each hook's arguments in the short signature. The long one adds `ctx`.
HOOKS = {"on_start": 1, "task": 1, "on_event": 2, "on_tick": 1, "on_stop": 1}


class PolicyScript:
    def __init__(self, program: Program, parsed: rhai.Program, world: World) -> None:
        self.world = world
        self.owner = program.owner
        self.path = program.path
        self.subscriptions: list[tuple[str, bool]] = []
        self._program = program
        self._me = world.entities[program.owner].id
        self._this: dict[str, Value] = {}
        self._warned: set[str] = set()
        self._started = False
        self._task: Progress | None = None
        self._assigned: Value = None  # `this.task`, as last seen
        engine = rhai.Engine(host_functions(self), rhai.TICK_LIMITS, self._print, world.read_module, True)
        try:
            self._script = engine.load(parsed, {"params": {}})
        except RhaiError as problem:
            raise InputError(problem.diagnostic()) from None
        self._hooks = {name: hook for name in HOOKS if (hook := self._find_hook(name))}
        self._on_event, self._on_tick = self._hooks.get("on_event"), self._hooks.get("on_tick")

    def tick(self) -> None:
        try:
            if not self._started:
                self._start()
            if self._on_event:
                for event in self.world.events:
                    if self._hears(event.name):
                        self._on_event(self._me, self._as_map(event))
            if self._on_tick:
                self._on_tick(self._me)
            if (task := self._this.get("task")) is not self._assigned:
                self._assigned = task
                self._task = None if task is None else as_task(task).run(self)
            if self._task and not isinstance(result := tick(self._task), Task):
                self._task = None
                self.world.bus.raise_event(TASK_EVENTS[result], self.owner, 0, "info" if result else "warning")
        except RhaiError as problem:
            raise self._fault(problem) from None

    def stop(self) -> None:
        try:
            if self._started and "on_stop" in self._hooks:
                self._hooks["on_stop"](self._me)
        except RhaiError as problem:
            raise self._fault(problem) from None

    def callback(self, pointer: FnPtr) -> Callable[[], Value]:
        arities = self._script.pointer_arities(pointer)
        arity = next((arity for arity in (1, 2, 0) if arity in arities), 1)
        return partial(self._script.call_pointer, pointer, [self._me, {}][:arity], self._this)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self.world.say(text, self.path, "warning")

    def _start(self) -> None:
        self._started = True
        self._script.run()
        if "on_start" in self._hooks:
            self._hooks["on_start"](self._me)
        if self._this.get("mission") is not None:
            raise RhaiError("this.mission and its objectives are not supported; use task(me)")
        if self._this.get("task") is None and "task" in self._hooks:
            task = self._hooks["task"](self._me)
            self._task = None if task is None else as_task(task).run(self)

    def _find_hook(self, name: str) -> Callable[..., Value] | None:
        script, this, short = self._script, self._this, HOOKS[name]
        if script.has(name, short + 1):
            return lambda *arguments: script.call(name, (*arguments, {}), this)
        if script.has(name, short):
            return lambda *arguments: script.call(name, arguments, this)
        return None

    def _hears(self, name: str) -> bool:
        wanted = self.subscriptions
        return not wanted or any(name.startswith(text) if prefix else name == text for text, prefix in wanted)

    def _as_map(self, event: Event) -> dict[str, Value]:
        return {
            "name": event.name,
            "source": self.world.entities[event.source].id,
            "value": event.value,
            "severity": event.severity.capitalize(),
            "timestamp": event.time,
            "sim_secs": event.time,
            "sim_tick": event.tick,
        }

    def _print(self, text: str) -> None:
        self.world.say(text, self.path, "info")

    def _place(self) -> Location:
        program = self._program
        return Location(str(program.file), 1) if program.text is None else program.origin.locate()

    def _fault(self, problem: RhaiError) -> FaultError:
        diagnostic = problem.diagnostic()
        at = diagnostic.location if diagnostic.line else self._place()
        return FaultError(diagnostic.code, self.path, diagnostic.message, at)
