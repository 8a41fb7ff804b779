"""In a finer run, traces a ray that only models and scripts read, in just those ticks in which it crosses an edge."""

import casadi as ca
import numpy as np

from luncosim_runtime.cosim.clock import Clock
from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.traces import Trace, Tracing
from luncosim_runtime.physics.engine import Engine
from luncosim_runtime.physics.formulas import Formulas
from luncosim_runtime.physics.ray_sweeps import ROUNDING, RaySweeps
from luncosim_runtime.physics.rotations import constants, cross, rotated
from luncosim_runtime.physics.watched import RAY_PORTS


class ReadRay:
    SAVED = ("_aim", "_ports", "_sides")

    def __init__(
        self, mount: int, formulas: Formulas, engine: Engine, values: Values, clock: Clock, tracing: Tracing
    ) -> None:
        mechanics, motion = formulas.mechanics, formulas.motion
        ray = mechanics.mounts[mount]
        self._mount, self._engine, self._clock, self._keep = mount, engine, clock, tracing.keep
        self._slots = [formulas.slots[ray.path, "out", name] for name in RAY_PORTS]
        self._now = values[self._slots[0] : self._slots[-1] + 1]
        self._sweeps = RaySweeps(mechanics, engine)
        self._lines, self._owners = self._sweeps.lines_beside(ray.body)
        # The ray as each body, then the world, would see it if that had not moved.
        ends, count = formulas.ray_ends([ray]), len(mechanics.bodies)
        origins = constants([*(it.pose.position for it in mechanics.bodies), (0.0, 0.0, 0.0)])
        back = ca.horzcat(motion.turn[:, 0], -motion.turn[:, 1:])
        start = origins + rotated(back, ca.repmat(ends[:3].T, count + 1, 1) - motion.position)
        way = rotated(back, ca.repmat((ends[3:] - ends[:3]).T, count + 1, 1))
        poses = ca.horzcat(motion.position, motion.turn)[:count, :]
        results = {"aim": ca.vertcat(ends, ca.vec(poses.T)), "seen": ca.vec(ca.horzcat(way, cross(start, way)).T)}
        function = formulas.function("passing", [], {name: ca.densify(it) for name, it in results.items()})
        self._kernel = Kernel(function, values, engine.state)
        self._seen = self._kernel.results["seen"].reshape(-1, 6)
        self._aim, self._ports = self._kernel.results["aim"].copy(), self._now.copy()
        self._sides = b"", b""  # at the last two samples, since shapes in the plane lag

    def start(self) -> None:
        self._sides = (self._look(),) * 2
        self._aim[:], self._ports[:] = self._kernel.results["aim"], self._now

    def publish(self) -> None:
        sides, aim = self._look(), self._kernel.results["aim"]
        if self._sides != (sides, sides):
            self._sides, aims = (self._sides[1], sides), np.array([self._aim, aim])
            rays, poses = aims[:, :6].reshape(2, 2, 3), aims[:, 6:].reshape(2, -1, 7)
            if found := dict(self._sweeps.readings(self._mount, rays, poses, self._engine.substeps)):
                ticks = self._clock.tick - 1 + np.array([0.0, *found, 1.0])
                self._keep(Trace(self._slots, ticks, np.array([self._ports, *found.values(), self._now])))
        self._aim[:], self._ports[:] = aim, self._now

    def _look(self) -> bytes:
        """On which side of each edge the ray's line passes."""
        self._kernel.run()
        sides: bytes = (np.einsum("ij,ij->i", self._lines, self._seen.take(self._owners, 0)) > ROUNDING).tobytes()
        return sides
