"""Everything that a script can reach. The run hands it in, so policy imports nothing above it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, cast

from luncosim_core.readings import Event, EventSeverity
from luncosim_runtime.cosim.clock import Clock, ticks_in
from luncosim_runtime.cosim.events import EventBus
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.environment.participant import Environment
from luncosim_runtime.physics.participant import Physics
from luncosim_runtime.physics.ray_sweeps import RaySweeps
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.policy.conduct import Conduct
from luncosim_runtime.policy.lateness import Lateness
from luncosim_runtime.policy.piloting import Piloting
from luncosim_runtime.policy.poses import Poses
from luncosim_runtime.policy.readings import Readings
from luncosim_runtime.rhai import TICK_LIMITS, Value
from luncosim_runtime.rhai.limits import Meter
from luncosim_runtime.scene.groups import Groups
from luncosim_runtime.scene.mission import Entity
from luncosim_runtime.traverse.follower import Following

# Takes a command's name, its parameters and the sender. Raises CommandError.
Dispatch = Callable[[str, dict[str, Any], str], Any]


class HookUsage:
    """What one hook of one script has had of the host in this tick."""

    def __init__(self) -> None:
        self.meter = Meter(TICK_LIMITS)
        self.draws = 0


@dataclass
class World:
    SAVED = (
        "clock",
        "table",
        "bus",
        "events",
        "settings",
        "shown",
        "checkpoints",
        "conduct",
        "piloting",
        "lateness",
        "first_draw",
        "drawers",
    )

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
    terrain: Terrain | None = None
    environment: Environment | None = None
    followers: dict[str, Following] = field(default_factory=dict)
    piloting: Piloting = field(default=cast(Piloting, None))  # it needs the world, so the run sets it next
    events: list[Event] = field(default_factory=list)  # those that this tick's scripts see
    settings: Mapping[str, Value] = field(default_factory=dict)  # the Twin's
    is_finer: bool = False  # than the run that it checks
    at_stake: frozenset[str] = frozenset()  # the scripts that a finer run's measured passes may rest on
    time_shown: Callable[[Clock], float] = attrgetter("time")  # to the scripts
    readings: Readings | None = None  # of a finer run
    untraced: frozenset[int] = frozenset()  # the ports whose peaks only `readings` shows
    # In a replay: the tick at which a vehicle comes to a goal, given the two and the tick at which it sets out.
    arrives: Callable[[tuple[str, str], int], float] | None = None
    # A copy of the world starts these afresh, so that looking into a run disturbs none of them.
    shown: dict[str, dict[str, str]] = field(default_factory=dict, init=False)  # by script and display function
    checkpoints: dict[str, dict[str, list[Value]]] = field(default_factory=dict, init=False)  # by script and vessel
    arrivals: dict[tuple[str, str], list[int]] = field(default_factory=dict, init=False)  # for that, in a finer run
    conduct: Conduct = field(default_factory=Conduct, init=False)
    _tallies: dict[tuple[str, str], HookUsage] = field(default_factory=dict, init=False)
    _tallied_at: int = field(default=-1, init=False)
    first_draw: float = field(default_factory=lambda: math.inf, init=False)  # the tick of a script's first random draw
    drawers: set[str] = field(default_factory=set, init=False)  # in a finer run, the programs that drew from the seed

    @cached_property
    def lateness(self) -> Lateness:
        return Lateness(self.is_finer)

    @cached_property
    def poses(self) -> Poses:
        return Poses(self.entities, self.table)

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.entities, self.physics.mechanics.colliders if self.physics else ())

    @cached_property
    def ray_sweeps(self) -> RaySweeps | None:
        return RaySweeps(self.physics.mechanics, self.physics.engine) if self.physics else None

    def following(self, path: str) -> Following | None:
        """None for a vehicle that is on its wheels."""
        follower = self.followers.get(path)
        return follower if follower and follower.is_following else None

    def ticks_to_wait(self, seconds: float) -> int:
        """A finer run rounds down, so that the two runs cannot agree on a wait that is too long."""
        ticks = ticks_in(seconds, self.clock.tick_s)
        is_over = ticks > 1 and not math.isclose(ticks * self.clock.tick_s, seconds, rel_tol=1e-6)
        return ticks - (self.is_finer and is_over)

    def tally(self, script: str, hook: str) -> HookUsage:
        if self._tallied_at != self.clock.tick:
            self._tallied_at, self._tallies = self.clock.tick, {}
        return self._tallies.get((script, hook)) or self._tallies.setdefault((script, hook), HookUsage())

    @cached_property
    def by_id(self) -> Mapping[int, Entity]:
        return {entity.id: entity for entity in self.entities.values()}

    def entity(self, target: object) -> Entity | None:
        """By id or by path."""
        if type(target) is int:
            return self.by_id.get(target)
        return self.entities.get(target) if type(target) is str else None
