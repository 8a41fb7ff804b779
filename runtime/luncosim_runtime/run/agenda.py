"""The run's own part in a stride: no event, command, route or step of a script may fall inside one."""

from collections.abc import Sequence, Sized

from luncosim_runtime.cosim.clock import NEVER
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.strider import Stride, Strider
from luncosim_runtime.policy.foresight import Foresight
from luncosim_runtime.policy.script import PolicyScript
from luncosim_runtime.policy.waits import Wait
from luncosim_runtime.policy.world import World


class Agenda(Strider):
    def __init__(self, world: World, scripts: Sequence[PolicyScript], commands: Sized) -> None:
        self._world, self._scripts, self._commands = world, scripts, commands
        self._foresight = Foresight(world)
        self._waits: list[tuple[PolicyScript, Wait]] = []

    def reach(self, tick: int) -> int:
        world = self._world
        if world.events or world.bus.undelivered or not world.piloting.can_wait() or self._commands:
            return tick
        self._waits = [(script, wait) for script in self._scripts for wait in script.waits()]
        return min((it.until for _, it in self._waits), default=NEVER) - 1

    def idle_until(self, tick: int) -> int:
        """As `reach`, for ticks in which no condition can be tested."""
        reach = self.reach(tick)
        return tick if any(wait.test for _, wait in self._waits) else reach

    def allows(self, stride: Stride, low: Values, high: Values) -> bool:
        foresight = self._foresight
        foresight.look_at(stride, low, high)
        return all(foresight.always_gives(script, it.test, it.result) for script, it in self._waits if it.test)
