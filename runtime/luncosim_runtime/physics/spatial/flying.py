"""The 3D engine for free bodies under central gravity. MuJoCo steps only the ticks in which they might touch."""

import math
from collections.abc import Callable, Sequence

import mujoco
import numpy as np

from luncosim_runtime.cosim.kernel import Kernel
from luncosim_runtime.cosim.participant import Values
from luncosim_runtime.cosim.routines import Copy, Require, Routine, Stamp
from luncosim_runtime.physics.engine import MOST_SUBSTEP_RATE, Flier, Hit
from luncosim_runtime.physics.spatial import placing
from luncosim_runtime.physics.spatial.clearance import clearance
from luncosim_runtime.physics.spatial.engine import SpatialEngine
from luncosim_runtime.physics.spatial.flight import Flight
from luncosim_runtime.physics.substeps import FEW_SUBSTEPS
from luncosim_runtime.physics.terrain import Terrain
from luncosim_runtime.scene.mechanics import Collider, Mechanics, Vector
from luncosim_runtime.scene.vectors import axes_of
from luncosim_runtime.terrain.surface import STEEPEST, Surface

_LONGEST_STEP_S = 2.0
_MOST_BODIES = 16  # each pair is tested


def can_fly(mechanics: Mechanics) -> bool:
    bodies = mechanics.bodies
    is_held = mechanics.joints or mechanics.vehicles or mechanics.actuators or mechanics.speed_caps
    is_free = not any(body.kinematic or body.linear_damping or body.angular_damping for body in bodies)
    return bool(mechanics.central) and not is_held and is_free and len(bodies) <= _MOST_BODIES


class FlyingEngine(SpatialEngine, Flier):
    SAVED = (*SpatialEngine.SAVED, "is_flying")  # type: ignore[assignment]

    def __init__(
        self, mechanics: Mechanics, tick_s: float, refinement: int = 1, terrain: Terrain | None = None
    ) -> None:
        self.is_flying = False  # then `state` is the truth, and MuJoCo's data is out of date
        super().__init__(mechanics, tick_s, refinement, terrain)
        assert mechanics.central
        self._wrenches, masses = np.zeros(6 * len(mechanics.bodies)), self._masses.rows.ravel()
        self._wrench_slots = range(len(self._wrenches))
        function = clearance(mechanics, mechanics.central, tick_s, self._whole_s, len(self.state))
        self._gaps = np.zeros(len(mechanics.bodies))
        self._clearance = Kernel(function, self.state, masses, self._wrenches, self._gaps)
        self._near, self._steps = self._clearance.results.values()
        self._flight = Flight(mechanics, mechanics.central, tick_s, self.state, masses, self._wrenches)
        self._fewest_steps = math.ceil(self._whole_s / _LONGEST_STEP_S - 1e-9)

    def advance(self, loads: Values) -> None:
        self._wrenches[:] = loads[: len(self._wrenches)]
        if self.terrain and not self._contacts.forces:
            self._look_down(self.terrain.surface)
        self._clearance.run()
        if self._near[0] <= 0 and self._steps[0] <= MOST_SUBSTEP_RATE * self._whole_s and not self._contacts.forces:
            self.is_flying = True
            self._fly(max(self._fewest_steps, math.ceil(self._steps[0])))
            return
        if self.is_flying:
            self.is_flying = False
            self._build(self._snapshot())
        super().advance(loads)

    def routine(self, loads: Values, tick: int) -> Routine | None:
        if not self.is_flying or self.substeps != 1:
            return None
        flight = self._flight
        flight.heavens.move_to(tick, self._tick_s)
        flight.span[:] = 0.0, self._tick_s
        checks = self._clearance, Require(self._near), Require(self._steps, 1.0)
        given = Copy(loads, self._wrenches, self._wrench_slots), Stamp(flight.tick)
        return Routine(
            (*given, *checks, *flight.kernels), state=[self.state], until=flight.heavens.last_tick(self._tick_s) + 1
        )

    def cast(self, mount: int, start: Sequence[float], end: Sequence[float]) -> tuple[float, Vector] | None:
        self._show()
        return super().cast(mount, start, end)

    def probe(
        self, start: Sequence[float], direction: Sequence[float], reach: float, sees: Callable[[Collider], bool]
    ) -> Hit | None:
        self._show()
        return super().probe(start, direction, reach, sees)

    def _look_down(self, surface: Surface) -> None:
        """Where the ground is unknown, it may be as high as any."""
        for body, place in enumerate(self._fields[0][:-1]):
            latitude, longitude, height = map(float, surface.frame.to_places(place))
            gap = height - surface.ground.height(latitude, longitude)
            self._gaps[body] = 0.0 if math.isnan(gap) else gap / (1 + STEEPEST)

    def _fly(self, steps: int) -> None:
        flight, log, tick = self._flight, self._log, round(self.time / self._tick_s)
        self.substeps, step_s = steps, self._tick_s / steps
        if log and steps > len(log.states):
            log.states = np.zeros((max(steps, FEW_SUBSTEPS), len(self.state)))
        for step in range(steps):
            flight.heavens.move_to(tick + step / steps, self._tick_s)
            flight.tick[0], flight.span[0], flight.span[1] = tick, step * step_s, step_s
            for kernel in flight.kernels:
                kernel.run()
            if log:
                log.states[step] = self.state
                if log.after_substep:
                    log.after_substep()

    def _observe(self) -> None:
        if not self.is_flying:
            super()._observe()

    def _show(self) -> None:
        """Rays see MuJoCo's view."""
        if self.is_flying:
            placing.place(self._model, self._view, self._snapshot())
            mujoco.mj_kinematics(self._model.mj, self._view)

    def _snapshot(self) -> placing.Snapshot:
        places, turns, twists, *_ = self._fields
        axes = np.array([axes_of(turn) for turn in turns.tolist()])
        return placing.Snapshot(places.copy(), axes, twists[:, 3:].copy(), twists[:, :3].copy(), {})
