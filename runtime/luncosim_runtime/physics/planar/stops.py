"""Which joint stops could be hit in a tick. A blow through one reaches a steady contact with no other warning."""

import math
from collections.abc import Callable, Sequence

import casadi as ca

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.physics.engine import Expression
from luncosim_runtime.physics.planar.joints import PlanarJoint

_TICKS_NEAR = 8  # a strut near a stop is taken to stay there for this long


class Stops:
    """Asking each stop in each substep is slow. So the struts are measured now and then, and the worst is assumed."""

    def __init__(
        self, joints: Sequence[PlanarJoint], state: Values, rows: Callable[[Expression], dict[str, Expression]]
    ) -> None:
        """`rows` gives each body's row for `Slide.clearance`."""
        self._joints = joints
        symbols = ca.SX.sym("state", len(state))
        of_body = rows(symbols)
        found = [it.strut.clearance(*(of_body[body] for body in it.joint.bodies)) for it in joints if it.strut]
        rooms, speeds = zip((ca.SX(math.inf), ca.SX(0)), *found, strict=True)
        worst = ca.vertcat(ca.mmin(ca.vertcat(*rooms)), ca.mmax(ca.vertcat(*speeds)))
        self._measuring = Kernel(ca.Function("struts", [symbols], [worst], ["state"], ["worst"]), state)
        self._worst = self._measuring.results["worst"].data
        self._room = self._speed = 0.0
        self._ticks_near = 0
        self.collect()

    def collect(self) -> None:
        """After a joint has changed."""
        self._all = [read for joint in self._joints for read in joint.stop_impulses]
        self._sudden = [read for it in self._joints if not it.strut or it.is_aimed for read in it.stop_impulses]

    def in_reach(self, tick_s: float, gain: float, jolted: bool) -> list[Callable[[], float]]:
        """Their impulses' readers. A load adds at most `gain` to a body's speed in this tick."""
        if self._ticks_near:
            self._ticks_near -= 1
            return self._all
        self._speed += 2 * gain
        self._room -= self._speed * tick_s
        if self._room > 0 and not jolted:
            return self._sudden
        self._measuring.run()
        self._speed = 2 * (self._worst[1] + gain)
        self._room = self._worst[0] - self._speed * tick_s
        if self._room > 0:
            return self._sudden
        self._ticks_near = _TICKS_NEAR
        return self._all
