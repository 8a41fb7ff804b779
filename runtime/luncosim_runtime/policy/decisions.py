"""A task that asks the operator a question. Unanswered, it takes its default when its time is up."""

from dataclasses import dataclass, field
from typing import Protocol, cast

from luncosim_core.readings import Decision
from luncosim_runtime.cosim.clock import ticks_in
from luncosim_runtime.policy.tasks import Actor, Progress, Task, Trail
from luncosim_runtime.rhai import RhaiError


@dataclass
class Decisions:
    """One script's."""

    SAVED = ("pending", "answers")

    pending: dict[str, Decision] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)


class Asker(Actor, Protocol):
    owner: str
    path: str
    decisions: Decisions


class Ask(Task, frozen=True):
    name: str = ""
    question: str = ""
    choices: tuple[str, ...] = ()
    default: str = ""

    def describe(self) -> str:
        return f'ask("{self.name}")'

    def awaited(self) -> str:
        return f"decision {self.name}"

    def run(self, actor: Actor, trail: Trail, resumed: bool = False) -> Progress:
        asker, world = cast(Asker, actor), actor.world
        name, decisions, clock = self.name, asker.decisions, world.clock
        end = trail.until = trail.until or self._ask(asker)
        try:
            if resumed:
                yield self
            while name not in decisions.answers and clock.tick < end:
                yield self
        finally:  # also when another branch wins, and this one is dropped
            del decisions.pending[name]
        if name not in decisions.answers:
            world.say(f"{name} was not answered, so it is {self.default}", asker.path, "info")
        world.bus.raise_event(f"answered:{name}", asker.owner, decisions.answers.setdefault(name, self.default))
        return True

    def _ask(self, asker: Asker) -> int:
        """Gives the tick at which its time is up."""
        name, decisions, world = self.name, asker.decisions, asker.world
        if name in decisions.pending:
            raise RhaiError(f"the question {name} is already being asked; give this one another name")
        end, asker.moved = world.clock.tick + ticks_in(self.seconds, world.clock.tick_s), True
        decisions.answers.pop(name, None)
        decisions.pending[name] = Decision(
            name, asker.path, self.question, self.choices, self.default, world.clock.time_of(end)
        )
        world.bus.raise_event(f"asked:{name}", asker.owner, self.question, "warning")
        world.say(f"{name}: {' or '.join(self.choices)}? {self.default} in {self.seconds:g} s", asker.path, "warning")
        return end
