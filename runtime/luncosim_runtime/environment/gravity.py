"""What probes feel under central gravity."""

from collections.abc import Sequence

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.ports import PortTable
from luncosim_runtime.cosim.routines import Copy, Stamp
from luncosim_runtime.physics.gravity import HeavensLine, acceleration
from luncosim_runtime.physics.ports import axes
from luncosim_runtime.physics.rotations import rotated
from luncosim_runtime.physics.symbols import Slots
from luncosim_runtime.scene.central import Central
from luncosim_runtime.scene.mission import Mission
from luncosim_runtime.scene.vectors import WORLD, Transform


class Gravimeters:
    """Each gives the acceleration of a free body that moves as it does.

    That is taken halfway through the last tick, as a body's `acceleration` is a mean over the tick. The two then
    differ by just what an accelerometer reads.
    """

    def __init__(
        self, mission: Mission, central: Central, probes: Sequence[str], table: PortTable, slots: Slots, clock: Clock
    ) -> None:
        self.heavens, self._clock, self._values = HeavensLine(central), clock, table.values
        values, half_s = ca.SX.sym("values", len(table.values)), clock.tick_s / 2
        line, tick = ca.SX.sym("line", HeavensLine.SIZE), ca.SX.sym("tick")
        heavens = HeavensLine.at(line, ca.fmax(0, tick - 0.5) * clock.tick_s)

        def read(body: str, *names: str) -> ca.SX:
            return values[[slots[body, "out", name] for name in names]]

        pulls = []
        for probe in map(mission.entities.__getitem__, probes):
            pose = mission.entities[probe.body].pose if probe.body else None
            place = ca.SX(ca.DM((Transform(pose.position, pose.axes) if pose else WORLD).inside(probe.pose.position)))
            velocity = ca.SX.zeros(3)
            if body := probe.body:
                place = read(body, *axes("position")) + rotated(read(body, "quat_w", *axes("quat")).T, place.T).T
                gain = read(body, *axes("acceleration")) * half_s
                velocity = read(body, *axes("velocity")) - gain
                place -= (velocity + gain / 2) * half_s * read(body, "acceleration_valid")
            pull = acceleration(central, place, velocity, heavens)
            pulls += [ca.norm_2(pull), pull]
        self._tick = np.zeros(1)
        function = ca.Function(
            "gravimeters", [values, line, tick], [ca.vertcat(*pulls)], ["values", "line", "tick"], ["pulls"]
        )
        self._kernel = Kernel(function, table.values, self.heavens.line, self._tick)
        names = "gravity_accel", *axes("gravity")
        self._slots = np.array([slots[probe, "out", name] for probe in probes for name in names], np.intp)
        self.actions = Stamp(self._tick), self._kernel, Copy(self._kernel.results["pulls"], table.values, self._slots)

    def publish(self) -> None:
        self.heavens.move_to(self._clock.tick, self._clock.tick_s)
        self._tick[0] = self._clock.tick
        self._kernel.run()
        self._values[self._slots] = self._kernel.results["pulls"]
