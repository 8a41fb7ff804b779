"""Everything that a script can reach. The run hands it in, so policy imports nothing above it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from luncosim_core.readings import Event, EventSeverity
from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.physics.participant import Physics
from luncosim_runtime.scene.mission import Entity

# Takes a command's name, its parameters and the sender. Raises CommandError.
Dispatch = Callable[[str, dict[str, Any], str], Any]


@dataclass
class World:
    entities: Mapping[str, Entity]
    table: PortTable
    clock: Clock
    bus: EventBus
    dispatch: Dispatch
    say: Callable[[str, str, EventSeverity], None]  # text, source and severity, to the log
    read_module: Callable[[str, str], tuple[str, str]]
    attended: bool
    seed: int
    physics: Physics | None = None
    events: list[Event] = field(default_factory=list)  # those that this tick's scripts see

    @cached_property
    def by_id(self) -> Mapping[int, Entity]:
        return {entity.id: entity for entity in self.entities.values()}

    def entity(self, target: object) -> Entity | None:
        """By id or by path."""
        if type(target) is int:
            return self.by_id.get(target)
        return self.entities.get(target) if type(target) is str else None
